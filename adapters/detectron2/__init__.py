"""Detectron2. The count leaves the background out, and the index equal to the count is the background."""

from __future__ import annotations

from ...core.adapter import Adapter, Fit, Request
from ...core.python.program import imports
from ...core.yaml.reader import is_yaml, read_mapping
from ..yacs.config import YacsEditor
from ..yacs.detection import framework_of
from ..yacs.setup import RULES
from .heads import add_heads
from .rules import keypoint_count, predictor_count_differs, preset_names_differ
from .setup import D2Setup
from .target import read_target


def fit(request: Request) -> Fit:
    if is_yaml(request.target):
        is_ours = framework_of(request, read_mapping(request.files, request.target)) == "detectron2"
    else:
        is_ours = imports(request, "detectron2")
    return Fit.YES if is_ours else Fit.NO


def read(request: Request) -> D2Setup:
    config = read_target(request)
    setup = D2Setup(YacsEditor(request, read_target), config=config, run=config.run, unread=list(config.unread))
    setup.missing += dict.fromkeys(config.missing)
    add_heads(setup)
    return setup


ADAPTER = Adapter("detectron2", fit, read, (*RULES, preset_names_differ, keypoint_count, predictor_count_differs))
