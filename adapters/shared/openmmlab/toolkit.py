"""Which toolkit a config belongs to."""

from __future__ import annotations

import re
from collections.abc import Iterable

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
    return {packages.SERVED_AS.get(owner, owner) for owner in _named_owners(config)}


def refuse_other_toolkit(config: Config, request: Request) -> None:
    """Raise Refusal for the config of an OpenMMLab toolkit that is not served."""
    owners = _owners(config)
    if owners and not owners & set(packages.TOOLKITS):
        raise Refusal(
            f"this is a config of {min(owners)}, which is not supported; `adapt rehearse` can try its training command",
            Location(display_path(request.target)),
        )


def _by_declared_scope(config: Config) -> set[str]:
    for declared in (config.get("model", "_scope_"), config.get("default_scope")):
        if isinstance(declared, Const) and declared.value in (*packages.TOOLKITS, *packages.OTHER_TOOLKITS):
            return {declared.value}
    return set()


def _by_model_type(config: Config) -> set[str]:
    """The further toolkit that the model is from, or that its absent base would have come from."""
    kind = config.type_of("model") or ""
    if config.missing and not kind:
        return config.scopes & set(packages.OTHER_TOOLKITS)
    return {toolkit for toolkit, pattern in _OTHER_MODELS.items() if re.fullmatch(pattern, kind)}


def _with_signs(words: Iterable[object]) -> set[str]:
    present = set(words)
    return {toolkit for toolkit, signs in _SIGNS.items() if signs & present}


def _by_model_keys(config: Config) -> set[str]:
    model = config.get("model")
    return _with_signs(model.entries if isinstance(model, Map) else ())


def _by_any_key(config: Config) -> set[str]:
    nodes = [(address, node) for key in ("model", "data", *LOADERS) for address, node in walk(config.get(key) or Map())]
    return _with_signs(type_name(node) if address[-1] == "type" else address[-1] for address, node in nodes if address)


def _named_owners(config: Config) -> set[str]:
    """The toolkits that the strongest sign points to. The imports are the weakest."""
    signs = (_by_declared_scope, _by_model_type, _by_model_keys, _by_any_key)
    return next(filter(None, (sign(config) for sign in signs)), config.scopes)


def fit(toolkit: str, request: Request) -> Fit:
    """How sure it is that a target is this toolkit's config."""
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
