"""From a target to its Setup."""

from __future__ import annotations

from ...core.adapter import Request
from ...core.space import Background, Unread
from ..shared.openmmlab import packages
from ..shared.openmmlab import rules as config_rules
from ..shared.openmmlab.checkpoints import add_checkpoint
from ..shared.openmmlab.editor import MMEditor
from ..shared.openmmlab.setup import note_unused_count, trainable_datasets
from ..shared.openmmlab.target import read_target
from .evaluator import evaluator_file
from .first_release import dataset_class_names, is_first_release
from .heads import add_heads, unrelated_keys
from .prompts import prompt_loses_class, prompt_misses_labels, prompt_not_passed
from .rotated import is_rotated
from .saved import first_release_classes, saved_classes
from .semantic import add_semantic_branch
from .setup import DetSetup
from .splits import add_splits


def read(request: Request) -> DetSetup:
    """Read the heads and the splits of a target."""
    config = read_target(request)
    stock = packages.table("mmdet", False).datasets
    known = frozenset(name for kind in ("CocoDataset", "VOCDataset") for name in stock[kind].classes or ())
    setup = DetSetup(MMEditor(request, read_target, unrelated_keys(config)), config=config, well_known_names=known)
    datasets = trainable_datasets(setup, request, "mmdet")
    is_first = is_first_release(config, request)
    if isinstance(is_first, Unread):
        setup.unread.append(is_first)
        setup.is_of_unread_kind = bool(datasets)
        return setup
    setup.census, setup.is_first_release = request.census, is_first
    setup.background = Background.FIRST if is_first else setup.background
    setup.is_rotated = any(map(is_rotated, datasets))
    add_heads(setup, datasets)
    config.machine.census = request.census  # for loaders of the user's own; the config itself was read without
    add_splits(setup, datasets)
    add_semantic_branch(setup, datasets)
    note_unused_count(setup)
    add_checkpoint(setup, request, first_release_classes if is_first else saved_classes)
    return setup


RULES = (
    *config_rules.RULES,
    evaluator_file,
    dataset_class_names,
    prompt_not_passed,
    prompt_misses_labels,
    prompt_loses_class,
)
