"""The adapter. It lies apart from `fit`, so that detection need not import all of it."""

from __future__ import annotations

from ...core.adapter import Adapter
from . import fit
from .classify import val_class_unknown
from .name_rules import NAME_RULES
from .setup import keypoint_shape, read

ADAPTER = Adapter("ultralytics", fit, read, (*NAME_RULES, keypoint_shape, val_class_unknown))
