"""How maskrcnn-benchmark counts and numbers classes."""

from __future__ import annotations

from ...core.adapter import Counting
from ...core.space import Background

COUNTING = Counting(
    "MODEL.ROI_BOX_HEAD.NUM_CLASSES",
    Background.FIRST,
    "In maskrcnn-benchmark, ROI_BOX_HEAD.NUM_CLASSES is the number of categories plus 1: index 0 is background.",
)
