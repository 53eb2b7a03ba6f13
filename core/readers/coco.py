"""COCO annotation files, instance and panoptic, read in flat memory."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

from ..census import EXAMPLES, MAX_DISTINCT, Category, Census, Id, LabelSource, Place, Progress, Tally, class_name
from ..files import open_regular
from ..jsontext import elements
from ..location import Location, shown
from .jsonstream import PIECE, JsonStream, Malformed, Piece, line_at
from .listing import missing_file

BYTE_ORDER_MARK = b"\xef\xbb\xbf"


@dataclass(frozen=True)
class CocoFile(LabelSource):
    """Crowd and `ignore` annotations are no training targets, and are left out; of a panoptic file, none is."""

    path: str
    panoptic: bool = False

    label_noun = "annotation"
    holder_noun = "annotation"
    id_noun = "category_id"

    @property
    def where(self) -> str:
        return self.path

    def scan(self, progress: Progress, jobs: int, piece: int = PIECE) -> Census:
        census = Census(listed=1)
        try:
            with open_regular(self.path) as file:
                size = os.fstat(file.fileno()).st_size
                try:
                    self._read(file, census, piece, lambda done: progress(f"Reading {shown(self.path)}", done, size))
                except Malformed as error:
                    where = Location(shown(self.path), line_at(file, error.offset))
                    return Census(listed=1, problems=[f"{where}: not a valid COCO file: {error}"])
        except OSError as error:
            problem = missing_file(self.path, error, None)
            return Census(listed=1, problems=[problem], is_missing=isinstance(error, FileNotFoundError))
        census.read = 1
        return census

    def _read(self, file: BinaryIO, census: Census, piece: int, report: Callable[[int], None]) -> None:
        from .coco_records import skip_elements

        if file.read(3) == BYTE_ORDER_MARK:
            problem = "it begins with a byte order mark, which training cannot read; save it as UTF-8 without one"
            census.note_problem(f"{Location(shown(self.path), 1)}: {problem}")
        else:
            file.seek(0)
        stream, keys = JsonStream(file, piece), set[str]()
        for key in stream.members():
            keys.add(key)
            if key == "categories":
                census.categories = tuple(_categories(stream.value()))
            elif key == "annotations":
                census.ids = self._count(stream, report)
            elif stream.peek() == b"[":
                for _ in stream.pieces(skip_elements):
                    report(stream.offset)
            else:
                stream.value()
        if "categories" not in keys:
            raise Malformed('it has no "categories"', 0)

    def _count(self, stream: JsonStream, report: Callable[[int], None]) -> dict[Id, Tally]:
        from .coco_records import annotations_in, decode_annotations, labelled

        tallies: dict[Id, Tally] = {}
        noun = "segment" if self.panoptic else "annotation"
        for piece, decoded in stream.pieces(decode_annotations):
            rows = labelled(annotations_in(piece, decoded), self.panoptic)
            rows = rows if self.panoptic else [row for row in rows if not (row.iscrowd or row.ignore)]
            for category, count in Counter([row.category_id for row in rows]).items():
                if category not in tallies and len(tallies) >= MAX_DISTINCT:
                    continue
                tally = tallies.setdefault(category, Tally())
                tally.count = tally.holders = tally.count + count
                if len(tally.places) < EXAMPLES:
                    found = [Place(self.path, None, f"{noun} {row.id}") for row in rows if row.category_id == category]
                    tally.places = (tally.places + found)[:EXAMPLES]
            report(stream.offset)
        return tallies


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
