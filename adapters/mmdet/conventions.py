"""How MMDetection counts and numbers classes."""

from __future__ import annotations

from ...core.adapter import Counting
from ...core.space import Background

COUNTING = Counting(
    "bbox_head.num_classes",
    Background.AFTER_LAST,
    "In MMDetection, num_classes is the number of names, without background, in every head. A label's index is its "
    "category's place in the annotation file, whatever its id.",
)
