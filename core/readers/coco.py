"""COCO annotation files, instance and panoptic, read in flat memory."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO

from ..census import EXAMPLES, MAX_DISTINCT, Category, Census, Id, Key, LabelSource, Place, Progress, Tally, class_name
from ..scan.batches import BatchRunner, Item, Reader, silent
from ..workspace.files import open_regular
from ..workspace.jsontext import elements
from ..workspace.location import Location, Problem, display_path
from .compiled import IS_BUILT
from .jsonstream import PIECE, JsonStream, Malformed, Piece, line_at
from .listing import missing_file
from .repeats import Repeats

if TYPE_CHECKING:
    from ..changes import Relabelling, Rewrite
    from .coco_records import Rows

BYTE_ORDER_MARK = b"\xef\xbb\xbf"
# Traits. KEYPOINTS is followed by their number.
NO_ISCROWD, KEYPOINTS, REPEATED_ID = "no iscrowd", "keypoints ", "repeated id"
CROWD, TOO_SMALL = "marked as a crowd or to be ignored", "too small a box"
_DROPPED = object()  # in place of the category of an annotation that the loader leaves out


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
        from .coco_records import annotations_in, rows_of

        census.ids, repeats, are_numbers = {}, Repeats(), True
        for piece, decoded in stream.pieces(self._rows_in):
            rows = decoded or rows_of(annotations_in(piece, None), self.panoptic)
            if rows.ids and not self.panoptic:
                repeats.add(rows.ids)
                are_numbers &= type(rows.ids[0]) is int
            self._count_rows(census, rows)
            report(stream.offset)
        copies, first = repeats.surplus()
        if copies:
            place = Place(self.path, None, f"the id {first}" if are_numbers else "")
            census.traits[REPEATED_ID] = Tally(copies, copies, [place])

    def _rows_in(self, array: bytes) -> Rows:
        from .coco_records import decode_annotations, decode_with_boxes, decode_with_keypoints, rows_of, sifted_rows

        decode = (
            decode_with_keypoints if self.keypoints else decode_with_boxes if self.least_side else decode_annotations
        )
        can_sift = IS_BUILT and not (self.panoptic or self.keypoints) and self.least_side <= 1
        sifted = can_sift and sifted_rows(array, decode, self.needs_iscrowd, self.least_side > 0)
        return sifted or rows_of(decode(array), self.panoptic)

    def _count_rows(self, census: Census, rows: Rows) -> None:
        from .coco_records import keypoint_count, too_small

        if self.needs_iscrowd:
            lacking = [row.id for row in rows.in_full.values() if row.iscrowd is None]
            self._tally(census.traits, lacking, [NO_ISCROWD] * len(lacking))
        if not (self.panoptic or self.with_crowds):
            self._drop(census, rows, [at for at, row in rows.in_full.items() if row.iscrowd or row.ignore], CROWD)
        if self.least_side:
            self._drop(census, rows, too_small(rows.in_full, self.least_side, self.least_side >= 1), TOO_SMALL)
        self._tally(census.ids, rows.ids, rows.categories)
        if self.keypoints:
            posed = [row for row in rows.in_full.values() if keypoint_count(row)]
            self._tally(
                census.traits, [row.id for row in posed], [f"{KEYPOINTS}{keypoint_count(row)}" for row in posed]
            )

    def _drop(self, census: Census, rows: Rows, positions: list[int], why: str) -> None:
        self._tally(census.traits, [rows.ids[at] for at in positions], [why] * len(positions))
        for at in positions:
            rows.categories[at] = _DROPPED
            del rows.in_full[at]

    def _tally(self, tallies: dict[Key, Tally], ids: Sequence[object], keys: list[Key]) -> None:
        noun, short_of_places = "segment" if self.panoptic else "annotation", dict[Key, list[Place]]()
        for key, count in Counter(keys).items():
            if key not in tallies:
                if key is _DROPPED or len(tallies) >= MAX_DISTINCT:
                    continue
                tallies[key] = Tally()
            tally = tallies[key]
            tally.count = tally.holders = tally.count + count
            if len(tally.places) < EXAMPLES:
                short_of_places[key] = tally.places
        for own_id, key in zip(ids, keys, strict=True) if short_of_places else ():
            if (places := short_of_places.get(key)) is not None and len(places) < EXAMPLES:
                places.append(Place(self.path, None, f"{noun} {own_id}"))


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
