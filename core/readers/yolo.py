"""YOLO text labels: one file per image, and one row per object, which begins with its class id."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import BinaryIO

from ..census import Census, Id, LabelSource, Place, record, regrouped
from ..changes import Relabelling, Rewrite
from ..scan.batches import BatchRunner, Reader
from ..workspace.location import Problem, Refusal, display_path
from .listing import has_no_pictures
from .near_misses import has_rows, names_in, near_misses
from .yolo_counting import BAD_ROW, SPOILT, TOLERATED, count_rows
from .yolo_rows import BYTE_ORDER_MARK, DECIMAL_ID, Dialect

MISSED = "missed"
"""The trait of a label file that the loader does not find. The `item` of its place is the path that it looks for."""
_ROW = re.compile(rb"([ \t]*)(\S+)([^\r\n]*(?:\r\n?|\n)?)")


@dataclass(frozen=True)
class YoloLabels(LabelSource):
    """A subclass says which files belong to the split. One that is not there is an image without objects."""

    dialect: Dialect

    label_noun = "row"
    file_noun = "label file"
    id_noun = "class id"

    def files(self) -> tuple[int, Iterator[str]]:
        """How many there are, and their paths. Raises Refusal if they cannot be listed."""
        raise NotImplementedError

    def text_files(self) -> list[list[str]]:
        """For each of `picture_folders`, the text files where its labels would lie. Raises Refusal."""
        return []

    def _without_pictures(self) -> list[str]:
        """The files that begin with a label row, if the split has no picture and each of its folders has such files."""
        with suppress(Refusal):
            if all(map(has_no_pictures, self.picture_folders)):
                groups = [list(filter(has_rows, paths)) for paths in self.text_files()]
                return list(chain(*groups)) if all(groups) else []
        return []

    def paths(self) -> Iterator[str]:
        """The paths that a scan reads. Raises Refusal."""
        return iter(self._without_pictures() or self.files()[1])

    def without_labels(self, first: str) -> Problem | None:
        """The problem, if it is one that no file of the split is there."""
        return Problem(f"no image has a label file; the first would be {display_path(first)}", first)

    def scan(self, work: BatchRunner) -> Census:
        unpaired = self._without_pictures()
        try:
            total, paths = (len(unpaired), iter(unpaired)) if unpaired else self.files()
        except Refusal as refusal:
            return Census(problems=[refusal.problem])
        first = list(islice(paths, 1))
        # To see whether these small files have changed would cost half as much as reading them.
        reader = Reader(count_rows, self.dialect, 4096, "processes", is_cached=False)
        census = work.gather(self.where, reader, chain(first, paths), total)
        if unpaired:
            return replace(census, lacks_pictures=True)
        if not census.listed and (problem := self.without_labels(first[0] if first else self.where)):
            census.note_problem(problem)
        for wanted, found in self.missed(census.listed < total):
            record(census.traits, MISSED, 1, Place(found, None, wanted))
        return census

    def missed(self, are_some_absent: bool) -> Iterable[tuple[str, str]]:
        """The label files that the loader looks for in vain, each with the file that was meant for it."""
        return near_misses(self.files()[1]) if are_some_absent else ()

    def unlisted(self) -> list[str]:
        listed = set(self.paths())
        folders = sorted({os.path.dirname(path) for path in listed})
        paths = (os.path.join(folder, name) for folder in folders for name in names_in(folder) if name.endswith(".txt"))
        return sorted(path for path in paths if path not in listed and has_rows(path))

    def renumbering(self, census: Census, mapping: Mapping[Id, int]) -> list[Rewrite]:
        """Not beside rows that cannot be read, which would keep their old ids."""
        faults = {trait for trait in census.traits if not trait.startswith(TOLERATED)}
        is_sound = faults <= {SPOILT, BAD_ROW + DECIMAL_ID}
        return [RenumberRows((self,), mapping)] if is_sound and not self.dialect.id_is_last else []

    def relabelling(self, census: Census, change: Relabelling) -> list[Rewrite]:
        changed = {old: new for old, new in change.ids.items() if old != new}
        return [] if self.dialect.id_is_last else [RenumberRows((self,), changed)]

    def with_pictures(self) -> Iterable[tuple[str, str | None]]:
        return ((path, None) for path in self.paths())


@dataclass(frozen=True)
class ListedRows(YoloLabels):
    """Just these label files."""

    listed: tuple[str, ...]

    @property
    def where(self) -> str:
        return os.path.dirname(self.listed[0])

    def files(self) -> tuple[int, Iterator[str]]:
        return len(self.listed), iter(self.listed)


@dataclass(frozen=True)
class RenumberRows(Rewrite):
    """Each id in `mapping` is written as a plain whole number, or its row is dropped. The rest of a row stays."""

    mapping: Mapping[Id, Id]

    def predict(self, census: Census) -> Census:
        ids = regrouped(census.ids.items(), self.mapping)
        by_highest = regrouped(census.by_highest.items(), self.mapping)
        traits = {trait: tally for trait, tally in census.traits.items() if trait != BAD_ROW + DECIMAL_ID}
        return replace(census, ids=ids, by_highest=by_highest, traits={} if traits.keys() == {SPOILT} else traits)

    def paths(self) -> Iterator[str]:
        for source in self.sources:
            assert isinstance(source, YoloLabels)
            yield from filter(os.path.isfile, source.paths())

    def _renumbered(self, match: re.Match[bytes]) -> bytes:
        try:
            new = self.mapping[float(match[2])]
        except (ValueError, KeyError):
            return match[0]
        return b"" if new is None else b"%b%d%b" % (match[1], new, match[3])

    def convert(self, old: BinaryIO, new: BinaryIO) -> bool:
        before = old.read()
        rows = _ROW.sub(self._renumbered, before.removeprefix(BYTE_ORDER_MARK))
        after = BYTE_ORDER_MARK + rows if rows and before.startswith(BYTE_ORDER_MARK) else rows
        new.write(after)
        return after != before
