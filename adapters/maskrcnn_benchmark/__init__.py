"""maskrcnn-benchmark and its forks. The background is index 0, and every head counts it."""

from __future__ import annotations

import os

from ...core.adapter import Fit, Request
from ...core.interpreter.program import imported_packages
from ...core.yaml.reader import is_yaml, read_mapping
from ..shared.yacs.detection import benchmark_packages, framework_of


def fit(request: Request) -> Fit:
    if is_yaml(request.target):
        is_ours = framework_of(request, read_mapping(request.files, request.target)) == "maskrcnn-benchmark"
    else:
        imported = next(imported_packages(request), set[str]())
        names = {"maskrcnn_benchmark", *map(os.path.basename, benchmark_packages(request) if imported else ())}
        is_ours = bool(names & imported)
    return Fit.YES if is_ours else Fit.NO
