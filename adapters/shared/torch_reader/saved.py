"""The classes of models that timm, Lightning or a plain script saved."""

from __future__ import annotations

import re

from ....core.artifacts.artifact import Artifact, members, numbered_names, stored_roster
from ....core.roster import Roster

_NAME_KEYS = (
    "class_to_idx idx_to_class id2label label2id class_names classes label_names label_map labels names categories"
).split()
_HOLDERS = ((), ("hyper_parameters",), ("hparams",), ("meta",), ("model",), ("config",), ("args",))
_LAST_LAYER = re.compile(
    r"(?:^|\.)(?:fc\d?|classifier|heads?|linear|cls_score|last_linear|segmentation_head|outc|final(?:_conv)?)"
    r"(?:\.(?:\d+|fc|head|conv))*\.weight$"
)
_NOT_THE_MODEL = re.compile(
    r"aux|optimizer|backbone\.|encoder\.|blocks?\.|layers?\d*\.|stages?\.|features\.|\bse\b", re.I
)


def _in_natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), name)


def last_layer(artifact: Artifact) -> tuple[str, int] | None:
    """The layer that gives the scores, and its width. None unless the names of the tensors leave only one."""
    last_of: dict[str, str] = {}
    for name in sorted(artifact.shapes, key=_in_natural_order):
        if _LAST_LAYER.search(name) and not _NOT_THE_MODEL.search(name) and len(artifact.shapes[name]) > 1:
            last_of[re.sub(r"\d+", "", name)] = name
    widths = {artifact.shapes[name][0]: name for name in last_of.values()}
    return next(((name, width) for width, name in widths.items()), None) if len(widths) == 1 else None


def _of_folder(artifact: Artifact) -> Roster | None:
    """A folder that timm saved. One with a `model_type` is another library's."""
    if artifact.get("model_type") is not None:
        return None
    count = artifact.rows(f"{artifact.get('pretrained_cfg', 'classifier')}.weight") or artifact.get("num_classes")
    return stored_roster(numbered_names(artifact.get("label_names")), count)


def _stored_names(artifact: Artifact) -> dict[int, str]:
    """A list of numbers may be anything, and one text is no list."""
    found = (members(artifact.get(*holder)).get(key) for holder in _HOLDERS for key in _NAME_KEYS)
    lists = (names for names in map(numbered_names, found) if names)
    return next((names for names in lists if len(set(names.values())) > len(names) / 2), dict[int, str]())


def _of_export(artifact: Artifact) -> Roster | None:
    """A single output of the form batch by classes, or batch by classes by height by width, shows the count."""
    shapes = list(artifact.shapes.values())
    return stored_roster(
        _stored_names(artifact), shapes[0][1] if len(shapes) == 1 and len(shapes[0]) in (2, 4) else None
    )


def saved_classes(artifact: Artifact) -> Roster | None:
    """A plain checkpoint has names only if its author stored them, under one of the usual keys."""
    if artifact.form != "checkpoint":
        return _of_folder(artifact) if artifact.form == "folder" else _of_export(artifact)
    names, (layer, width) = _stored_names(artifact), last_layer(artifact) or ("", None)
    if names and "cls_score" in layer and width == len(names) + 1 and min(names) == 0:
        names = {index + 1: name for index, name in names.items()}  # such a head has its background first
    return stored_roster(names, width, [2] if width == 1 else [])
