"""How YOLO-NAS shows in a log, and what its messages imply."""

from __future__ import annotations

from ...core.logs.diagnosis import CLASSES, Rank
from ...core.logs.signatures import IndexHints, Signature
from ...core.logs.signs import DATA_FILE_PATTERNS, LogSigns

# fmt: off
_SIGNATURES = (
    Signature("classes-list", Rank.FATAL, CLASSES,
              ("Number of classes in dataset JSON do not match", "contains a subset of classes from dataset JSON"),
              "all_classes_list differs from the categories of the annotation file"),
)
# fmt: on


def signs() -> LogSigns:
    """What `adapt explain` looks for."""
    return LogSigns(
        frames=r"super_?gradients|sg_trainer",
        signatures=_SIGNATURES,
        config_patterns=DATA_FILE_PATTERNS,
        index_hints=IndexHints(unplaced_reason="This is the usual form of a bad label in YOLO-NAS."),
    )
