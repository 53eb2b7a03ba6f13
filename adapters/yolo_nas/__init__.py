"""YOLO-NAS, in super-gradients. Background is not counted, and nothing compares the count's four places."""

from __future__ import annotations

from ...core.adapter import Fit, Request
from ...core.interpreter.program import imports
from ...core.values import Map
from ...core.yaml.reader import is_yaml, read_mapping

RECIPE_KEYS = frozenset({"training_hyperparams", "arch_params", "dataset_params", "checkpoint_params"})


def is_wrapper(document: Map) -> bool:
    return {"Dir", "images", "labels"} <= document.entries.keys()


def fit(request: Request) -> Fit:
    if not is_yaml(request.target):
        return Fit.YES if imports(request, "super_gradients") else Fit.NO
    document = read_mapping(request.files, request.target)
    if "defaults" not in document.entries:
        return Fit.YES if is_wrapper(document) or RECIPE_KEYS & document.entries.keys() else Fit.NO
    from .recipe import is_recipe

    return Fit.YES if is_recipe(request) else Fit.NO
