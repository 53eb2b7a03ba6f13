"""Label files are read when their split has no pictures, and the result says what that leaves open."""

import pytest
from found import notes
from harness import adapt, checked, faults
from projects import bases, masks, rows, snapshot, yolo
from rows import mmseg, ultralytics, yolo_nas

DATA = {"data.yaml": ultralytics.PATHS + ultralytics.ABC}
KEPT_FOLDERS = {"data/images/train/.gitkeep": "", "data/images/val/README.md": "Download them."}


def text(*ids):
    return yolo([(0, 1, 2), ids]) | {"data/labels/train/classes.txt": "ant\nbee\ncow\n"}


def pixels(*values):
    return masks((0, 1, 2, *values))


def labels_of(files):
    return {name: content for name, content in files.items() if "/images/" not in name}


SETUPS = {
    "ultralytics": (DATA, text, ["data.yaml"]),
    "semantic": (DATA, pixels, ["data.yaml", "--", "semantic"]),
    "yolo-nas": ({"train.py": yolo_nas.script()}, text, ["train.py"]),
    "mmseg": (bases() | {"config.py": mmseg.config()}, pixels, ["config.py"]),
}


@pytest.mark.parametrize("folders", [{}, KEPT_FOLDERS], ids=["missing", "empty"])
@pytest.mark.parametrize("name", SETUPS)
@pytest.mark.parametrize(("label", "found"), [(1, []), (9, ["stray-label"])])
def test_labels_are_judged_and_the_result_is_incomplete(project, name, folders, label, found):
    config, labels, words = SETUPS[name]
    project(config, labels_of(labels(label)), folders)
    result = checked(*words)
    assert (faults(result), result["complete"], result["failure"]) == (found, False, None)
    assert "no pictures in data/images/train" in notes(result)


@pytest.mark.parametrize("name", SETUPS)
def test_pictures_that_the_loader_misses_are_not_taken_for_none(project, name):
    config, labels, words = SETUPS[name]
    project(config, labels_of(labels(1)), {f"data/images/{split}/a.dcm": "" for split in ("train", "val")})
    result = checked(*words)
    assert result["failure"]
    assert "no pictures" not in notes(result)


def test_neither_pictures_nor_labels_is_a_failure(project):
    project(DATA, KEPT_FOLDERS, {"data/labels/train/classes.txt": "ant\n"})
    assert adapt("check", "data.yaml").returncode == 2


def test_nothing_is_rewritten(project):
    files = yolo([(15,)] * 2, [(15,)]) | ultralytics.tool_lists("ant\n")
    folder = project(DATA, labels_of(files))
    before = snapshot(folder)
    assert faults(checked("data.yaml")) == ["ids-of-another-list"]
    adapt("fix", "--unsafe", "data.yaml")
    assert snapshot(folder) == before


def test_a_test_set_without_pictures_is_renumbered_with_the_others(project):
    config = {"data.yaml": DATA["data.yaml"] + "test: images/test\n"}
    folder = project(config, yolo([(1, 2), (3,)], [(1,)]), {"data/labels/test/0.txt": rows(3)})
    adapt("fix", "--unsafe", "data.yaml")
    assert (folder / "data/labels/test/0.txt").read_text() == rows(2)
