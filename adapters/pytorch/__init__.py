"""Plain PyTorch scripts. The script is the config, and its loss or its model's family decides the convention."""

from __future__ import annotations

from ...core.adapter import Fit, Request
from ...core.interpreter.program import imported_packages


def fit(request: Request) -> Fit:
    is_torch = any(level & {"torch", "torchvision", "timm"} for level in imported_packages(request))
    return Fit.FALLBACK if is_torch else Fit.NO
