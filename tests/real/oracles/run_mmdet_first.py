"""Ground truth for MMDetection 1.x: PYTHONPATH=CHECKOUT python run_mmdet_first.py CASE_DIR...

Its operators need an old CUDA, so no detector runs whole. The real datasets are built, each training label goes
through the loss of each real head, and one box of every class that the main head has goes through the real export for
COCO evaluation. The focal loss is one of those operators, and is left out. Prints one JSON line per case:

  outcome, error, labels_seen, head, heads   as in run_openmmlab.py
  misnamed   the training categories whose index bears another name in CLASSES
  mixed_up   the categories that have another index in validation than in training
"""

import collections
import contextlib
import importlib.util
import io
import json
import os
import sys
import types
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from mmcv import Config, cnn

warnings.simplefilter("ignore")
sys.modules["mmdet.version"] = types.SimpleNamespace(__version__="1.0.0", short_version="1.0.0")  # made by setup.py
sys.modules["mmcv.cnn.weight_init"] = cnn  # where mmcv 0.2 had these functions
for unbuilt in ("mmdet.ops", "mmdet.ops.nms", "mmdet.ops.context_block", "imagecorruptions", "albumentations"):
    sys.modules[unbuilt] = mock.MagicMock()


def load_added_datasets(registry):
    """A case's own mmdet/datasets/*.py stands for files that were added to the checkout."""
    for path in sorted(Path("mmdet/datasets").glob("*.py")):
        spec = importlib.util.spec_from_file_location(f"mmdet.datasets.{path.stem}", path)
        with mock.patch.object(
            registry, "register_module", lambda cls: registry.module_dict.update({cls.__name__: cls}) or cls
        ):
            spec.loader.exec_module(importlib.util.module_from_spec(spec))


def try_loss(head, labels):
    count = len(labels)
    if hasattr(head, "loss_mask"):
        head.loss(torch.zeros(count, head.conv_logits.out_channels, 2, 2), torch.zeros(count, 2, 2), labels)
    elif type(head.loss_cls).__name__ != "FocalLoss":
        width = head.fc_cls.out_features if hasattr(head, "fc_cls") else head.cls_out_channels
        head.loss_cls(torch.zeros(count, width), labels, torch.ones(count))


def labels_by_name(dataset):
    return {dataset.coco.cats[category]["name"]: label for category, label in dataset.cat2label.items()}


def run(case, result):
    from mmdet.core.evaluation.coco_utils import det2json
    from mmdet.datasets import DATASETS, build_dataset
    from mmdet.models import build_head

    load_added_datasets(DATASETS)
    config = Config.fromfile(case["args"][0])
    blocks = [config.model[key] for key in ("bbox_head", "mask_head") if key in config.model]
    heads = [build_head(stage) for block in blocks for stage in (block if isinstance(block, list) else [block])]
    result.update(head=heads[0].num_classes, heads=sorted({head.num_classes for head in heads}))
    train, val = build_dataset(config.data.train), build_dataset(config.data.val, {"test_mode": True})
    for index in range(len(train)):
        labels = torch.from_numpy(train.get_ann_info(index)["labels"])
        result["labels_seen"].update(labels.tolist())
        for head in heads:
            try_loss(head, labels)
    if hasattr(train, "coco"):
        trained, scored = labels_by_name(train), labels_by_name(val)
        result["misnamed"] = sorted(name for name, at in trained.items() if train.CLASSES[at - 1 : at] != (name,))
        result["mixed_up"] = sorted(name for name in scored if trained.get(name) != scored[name])
        det2json(val, [[np.ones((1, 5))] * (heads[0].num_classes - 1)] * len(val))
    result["outcome"] = "trains"


if __name__ == "__main__":
    for folder in [Path(arg).resolve() for arg in sys.argv[1:]]:
        result = {"case": folder.name, "outcome": "crashes", "error": None, "labels_seen": collections.Counter()}
        os.chdir(folder)
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                run(json.loads(Path("case.json").read_text()), result)
        except Exception as error:
            result["error"] = f"{type(error).__name__}: {' '.join(str(error).split())}"[:300]
        print(json.dumps(result), flush=True)
