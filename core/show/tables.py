"""A set-up as tables: for each split, every id with the index and the name that training gives it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ..census import Census, Id, LabelSource, Place, Tally
from ..evidence import Evidence, ScannedSplit
from ..numbering import DropZero, Lookup, NamePosition, Select, id_order, indices
from ..scan.scanner import Scanner
from ..space import AsBackground, Count, Dropped, Role, Setting, Setup, Split
from ..workspace.location import Location
from ..workspace.wording import counted, listed

Mark = Literal["background", "ignored", "dropped", "out-of-range"]


@dataclass(frozen=True)
class ClassRow:
    """`name` is what training calls the index; `name_in_file` is set where the label file calls the id otherwise."""

    id: Id
    index: int | None
    name: str | None
    count: int | None
    mark: Mark | None = None
    name_in_file: str | None = None
    places: tuple[Place, ...] = ()


@dataclass(frozen=True)
class ClassTable:
    role: Role | None
    source: LabelSource | None
    rows: tuple[ClassRow, ...]
    notes: tuple[str, ...] = ()
    space: int = 0
    """Tables with the same number share their indices. A panoptic model's stuff has its own."""


@dataclass(frozen=True)
class CountSetting:
    """Of a list of class weights, `value` is the length."""

    key: str
    value: int | None
    location: Location | None
    remark: str


def plain_id(value: Id) -> Id:
    """JSON has no NaN."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _origin(setting: Setting) -> str:
    if setting.unknown:
        return f"not read: {setting.unknown.reason}"
    if setting.supplier:
        return f"from {setting.supplier}"
    if setting.outside:
        return "from the command line or the environment"
    return "" if setting.written else "the default"


def count_settings(setup: Setup) -> list[CountSetting]:
    def described(setting: Setting, value: int | None, *remarks: str) -> CountSetting:
        location = next(iter(setting.locate()), None)
        return CountSetting(setting.key, value, location, "; ".join(filter(None, [*remarks, _origin(setting)])))

    found: list[CountSetting] = []
    for space in (setup, *setup.others):
        found += [described(count.setting, count.size) for count in space.counts]
        found += [described(own.setting, own.length, "the list's length") for own in space.weights]
        sizes = [split.names.size for split in space.splits if split.names and split.names.size]
        found += [described(size, size.value) for size in sizes if type(size.value) is int]
    # A number that is written says more than the count that was derived under the same key.
    return list({(own.key, own.value): own for own in found}.values())


def notes_on(census: Census, source: LabelSource) -> Iterator[str]:
    if census.problems and census.read:
        yield f"read {census.read:,} of {counted(census.listed, source.file_noun)}"
    yield from census.problems
    if census.colours:
        yield f"some masks hold colours, not ids ({len(census.colours):,} different ones); those are not counted"


def _width(count: Count) -> int:
    return 2 if count.size == 1 and count.single_output_is_binary else count.size or 0


class _Fates:
    """What training does with each index of one split."""

    def __init__(self, setup: Setup, split: Split, census: Census, classes: int) -> None:
        known = [count for count in setup.counts if count.size is not None]
        parts = {count.covers: count for count in known}
        self._narrowest = min((count for count in known if count.covers == "all"), key=_width, default=None)
        self._size = _width(self._narrowest) if self._narrowest else None
        if parts.keys() == {"things", "stuff"}:
            self._narrowest, self._size = parts["stuff"], sum(map(_width, parts.values()))
        self._first, self._classes = setup.first_index, classes
        void = split.step(DropZero)
        ignored = [count.ignore.value for count in setup.counts if count.ignore]
        self._ignored = ignored[:1] or ([void.void] if void and self._size is None else [])
        self._loss = split.loss_of(census, classes) if split.loss_of and classes and census.read else None

    def _is_thrown_away(self, index: int) -> bool:
        return isinstance(self._loss, Dropped) and not 0 <= index < self._classes

    def _is_beyond(self, index: int) -> bool:
        return self._size is not None and not 0 <= index < self._size

    def _overflow(self, beyond: Sequence[int]) -> str:
        return self._narrowest.overflow(beyond, self._size or 0) if self._narrowest else ""

    def mark(self, index: int | None) -> Mark | None:
        if index is not None and index in self._ignored:
            return "ignored"
        if index is None or self._is_thrown_away(index):
            return "dropped"
        if self._is_beyond(index):
            return "background" if isinstance(self._overflow([index]), AsBackground) else "out-of-range"
        return "background" if 0 <= index < self._first else None

    def notes(self, rows: Iterable[ClassRow]) -> Iterator[str]:
        used = sorted({row.index for row in rows if row.index is not None and row.count != 0 and row.mark != "ignored"})
        if self._loss and any(map(self._is_thrown_away, used)):
            yield self._loss
        if beyond := [index for index in used if self._is_beyond(index) and not self._is_thrown_away(index)]:
            subject = f"index {beyond[0]} does" if len(beyond) == 1 else f"indices {listed(beyond, 3)} do"
            yield f"{subject} not fit a count of {self._size}: {self._overflow(beyond)}"
        if self._size is not None and self._size > self._classes > 0:
            spare = counted(self._size - self._classes, "output")
            yield f"the model has {spare} without a name, from index {self._classes}"


def _possible_ids(split: Split, classes: int) -> list[Id]:
    """The ids that could lead to a class although no label has them."""
    if by_name := split.step(NamePosition):
        return list(by_name.names)
    tables = [step.table for step in split.steps if isinstance(step, Lookup | Select)]
    return [*(key for table in tables for key in table), *range(classes + 1)]


def _rows(reading: ScannedSplit, names: Sequence[str], fates: _Fates, is_read: bool) -> list[ClassRow]:
    split, census = reading.split, reading.census
    own_names = split.names.values if split.names else ()
    declared = {category.id: category.name for category in census.categories}
    found = indices(split.steps, census, [*declared, *census.ids])
    lacking = {index for index, name in enumerate(names) if name != ""} - set(found.values())
    if lacking and not reading.source.declares_names and not declared:
        is_worded = any(isinstance(raw, str) for raw in census.ids) and not split.step(NamePosition)
        possible = [raw for raw in _possible_ids(split, len(names)) if isinstance(raw, str) or not is_worded]
        for raw, index in indices(split.steps, census, possible).items():
            if index in lacking:
                found[raw] = index
                lacking.remove(index)

    def name_at(values: Sequence[str], index: int | None) -> str | None:
        return str(values[index]) or None if index is not None and 0 <= index < len(values) else None

    names_itself = split.role is Role.TRAIN and not split.names and reading.names and reading.names.values == names
    rows: list[ClassRow] = []
    for raw, index in found.items():
        mark, tally = fates.mark(index), census.ids.get(raw, Tally())
        name = None if mark == "ignored" else name_at(names, index)
        written = str(declared[raw]) if raw in declared else name_at(own_names, index)
        if name and names_itself:  # a loader that merges classes gives the index no one name
            name = written or name
        in_file = written if written != name and mark != "ignored" else None
        rows.append(
            ClassRow(plain_id(raw), index, name, tally.count if is_read else None, mark, in_file, tuple(tally.places))
        )
    rows += [ClassRow(None, own, name_at(names, own), 0 if is_read else None, fates.mark(own)) for own in lacking]
    return sorted(rows, key=lambda row: (row.index is None, row.index or 0, id_order(row.id)))


def _table(split: Split, census: Census | None, evidence: Evidence[Setup], space: int) -> ClassTable:
    setup, is_read = evidence.setup, bool(census and census.read)
    reading = split.source and ScannedSplit(split, split.source, census or Census(), setup.first_index)
    known = evidence.names or (reading.names if reading else split.names)
    names = known.values if known else ()
    fates = _Fates(setup, split, census or Census(), len(split.names.values if split.names else names))
    if reading:
        rows = _rows(reading, names, fates, is_read)
        notes = list(notes_on(census, reading.source)) if census else ["no label was read (--config-only)"]
    else:
        rows = [ClassRow(None, index, str(name) or None, None, fates.mark(index)) for index, name in enumerate(names)]
        notes = ["the labels could not be followed; --labels PATH says where they are"]
    if setup.first_index and rows and all(row.index != 0 for row in rows):
        rows.insert(0, ClassRow(None, 0, None, 0 if is_read else None, "background"))
    return ClassTable(split.role, split.source, tuple(rows), (*notes, *fates.notes(rows)), space)


def tables_of(setup: Setup, scanner: Scanner | None) -> list[ClassTable]:
    """Training never opens a test set, so one is left out if it is absent or only repeats another split."""
    tables: list[ClassTable] = []
    for number, space in enumerate((setup, *setup.others)):
        evidence = Evidence(space, lambda source: scanner.census(source) if scanner else None)
        for split in sorted(space.splits, key=lambda split: list(Role).index(split.role)):
            census = scanner.census(split.source) if scanner and split.source else None
            table = _table(split, census, evidence, number)
            is_repeat = any((own.source, own.rows) == (table.source, table.rows) for own in tables)
            if split.role is not Role.TEST or (census and census.read and not is_repeat):
                tables.append(table)
    return tables
