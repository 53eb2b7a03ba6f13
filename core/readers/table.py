"""One column of a CSV file or of a text list, read row by row."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import BinaryIO

from ..census import Census, Id, LabelSource, Place, record, regrouped
from ..changes import Rewrite
from ..files import open_regular
from ..location import Location, shown
from ..work import Work
from .listing import missing_file

Key = str | int
"""A column's heading, or its place."""
SHORT_ROW = "this row has no label column"


def cell_value(text: str) -> Id:
    try:
        number = float(text)
    except ValueError:
        return text.strip()
    return int(number) if number.is_integer() else number if number == number else "nan"


@dataclass(frozen=True)
class Table:
    """`delimiter` None splits at any white space. Without `quoting`, a line is simply split."""

    path: str
    delimiter: str | None = ","
    quoting: bool = True
    skipped: int = 0
    """Rows at the top that the loader passes over, before any heading."""
    has_heading: bool = False
    headings: tuple[str, ...] | None = None
    encoding: str = "utf-8-sig"
    conditions: tuple[tuple[Key, Id, bool], ...] = ()
    """Only the rows in which each column does, or does not, hold the value."""

    def split(self, lines: Iterator[str]) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, with the number of its last line."""
        if self.quoting and self.delimiter:
            reader = csv.reader(lines, delimiter=self.delimiter)
            return ((reader.line_num, row) for row in reader if row)
        return ((number, line.strip().split(self.delimiter)) for number, line in enumerate(lines, 1) if line.strip())

    def cells(self, file: BinaryIO, column: Key) -> Iterator[tuple[int, int, str | None]]:
        """The line, the column's place, and its text, for each row that the loader uses."""
        rows = self.split(iter(io.TextIOWrapper(file, self.encoding, "surrogateescape", newline="")))
        for _ in range(self.skipped):
            next(rows, None)
        in_file = next(rows, (0, list[str]()))[1] if self.has_heading else []
        headings = self.headings or in_file
        place = _place(column, headings)
        tests = [(_place(key, headings), value, holds) for key, value, holds in self.conditions]
        for number, row in rows:
            if not -len(row) <= place < len(row):
                yield number, place, None
            elif all(at < len(row) and (cell_value(row[at]) == value) == holds for at, value, holds in tests):
                yield number, place, row[place]


def _place(key: Key, headings: Sequence[str]) -> int:
    if isinstance(key, str) and key not in headings:
        raise ValueError(f"it has no column {key!r}; its columns are {', '.join(map(repr, headings[:12]))}")
    return headings.index(key) if isinstance(key, str) else key


@dataclass(frozen=True)
class Column(LabelSource):
    table: Table
    key: Key

    label_noun = "row"
    holder_noun = "row"
    id_noun = "label"

    @property
    def where(self) -> str:
        return self.table.path

    def scan(self, work: Work) -> Census:
        census, path = Census(listed=1, read=1), self.table.path
        try:
            with open_regular(path) as file:
                for number, _, text in self.table.cells(file, self.key):
                    if text is None:
                        record(census.traits, SHORT_ROW, 1, Place(path, number))
                    else:
                        record(census.ids, cell_value(text), 1, Place(path, number))
        except OSError as error:
            return Census(listed=1, problems=[missing_file(path, error, None)])
        except (ValueError, LookupError, TypeError, csv.Error) as error:
            return Census(listed=1, problems=[f"{Location(shown(path))}: {error}"])
        return census if census.ids else Census(listed=1, problems=[f"{shown(path)} has no rows with a label"])

    def renumbering(self, census: Census, mapping: Mapping[Id, int]) -> list[Rewrite]:
        """Not a part of a file, whose other rows were not looked at."""
        return [] if census.traits or self.table.conditions else [RenumberColumn((self,), self, mapping)]


@dataclass(frozen=True)
class RenumberColumn(Rewrite):
    column: Column
    mapping: Mapping[Id, int]

    is_shareable = False

    def predict(self, census: Census) -> Census:
        return replace(census, ids=regrouped(census.ids.items(), self.mapping))

    def paths(self) -> list[str]:
        return [self.column.where]

    def _field(self) -> re.Pattern[str]:
        table = self.column.table
        if table.delimiter is None:
            return re.compile(r"\S+")
        quoted, delimiter = r'"(?:[^"]|"")*"|' * table.quoting, re.escape(table.delimiter)
        return re.compile(rf"(?:^|(?<={delimiter}))(?:{quoted}(?:(?!{delimiter})[^\r\n])*)")

    def convert(self, old: BinaryIO, new: BinaryIO) -> bool:
        content, table, field = old.read(), self.column.table, self._field()
        if "16" in table.encoding:
            raise ValueError("it is UTF-16, which is not rewritten")
        lines = [line.decode("latin-1") for line in content.splitlines(keepends=True)]
        for number, place, text in table.cells(io.BytesIO(content), self.column.key):
            value = cell_value(text or "")
            if self.mapping.get(value, value) != value:
                line, cells = lines[number - 1], list(field.finditer(lines[number - 1]))
                if (
                    not -len(cells) <= place < len(cells)
                    or cell_value(cells[place].group().strip('"\xef\xbb\xbf')) != value
                ):
                    raise ValueError(f"the row that ends on line {number} spans several lines")
                start, end = cells[place].span()
                lines[number - 1] = (
                    line[:start] + re.sub(r"[-+]?\d+", str(self.mapping[value]), line[start:end], count=1) + line[end:]
                )
        after = "".join(lines).encode("latin-1")
        new.write(after)
        return after != content
