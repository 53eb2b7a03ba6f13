"""The datasets of mmrotate (datasets/dota.py, dior.py, hrsc.py). Its heads count as MMDetection's do."""

from __future__ import annotations

from dataclasses import replace

from ...core.effects import Effect, Outcome, SplitEffects, crash
from ...core.numbering import NamePosition
from ...core.readers import dota
from ...core.readers.voc import VocFiles
from ...core.space import Names, Split
from ...core.values import Unknown, one_or_many
from ..shared.openmmlab import packages
from ..shared.openmmlab.datasets import Dataset, names_of
from .dota_loading import SKIPPED, TAKEN, UNLISTED, UPPER_CASE, DotaLoading, dota_loading
from .setup import DetSetup

_UNKNOWN_NAME = "loading the dataset stops with a {} at the first name that the class list lacks"
_ROW_FORM = 'a row must read "x1 y1 x2 y2 x3 y3 x4 y4 name difficulty", as in "10 10 90 10 90 50 10 50 ship 0"'
_REMEDIES = {
    dota.BLANK: "delete the blank lines",
    dota.HEADING: "delete these lines, or train on what mmrotate's tools/data/dota/split/img_split.py writes",
    dota.BYTE_ORDER_MARK: "save the files as UTF-8 without the mark",
    dota.BAD_DIFFICULTY: "write - or _ in place of a space in a name, and 0 for the difficulty",
}


def is_rotated(dataset: Dataset) -> bool:
    """Whether the dataset is, or derives from, one of mmrotate's."""
    return dataset.stock.loader in ("DOTADataset", "DIORDataset", "HRSCDataset")


def is_namesake(setup: DetSetup, dataset: Dataset) -> bool:
    """Whether only its name is mmrotate's. Forks of MMDetection have such classes, which read JSON or pickles."""
    is_document = str(dataset.argument("ann_file").value).endswith((".json", ".pkl"))
    return is_rotated(dataset) and not dataset.own_loader and (setup.is_first_release or is_document)


def _with_loading(split: Split, names: Names, loading: DotaLoading) -> Split:
    fates = loading.fates
    source = dota.DotaFiles(
        loading.folder,
        skips=tuple(fault for fault in (dota.BLANK, dota.HEADING) if fates[fault] == SKIPPED),
        takes=tuple(fault for fault, fate in fates.items() if fate == TAKEN),
        lowers_names=fates[UPPER_CASE] == TAKEN,
    )
    bad_rows = {dota.NOT_UTF8: crash("loading the dataset stops with a UnicodeDecodeError; save the files as UTF-8")}
    for fault, fate in fates.items():
        remedy = _REMEDIES.get(fault, _ROW_FORM)
        error = f"{fate} or KeyError" if fault == dota.BAD_DIFFICULTY else fate  # half a name may be looked up first
        skipped = Effect(Outcome.DROPPED, f"training runs, but leaves such rows out without a message; {remedy}")
        bad_rows[fault] = skipped if fate == SKIPPED else crash(f"loading the dataset stops with {error}; {remedy}")
    on = SplitEffects(None if fates[UNLISTED] == SKIPPED else crash(_UNKNOWN_NAME.format(fates[UNLISTED])))
    return replace(split, names=names, source=source, steps=(NamePosition(names.values),), on=on, bad_rows=bad_rows)


def dota_splits(setup: DetSetup, dataset: Dataset, split: Split) -> list[Split] | None:
    """A split for each folder of DOTA labels. None if the dataset has other labels, or hides them."""
    root, listed = dataset.argument("data_root"), dataset.argument("ann_file")
    if (dataset.opaque and not dataset.own_loader) or root.unknown or listed.unknown or not listed.value:
        return None
    folders = [dataset.config.path(root.value, name) for name in one_or_many(listed.value)]
    loading = dota_loading(dataset, folders[0]) if len(folders) == 1 or not dataset.own_loader else None
    if isinstance(loading, Unknown):
        setup.note_opaque(dataset, loading)
        return [split]
    names = loading and names_of(replace(dataset, hides_names=False), [])
    if not loading or not names:
        return None
    dataset.hides_names = False  # the loader was seen to go by them
    loadings = [loading._replace(folder=folder) for folder in folders] if folders[1:] else [loading]
    return [_with_loading(split, replace(names, things=len(names.values)), one) for one in loadings]


def dior_splits(setup: DetSetup, dataset: Dataset, split: Split, lists: list[str]) -> list[Split]:
    """DIOR's XML files have the names where VOC's have them."""
    subfolder = dataset.argument("ann_subdir", default="Annotations/Oriented Bounding Boxes/")
    if not split.names or not setup.can_find(dataset, subfolder):
        return [split]
    folder = dataset.config.path(dataset.argument("data_root").value, subfolder.value)
    split = replace(split, on=SplitEffects(crash(_UNKNOWN_NAME.format("KeyError"))))
    steps = (NamePosition(split.names.values if split.names else ()),)
    return [replace(split, source=VocFiles(folder, listing, lowers_names=True), steps=steps) for listing in lists]


def hrsc_names(dataset: Dataset) -> Names | None:
    """Every ship gets index 0 unless `classwise` is set, whatever the class list says."""
    classwise = dataset.argument("classwise", default=False)
    if classwise.unknown or dataset.own_loader:
        return None
    kinds = packages.table("mmdet", False).datasets["HRSCDataset"].classes or []
    values = tuple(kinds if classwise.value else kinds[:1])
    return Names(values, classwise, stock=True, things=len(values), repairable=False)
