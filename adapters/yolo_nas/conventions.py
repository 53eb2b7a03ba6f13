"""How YOLO-NAS counts and numbers classes. The count stands in four places, and nothing compares them."""

from __future__ import annotations

from ...core.adapter import Counting
from ...core.space import Background

COUNTING = Counting(
    "num_classes",
    Background.NONE,
    "In YOLO-NAS, num_classes is the number of names, without background, in the head, the loss and every metric. "
    "Labels run from 0 to that count minus 1.",
)
