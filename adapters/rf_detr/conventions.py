"""How RF-DETR counts classes today. `releases.py` has the earlier rules."""

from __future__ import annotations

from ...core.adapter import Counting
from ...core.space import Background

PACKAGES = ("rfdetr", "rfdetr_plus")
COUNTING = Counting(
    "num_classes",
    Background.AFTER_LAST,
    "In RF-DETR, leave num_classes unset: it is taken from the categories of the training file. Before release 1.5, "
    "each category id is its own index, so the ids must have no gaps.",
    category_order="id",
)
