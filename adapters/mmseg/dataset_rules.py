"""Faults in a dataset's names and palette (BaseSegDataset.get_label_map and _update_palette)."""

from __future__ import annotations

import colorsys
from collections.abc import Iterator, Sequence
from itertools import groupby

from ...core.changes import Assign, Repair
from ...core.evidence import Evidence, Rule, ScannedSplit, Stage, rule
from ...core.findings import Finding, Trust
from ...core.numbering import Lookup
from ...core.rules.names import set_names
from ...core.rules.spelling import is_misspelling
from ...core.space import Names, Role, Split, locate_all
from ...core.values import Address, Const, as_lists, dotted, items_of, one_or_many
from ...core.workspace.wording import counted, listed, quoted
from ..shared.openmmlab.datasets import Dataset
from .setup import SegSetup
from .splits import type_names

_GENERIC_DEFAULTS = {"img_suffix": ".jpg", "seg_map_suffix": ".png", "reduce_zero_label": False}


def _use_generic_type(setup: SegSetup, datasets: list[Dataset], is_guess: bool) -> Iterator[Repair]:
    """The generic type has no names of its own, and so no mapping. What the old type supplied is written out."""
    config = setup.config
    generic = "CustomDataset" if config.old else "BaseSegDataset"
    for carried in (_GENERIC_DEFAULTS, ("img_suffix", "seg_map_suffix")):
        changes: list[Assign] = []
        for dataset in datasets:
            has_scope = isinstance(config.get(*dataset.address, "type"), Const) or config.get("default_scope")
            changes.append(Assign((*dataset.address, "type"), generic if has_scope else f"mmseg.{generic}"))
            for setting in (dataset.argument(key) for key in carried):
                if not setting.written and setting.value not in (None, _GENERIC_DEFAULTS[str(setting.address[-1])]):
                    changes.append(Assign(setting.address, setting.value))
        if not any(dataset.own_classes for dataset in datasets):
            yield Repair(f"use {generic}, with the file suffixes of {datasets[0].stock_name}", tuple(changes), is_guess)


def _renamed(setup: SegSetup) -> list[tuple[Dataset, Split, Names, tuple[str, ...]]]:
    """The datasets whose config gives other names than their class has."""
    return [
        (dataset, split, split.names, original)
        for dataset, split in setup.datasets
        if split.names and split.steps and (original := type_names(dataset)) and split.names.values != original
    ]


def _respelling(
    evidence: Evidence[SegSetup], names: Names, foreign: list[str], original: Sequence[str]
) -> list[Repair]:
    """The repair for foreign names that are all slips, unless the masks are numbered by the user's own list."""
    near = {name: meant for name in foreign for meant in original if is_misspelling(name, meant)}
    values = {value for reading in evidence.readings for value in reading.census.ids} - {255}
    if len(near) != len(foreign) or (evidence.all_read and values <= set(range(len(names.values) + 1))):
        return []
    respelt = set_names(evidence.setup, names, [near.get(name, name) for name in names.values], near)
    return [Repair(f"write {quoted(near.values())} in the class list", respelt, not evidence.all_read)]


@rule(Stage.NAMES, needs=Trust.NAMES)
def names_outside_dataset_type(evidence: Evidence[SegSetup]) -> Iterator[Finding]:
    """The config gives new class names to a dataset type that has its own.

    On such a type, `classes` may only pick some of the type's names. Any other name stops training with "is not a
    subset of classes".

    Safe repair: use the generic type with the same file suffixes; or, if the masks do hold the type's numbering and a
    name is only misspelt, correct it.
    """
    setup = evidence.setup
    wrong = [item for item in _renamed(setup) if not set(item[2].values) <= set(item[3])]
    if not wrong:
        return
    dataset, _, names, original = wrong[0]
    foreign = [name for name in names.values if name not in original]
    repairs = _respelling(evidence, names, foreign, original) or list(
        _use_generic_type(setup, [item[0] for item in wrong], is_guess=False)
    )
    yield Finding(
        "warning" if dataset.role is Role.TEST else "error",
        f"{names.setting} has {quoted(foreign)}, which is not among the built-in names of "
        f"{setup.config.type_of(*dataset.address)}",
        [
            'building the dataset stops with "is not a subset of classes"',
            "for your own classes, use the generic dataset type (BaseSegDataset; CustomDataset in 0.x)",
        ],
        [*names.setting.locate(), *setup.config.setting((*dataset.address, "type")).locate()],
        repairs,
        spoils=Trust.NAMES,
    )


def _discarded_value(reading: ScannedSplit, classes: int) -> int | None:
    """The first pixel value that is ignored, if the masks hold just 0 to `classes` - 1 and some class gets none."""
    numbers = set(range(classes))
    if reading.census.ids.keys() - {255} != numbers or numbers <= set(reading.indices.values()):
        return None
    return next(
        (int(value) for value, index in reading.indices.items() if index == 255 and value in numbers and value), None
    )


@rule(Stage.VALUES, needs=Trust.NAMES | Trust.IDS)
def subset_discards_labels(evidence: Evidence[SegSetup]) -> Iterator[Finding]:
    """The masks are numbered by your class list, but the dataset type reads them by its own.

    When all your names happen to be among a built-in type's, the list counts as a subset. Pixel values are then looked
    up in the type's numbering, so your labels are ignored or swapped, without a message.

    Unsafe repair: use the generic type.
    """
    if not evidence.all_read:
        return
    renamed = _renamed(evidence.setup)
    for dataset, split, names, original in renamed:
        reading = evidence.reading_of(split)
        if reading is None or split.role is not Role.TRAIN or not split.step(Lookup):
            continue
        if value := _discarded_value(reading, len(names.values)):
            yield Finding(
                "error",
                f"the masks hold 0 to {len(names.values) - 1}, but the dataset type reads them as its own classes",
                [
                    f"pixel value {value} is your {names.values[value]!r}, but is taken for {original[value]!r}",
                    "training runs, and ignores these pixels",
                ],
                [*names.setting.locate(), *evidence.setup.config.setting((*dataset.address, "type")).locate()],
                list(_use_generic_type(evidence.setup, [item[0] for item in renamed], is_guess=True)),
                spoils=Trust.IDS,
            )
            return


def _more_colours(palette: list[object], size: int) -> list[object]:
    taken = as_lists(palette)
    hues = (colorsys.hsv_to_rgb(step * 0.618 % 1, 0.8, 1 - step % 3 * 0.2) for step in range(2 * size))
    fresh = [colour for hue in hues if (colour := [round(255 * level) for level in hue]) not in taken]
    return [*palette, *fresh][:size]


def _palette_fits(dataset: Dataset, split: Split, names: Names) -> bool:
    palette = names.palette
    size = len(items_of(palette and palette.value) or ())
    if size in (0, len(names.values)) or dataset.config.old or not split.steps:
        return True
    lookup = split.step(Lookup)
    return lookup is not None and size > max(int(value or 0) for value, index in lookup.table.items() if index != 255)


@rule(Stage.SPLITS, needs=Trust.NAMES)
def palette_length(evidence: Evidence[SegSetup]) -> Iterator[Finding]:
    """The palette has another length than the class list.

    It only colours pictures, but building the dataset stops with "palette does not match classes". No palette at all
    is fine, and so is the full palette of a built-in type of whose names you use some.

    Safe repair: cut the palette, or add colours to it.
    """
    pairs = evidence.setup.datasets
    wrong = [
        (split, split.names)
        for dataset, split in pairs
        if split.names and not _palette_fits(dataset, split, split.names)
    ]
    changes = {
        names.palette.address: Assign(
            names.palette.address, _more_colours(list(names.palette.value), len(names.values))
        )
        for _, names in wrong
        if names.palette
    }
    for split, names in wrong[:1]:
        assert names.palette is not None
        yield Finding(
            "warning" if split.role is Role.TEST else "error",
            f"{names.palette.key} has {counted(len(names.palette.value), 'colour')} "
            f"for {counted(len(names.values), 'class')}",
            ['building the dataset stops with "palette does not match classes"'],
            [*names.palette.locate(), *names.setting.locate()],
            [Repair(f"resize the palette to {counted(len(names.values), 'colour')}", tuple(changes.values()))],
        )


def _metainfo(dataset: Dataset, split: Split) -> dict[str, object]:
    """What ConcatDataset compares. It also tells a list from a tuple."""
    lookup = split.step(Lookup)
    is_list = split.names and not split.names.stock and isinstance(split.names.setting.value, list | str)
    return {
        "classes": split.names and (list if is_list else tuple)(split.names.values),
        "palette": split.masks.colours,
        "label_map": lookup and lookup.table,
        "reduce_zero_label": bool(split.masks.zero_switches[0].value),
    }


def _concatenations(setup: SegSetup) -> Iterator[tuple[Address, list[tuple[Dataset, Split]]]]:
    """Each `ConcatDataset` that training builds, with the datasets inside it."""

    def concat_of(pair: tuple[Dataset, Split]) -> Address | None:
        return next((w for w in reversed(pair[0].wrappers) if setup.config.type_of(*w) == "ConcatDataset"), None)

    followed = [pair for pair in setup.datasets if pair[1].steps and pair[1].role is not Role.TEST]
    return ((address, list(members)) for address, members in groupby(followed, concat_of) if address is not None)


@rule(Stage.NAMES, needs=Trust.NAMES | Trust.SPLITS)
def concatenated_metainfo_differs(evidence: Evidence[SegSetup]) -> Iterator[Finding]:
    """The datasets inside a `ConcatDataset` differ in names, palette or `reduce_zero_label`.

    Building it stops with "The meta information of the 2-th dataset does not match". Only you know which is right, so
    there is no repair. `ignore_keys` lets them differ, but does not make one index mean one class.
    """
    config = evidence.setup.config

    for address, (first, *others) in _concatenations(evidence.setup):
        ignored = config.setting((*address, "ignore_keys"), ())
        if config.old or ignored.unknown:
            continue
        for other in others:
            ours, theirs = _metainfo(*first), _metainfo(*other)
            if keys := [key for key in ours if ours[key] != theirs[key] and key not in one_or_many(ignored.value)]:
                yield Finding(
                    "error",
                    f"the datasets in {dotted(address)} differ in {listed(keys)}",
                    [
                        f"in {first[1].key}, {keys[0]} is {ours[keys[0]]!r:.200}",
                        f"in {other[1].key}, it is {theirs[keys[0]]!r:.200}",
                        'joining them stops with "The meta information of the 2-th dataset does not match"',
                        "give them the same metainfo, and number their masks the same way",
                    ],
                    locate_all([other[0].meta("classes"), first[0].meta("classes")]),
                    spoils=Trust.NAMES,
                )
                return


RULES: tuple[Rule, ...] = (
    names_outside_dataset_type,
    concatenated_metainfo_differs,
    palette_length,
    subset_discards_labels,
)
