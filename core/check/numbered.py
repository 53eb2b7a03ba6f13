"""From a set-up and its scanned labels to a ClassSpace: every id, with the index and name that training gives it."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..census import Census, Id, Tally
from ..class_space import ClassRow, ClassSpace, Head, Mark, SplitNumbering
from ..effects import Effect, Outcome, Overflow
from ..evidence import Evidence, ScannedSplit
from ..numbering import DropZero, Lookup, NamePosition, Select, id_order, indices
from ..space import Count, Role, Setup, Split


def plain_id(value: Id) -> Id:
    """An id that JSON can hold: NaN and the infinities become text."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _width(count: Count) -> int:
    return 2 if count.size == 1 and count.single_output_is_binary else count.size or 0


def _limiting_count(setup: Setup) -> tuple[Count | None, int | None]:
    """The count that an index overflows first, and how many indices the model takes."""
    known = [count for count in setup.counts if count.size is not None]
    parts = {count.covers: count for count in known}
    if parts.keys() == {"things", "stuff"}:
        return parts["stuff"], sum(map(_width, parts.values()))
    narrowest = min((count for count in known if count.covers == "all"), key=_width, default=None)
    return narrowest, narrowest and _width(narrowest)


class Fates:
    """What training does with each index of one split, which has `classes` names."""

    def __init__(self, setup: Setup, split: Split, census: Census, classes: int) -> None:
        self.classes, self._first = classes, setup.first_index
        self._count, self.size = _limiting_count(setup)
        self._ignored = [count.ignore.value for count in setup.counts if count.ignore][:1]
        if not self._ignored and self.size is None and (step := split.step(DropZero)):
            self._ignored = [step.void]
        self.screened: Effect | None = None
        if split.screening and classes and census.read:
            self.screened = split.screening.effect_on(census, classes)

    def is_screened_out(self, index: int) -> bool:
        is_dropping = self.screened is not None and self.screened.outcome is Outcome.DROPPED
        return is_dropping and not 0 <= index < self.classes

    def is_beyond(self, index: int) -> bool:
        return self.size is not None and not 0 <= index < self.size

    def overflow(self, beyond: Sequence[int]) -> Effect:
        """The effect of indices for which `is_beyond` holds."""
        assert self._count is not None and self.size is not None
        return self._count.effect_of(beyond, self.size)

    def mark(self, index: int | None) -> Mark | None:
        if index is not None and index in self._ignored:
            return "ignored"
        if index is None or self.is_screened_out(index):
            return "dropped"
        if self.is_beyond(index):
            return "background" if self.overflow([index]).outcome is Outcome.AS_BACKGROUND else "out-of-range"
        return "background" if 0 <= index < self._first else None


def _name_at(names: Sequence[str], index: int | None) -> str | None:
    return str(names[index]) or None if index is not None and 0 <= index < len(names) else None


def _possible_ids(reading: ScannedSplit, classes: int) -> list[Id]:
    """The ids that could lead to a class although no label has them."""
    if reading.source.declares_names or reading.census.categories:
        return []
    if by_name := reading.split.step(NamePosition):
        return list(by_name.names)
    tables = [step.table for step in reading.split.steps if isinstance(step, Lookup | Select)]
    possible = [*(key for table in tables for key in table), *range(classes + 1)]
    return _of_same_type(possible, reading.census)


def _of_same_type(ids: list[Id], census: Census) -> list[Id]:
    """Where the labels are words, a number is no id that they could have."""
    is_worded = any(isinstance(raw, str) for raw in census.ids)
    return [raw for raw in ids if isinstance(raw, str) or not is_worded]


def _index_by_id(reading: ScannedSplit, names: Sequence[str]) -> tuple[dict[Id, int | None], set[int]]:
    """The index of every id that is used, declared or leads to a class; and the classes that no id leads to."""
    steps, census = reading.split.steps, reading.census
    found = indices(steps, census, [*(category.id for category in census.categories), *census.ids])
    lacking = {index for index, name in enumerate(names) if name != ""} - set(found.values())
    if lacking:
        for raw, index in indices(steps, census, _possible_ids(reading, len(names))).items():
            if index in lacking:
                found[raw] = index
                lacking.remove(index)
    return found, lacking


class NumberedSplit:
    """One split's rows and fates. `census` is None if its labels were not opened."""

    def __init__(self, evidence: Evidence[Setup], split: Split, census: Census | None) -> None:
        self._split, self._census, self._first = split, census or Census(), evidence.setup.first_index
        self._reading = split.source and ScannedSplit(split, split.source, self._census, self._first)
        known = evidence.names or (self._reading.names if self._reading else split.names)
        self._names = known.values if known else ()
        self._split_names = split.names.values if split.names else ()
        classes = len(self._split_names if split.names else self._names)
        self.fates = Fates(evidence.setup, split, self._census, classes)

    def rows(self) -> tuple[ClassRow, ...]:
        """By index, with the dropped ids last."""
        rows = self._scanned_rows(self._reading) if self._reading else map(self._without_id, range(len(self._names)))
        rows = sorted(rows, key=lambda row: (row.index is None, row.index or 0, id_order(row.id)))
        if self._first and rows and all(row.index != 0 for row in rows):
            rows.insert(0, ClassRow(None, 0, None, self._count(Tally()), "background"))
        return tuple(rows)

    def _count(self, tally: Tally) -> int | None:
        return tally.count if self._census.read else None

    def _without_id(self, index: int) -> ClassRow:
        return ClassRow(None, index, _name_at(self._names, index), self._count(Tally()), self.fates.mark(index))

    def _scanned_rows(self, reading: ScannedSplit) -> list[ClassRow]:
        found, lacking = _index_by_id(reading, self._names)
        declared = {category.id: str(category.name) for category in self._census.categories}
        # A loader that merges classes gives the index no one name, so there the file's own name stands.
        is_namer = self._split.role is Role.TRAIN and not self._split.names
        is_namer = is_namer and reading.names is not None and reading.names.values == self._names
        rows = [
            self._row(raw, index, declared.get(raw, _name_at(self._split_names, index)), is_namer)
            for raw, index in found.items()
        ]
        return [*rows, *map(self._without_id, lacking)]

    def _row(self, raw: Id, index: int | None, written: str | None, is_namer: bool) -> ClassRow:
        mark, tally, name = self.fates.mark(index), self._census.ids.get(raw, Tally()), _name_at(self._names, index)
        if mark == "ignored":
            name = written = None
        elif name and is_namer:
            name = written or name
        in_file = written if written != name else None
        return ClassRow(plain_id(raw), index, name, self._count(tally), mark, in_file, tuple(tally.places))


def _head(count: Count) -> Head:
    ignore = count.ignore.value if count.ignore and type(count.ignore.value) is int else None
    overflow = count.overflow if isinstance(count.overflow, Overflow) else None
    size = None if count.size is None else int(count.size)
    return Head(count.setting.key, size, count.covers, ignore, count.single_output_is_binary, overflow)


def class_space(evidence: Evidence[Setup]) -> ClassSpace:
    """The frozen form of a set-up, with the labels of the splits that training opens."""
    splits: list[SplitNumbering] = []
    for split in evidence.setup.splits:
        rows = NumberedSplit(evidence, split, split.source and evidence.censuses.get(split.source)).rows()
        splits.append(SplitNumbering(split.role, split.key, split.source and split.source.where, rows))
    names = tuple(map(str, evidence.names.values)) if evidence.names else ()
    return ClassSpace(names, evidence.setup.background, tuple(map(_head, evidence.setup.counts)), tuple(splits))
