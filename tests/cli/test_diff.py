"""`adapt diff`."""

import json
import random

import pytest
import saved_models as saved
from classadapt.api import Refusal, diff
from harness import adapt
from projects import boxes, coco, folders, masks, voc, write, yolo
from rows import detectron2, mmseg, ultralytics
from saved_models import PPE, scene

LABEL_MAP = "# label:color_rgb:parts:actions\nhelmet:1,2,3::\nvest:4,5,6::\nboots:7,8,9::\n"
SIDES = {
    "names.txt": {"names.txt": "helmet\r\n\r\nvest\r\nboots\r\n"},
    "labels.txt": {"labels.txt": "__ignore__\nhelmet\nvest\nboots\n"},
    "labelmap.txt": {"labelmap.txt": LABEL_MAP},
    "notes.json": {"notes.json": json.dumps({"categories": [{"id": n, "name": PPE[n]} for n in (2, 0, 1)]})},
    "names.py": {"names.py": f"CLASSES = {PPE}"},
    "val.json": {"val.json": coco(zip((3, 7, 12), PPE, strict=True))},
    "data.yaml": yolo([(0, 1, 2)]) | {"data.yaml": f"{ultralytics.PATHS}names: {PPE}"},
    "bare.yaml": {"bare.yaml": f"names: {PPE}"},
    "config.py": masks((0, 1, 2)) | {"config.py": mmseg.config(tuple(PPE))},
    "train.py": boxes(PPE) | {"train.py": detectron2.script()},
    "best.onnx": {"best.onnx": saved.onnx()},
    "vit": saved.transformers_folder("vit"),
}


def changes(found):
    return [(change.kind, change.name, change.before, change.after) for change in found.changes]


@pytest.mark.parametrize("side", SIDES)
def test_anything_with_classes_is_either_side(side, project):
    project(SIDES[side], {"same.pt": saved.yolo_checkpoint(), "other.pt": saved.yolo_checkpoint(PPE[::-1])})
    assert (diff(side, "same.pt").same, diff("same.pt", side).complete) == (True, True)
    assert changes(diff(side, "other.pt")) == [("moved", "helmet", 0, 2), ("moved", "boots", 2, 0)]


@pytest.mark.parametrize(
    ("after", "status", "expected"),
    [
        ([*PPE, "gloves"], 0, [("came", "gloves", None, 3)]),
        (PPE[:2], 1, [("went", "boots", 2, None)]),
        (["helmet", "jacket", "boots"], 1, [("renamed", "vest", 1, 1)]),
        (
            ["helmet", "gloves", "vest"],
            1,
            [("moved", "vest", 1, 2), ("went", "boots", 2, None), ("came", "gloves", None, 1)],
        ),
    ],
)
def test_what_moved_went_came_or_was_renamed(after, status, expected):
    write(".", {"a.txt": "\n".join(PPE), "b.txt": "\n".join(after)})
    assert changes(diff("a.txt", "b.txt")) == expected
    text, as_json = adapt("diff", "a.txt", "b.txt"), adapt("diff", "a.txt", "b.txt", "--format=json")
    assert (text.returncode, as_json.returncode, "next:" in text.stdout) == (status, status, bool(status))
    assert json.loads(as_json.stdout) == diff("a.txt", "b.txt").to_dict()


def test_class_folders_are_sorted():
    write(".", folders("photos", *PPE) | saved.transformers_folder("model", sorted(PPE)))
    assert diff("model", "photos").same


def test_two_coco_files_are_compared_by_id_unless_a_framework_is_named():
    write(".", {"a.json": coco(PPE), "b.json": coco(zip((3, 7, 12), PPE, strict=True))})
    assert (diff("a.json", "b.json").by, diff("a.json", "b.json").same) == ("id", False)
    assert diff("a.json", "b.json", framework="mmdet").same


def test_the_order_of_a_coco_file_is_not_guessed():
    write(".", {"a.json": coco(zip((7, 3, 12), PPE, strict=True)), "names.txt": "\n".join(PPE)})
    with pytest.raises(Refusal, match="--framework"):
        diff("a.json", "names.txt")
    assert [diff("a.json", "names.txt", framework=name).same for name in ("mmdet", "detectron2")] == [True, False]


def test_an_exporter_s_unused_parent_is_no_class():
    write(".", {"a.json": coco([(0, "workers"), *enumerate(PPE, 1)], [1, 2, 3]), "best.onnx": saved.onnx()})
    assert diff("best.onnx", "a.json").same


def test_what_has_no_numbers_is_refused_in_both_formats():
    write(".", voc(PPE) | {"names.txt": "\n".join(PPE)})
    done = adapt("diff", "data/VOC2007/Annotations", "names.txt", "--format", "json")
    assert (done.returncode, "no numbers" in json.loads(done.stdout)["failure"]) == (2, True)
    assert adapt("diff", "names.txt", "absent.pt").returncode == 2


def test_names_stay_text():
    write(".", {"a.json": json.dumps(["\x1b[2Jcat", "dog"]), "b.json": json.dumps(["dog"])})
    assert "\x1b" not in adapt("diff", "a.json", "b.json").stdout


@pytest.mark.parametrize(
    ("ids", "written", "says"),
    [
        ((3, 7, 12), (3, 7, 12), None),
        ((1, 2, 3), (0, 1, 2), "index, and not its id"),
        ((3, 7, 12), (1, 2, 3), "index plus 1"),
        ((1, 2, 3), (1, 2, 9), "id 9"),
        ((1, 2, 3), ("1", "2", "3"), "as text"),
        ((1, 2, 3), (2, 1, 3), "'helmet' that were found are predicted as 2"),
        ((0, 1, 2), (1, 2, 0), "3 classes"),
    ],
)
def test_predictions(ids, written, says):
    scene(dict(zip(ids, written, strict=True)).get, ids)
    found = diff("val.json", "results.json")
    assert (found.same, found.complete) == (says is None, True)
    assert (says or "no classes are swapped") in str(found)


@pytest.mark.parametrize("images", [2, 5, 40])
def test_a_weak_model_is_no_fault(images):
    chance, alarms = random.Random(images), 0
    for _ in range(100):
        scene(lambda _: chance.choice((1, 2, 3)), images=images)
        alarms += not diff("val.json", "results.json", config_only=False).same
    assert alarms <= 1
    scene(lambda _: 2, images=images, objects=[1] * 8 + [2, 3])
    assert diff("val.json", "results.json").same


@pytest.mark.parametrize("score", ["", " 0.9"])
@pytest.mark.parametrize(("order", "same"), [((0, 1, 2), True), ((1, 0, 2), False), ((1, 2, 3), False)])
def test_predictions_as_text(score, order, same):
    def rows(ids, tail=""):
        return "".join(f"{own} {0.2 + 0.3 * place} 0.5 0.2 0.2{tail}\n" for place, own in enumerate(ids))

    write(".", yolo([rows((0, 1, 2))], [rows((0, 1, 2))] * 5) | {"data.yaml": f"{ultralytics.PATHS}names: {PPE}"})
    write("runs/detect/predict/labels", {f"{number}.txt": rows(order, score) for number in range(5)})
    found = diff("data.yaml", "runs/detect/predict/labels")
    assert (found.same, found.complete) == (same, True)


def test_a_set_up_s_predictions_have_the_ids_of_its_validation_file(project):
    scene(lambda own: own, (3, 7, 12))
    project(boxes(coco(zip((3, 7, 12), PPE, strict=True))), {"train.py": detectron2.script()})
    assert diff("train.py", "results.json").same


def test_predictions_come_second():
    scene(lambda own: own)
    with pytest.raises(Refusal, match="true labels first"):
        diff("results.json", "val.json")


def test_show_answers_for_the_framework_that_is_named():
    write(".", boxes(PPE))
    text = adapt("show", "data", "--framework", "ultralytics").stdout
    assert "ultralytics does not read COCO annotations" in text
    assert "mmdet" not in text
    assert text.endswith(json.dumps(PPE) + "\n")
