"""How maskrcnn-benchmark shows in a log, and what its messages imply."""

from __future__ import annotations

from ...core.logs.causes import by_prediction
from ...core.logs.diagnosis import CLASSES, Rank
from ...core.logs.signatures import Signature
from ...core.logs.signs import LogSigns
from ..shared.yacs.log_signs import CONFIG_PATTERNS

# fmt: off
_SIGNATURES = (
    Signature("json-id", Rank.FATAL, CLASSES, ("KeyError: {label}",),
              "the head has more outputs than the categories and the background",
              within=r"contiguous_?category_?id_?to_?json_?id|prepare_?for_?coco_?(?:detection|segmentation)",
              refine=by_prediction),
)
# fmt: on


def signs() -> LogSigns:
    """What `adapt explain` looks for."""
    return LogSigns(
        frames=r"maskrcnn_?benchmark",
        signatures=_SIGNATURES,
        config_patterns=CONFIG_PATTERNS,
        needs_config=True,
    )
