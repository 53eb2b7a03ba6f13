"""What MMSegmentation's own rules need besides the shared contract."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...core.space import Count, Likelihood, Setting
from ...core.values import Address
from ..shared.openmmlab.setup import MMSetup


@dataclass(frozen=True)
class PixelHead:
    """A head that scores each pixel. `softmax_losses` holds the `use_sigmoid` of each cross-entropy that lacks it."""

    count: Count
    out_channels: Setting
    softmax_losses: tuple[Setting, ...]
    indexed_weights: tuple[Setting, ...]
    """Weight lists that the loss indexes with every label, ignored ones too."""


@dataclass
class SegSetup(MMSetup):
    """An MMSegmentation set-up, with what its own rules need."""

    pixel_heads: list[PixelHead] = field(default_factory=list[PixelHead])
    cross_entropies: list[tuple[Count, Address]] = field(default_factory=list[tuple[Count, Address]])
    """Each head's uses of the framework's own CrossEntropyLoss."""
    predicts_classes: bool = True
    weight_bug: Likelihood = Likelihood.NEVER
    """Whether the loss has the bug that `class-weight-meets-ignore` describes."""
