"""The checkpoints of RF-DETR."""

from __future__ import annotations

from ...core.artifacts.artifact import Artifact, numbered_names, stored_roster
from ...core.roster import Roster
from ...core.values import pairs_of


def saved_classes(artifact: Artifact) -> Roster | None:
    """From release 1.6, `args` is a dict with the names by index. Before, the names do not line up with the outputs."""
    rows = artifact.rows("transformer.enc_out_class_embed.0.weight")
    if not rows or not artifact.has_tensor(r"refpoint_embed\.weight") or not artifact.has_tensor(r"\.projector\."):
        return None
    if pairs_of(artifact.get("args")) is None:
        return stored_roster({}, rows)
    return stored_roster(numbered_names(artifact.get("args", "class_names")), rows - 1)
