"""A clone without data: the head against the class names that the project keeps."""

import pytest
from harness import checked, faults
from projects import write
from rows.pytorch import TINY, classifier

HIDDEN = "import lmdb\ntrain = lmdb.open('db')"
FOUR = ["ant", "bee", "cow", "dog"]
PLACES = {
    "script": ({}, f"CLASS_NAMES = {FOUR}"),
    "module": ({"names.py": f"class Data:\n    classes = {tuple(FOUR)}"}, "import names"),
    "mapping": ({}, f"label2id = { {name: n for n, name in enumerate(FOUR)} }"),
    "settings": ({"c.yaml": f"data:\n  classes: {FOUR}\n"}, "import yaml\ncfg = yaml.safe_load(open('c.yaml'))"),
    "script that is not imported": ({"predict.py": f"class_names = {FOUR}"}, ""),
    "text file": ({"data/classes.txt": "\n".join(FOUR)}, ""),
}


def result(count, files, first, model=TINY):
    write(".", {**files, "train.py": classifier(model.format(count), f"{HIDDEN}\n{first}")})
    return checked("train.py")


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(("count", "rules"), [(3, ["count-differs-from-names"]), (4, []), (5, [])])
def test_a_head_one_short_of_the_list_is_reported(place, count, rules):
    assert faults(result(count, *PLACES[place])) == rules


@pytest.mark.parametrize(
    "first",
    [
        f"CLASSES = {[*FOUR[:3], 'void']}",
        f"ALL_CLASSES = {FOUR}\nUSED_CLASSES = {FOUR[:3]}",
        f"CLASSES = {[*FOUR, 'elk', 'fox', 'gnu']}",
        "labels = ['train', 'val', 'test', 'other']",
    ],
    ids=["void", "another list fits", "before merging", "legend of a plot"],
)
def test_a_list_that_may_well_be_longer_is_no_fault(first):
    assert faults(result(3, {}, first)) == []


def test_the_count_that_an_unknown_model_is_built_with_stands_in_for_its_head():
    found = result(3, *PLACES["script"], model="import zoo\nmodel = zoo.Net(depth=9, num_classes={})")
    assert (found["num_classes"], faults(found), found["complete"]) == (3, ["count-differs-from-names"], False)


def test_a_backbone_s_count_is_not_the_model_s():
    model = "import zoo\nmodel = zoo.Net(zoo.Backbone(num_classes=1001), num_classes={})"
    assert result("zoo.count()", {}, "", model)["num_classes"] is None


def test_a_script_that_trains_only_with_a_switch_is_read_with_it():
    switch = "import argparse\np = argparse.ArgumentParser()\np.add_argument('--train', action='store_true')\n"
    found = result(3, {}, f"{switch}if not p.parse_args().train:\n    raise SystemExit")
    assert found["num_classes"] == 3
    assert any("--train" in finding["message"] for finding in found["findings"])


def test_other_scripts_lists_count_only_if_they_agree_with_each_other():
    others = {"pets.py": f"class_names = {FOUR}", "digits.py": f"class_names = {list('0123456789')}"}
    assert faults(result(3, others, "")) == []


def test_models_of_one_width_behind_an_unknown_choice_are_each_checked():
    either = f"if lmdb.fast:\n    {TINY}\nelse:\n    model = models.resnet18(num_classes={{0}})".replace("{}", "{0}")
    assert faults(result(3, *PLACES["script"], model=either)) == ["count-differs-from-names"]
