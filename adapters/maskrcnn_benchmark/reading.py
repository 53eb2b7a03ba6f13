"""From a target to its Setup."""

from __future__ import annotations

from ...core.adapter import Request
from ..shared.yacs.config import YacsEditor
from ..shared.yacs.setup import YACS_RULES, YacsSetup
from .checkout import read_target
from .conventions import COUNTING
from .heads import add_heads
from .rules import capitalised_class
from .splits import add_splits


def read(request: Request) -> YacsSetup:
    """Read the heads and the splits of a target."""
    config = read_target(request)
    setup = YacsSetup(
        YacsEditor(request, read_target), config=config, background=COUNTING.background, unread=list(config.unread)
    )
    if add_heads(setup, config):
        add_splits(request, setup, config)
    return setup


RULES = (*YACS_RULES, capitalised_class)
