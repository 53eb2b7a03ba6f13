"""Some of a table's rows, chosen as the table is scanned."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import islice

from ....core.census import Census, Id
from ....core.changes import Rewrite
from ....core.readers.table import Column, Key, Row, Table, cell_value


@dataclass(frozen=True)
class Where:
    """The rows whose cell is, or is not, among `values`."""

    key: Key
    values: tuple[Id, ...]
    holds: bool = True

    def apply(self, rows: Iterator[Row], headings: Sequence[str]) -> Iterator[Row]:
        if isinstance(self.key, str) and self.key not in headings:
            raise ValueError(f"it has no column {self.key!r}")
        place, values = headings.index(self.key) if isinstance(self.key, str) else self.key, set(self.values)
        for number, row in rows:
            value = cell_value(row[place]) if -len(row) <= place < len(row) else ""
            if (value in values) == self.holds:
                yield number, row


@dataclass(frozen=True)
class Stretch:
    """A run of rows, `rows[start:stop]`. With a negative `start` there is no `stop`."""

    start: int
    stop: int | None

    def apply(self, rows: Iterator[Row], headings: Sequence[str]) -> Iterator[Row]:
        if self.start < 0:
            yield from deque(rows, -self.start)
        elif self.stop is None or self.stop >= 0:
            yield from islice(rows, self.start, self.stop)
        else:
            held = deque(islice(rows, self.start, self.start - self.stop))
            for row in rows:
                held.append(row)
                yield held.popleft()


def stretch_of(bounds: slice) -> Stretch | None:
    """The rows that a slice takes, or None if it is not a simple run."""
    start, stop = bounds.start or 0, bounds.stop
    is_plain = type(start) is int and type(stop) in (int, type(None)) and bounds.step in (None, 1)
    if not is_plain or (start < 0 and stop is not None) or max(abs(start), abs(stop or 0)) > 2**40:
        return None
    return Stretch(start, stop)


@dataclass(frozen=True)
class Selection(Table):
    """A table of which the script keeps only some rows."""

    steps: tuple[Where | Stretch, ...] = ()

    def split(self, lines: Iterator[str]) -> Iterator[Row]:
        rows = super().split(lines)
        top = list(islice(rows, self.skipped + self.has_heading))
        yield from top
        headings = self.headings or (top[-1][1] if top and self.has_heading else [])
        for step in self.steps:
            rows = step.apply(rows, headings)
        yield from rows


def selected(table: Table, step: Where | Stretch) -> Selection:
    """The table, narrowed by one more step."""
    if isinstance(table, Selection):
        return replace(table, steps=(*table.steps, step))
    return Selection(**{field.name: getattr(table, field.name) for field in fields(table)}, steps=(step,))


def unselected(table: Table) -> Table:
    """The table with all its rows."""
    return Table(**{field.name: getattr(table, field.name) for field in fields(Table)})


@dataclass(frozen=True)
class SelectedColumn(Column):
    """The label column of a Selection."""

    def renumbering(self, census: Census, mapping: Mapping[Id, int]) -> list[Rewrite]:
        """The other rows were not looked at."""
        return []


def column_of(table: Table, key: Key) -> Column:
    """The label source for one column of a table or a selection."""
    return SelectedColumn(table, key) if isinstance(table, Selection) else Column(table, key)
