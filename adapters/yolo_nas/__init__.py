"""YOLO-NAS, in super-gradients."""

from __future__ import annotations

from ...configs import example_folder
from ...core.adapter import Adapter, Checkout, Deferred, Demo, Discovery, Fit, ModelLoader, Request
from ...core.interpreter.program import imports
from ...core.values import Map
from ...core.yaml.reader import is_yaml, read_mapping
from .conventions import COUNTING

RECIPE_KEYS = frozenset({"training_hyperparams", "arch_params", "dataset_params", "checkpoint_params"})


def is_wrapper(document: Map) -> bool:
    """Whether a YAML file is the dataset description that training wrappers read, and not a recipe."""
    return {"Dir", "images", "labels"} <= document.entries.keys()


def _fit(request: Request) -> Fit:
    if not is_yaml(request.target):
        return Fit.YES if imports(request, "super_gradients") else Fit.NO
    document = read_mapping(request.files, request.target)
    if "defaults" not in document.entries:
        return Fit.YES if is_wrapper(document) or RECIPE_KEYS & document.entries.keys() else Fit.NO
    from .recipe import is_recipe

    return Fit.YES if is_recipe(request) else Fit.NO


_CHECKOUT = Checkout(("src/super_gradients/recipes",), stock=r"(src|notebooks|tutorials|documentation|docs)/|README")


ADAPTER = Adapter(
    "yolo-nas",
    _fit,
    Deferred(__name__, "reading:read"),
    Deferred(__name__, "rules:RULES"),
    builds_on=("torch",),
    packages=("super_gradients",),
    yaml_keys=("Dir",),
    discovery=Discovery(signs=("^Dir *:", "^defaults *:"), checkouts=(_CHECKOUT,)),
    logs=Deferred(__name__, "logs:signs"),
    counting=COUNTING,
    advice=Deferred(__name__, "advice:advise"),
    saved_classes=Deferred(__name__, "saved:saved_classes"),
    model_loaders=(ModelLoader("super_gradients.*.models.get", 4, "checkpoint_path"),),
    demo=Demo(example_folder("yolo-nas"), "train.py"),
)
