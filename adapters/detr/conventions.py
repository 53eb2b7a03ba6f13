"""How DETR counts classes: each category id is its own index, and the index after them means "no object"."""

from __future__ import annotations

from ...core.adapter import Counting
from ...core.space import Background

CRITERION = "SetCriterion"
COUNTING = Counting(
    "num_classes",
    Background.AFTER_LAST,
    "In DETR and its forks, num_classes is the highest category id + 1, so ids from 1 to N need N + 1. An id equal to "
    'the count raises nothing in the original, and is learnt as "no object".',
    category_order="id",
)
