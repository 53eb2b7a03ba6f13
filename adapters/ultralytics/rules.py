"""The rules that only Ultralytics YOLO needs."""

from __future__ import annotations

from .classify import val_class_unknown
from .name_rules import NAME_RULES
from .setup import keypoint_shape
from .yolov5_rules import YOLOV5_RULES

RULES = (*NAME_RULES, *YOLOV5_RULES, keypoint_shape, val_class_unknown)
