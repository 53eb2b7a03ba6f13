"""How R-C3D counts and numbers classes."""

from __future__ import annotations

from ...core.adapter import Counting
from ...core.effects import Overflow, crash, unused_outputs
from ...core.space import Background
from ..shared.heads import ON_GPU

COUNTING = Counting(
    "num_classes",
    Background.FIRST,
    "In R-C3D, NUM_CLASSES is the number of actions plus 1: index 0 is background, and labels run from 1, as stored in "
    "the pickle.",
)


OVERFLOW = Overflow(crash(f'training stops in torch.gather with "Invalid index in gather"{ON_GPU}'))
SURPLUS = unused_outputs(
    "training runs, with outputs that no label uses; your present checkpoints would not load with a smaller count"
)
