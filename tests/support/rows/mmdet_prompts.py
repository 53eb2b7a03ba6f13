"""Grounding DINO and GLIP. `tests/support/run_mmdet_relatives.py` has the real ones judge these."""

from classadapt.adapters.shared.openmmlab.packages import table
from projects import boxes, coco

from . import Row
from .mmdet import ABC

DINO = "mm_grounding_dino/grounding_dino_swin-t_pretrain_obj365.py"
GLIP = "glip/glip_atss_swin-t_a_fpn_dyhead_16xb2_ms-2x_funtune_coco.py"
META = "meta_keys=('img_id', 'ori_shape', 'img_shape', 'scale_factor', 'text', 'custom_entities')"


def config(names=ABC, val=None, count=3, base=DINO, switch="return_classes=True, ", meta=META):
    val = f"metainfo=dict(classes={val or names!r})" if val != () else ""
    return f"""_base_ = 'mmdet::{base}'
model = dict(bbox_head=dict(num_classes={count}))
pipeline = [
    dict(type='LoadImageFromFile'), dict(type='LoadAnnotations'), dict(type='Resize', scale=(128, 128)),
    dict(type='PackDetInputs', {meta})]
shared = dict(_delete_=True, type='CocoDataset', data_root='data/', data_prefix=dict(img='images/'), pipeline=pipeline)
train_dataloader = dict(dataset=dict(shared, ann_file='train.json', {switch}metainfo=dict(classes={names!r})))
val_dataloader = dict(dataset=dict(shared, ann_file='val.json', return_classes=True, test_mode=True, {val}))
val_evaluator = dict(ann_file='data/val.json')
"""


def taught(*names):
    """Each category is taught, and scored, under its own name."""
    return {"taught": {name: name for name in names}, "misprompted": []}


PLAIN = boxes(ABC)
OTHERS = ("kale", "leek")
BATS = ("bat_(animal)", "bat_(sport)")
MANY = tuple(f"kind {number}" for number in range(100))
FOR_EVALUATION = config(count=80, switch="").replace(f"metainfo=dict(classes={ABC!r})", "", 1)
NO_TEXT = "no attribute 'text'"

ROWS = [
    Row("clean", config(), PLAIN, "clean", before=taught(*ABC), count=3),
    Row("clean-count-left-large", config(count=256), PLAIN, "clean", count=256),
    Row("clean-val-has-other-classes", config(val=OTHERS), boxes(ABC, OTHERS), "clean", before=taught(*ABC)),
    Row("clean-val-has-own-order", config(val=ABC[::-1]), boxes(ABC, ABC[::-1]), "clean", before=taught(*ABC)),
    Row("clean-glip-ignores-count", config(count=1, base=GLIP), PLAIN, "clean", opaque=True, before=taught(*ABC)),
    Row(
        "clean-for-evaluation",
        FOR_EVALUATION,
        boxes(table("mmdet", False).datasets["CocoDataset"].classes, ABC),
        "clean",
        NO_TEXT,
    ),
    Row("count-too-small", config(count=2), PLAIN, "error head-too-small safe", "index out of range", count=3),
    Row(
        "other-order",
        config(ABC[::-1]),
        PLAIN,
        "error name-order safe",
        before={"taught": {"apple": "corn", "bean": "bean", "corn": "apple"}},
        after=taught(*ABC),
    ),
    Row(
        "glip-other-order",
        config(ABC[::-1], base=GLIP),
        PLAIN,
        "error name-order safe",
        opaque=True,
        after=taught(*ABC),
    ),
    Row("val-without-names", config(val=()), PLAIN, "error names-not-applied safe", "IndexError", after=taught(*ABC)),
    Row(
        "val-file-in-other-order",
        config(),
        boxes(ABC, ABC[::-1]),
        "error split-categories-differ unsafe",
        before={"misprompted": ["apple", "corn"]},
        after=taught(*ABC),
    ),
    Row(
        "val-classes-in-other-order",
        config(val=OTHERS[::-1]),
        boxes(ABC, OTHERS),
        "error prompt-misses-labels safe",
        before={"misprompted": list(OTHERS)},
        after=taught(*ABC),
    ),
    Row(
        "val-name-not-in-file",
        config(val=(*OTHERS, "okra")),
        boxes(ABC, OTHERS),
        "error prompt-misses-labels none",
        None,
    ),
    Row("no-return-classes", config(switch=""), PLAIN, "error prompt-not-passed safe", NO_TEXT, after=taught(*ABC)),
    Row("no-text-key", config(meta=""), PLAIN, "error prompt-not-passed safe", NO_TEXT, after=taught(*ABC)),
    Row("glip-no-text-key", config(meta="", base=GLIP), PLAIN, "error prompt-not-passed safe", NO_TEXT, opaque=True),
    Row(
        "same-words",
        config(BATS),
        boxes(BATS),
        "warning prompt-loses-class none",
        before={"taught": dict.fromkeys(BATS, "bat")},
    ),
    Row(
        "too-many-names",
        config(MANY, count=100),
        boxes(coco(MANY, [1, 85, 86])),
        "error prompt-loses-class none",
        None,
        ("kind 85", "256"),
        before={"taught": {"kind 0": "kind 0", "kind 84": "kind 84", "kind 85": ""}},
    ),
]

GROUPS = {"mmdet+prompts": ROWS}
