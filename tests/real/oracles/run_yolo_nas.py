"""Train each case for one epoch with the real super-gradients Trainer, on CPU, and validate it.

Usage: python run_yolo_nas.py CASE_DIR...        (super-gradients 3.7.1 or 3.1.3)

TARGET is a training script (which is executed), a Hydra recipe, or the data.yaml of the YOLO-NAS
wrapper. Prints one JSON line per case. 3.7.1 drops faulty text rows and carries on, so "trains"
alone proves little: compare labels_seen, val_labels_seen and rows_dropped as well. "misnamed"
lists the validation classes whose index has another name in training.
"""

import json
import os
import runpy
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

import yaml

SIZE = (96, 96)  # the static assigner needs nine anchors on the coarsest level
QUICK = {
    "max_epochs": 1,
    "lr_warmup_epochs": 0,
    "lr_warmup_steps": 0,
    "ema": False,
    "mixed_precision": False,
    "sync_bn": False,
    "save_model": False,
    "average_best_models": False,
    "silent_mode": True,
    "phase_callbacks": [],
    "sg_logger_params": {"monitor_system": False},
}


class Finished(Exception):
    """Stops the project's code once its first training run is over."""


def plain_loader(dataset, seen):
    """Every sample once, small, without augmentation; counts the labels handed to the trainer."""
    from super_gradients.common.factories.collate_functions_factory import CollateFunctionsFactory
    from super_gradients.training.transforms import transforms as t
    from torch.utils.data import DataLoader

    dataset.transforms = [
        t.DetectionPaddedRescale(input_dim=SIZE),
        t.DetectionTargetsFormatTransform(input_dim=SIZE, output_format="LABEL_CXCYWH"),
    ]
    samples = [dataset[i][:2] for i in range(len(dataset))]
    seen.update(int(row[0]) for _, rows in samples for row in rows if row[3] > 0)  # old releases pad with zeros
    collate = CollateFunctionsFactory().get("DetectionCollateFN")
    return DataLoader(dataset, batch_size=8, collate_fn=lambda batch: collate([sample[:2] for sample in batch]))


def run_wrapper(config):
    """Text labels: the count is len(names). JSON labels: it is the number of train categories."""
    from super_gradients.training import Trainer, models
    from super_gradients.training.datasets.detection_datasets.coco_format_detection import COCOFormatDetectionDataset
    from super_gradients.training.datasets.detection_datasets.yolo_format_detection import (
        YoloDarknetFormatDetectionDataset,
    )
    from super_gradients.training.losses import PPYoloELoss
    from super_gradients.training.metrics import DetectionMetrics_050
    from super_gradients.training.models.detection_models.pp_yolo_e import PPYoloEPostPredictionCallback

    root, images, labels = config["Dir"], config["images"], config["labels"]
    is_json = labels["train"].endswith(".json")
    count = len(json.loads(Path(root, labels["train"]).read_text())["categories"] if is_json else config["names"])

    def split(name):
        common = {"data_dir": root, "images_dir": images[name], "input_dim": SIZE}
        if is_json:
            return COCOFormatDetectionDataset(
                json_annotation_file=labels[name], ignore_empty_annotations=False, **common
            )
        return YoloDarknetFormatDetectionDataset(labels_dir=labels[name], classes=config["names"], **common)

    splits = {name: mock.Mock(dataset=split(name)) for name in images}
    nms = PPYoloEPostPredictionCallback(score_threshold=0.01, nms_top_k=100, max_predictions=30, nms_threshold=0.7)
    params = {
        "initial_lr": 1e-4,
        "lr_mode": "cosine",
        "metric_to_watch": "mAP@0.50",
        "loss": PPYoloELoss(num_classes=count, use_static_assigner=False, reg_max=16),
        "valid_metrics_list": [
            DetectionMetrics_050(num_cls=count, normalize_targets=True, post_prediction_callback=nms)
        ],
    }
    Trainer("oracle", ckpt_root_dir="runs").train(
        models.get("yolo_nas_s", num_classes=count), params, splits["train"], splits["val"]
    )


def run_recipe(target, words):
    from hydra import compose, initialize_config_dir
    from super_gradients import Trainer, init_trainer

    init_trainer()
    overrides = [w for w in words if "=" in w and not w.startswith("--")]
    overrides += [
        "++ckpt_root_dir=runs",
        "++multi_gpu=Off",
        "++num_gpus=1",
        "hydra.searchpath=[pkg://super_gradients.recipes]",
    ]
    with initialize_config_dir(str(target.resolve().parent), version_base="1.2"):
        config = compose(target.stem, overrides)
    Trainer.train_from_config(config)


def run(args, result):
    from super_gradients.training import Trainer
    from super_gradients.training.models import model_factory

    real_train = Trainer.train

    def train(self, model, training_params, train_loader, valid_loader, **_):
        train_set, val_set = train_loader.dataset, valid_loader.dataset
        result["head"] = model.heads.num_classes
        result["names"], result["val_names"] = ([str(name) for name in s.classes] for s in (train_set, val_set))
        result["misnamed"] = [
            name for i, name in enumerate(result["val_names"]) if result["names"][i : i + 1] != [name]
        ]
        result["rows_dropped"] = sum(
            s._load_annotation(i).get("n_invalid_labels", 0)
            for s in (train_set, val_set)
            for i in range(len(getattr(s, "labels_file_names", ())))
        )
        real_train(
            self,
            model,
            {**training_params, **QUICK},
            plain_loader(train_set, result["labels_seen"]),
            plain_loader(val_set, result["val_labels_seen"]),
        )
        raise Finished

    target, words = Path(args[0]), args[2:]
    with mock.patch.object(Trainer, "train", train), mock.patch.object(model_factory, "load_pretrained_weights"):
        if target.suffix == ".py":
            with mock.patch.object(sys, "argv", [str(target), *words]):
                runpy.run_path(str(target), run_name="__main__")
        elif "Dir" in (config := yaml.safe_load(target.read_text())):
            run_wrapper(config)
        else:
            run_recipe(target, words)
    raise RuntimeError("the project never called Trainer.train")


def judge(case, scratch):
    result = {
        "case": case.name,
        "outcome": "trains",
        "error": None,
        "labels_seen": Counter(),
        "val_labels_seen": Counter(),
    }
    copy = Path(tempfile.mkdtemp(dir=scratch)) / case.name
    shutil.copytree(case, copy)
    os.chdir(copy)
    modules = set(sys.modules)
    try:
        with mock.patch.object(sys, "path", [str(copy), *sys.path]):
            run(json.loads(Path("case.json").read_text())["args"], result)
    except Finished:
        pass
    except Exception as error:
        result.update(outcome="crashes", error=f"{type(error).__name__}: {error}".replace(f"{copy}{os.sep}", ""))
    for name in set(sys.modules) - modules:  # the next case may have a module of the same name
        if str(getattr(sys.modules[name], "__file__", "")).startswith(str(copy)):
            del sys.modules[name]
    os.chdir(scratch)
    for key in ("labels_seen", "val_labels_seen"):
        result[key] = dict(sorted(result[key].items()))
    return result


def main():
    cases = [Path(arg).resolve() for arg in sys.argv[1:]]
    del sys.argv[1:]
    out = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # the framework's own output goes to stderr
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(HOME=scratch, UPLOAD_LOGS="FALSE", CRASH_HANDLER="FALSE", OMP_NUM_THREADS="1")
        for case in cases:
            print(json.dumps(judge(case, scratch)), file=out, flush=True)
    os._exit(0)  # the framework's exit hooks would write logs into the removed folder


if __name__ == "__main__":
    main()
