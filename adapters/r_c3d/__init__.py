"""R-C3D. The background is label 0 and is counted, and training reads its labels from a pickle."""

from __future__ import annotations

import os

from ...core.adapter import Fit, Request
from ...core.python.source import PythonSource
from ...core.values import descend
from ...core.yaml.reader import is_yaml, read_mapping


def fit(request: Request) -> Fit:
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
