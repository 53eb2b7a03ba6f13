"""Names and counts that stand somewhere other than where training reads them."""

import pytest
from found import DATA, HIDDEN, notes
from harness import checked, faults
from projects import rows, yolo
from rows import detectron2


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("data/labels/train/classes.txt", "bee\nant\ncow\n", ["names-differ-beside-labels"]),
        ("data/data.yaml", "names: [cat, dog, fox]\n", ["names-differ-beside-labels"]),
        ("data/classes.txt", "Ant\nbee\ncow\ndog\n", []),
        ("data/data.yaml", "names: ['0', '1', '2']\n", []),
    ],
)
def test_a_list_beside_the_labels_is_compared(project, name, text, expected):
    project(yolo([(0, 1, 2)]), {"mine.yaml": DATA.format("data"), name: text})
    assert faults(checked("mine.yaml")) == expected


def test_cocos_names_on_other_data_get_a_note(project):
    names = ["person", "bicycle", "car", *(f"thing{number}" for number in range(77))]
    project(yolo([(0, 1, 2)]), {"data.yaml": DATA.format("data").replace("[ant, bee, cow]", str(names))})
    assert "COCO's 80" in notes(checked("data.yaml"))
    project({"data/labels/train/0.txt": rows(0, 16, 56)})
    assert "COCO" not in notes(checked("data.yaml"))


@pytest.mark.parametrize("value", ["3", "len(unknown_module.CLASSES)"])
def test_a_count_that_is_never_read_is_found_without_labels(project, value):
    script = HIDDEN.replace(detectron2.FASTER, detectron2.RETINA).replace("CLASSES = 3", f"CLASSES = {value}")
    project({"train.py": "import unknown_module\n" + script})
    assert faults(checked("train.py")) == ["count-never-read"]


def test_a_list_beside_the_validation_labels_is_compared_too(project):
    project(yolo([(0, 1, 2)]), {"data.yaml": DATA.format("data"), "data/labels/val/classes.txt": "bee\nant\ncow\n"})
    assert faults(checked("data.yaml")) == ["names-differ-beside-labels"]
