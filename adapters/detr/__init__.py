"""The original DETR, and the forks that keep its `SetCriterion`, such as Deformable DETR."""

from __future__ import annotations

import re

from ...configs import example_folder
from ...core.adapter import Adapter, Checkout, Deferred, Demo, Discovery, Fit, Request
from ...core.interpreter.program import imported_packages, is_program, own_sources, program_source
from .conventions import COUNTING, CRITERION

_MAY_TRAIN = re.compile(rf"{CRITERION}|criterion, *\w*post_?process")
_IMPORT = re.compile(rf"^from [\w.]*\bdetr import .*\b{CRITERION}\b", re.MULTILINE)
_DEFINITION = re.compile(rf"^class {CRITERION}\b", re.MULTILINE)


def _fit(request: Request) -> Fit:
    """Other frameworks' projects copy the criterion too, but train through their own package."""
    if not is_program(request.target) or not _MAY_TRAIN.search(program_source(request, request.target).code):
        return Fit.NO
    foreign = {package for rival in request.rivals if rival.builds_on for package in rival.packages}
    if foreign & next(imported_packages(request)):
        return Fit.NO
    is_defined = any(_DEFINITION.search(source.code) for level in own_sources(request) for source in level)
    return Fit.YES if is_defined or _IMPORT.search(program_source(request, request.target).code) else Fit.NO


_CHECKOUT = Checkout(("models/detr.py", "models/deformable_detr.py"), stock=r"d2/|run_with_submitit\.py|hubconf\.py")


ADAPTER = Adapter(
    "detr",
    _fit,
    Deferred(__name__, "reading:read"),
    Deferred(__name__, "reading:RULES"),
    builds_on=("torch",),
    discovery=Discovery(
        signs=("train_one_epoch",), calls=(("train_one_epoch",), ("backward",)), checkouts=(_CHECKOUT,)
    ),
    evaluation_flags=("--eval",),
    logs=Deferred(__name__, "logs:signs"),
    counting=COUNTING,
    advice=Deferred(__name__, "advice:advise"),
    saved_classes=Deferred(__name__, "saved:saved_classes"),
    demo=Demo(example_folder("detr"), "main.py"),
)
