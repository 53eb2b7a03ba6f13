"""How each framework shows in a log, and how it counts."""

from __future__ import annotations

import re

# The first that shows wins: MMSegmentation borrows MMDetection's heads, and all of them run on torch.
_SIGNS = (
    ("mmseg", r"mmseg/"),
    ("mmdet", r"mmdet/|mmyolo/"),
    ("detectron2", r"detectron2/|d2\.(?:utils|data|engine|evaluation|checkpoint|modeling|solver|config|trainer)\b"),
    ("maskrcnn-benchmark", r"maskrcnn_?benchmark"),
    ("ultralytics", r"[Uu]ltralytics|YOLOv5|exceeds\s*nc="),
    ("yolo-nas", r"super_?gradients|sg_trainer"),
    ("r-c3d", r"tdcnn|rpn_twin|gt_twins|R-C3D"),
    # Loggers, modules and checkouts, for a log that has no frame of the framework.
    ("mmseg", r"mmseg(?: - |\.[a-z]+\.)|decode\.loss_"),
    ("mmdet", r"mmdet(?: - |\.[a-z]+\.)"),
    ("detectron2", r"detectron2(?:\]|\.[a-z]+\.| INFO)"),
    ("ultralytics", r"yolov[357]/(?:train|utils|models)|utils/tal\.py"),
    ("torch", r"[Tt]orch(?:vision|(?![a-z]))|aten/src|ATen/|THCUNN"),
)
# An environment is often named after one framework and used for another.
_ENVIRONMENT = re.compile(r"envs/[^/\s]{1,80}/")

COUNTING = {
    "mmseg": "In MMSegmentation, num_classes is the number of names, background included. A pixel's value is its "
    "index, from 0; 255 is ignored.",
    "mmdet": "In MMDetection, num_classes is the number of names, without background, in every head. A label's index "
    "is its category's place in the annotation file, whatever its id.",
    "detectron2": "In Detectron2, NUM_CLASSES is the number of classes, without background. Indices run from 0, in the "
    "order of the sorted category ids.",
    "maskrcnn-benchmark": "In maskrcnn-benchmark, ROI_BOX_HEAD.NUM_CLASSES is the number of categories plus 1: index 0 "
    "is background.",
    "r-c3d": "In R-C3D, NUM_CLASSES is the number of actions plus 1: index 0 is background, and labels run from 1, as "
    "stored in the pickle.",
    "ultralytics": "In Ultralytics YOLO, the count is the number of names in data.yaml, with no background. The first "
    "column of a label row runs from 0 to that count minus 1.",
    "yolo-nas": "In YOLO-NAS, num_classes is the number of names, without background, in the head, the loss and every "
    "metric. Labels run from 0 to that count minus 1.",
    "torch": "In PyTorch, N classes need N outputs and labels from 0 to N-1. torchvision's R-CNN and SSD need N + 1 "
    "outputs and labels from 1, since 0 is background.",
}


def signs_in(text: str) -> set[int]:
    text = _ENVIRONMENT.sub("", text)
    return {number for number, (_, pattern) in enumerate(_SIGNS) if re.search(pattern, text)}


def framework_of(signs: set[int], origins: list[str]) -> str | None:
    """`origins` are the frameworks that the log's messages come from."""
    names = [*(_SIGNS[number][0] for number in sorted(signs)), *origins]
    return min(names, key=lambda name: name == "torch", default=None)
