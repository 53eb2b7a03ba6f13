"""How MMSegmentation counts and numbers classes."""

from __future__ import annotations

from ...core.adapter import Counting
from ...core.space import Background

COUNTING = Counting(
    "model.decode_head.num_classes",
    Background.NONE,
    "In MMSegmentation, num_classes is the number of names, background included. A pixel's value is its index, from "
    "0; 255 is ignored.",
)
