"""The classes of an MMDetection checkpoint."""

from __future__ import annotations

from dataclasses import replace

from ...core.artifacts.artifact import Artifact, stored_roster
from ...core.roster import Roster
from ..shared.openmmlab.checkpoints import stored_names

_ORDER = (
    "has the names from its config's `classes`, but was trained in the order of its annotation file; if those two "
    "orders differed, only the stored names are wrong"
)


def _retina_count(artifact: Artifact) -> int | None:
    """Each anchor has a score for each class, and four numbers for its box, or five for a rotated one."""
    boxes, scores = (artifact.rows(f"retina_{part}.weight") or 0 for part in ("reg", "cls"))
    anchors = [boxes // width for width in (4, 5) if boxes and not boxes % width]
    counts = [scores // number for number in anchors if scores and not scores % number]
    return counts[0] if len(counts) == 1 else None


def _count(artifact: Artifact) -> int | None:
    """Only where the tensors leave no doubt: a head with a sigmoid has no output for the background."""
    if artifact.rows("retina_cls.weight"):
        return _retina_count(artifact)
    scores = artifact.rows("roi_head.bbox_head.fc_cls.weight")
    return scores - 1 if scores and artifact.rows("roi_head.bbox_head.fc_reg.weight") == 4 * (scores - 1) else None


def saved_classes(artifact: Artifact) -> Roster | None:
    """Also those of any other toolkit that is built on mmengine or mmcv."""
    roster = stored_roster(stored_names(artifact), _count(artifact))
    is_detector = artifact.has_tensor(r"\b(bbox|roi)_head\.")
    return replace(roster, caveat=_ORDER) if roster and roster.names and is_detector else roster


def first_release_classes(artifact: Artifact) -> Roster | None:
    """Only the count, with the background. The names of a 1.x checkpoint need not be those that it was trained on."""
    classes = _retina_count(artifact)
    return stored_roster({}, classes + 1 if classes else artifact.rows("bbox_head.fc_cls.weight"))
