"""The classes of a folder that `save_pretrained` wrote."""

from __future__ import annotations

import re

from ...core.artifacts.artifact import Artifact, numbered_names, stored_roster
from ...core.roster import Roster
from .conventions import DEFAULT_COUNT

_HAS_HEAD = re.compile(r"For\w*(Classification|Detection|Segmentation)")


def saved_classes(artifact: Artifact) -> Roster | None:
    """Its names are in config.json. A bare backbone has no classes."""
    names, kinds = numbered_names(artifact.get("id2label")), artifact.get("architectures")
    if artifact.form != "folder" or artifact.get("model_type") is None or (kinds and not _HAS_HEAD.search(str(kinds))):
        return None
    with_no_object = artifact.rows("class_labels_classifier.weight", "class_predictor.weight")
    count = with_no_object - 1 if with_no_object else artifact.rows("classifier.weight")
    unnamed = None if names else artifact.get("num_labels") or DEFAULT_COUNT
    # Some detectors have those layers and no output for "no object".
    return stored_roster(names, count or unnamed, [with_no_object or 0])
