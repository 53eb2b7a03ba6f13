"""How R-C3D counts and numbers classes."""

from __future__ import annotations

from ...core.adapter import Counting
from ...core.space import Background

COUNTING = Counting(
    "num_classes",
    Background.FIRST,
    "In R-C3D, NUM_CLASSES is the number of actions plus 1: index 0 is background, and labels run from 1, as stored in "
    "the pickle.",
)
