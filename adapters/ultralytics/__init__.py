"""Ultralytics YOLO and YOLOv5. A row's first column is the index, and the head is sized from the dataset's names."""

from __future__ import annotations

import os

from ...core.adapter import Fit, Request
from ...core.interpreter.program import imports
from ...core.yaml.reader import is_yaml, read_mapping
from .class_folders import has_class_folders
from .yolov5_checkout import is_yolov5_script


def fit(request: Request) -> Fit:
    if os.path.isdir(request.target):
        is_ours = has_class_folders(request.target) or "classify" in request.args
    elif is_yaml(request.target):
        keys = read_mapping(request.files, request.target, drops_zero_bytes=True).entries.keys()
        is_ours = "Dir" not in keys and bool(keys & {"train", "val"}) and bool(keys & {"names", "nc"})
    else:
        is_ours = is_yolov5_script(request.target) or imports(request, "ultralytics")
    return Fit.YES if is_ours else Fit.NO
