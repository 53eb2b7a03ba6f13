"""`--labels` and `--names`, for code that hides them."""

import json

import pytest
from found import ABC, DET, HIDDEN, notes
from harness import adapt, checked, faults
from projects import boxes, coco, folders, mask, snapshot, voc, yolo


@pytest.mark.parametrize(
    ("files", "path", "kind"),
    [
        ({"a.json": coco([(0, "ant"), (1, "bee"), (2, "cow"), (3, "dog")])}, "a.json", "a COCO file"),
        (yolo([(0, 1), (2, 3)], []), "data/labels", "YOLO text labels"),
        (voc(["ant", "bee", "cow", "dog"]), "data", "VOC XML"),
        (folders("set", *ABC, "dog"), "set", "class folders"),
        ({"m/a.png": mask((0, 1, 2, 3))}, "m", "index masks"),
        ({"a.csv": "file;label;size\na;0;9\nb;1;9\nc;2;9\nd;3;9\n"}, "a.csv", "column 'label'"),
        ({"a.txt": "a.jpg 0\nb.jpg 3\n"}, "a.txt", "last column"),
    ],
)
def test_labels_are_read_in_any_format(project, files, path, kind):
    project(files, {"train.py": HIDDEN, "names.txt": "ant\nbee\ncow\ndog\n"})
    assert "--labels" in json.dumps(checked("train.py")["findings"])
    result = checked("--labels", f"train={path}", "--names", "names.txt", "train.py")
    assert (faults(result), result["complete"]) == (["head-too-small"], True)
    assert kind in notes(result)
    assert "taken as written" in notes(result)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("n.txt", "a\nb\nc\nd\n"),
        ("n.yaml", "names: {0: a, 1: b, 2: c, 3: d}"),
        ("n.json", '{"a": 0, "b": 1, "d": 3, "c": 2}'),
        ("n.py", "import os\nSPLITS = ['train', 'val']\nCLASSES = (\n    'a', 'b',\n    'c', 'd')\nSIZE = 3\n"),
    ],
)
def test_names_alone_are_compared_with_the_head(project, name, text):
    project({"train.py": HIDDEN, name: text})
    result = checked("--names", name, "train.py")
    assert (faults(result), result["complete"]) == (["head-too-small"], False)


def test_a_module_without_one_list_of_names_is_refused(project):
    project({"train.py": HIDDEN, "n.py": "THING_CLASSES = ['a']\nSTUFF_CLASSES = ['b']\n"})
    assert "no single list" in adapt("check", "--names", "n.py", "train.py").stderr


@pytest.mark.parametrize(("names", "expected"), [(ABC, []), (ABC[::-1], ["name-order"])])
def test_given_labels_are_numbered_by_a_loader_that_is_known(project, names, expected):
    project(boxes(names), {"config.py": DET.format(base="mmdet::faster_rcnn/own.py", count=3)})
    result = checked("--labels", "data/train.json", "config.py")
    assert (faults(result), "if your loader changes the ids" in notes(result)) == (expected, True)


def test_given_labels_are_never_rewritten(project):
    folder = project(yolo([(1, 2, 3)], []), {"train.py": HIDDEN, "names.txt": "ant\nbee\ncow\n"})
    before = snapshot(folder)
    assert adapt("fix", "--unsafe", "--labels", "data/labels", "--names", "names.txt", "train.py").returncode == 1
    assert snapshot(folder) == before


def test_labels_for_one_split_leave_the_other_unread(project):
    script = HIDDEN.replace("TEST = ()", 'TEST = ("food_train",)')
    project(yolo([(0, 1, 2)]), {"train.py": script.replace('("food_train",)\ncfg.MODEL', '("other",)\ncfg.MODEL')})
    assert not checked("--labels", "train=data/labels/train", "train.py")["complete"]
    assert "train, val or test" in adapt("check", "--labels", "tran=data/labels", "train.py").stderr
