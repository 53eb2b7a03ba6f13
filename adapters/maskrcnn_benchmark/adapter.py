"""The adapter. It lies apart from `fit`, so that detection need not import all of it."""

from __future__ import annotations

from ...core.adapter import Adapter, Request
from ..shared.yacs.config import YacsEditor
from ..shared.yacs.setup import RULES, YacsSetup
from . import fit
from .checkout import read_target
from .heads import add_heads
from .rules import capitalised_class
from .splits import add_splits


def read(request: Request) -> YacsSetup:
    config = read_target(request)
    setup = YacsSetup(YacsEditor(request, read_target), config=config, first_index=1, unread=list(config.unread))
    if add_heads(setup, config):
        add_splits(setup, config)
    return setup


ADAPTER = Adapter("maskrcnn-benchmark", fit, read, (*RULES, capitalised_class))
