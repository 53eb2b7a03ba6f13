"""MMDetection 1.x. `tests/support/run_mmdet_relatives.py` has a checkout of it judge these."""

from projects import boxes, coco, voc

from . import Row
from .mmdet import ABC

STAGE = "dict(type='SharedFCBBoxHead', in_channels=4, fc_out_channels=4, {})"
RETINA = "type='RetinaNet', bbox_head=dict(type='RetinaHead', num_classes={}, in_channels=4, anchor_ratios=[1.0], {})"
COCO = "type={kind!r}, ann_file='data/{split}.json', img_prefix='data/images/'"
VOC = "type={kind!r}, ann_file='data/VOC2007/train.txt', img_prefix='data/VOC2007/'"


def rcnn(*counts, more=""):
    stages = [STAGE.format(f"num_classes={count}" if count else "") for count in counts]
    heads = f"[{', '.join(stages)}]" if counts[1:] else stages[0]
    return f"type='{'Cascade' if counts[1:] else 'Faster'}RCNN', bbox_roi_extractor=dict(), bbox_head={heads}, {more}"


def config(model, kind="CocoDataset", dataset=COCO):
    train, val = (dataset.format(kind=kind, split=split) for split in ("train", "val"))
    return (
        f"model = dict({model})\ntrain_cfg = dict()\npipeline = [dict(type='LoadAnnotations', with_bbox=True)]\n"
        f"data = dict(\n    imgs_per_gpu=2,\n    train=dict({train}, pipeline=pipeline),\n"
        f"    val=dict({val}, pipeline=pipeline))\n"
    )


def own(names, base="coco.CocoDataset"):
    """A class that was added to the checkout."""
    module, parent = base.split(".")
    text = f"from .{module} import {parent}\nfrom .registry import DATASETS\n\n\n@DATASETS.register_module\n"
    return {"mmdet/datasets/crops.py": f"{text}class Crops({parent}):\n    CLASSES = {names!r}\n"}


def xml(*images):
    """1.x needs `difficult` in every object."""
    files = voc(*images)
    return {
        name: text.replace("</name>", "</name><difficult>0</difficult>") if name.endswith(".xml") else text
        for name, text in files.items()
    }


PLAIN = boxes(ABC)
XML_CLASS = own(ABC, "xml_style.XMLDataset")
RIGHT = {"head": 4, "heads": [4], "labels_seen": dict.fromkeys("123"), "mixed_up": []}
SMALL, LARGE = "error head-too-small safe", "warning head-too-large safe"
SIGMOID = "loss_cls=dict(type='CrossEntropyLoss', use_sigmoid=True)"
FOCAL = "loss_cls=dict(type='FocalLoss', use_sigmoid=True)"

ROWS = [
    Row("clean", config(rcnn(4)), PLAIN, "clean", before=RIGHT, count=4),
    Row("clean-sparse-ids", config(rcnn(4)), boxes([(0, "apple"), (90, "bean"), (7, "corn")]), "clean", before=RIGHT),
    Row("clean-own-names", config(rcnn(4), "Crops"), PLAIN | own(ABC), "clean", before={"misnamed": []}),
    Row("background-not-counted", config(rcnn(3)), PLAIN, SMALL, "Target 3", ("background", "corn"), RIGHT),
    Row("left-at-81", config(rcnn(None)), PLAIN, LARGE, "list index out of range", ("81",), RIGHT),
    Row("one-stage-short", config(rcnn(4, 4, 3)), PLAIN, SMALL, "Target 3", ("bbox_head[2]",), RIGHT),
    Row(
        "mask-head-short",
        config(rcnn(4, more="mask_head=dict(type='FCNMaskHead', num_classes=3)")),
        PLAIN,
        SMALL,
        "out of bounds",
        ("mask_head",),
        RIGHT,
    ),
    Row("sigmoid-short", config(RETINA.format(3, SIGMOID)), PLAIN, SMALL, "out of bounds", after=RIGHT),
    Row("focal-short", config(RETINA.format(3, FOCAL)), PLAIN, SMALL, None, ("as background",), RIGHT),
    Row(
        "unused-parent-counts",
        config(rcnn(4)),
        boxes(coco([(0, "crops"), (1, "apple"), (2, "bean"), (3, "corn")], [1, 2, 3])),
        SMALL,
        "Target 4",
        ("crops",),
        {"head": 5},
    ),
    Row(
        "val-in-other-order",
        config(rcnn(4)),
        boxes(ABC, ABC[::-1]),
        "error split-categories-differ unsafe",
        before={"mixed_up": ["apple", "corn"]},
        after=RIGHT,
    ),
    Row(
        "undeclared", config(rcnn(4)), boxes(coco(ABC, [1, 2, 3, 9]), ABC), "error undeclared-category none", "KeyError"
    ),
    Row(
        "names-in-other-order",
        config(rcnn(4), "Crops"),
        PLAIN | own(ABC[::-1]),
        "error dataset-class-names none",
        mentions=("Crops.CLASSES",),
        before={"misnamed": ["apple", "corn"]},
    ),
    Row(
        "names-with-background",
        config(rcnn(4), "Crops"),
        PLAIN | own(("background", *ABC)),
        "error dataset-class-names none",
        before={"misnamed": list(ABC)},
    ),
    Row(
        "classes-argument",
        config(rcnn(4), dataset=f"{COCO}, classes={ABC}"),
        PLAIN,
        "error dataset-class-names none",
        "unexpected keyword argument",
    ),
    Row("clean-xml", config(rcnn(4), "Crops", VOC), xml(ABC) | XML_CLASS, "clean", before={"head": 4}),
    Row("xml-short", config(rcnn(3), "Crops", VOC), xml(ABC) | XML_CLASS, SMALL, "Target 3", after={"head": 4}),
    Row(
        "xml-unlisted",
        config(rcnn(4), "Crops", VOC),
        xml(ABC, ["weed"]) | XML_CLASS,
        "error unlisted-category none",
        "KeyError",
    ),
    Row("voc-names-kept", config(rcnn(4), "VOCDataset", VOC), xml(ABC), "error name-not-in-labels none", "KeyError"),
]

GROUPS = {"mmdet+first": ROWS}
