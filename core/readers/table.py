"""One column of a CSV file or of a text list, read row by row."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import BinaryIO, Literal

from ..census import Census, Id, LabelSource, Place, Tally, record, regrouped
from ..changes import Relabelling, Rewrite
from ..scan.batches import BatchRunner
from ..workspace.files import MEGABYTE, open_regular
from ..workspace.location import Location, Problem, display_path
from ..workspace.source import UNDECODED
from .listing import missing_file

Key = str | int
"""A column's heading, or its place."""
Row = tuple[int, list[str]]
SHORT_ROW = "this row has no label column"
DECIMAL_CELL = "a whole number written as a decimal"
_SPELT = "spelt "
_LONGEST_CELL = 100 * MEGABYTE
_NUMBER = re.compile(r'[^\s"\xef\xbb\xbf]+')


def cell_value(text: str) -> Id:
    """The id in a cell: a number if it reads as one, and else its text, with any spaces that it has."""
    try:
        number = float(text)
    except ValueError:
        return text
    if number != number or "_" in text or not text.isascii():
        return text
    return int(number) if number.is_integer() else number


def other_spellings(census: Census) -> dict[str, Tally]:
    """The cells of a column that hold a number in another form than its plainest, such as `01`."""
    return {trait.removeprefix(_SPELT): tally for trait, tally in census.traits.items() if trait.startswith(_SPELT)}


@dataclass(frozen=True)
class Table:
    """A CSV file or a text list, and how its loader splits it.
    `delimiter` None splits at any white space. Without `quoting`, a line is simply split.
    """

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
    trims: bool = False
    """Spaces after a delimiter are left out."""
    as_frame: bool = False
    """Every byte must decode, a line of spaces is blank, and cells beyond the headings are taken from the left."""
    strips: Literal["cells", "lines", "line ends", "nothing"] = "cells"
    """The white space that is taken off, where lines are simply split. Any but "cells" leaves it inside a row."""

    def _stripped(self, line: str) -> str:
        if self.strips in ("cells", "lines") or not line.strip():
            return line.strip()
        bare = line.rstrip("\r\n")
        return bare if self.strips == "line ends" or bare == line else bare + "\n"

    def _all_rows(self, lines: Iterator[str]) -> Iterator[Row]:
        if self.quoting and self.delimiter:
            csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))  # a cell may hold a run-length mask
            reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.trims)
            return ((reader.line_num, row) for row in reader)
        stripped = enumerate(map(self._stripped, lines), 1)
        return ((number, line.split(self.delimiter) if line else []) for number, line in stripped)

    def _decoded(self, lines: Iterator[str]) -> Iterator[str]:
        for number, line in enumerate(lines, 1):
            if not line.isascii() and UNDECODED.search(line):
                encoding = self.encoding.removesuffix("-sig").upper()
                raise ValueError(
                    f"line {number} is not {encoding}, which stops the script; save the file as {encoding}"
                )
            yield line

    def _frame_rows(self, rows: Iterator[Row]) -> Iterator[Row]:
        """If the first row is wider than the headings, as with a trailing comma, its first cells are the index."""
        rows = (row for row in rows if len(row[1]) > 1 or row[1][0].strip())
        top = list(islice(rows, self.has_heading + 1))
        extra = max(len(top[-1][1]) - len(self.headings or top[0][1]), 0) if top else 0
        yield from top[: self.has_heading]
        yield from ((number, row[extra:]) for number, row in chain(top[self.has_heading :], rows))

    def split(self, lines: Iterator[str]) -> Iterator[Row]:
        """The `skipped` rows, and then each that is not blank, with the number of its last line."""
        rows = self._all_rows(self._decoded(lines) if self.as_frame else lines)
        yield from islice(rows, self.skipped)
        # A spreadsheet saves an empty row as its delimiters alone, which only a loader takes for a row.
        filled = (row for row in rows if ("".join(row[1]).strip() if self.strips == "cells" else row[1]))
        yield from self._frame_rows(filled) if self.as_frame else filled

    def keys_of(self, heading_row: list[str]) -> list[str]:
        """The names by which the columns are asked for."""
        return [heading.strip() if self.strips == "cells" else heading for heading in heading_row]

    def cells(self, file: BinaryIO, column: Key) -> Iterator[tuple[int, int, str | None]]:
        """The line, the column's place, and its text, for each row that the loader uses."""
        rows = self.split(iter(io.TextIOWrapper(file, self.encoding, "surrogateescape", newline="")))
        rows = islice(rows, self.skipped, None)
        in_file = next(rows, (0, list[str]()))[1] if self.has_heading else []
        headings = self.headings or self.keys_of(in_file)
        place = _place(column, headings)
        tests = [(_place(key, headings), value, holds) for key, value, holds in self.conditions]
        for number, row in rows:
            if not -len(row) <= place < len(row):
                yield number, place, None
            elif all(at < len(row) and (cell_value(row[at]) == value) == holds for at, value, holds in tests):
                # Counted from the right, the place holds whatever a frame took for its index.
                yield number, place % len(row) - len(row) if self.as_frame else place, row[place]


def about_columns(key: str, headings: Sequence[str]) -> str:
    """Why a table with these headings may lack the column `key`."""
    if not headings:
        return "it is empty"
    if headings[0] == "\ufeff" + key:
        return "a byte order mark is read as part of that heading; save the file as UTF-8 without one"
    if len(headings) == 1 and (
        mark := next((separator for separator in ";\t,|" if key in headings[0].split(separator)), None)
    ):
        return f"its columns are separated by {mark!r}, which is not what the script splits at"
    return f"its columns are {', '.join(map(repr, headings[:12]))}"


def _with_number(cell: str, number: int) -> str:
    """Quotes, spaces and a `.0` stay. An exponent must go: 10 may be written 1.0e+01."""

    def written(old: re.Match[str]) -> str:
        zeros = re.fullmatch(r"[-+]?\d+(\.0*)", old.group())
        return f"{number}{zeros.group(1) if zeros else '' if old.group().lstrip('+-').isdigit() else '.0'}"

    return _NUMBER.sub(written, cell, count=1)


def _place(key: Key, headings: Sequence[str]) -> int:
    if isinstance(key, str) and key not in headings:
        raise ValueError(f"it has no column {key!r}; {about_columns(key, headings)}")
    return headings.index(key) if isinstance(key, str) else key


@dataclass(frozen=True)
class Column(LabelSource):
    """The labels in one column of a table, by heading or by position."""

    table: Table
    key: Key

    label_noun = "row"
    holder_noun = "row"
    id_noun = "label"

    @property
    def where(self) -> str:
        return self.table.path

    def _count(self, census: Census, text: str, place: Place) -> None:
        record(census.ids, value := cell_value(text), 1, place)
        if not isinstance(value, str) and text != str(value):
            record(census.traits, _SPELT + text, 1, place)
            if not self.table.as_frame and type(value) is int and set(text) & set(".eE"):
                record(census.traits, DECIMAL_CELL, 1, place)

    def scan(self, work: BatchRunner) -> Census:
        census, path = Census(listed=1, read=1), self.table.path
        try:
            with open_regular(path) as file:
                for number, _, text in self.table.cells(file, self.key):
                    if text is None:
                        record(census.traits, SHORT_ROW, 1, Place(path, number))
                        continue
                    self._count(census, text.strip() if self.table.strips == "cells" else text, Place(path, number))
        except OSError as error:
            return Census(listed=1, problems=[missing_file(path, error, None)])
        except (ValueError, LookupError, TypeError, csv.Error) as error:
            return Census(listed=1, problems=[Problem(f"{Location(display_path(path))}: {error}")])
        return (
            census
            if census.ids
            else Census(listed=1, problems=[Problem(f"{display_path(path)} has no rows with a label")])
        )

    def renumbering(self, census: Census, mapping: Mapping[Id, int]) -> list[Rewrite]:
        """Not a part of a file, whose other rows were not looked at."""
        is_whole = SHORT_ROW not in census.traits and not self.table.conditions
        return [RenumberColumn((self,), self, mapping)] if is_whole else []

    def relabelling(self, census: Census, change: Relabelling) -> list[Rewrite]:
        is_whole = SHORT_ROW not in census.traits and not self.table.conditions
        return [RenumberColumn((self,), self, change.ids)] if is_whole else []


@dataclass(frozen=True)
class RenumberColumn(Rewrite):
    """The rewrite that changes the ids in a column. They may be names, and None drops a row."""

    column: Column
    mapping: Mapping[Id, Id]

    is_shareable = False

    def predict(self, census: Census) -> Census:
        traits = {trait: tally for trait, tally in census.traits.items() if not trait.startswith(_SPELT)}
        return replace(census, ids=regrouped(census.ids.items(), self.mapping), traits=traits)

    def paths(self) -> list[str]:
        return [self.column.where]

    def _field(self) -> re.Pattern[str]:
        table = self.column.table
        if table.delimiter is None:
            return re.compile(r"\S+")
        quoted, delimiter = (r'"(?:[^"]|"")*"|' if table.quoting else ""), re.escape(table.delimiter)
        return re.compile(rf"(?:^|(?<={delimiter}))(?:{quoted}(?:(?!{delimiter})[^\r\n])*)")

    def _with_label(self, cell: str, label: Id) -> str:
        """Both are the file's bytes, as Latin-1. Quotes and spaces around the old label stay."""
        if not isinstance(label, str):
            return _with_number(cell, int(label or 0))
        table = self.column.table
        parts = re.fullmatch(r'((?:\xef\xbb\xbf)?[ \t]*)("?).*?([ \t]*)', cell, re.DOTALL)
        assert parts is not None
        would_split = table.delimiter in label if table.delimiter else len(label.split()) > 1
        if would_split and not (table.quoting and table.delimiter):
            raise ValueError(f"the name {label!r} would be read as two columns")
        text = '"' + label.replace('"', '""') + '"' if would_split or parts[2] or label[0] == '"' else label
        return parts[1] + text.encode(table.encoding.removesuffix("-sig")).decode("latin-1") + parts[3]

    def convert(self, old: BinaryIO, new: BinaryIO) -> bool:
        content, table, field = old.read(), self.column.table, self._field()
        if "16" in table.encoding:
            raise ValueError("it is UTF-16, which is not rewritten")
        lines = [line.decode("latin-1") for line in content.splitlines(keepends=True)]
        for number, place, text in table.cells(io.BytesIO(content), self.column.key):
            value = cell_value((text or "").strip() if table.strips == "cells" else text or "")
            if (label := self.mapping.get(value, value)) != value:
                line, cells = lines[number - 1], list(field.finditer(lines[number - 1]))
                is_cut = table.quoting and table.delimiter and line.count('"') % 2
                if is_cut or not -len(cells) <= place < len(cells):
                    raise ValueError(f"the row that ends on line {number} spans several lines")
                start, end = cells[place].span()
                changed = "" if label is None else line[:start] + self._with_label(line[start:end], label) + line[end:]
                lines[number - 1] = changed
        after = "".join(lines).encode("latin-1")
        new.write(after)
        return after != content
