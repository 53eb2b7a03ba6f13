"""Whose a yacs YAML file is. The two frameworks share most of their keys."""

from __future__ import annotations

import glob
import os
from typing import Literal

from ....core.adapter import Request
from ....core.values import Map, UnknownValueError, descend, plain
from ....core.workspace.location import Refusal
from ....core.yaml.reader import read_mapping

_MAX_BASES = 8
_ONLY_DETECTRON2 = (
    "VERSION MODEL.WEIGHTS MODEL.BACKBONE.NAME MODEL.ROI_HEADS.NAME MODEL.SEM_SEG_HEAD MODEL.ANCHOR_GENERATOR "
    "MODEL.RESNETS.DEPTH MODEL.PROPOSAL_GENERATOR"
)
_ONLY_BENCHMARK = (
    "PATHS_CATALOG MODEL.WEIGHT MODEL.BACKBONE.CONV_BODY MODEL.RETINANET_ON MODEL.RPN_ONLY MODEL.FCOS_ON "
    "MODEL.ROI_BOX_HEAD.PREDICTOR MODEL.ROI_BOX_HEAD.FEATURE_EXTRACTOR MODEL.RPN.USE_FPN DATALOADER.SIZE_DIVISIBILITY"
)


def folders_around(request: Request) -> list[str]:
    """The working folder, then the target's own and the few above it."""
    folder = os.path.dirname(os.path.abspath(request.target))
    above = [os.path.normpath(os.path.join(folder, *[os.pardir] * steps)) for steps in range(4)]
    inside = os.path.join(request.folder, "")
    return list(
        dict.fromkeys(
            [request.folder, *(own for own in above if own.startswith(inside) or not folder.startswith(inside[:-1]))]
        )
    )


def benchmark_packages(request: Request) -> list[str]:
    """Checkouts of maskrcnn-benchmark or of a fork, under whatever name, the nearest first."""
    for root in (*folders_around(request), *request.environment.folders):
        if found := sorted(glob.glob(os.path.join(glob.escape(root), "*", "config", "paths_catalog.py"))):
            return [os.path.dirname(os.path.dirname(path)) for path in found]
    return []


def _has_any(document: Map, keys: str) -> bool:
    return any(descend(document, tuple(key.split("."))) for key in keys.split())


def _has_detectron2_base(request: Request, document: Map) -> bool:
    """Only Detectron2 has `_BASE_`, but people try it in the other. There, the base is one of the checkout's."""
    path = os.path.abspath(request.target)
    for _ in range(_MAX_BASES):
        if (base := document.get("_BASE_")) is None:
            break
        try:
            path = os.path.normpath(os.path.join(os.path.dirname(path), str(plain(base))))
            document = read_mapping(request.files, path)
        except (Refusal, UnknownValueError):
            return True
        if _has_any(document, _ONLY_DETECTRON2):
            return True
    return not any(os.path.dirname(own) in folders_around(request) for own in benchmark_packages(request))


def framework_of(request: Request, document: Map) -> Literal["detectron2", "maskrcnn-benchmark"] | None:
    def has_any(keys: str) -> bool:
        return _has_any(document, keys)

    if not has_any("_BASE_ MODEL DATASETS SOLVER"):
        return None
    if has_any(_ONLY_DETECTRON2) != has_any(_ONLY_BENCHMARK):
        return "detectron2" if has_any(_ONLY_DETECTRON2) else "maskrcnn-benchmark"
    if has_any("_BASE_"):
        return "detectron2" if _has_detectron2_base(request, document) else "maskrcnn-benchmark"
    if not has_any("DATASETS.TRAIN DATASETS.TEST MODEL.META_ARCHITECTURE MODEL.ROI_HEADS MODEL.ROI_BOX_HEAD"):
        return None
    return "maskrcnn-benchmark" if benchmark_packages(request) else "detectron2"
