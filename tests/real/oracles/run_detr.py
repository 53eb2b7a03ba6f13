"""Runs copies of facebookresearch/detr, with their data in `data/`: `run_detr.py PROJECT...`.

It prints `head`, the `labels` at the loss, and the `ap` of perfect predictions.
"""

import os
import sys

import torch
import torchvision
from perfect_scores import as_trained, average_precision, judge_each, perfect_outputs

resnet = torchvision.models.resnet50
torchvision.models.resnet50 = lambda pretrained, **options: resnet(**options)  # no download
SMALL = ["--coco_path", "data", "--device", "cpu", "--enc_layers", "1", "--dec_layers", "1"]


def judge(arguments, seen):
    for name in [
        name for name in sys.modules if name.split(".")[0] in ("main", "models", "datasets", "util", "engine")
    ]:
        del sys.modules[name]
    sys.path[0] = os.getcwd()
    import main

    options = main.get_args_parser().parse_args(SMALL)
    model, criterion, scorers = main.build_model(options)
    training = main.build_dataset("train", options)
    training._transforms = main.datasets.coco.make_coco_transforms("val")  # a random crop may lose an object
    target = training[0][1]
    seen.update(head=criterion.num_classes, labels=sorted(set(target["labels"].tolist())))
    criterion(model([torch.rand(3, 64, 64)]), [target])
    files = [f"data/annotations/instances_{split}2017.json" for split in ("train", "val")]
    outputs = perfect_outputs(*as_trained(target["labels"], *files), seen["head"] + 1, spare=seen["head"])
    result = scorers["bbox"](outputs, torch.tensor([[64, 64]]))[0]
    seen["ap"] = average_precision(result, files[1])


judge_each(sys.argv[1:], judge)
