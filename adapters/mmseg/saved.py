"""The classes of an MMSegmentation checkpoint."""

from __future__ import annotations

from ...core.artifacts.artifact import Artifact, stored_roster
from ...core.roster import Roster
from ..shared.openmmlab.checkpoints import stored_names


def saved_classes(artifact: Artifact) -> Roster | None:
    """A single output stands for two classes, or for one."""
    rows, names = artifact.rows("decode_head.conv_seg.weight", "decode_head.1.conv_seg.weight"), stored_names(artifact)
    if rows is None and not (names and artifact.has_tensor(r"\bdecode_head\.")):
        return None
    return stored_roster(names, None if rows == 1 else rows)
