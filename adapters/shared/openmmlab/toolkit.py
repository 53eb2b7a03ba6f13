"""Which toolkit a config belongs to."""

from __future__ import annotations

import re

from ....core.adapter import Fit, Request
from ....core.values import Const, Map, walk
from ....core.workspace.location import Location, Refusal, display_path
from . import packages
from .config import LOADERS, Config
from .registry import type_name
from .target import read_target

_SIGNS = {
    "mmseg": {"decode_head", "seg_map_path", "ann_dir", "seg_map_suffix", "PackSegInputs", "IoUMetric"},
    "mmdet": {"bbox_head", "roi_head", "rpn_head", "mask_head", "panoptic_head", "img_prefix", "PackDetInputs"},
}


_OTHER_MODELS = {
    "mmpretrain": r"ImageClassifier",
    "mmpose": r"\w+PoseEstimator|TopDown|PoseLifter|AssociativeEmbedding",
    "mmaction": r"Recognizer\w+",
    "mmrotate": r"Rotated\w+|OrientedRCNN|RoITransformer|R3Det|S2ANet",
    "mmdet3d": r"VoxelNet|CenterPoint|VoteNet|MVX\w+|\w+Mono3D|EncoderDecoder3D",
    "mmocr": r"DBNet|CRNN|PANet|PSENet|SARNet|ABINet",
}


def _owners(config: Config) -> set[str]:
    """mmyolo is built on mmdet, and counts as it does."""
    return {"mmdet" if owner == "mmyolo" else owner for owner in _named_owners(config)}


def refuse_other_toolkit(config: Config, request: Request) -> None:
    owners = _owners(config)
    if owners and not owners & set(packages.TOOLKITS):
        raise Refusal(
            f"this is a config of {min(owners)}, which is not supported", Location(display_path(request.target))
        )


def _named_owners(config: Config) -> set[str]:
    """By the strongest sign that there is: the declared scope, the model, the data's keys, then the imports."""
    for declared in (config.get("model", "_scope_"), config.get("default_scope")):
        if isinstance(declared, Const) and declared.value in (*packages.TOOLKITS, *packages.OTHER_TOOLKITS):
            return {declared.value}
    kind = config.type_of("model") or ""
    others = {toolkit for toolkit, pattern in _OTHER_MODELS.items() if re.fullmatch(pattern, kind)}
    if others or (config.missing and not kind and (others := config.scopes & set(packages.OTHER_TOOLKITS))):
        return others
    model = config.get("model")
    keys = set(model.entries) if isinstance(model, Map) else set[object]()
    if found := {toolkit for toolkit, signs in _SIGNS.items() if signs & keys}:
        return found
    nodes = [(address, node) for key in ("model", "data", *LOADERS) for address, node in walk(config.get(key) or Map())]
    words = {type_name(node) if address[-1] == "type" else address[-1] for address, node in nodes if address}
    return {toolkit for toolkit, signs in _SIGNS.items() if signs & words} or config.scopes


def fit(toolkit: str, request: Request) -> Fit:
    config = read_target(request)
    refuse_other_toolkit(config, request)
    owners = _owners(config)
    if config.missing and not owners:
        raise Refusal(config.missing[0])
    if len(owners) == 1 or (owners and config.get("model")):
        return Fit.YES if toolkit in owners else Fit.NO
    keys = config.tree.entries.keys()
    if config.source is None or ("model" in keys and keys & {"data", *LOADERS}):
        return Fit.NO
    uses_engine = any(name.startswith(("mmengine", "mmcv")) for name in config.source.imports())
    return Fit.FRAGMENT if uses_engine or not config.lazy else Fit.NO
