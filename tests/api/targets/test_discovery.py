"""The set-ups that `adapt check FOLDER` finds."""

import json

import pytest
from classadapt.api import check
from found import DATA, DET, example
from harness import CASES, adapt, checked
from projects import write, yolo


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
    assert "holds no training set-up" in checked(".")["failure"]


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
