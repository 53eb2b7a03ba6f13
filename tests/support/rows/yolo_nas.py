import json

from projects import boxes, coco, rows, yolo

from . import Row

ABC = ("ant", "bee", "cow")
SOUND = yolo([(0, 1), (2,)])
SQUARE = "0.2 0.2 0.8 0.2 0.8 0.8 0.2 0.8"
IMPORTS = """from super_gradients.training import Trainer, dataloaders, models
from super_gradients.training.datasets import YoloDarknetFormatDetectionDataset
from super_gradients.training.datasets.detection_datasets.coco_format_detection import COCOFormatDetectionDataset
from super_gradients.training.losses import PPYoloELoss
from super_gradients.training.metrics import DetectionMetrics_050
from super_gradients.training.models.detection_models.pp_yolo_e import PPYoloEPostPredictionCallback

CLASSES = ["ant", "bee", "cow"]  # keep this remark
"""
TEXT = 'YoloDarknetFormatDetectionDataset("data", f"images/{split}", f"labels/{split}", CLASSES, input_dim=(96, 96)%s)'
JSON = 'COCOFormatDetectionDataset("data", split + ".json", "images", input_dim=(96, 96)%s)'


def script(dataset=TEXT, options="", head="3", loss="3", metric="3", criterion=None):
    criterion = criterion or f'"loss": PPYoloELoss({loss}, use_static_assigner=False)'
    return f"""{IMPORTS}
sets = {{split: {dataset % options} for split in ("train", "val")}}
loaders = [dataloaders.get(dataset=own, dataloader_params={{"batch_size": 1}}) for own in sets.values()]
model = models.get("yolo_nas_s", num_classes={head})
nms = PPYoloEPostPredictionCallback(score_threshold=0.01, nms_top_k=9, max_predictions=9, nms_threshold=0.7)
params = {{
    "initial_lr": 1e-4,
    "lr_mode": "cosine",
    "metric_to_watch": "mAP@0.50",
    {criterion},
    "valid_metrics_list": [DetectionMetrics_050({metric}, normalize_targets=True, post_prediction_callback=nms)],
}}
Trainer("run", ckpt_root_dir="runs").train(model, params, *loaders)
"""


def row(name, text, files, expect, real="trains", **more):
    return Row(name, text, files, expect, real, target="train.py", **more)


def dropped(name, text, expect="error malformed-row none", **more):
    return row(name, script(), yolo([(0, 1, 2), text]), expect, before={"rows_dropped": 1}, **more)


def counts(size):
    return {"head": size, "loss": size, "metric": size}


def wrapper(name, files, expect, real="trains", names="[ant, bee, cow]", is_json=False, **more):
    places = ("images", "images", "train.json", "val.json")
    places = places if is_json else ("images/train", "images/val", "labels/train", "labels/val")
    text = "Dir: data\nimages:\n  train: {}\n  val: {}\nlabels:\n  train: {}\n  val: {}\n".format(*places)
    return Row(name, f"{text}names: {names}\n", files, expect, real, target="data.yaml", **more)


def without_iscrowd():
    document = json.loads(coco(ABC))
    del document["annotations"][0]["iscrowd"]
    return json.dumps(document)


ROBOFLOW = boxes(coco([(0, "animals"), *enumerate(ABC, 1)], [1, 2, 3]))
COUNTED = "len(sets['train'].classes)"

COUNTS = [
    row("all-agree", script(), SOUND, "clean", count=3),
    row("all-too-small", script(**counts(2)), SOUND, "error head-too-small safe", "out of bounds", after={"head": 3}),
    row("all-too-large", script(**counts(4)), SOUND, "warning head-too-large safe", after={"head": 3}),
    row("loss-too-large", script(loss="80"), SOUND, "error head-too-large safe", "Error", after={"head": 3}),
    row("loss-too-small", script(loss="2"), SOUND, "error head-too-small safe", "Error", after={"head": 3}),
    row("metric-too-small", script(metric="2"), SOUND, "error head-too-small safe", "axis 0", after={"head": 3}),
    row("metric-too-large", script(metric="80"), SOUND, "warning head-too-large safe", after={"head": 3}),
    row(
        "loss-by-name",
        script(criterion='"loss": "PPYoloELoss", "criterion_params": {"num_classes": 80}'),
        SOUND,
        "error head-too-large safe",
        "Error",
        after={"head": 3},
    ),
    row(
        "metric-names-of-another-length",
        script(metric='3, include_classwise_ap=True, class_names=["ant", "bee"]'),
        SOUND,
        "error metric-names-length none",
        "Error",
    ),
    row("counted-from-the-dataset", script(JSON, **counts(COUNTED)), ROBOFLOW, "clean", count=4),
]

TEXT_LABELS = [
    row("crlf-and-tabs", script(), yolo(["0\t0.5\t0.5\t0.4\t0.4\r\n", (1, 2)]), "clean", before={"rows_dropped": 0}),
    dropped("stray-id", (0, 17), "error stray-label none", mentions=("1 box",)),
    dropped("negative-id", (0, -1), "error stray-label none"),
    dropped("polygon", rows(0) + rows(1, tail=SQUARE)),
    dropped("byte-order-mark", b"\xef\xbb\xbf" + rows(0, 1).encode()),
    dropped("decimal-id", (0, 1.0), "error malformed-row unsafe", after={"labels_seen": {"0": 2, "1": 2, "2": 1}}),
    row(
        "invalid-labels-raise",
        script(options=", ignore_invalid_labels=False"),
        yolo([(0, 1, 2), (17,)]),
        "error stray-label none",
        "Error",
    ),
    row(
        "ids-from-one",
        script(),
        yolo([(1, 2), (3, 1)], [(1, 3)]),
        "error ids-start-at-one unsafe",
        after={"labels_seen": {"0": 2, "1": 1, "2": 1}},
    ),
    row("ids-continue", script(), yolo([(0, 3), (1, 3)]), "error names-missing unsafe", after={"head": 4}),
    row("orphan-label", script(), SOUND | {"data/labels/train/old.txt": rows(9)}, "clean"),
    row(
        "inclusion-list",
        script(options=', class_inclusion_list=["cow", "ant"]', **counts(2)),
        SOUND,
        "clean",
        before={"names": ["cow", "ant"]},
    ),
    row(
        "inclusion-list-names-no-class",
        script(options=', class_inclusion_list=["cow", "owl"]', **counts(2)),
        SOUND,
        "error class-list-differs-from-file none",
        "DatasetValidationException",
    ),
    wrapper("wrapper-sound", SOUND, "clean", count=3),
    wrapper("wrapper-mapping", SOUND, "warning names-as-mapping safe", names="{0: ant, 1: bee, 2: cow}", count=3),
]

SPARSE = [(90, "cow"), (1, "ant"), (18, "bee")]
COCO_LABELS = [
    row("sparse-ids-in-any-order", script(JSON), boxes(SPARSE, SPARSE[::-1]), "clean", before={"misnamed": []}),
    row("parent-forgotten", script(JSON), ROBOFLOW, "error head-too-small safe", "out of bounds", after={"head": 4}),
    row("parent-ignored", script(JSON, ", class_ids_to_ignore=[0]"), ROBOFLOW, "clean", count=3),
    row(
        "used-id-ignored",
        script(JSON, ", class_ids_to_ignore=[1]", **counts(2)),
        boxes(ABC),
        "error ignored-id-in-use none",
    ),
    row(
        "undeclared-id-ignored",
        script(JSON, ", class_ids_to_ignore=[9]"),
        boxes(ABC),
        "error ignored-id-in-use none",
        "ValueError",
    ),
    row("sparse-text-ids", script(), yolo([(1, 4), (4, 9)], [(1, 9)]), "error ids-of-another-list unsafe", count=3),
    row("undeclared-id", script(JSON), boxes(coco(ABC, [1, 9, 2, 3]), ABC), "error undeclared-category none"),
    row(
        "every-id-one-too-low",
        script(JSON),
        boxes(coco(ABC, [0, 1, 2]), ABC),
        "error undeclared-category unsafe",
        after={"misnamed": []},
        off_by={"data/train.json": 1},
    ),
    row("no-iscrowd", script(JSON), boxes(without_iscrowd(), ABC), "error missing-iscrowd none", "iscrowd"),
    row(
        "val-numbers-differently",
        script(JSON),
        boxes(ABC, ABC[::-1]),
        "error split-categories-differ unsafe",
        before={"misnamed": ["cow", "ant"]},
        after={"misnamed": []},
    ),
    row("val-has-more", script(JSON), boxes(ABC, (*ABC, "dog")), "error split-categories-differ none", "IndexError"),
    row(
        "all-classes-list-is-a-subset",
        script(JSON, ", all_classes_list=CLASSES[:2]"),
        boxes(ABC),
        "error class-list-differs-from-file none",
        "ParameterMismatchException",
    ),
    row(
        "all-classes-list-in-another-order",
        script(JSON, ', all_classes_list=["cow", "ant", "bee"]'),
        boxes(ABC),
        "error class-list-differs-from-file safe",
        after={"names": list(ABC)},
    ),
    wrapper("wrapper-json-ignores-names", boxes(ABC), "clean", names="[one]", is_json=True, count=3),
]

ROWS = COUNTS + TEXT_LABELS + COCO_LABELS

GROUPS = {"yolo-nas": ROWS}
