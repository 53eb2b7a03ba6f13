"""The checkpoints, which hold a count and no names."""

from __future__ import annotations

from ...core.artifacts.artifact import Artifact, stored_roster
from ...core.roster import Roster


def saved_classes(artifact: Artifact) -> Roster | None:
    """The count. The forks that give their queries reference points have no output for "no object"."""
    rows = artifact.rows("class_embed.weight", "class_embed.0.weight")
    if not rows or not artifact.has_tensor(r"transformer\.decoder\.layers"):
        return None
    return stored_roster({}, rows if artifact.has_tensor("ref_point|reference_points|sampling_offsets") else rows - 1)
