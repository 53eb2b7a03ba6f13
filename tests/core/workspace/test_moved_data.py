"""Data that lies elsewhere: what is said of it, and `--map`."""

import shutil

import pytest
from found import ABC, DATA, example, last_line
from harness import adapt, checked, faults
from projects import coco, mask, masks, snapshot, yolo
from rows import detectron2, mmseg


def test_the_last_line_says_how_much_was_read(project):
    config = mmseg.config()
    files = masks((0, 1, 2)) | {f"data/images/train/{number}.jpg": b"" for number in range(713)}
    project(files, {"config.py": config})
    assert "not fully checked" in last_line("config.py")
    assert "read 2 of 715 masks" in last_line("config.py")
    project({"data/masks/train/a.png": mask((0, 1, 77))})
    assert adapt("check", "config.py").returncode == 1


@pytest.mark.parametrize(
    ("written", "option"),
    [
        ("/content/drive/My Drive/set/data", "'/content/drive/My Drive/set=copy'"),
        ("D:\\work\\data", "D:/work=copy"),
        ("../elsewhere/data", None),
    ],
)
def test_the_suggested_map_works(project, written, option):
    project(yolo([(0, 1, 2)], root="copy/data"), {"data.yaml": DATA.format(f"'{written}'")})
    failure = checked("data.yaml")["failure"]
    suggested = failure.partition("pass --map ")[2].splitlines()[0]
    assert option in (None, suggested)
    assert checked("--map", suggested.strip("'"), "data.yaml")["complete"]


@pytest.mark.parametrize("old", ["d:\\farm", "D:/farm/", "D:\\farm\\data"])
def test_a_map_takes_either_slash(project, old):
    project(yolo([(0, 1, 2)], root="copy/data"), {"data.yaml": DATA.format("D:\\farm\\data")})
    assert checked("--map", f"{old}={'copy/data' if 'data' in old else 'copy'}", "data.yaml")["complete"]


def test_a_map_reaches_the_lines_of_an_image_list(project):
    lists = {"train.txt": "/content/data/images/train/0.jpg\n", "val.txt": "/content/data/images/val/0.jpg\n"}
    project(yolo([(0, 9)]), lists, {"data.yaml": "train: train.txt\nval: val.txt\nnames: [a, b, c]\n"})
    assert "--map /content=." in checked("data.yaml")["failure"]
    assert faults(checked("--map", "/content=.", "data.yaml")) == ["stray-label"]


def test_a_map_into_its_own_subfolder_is_applied_once(project):
    project(yolo([(0, 1, 2)], root="data/v2"), {"data.yaml": DATA.format("data")})
    assert checked("--map", "data=data/v2", "data.yaml")["complete"]


def test_the_test_set_is_never_suggested_for_the_training_set(project):
    register = 'register_coco_instances("food_train", {}, "/content/train/a.json", "/content/train")'
    project({"test/a.json": coco(ABC), "train.py": detectron2.script(register=register, test="()")})
    assert "--map /content" not in checked("train.py")["failure"]


def test_paths_that_resolve_from_the_configs_folder(project):
    project(yolo([(0, 1, 2)], root="exp/data"), {"exp/data.yaml": DATA.format("data")})
    assert "resolve from the folder exp" in checked("exp/data.yaml")["failure"]


@pytest.mark.parametrize(
    "name",
    [
        "mmseg/reported-crash",
        "mmdet/last-class-becomes-background",
        "detectron2/tutorial-too-few-classes",
        "maskrcnn-benchmark/reported-crash",
        "r-c3d/reported-crash",
        "ultralytics/labels-start-at-one",
        "yolo-nas/script-labels-start-at-one",
        "torch/csv-labels-from-one",
    ],
)
def test_every_framework_reads_moved_data_through_a_map(name, tmp_path):
    args = example(name, tmp_path)
    expected, read = checked(*args), snapshot(tmp_path)
    suffixes = (".png", ".jpg", ".txt", ".pkl", ".csv", ".json")
    top = {path.partition("/")[0] for path in read if path.endswith(suffixes) and path != "case.json"}
    (tmp_path / "moved").mkdir()
    options = [word for own in top for word in ("--map", f"{own}=moved/{own}")]
    for own in top:
        shutil.move(own, "moved")
    assert not checked(*args)["complete"]
    result = checked(*options, *args)
    assert (faults(result), result["complete"]) == (faults(expected), expected["complete"])


def test_a_wrong_map_is_refused(project):
    project({"data.yaml": DATA.format("data")})
    assert "OLD=NEW" in adapt("check", "--map", "/content", "data.yaml").stderr
    assert "NEW must exist" in adapt("check", "--map", "/content=nowhere", "data.yaml").stderr
