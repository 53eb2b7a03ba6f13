"""The places where a detector with a matcher fails, which look alike in all of them and mislead."""

from __future__ import annotations

from ...core.logs.diagnosis import OTHER, Rank
from ...core.logs.signatures import Signature
from ...core.logs.tracebacks import CrashSite

# fmt: off
CRASH_SITES = (
    CrashSite("the matcher's comparison of boxes, which comes right after it indexes the scores by label", True,
              r"generalized_?box_?iou", r"cdist\(out_?bbox|generalized_?box_?iou\(",
              "The boxes are not at fault. Compare the highest category id with the count.", waits_for_gpu=True),
)
BOX_ASSERTION = Signature(
    "boxes-not-ordered", Rank.FATAL, OTHER, ("AssertionError",),
    "a box has a negative size or is nan; a bad label would give an IndexError or a CUDA error here instead",
    "If it is boxes1, the predictions became nan: lower the learning rate, or turn mixed precision off. "
    "If it is boxes2, look for annotations with a negative width or height.",
    within=r"boxes[12]\[:,\s*2:\]\s*>=", is_telling=False,
)
# fmt: on
