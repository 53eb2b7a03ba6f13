"""A toy in DETR's shape. `run_checkouts.py` moves the count and the data of each row with a `real` into a checkout."""

from pathlib import Path

from classadapt.adapters.detr import ADAPTER
from projects import boxes, coco

from . import Row

ABC = ("ant", "bee", "cow")
TOY = {path.name: path.read_text() for path in Path(ADAPTER.demo.folder).glob("*.py")}
MATCHER = "is out of bounds for dimension 0"
TRANSFORMS = """class Shrink:
    def __call__(self, picture, target):
        keep = picture.mean() > 0
        return picture, {key: target[key][keep] for key in ["labels"]}
"""
MERGING = TRANSFORMS.replace('{key: target[key][keep] for key in ["labels"]}', '{"labels": target["labels"] - 1}')
TRANSFORMED = [
    ("data.py", "import torch\n", "import torch\nfrom transforms import Shrink\n"),
    ("data.py", 'return to_tensor(picture), {"labels": classes}', 'return Shrink()(picture, {"labels": classes})'),
]
IN_THE_LOOP = 'in loader:\n        targets = [{"labels": t["labels"] - 1} for t in targets]\n'
FROM_THE_HUB = [
    ("main.py", "from detector import build_model", "from detr.models.detr import SetCriterion"),
    (
        "main.py",
        "model, criterion, postprocessors = build_model(num_classes=3)",
        """num_classes = 4
model = torch.hub.load("facebookresearch/detr", "detr_resnet50")
model.class_embed = torch.nn.Linear(256, num_classes)
criterion = SetCriterion(num_classes - 1, None, {}, 0.1, ["labels"])""",
    ),
]
RESUME = ("--", "--resume", "detr-r50.pth")


def row(name, size, files, expect, real="trains", edits=(), **more):
    code = dict(TOY)
    for path, old, new in [("main.py", '"birds"', '"data"'), ("main.py", "classes=3", f"classes={size}"), *edits]:
        assert old in code[path]
        code[path] = code[path].replace(old, new)
    return Row(name, code.pop("main.py"), {**code, **files}, expect, real, target="main.py", **more)


def sound(head, *labels):
    return {"head": head, "labels": list(labels), "ap": 1.0}


def numbered(*ids):
    return boxes(list(zip(ids, ABC, strict=False)))


# fmt: off
ROWS = [
    row("ninety-one-left", 91, boxes(ABC), "clean", before=sound(91, 1, 2, 3), count=91),
    row("one-more", 4, boxes(ABC), "clean", before=sound(4, 1, 2, 3), count=4),
    row("sparse-ids-that-fit", 10, numbered(2, 5, 9), "clean", before=sound(10, 2, 5, 9), count=10),
    row("last-class-is-no-object", 3, boxes(ABC), "error head-too-small safe", mentions=("cow", "no object"),
        before={"ap": 0.67}, after=sound(4, 1, 2, 3)),
    row("only-class-is-no-object", 1, boxes(ABC[:1]), "error head-too-small safe", before={"ap": 0.0},
        after=sound(2, 1)),
    row("id-ninety-one", 91, numbered(1, 91), "error head-too-small safe", before={"ap": 0.5}, after=sound(92, 1, 91)),
    row("id-above-the-count", 3, numbered(2, 5, 9), "error head-too-small safe", MATCHER, mentions=("matcher",),
        after=sound(10, 2, 5, 9)),
    row("minus-one", 4, boxes(coco(ABC, [1, 2, 3, -1])), "error stray-label none", "Target -1 is out of bounds",
        mentions=("-1 is out of bounds",)),
    row("val-has-other-ids", 4, boxes(ABC, ("cow", "ant", "bee")), "error split-categories-differ unsafe",
        before={"ap": 0.0}, after=sound(4, 1, 2, 3)),
    row("sigmoid-head", 3, boxes(ABC), "error head-too-small safe", None, [("detector.py", "classes + 1", "classes")],
        mentions=("matcher",), count=4),
    row("resumes-strictly", 3, boxes(ABC), "error head-too-small none", None, mentions=("strict=False",), args=RESUME),
    row("resumes-without-the-head", 3, boxes(ABC), "error head-too-small safe", None,
        [("main.py", '["model"])', '["model"], strict=False)')], args=RESUME, count=4),
    row("loader-subtracts-one", 3, boxes(ABC), "clean", None, [("data.py", '_id"]', '_id"] - 1')], count=3,
        opaque=True),
    row("transform-keeps-labels", 3, {**boxes(ABC), "transforms.py": TRANSFORMS}, "error head-too-small safe", None,
        TRANSFORMED, count=4),
    row("transform-subtracts-one", 3, {**boxes(ABC), "transforms.py": MERGING}, "clean", None, TRANSFORMED, count=3,
        opaque=True),
    row("loop-subtracts-one", 3, boxes(ABC), "clean", None,
        [("loops.py", "in loader:\n", IN_THE_LOOP)], count=3, opaque=True),
    row("criterion-subtracts-one", 3, boxes(ABC), "clean", None, [("detector.py", "= matched", "= matched - 1")],
        opaque=True, count=3),
    row("checkout-is-elsewhere", 3, boxes(ABC), "error head-too-small safe", None, FROM_THE_HUB, count=4),
    row("head-has-a-width-of-its-own", 3, boxes(ABC), "clean", None, [("detector.py", "num_classes + 1", "92")],
        opaque=True),
]
# fmt: on

GROUPS = {"detr": ROWS}
