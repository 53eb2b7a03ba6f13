"""How torch's losses and torchvision's detectors count and number classes."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ....core.effects import Cited, Effect, Outcome, Overflow, When, crash, unused_outputs
from ....core.space import Background
from ..heads import ON_GPU, TARGET_OUT_OF_BOUNDS

SURPLUS = unused_outputs("training runs, with outputs that no label uses")
CROSS_ENTROPY_OVERFLOW = replace(TARGET_OUT_OF_BOUNDS, cited=Cited.FIRST_TOO_HIGH)
MISSING_LABEL = crash("pandas makes it a missing value (NaN), so training stops when that sample is drawn")
BINARY_OVERFLOW = Overflow(
    Effect(
        Outcome.MISLEARNT,
        "training runs without a message, but a target above 1 drives the loss below 0 (BCELoss stops)",
    )
)
ANY_LOSS_OVERFLOW = replace(
    TARGET_OUT_OF_BOUNDS,
    unless=(
        When.ABOVE_SINGLE_OUTPUT,
        Effect(
            Outcome.MISLEARNT,
            "with one output only 0 and 1 are labels; a larger one drives a binary loss below 0, or stops it",
        ),
    ),
)
"""For a classifier whose loss is not known."""


class Family(NamedTuple):
    """A kind of torchvision detector."""

    name: str
    background: Background
    overflow: Overflow
    has_roi_heads: bool = False
    has_masks: bool = False


def _detector_overflow(what: str, outcome: Outcome, minus_one_is: str) -> Overflow:
    stop = crash(f'training stops with "{what} {{index}} is out of bounds"{ON_GPU}')
    silent = Effect(outcome, f"training runs without a message, but -1 is {minus_one_is}")
    return Overflow(stop, unless=(When.CITED_IS_MINUS_ONE, silent), cited=Cited.FIRST_TOO_HIGH)


FASTER_RCNN = Family(
    "Faster R-CNN", Background.FIRST, _detector_overflow("Target", Outcome.IGNORED, "ignored"), has_roi_heads=True
)
KEYPOINT_RCNN = FASTER_RCNN._replace(name="Keypoint R-CNN")
MASK_RCNN = FASTER_RCNN._replace(name="Mask R-CNN", has_masks=True)
SSD = Family("SSD", Background.FIRST, CROSS_ENTROPY_OVERFLOW)
RETINANET = Family(
    "RetinaNet", Background.NONE, _detector_overflow("index", Outcome.MISLEARNT, "learnt as the last class")
)
FCOS = Family("FCOS", Background.NONE, _detector_overflow("index", Outcome.AS_BACKGROUND, "learnt as background"))
