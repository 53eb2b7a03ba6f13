"""Classification: the classes are the folders under `train`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...core.adapter import Request
from ...core.census import Id
from ...core.evidence import Evidence, Stage, rule
from ...core.findings import Finding
from ...core.numbering import Select
from ...core.readers.folders import ClassFolders
from ...core.rules.spelling import is_misspelling
from ...core.space import Count, Names, Role, Setting, Setup, Split
from ...core.workspace.location import Location, display_path
from ...core.workspace.wording import counted, quoted
from .class_folders import folder_names
from .command import YoloCommand
from .data_file import IMAGE_SUFFIXES

_VALIDATION = ("val", "validation", "valid", "test")
_OUT_OF_BOUNDS = 'validation stops with "Target ... is out of bounds"'


def _overflow(indices: Sequence[int], size: int) -> str:
    return _OUT_OF_BOUNDS


def add_class_folders(setup: Setup, request: Request, command: YoloCommand, root: str, single_class: bool) -> None:
    """Without `train`, the trainer splits the folder itself."""
    training = os.path.join(root, "train") if os.path.isdir(os.path.join(root, "train")) else root
    by_name = command.version >= (8, 4) and not command.root
    source = ClassFolders(training, IMAGE_SUFFIXES, matched_by_name=by_name)
    ours = folder_names(training)
    setup.splits.append(Split(Role.TRAIN, display_path(training), None, source))
    if ours:
        setup.counts.append(Count(Setting(("nc",), 1 if single_class else len(ours)), _overflow, ""))
    paths = (os.path.join(root, name) for name in _VALIDATION if training != root)
    if validation := next(filter(os.path.isdir, paths), None):
        split = Split(
            Role.VALIDATION,
            display_path(validation),
            None,
            replace(source, root=validation),
            extra_crash=_OUT_OF_BOUNDS,
        )
        theirs = folder_names(validation)
        if by_name and set(ours) & set(theirs):
            table: dict[Id, Id] = {index: ours.index(name) for index, name in enumerate(theirs) if name in ours}
            split = replace(split, steps=(Select(table),))
        setup.splits.append(split)
    if single_class:
        one = Names(("item",), Setting(("single_cls",), True), repairable=False)
        setup.splits[:] = [
            replace(s, names=one, steps=(Select(dict.fromkeys(range(10_000), 0)),)) for s in setup.splits
        ]


@rule(Stage.SPLITS)
def val_class_unknown(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A class folder of the validation set has no folder of the same name under `train`.

    Folders are matched by their exact names, so its pictures are skipped with one line in the log.

    There is no repair: rename the folder, or add the class to the training set.
    """
    ours = evidence.names.values if evidence.names else ()
    for reading in (reading for reading in evidence.readings if isinstance(reading.source, ClassFolders)):
        skipped = [c for c in reading.census.categories if c.id in reading.indices and reading.indices[c.id] is None]
        if skipped := [category for category in skipped if not category.name.startswith((".", "__"))]:
            near = [name for name in ours if any(is_misspelling(name, category.name) for category in skipped)]
            total, path = reading.tally(category.id for category in skipped).count, display_path(reading.source.where)
            yield Finding(
                "error",
                f"{path} has the class {quoted(category.name for category in skipped)}, which the training set lacks",
                [
                    f"validation skips {counted(total, 'picture')}",
                    f"the training set spells it {quoted(near)}"
                    if near
                    else "add the class to the training set, or remove it",
                ],
                [Location(f"{path}/{category.name}") for category in skipped],
            )
