"""A set-up as tables: for each split, every id with the index and the name that training gives it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import filterfalse

from ..census import Census, LabelSource
from ..check.numbered import Fates, NumberedSplit
from ..class_space import ClassRow
from ..evidence import Evidence
from ..scan.scanner import Scanner
from ..space import Role, Setting, Setup, Split
from ..workspace.location import Location
from ..workspace.wording import counted, listed


@dataclass(frozen=True)
class ClassTable:
    """One split's rows, with remarks to print under them."""

    role: Role | None
    source: LabelSource | None
    rows: tuple[ClassRow, ...]
    notes: tuple[str, ...] = ()
    space: int = 0
    """Tables with the same number share their indices. A panoptic model's stuff has its own."""


@dataclass(frozen=True)
class CountSetting:
    """A count as `adapt show` lists it. Of a list of class weights, `value` is the length."""

    key: str
    value: int | None
    location: Location | None
    remark: str


def _origin(setting: Setting) -> str:
    if setting.unknown:
        return f"not read: {setting.unknown.reason}"
    if setting.supplier:
        return f"from {setting.supplier}"
    if setting.outside:
        return "from the command line or the environment"
    return "" if setting.written else "the default"


def count_settings(setup: Setup) -> list[CountSetting]:
    """Every number in the config that must follow the number of classes."""

    def described(setting: Setting, value: int | None, *remarks: str) -> CountSetting:
        location = next(iter(setting.locate()), None)
        return CountSetting(setting.key, value, location, "; ".join(filter(None, [*remarks, _origin(setting)])))

    found: list[CountSetting] = []
    for space in (setup, *setup.others):
        found += [described(count.setting, count.size) for count in space.counts]
        found += [described(weight.setting, weight.length, "the list's length") for weight in space.weights]
        sizes = [split.names.size for split in space.splits if split.names and split.names.size]
        found += [described(size, size.value) for size in sizes if type(size.value) is int]
    # A number that is written says more than the count that was derived under the same key.
    return list({(head_count.key, head_count.value): head_count for head_count in found}.values())


def notes_on(census: Census, source: LabelSource) -> Iterator[str]:
    """What the reader of a table should know about the files behind it."""
    if census.problems and census.read:
        yield f"read {census.read:,} of {counted(census.listed, source.file_noun)}"
    yield from (problem.text for problem in census.problems)
    if census.colours:
        yield f"some masks hold colours, not ids ({len(census.colours):,} different ones); those are not counted"


def _misfits(fates: Fates, rows: Iterable[ClassRow]) -> Iterator[str]:
    """What training does with the labels in use that do not fit."""
    used = sorted({row.index for row in rows if row.index is not None and row.count != 0 and row.mark != "ignored"})
    if any(map(fates.is_screened_out, used)):
        yield str(fates.screened)
    if beyond := list(filterfalse(fates.is_screened_out, filter(fates.is_beyond, used))):
        subject = f"index {beyond[0]} does" if len(beyond) == 1 else f"indices {listed(beyond, 3)} do"
        yield f"{subject} not fit a head of size {fates.size}: {fates.overflow(beyond)}"


def _table(split: Split, census: Census | None, evidence: Evidence[Setup], space: int) -> ClassTable:
    numbered = NumberedSplit(evidence, split, census)
    rows, fates = numbered.rows(), numbered.fates
    if split.source is None:
        notes = ["the labels could not be found from the code; name them with --labels PATH"]
    else:
        notes = list(notes_on(census, split.source)) if census else ["no label was read (--config-only)"]
    notes += _misfits(fates, rows)
    if fates.size is not None and fates.size > fates.classes > 0:
        spare = counted(fates.size - fates.classes, "output")
        notes.append(f"the model has {spare} without a name, from index {fates.classes}")
    return ClassTable(split.role, split.source, rows, tuple(notes), space)


def _apart(splits: list[Split]) -> Iterator[Split]:
    for split in splits:
        yield from (replace(split, source=part) for part in split.source.parts()) if split.source else [split]


def tables_of(setup: Setup, scanner: Scanner | None) -> list[ClassTable]:
    """One table for each split. A test set is left out if it is absent or only repeats another split."""
    tables: list[ClassTable] = []
    for number, space in enumerate((setup, *setup.others)):
        evidence = Evidence(space, lambda source: scanner.census(source) if scanner else None)
        for split in sorted(_apart(space.splits), key=lambda split: list(Role).index(split.role)):
            census = scanner.census(split.source) if scanner and split.source else None
            table = _table(split, census, evidence, number)
            is_repeat = any((earlier.source, earlier.rows) == (table.source, table.rows) for earlier in tables)
            if split.role is not Role.TEST or (census and census.read and not is_repeat):
                tables.append(table)
    return tables
