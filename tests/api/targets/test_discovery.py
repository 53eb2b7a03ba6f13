"""The set-ups that `adapt check FOLDER` finds."""

import json

import pytest
from classadapt.api import check
from found import DATA, DET, example, notebook
from harness import CASES, adapt, checked, faults
from projects import folders, write, yolo
from rows import detectron2


def test_a_folder_lists_its_set_ups(tmp_path):
    (config,) = example("mmdet/last-class-becomes-background", tmp_path / "work")
    write(tmp_path / "work", yolo([(0, 1, 2)], root="y") | {"y.yaml": DATA.format("y"), "utils.py": "import torch\n"})
    results = json.loads(adapt("check", "--format", "json", "work").stdout)["results"]
    assert {(result["target"], result["complete"]) for result in results} == {
        (f"work/{config}", True),
        ("work/y.yaml", True),
    }
    assert adapt("fix", "work").returncode == 0


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_each_sample_project_is_found_in_its_folder(case):
    (target, *_) = json.loads((case / "case.json").read_text())["args"]
    found = [result.target for result in check(case, config_only=True).results]
    if (case / target).is_file() and "--" not in json.loads((case / "case.json").read_text())["args"]:
        assert str(case / target) in found


def test_a_folder_without_a_set_up_is_refused(tmp_path):
    write(tmp_path, {"notes.py": "print(1)\n"})
    assert "holds nothing to train" in checked(".")["failure"]


def test_a_fault_that_two_set_ups_share_is_told_once(project):
    script = "from ultralytics import YOLO\nYOLO('yolov8n.pt').train(data='data.yaml')\n"
    project(yolo([(1, 2, 3)], [(1, 2)]), {"data.yaml": DATA.format("data"), "train.py": script})
    report = adapt("check", ".").stdout
    assert (report.count("0 is nowhere"), report.count("found for"), "repairs 1 " in report) == (1, 1, True)
    assert report.splitlines()[-1] == "2 targets: 2 with errors"


def test_a_folder_of_bases_holds_no_set_up(project):
    base = DET.format(base="mmdet::faster_rcnn/own.py", count=3)
    project(yolo([(0, 1, 2)]), {"data.yaml": DATA.format("data"), "configs/_base_/common.py": base})
    assert adapt("check", ".").returncode == 0


MODEL = "model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3072, {}))\n"
LOOP = (
    "data = torchvision.datasets.ImageFolder({!r}, torchvision.transforms.ToTensor())\n"
    "for x, y in torch.utils.data.DataLoader(data, shuffle=True):\n"
    "    torch.nn.functional.cross_entropy(model(x), y).backward()\n"
)
OPTION = "import argparse\np = argparse.ArgumentParser()\np.add_argument('--n', type=int, {})\nargs = p.parse_args()\n"


def trainer(count="2", data="pets", first=""):
    return f"import torch, torchvision\n{first}{MODEL.format(count)}{LOOP.format(data)}"


def found(*words):
    results = json.loads(adapt("check", "--format", "json", *words).stdout)["results"]
    return [(result["target"], result["num_classes"], result["complete"]) for result in results]


def test_a_script_is_a_set_up_if_running_it_trains():
    library = "import torch\ndef fit(loss):\n    loss.backward()\ndef build(num_classes=2):\n    return 1\n"
    others = {"lib.py": library, "predict.py": "import lib\nlib.build(num_classes=3)\n"}
    write(
        ".",
        {**folders("pets", "cat", "dog"), **others, "go.py": trainer(), "net.py": "import torch\n" + MODEL.format(7)},
    )
    assert found(".") == [("go.py", 2, True)]


def test_a_script_in_a_folder_is_run_from_where_its_paths_lead():
    write(".", {**folders("pets", "cat", "dog"), "a/train.py": trainer(), "b/train.py": trainer(data="../pets")})
    assert found(".") == [("a/train.py", 2, True), ("b/train.py", 2, True)]


def test_a_notebook_is_run_from_its_own_folder():
    cell = "!yolo train data=../data.yaml"
    write(".", {**yolo([(0, 1, 2)]), "data.yaml": DATA.format("../data"), "books/a.ipynb": notebook(cell)})
    assert ("books/a.ipynb", 3, True) in found(".")
    assert found("books/a.ipynb") == [("books/a.ipynb", 3, True)]


def test_a_shell_script_gives_the_arguments():
    script = "#!/bin/sh\nN=2\npython train.py --n $N\npython train.py --n 1\n"
    write(".", {**folders("pets", "cat", "dog"), "train.py": trainer("args.n", first=OPTION.format("default=9"))})
    write(".", {"scripts/run.sh": script})
    assert found(".") == [("train.py", 2, True), ("train.py", 1, True)]
    assert "scripts/run.sh" in adapt("check", ".").stdout


@pytest.mark.parametrize(("option", "count"), [("required=True", 2), ("default=5", 5)])
def test_the_readme_gives_the_arguments_that_a_script_cannot_do_without(option, count):
    readme = "# Pets\n```\npython train.py --n <classes>\n$ python train.py \\\n  --n 2\n```\n"
    script = trainer("args.n", first=OPTION.format(option))
    write(".", {**folders("pets", "cat", "dog"), "train.py": script, "README.md": readme})
    assert found(".") == [("train.py", count, True)]


def test_a_set_up_that_cannot_be_parsed_is_named():
    write(".", {**folders("pets", "cat", "dog"), "good.py": trainer(), "train.py": trainer(count="(")})
    done = adapt("check", ".")
    assert (done.returncode, "train.py: could not be checked" in done.stdout) == (2, True)


def test_a_checkout_with_nothing_of_its_owner_s_says_so():
    stock = DATA.format("../datasets/coco128") + "download: somewhere\n"
    write(".", {"models/experimental.py": "", "train.py": "", "data/coco128.yaml": stock})
    assert "only the configs that come with its framework" in checked(".")["failure"]
    write(".", {"data/coco128.yaml": DATA.format("mine")})
    assert [target for target, _, _ in found(".")] == ["data/coco128.yaml"]


def test_settings_give_each_target_its_folder_and_arguments_and_exclude_paths():
    settings = (
        '[tool.adapt]\nexclude = ["old"]\n'
        'targets = [{path = "src/train.py", folder = "work", args = ["--n", "2"]}, "other.py"]\n'
    )
    scripts = {"src/train.py": trainer("args.n", first=OPTION.format("default=9")), "old/train.py": trainer()}
    write(".", {**folders("work/pets", "cat", "dog"), **scripts, "other.py": trainer(data="work/pets")})
    write(".", {"pyproject.toml": settings})
    assert found() == [("src/train.py", 2, True), ("other.py", 2, True)]
    assert sorted(found(".")) == sorted(found())
    assert found("src/train.py", "--", "--n", "4") == [("src/train.py", 4, True)]


def test_a_target_s_own_environment_is_used_and_a_wrong_one_is_named():
    write(
        ".", {"train.py": trainer(), "pyproject.toml": '[tool.adapt]\ntargets = [{path = "train.py", python = "no"}]'}
    )
    assert "python no" in checked()["failure"]


def test_many_targets_get_a_line_each_and_a_total():
    scripts = {f"t{n}.py": trainer(count) for n, count in enumerate(["2", "2", "1", "torch.initial_seed()"])}
    write(".", {**folders("pets", "cat", "dog"), **scripts})
    report = adapt("check", ".").stdout
    assert [line.partition(":")[0] for line in report.splitlines()[-5:-1]] == list(scripts)
    assert report.splitlines()[-1] == "4 targets: 1 with errors, 1 not fully checked and 2 sound"
    assert "note[" not in report


def test_a_dataset_that_another_script_registers_is_not_called_unregistered():
    other = detectron2.script(zoo=detectron2.FASTER).replace("model_zoo.get_config_file", "str")
    config = '_BASE_: base.yaml\nDATASETS:\n  TRAIN: ("food_train",)\n'
    write(".", {**detectron2.launcher(register=""), "food.yaml": config})
    assert faults(checked("food.yaml")) == ["dataset-not-available"]
    write(".", {"train_food.py": other.replace('f"food_{split}"', '"food_train"')})
    assert faults(checked("food.yaml")) == []


def test_a_data_file_s_own_path_decides_its_folder():
    write(".", {**yolo([(0, 1, 2)], root="ppe"), "ppe/data.yaml": DATA.format("ppe")})
    assert found(".") == [("ppe/data.yaml", 3, True)]
