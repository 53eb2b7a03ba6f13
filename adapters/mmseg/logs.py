"""How MMSegmentation shows in a log, and what its messages imply."""

from __future__ import annotations

from ...core.logs.diagnosis import CLASSES, Rank
from ...core.logs.signatures import IndexHints, Signature
from ...core.logs.signs import LogSigns
from ..shared.openmmlab.log_signs import CONFIG_PATTERNS

_CLASS_WEIGHT = (
    "In MMSegmentation 1.2.2 this fails with correct labels too: remove class_weight, or use no 255 in masks."
)

# fmt: off
_SIGNATURES = (
    Signature("zero-label", Rank.FATAL, CLASSES, ("Initialize dataset with {_...}reduce_zero_label",),
              "the dataset and its LoadAnnotations step disagree on reduce_zero_label",
              "Set reduce_zero_label on the dataset only."),
    Signature("names-subset", Rank.FATAL, CLASSES, ("is not a subset of classes",),
              "the config's class names are not among the built-in names of the dataset's type",
              "For your own classes, use the type BaseSegDataset (CustomDataset in 0.x)."),
    Signature("palette", Rank.FATAL, CLASSES, ("palette does not match classes",),
              "the palette does not have one colour for each class name",
              "Give `palette` as many entries as `classes`."),
    Signature("out-channels", Rank.FATAL, CLASSES, ("out_channels should be equal to num_classes",),
              "a head's out_channels differs from its num_classes",
              "Leave out_channels out, unless it is 1 with num_classes=2."),
)
# fmt: on


def signs() -> LogSigns:
    """What `adapt explain` looks for."""
    return LogSigns(
        frames=r"mmseg/",
        mentions=r"mmseg(?: - |\.[a-z]+\.)|decode\.loss_",
        signatures=_SIGNATURES,
        config_patterns=CONFIG_PATTERNS,
        needs_config=True,
        index_hints=IndexHints(class_weight_advice=_CLASS_WEIGHT),
    )
