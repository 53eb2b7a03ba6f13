"""From a target to its Setup."""

from __future__ import annotations

from ...core.adapter import Request
from ..shared.yacs.config import YacsEditor
from ..shared.yacs.setup import YACS_RULES
from .heads import add_heads
from .rules import keypoint_count, only_class_and_void, predictor_count_differs, preset_names_differ
from .setup import D2Setup
from .target import read_target


def read(request: Request) -> D2Setup:
    """Read the heads and the splits of a target."""
    config = read_target(request)
    setup = D2Setup(YacsEditor(request, read_target), config=config, run=config.run, unread=list(config.unread))
    setup.missing += dict.fromkeys(config.missing)
    add_heads(setup)
    return setup


RULES = (*YACS_RULES, preset_names_differ, only_class_and_void, keypoint_count, predictor_count_differs)
