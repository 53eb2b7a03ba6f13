import json

from PIL import Image
from projects import boxes, coco, mask, voc

from . import Row

ABC = ("apple", "bean", "corn")
PLAIN = boxes(ABC)
IMPORTS = """import os
from detectron2 import model_zoo
from detectron2.config import get_cfg
from detectron2.data import DatasetCatalog, MetadataCatalog
from detectron2.data.datasets import load_coco_json, load_sem_seg, register_coco_instances, register_pascal_voc
from detectron2.engine import DefaultTrainer, default_argument_parser, launch
"""
REGISTER = """for split in ("train", "val"):
    register_coco_instances(f"food_{split}", {}, os.path.join("data", split + ".json"), "data/images")
"""
FASTER = "COCO-Detection/faster_rcnn_R_50_FPN_1x.yaml"
RETINA = "COCO-Detection/retinanet_R_50_FPN_1x.yaml"
SEMANTIC = "Misc/semantic_R_50_FPN_1x.yaml"
COUNT = "cfg.MODEL.ROI_HEADS.NUM_CLASSES = "


def script(tail=COUNT + "3", register=REGISTER, zoo=FASTER, train='("food_train",)', test='("food_val",)', first=""):
    return (
        f"{IMPORTS}{register}\ncfg = get_cfg()\n{first}\n"
        f'cfg.merge_from_file(model_zoo.get_config_file("{zoo}"))  # keep this remark\n'
        f"cfg.DATASETS.TRAIN = {train}\ncfg.DATASETS.TEST = {test}\n{tail}\n"
        "trainer = DefaultTrainer(cfg)\ntrainer.train()\n"
    )


def row(name, text, files, expect, real="trains", **more):
    return Row(name, text, files, expect, real, target="train.py", **more)


def launcher(register=REGISTER):
    return {
        "train_net.py": f"{IMPORTS}{register}\n\nclass Trainer(DefaultTrainer):\n"
        "    def __init__(self, cfg):\n        super().__init__(cfg)\n\n"
        "def main(args):\n    cfg = get_cfg()\n    cfg.merge_from_file(args.config_file)\n"
        "    cfg.merge_from_list(args.opts)\n    return Trainer(cfg).train()\n\n"
        "args = default_argument_parser().parse_args()\nlaunch(main, 1, args=(args,))\n",
        "base.yaml": "VERSION: 2\nMODEL:\n  RESNETS: {DEPTH: 18, RES2_OUT_CHANNELS: 64}\n"
        "  ROI_HEADS: {NAME: StandardROIHeads, NUM_CLASSES: 1}\n"
        "  ROI_BOX_HEAD: {NAME: FastRCNNConvFCHead, NUM_FC: 1, FC_DIM: 8}\n",
    }


def yaml_row(name, body, expect, real="trains", files=PLAIN, **more):
    text = f'_BASE_: base.yaml\nDATASETS:\n  TRAIN: ("food_train",)  # keep this remark\n{body}'
    return Row(name, text, {**launcher(), **files}, expect, real, target="food.yaml", **more)


def fields(*values, mode="L"):
    return {"data/images/a.jpg": Image.new("RGB", (32, 32), "grey"), "data/masks/a.png": mask(values, mode)}


def semantic(count=3, tail="", metadata="ignore_label=255"):
    register = (
        'DatasetCatalog.register("food_train", lambda: load_sem_seg("data/masks", "data/images"))\n'
        f'MetadataCatalog.get("food_train").set(stuff_classes=["soil", "crop", "weed"], {metadata})'
    )
    return script(f"cfg.MODEL.SEM_SEG_HEAD.NUM_CLASSES = {count}\n{tail}", register, SEMANTIC, test="()")


def posed(points):
    document = json.loads(coco(["card"], [1, 1]))
    for annotation in document["annotations"]:
        x, y = annotation["bbox"][:2]
        annotation["keypoints"] = [n for index in range(points) for n in (x + 1 + index % 9, y + 2, 2)]
    return boxes(json.dumps(document))


def keypoints(points, count):
    names = f"keypoint_names={[f'k{n}' for n in range(points)]}, keypoint_flip_map=[]"
    tail = f'MetadataCatalog.get("food_train").set({names})\ncfg.MODEL.ROI_KEYPOINT_HEAD.NUM_KEYPOINTS = {count}'
    return script(tail, zoo="COCO-Keypoints/keypoint_rcnn_R_50_FPN_1x.yaml", test="()")


def pascal(*images):
    files = voc(*images)
    files["data/VOC2007/ImageSets/Main/train.txt"] = files.pop("data/VOC2007/train.txt")
    return files


def pascal_script(names, count):
    register = f'register_pascal_voc("food_train", "data/VOC2007", "train", 2007, {names!r})'
    return script(f"{COUNT}{count}", register, test="()")


def panoptic(things, stuff):
    register = (
        "from detectron2.data.datasets import register_coco_panoptic_separated\n"
        'register_coco_panoptic_separated("food", {"stuff_classes": ["things", "soil", "sky"]}, "data/images", "", "", '
        '"data/masks", "data/train.json")'
    )
    tail = f"{COUNT}{things}\ncfg.MODEL.SEM_SEG_HEAD.NUM_CLASSES = {stuff}"
    return script(tail, register, "COCO-PanopticSegmentation/panoptic_fpn_R_50_1x.yaml", '("food_separated",)', "()")


def lazy(model, tail):
    return (
        "from detectron2 import model_zoo\nfrom detectron2.data.datasets import register_coco_instances\n"
        f"import os\n{REGISTER}"
        f'model = model_zoo.get_config("common/models/{model}.py").model\n'
        'dataloader = model_zoo.get_config("common/data/coco.py").dataloader\n'
        'dataloader.train.dataset.names = "food_train"\ndataloader.test.dataset.names = "food_val"\n'
        'optimizer = model_zoo.get_config("common/optim.py").SGD\n'
        f"{tail}\n"
    )


LAZY_LAUNCHER = {
    "train_net.py": "from detectron2.config import LazyConfig, instantiate\n"
    "from detectron2.engine import SimpleTrainer, default_argument_parser\n"
    "args = default_argument_parser().parse_args()\n"
    "cfg = LazyConfig.apply_overrides(LazyConfig.load(args.config_file), args.opts)\n"
    "model = cfg.optimizer.params.model = instantiate(cfg.model)\n"
    "SimpleTrainer(model, instantiate(cfg.dataloader.train), instantiate(cfg.optimizer)).train(0, 1)\n",
    **PLAIN,
}
THREE = {"head": 3, "labels_seen": {"0": 1, "1": 1, "2": 1}}
SAME_NAMES = {"misnamed": []}
LOADER = 'DatasetCatalog.register("food_train", lambda: load_coco_json("data/train.json", "data/images"))'
SHIFTING = """def shifted():
    records = load_coco_json("data/train.json", "data/images")
    for record in records:
        for item in record["annotations"]:
            item["category_id"] -= 1
    return records
DatasetCatalog.register("food_train", shifted)
"""
LOADERS = "from detectron2.data import build_detection_train_loader, get_detection_dataset_dicts, DatasetMapper\n"
VALIDATION_LOSS = (
    f'{LOADERS}other = cfg.clone()\nother.DATASETS.TRAIN = ("food_val",)\nbuild_detection_train_loader(other)\n'
)
OWN_LOOP = f"""{LOADERS}from detectron2.engine import SimpleTrainer
from detectron2.modeling import build_model
from detectron2.solver import build_optimizer
model = build_model(cfg)
{COUNT}3
trainer = SimpleTrainer(model, build_detection_train_loader(cfg), build_optimizer(cfg, model))
"""
MAPPER = """def mapper(record):
    record = DatasetMapper(cfg, True)(record)
    {}
    return record
"""
PREDICTOR = f"""from detectron2.engine import DefaultPredictor
cfg = get_cfg()
cfg.merge_from_file(model_zoo.get_config_file("{FASTER}"))
cfg.MODEL.WEIGHTS = {{}}
{{}}
DefaultPredictor(cfg)
"""
RESULT = 'os.path.join(cfg.OUTPUT_DIR, "model_final.pth")'


def own_loader(count, result, first=""):
    trainer = (
        f"{COUNT}{count}\n{LOADERS}{first}class Trainer(DefaultTrainer):\n"
        f"    @classmethod\n    def build_train_loader(cls, cfg):\n        return {result}\n"
    )
    return script(trainer, test="()").replace("= DefaultTrainer(", "= Trainer(")


def mapped(count, change):
    return own_loader(count, "build_detection_train_loader(cfg, mapper=mapper)", MAPPER.format(change))


ROWS = [
    row("right", script(), PLAIN, "clean", count=3),
    row(
        "one-short",
        script(COUNT + "2"),
        PLAIN,
        "error head-too-small safe",
        mentions=("corn", "background"),
        after=THREE,
    ),
    row("two-short", script(COUNT + "1"), PLAIN, "error head-too-small safe", "Target 2", after=THREE),
    row(
        "background-added",
        script('NAMES = ["a", "b", "c"]\n' + COUNT + "len(NAMES) + 1"),
        PLAIN,
        "warning head-too-large safe",
        after=THREE,
    ),
    row("left-at-80", script(""), PLAIN, "warning head-too-large safe", after=THREE),
    row(
        "merge-undoes-the-count",
        script("", zoo="PascalVOC-Detection/faster_rcnn_R_50_FPN.yaml", first=COUNT + "3"),
        PLAIN,
        "warning head-too-large safe",
        mentions=("20", "no effect"),
        after=THREE,
    ),
    row(
        "through-an-alias",
        script("heads = cfg.MODEL.ROI_HEADS\nheads.NUM_CLASSES = 2"),
        PLAIN,
        "error head-too-small safe",
        after=THREE,
    ),
    row(
        "in-a-list",
        script('cfg.merge_from_list(["MODEL.ROI_HEADS.NUM_CLASSES", "2"])'),
        PLAIN,
        "error head-too-small safe",
        after=THREE,
    ),
    row(
        "in-a-module",
        script("import settings\n" + COUNT + "settings.KINDS"),
        {**PLAIN, "settings.py": "KINDS = 2\n"},
        "error head-too-small safe",
        after=THREE,
        editable=("settings.py",),
    ),
    row(
        "in-a-settings-file",
        script("import yaml\n" + COUNT + 'yaml.safe_load(open("p.yaml"))["n"]'),
        {**PLAIN, "p.yaml": "n: 2  # kinds\n"},
        "error head-too-small safe",
        after=THREE,
    ),
    row(
        "counted-from-metadata",
        script('DatasetCatalog.get("food_train")\n' + COUNT + 'len(MetadataCatalog.get("food_train").thing_classes)'),
        PLAIN,
        "clean",
        count=3,
    ),
    row(
        "counted-from-the-file",
        script("import json\n" + COUNT + 'len(json.load(open("data/train.json"))["categories"]) - 1'),
        PLAIN,
        "error head-too-small safe",
        after=THREE,
    ),
    row(
        "misspelt-key",
        script("cfg.MODEL.ROI_HEADS.NUM_CLASS = 3"),
        PLAIN,
        "warning head-too-large safe",
        mentions=("ROI_HEADS.NUM_CLASS ",),
        after=THREE,
    ),
    row(
        "key-one-level-up",
        script("cfg.MODEL.NUM_CLASSES = 3"),
        PLAIN,
        "warning head-too-large safe",
        mentions=("MODEL.NUM_CLASSES",),
        after=THREE,
    ),
    row("own-key-passed-on", script("cfg.NUM_CLASSES = 3\n" + COUNT + "cfg.NUM_CLASSES"), PLAIN, "clean", count=3),
    row(
        "retinanet-short",
        script("cfg.MODEL.RETINANET.NUM_CLASSES = 1", zoo=RETINA),
        PLAIN,
        "error head-too-small safe",
        "Class values must be smaller",
        after=THREE,
    ),
    row(
        "stale-unread-key",
        script(f"{COUNT}7\ncfg.MODEL.RETINANET.NUM_CLASSES = 3", zoo=RETINA),
        PLAIN,
        "clean",
        count=3,
    ),
    row(
        "ids-from-zero-in-other-order",
        script(),
        boxes([(0, "apple"), (5, "bean"), (9, "corn")], [(9, "corn"), (0, "apple"), (5, "bean")]),
        "clean",
        count=3,
    ),
    row(
        "parent-with-a-class-name",
        script(COUNT + "4"),
        boxes(coco([(0, "apple"), *enumerate(ABC, 1)], [1, 2, 3])),
        "clean",
        count=4,
    ),
    row(
        "val-lacks-a-class",
        script(),
        boxes(ABC, ["apple", "corn"]),
        "error split-categories-differ unsafe",
        after=SAME_NAMES,
    ),
    row(
        "val-lacks-the-last-class",
        script(),
        boxes(ABC, ABC[:2]),
        "error split-categories-differ unsafe",
        after=SAME_NAMES,
    ),
    row(
        "val-has-a-foreign-class", script(), boxes(ABC, ["apple", "date", "bean"]), "error split-categories-differ none"
    ),
    row(
        "training-sets-differ",
        script(train='("food_train", "food_val")', test="()"),
        boxes(ABC, ABC[::-1]),
        "error split-categories-differ unsafe",
        "different metadata",
        after={"head": 3},
    ),
    row(
        "undeclared-id",
        script(),
        boxes(coco(ABC, [1, 2, 3, 7]), ABC),
        "error undeclared-category none",
        "category_id=7",
    ),
    row(
        "every-id-one-too-low",
        script(),
        boxes(coco(ABC, [0, 1, 2])),
        "error undeclared-category unsafe",
        "category_id=0",
        off_by={"data/train.json": 1, "data/val.json": 1},
    ),
    row(
        "preset-in-other-order",
        script(f'MetadataCatalog.get("food_train").thing_classes = {list(ABC[::-1])}\n{COUNT}3'),
        PLAIN,
        "error preset-names-differ none",
        "cannot be set",
    ),
    row(
        "preset-as-tuple",
        script(register=REGISTER.replace("{}", f"{{'thing_classes': {ABC}}}")),
        PLAIN,
        "error preset-names-differ none",
        "cannot be set",
        mentions=("tuple",),
    ),
    row(
        "preset-right",
        script(register=REGISTER.replace("{}", f"{{'thing_classes': {list(ABC)}}}")),
        PLAIN,
        "clean",
        count=3,
    ),
    row(
        "not-registered",
        script(train='("food_trian",)'),
        PLAIN,
        "error dataset-not-available none",
        "not registered",
        mentions=("food_train", "food_val"),
    ),
    row(
        "registered-twice",
        script(register=REGISTER * 2),
        PLAIN,
        "error dataset-not-available none",
        "already registered",
    ),
    row(
        "registered-again-after-removal",
        script(
            register=f'{REGISTER}for n in ("food_train", "food_val"):\n    if n in DatasetCatalog.list():\n'
            f"        DatasetCatalog.remove(n)\n{REGISTER}"
        ),
        PLAIN,
        "clean",
        count=3,
    ),
    row("raw-ids", script(register=LOADER, test="()"), PLAIN, "error sparse-ids unsafe", after=THREE),
    row("raw-ids-shifted-by-the-user", script(register=SHIFTING, test="()"), PLAIN, "clean", opaque=True, count=3),
    row(
        "own-function-and-names",
        script(COUNT + "2", SHIFTING + f'MetadataCatalog.get("food_train").thing_classes = {list(ABC)}', test="()"),
        PLAIN,
        "error head-too-small safe",
        opaque=True,
        after=THREE,
    ),
    row(
        "loader-for-a-validation-loss",
        script(f"{COUNT}2\n{VALIDATION_LOSS}", test="()"),
        boxes(ABC, ABC[:2]),
        "error head-too-small safe",
        after=THREE,
    ),
    row("preview-before-the-count", script(f"{LOADERS}build_detection_train_loader(cfg)\n{COUNT}3"), PLAIN, "clean"),
    row(
        "model-built-before-the-count",
        script(COUNT + "2").replace("trainer = DefaultTrainer(cfg)\n", OWN_LOOP),
        PLAIN,
        "error head-too-small safe",
        mentions=("no effect",),
        after=THREE,
    ),
    row(
        "predictor-repaired-along",
        script(COUNT + "2") + PREDICTOR.format(RESULT, COUNT + "2"),
        PLAIN,
        "error head-too-small safe",
        mentions=("predictor",),
        after=THREE,
    ),
    row(
        "predictor-left-at-80",
        script() + PREDICTOR.format(RESULT, ""),
        PLAIN,
        "warning predictor-count-differs safe",
        after=THREE,
    ),
    row("predictor-of-other-weights", script() + PREDICTOR.format('"zoo/model_final.pth"', ""), PLAIN, "clean"),
    row(
        "own-loader-names-another-set",
        own_loader(2, 'build_detection_train_loader(cfg, dataset=get_detection_dataset_dicts("food_val"))'),
        boxes(ABC[:2], ABC),
        "error head-too-small safe",
        after=THREE,
    ),
    row(
        "own-loader-with-own-records",
        own_loader(3, 'build_detection_train_loader(cfg, dataset=[r for r in DatasetCatalog.get("food_val")])'),
        boxes(ABC[:2], ABC),
        "clean",
        opaque=True,
    ),
    row(
        "own-loader-is-the-usual-one",
        own_loader(2, "super().build_train_loader(cfg)"),
        PLAIN,
        "error head-too-small safe",
        after=THREE,
    ),
    row("mapper-merges-classes", mapped(1, 'record["instances"].gt_classes[:] = 0'), PLAIN, "clean", opaque=True),
    row(
        "mapper-leaves-labels",
        mapped(2, 'record["image"] = record["image"] // 2'),
        PLAIN,
        "error head-too-small safe",
        after=THREE,
    ),
    row(
        "second-run-by-another-class",
        script() + f"class Other(DefaultTrainer):\n    pass\n{COUNT}2\nOther(cfg).train()\n",
        PLAIN,
        "clean",
        opaque=True,
    ),
    row("second-run-resumes", script() + "cfg.SOLVER.MAX_ITER = 9\nDefaultTrainer(cfg).train()\n", PLAIN, "clean"),
    row(
        "registered-too-late",
        script(register="") + REGISTER,
        PLAIN,
        "error dataset-not-available none",
        "not registered",
        mentions=("only after",),
    ),
    row(
        "names-read-before-loading",
        script(COUNT + 'len(MetadataCatalog.get("food_train").thing_classes)'),
        PLAIN,
        "error dataset-not-available none",
        "does not exist in the metadata",
        mentions=("DatasetCatalog.get",),
    ),
    row("no-annotations", script(), boxes(coco(ABC, []), ABC), "error empty-training-set none", "No valid data"),
    row("no-training-set", script(train="()"), PLAIN, "error dataset-not-available none", "AssertionError"),
    row(
        "background-named-last",
        script(
            register=SHIFTING + f'MetadataCatalog.get("food_train").thing_classes = {[*ABC, "background"]}', test="()"
        ),
        PLAIN,
        "clean",
        opaque=True,
    ),
    row("background-category-last", script(), boxes([*ABC, "background"]), "clean", count=3),
    row("voc-background-last", pascal_script((*ABC, "background"), 3), pascal(ABC, ABC), "clean", count=3),
    row("count-as-text", script(COUNT + '"3"'), PLAIN, "clean", "TypeError", opaque=True),
    row(
        "training-set-left-at-coco",
        script().replace("cfg.DATASETS.TRAIN", "# cfg.DATASETS.TRAIN"),
        PLAIN,
        "error dataset-not-available none",
        "instances_train2017.json",
        mentions=("DATASETS.TRAIN", "food_train"),
    ),
    row(
        "test-set-left-at-coco",
        script().replace("DATASETS.TEST", "DATASETS.VAL"),
        PLAIN,
        "error dataset-not-available none",
        mentions=("DATASETS.TEST", "DATASETS.VAL"),
    ),
    row(
        "set-after-the-trainer",
        script("").replace("trainer.train()", f"{COUNT}3\ntrainer.train()"),
        PLAIN,
        "warning head-too-large safe",
        mentions=("no effect",),
        after=THREE,
    ),
    row(
        "misspelt-section",
        script("cfg.MODEL.ROI_HEAD.NUM_CLASSES = 3"),
        PLAIN,
        "error unknown-key safe",
        "AttributeError",
        after=THREE,
    ),
    row("voc-short", pascal_script(ABC, 2), pascal(ABC, ABC), "error head-too-small safe", after={"head": 3}),
    row(
        "voc-name-missing",
        pascal_script(ABC[:2], 2),
        pascal(ABC, ABC),
        "error unlisted-category none",
        "not in",
        mentions=("corn",),
    ),
    row(
        "voc-name-in-capitals",
        pascal_script(ABC, 3),
        pascal(["Apple", "bean", "corn"], ["bean"]),
        "error misspelt-name none",
        "not in",
    ),
    row("masks-with-255", semantic(), fields(0, 1, 2, 255), "clean", count=3),
    row(
        "mask-value-equals-count",
        semantic(2),
        fields(0, 1, 2),
        "error head-too-small safe",
        "Target 2",
        after={"head": 3},
    ),
    row("mask-stray", semantic(), fields(0, 1, 2, 9), "error stray-label none", "Target 9"),
    row(
        "masks-from-one",
        semantic(),
        fields(1, 2, 3),
        "error ids-start-at-one unsafe",
        "Target 3",
        after={"labels_seen": dict.fromkeys("012")},
    ),
    row("palette-masks", semantic(), fields(0, 1, 2, mode="P"), "error palette-read-as-grey none", "out of bounds"),
    row(
        "a-class-is-ignored",
        semantic(tail="cfg.MODEL.SEM_SEG_HEAD.IGNORE_VALUE = 1"),
        fields(0, 1, 2),
        "error class-ignored none",
        mentions=("crop",),
    ),
    row(
        "ignored-on-purpose",
        semantic(tail="cfg.MODEL.SEM_SEG_HEAD.IGNORE_VALUE = 0", metadata="ignore_label=0"),
        fields(0, 1, 2),
        "clean",
        count=3,
    ),
    row(
        "panoptic-stuff-short",
        panoptic(3, 2),
        {**PLAIN, "data/masks/a.png": mask([0, 1, 2], size=64)},
        "error head-too-small safe",
        "Target 2",
        mentions=("SEM_SEG_HEAD",),
        after={"head": 3},
    ),
    row(
        "too-few-keypoints",
        keypoints(20, 17),
        posed(20),
        "error keypoint-count safe",
        "out of bounds",
        after={"keypoints": 20},
    ),
    row("keypoints-right", keypoints(4, 4), posed(4), "clean", count=1),
    yaml_row("inherited", "", "error head-too-small safe", "Target 2", after=THREE),
    yaml_row(
        "block-exists",
        "MODEL:\n    MASK_ON: False\nOUTPUT_DIR: out\n",
        "error head-too-small safe",
        "Target 2",
        after=THREE,
    ),
    yaml_row(
        "flow-style",
        "MODEL: {ROI_HEADS: {BATCH_SIZE_PER_IMAGE: 8}}\n",
        "error head-too-small safe",
        "Target 2",
        after=THREE,
    ),
    yaml_row(
        "second-block-replaces",
        "MODEL:\n  ROI_HEADS:\n    NUM_CLASSES: 3\nMODEL:\n  MASK_ON: False\n",
        "error head-too-small safe",
        "Target 2",
        mentions=("no effect",),
        after=THREE,
    ),
    yaml_row(
        "key-with-dots",
        "MODEL.ROI_HEADS.NUM_CLASSES: 3\n",
        "error unknown-key safe",
        "Non-existent config key",
        mentions=("nest",),
        after=THREE,
    ),
    yaml_row(
        "empty-block",
        "MODEL:\n  ROI_HEADS:\n    # NUM_CLASSES: 2\n",
        "error head-too-small safe",
        "Type mismatch",
        after=THREE,
    ),
    yaml_row("count-in-quotes", 'MODEL:\n  ROI_HEADS:\n    NUM_CLASSES: "3"\n', "clean", count=3),
    yaml_row(
        "key-unknown-in-yaml",
        "MODEL:\n  ROI_HEADS:\n    NUM_CLASS: 3\n",
        "error unknown-key safe",
        "Non-existent config key",
        after=THREE,
    ),
    yaml_row(
        "key-misplaced-in-yaml",
        "MODEL:\n  MASK_ON: False\n  NUM_CLASSES: 3\n",
        "error unknown-key safe",
        "Non-existent config key",
        after=THREE,
    ),
    yaml_row(
        "wrong-on-the-command-line",
        "",
        "error head-too-small none",
        args=("--", "MODEL.ROI_HEADS.NUM_CLASSES", "2"),
        mentions=("command line",),
    ),
    Row("lazy-inherited", lazy("retinanet", ""), LAZY_LAUNCHER, "warning head-too-large safe", after=THREE),
    Row("lazy-cascade", lazy("cascade_rcnn", "model.roi_heads.num_classes = 3"), LAZY_LAUNCHER, "clean", count=3),
    Row(
        "lazy-only-the-predictor",
        lazy("mask_rcnn_fpn", "model.roi_heads.box_predictor.num_classes = 3"),
        LAZY_LAUNCHER,
        "error head-too-large safe",
        "out of bounds",
        after=THREE,
    ),
    Row(
        "lazy-count-on-the-model",
        lazy("mask_rcnn_fpn", "model.num_classes = 3"),
        LAZY_LAUNCHER,
        "error unknown-key safe",
        "unexpected keyword argument",
        after=THREE,
    ),
    Row("lazy-override", lazy("retinanet", ""), LAZY_LAUNCHER, "clean", args=("--", "model.num_classes=3"), count=3),
    Row(
        "lazy-relative-base",
        "from .base import dataloader, model, optimizer\n",
        {**LAZY_LAUNCHER, "base.py": lazy("retinanet", "model.num_classes = 2")},
        "error head-too-small safe",
        after=THREE,
    ),
]

GROUPS = {"detectron2": ROWS}
