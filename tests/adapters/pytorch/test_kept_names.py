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
