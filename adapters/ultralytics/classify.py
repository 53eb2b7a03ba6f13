"""Classification: the classes are the folders under `train`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...core.census import Category, Id
from ...core.effects import Overflow, SplitEffects
from ...core.evidence import Evidence, ScannedSplit, Stage, rule
from ...core.findings import Finding
from ...core.numbering import Select
from ...core.readers.folders import ClassFolders
from ...core.rules.spelling import is_near
from ...core.space import Count, Names, Role, Setting, Setup, Split
from ...core.workspace.location import Location, display_path
from ...core.workspace.wording import counted, quoted
from ..shared.heads import TARGET_OUT_OF_BOUNDS_IN_VALIDATION
from . import releases
from .class_folders import folder_names
from .command import YoloCommand
from .conventions import NO_SURPLUS
from .data_file import IMAGE_SUFFIXES

_VALIDATION = ("val", "validation", "valid", "test")


def _validation_split(training: ClassFolders, folder: str) -> Split:
    on = SplitEffects(extra_class=TARGET_OUT_OF_BOUNDS_IN_VALIDATION)
    split = Split(Role.VALIDATION, display_path(folder), None, replace(training, root=folder), on=on)
    ours, theirs = folder_names(training.root), folder_names(folder)
    table: dict[Id, Id] = {index: ours.index(name) for index, name in enumerate(theirs) if name in ours}
    return replace(split, steps=(Select(table),)) if training.matched_by_name and table else split


def add_class_folders(setup: Setup, command: YoloCommand, root: str, single_class: bool) -> None:
    """Add the splits of a classification dataset. Without `train`, the trainer splits the folder itself."""
    training = os.path.join(root, "train") if os.path.isdir(os.path.join(root, "train")) else root
    source = ClassFolders(training, IMAGE_SUFFIXES, matched_by_name=command.has(releases.MATCHES_FOLDERS_BY_NAME))
    setup.splits.append(Split(Role.TRAIN, display_path(training), None, source))
    if classes := len(folder_names(training)):
        overflow = Overflow(TARGET_OUT_OF_BOUNDS_IN_VALIDATION)
        setup.counts.append(Count(Setting(("nc",), 1 if single_class else classes), overflow, NO_SURPLUS))
    validation = next(filter(os.path.isdir, (os.path.join(root, name) for name in _VALIDATION)), None)
    if validation and training != root:
        setup.splits.append(_validation_split(source, validation))
    if single_class:
        one = Names(("item",), Setting(("single_cls",), True), repairable=False)
        steps = (Select(dict.fromkeys(range(10_000), 0)),)
        setup.splits[:] = [replace(split, names=one, steps=steps) for split in setup.splits]


def _skipped_folders(reading: ScannedSplit) -> list[Category]:
    skipped = {raw for raw, index in reading.indices.items() if index is None}
    return [c for c in reading.census.categories if c.id in skipped and not c.name.startswith((".", "__"))]


def _unknown_classes(reading: ScannedSplit, skipped: list[Category], trained: Sequence[str]) -> Finding:
    near = [name for name in trained if any(is_near(name, category.name) for category in skipped)]
    total, path = reading.tally(category.id for category in skipped).count, display_path(reading.source.where)
    advice = f"rename the folder to {quoted(near)}, as in the training set"
    advice = advice if near else "add the class to the training set, or remove its folder"
    return Finding(
        "error",
        f"{path} has the class {quoted(category.name for category in skipped)}, which the training set lacks",
        [f"validation skips {counted(total, 'picture')}", advice],
        [Location(f"{path}/{category.name}") for category in skipped],
    )


@rule(Stage.SPLITS)
def val_class_unknown(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A class folder of the validation set has no folder of the same name under `train`.

    Folders are matched by their exact names, so its pictures are skipped with one line in the log.

    There is no repair: rename the folder, or add the class to the training set.
    """
    for reading in evidence.readings:
        if isinstance(reading.source, ClassFolders) and (skipped := _skipped_folders(reading)):
            yield _unknown_classes(reading, skipped, evidence.names.values if evidence.names else ())
