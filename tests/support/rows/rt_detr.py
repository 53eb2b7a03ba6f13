"""`run_checkouts.py` has the real checkouts judge those rows whose `real` is not None."""

from pathlib import Path

from classadapt.adapters.rt_detr import ADAPTER
from projects import boxes, coco, voc

from . import Row

ABC = ("ant", "bee", "cow")
BASES = {f"base/{path.name}": path.read_text() for path in Path(ADAPTER.demo.folder, "configs/base").iterdir()}
DATA = """
train_dataloader:
  dataset: {img_folder: data/images, ann_file: data/train.json}  # keep this remark
val_dataloader:
  dataset: {img_folder: data/images, ann_file: data/val.json}
"""
HEAD = "__include__: [base/coco.yml, base/model.yml]\n"
RAW = "remap_mscoco_category: False\n"
MATCHER, EMBEDDING = "is out of bounds for dimension 0", "index out of range in self"
WITHOUT_KEYS = BASES["base/coco.yml"].replace("num_classes: 80\nremap_mscoco_category: True\n", "")
LOADER = """import torch
import torchvision

from ...core import register


@register()
class CocoDetection(torchvision.datasets.CocoDetection):
    __share__ = ["remap_mscoco_category"]

    def __init__(self, img_folder, ann_file, transforms, return_masks=False, remap_mscoco_category=False):
        super().__init__(img_folder, ann_file)
        self.remaps = remap_mscoco_category

    def __getitem__(self, index):
        picture, objects = super().__getitem__(index)
        ids = [%s for one in objects]
        return picture, {"labels": torch.tensor([mscoco_category2label[own] for own in ids] if self.remaps else ids)}


mscoco_category2name = %s
mscoco_category2label = {own: place for place, own in enumerate(mscoco_category2name)}
"""


def numbered(*ids):
    return boxes(list(zip(ids, ABC, strict=False)))


def checkout(table='{1: "a", 2: "b", 3: "c"}', label='one["category_id"]', kind="CocoDetection"):
    loader = (LOADER % (label, table)).replace("class CocoDetection", f"class {kind}")
    return {"src/core/yaml_config.py": "", "src/data/dataset/coco_dataset.py": loader}


def row(name, keys, files, expect, *outcomes, data=DATA, **more):
    return Row(name, HEAD + keys + data, {**BASES, **files}, expect, *outcomes, target="mine.yml", **more)


def sound(head, *labels):
    return {"head": head, "labels": list(labels), "ap": 1.0}


def clean(name, keys, files, head, *labels, **more):
    return row(name, keys, files, "clean", before=sound(head, *labels), count=head, **more)


def count(size):
    return f"num_classes: {size}\n"


def unread(name, keys, files, size, **more):
    return row(name, keys, files, "clean", None, opaque=True, count=size, **more)


def under_dataset(text):
    return DATA.replace("data/train.json", f"data/train.json, {text}")


# fmt: off
RAW_IDS = [
    clean("ids-from-zero", RAW + count(3), numbered(0, 1, 2), 3, 0, 1, 2),
    clean("ids-from-one-and-one-more", RAW + count(4), boxes(ABC), 4, 1, 2, 3),
    clean("eighty-left", RAW, boxes(ABC), 80, 1, 2, 3),
    clean("sparse-ids-that-fit", RAW + count(10), numbered(2, 5, 9), 10, 2, 5, 9),
    clean("val-omits-a-category", RAW + count(4), boxes(ABC, [(1, "ant"), (3, "cow")]), 4, 1, 2, 3),
    clean("count-by-update", RAW + count(3), boxes(ABC), 4, 1, 2, 3, args=("--", "-u", "num_classes=4", "--use-amp")),
    row("ids-from-one", RAW + count(3), boxes(ABC), "error head-too-small safe", MATCHER, ("cow", "4"),
        sound(4, 1, 2, 3)),
    row("sparse-ids", RAW + count(3), numbered(2, 5, 9), "error head-too-small safe", EMBEDDING, ("10",),
        sound(10, 2, 5, 9)),
    row("unused-parent", RAW + count(3), boxes(coco([(0, "animals"), *enumerate(ABC, 1)], [1, 2, 3])),
        "error head-too-small safe", MATCHER, ("animals",), sound(4, 1, 2, 3)),
    row("last-class-has-no-label-yet", RAW + count(3), boxes(coco(ABC, [1, 2])), "warning head-too-small safe",
        after=sound(4, 1, 2)),
    row("minus-one", RAW + count(4), boxes(coco(ABC, [1, 2, 3, -1])), "error stray-label none", EMBEDDING, ("-1",)),
    row("declared-minus-one", RAW + count(3), numbered(-1, 0, 1), "error stray-label none", EMBEDDING, ("-1",)),
    row("undeclared-id", RAW + count(4), boxes(coco(ABC, [1, 2, 3, 7])), "error stray-label none", EMBEDDING, ("7",)),
    row("ids-as-text", RAW + count(4), boxes(coco(ABC, ["1", "2", "3"])), "error category-id-not-a-number none",
        "Error"),
    row("update-too-small", RAW + count(4), boxes(ABC), "error head-too-small none", MATCHER, ("-u",),
        args=("--", "-u", "num_classes=3")),
    row("val-has-other-ids", RAW + count(4), boxes(ABC, ("cow", "ant", "bee")), "error split-categories-differ unsafe",
        before={"ap": 0.0}, after=sound(4, 1, 2, 3)),
    row("val-counts-from-zero", RAW + count(4), boxes(ABC, list(enumerate(ABC))),
        "error split-categories-differ unsafe", after=sound(4, 1, 2, 3)),
]
REMAPPED = [
    clean("remapped-from-one", count(3), boxes(ABC), 3, 0, 1, 2),
    clean("remapped-part-of-coco", "", numbered(1, 13, 90), 80, 0, 11, 79),
    row("remapped-zero", count(3), numbered(0, 1, 2), "error remapped-as-coco safe", "KeyError: 0", ("ant",),
        sound(3, 0, 1, 2)),
    row("remapped-twelve", count(12), boxes([f"kind {n}" for n in range(1, 13)]), "error remapped-as-coco safe",
        "KeyError: 12", ("12",), {"head": 13}),
    row("remapped-with-a-gap", count(2), numbered(1, 13), "error remapped-as-coco safe", EMBEDDING, ("11", "bee"),
        sound(14, 1, 13)),
    row("remapped-too-small", count(2), boxes(ABC), "error head-too-small safe", MATCHER, ("cow",), sound(3, 0, 1, 2)),
    row("remapped-beyond-the-table", count(91), boxes(ABC), "warning outputs-beyond-table safe", mentions=("KeyError",),
        before={"last_output": "KeyError: 90"}, after={**sound(3, 0, 1, 2), "last_output": "fine"}),
    row("later-include-undoes-the-earlier", "", {**numbered(0, 1, 2), "base/model.yml": BASES["base/model.yml"]
        + "__include__: [raw.yml, coco.yml]\n", "base/raw.yml": RAW}, "error remapped-as-coco safe", "KeyError: 0",
        after=sound(3, 0, 1, 2)),
]
SHARED_KEYS = [
    row("count-under-decoder", RAW + "RTDETRTransformerv2: {num_classes: 4}\n", boxes(ABC),
        "warning shared-key-overridden unsafe", mentions=("80",), before={"head": 80}, after=sound(4, 1, 2, 3)),
    row("count-under-decoder-and-too-small", RAW + count(3) + "RTDETRTransformerv2: {num_classes: 4}\n", boxes(ABC),
        "error head-too-small safe", MATCHER, ("no effect",), sound(4, 1, 2, 3)),
    clean("count-under-decoder-would-not-fit", RAW + count(4) + "RTDETRTransformerv2: {num_classes: 3}\n", boxes(ABC),
          4, 1, 2, 3),
    row("switch-under-dataset", count(3), boxes(ABC), "warning shared-key-overridden unsafe",
        data=under_dataset("remap_mscoco_category: False"), before=sound(3, 0, 1, 2), after=sound(4, 1, 2, 3)),
    clean("neither-key", "", {**boxes(ABC), "base/coco.yml": WITHOUT_KEYS}, 80, 1, 2, 3),
    row("count-only-under-decoder", "RTDETRTransformerv2: {num_classes: 4}\n",
        {**boxes(ABC), "base/coco.yml": WITHOUT_KEYS}, "error modules-disagree safe", "Error", after=sound(4, 1, 2, 3)),
    row("switch-only-under-dataset", "", {**boxes(ABC), "base/coco.yml": WITHOUT_KEYS}, "error modules-disagree safe",
        data=under_dataset("remap_mscoco_category: True"), before={"ap": 0.0}, after=sound(80, 0, 1, 2)),
]
OWN_CODE = [
    row("own-table", count(3), {**numbered(0, 12, 5), **checkout('{0: "ant", 12: "bee", 5: "cow"}')}, "clean", None,
        count=3),
    row("own-table-lacks-an-id", count(3), {**boxes(ABC), **checkout('{1: "ant", 2: "bee"}')},
        "error remapped-as-coco safe", None, ("cow", "coco_dataset.py"), count=4),
    unread("loader-subtracts-one", RAW + count(3), {**boxes(ABC), **checkout(label='one["category_id"] - 1')}, 3),
    unread("loader-is-not-followed", RAW + count(3), {**boxes(ABC), **checkout(label="torch.ops.mine.label(one)")}, 3),
    row("own-dataset-type", RAW + count(3), {**boxes(ABC), **checkout(kind="Insects")}, "error head-too-small safe",
        None, data=DATA.replace("{img_folder", "{type: Insects, img_folder"), count=4),
    unread("dataset-type-not-found", RAW + count(3), boxes(ABC), 3, data=DATA.replace("{img_", "{type: Insects, img_")),
    unread("own-transform", RAW + count(4), boxes(ABC), 4, data=under_dataset("transforms: {ops: [{type: Merge}]}")),
    unread("table-is-not-undone", count(3),
           {**boxes(ABC), **checkout('{1: "a", 2: "b", 3: "c"}\nmscoco_label2category = {0: 0, 1: 1, 2: 2}')}, 3),
    unread("softmax", RAW + count(4) + "use_focal_loss: False\n", boxes(ABC), 4),
    unread("own-decoder", RAW + count(4) + "RTDETR: {decoder: MyDecoder}\n", boxes(ABC), 4),
]
# fmt: on


def voc_row(name, size, names, expect, real, **more):
    dataset = (
        "dataset: {type: VOCDetection, root: data/VOC2007/, ann_file: pairs.txt, transforms: {type: Compose, ops: ~}}"
    )
    loaders = "".join(f"{split}_dataloader:\n  type: DataLoader\n  {dataset}\n" for split in ("train", "val"))
    lists = {"pairs.txt": "JPEGImages/0.jpg Annotations/0.xml\n", "label_list.txt": "\n".join(names)}
    files = {**BASES, **voc(ABC), **{f"data/VOC2007/{path}": text for path, text in lists.items()}}
    config = f"__include__: [base/model.yml]\ntask: detection\n{count(size)}{loaders}"
    return Row(name, config, files, expect, real, target="mine.yml", **more)


VOC = [
    voc_row("voc", 20, ABC, "clean", "trains", before={"labels": [0, 1, 2]}, count=20),
    voc_row("voc-too-small", 2, ABC, "error head-too-small safe", MATCHER, after={"head": 3}),
    voc_row("voc-name-not-listed", 3, ABC[:2], "error unlisted-category none", "KeyError: 'cow'"),
]

GROUPS = {"rt-detr": [*RAW_IDS, *REMAPPED, *SHARED_KEYS, *OWN_CODE, *VOC]}
