"""How Detectron2 counts and numbers classes."""

from __future__ import annotations

from ...core.adapter import Counting
from ...core.space import Background

COUNTING = Counting(
    "MODEL.ROI_HEADS.NUM_CLASSES",
    Background.AFTER_LAST,
    "In Detectron2, NUM_CLASSES is the number of classes, without background. Indices run from 0, in the order of the "
    "sorted category ids.",
)
