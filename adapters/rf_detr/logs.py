"""How RF-DETR shows in a log, and what its messages imply."""

from __future__ import annotations

from ...core.logs.diagnosis import CLASSES, Rank
from ...core.logs.signatures import Signature
from ...core.logs.signs import LogSigns

# fmt: off
_SIGNATURES = (
    Signature("unknown-category", Rank.FATAL, CLASSES, ("Unknown category_id {id} for image_id",),
              "an annotation has a category id that the training file does not declare",
              "Give every split the categories of train/_annotations.coco.json."),
    Signature("class-names", Rank.FATAL, CLASSES, ("ValueError: class_names has {names} entries but the dataset has",),
              "class_names has an entry that is no class, such as the parent category of an export",
              "Take that entry out, or leave class_names unset."),
    Signature("count-in-train", Rank.FATAL, CLASSES, ("Unknown parameter(s): 'num_classes'",),
              "num_classes was passed to train(), which does not take it", "Remove it."),
    Signature("count-differs", Rank.WARNING, CLASSES,
              ("has {count} classes but model was initialized with num_classes={head}",),
              "num_classes differs from the number of the dataset's classes",
              aside="num_classes differs from the number of the dataset's classes"),
)
# fmt: on


def signs() -> LogSigns:
    """What `adapt explain` looks for."""
    return LogSigns(frames=r"rfdetr/", mentions=r"rf-detr - ", signatures=_SIGNATURES)
