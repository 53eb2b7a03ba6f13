"""How torch's losses and torchvision's detectors count and number classes."""

from __future__ import annotations

from ...core.adapter import Counting
from ...core.space import Background

COUNTING = Counting(
    "num_classes",
    Background.NONE,
    "In PyTorch, N classes need N outputs and labels from 0 to N-1. torchvision's R-CNN and SSD need N + 1 outputs and "
    "labels from 1, since 0 is background.",
)
