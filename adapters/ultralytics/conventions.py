"""How Ultralytics YOLO counts and numbers classes."""

from __future__ import annotations

from ...core.adapter import Counting
from ...core.space import Background

COUNTING = Counting(
    "nc",
    Background.NONE,
    "In Ultralytics YOLO, the count is the number of names in data.yaml, with no background. The first column of a "
    "label row runs from 0 to that count minus 1.",
)
