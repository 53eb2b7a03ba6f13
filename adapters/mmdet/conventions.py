"""How MMDetection counts and numbers classes."""

from __future__ import annotations

from dataclasses import replace

from ...core.adapter import Counting
from ...core.effects import Effect, Outcome, Overflow, When, crash, unused_outputs
from ...core.space import Background
from ..shared.heads import LEARNT_AS_BACKGROUND, ON_GPU

COUNTING = Counting(
    "bbox_head.num_classes",
    Background.AFTER_LAST,
    "In MMDetection, num_classes is the number of names, without background, in every head. A label's index is its "
    "category's place in a COCO file, whatever its id, or its name's place in `classes` for VOC and DOTA labels. Only "
    "in MMDetection 1.x do the indices start at 1, and num_classes includes the background.",
    category_order="place",
)


SURPLUS = unused_outputs(
    "training runs, but the spare outputs have no name, and CocoMetric stops with IndexError once one is predicted"
)
OVERFLOW = Overflow(crash("training stops because index {index} is out of bounds" + ON_GPU))
OVERFLOW_WITH_BACKGROUND = replace(OVERFLOW, unless=(When.HIGHEST_IS_COUNT, LEARNT_AS_BACKGROUND))
# These index their scores with the label, so that there is no background index to absorb one class.
_NO_BACKGROUND_INDEX = ("RTMDet", "YOLOX", "YOLOV3", "CenterNetHead", "CornerHead", "CentripetalHead", "TOOD", "DDOD")


MISSING_CATEGORY = crash('validation stops with "IndexError: list index out of range" once the last class is predicted')
ROTATED_SURPLUS = unused_outputs(
    'training runs, but the spare outputs have no name, so validation can stop with "index out of range"'
)
FIRST_RELEASE_SURPLUS = unused_outputs(
    'training runs, but COCO evaluation stops with "list index out of range" once a spare class is predicted'
)
FIRST_RELEASE_FOCAL_OVERFLOW = Overflow(
    Effect(Outcome.AS_BACKGROUND, "training runs without a message, but learns these labels as background")
)
DENOISING_OVERFLOW = Overflow(crash('training stops with "IndexError: index out of range in self"' + ON_GPU))


def background_of(head_type: str) -> Background:
    """The background's place in a box head of that type."""
    return Background.NONE if head_type.startswith(_NO_BACKGROUND_INDEX) else COUNTING.background
