"""There is no oracle: the project needs a CUDA build against torch 1.x."""

import json
import pickle

import numpy
from projects import FIXTURES, boxes, coco, voc

from . import Row

ABC = ("apple", "bean", "corn")
PLAIN = boxes(ABC)
MINIATURE = FIXTURES.parent / "cases/maskrcnn-benchmark/voc-mixed-case-xml/maskrcnn_benchmark/config"
ENTRIES = """DATASETS = {
        "coco_train": {"img_dir": "images", "ann_file": "train.json"},
        "coco_val": {"img_dir": "images", "ann_file": "val.json"},
        "voc_train": {"data_dir": "VOC2007", "split": "train"},"""
CATALOG = (MINIATURE / "paths_catalog.py").read_text().replace('"datasets"', '"data"').replace("DATASETS = {", ENTRIES)
FCOS = "_C.MODEL.FCOS_ON = True\n_C.MODEL.FCOS = CN()\n_C.MODEL.FCOS.NUM_CLASSES = 81\n"


def checkout(package="maskrcnn_benchmark", defaults="", classes=None, catalog=CATALOG):
    files = {
        f"{package}/config/defaults.py": (MINIATURE / "defaults.py").read_text() + defaults,
        f"{package}/config/paths_catalog.py": catalog,
    }
    if classes:
        files[f"{package}/data/datasets/voc.py"] = f"class PascalVOCDataset:\n    CLASSES = {classes!r}\n"
    return files


def config(count=4, head="ROI_BOX_HEAD", model="", train='("coco_train",)', test='("coco_val",)', tail=""):
    block = f"  {head}:\n    NUM_CLASSES: {count}  # keep this remark\n" if count else ""
    return (
        f"MODEL:\n  RPN_ONLY: {head != 'ROI_BOX_HEAD'}\n{model}{block}"
        f"DATASETS:\n  TRAIN: {train}\n  TEST: {test}\n{tail}"
    )


def row(name, text, files, expect, **more):
    is_whole = any(path.endswith("defaults.py") for path in files)
    return Row(name, text, {**({} if is_whole else checkout()), **files}, expect, target="configs/a.yaml", **more)


def pascal(classes, *images):
    files = voc(*images)
    files["data/VOC2007/ImageSets/Main/train.txt"] = files.pop("data/VOC2007/train.txt")
    return {**checkout(classes=classes), **files}


def weights(**rows):
    return pickle.dumps({"blobs": {name: numpy.zeros((count, 2), "f4") for name, count in rows.items()}}, 2)


def without_iscrowd():
    document = json.loads(coco(ABC))
    del document["annotations"][1]["iscrowd"]
    return json.dumps(document)


VOC = config(train='("voc_train",)', test="()")
DIFFICULT = pascal(("__background__ ", *ABC), ABC)
DIFFICULT["data/VOC2007/Annotations/0.xml"] = DIFFICULT["data/VOC2007/Annotations/0.xml"].replace(
    "</annotation>", "<object><name>weed</name><difficult>1</difficult></object></annotation>"
)
OWN_BRANCH = CATALOG.replace('if "coco" in name', 'if "coco" in name or "food" in name').replace("coco_train", "food")
SCRIPT = (
    "from maskrcnn_benchmark.config import cfg\n"
    "from maskrcnn_benchmark.modeling.detector import build_detection_model\n"
    'cfg.merge_from_file("configs/a.yaml")\nmodel = build_detection_model(cfg)\n'
)
LAUNCHER = """import argparse
from maskrcnn_benchmark.config import cfg
from maskrcnn_benchmark.modeling.detector import build_detection_model
parser = argparse.ArgumentParser()
parser.add_argument("--config-file")
cfg.merge_from_file(parser.parse_args().config_file)
{}
build_detection_model(cfg)
"""
PARSER = """
    def __init__(self, folder, split):
        self.numbers = {{name: number for number, name in enumerate(self.CLASSES)}}

    def _preprocess_annotation(self, root):
        names = [item.find("name").text for item in root.iter("object")]
        return {{"labels": [{}]}}
"""
EXTENDED_CATALOG = (
    "from maskrcnn_benchmark.config.paths_catalog import DatasetCatalog\n"
    'DatasetCatalog.DATASETS["coco_food"] = dict(img_dir="images", ann_file="train.json")\n'
)
CAPITALS = tuple(name.title() for name in ABC)


def launcher(count=None):
    line = f"cfg.MODEL.ROI_BOX_HEAD.NUM_CLASSES = {count}" if count else ""
    return {"tools/train_net.py": LAUNCHER.format(line), **PLAIN}


def own_parser(labels, classes, names):
    files = pascal(("__background__", *classes), names)
    files["maskrcnn_benchmark/data/datasets/voc.py"] += PARSER.format(labels)
    return files


def own_weight_loading(line):
    code = f"def load(model, saved):\n    model.load_state_dict({line})\n"
    return {"maskrcnn_benchmark/utils/checkpoint.py": code, "w.pkl": weights(cls_score_w=81), **PLAIN}


ROWS = [
    row("right", config(), PLAIN, "clean", count=4),
    row(
        "background-not-counted",
        config(3),
        PLAIN,
        "error head-too-small safe",
        mentions=("corn", "background"),
        count=4,
    ),
    row("left-at-81", config(None), PLAIN, "warning head-too-large safe", mentions=("defaults.py",), count=4),
    row("id-zero", config(), boxes([(0, "apple"), (1, "bean"), (2, "corn")]), "clean", count=4),
    row(
        "unused-parent",
        config(),
        boxes(coco([(0, "food"), *enumerate(ABC, 1)], [1, 2, 3])),
        "error head-too-small safe",
        mentions=("food",),
        count=5,
    ),
    row(
        "fork-with-fcos",
        config(3, "FCOS"),
        {**checkout("fcos_core", FCOS), **PLAIN},
        "error head-too-small safe",
        mentions=("FCOS.NUM_CLASSES", "background"),
        count=4,
    ),
    row(
        "stale-box-count",
        config(4, "RETINANET", "  RETINANET_ON: True\n  ROI_BOX_HEAD: {NUM_CLASSES: 2}\n"),
        PLAIN,
        "clean",
        count=4,
    ),
    row(
        "keypoints-are-no-classes",
        config(2, model="  ROI_KEYPOINT_HEAD: {NUM_CLASSES: 17}\n"),
        boxes(["person"]),
        "clean",
        count=2,
    ),
    row(
        "detectron2s-key",
        config(4).replace("ROI_BOX_HEAD", "ROI_HEADS").replace("RPN_ONLY", "WEIGHT: ''\n  RPN_ONLY"),
        PLAIN,
        "error unknown-key safe",
        mentions=("ROI_BOX_HEAD",),
        count=4,
    ),
    row(
        "training-files-in-other-order",
        config(train='["coco_train", "coco_val"]', test="()"),
        boxes(ABC, [(3, "corn"), (1, "apple"), (2, "bean")]),
        "error split-categories-differ unsafe",
        count=4,
    ),
    row(
        "training-file-omits-one",
        config(train='("coco_val", "coco_train")', test="()"),
        boxes(ABC, [(1, "apple"), (3, "corn")]),
        "error split-categories-differ unsafe",
        mentions=("val.json", "bean"),
        count=4,
    ),
    row(
        "second-file-has-more",
        config(3, train='("coco_val", "coco_train")', test="()"),
        boxes(ABC, ABC[:2]),
        "error head-too-small safe",
        count=4,
    ),
    row("test-file-skipped", config(), boxes(ABC, ABC[::-1]), "clean", args=("--", "--skip-test"), count=4),
    row(
        "undeclared-id",
        config(),
        boxes(coco(ABC, [1, 2, 3, 9]), ABC),
        "error undeclared-category none",
        mentions=("9", "KeyError"),
    ),
    row(
        "every-id-one-too-high",
        config(),
        boxes(coco(ABC, [2, 3, 4]), ABC),
        "error undeclared-category unsafe",
        off_by={"data/train.json": -1},
    ),
    row(
        "no-iscrowd", config(), boxes(without_iscrowd(), ABC), "error missing-iscrowd none", mentions=("annotation 2",)
    ),
    row(
        "voc-name-missing",
        VOC,
        pascal(("__background__ ", *ABC), [*ABC, "helmet"]),
        "error unlisted-category none",
        mentions=("helmet",),
    ),
    row(
        "voc-no-background",
        VOC.replace(": 4", ": 3"),
        pascal(ABC, ABC),
        "error class-on-background none",
        mentions=("apple", "CLASSES"),
    ),
    row(
        "voc-short",
        VOC.replace(": 4", ": 3"),
        pascal(("__background__ ", *ABC), ABC),
        "error head-too-small safe",
        count=4,
    ),
    row("voc-difficult-is-skipped", VOC, DIFFICULT, "clean", count=4),
    row(
        "name-not-in-catalog",
        config(train='("coco_trian",)'),
        PLAIN,
        "error dataset-not-available none",
        mentions=("did you mean 'coco_train'",),
    ),
    row("own-branch", config(train='("food",)'), {**checkout(catalog=OWN_BRANCH), **PLAIN}, "clean", count=4),
    row(
        "own-factory",
        config(),
        {**checkout(catalog=CATALOG.replace("COCODataset", "Food")), **PLAIN},
        "clean",
        opaque=True,
        count=4,
    ),
    row(
        "other-catalog",
        config(3, train='("food",)', tail="PATHS_CATALOG: my/catalog.py\n"),
        {"my/catalog.py": OWN_BRANCH, **PLAIN},
        "error head-too-small safe",
        count=4,
    ),
    row(
        "caffe2-weights",
        config(model="  WEIGHT: w.pkl\n"),
        {"w.pkl": weights(cls_score_w=81), **PLAIN},
        "error checkpoint-head-differs none",
        mentions=("81", "w.pkl"),
    ),
    row("stripped-weights", config(model="  WEIGHT: w.pkl\n"), {"w.pkl": weights(fc7_w=81), **PLAIN}, "clean", count=4),
    row(
        "catalog-detector",
        config(model="  WEIGHT: catalog://Caffe2Detectron/COCO/35857345/e2e_faster_rcnn_R-50-FPN_1x\n"),
        PLAIN,
        "error checkpoint-head-differs none",
        mentions=("81",),
    ),
    row(
        "earlier-run",
        config(tail="OUTPUT_DIR: out\n"),
        {"out/last_checkpoint": "out/m.pkl\n", "out/m.pkl": weights(cls_score_w=3), **PLAIN},
        "error checkpoint-head-differs none",
        mentions=("last_checkpoint",),
    ),
    row("launcher-spoils-the-count", config(), launcher(3), "error head-too-small none", mentions=("train_net.py",)),
    row("launcher-sets-the-count", config(3), launcher(4), "clean", count=4),
    row("launcher-is-plain", config(3), launcher(), "error head-too-small safe", count=4),
    row("voc-keeps-case", VOC, own_parser("self.numbers[n] for n in names", CAPITALS, CAPITALS), "clean", count=4),
    row(
        "voc-lowers-case",
        VOC,
        own_parser("self.numbers[n.lower()] for n in names", CAPITALS, CAPITALS),
        "error capitalised-class none",
    ),
    row(
        "voc-skips-other-names",
        VOC,
        own_parser("self.numbers[n] for n in names if n in self.numbers", ABC, [*ABC, "helmet"]),
        "clean",
        count=4,
    ),
    row("voc-own-numbers", VOC.replace(": 4", ": 2"), own_parser("1 for n in names", ABC, ABC), "clean", opaque=True),
    row(
        "loader-drops-the-head",
        config(model="  WEIGHT: w.pkl\n"),
        own_weight_loading('{k: v for k, v in saved.items() if "cls_score" not in k}'),
        "clean",
        count=4,
    ),
    row(
        "loader-keeps-the-head",
        config(model="  WEIGHT: w.pkl\n"),
        own_weight_loading("saved"),
        "error checkpoint-head-differs none",
    ),
    row(
        "detectron2s-base",
        "_BASE_: b.yaml\nMODEL:\n  MASK_ON: False\n",
        {"configs/b.yaml": config(), **PLAIN},
        "error unknown-key none",
        mentions=("_BASE_",),
    ),
    row(
        "alone-in-a-section-that-exists",
        config(4).replace("ROI_BOX_HEAD", "ROI_HEADS"),
        {**checkout(defaults="_C.MODEL.ROI_HEADS = CN()\n_C.MODEL.ROI_HEADS.NMS = 0.5\n"), **PLAIN},
        "error unknown-key safe",
        count=4,
    ),
    row(
        "catalog-extends-the-stock-one",
        config(3, train='("coco_food",)', tail="PATHS_CATALOG: mine.py\n"),
        {"mine.py": EXTENDED_CATALOG, **PLAIN},
        "error head-too-small safe",
        count=4,
    ),
    row("no-annotations", config(), boxes(coco(ABC, []), ABC), "error empty-training-set none"),
    Row(
        "own-script",
        SCRIPT,
        {**checkout(), **PLAIN, "configs/a.yaml": config(3)},
        "error head-too-small safe",
        target="train.py",
        count=4,
    ),
]

GROUPS = {"maskrcnn-benchmark": ROWS}
