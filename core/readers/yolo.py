"""YOLO text labels: one file per image, and one row per object, which begins with its class id."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import BinaryIO

from ..census import EXAMPLES, MAX_DISTINCT, Census, Id, LabelSource, Place, Progress, Tally, record, regrouped
from ..changes import Rewrite
from ..location import Refusal, about_missing, shown
from .listing import missing_file
from .yolo_rows import DECIMAL_ID, Dialect, Row, parse_rows, regular_rows

# Traits. BAD_ROW is followed by the fault. SPOILT counts the sound rows of files that have a bad one.
BAD_ROW, SPOILT = "this row ", "spoilt"
NEGATIVE = -1
"""The key in `Census.by_highest` of the files that have a negative id."""
_FIRST_WORD = re.compile(rb"^((?:\xef\xbb\xbf)?[ \t]*)(\S+)")
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)  # a pipe must not block
_CHUNK = 1 << 16


def _content(path: str) -> bytes:
    """Without a file object, which would cost as much as the reading."""
    descriptor = os.open(path, _OPEN_FLAGS)
    try:
        content = os.read(descriptor, _CHUNK)
        if len(content) == _CHUNK:
            content += os.read(descriptor, max(os.fstat(descriptor).st_size - _CHUNK, 0))
        return content
    finally:
        os.close(descriptor)


class _Counter:
    """Regular files are counted in bulk. Only one that shows a new id, or is irregular, is taken row by row."""

    def __init__(self, dialect: Dialect, census: Census) -> None:
        self.dialect, self.census, self.patterns = dialect, census, regular_rows(dialect)
        self.settled: set[bytes] = set()  # the ids that have all their examples
        self.labels: Counter[bytes] = Counter()
        self.holders: Counter[bytes] = Counter()

    def add(self, path: str, content: bytes) -> None:
        lines = content.count(b"\n") + (not content.endswith(b"\n"))
        for pattern in self.patterns:
            ids: list[bytes] = pattern.findall(content)
            distinct = set(ids)
            if len(ids) == lines and distinct <= self.settled:
                self.labels.update(ids)
                self.holders.update(distinct)
                self._note_highest(max(map(int, distinct)), lines)
                return
        self._add_rows(path, parse_rows(self.dialect, content))

    def _note_highest(self, highest: int, rows: int) -> None:
        tally = self.census.by_highest.get(highest)
        if tally is None:
            tally = self.census.by_highest.setdefault(min(highest, MAX_DISTINCT), Tally())
        tally.count += rows
        tally.holders += 1

    def _add_rows(self, path: str, rows: list[Row]) -> None:
        census, ids = self.census, [row.id for row in rows if row.id is not None]
        first_lines = {key: row.line for row in reversed(rows) for key in (row.id, row.fault)}
        for value, count in Counter(ids).items():
            record(census.ids, value, count, Place(path, first_lines[value]))
            if value in census.ids and len(census.ids[value].places) >= EXAMPLES:
                self.settled.add(b"%d" % value)
        faults = Counter(row.fault for row in rows if row.fault)
        for fault, count in faults.items():
            record(census.traits, BAD_ROW + fault, count, Place(path, first_lines[fault]))
        if faults:
            record(census.traits, SPOILT, len(rows) - faults.total(), Place(path))
        elif ids:
            self._note_highest(NEGATIVE if min(ids) < 0 else max(ids), len(ids))

    def finish(self) -> None:
        for word, count in self.labels.items():
            tally = self.census.ids[int(word)]
            tally.count += count
            tally.holders += self.holders[word]


@dataclass(frozen=True)
class YoloLabels(LabelSource):
    """A subclass says which files belong to the split. One that is not there is an image without objects."""

    dialect: Dialect

    label_noun = "row"
    file_noun = "label file"
    id_noun = "class id"

    def files(self) -> list[str]:
        """Raises Refusal if they cannot be listed."""
        raise NotImplementedError

    def without_labels(self, first: str) -> str | None:
        """The problem, if it is one that no file of the split is there."""
        return about_missing(f"no image has a label file; the first would be {shown(first)}", first)

    def scan(self, progress: Progress, jobs: int) -> Census:
        census = Census()
        try:
            paths = self.files()
        except Refusal as refusal:
            return Census(problems=[refusal.problem])
        counter, description = _Counter(self.dialect, census), f"Reading {shown(self.where)}"
        for done, path in enumerate(paths, 1):
            try:
                counter.add(path, _content(path))
                census.read += 1
            except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
                continue
            except OSError as error:
                census.note_problem(missing_file(path, error, None))
            census.listed += 1
            if not done % 512 or done == len(paths):
                progress(description, done, len(paths))
        counter.finish()
        if not census.listed and (problem := self.without_labels(paths[0] if paths else self.where)):
            census.note_problem(problem)
        return census

    def renumbering(self, census: Census, mapping: Mapping[Id, int]) -> list[Rewrite]:
        """Not beside rows that cannot be read, which would keep their old ids."""
        is_sound = census.traits.keys() <= {SPOILT, BAD_ROW + DECIMAL_ID}
        return [RenumberRows((self,), mapping)] if is_sound and not self.dialect.id_is_last else []


@dataclass(frozen=True)
class RenumberRows(Rewrite):
    """Each id in `mapping` is written as a plain whole number. The rest of its row stays."""

    mapping: Mapping[Id, int]

    def predict(self, census: Census) -> Census:
        ids = regrouped(census.ids.items(), self.mapping)
        by_highest = regrouped(census.by_highest.items(), self.mapping)
        traits = {trait: tally for trait, tally in census.traits.items() if trait != BAD_ROW + DECIMAL_ID}
        return replace(census, ids=ids, by_highest=by_highest, traits={} if traits.keys() == {SPOILT} else traits)

    def paths(self) -> Iterator[str]:
        for source in self.sources:
            assert isinstance(source, YoloLabels)
            yield from filter(os.path.isfile, source.files())

    def _renumbered(self, match: re.Match[bytes]) -> bytes:
        try:
            return match.group(1) + b"%d" % self.mapping[float(match.group(2))]
        except (ValueError, KeyError):
            return match.group()

    def convert(self, old: BinaryIO, new: BinaryIO) -> bool:
        before = old.read()
        after = b"".join(_FIRST_WORD.sub(self._renumbered, line) for line in before.splitlines(keepends=True))
        new.write(after)
        return after != before
