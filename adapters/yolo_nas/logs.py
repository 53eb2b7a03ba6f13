"""How YOLO-NAS shows in a log, and what its messages imply."""

from __future__ import annotations

import re

from ...core.logs.checkpoints import KEEP_OR_FINE_TUNE, OTHER_COUNT, squeezed
from ...core.logs.diagnosis import CLASSES, UNKNOWN, Diagnosis, Rank
from ...core.logs.signatures import IndexHints, Scene, Signature
from ...core.logs.signs import DATA_FILE_PATTERNS, LogSigns


def _by_layer(found: Diagnosis, scene: Scene) -> Diagnosis:
    """The message goes on with the first layer that differs."""
    is_head = re.search(r"clspred|predcls|linear\.", squeezed(scene.seen.quote + scene.seen.after[:400]))
    advice = f"{KEEP_OR_FINE_TUNE} For that, pass the checkpoint's count as checkpoint_num_classes."
    return found.blaming(CLASSES, OTHER_COUNT, advice) if is_head else found


# fmt: off
_SIGNATURES = (
    Signature("classes-list", Rank.FATAL, CLASSES,
              ("Number of classes in dataset JSON do not match", "contains a subset of classes from dataset JSON"),
              "all_classes_list differs from the categories of the annotation file"),
    Signature("checkpoint-shapes", Rank.FATAL, UNKNOWN, ("The checkpoint and model shapes do no fit",),
              "the checkpoint does not fit the model", KEEP_OR_FINE_TUNE, refine=_by_layer),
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
