"""Plain PyTorch scripts. The script is the config, and its loss or its model's family decides the convention."""

from __future__ import annotations

from ...configs import example_folder
from ...core.adapter import Adapter, Deferred, Demo, Discovery, Fit, Request
from ...core.interpreter.program import imported_packages
from .conventions import COUNTING

_PACKAGES = ("torch", "torchvision", "timm")


_TRAINING_CALLS = (("backward",), ("train_one_epoch",), ("fit", "def training_step"), ("train", "TrainingArguments"))


def _fit(request: Request) -> Fit:
    is_torch = any(level.intersection(_PACKAGES) for level in imported_packages(request))
    return Fit.FALLBACK if is_torch else Fit.NO


ADAPTER = Adapter(
    "torch",
    _fit,
    Deferred(__name__, "setup:read"),
    Deferred(__name__, "rules:RULES"),
    packages=_PACKAGES,
    discovery=Discovery(signs=(r"\.backward\(", r"\.fit\(", "train_one_epoch"), calls=_TRAINING_CALLS),
    logs=Deferred(__name__, "logs:signs"),
    counting=COUNTING,
    advice=Deferred(__name__, "advice:advise"),
    demo=Demo(example_folder("torch"), "train.py"),
)
