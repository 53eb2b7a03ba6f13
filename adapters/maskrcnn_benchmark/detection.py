"""Whether a target is maskrcnn-benchmark's. Where its keys do not tell, a checkout around it does."""

from __future__ import annotations

import glob
import os

from ...core.adapter import Fit, Request
from ...core.interpreter.program import imported_packages
from ...core.values import Map, UnknownValueError, plain
from ...core.workspace.location import Refusal
from ...core.yaml.reader import is_yaml, read_mapping
from ..shared.yacs.detection import fit_by_keys, folders_around, has_rival_keys

TELLING_KEYS = (
    "PATHS_CATALOG",
    "MODEL.WEIGHT",
    "MODEL.BACKBONE.CONV_BODY",
    "MODEL.RETINANET_ON",
    "MODEL.RPN_ONLY",
    "MODEL.FCOS_ON",
    "MODEL.ROI_BOX_HEAD.PREDICTOR",
    "MODEL.ROI_BOX_HEAD.FEATURE_EXTRACTOR",
    "MODEL.RPN.USE_FPN",
    "DATALOADER.SIZE_DIVISIBILITY",
)
_MAX_BASES = 8


def benchmark_packages(request: Request) -> list[str]:
    """The checkouts of maskrcnn-benchmark or of a fork, under whatever name, the nearest first."""
    for root in (*folders_around(request), *request.environment.folders):
        if found := sorted(glob.glob(os.path.join(glob.escape(root), "*", "config", "paths_catalog.py"))):
            return [os.path.dirname(os.path.dirname(path)) for path in found]
    return []


def _has_base_in_checkout(request: Request, document: Map) -> bool:
    """This framework has no `_BASE_`, but people try it. The base is then one of the checkout's configs."""
    path = os.path.abspath(request.target)
    for _ in range(_MAX_BASES):
        if (base := document.get("_BASE_")) is None:
            break
        try:
            path = os.path.normpath(os.path.join(os.path.dirname(path), str(plain(base))))
            document = read_mapping(request.files, path)
        except (Refusal, UnknownValueError):
            return False
        if has_rival_keys(request, document):
            return False
    return any(os.path.dirname(package) in folders_around(request) for package in benchmark_packages(request))


def _is_our_config(request: Request) -> bool:
    document = read_mapping(request.files, request.target)
    by_keys = fit_by_keys(request, document, TELLING_KEYS)
    if by_keys is not Fit.FALLBACK:
        return by_keys is Fit.YES
    return _has_base_in_checkout(request, document) if document.get("_BASE_") else bool(benchmark_packages(request))


def _is_our_program(request: Request) -> bool:
    imported = next(imported_packages(request), set[str]())
    if not imported:
        return False
    return bool(imported & {"maskrcnn_benchmark", *map(os.path.basename, benchmark_packages(request))})


def fit(request: Request) -> Fit:
    """Whether the target is a config or a program of this framework."""
    is_ours = _is_our_config(request) if is_yaml(request.target) else _is_our_program(request)
    return Fit.YES if is_ours else Fit.NO
