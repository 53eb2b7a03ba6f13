"""R-C3D, whose training reads its labels from a pickle."""

from __future__ import annotations

import os

from ...configs import example_folder
from ...core.adapter import Adapter, Deferred, Demo, Discovery, Fit, Request
from ...core.python.source import PythonSource
from ...core.values import descend
from ...core.yaml.reader import is_yaml, read_mapping
from .conventions import COUNTING


def _fit(request: Request) -> Fit:
    if is_yaml(request.target):
        document = read_mapping(request.files, request.target)
        is_ours = bool(descend(document, ("TRAIN",))) and os.path.isfile(request.files.path("trainval_net.py"))
    elif request.target.endswith(".py"):
        source = PythonSource(request.target, request.files.read(request.target))
        source.allow_dialects()
        is_ours = any(name.startswith("model.tdcnn") for name in source.imports())
    else:
        is_ours = False
    return Fit.YES if is_ours else Fit.NO


ADAPTER = Adapter(
    "r-c3d",
    _fit,
    Deferred(__name__, "setup:read"),
    Deferred(__name__, "rules:RULES"),
    builds_on=("torch",),
    discovery=Discovery(signs=("NUM_CLASSES", r"\.backward\(")),
    logs=Deferred(__name__, "logs:signs"),
    counting=COUNTING,
    advice=Deferred(__name__, "advice:advise"),
    demo=Demo(example_folder("r-c3d"), "trainval_net.py"),
)
