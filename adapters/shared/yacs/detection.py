"""Whose a yacs YAML file is. The frameworks that use yacs share most of their keys."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ....core.adapter import Fit, Request
from ....core.values import Map, has_any_key


def folders_around(request: Request) -> list[str]:
    """The working folder, then the target's own and the few above it."""
    folder = os.path.dirname(os.path.abspath(request.target))
    above = [os.path.normpath(os.path.join(folder, *[os.pardir] * steps)) for steps in range(4)]
    inside = os.path.join(request.folder, "")
    if folder.startswith(inside[:-1]):
        above = [path for path in above if path.startswith(inside)]
    return list(dict.fromkeys([request.folder, *above]))


SIGNS = ("_BASE_", "NUM_CLASSES", "DATASETS")
_SECTIONS = ("_BASE_", "MODEL", "DATASETS", "SOLVER")
_COMMON_KEYS = (
    "_BASE_",
    "DATASETS.TRAIN",
    "DATASETS.TEST",
    "MODEL.META_ARCHITECTURE",
    "MODEL.ROI_HEADS",
    "MODEL.ROI_BOX_HEAD",
)


def has_rival_keys(request: Request, document: Map) -> bool:
    """Whether the document has a key that marks it as another framework's."""
    return any(has_any_key(document, rival.yaml_keys) for rival in request.rivals)


def fit_by_keys(request: Request, document: Map, telling_keys: Sequence[str]) -> Fit:
    """YES or NO where the keys settle whose config it is, and FALLBACK where it could be either framework's."""
    if not has_any_key(document, _SECTIONS):
        return Fit.NO
    is_ours = has_any_key(document, telling_keys)
    if is_ours != has_rival_keys(request, document):
        return Fit.YES if is_ours else Fit.NO
    return Fit.FALLBACK if has_any_key(document, _COMMON_KEYS) else Fit.NO
