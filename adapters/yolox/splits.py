"""From the datasets that an Exp makes to splits."""

from __future__ import annotations

import os
from dataclasses import replace

from ...core.numbering import NamePosition
from ...core.readers.coco import CocoFile
from ...core.readers.voc import VocFiles
from ...core.rules.spelling import folded
from ...core.space import Names, Role, Split, Unread, unread_labels
from ...core.values import Unknown, UnknownValueError, Value, items_of, pairs_of, plain
from ...core.workspace.location import display_path
from ...core.workspace.wording import quoted
from .config import VOC_CLASSES
from .conventions import ON_COCO_TRAINING, ON_COCO_VALIDATION, ON_VOC, STOCK_VOC_CLASSES, IdRank
from .datasets import Dataset, datasets_in
from .label_code import column_changed_in
from .package import NO_PACKAGE, is_stand_in
from .session import Training
from .setup import YoloxSetup


def _coco_split(role: Role, source: CocoFile) -> Split:
    on = ON_COCO_TRAINING if role is Role.TRAIN else ON_COCO_VALIDATION
    return Split(role, os.path.basename(source.path), None, source, (IdRank(),), on)


def _voc_names(setup: YoloxSetup, table: Value) -> Names:
    """The names in the order of their indices. Raises UnknownValueError."""
    listed, indices = setup.config.setting(VOC_CLASSES), pairs_of(plain(table)) or {}
    values = tuple(listed.value if isinstance(listed.value, str) else items_of(listed.value) or ())
    if indices == {name: index for index, name in enumerate(values)}:
        return Names(tuple(map(str, values)), listed, stock=values == STOCK_VOC_CLASSES, repairable=False)
    if sorted(indices.values(), key=str) != sorted(range(len(indices)), key=str):
        raise UnknownValueError(Unknown("class_to_ind does not number its names from 0, one by one", table.origin))
    values = tuple(map(str, sorted(indices, key=indices.__getitem__)))
    return Names(values, replace(setup.config.describe(("class_to_ind",), table), value=values), repairable=False)


def _may_assume_stock(setup: YoloxSetup, source: VocFiles) -> bool:
    """Without the package, its list is taken to be unchanged only if the count and the labels speak for that."""
    census = setup.config.run.request.census(source)
    is_pascal = all(folded(str(name)) in STOCK_VOC_CLASSES for name in (census.ids if census else ()))
    return is_pascal and setup.num_classes == len(STOCK_VOC_CLASSES)


def _voc_split(setup: YoloxSetup, role: Role, source: VocFiles, table: Value | None) -> Split:
    key = display_path(source.stem_list or source.folder)
    names = _voc_names(setup, table or Unknown("its transform has no class_to_ind"))
    listed = setup.config.get(*VOC_CLASSES)
    if names.stock and listed and is_stand_in(listed.origin):
        if not _may_assume_stock(setup, source):
            raise UnknownValueError(Unknown(NO_PACKAGE))
        setup.unread.append(Unread("the yolox package was not found, so its stock VOC_CLASSES was assumed", (), False))
    return Split(role, key, names, source, (NamePosition(names.values),), ON_VOC)


def _split(setup: YoloxSetup, role: Role, dataset: Dataset | Unknown) -> Split | Unknown:
    if isinstance(dataset, Unknown):
        return dataset
    if isinstance(dataset.source, CocoFile):
        return _coco_split(role, dataset.source)
    try:
        return _voc_split(setup, role, dataset.source, dataset.table)
    except UnknownValueError as gap:
        return gap.unknown


def _leave_out_idle_tail(setup: YoloxSetup) -> None:
    """Categories without labels that come after all the others need no output."""
    size, census_of = setup.num_classes, setup.config.run.request.census
    opened = [split for split in setup.splits if split.role is not Role.TEST]
    censuses = [census_of(split.source) if isinstance(split.source, CocoFile) else None for split in opened]
    if size is None or size < 1 or not all(census and census.complete for census in censuses):
        return
    tails = [(IdRank().kept(census), census) for census in censuses if census]
    if any(category.id in census.ids for kept, census in tails for category in kept[size:]):
        return
    for split, (kept, _) in zip(opened, tails, strict=True):
        step = IdRank(skip_ids=tuple(category.id for category in kept[size:]))
        setup.splits[setup.splits.index(split)] = replace(split, steps=(step,))
    if idle := [category.name for category in tails[0][0][size:]] if tails else None:
        message = f"num_classes leaves out {quoted(idle)}; that is sound as long as nothing has that label"
        setup.unread.append(Unread(message, setup.counts[0].setting.locate(), matters=False))


def add_splits(setup: YoloxSetup, training: Training) -> None:
    """Add the datasets that training and validation open, and the test set if it is there."""
    run = setup.config.run
    own = [
        source for source in (run.program.source, *run.machine.sources) if source and not run.package.holds(source.path)
    ]
    doubt = column_changed_in(own)
    for role, feed in training.feeds.items():
        for dataset in datasets_in(feed):
            split = doubt or _split(setup, role, dataset)
            if role is Role.TEST:
                is_new = isinstance(split, Split) and all(split.source != other.source for other in setup.splits)
                if is_new and isinstance(split, Split) and split.source and os.path.exists(split.source.where):
                    setup.splits.append(split)
            elif isinstance(split, Split):
                setup.splits.append(split)
            else:
                origin = setup.config.place_for(()) if is_stand_in(split.origin) else split.origin
                setup.splits.append(Split(role, "the Exp's dataset", None, steps=(IdRank(),)))
                setup.unread.append(unread_labels(role, f"the {role.value} labels", Unknown(split.reason, origin)))
    _leave_out_idle_tail(setup)


def is_voc(training: Training) -> bool:
    """Whether an Exp validates on VOC files."""
    feed = training.feeds.get(Role.VALIDATION)
    return any(
        isinstance(one, Dataset) and isinstance(one.source, VocFiles) for one in (datasets_in(feed) if feed else ())
    )
