"""The layouts of mmseg 0.x and mmdet 2.x."""

from projects import FIXTURES, boxes, masks, voc

from . import Row
from .mmdet import ABC as CROPS
from .mmseg import ABC, CITY, seen


def seg(heads=3, names=ABC, train="", val="", tail=""):
    return (
        f"_base_ = ['base/old_pspnet.py', 'base/old_masks.py']\nclasses = {names!r}\n"
        f"model = dict(decode_head=dict(num_classes={heads}), auxiliary_head=dict(num_classes={heads}))\n"
        f"data = dict(train=dict(classes=classes, {train}), val=dict(classes=classes, {val}))\n{tail}"
    )


def det(count=3, names=CROPS, base="base/old_faster_rcnn.py", model=None, train="", val=""):
    model = f"roi_head=dict(bbox_head=dict(num_classes={count}))" if model is None else model
    return (
        f"_base_ = [{base!r}, 'base/old_boxes.py']\nclasses = {names!r}\nmodel = dict({model})\n"
        f"data = dict(train=dict(classes=classes, {train}), val=dict(classes=classes, {val}))\n"
    )


FLAG = "reduce_zero_label=True"
CASCADE = "".join(line for line in (FIXTURES / "base/cascade_rcnn.py").open() if "data_preprocessor" not in line)
VOC = "type='VOCDataset', ann_file='data/VOC2007/train.txt', img_prefix='data/VOC2007/'"
TYPED = "type='CityscapesDataset'"

SEG_ROWS = [
    Row("clean", seg(), masks([0, 1, 2]), "clean"),
    Row("head-small", seg(2), masks([0, 1, 2]), "error head-too-small safe", "Target 2", after={"heads": [3]}),
    Row("from-one", seg(), masks([1, 2, 3]), "error ids-start-at-one unsafe", "Target 3", after=seen(0, 1, 2)),
    Row(
        "flag-only-on-datasets",
        seg(train=FLAG, val=FLAG),
        masks([0, 1, 2, 3]),
        "error reduce-zero-label-conflict safe",
        "Target 3",
        after=seen(0, 1, 2, 255),
    ),
    Row(
        "folder-lists",
        seg(train="img_dir=['images/train', 'images/val'], ann_dir=['masks/train', 'masks/val']"),
        masks([0, 1, 2], [0, 7]),
        "error stray-label none",
        "Target 7",
    ),
    Row(
        "cityscapes-as-downloaded",
        seg(2, ("car", "road"), TYPED, TYPED),
        masks([0, 7, 26], **{**CITY, "suffix": "_gtFine_labelIds.png"}),
        "error cityscapes-not-converted none",
        "No such file",
        mentions=("tools/convert_datasets/cityscapes.py",),
    ),
    Row("clean-subset", seg(2, ("car", "road"), TYPED, TYPED), masks([0, 13, 18], **CITY), "clean"),
    Row(
        "new-names-on-stock-type",
        seg(train=TYPED, val=TYPED),
        masks([0, 1, 2], **CITY),
        "error names-outside-dataset-type safe",
        "not a subset",
        after=seen(0, 1, 2),
    ),
    Row(
        "metainfo",
        seg().replace("classes=classes", "metainfo=dict(classes=classes)"),
        masks([0, 1, 2]),
        "error misplaced-argument safe",
        "unexpected keyword",
        after={"classes": list(ABC)},
    ),
]

DET_ROWS = [
    Row("clean", det(), boxes(CROPS), "clean"),
    Row(
        "head-large", det(model=""), boxes(CROPS), "error head-too-large safe", "does not matches", after={"heads": [3]}
    ),
    Row(
        "cascade",
        det(base="cascade.py", model=""),
        {**boxes(CROPS), "cascade.py": CASCADE},
        "error head-too-large safe",
        "does not matches",
        after={"heads": [3]},
    ),
    Row(
        "dict-over-stages",
        det(base="cascade.py"),
        {**boxes(CROPS), "cascade.py": CASCADE},
        "error head-list-replaced safe",
        "cannot inherit",
        after={"heads": [3]},
    ),
    Row("other-order", det(names=CROPS[::-1]), boxes(CROPS), "error name-order safe", after={"classes": list(CROPS)}),
    Row(
        "no-comma",
        det(1, "pothole"),
        boxes(["pothole"]),
        "error names-not-a-list safe",
        "No such file",
        after={"classes": ["pothole"]},
    ),
    Row(
        "file-list",
        det(train="ann_file=['data/train.json', 'data/val.json']"),
        boxes(CROPS, CROPS[::-1]),
        "error split-categories-differ unsafe",
    ),
    Row("voc", det(train=VOC, val=VOC), voc(CROPS, ["baen"]), "error misspelt-name unsafe"),
]

GROUPS = {"mmseg-old": SEG_ROWS, "mmdet-old": DET_ROWS}
