"""How Ultralytics YOLO and YOLOv5 show in a log, and what their messages imply."""

from __future__ import annotations

from ...core.logs.causes import by_label
from ...core.logs.checkpoints import KEEP_OR_FINE_TUNE, OTHER_COUNT
from ...core.logs.diagnosis import CLASSES, OTHER, Diagnosis, Rank
from ...core.logs.signatures import Scene, Signature
from ...core.logs.signs import DATA_FILE_PATTERNS, LogSigns
from ...core.logs.tracebacks import CrashSite

_ASSIGNER = CrashSite(
    "the loss's assigner, which uses each label as an index",
    is_about_classes=True,
    in_name=r"\btal\.py",
    advice="Delete the *.cache files beside the labels: an old one keeps such a label from being noticed.",
    waits_for_gpu=True,
)


def _dropped(found: Diagnosis, scene: Scene) -> Diagnosis:
    return by_label(found, scene).because(
        "This is only a warning. If every image is dropped, training then stops with `not enough values to unpack` or "
        "`No valid images found`, which hide the cause."
    )


# fmt: off
_SIGNATURES = (
    Signature("exceeds-nc", Rank.FATAL, CLASSES, ("Label class {label} exceeds nc={count}",),
              "a label file holds a class id that data.yaml does not have",
              "If you have corrected the labels already, delete the *.cache files beside them.", refine=by_label),
    Signature("dropped", Rank.WARNING, CLASSES, ("Label class {label} exceeds dataset class count {count}",),
              "images are dropped whole, because a label in them has a class id that data.yaml does not have",
              aside="images are dropped for their class ids", refine=_dropped),
    Signature("names-nc", Rank.FATAL, CLASSES, ("'names' length {names} and 'nc: {count}' must match",),
              "`nc` in data.yaml differs from the number of names", "Remove `nc`: the names give the count."),
    Signature("names-keys", Rank.FATAL, CLASSES, ("-class dataset requires class indices",),
              "the numbers of `names` in data.yaml do not run from 0 without a gap", "Number them 0, 1, 2 and so on."),
    Signature("other-data", Rank.FATAL, CLASSES, ("trained on different --data than what you passed",), OTHER_COUNT,
              KEEP_OR_FINE_TUNE),
    Signature("unpredictable", Rank.WARNING, CLASSES, ("Skipping labels of classes the model",), OTHER_COUNT,
              KEEP_OR_FINE_TUNE, aside="the model was trained on fewer classes than the dataset has"),
    Signature("corrupt", Rank.HINT, OTHER, ("ignoring corrupt image/label",),
              "images are dropped for a reason other than their classes", "Repair the files that the warnings name."),
)
# fmt: on


def signs() -> LogSigns:
    """What `adapt explain` looks for."""
    return LogSigns(
        frames=r"[Uu]ltralytics|YOLOv5|exceeds\s*nc=",
        mentions=r"yolov[357]/(?:train|utils|models)|utils/tal\.py",
        signatures=_SIGNATURES,
        crash_sites=(_ASSIGNER,),
        config_patterns=DATA_FILE_PATTERNS,
    )
