"""Count the labels that a real dataset gives: python dataset_labels.py FRAMEWORK FOLDER...

Only each project's training set is built. A script is run up to its "# the model" line. Prints one JSON line per
folder: "labels" counts boxes or pixels by index, and "dropped" lists the images that Ultralytics leaves out.
detectron2 and super-gradients give crowds an index too, and check it, so their crowds are counted.
"""

import inspect
import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path


def script_variables():
    variables = {}
    exec(Path("train.py").read_text().partition("# the model")[0], variables)
    return variables


def openmmlab_samples(toolkit):
    from mmengine.config import Config
    from mmengine.registry import DATASETS, init_default_scope

    init_default_scope(toolkit)
    dataset = DATASETS.build(Config.fromfile("config.py").train_dataloader.dataset)
    return [dataset[index]["data_samples"] for index in range(len(dataset))]


def mmseg(result):
    return [sample.gt_sem_seg.data for sample in openmmlab_samples("mmseg")]


def mmdet(result):
    return [sample.gt_instances.labels for sample in openmmlab_samples("mmdet")]


def detectron2(result):
    import numpy
    from detectron2.data import DatasetCatalog, DatasetMapper, MetadataCatalog

    numpy.int, numpy.float, numpy.str = int, float, str  # the 0.6 release uses these removed aliases
    DatasetCatalog.clear()
    MetadataCatalog.clear()
    cfg = script_variables()["cfg"]
    mapper = DatasetMapper(cfg, is_train=True, augmentations=[])
    records = [record for name in cfg.DATASETS.TRAIN for record in DatasetCatalog.get(name)]
    crowds = [own["category_id"] for record in records for own in record.get("annotations", ()) if own.get("iscrowd")]
    targets = (own["instances"].gt_classes if "instances" in own else own["sem_seg"] for own in map(mapper, records))
    return [*targets, numpy.array(crowds)]


def ultralytics(result):
    from ultralytics.utils import SETTINGS, USER_CONFIG_DIR

    SETTINGS.update(sync=False)
    for font in ("Arial.ttf", "Arial.Unicode.ttf"):  # present, so never downloaded
        (USER_CONFIG_DIR / font).touch()

    from ultralytics.cfg import get_cfg, smart_value
    from ultralytics.data.build import build_yolo_dataset
    from ultralytics.data.utils import check_det_dataset
    from ultralytics.engine.trainer import BaseTrainer

    words = (word.partition("=") for word in Path("arguments.txt").read_text().split())
    cfg = get_cfg(overrides={key: smart_value(value) for key, _, value in words})
    data = check_det_dataset("data.yaml", autodownload=False)
    if cfg.single_cls and "single_cls" in inspect.getsource(BaseTrainer.get_dataset):  # as this release's trainer does
        data.update(names={0: "item"}, nc=1)
    dataset = build_yolo_dataset(cfg, data["train"], 1, data)
    result["dropped"] = sorted({*dataset.get_img_files(dataset.img_path)} - {*dataset.im_files})
    if cfg.task == "semantic":
        return [dataset.load_mask(index) for index in range(len(dataset))]
    return [label["cls"] for label in dataset.labels]


def yolo_nas(result):
    dataset = script_variables()["sets"]["train"]
    samples = (
        dataset.get_sample(index, ignore_empty_annotations=dataset.ignore_empty_annotations)
        for index in range(len(dataset))
    )
    return [sample[key][:, 4] for sample in samples for key in ("target", "crowd_target") if key in sample]


def main():
    labels_of = {own.__name__: own for own in (mmseg, mmdet, detectron2, ultralytics, yolo_nas)}[sys.argv[1]]
    folders = [Path(argument).resolve() for argument in sys.argv[2:]]
    del sys.argv[1:]
    out = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # the framework's own output goes to stderr
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(HOME=scratch, UPLOAD_LOGS="FALSE", CRASH_HANDLER="FALSE")
        os.environ.update(YOLO_CONFIG_DIR=scratch, YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")
        for folder in folders:
            os.chdir(folder)
            result = {"error": None, "labels": {}, "dropped": []}
            try:
                result["labels"] = Counter(int(n) for labels in labels_of(result) for n in labels.flatten().tolist())
            except Exception as error:
                result["error"] = f"{type(error).__name__}: {error}"
            print(json.dumps(result), file=out, flush=True)
    os._exit(0)  # super-gradients' exit hooks would write logs into the removed folder


if __name__ == "__main__":
    main()
