"""RF-DETR, in the rfdetr package."""

from __future__ import annotations

from ...configs import example_folder
from ...core.adapter import Adapter, Checkout, Deferred, Demo, Discovery, Fit, Request
from ...core.interpreter.program import imports, own_sources
from .conventions import COUNTING, PACKAGES


def _fit(request: Request) -> Fit:
    """A script may only predict with it, and train something else."""
    if not any(imports(request, package) for package in PACKAGES):
        return Fit.NO
    sources = [source for level in own_sources(request) for source in level if ".train" in source.code]
    if not sources:
        return Fit.NO
    return Fit.YES if any("dataset_dir" in source.code for source in sources) else Fit.FALLBACK


_CHECKOUT = Checkout(("rfdetr/detr.py", "src/rfdetr/detr.py"), stock=r"(src/)?rfdetr/|docs/|README")


ADAPTER = Adapter(
    "rf-detr",
    _fit,
    Deferred(__name__, "reading:read"),
    Deferred(__name__, "rules:RULES"),
    builds_on=("torch", "detr"),
    packages=PACKAGES,
    discovery=Discovery(signs=("RFDETR",), calls=(("train",),), checkouts=(_CHECKOUT,)),
    logs=Deferred(__name__, "logs:signs"),
    counting=COUNTING,
    advice=Deferred(__name__, "advice:advise"),
    saved_classes=Deferred(__name__, "saved:saved_classes"),
    demo=Demo(example_folder("rf-detr"), "train.py"),
)
