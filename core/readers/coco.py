"""COCO annotation files, instance and panoptic, read in flat memory."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, BinaryIO

from ..census import EXAMPLES, MAX_DISTINCT, Category, Census, Id, Key, LabelSource, Place, Progress, Tally, class_name
from ..scan.batches import BatchRunner, Item, Reader, silent
from ..workspace.files import open_regular
from ..workspace.jsontext import elements
from ..workspace.location import Location, Problem, display_path
from .jsonstream import PIECE, JsonStream, Malformed, Piece, line_at
from .listing import missing_file
from .repeats import Repeats

if TYPE_CHECKING:
    from ..changes import Relabelling, Rewrite
    from .coco_records import Segment

BYTE_ORDER_MARK = b"\xef\xbb\xbf"
# Traits. KEYPOINTS is followed by their number.
NO_ISCROWD, KEYPOINTS, REPEATED_ID = "no iscrowd", "keypoints ", "repeated id"
CROWD, TOO_SMALL = "marked as a crowd or to be ignored", "too small a box"


@dataclass(frozen=True)
class CocoFile(LabelSource):
    """Crowd and `ignore` annotations are no training targets, and are left out; of a panoptic file, none is."""

    path: str
    panoptic: bool = False
    keypoints: bool = False
    """Also note how many keypoints each annotation has."""
    needs_iscrowd: bool = False
    """Also note the annotations that lack this field."""
    with_crowds: bool = False
    least_side: float = 0
    """The loader drops a box with a shorter side. If that is a whole pixel, it also drops one whose `area` is 0."""

    label_noun = "annotation"
    holder_noun = "annotation"
    id_noun = "category_id"
    declares_names = True

    @property
    def where(self) -> str:
        return self.path

    def scan(self, work: BatchRunner) -> Census:
        return work.whole(self.path, Reader(_read_file, self, 1, "processes"), lambda: self.read(work.progress))

    def read(self, progress: Progress = silent, piece: int = PIECE) -> Census:
        census = Census(listed=1)
        try:
            with open_regular(self.path) as file:
                size = os.fstat(file.fileno()).st_size
                try:
                    self._read(
                        file, census, piece, lambda done: progress(f"Reading {display_path(self.path)}", done, size)
                    )
                except Malformed as error:
                    where = Location(display_path(self.path), line_at(file, error.offset))
                    return Census(listed=1, problems=[Problem(f"{where}: not a valid COCO file: {error}")])
        except OSError as error:
            problem = missing_file(self.path, error, None)
            return Census(listed=1, problems=[problem], is_missing=isinstance(error, FileNotFoundError))
        census.read = 1
        return census

    def renumbering(self, census: Census, mapping: Mapping[Id, int]) -> list[Rewrite]:
        from .coco_rewrites import RewriteCoco, with_id

        categories = tuple(with_id(category, mapping.get(category.id, category.id)) for category in census.categories)
        return [RewriteCoco((self,), categories, {old: new for old, new in mapping.items() if old != new})]

    def relabelling(self, census: Census, change: Relabelling) -> list[Rewrite]:
        from .coco_rewrites import RewriteCoco
        from .panoptic_rewrites import voiding

        changed = {old: new for old, new in change.ids.items() if old != new}
        return [RewriteCoco((self,), change.categories, changed), *voiding(self, change)]

    def _read(self, file: BinaryIO, census: Census, piece: int, report: Callable[[int], None]) -> None:
        from .coco_records import skip_elements

        if file.read(3) == BYTE_ORDER_MARK:
            problem = "it begins with a byte order mark, which training cannot read; save it as UTF-8 without one"
            census.note_problem(f"{Location(display_path(self.path), 1)}: {problem}")
        else:
            file.seek(0)
        stream, keys = JsonStream(file, piece), set[str]()
        for key in stream.members():
            keys.add(key)
            if key == "categories":
                census.categories = tuple(_categories(stream.value()))
            elif key == "annotations":
                self._count(stream, census, report)
            elif stream.peek() == b"[":
                for _ in stream.pieces(skip_elements):
                    report(stream.offset)
            else:
                stream.value()
        if "categories" not in keys:
            raise Malformed('it has no "categories"', 0)

    def _count(self, stream: JsonStream, census: Census, report: Callable[[int], None]) -> None:
        from .coco_records import annotations_in, decode_annotations, decode_with_boxes, decode_with_keypoints, labelled

        census.ids, repeats, are_numbers = {}, Repeats(), True
        decode = (
            decode_with_keypoints if self.keypoints else decode_with_boxes if self.least_side else decode_annotations
        )
        for piece, decoded in stream.pieces(decode):
            rows = labelled(annotations_in(piece, decoded), self.panoptic)
            if rows and not self.panoptic:
                repeats.add([row.id for row in rows])
                are_numbers &= type(rows[0].id) is int
            self._count_rows(census, rows)
            report(stream.offset)
        copies, first = repeats.surplus()
        if copies:
            place = Place(self.path, None, f"the id {first}" if are_numbers else "")
            census.traits[REPEATED_ID] = Tally(copies, copies, [place])

    def _count_rows(self, census: Census, rows: Sequence[Segment]) -> None:
        from .coco_records import too_small

        if self.needs_iscrowd:
            lacking = [row for row in rows if row.iscrowd is None]
            self._tally(census.traits, lacking, [NO_ISCROWD] * len(lacking))
        if not (self.panoptic or self.with_crowds):
            rows = self._without(census, rows, [row for row in rows if row.iscrowd or row.ignore], CROWD)
        if self.least_side:
            rows = self._without(census, rows, too_small(rows, self.least_side, self.least_side >= 1), TOO_SMALL)
        self._tally(census.ids, rows, [row.category_id for row in rows])
        if self.keypoints:
            self._tally_keypoints(census, rows)

    def _without(self, census: Census, rows: Sequence[Segment], dropped: list[Segment], why: str) -> Sequence[Segment]:
        self._tally(census.traits, dropped, [why] * len(dropped))
        places = set(map(id, dropped))
        return [row for row in rows if id(row) not in places] if dropped else rows

    def _tally_keypoints(self, census: Census, rows: Sequence[Segment]) -> None:
        from .coco_records import keypoint_count

        posed = [row for row in rows if keypoint_count(row)]
        self._tally(census.traits, posed, [f"{KEYPOINTS}{keypoint_count(row)}" for row in posed])

    def _tally(self, tallies: dict[Key, Tally], rows: Sequence[Segment], keys: list[Key]) -> None:
        noun = "segment" if self.panoptic else "annotation"
        for key, count in Counter(keys).items():
            if key not in tallies and len(tallies) >= MAX_DISTINCT:
                continue
            tally = tallies.setdefault(key, Tally())
            tally.count = tally.holders = tally.count + count
            if len(tally.places) < EXAMPLES:
                found = (
                    Place(self.path, None, f"{noun} {row.id}")
                    for row, row_key in zip(rows, keys, strict=True)
                    if row_key == key
                )
                tally.places += islice(found, EXAMPLES - len(tally.places))


def pieces_under(path: str, wanted: str) -> Iterator[Piece]:
    """The pieces of one top-level array of a valid COCO file."""
    from .coco_records import skip_elements

    with open_regular(path) as file:
        stream = JsonStream(file)
        for key in stream.members():
            if stream.peek() != b"[":
                stream.value()
                continue
            yield from (piece for piece, _ in stream.pieces(skip_elements) if key == wanted)
            if key == wanted:
                return


def _read_file(source: CocoFile, batch: Sequence[Item]) -> Census:
    return source.read()


def _categories(array: Piece) -> Iterator[Category]:
    try:
        text = array.content.decode()
    except UnicodeDecodeError as error:
        raise Malformed("the text is not UTF-8", array.offset + error.start) from None
    if not text.startswith("["):
        raise Malformed('"categories" is not a list', array.offset)
    for start, end in elements(text):
        fields: Any = json.loads(text[start:end])
        try:
            hash(fields["id"])
            yield Category(fields["id"], class_name(fields["name"]), bool(fields.get("isthing", True)), text[start:end])
        except (KeyError, TypeError):
            offset = array.offset + len(text[:start].encode())
            raise Malformed('a category lacks its "id" or "name"', offset) from None
