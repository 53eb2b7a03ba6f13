"""The semantic branch of HTC and SCNet, which learns from masks and has a class space of its own."""

from __future__ import annotations

from collections.abc import Sequence

from ...core.readers.masks import MaskFiles
from ...core.space import Count, Role, Setup, Split
from ..shared.heads import TARGET_OUT_OF_BOUNDS
from ..shared.openmmlab.datasets import Dataset
from .conventions import SURPLUS
from .setup import DetSetup

_HEAD = ("model", "roi_head", "semantic_head")
_STOCK_CLASSES, _IGNORE = 183, 255


def _split(setup: DetSetup, dataset: Dataset) -> Split | None:
    config = dataset.config
    folder = dataset.argument("seg_prefix") if config.old else dataset.argument("data_prefix", "seg")
    root, suffix = dataset.argument("data_root"), dataset.argument("seg_map_suffix", default=".png")
    if dataset.opaque or not setup.can_find(dataset, folder, root, suffix):
        return Split(dataset.role, dataset.key, None)
    if not isinstance(folder.value, str):
        return None
    path, ending = config.path(root.value, folder.value), str(suffix.value or ".png")
    return Split(dataset.role, folder.key, None, MaskFiles(path, ending, path, ending))


def add_semantic_branch(setup: DetSetup, datasets: Sequence[Dataset]) -> None:
    """Add the branch as a further class space, if the model has one. Only training reads its masks."""
    config = setup.config
    if not setup.counts or config.get(*_HEAD) is None:
        return
    size = config.setting((*_HEAD, "num_classes"), _STOCK_CLASSES)
    ignore = config.setting((*_HEAD, "loss_seg", "ignore_index"), _IGNORE)
    splits = [split for dataset in datasets if dataset.role is Role.TRAIN and (split := _split(setup, dataset))]
    if splits and setup.is_whole(size):
        count = Count(size, TARGET_OUT_OF_BOUNDS, SURPLUS, may_be_larger=True, ignore=ignore)
        setup.others = (*setup.others, Setup(setup.editor, [count], splits=splits))
