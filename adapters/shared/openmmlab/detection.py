"""Whether a target may be OpenMMLab's at all. Only then is it read as a config."""

from __future__ import annotations

import os

from ....core.adapter import Fit, Request
from ....core.interpreter.program import imported_packages, is_program, program_source
from ....core.yaml.reader import is_yaml, read_mapping

_TRAINERS = frozenset({"torch", "torchvision", "timm", "detectron2", "ultralytics", "super_gradients"})
_KEYS = frozenset({"_base_", "model", "train_dataloader", "val_dataloader", "test_dataloader"})


def _is_foreign(request: Request) -> bool:
    """Saves reading another framework's target as a config."""
    if os.path.isdir(request.target):
        return True
    if is_yaml(request.target):
        return not read_mapping(request.files, request.target).entries.keys() & _KEYS
    if not is_program(request.target) or "_base_" in program_source(request, request.target).text.split():
        return False
    imported = {name for level in imported_packages(request) for name in level}
    return not any(name.startswith("mm") and name != "mmap" for name in imported) and bool(imported & _TRAINERS)


def fit(toolkit: str, request: Request) -> Fit:
    if not os.path.isdir(request.target) and not request.target.lower().endswith(
        (".py", ".ipynb", ".json", ".yaml", ".yml")
    ):
        request.files.read(request.target)
        return Fit.NO
    if _is_foreign(request):
        return Fit.NO
    from .toolkit import fit as fit_of_config

    return fit_of_config(toolkit, request)
