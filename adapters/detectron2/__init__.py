"""Detectron2. The count leaves the background out, and the index equal to the count is the background."""

from __future__ import annotations

from ...core.adapter import Fit, Request
from ...core.interpreter.program import imports
from ...core.yaml.reader import is_yaml, read_mapping
from ..shared.yacs.detection import framework_of


def fit(request: Request) -> Fit:
    if is_yaml(request.target):
        is_ours = framework_of(request, read_mapping(request.files, request.target)) == "detectron2"
    else:
        is_ours = imports(request, "detectron2")
    return Fit.YES if is_ours else Fit.NO
