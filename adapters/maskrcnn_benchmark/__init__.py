"""maskrcnn-benchmark and its forks. The background is index 0, and every head counts it."""

from __future__ import annotations

import os

from ...core.adapter import Adapter, Fit, Request
from ...core.python.program import imported_packages
from ...core.yaml.reader import is_yaml, read_mapping
from ..yacs.config import YacsEditor
from ..yacs.detection import benchmark_packages, framework_of
from ..yacs.setup import RULES, YacsSetup
from .checkout import read_target
from .heads import add_heads
from .rules import capitalised_class
from .splits import add_splits


def fit(request: Request) -> Fit:
    if is_yaml(request.target):
        is_ours = framework_of(request, read_mapping(request.files, request.target)) == "maskrcnn-benchmark"
    else:
        imported = next(imported_packages(request), set[str]())
        names = {"maskrcnn_benchmark", *map(os.path.basename, benchmark_packages(request) if imported else ())}
        is_ours = bool(names & imported)
    return Fit.YES if is_ours else Fit.NO


def read(request: Request) -> YacsSetup:
    config = read_target(request)
    setup = YacsSetup(YacsEditor(request, read_target), config=config, first_index=1, unread=list(config.unread))
    if add_heads(setup, config):
        add_splits(setup, config)
    return setup


ADAPTER = Adapter("maskrcnn-benchmark", fit, read, (*RULES, capitalised_class))
