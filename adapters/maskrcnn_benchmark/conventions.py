"""How maskrcnn-benchmark counts and numbers classes."""

from __future__ import annotations

from ...core.adapter import Counting
from ...core.effects import Effect, Outcome, Overflow, crash, unused_outputs
from ...core.space import Background, Count, Setting

COUNTING = Counting(
    "MODEL.ROI_BOX_HEAD.NUM_CLASSES",
    Background.FIRST,
    "In maskrcnn-benchmark, ROI_BOX_HEAD.NUM_CLASSES is the number of categories plus 1: index 0 is background.",
    category_order="place",
)


SURPLUS = unused_outputs("training runs, but COCO evaluation stops with a KeyError once a spare class is predicted")
_BOX_OVERFLOW = Overflow(
    crash('training stops with "Target {index} is out of bounds"; on a GPU, "t >= 0 && t < n_classes"')
)
_FOCAL_OVERFLOW = Overflow(
    Effect(Outcome.AS_BACKGROUND, "training runs without a message, but learns these labels as background")
)


def head_count(setting: Setting, is_dense: bool, ineffective_keys: tuple[Setting, ...] = ()) -> Count:
    """The count of the box head, or of a dense one such as RetinaNet's."""
    return Count(setting, _FOCAL_OVERFLOW if is_dense else _BOX_OVERFLOW, SURPLUS, ineffective_keys=ineffective_keys)


def dense_count(score_rows: int, box_rows: int) -> int | None:
    """The count that a dense head was built with. It has one score row per class and anchor, and four box rows."""
    anchors = box_rows // 4
    return score_rows // anchors + COUNTING.background.first_index if anchors else None
