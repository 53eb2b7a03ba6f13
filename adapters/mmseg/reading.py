"""From a target to its Setup."""

from __future__ import annotations

from ...core.adapter import Request
from ..shared.openmmlab import rules as config_rules
from ..shared.openmmlab.checkpoints import add_checkpoint
from ..shared.openmmlab.editor import MMEditor
from ..shared.openmmlab.setup import note_unused_count, trainable_datasets
from ..shared.openmmlab.target import read_target
from . import dataset_rules, loss_rules, mask_rules
from .heads import add_heads, boundary_heads
from .saved import saved_classes
from .setup import SegSetup
from .splits import add_split


def read(request: Request) -> SegSetup:
    """Read the heads and the splits of a target."""
    config = read_target(request)
    setup = SegSetup(MMEditor(request, read_target, boundary_heads(config)), config=config)
    datasets = trainable_datasets(setup, request, "mmseg")
    add_heads(setup, request, quietly=not datasets)
    config.machine.census = request.census  # for loaders of the user's own; the config itself was read without
    if setup.predicts_classes:
        for dataset in datasets:
            add_split(setup, dataset)
    note_unused_count(setup)
    add_checkpoint(setup, request, saved_classes, flag_is_needed=True)
    return setup


RULES = (*config_rules.RULES, *dataset_rules.RULES, *mask_rules.RULES, *loss_rules.RULES)
