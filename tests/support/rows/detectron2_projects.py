"""Projects built on Detectron2. Their networks are cut down to a classifier, so the real detectron2 can judge them."""

from projects import boxes

from . import Row
from .detectron2 import ABC, IMPORTS, PLAIN, REGISTER, fields

MODEL = """import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from detectron2.data import MetadataCatalog, detection_utils, transforms
from detectron2.modeling import META_ARCH_REGISTRY, ROI_HEADS_REGISTRY, GeneralizedRCNN, StandardROIHeads
from detectron2.structures import Instances
from detectron2.utils.registry import Registry

PARTS = Registry("parts")


def add_config(cfg):
    cfg.MODEL.NET = CfgNode()
    cfg.MODEL.NET.NUM_CLASSES = %(default)s
    cfg.MODEL.NET.DECODER = "Plain"
    cfg.MODEL.NET.WIDE = CfgNode({"N_CLASSES": 80})


@PARTS.register()
class Plain:
    def __init__(self, cfg):
        section = cfg.MODEL.%(section)s
        self.count = section.NUM_CLASSES


@PARTS.register()
class Wide:
    @configurable
    def __init__(self, *, count):
        self.count = count

    @classmethod
    def from_config(cls, cfg):
        return {"count": cfg.MODEL.NET.WIDE.N_CLASSES}


@META_ARCH_REGISTRY.register()
class Net(torch.nn.Module):
    def __init__(self, cfg):
        super().__init__()
        self.num_classes = PARTS.get(cfg.MODEL.NET.DECODER)(cfg).count
        self.classifier = torch.nn.Linear(1, self.num_classes)

    def forward(self, batch):
        labels = batch[0]["instances"].gt_classes%(shift)s
        return {"loss": torch.nn.functional.cross_entropy(self.classifier(torch.ones(len(labels), 1)), labels)}


@ROI_HEADS_REGISTRY.register()
class OwnHeads(StandardROIHeads):
    pass


@META_ARCH_REGISTRY.register()
class OwnRCNN(GeneralizedRCNN):
    pass


class MaskMapper:
    @configurable
    def __init__(self, is_train=True, *, void):
        self.void = void

    @classmethod
    def from_config(cls, cfg, is_train=True):
        return {"is_train": is_train, "void": MetadataCatalog.get(cfg.DATASETS.TRAIN[0]).ignore_label}

    def __call__(self, record):
        mask = detection_utils.read_image(record["sem_seg_file_name"]).astype("double")
        given = transforms.AugInput(detection_utils.read_image(record["file_name"]), sem_seg=mask)
        given, _ = transforms.apply_transform_gens([], given)
        classes = np.unique(given.sem_seg%(change)s)
        instances = Instances(mask.shape)
        instances.gt_classes = torch.tensor(classes[classes != self.void], dtype=torch.int64)
        return {"instances": instances}


class BoxMapper:
    def __call__(self, record):
        instances = Instances((64, 64))
        instances.gt_classes = torch.tensor([int(box["category_id"])%(change)s for box in record["annotations"]])
        return {"instances": instances}
"""
TRAINER = """from detectron2.data import build_detection_train_loader
from net import BoxMapper, MaskMapper, add_config

%s

class Trainer(DefaultTrainer):
    @classmethod
    def build_train_loader(cls, cfg):
        return build_detection_train_loader(cfg, mapper=%s)


cfg = get_cfg()
add_config(cfg)
%s
Trainer(cfg).train()
"""
FROM_ARGUMENTS = "cfg.merge_from_file(default_argument_parser().parse_args().config_file)"
BASE = 'MODEL:\n  META_ARCHITECTURE: Net\nDATASETS:\n  TRAIN: ("food_train",)\n'
MASKS = (
    'DatasetCatalog.register("food_train", lambda: load_sem_seg("data/masks", "data/images"))\n'
    'MetadataCatalog.get("food_train").set(stuff_classes=["soil", "crop", "weed"], ignore_label=%d)'
)
RCNN = (
    "  META_ARCHITECTURE: %s\n  RESNETS: {DEPTH: 18, RES2_OUT_CHANNELS: 64}\n"
    "  ROI_BOX_HEAD: {NAME: FastRCNNConvFCHead, NUM_FC: 1, FC_DIM: 8}\n  ROI_HEADS: {NAME: OwnHeads, NUM_CLASSES: 2}\n"
)
OUT_OF_BOUNDS = "is out of bounds"


def project(register=REGISTER, mapper="None", settings=FROM_ARGUMENTS, section="NET", default=80, shift="", change=""):
    model = MODEL % {"section": section, "default": default, "shift": shift, "change": change}
    return {"net.py": model, "train_net.py": IMPORTS + TRAINER % (register, mapper, settings), "base.yaml": BASE}


def row(name, body, expect, real="trains", data=PLAIN, code=None, **more):
    text = f"_BASE_: base.yaml  # keep this remark\nMODEL:\n{body}"
    return Row(name, text, {**(code or project()), **data}, expect, real, target="food.yaml", **more)


def of_masks(name, size, data, expect, real="trains", void=255, change="", **more):
    code = project(MASKS % void, "MaskMapper(cfg, True)", section="SEM_SEG_HEAD", change=change)
    return row(name, f"  SEM_SEG_HEAD: {{NUM_CLASSES: {size}}}\n", expect, real, data, code, **more)


def in_script(name, line, expect, **more):
    files = project(settings=f'cfg.merge_from_file("base.yaml")\n{line}')
    return Row(name, files.pop("train_net.py"), {**files, **PLAIN}, expect, target="train_net.py", **more)


TOO_LARGE, TOO_SMALL, THREE = "warning head-too-large safe", "error head-too-small safe", {"head": 3}

JUDGED_BY_DETECTRON2 = [
    row("own-key-agrees", "  NET: {NUM_CLASSES: 3}\n", "clean", before=THREE, count=3),
    row("own-key-one-short", "  NET: {NUM_CLASSES: 2}\n", TOO_SMALL, OUT_OF_BOUNDS, after=THREE),
    row("count-under-the-stock-key", "  ROI_HEADS: {NUM_CLASSES: 3}\n", TOO_LARGE, before={"head": 80}, after=THREE,
        mentions=("MODEL.NET.NUM_CLASSES", "ROI_HEADS", "no effect")),
    row("count-of-a-part-that-is-not-built", "  NET: {DECODER: Wide, NUM_CLASSES: 3}\n", TOO_LARGE, after=THREE,
        mentions=("MODEL.NET.WIDE.N_CLASSES", "no effect")),
    row("objects-counted-under-the-semantic-key", "  SEM_SEG_HEAD: {NUM_CLASSES: 2}\n", TOO_SMALL, OUT_OF_BOUNDS,
        code=project(section="SEM_SEG_HEAD", mapper="BoxMapper()"), after=THREE),
    row("own-subclass-of-the-stock-model", RCNN % "OwnRCNN", TOO_SMALL, after=THREE, mentions=("background",)),
    in_script("project-defaults-stay", "cfg.MODEL.ROI_HEADS.NUM_CLASSES = 3", TOO_LARGE, after=THREE),
    of_masks("own-mapper-keeps-palette-indices", 3, fields(0, 1, 2, 255, mode="P"), "clean",
             before={"labels_seen": {"0": 1, "1": 1, "2": 1}}),
    of_masks("own-mapper-drops-the-dataset-s-void", 3, fields(0, 1, 2, 9), "clean", void=9,
             before={"labels_seen": {"0": 1, "1": 1, "2": 1}}),
    of_masks("own-mapper-knows-no-ignore-value", 3, fields(0, 1, 2, 255), "error ignore-value-mismatch none",
             OUT_OF_BOUNDS, void=9, mentions=("ignore_label",)),
]  # fmt: skip

WITHOUT_SOURCE = {"train_net.py": project()["train_net.py"], "base.yaml": BASE}
READ_ONLY = [
    row("own-head-in-the-stock-model", RCNN % "GeneralizedRCNN", TOO_SMALL, count=3),
    row("own-key-misspelt", "  NET: {NUM_CLASS: 3}\n", "error unknown-key safe", count=3),
    row("model-shifts-the-labels", "  NET: {NUM_CLASSES: 4}\n", "clean", code=project(shift=" + 1"), opaque=True),
    row("default-counts-the-background", "  NET: {NUM_CLASSES: 4}\n", "clean", code=project(default=81), opaque=True),
    row("mapper-merges-classes", "  NET: {NUM_CLASSES: 2}\n", "clean", opaque=True,
        code=project(mapper="BoxMapper()", change=" % 2")),
    row("source-is-not-there", "  ROI_HEADS: {NUM_CLASSES: 3}\n", "clean", code=WITHOUT_SOURCE, opaque=True),
    row("unused-parent-category", "  NET: {NUM_CLASSES: 3}\n", TOO_SMALL, data=boxes(["food", *ABC]), count=4),
    of_masks("masks-one-short", 2, fields(0, 1, 2), TOO_SMALL, count=3),
    of_masks("mapper-changes-the-masks", 2, fields(0, 1, 2), "clean", change=" // 2", opaque=True),
    of_masks("grey-levels-of-no-known-palette", 3, fields(0, 100, 200), "error grey-level-masks none"),
]  # fmt: skip

GROUPS = {"detectron2": JUDGED_BY_DETECTRON2, "detectron2+projects": READ_ONLY}
