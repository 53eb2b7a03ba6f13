"""DOTA text labels: one file per image, whose rows are four corners, a class name and a difficulty."""

from __future__ import annotations

import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import BinaryIO

from ..census import Census, Id, LabelSource, Place, record, regrouped
from ..changes import Relabelling, Rewrite
from ..scan.batches import BatchRunner, Item, Reader
from ..workspace.files import open_regular
from ..workspace.location import Refusal, display_path
from .listing import files_in, missing_file
from .yolo_counting import BAD_ROW

# The faults of a row. Each follows its place, as in "a.txt:3 is blank".
BLANK = "is blank"
HEADING = "is a heading of the original DOTA download, and no object"
BYTE_ORDER_MARK = "begins with a byte order mark"
NOT_UTF8 = "is not UTF-8 text"
NOT_NUMBERS = "does not begin with eight numbers that are separated by spaces"
SHORT = "has fewer than eight numbers"
NO_NAME = "has no class name after its eight numbers"
NO_DIFFICULTY = "has no difficulty after its class name"
BAD_DIFFICULTY = "has no whole number after its class name, as when the name has a space in it"
TINY = "with a side of less than 2 pixels"
"""No fault, but some loaders drop such a box. It is then a trait of the census."""

_CORNERS, _LEAST_SIDE = 8, 2
_HEADINGS = ("imagesource:", "gsd:", "acquisition dates:")
_NAME_IN_ROW = re.compile(r"\s*(?:\S+\s+){8}(\S+)")


def _rows(content: bytes) -> list[str]:
    """With their line breaks. Bytes that are not UTF-8 are kept as surrogates."""
    return [line.decode(errors="surrogateescape") for line in content.splitlines(keepends=True)]


def corners_of(words: Sequence[str]) -> list[float] | None:
    """The numbers that a row begins with, at most eight. None if one of them is no number."""
    try:
        return [float(word) for word in words[:_CORNERS]]
    except ValueError:
        return None


def _faults(row: str, words: list[str]) -> Iterator[str]:
    """In the order in which a loader meets them."""
    if not row.isascii() and re.search("[\udc80-\udcff]", row):
        yield NOT_UTF8
    if row.startswith("\ufeff"):
        yield BYTE_ORDER_MARK
    corners = corners_of(row.lstrip("\ufeff").split())
    if corners is None:
        yield HEADING if row.lstrip("\ufeff").startswith(_HEADINGS) else NOT_NUMBERS
    elif len(corners) < _CORNERS:
        yield SHORT if corners else BLANK
    else:
        if min(math.dist(corners[:2], corners[2:4]), math.dist(corners[2:4], corners[4:6])) < _LEAST_SIDE:
            yield TINY
        if len(words) < _CORNERS + 2:
            yield NO_DIFFICULTY if words[_CORNERS:] else NO_NAME
        elif not re.fullmatch(r"[-+]?\d+", words[_CORNERS + 1]):
            yield BAD_DIFFICULTY


@dataclass(frozen=True)
class DotaFiles(LabelSource):
    """The `.txt` files in `folder`. The defaults take the files as they are published, for no loader in particular."""

    folder: str
    skips: tuple[str, ...] = (BLANK, HEADING)
    """The faults of the rows that the loader passes over, and that hold no class."""
    takes: tuple[str, ...] = (BYTE_ORDER_MARK, NO_DIFFICULTY, TINY)
    """The faults that the loader does not mind."""
    lowers_names: bool = False

    label_noun = "object"
    file_noun = "label file"
    id_noun = "name"

    @property
    def where(self) -> str:
        return self.folder

    def files(self) -> list[str]:
        return [os.path.join(self.folder, name) for name in files_in(self.folder) if name.endswith(".txt")]

    def scan(self, work: BatchRunner) -> Census:
        try:
            paths = self.files()
        except Refusal as refusal:
            return Census(problems=[refusal.problem])
        reader = Reader(_read_files, replace(self, folder=""), 128, "processes")
        census = work.gather(self.folder, reader, ((path, None) for path in paths), len(paths))
        if not paths:
            census.note_problem(f"{display_path(self.folder)} holds no .txt file; name the folder of the label files")
        return census

    def relabelling(self, census: Census, change: Relabelling) -> list[Rewrite]:
        names = {old: None if new is None else str(new) for old, new in change.ids.items() if old != new}
        if spaced := next((name for name in names.values() if name is not None and name.split() != [name]), None):
            raise Refusal(f"DOTA labels cannot hold the name {spaced!r}; write - or _ in place of each space")
        return [RenameRows((self,), names)]

    def with_pictures(self) -> Iterator[tuple[str, str | None]]:
        return ((path, None) for path in self.files())


def _read_files(source: DotaFiles, batch: Sequence[Item]) -> Census:
    census = Census(listed=len(batch))
    for path, _ in batch:
        try:
            with open_regular(path) as file:
                _count(source, census, path, file.read())
        except OSError as error:
            census.note_problem(missing_file(path, error, None))
    return census


def _count(source: DotaFiles, census: Census, path: str, content: bytes) -> None:
    names, faults = Counter[str](), Counter[str]()
    first_lines: dict[tuple[bool, str], int] = {}
    for number, row in enumerate(_rows(content), 1):
        words = row.split()
        fault = next((fault for fault in _faults(row, words) if fault not in source.takes), None)
        if fault is None:
            name = words[_CORNERS].lower() if source.lowers_names else words[_CORNERS]
            names[name] += 1
            first_lines.setdefault((True, name), number)
        elif fault not in source.skips:
            faults[fault] += 1
            first_lines.setdefault((False, fault), number)
    census.read += 1
    for name, count in names.items():
        record(census.ids, name, count, Place(path, first_lines[True, name]))
    for fault, count in faults.items():
        trait = TINY if fault == TINY else BAD_ROW + fault
        record(census.traits, trait, count, Place(path, first_lines[False, fault]))


def objects_in(path: str) -> Iterator[tuple[str, list[float]]]:
    """The name and the corners of each object in one file. Raises OSError."""
    with open_regular(path) as file:
        rows = [row.lstrip("\ufeff").split() for row in _rows(file.read())]
    return ((words[_CORNERS], corners) for words in rows if words[_CORNERS:] and (corners := corners_of(words)))


def is_dota_file(path: str) -> bool:
    """Whether a file has DOTA's rows. Those of YOLO hold only numbers, and none above 1 after the first."""
    with suppress(OSError):
        for name, corners in objects_in(path):
            return corners_of([name]) is None or min(max(corners[1::2]), max(corners[2::2])) > _LEAST_SIDE
    return False


@dataclass(frozen=True)
class RenameRows(Rewrite):
    """The rewrite that changes class names in DOTA files. None drops a row."""

    mapping: Mapping[Id, str | None]

    def predict(self, census: Census) -> Census:
        return replace(census, ids=regrouped(census.ids.items(), self.mapping))

    def paths(self) -> Iterator[str]:
        return (path for source in self.sources if isinstance(source, DotaFiles) for path in source.files())

    def _converted(self, row: str) -> str:
        found = _NAME_IN_ROW.match(row)
        if not found or found[1] not in self.mapping:
            return row
        name = self.mapping[found[1]]
        return "" if name is None else row[: found.start(1)] + name + row[found.end(1) :]

    def convert(self, old: BinaryIO, new: BinaryIO) -> bool:
        content = old.read()
        converted = "".join(map(self._converted, _rows(content))).encode(errors="surrogateescape")
        new.write(converted)
        return converted != content
