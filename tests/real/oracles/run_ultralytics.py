"""Train each case for one epoch with the real Ultralytics trainer, on CPU, and validate it.

Usage: python run_ultralytics.py CASE_DIR...

Prints one JSON line per case. Ultralytics drops a faulty image and carries on, so "trains" alone
proves little: compare labels_seen, val_labels_seen and images_dropped as well. "names_seen" is
labels_seen by class name.
"""

import json
import os
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

SUFFIX = {"detect": "", "segment": "-seg", "pose": "-pose", "obb": "-obb", "classify": "-cls", "semantic": "-sem"}
# Small, and without the augmentations that repeat or crop away labels.
QUICK = {
    "epochs": 1,
    "imgsz": 64,
    "batch": 8,
    "device": "cpu",
    "workers": 0,
    "amp": False,
    "plots": False,
    "pretrained": False,
    "mosaic": 0.0,
    "scale": 0.0,
    "translate": 0.0,
    "optimizer": "SGD",
}


class Finished(Exception):
    """Stops the run before checkpoints are written."""


def finish(_):
    raise Finished


def labels(batch):
    values = batch["semantic_mask"] if "semantic_mask" in batch else batch["cls"]
    return values.flatten().long().tolist()


def train(args, result):
    from ultralytics import YOLO
    from ultralytics.cfg import smart_value

    words = args[2:]  # TARGET -- words of the `yolo` command
    options = {k: smart_value(v) for k, _, v in (w.partition("=") for w in words if "=" in w)}
    task = options.pop("task", None) or next((w for w in words if w in SUFFIX), None)
    default = SUFFIX[task or ("classify" if Path(args[0]).is_dir() else "detect")]
    name = options.pop("model", f"yolo26n{default}.yaml").replace(".pt", ".yaml")  # same network, no weights
    seen = result["labels_seen"]

    def watch(trainer):
        train_set, val_set = trainer.train_loader.dataset, trainer.test_loader.dataset
        result["names"] = trainer.data["names"]
        result["val_labels_seen"] = Counter(i for batch in trainer.test_loader for i in labels(batch))
        for split, dataset in (("train", train_set), ("val", val_set)):
            found = dataset.base.samples if hasattr(dataset, "base") else dataset.get_img_files(dataset.img_path)
            result["images_dropped"][split] = len(found) - len(dataset)
        preprocess = trainer.preprocess_batch

        def count(batch):
            seen.update(labels(batch))
            return preprocess(batch)

        trainer.preprocess_batch = count

    model = YOLO(name, task=task)
    model.add_callback("on_train_start", watch)
    model.add_callback("on_val_end", finish)
    model.train(**{**options, **QUICK, "data": args[0], "project": str(Path("runs").resolve())})


def judge(case, scratch):
    result = {"case": case.name, "outcome": "trains", "error": None, "labels_seen": Counter(), "images_dropped": {}}
    copy = Path(tempfile.mkdtemp(dir=scratch)) / case.name
    shutil.copytree(case, copy)
    os.chdir(copy)
    try:
        train(json.loads(Path("case.json").read_text())["args"], result)
    except Finished:
        pass
    except Exception as error:
        result.update(outcome="crashes", error=f"{type(error).__name__}: {error}".replace(f"{copy}{os.sep}", ""))
    os.chdir(scratch)
    for key in result.keys() & {"labels_seen", "val_labels_seen"}:
        result[key] = dict(sorted(result[key].items()))
    result["names_seen"] = {result["names"].get(index, index): count for index, count in result["labels_seen"].items()}
    return result


def main():
    cases = [Path(arg).resolve() for arg in sys.argv[1:]]
    out = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # the framework's own output goes to stderr
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ.update(YOLO_CONFIG_DIR=scratch, YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", OMP_NUM_THREADS="1")
        from ultralytics.utils import SETTINGS, USER_CONFIG_DIR

        SETTINGS.update(sync=False)
        for font in ("Arial.ttf", "Arial.Unicode.ttf"):  # present, so never downloaded
            (USER_CONFIG_DIR / font).touch()
        for case in cases:
            print(json.dumps(judge(case, scratch)), file=out, flush=True)


if __name__ == "__main__":
    main()
