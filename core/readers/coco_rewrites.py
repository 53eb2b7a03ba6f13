"""Changing a COCO file's categories and ids. Every other byte is copied."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import BinaryIO

from ..census import Category, Census, Id, regrouped
from ..changes import Rewrite
from ..workspace.jsontext import elements, members, with_elements
from .coco import CocoFile
from .jsonstream import PIECE, JsonStream, Piece

ByteSplice = tuple[int, int, bytes]


def with_id(category: Category, new_id: Id) -> Category:
    """A category under another id, with the rest of its text as it was."""
    start, end = members(category.text)["id"]
    return category._replace(id=new_id, text=category.text[:start] + json.dumps(new_id) + category.text[end:])


@dataclass(frozen=True)
class RewriteCoco(Rewrite):
    """Declare `categories` in this order, and give annotations the ids in `mapping`."""

    categories: tuple[Category, ...]
    mapping: Mapping[Id, Id]

    is_shareable = False

    def predict(self, census: Census) -> Census:
        return replace(census, categories=self.categories, ids=regrouped(census.ids.items(), self.mapping))

    def paths(self) -> Iterator[str]:
        return (source.path for source in self.sources if isinstance(source, CocoFile))

    def convert(self, old: BinaryIO, new: BinaryIO) -> bool:
        copied, changed = 0, False
        for start, end, content in self._splices(JsonStream(old)):
            resume = old.tell()
            old.seek(copied)
            while copied < start:
                copied += new.write(old.read(min(PIECE, start - copied)))
            new.write(content)
            copied, changed = end, True
            old.seek(resume)
        old.seek(copied)
        shutil.copyfileobj(old, new)
        return changed

    def _splices(self, stream: JsonStream) -> Iterator[ByteSplice]:
        from .coco_records import annotations_in, decode_annotations, labelled, skip_elements

        for key in stream.members():
            if key == "categories":
                offset, content = stream.value()
                listed = with_elements(content.decode(), [category.text for category in self.categories]).encode()
                if listed != content:
                    yield offset, offset + len(content), listed
            elif key == "annotations" and self.mapping:
                for piece, decoded in stream.pieces(decode_annotations):
                    rows = annotations_in(piece, decoded)
                    if any(row.category_id in self.mapping for row in (*rows, *labelled(rows, panoptic=True))):
                        yield from self._renumber(piece)
            elif stream.peek() == b"[":
                for _ in stream.pieces(skip_elements):
                    pass
            else:
                stream.value()

    def _renumber(self, piece: Piece) -> Iterator[ByteSplice]:
        text = f"[{piece.content.decode('latin-1')}]"
        for start, end in sorted(_category_ids(text, 0)):
            old = json.loads(text[start:end].encode("latin-1"))
            if isinstance(old, int | float | str) and old in self.mapping:
                yield piece.offset + start - 1, piece.offset + end - 1, json.dumps(self.mapping[old]).encode()


def _category_ids(text: str, array: int) -> Iterator[tuple[int, int]]:
    for start, _ in elements(text, array):
        fields = members(text, start)
        if "category_id" in fields:
            yield fields["category_id"]
        if "segments_info" in fields and text[fields["segments_info"][0]] == "[":
            yield from _category_ids(text, fields["segments_info"][0])
