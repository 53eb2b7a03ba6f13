"""Changing a COCO file's categories and ids. Every other byte is copied."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, BinaryIO

from ..census import Category, Census, Id, regrouped
from ..changes import Rewrite
from ..workspace.jsontext import elements, members, with_elements
from .coco import CocoFile
from .compiled import IS_BUILT
from .jsonstream import PIECE, JsonStream, Piece

if TYPE_CHECKING:
    from .coco_records import Annotation

ByteSplice = tuple[int, int, bytes]
_PLAIN_ID = re.compile(rb'("category_id"[ \t\r\n]*:[ \t\r\n]*)(-?\d+)(?![.\deE])')


def _with_field(text: str, key: str, value: object) -> str:
    start, end = members(text)[key]
    is_same = json.loads(text[start:end]) == value
    return text if is_same else text[:start] + json.dumps(value, ensure_ascii=text.isascii()) + text[end:]


def with_id(category: Category, new_id: Id) -> Category:
    """A category under another id, with the rest of its text as it was."""
    return category._replace(id=new_id, text=_with_field(category.text, "id", new_id))


def with_name(category: Category, name: str) -> Category:
    """A category under another name, with the rest of its text as it was."""
    is_same = str(category.name) == name
    return category if is_same else category._replace(name=name, text=_with_field(category.text, "name", name))


@dataclass(frozen=True)
class RewriteCoco(Rewrite):
    """Declare `categories` in this order, and give annotations the ids in `mapping`. None drops them."""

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
        from .coco_records import skip_elements

        for key in stream.members():
            if key == "categories":
                offset, content = stream.value()
                listed = with_elements(content.decode(), [category.text for category in self.categories]).encode()
                if listed != content:
                    yield offset, offset + len(content), listed
            elif key == "annotations" and self.mapping:
                yield from self._annotations(stream)
            elif stream.peek() == b"[":
                for _ in stream.pieces(skip_elements):
                    pass
            else:
                stream.value()

    def _annotations(self, stream: JsonStream) -> Iterator[ByteSplice]:
        """A piece of which nothing is left takes a comma with it: the one before it or, at the start, the next."""
        from .coco_records import annotations_in

        has_kept, end = False, None
        for piece, decoded in stream.pieces(self._renumbered_or_decoded):
            content = decoded if isinstance(decoded, bytes) else self._rewritten(piece, annotations_in(piece, decoded))
            start = piece.offset if end is None or (content and has_kept) else end
            end, has_kept = piece.offset + len(piece.content), has_kept or bool(content)
            if content != piece.content or start != piece.offset:
                yield start, end, content

    @cached_property
    def _id_texts(self) -> dict[int, bytes]:
        """The mapping for the compiled part, which takes only whole numbers and drops nothing."""
        texts = {old: json.dumps(new).encode() for old, new in self.mapping.items() if type(old) is int}
        return texts if len(texts) == len(self.mapping) and None not in self.mapping.values() else {}

    def _renumbered_or_decoded(self, array: bytes) -> bytes | list[Annotation]:
        from .coco_records import decode_annotations

        if IS_BUILT and self._id_texts:
            from .compiled.kernels import with_categories  # pyright: ignore[reportMissingModuleSource]

            if renumbered := with_categories(array, self._id_texts):
                return renumbered[1:-1]
        return decode_annotations(array)

    def _rewritten(self, piece: Piece, rows: list[Annotation]) -> bytes:
        """The quick way needs one plain id for each annotation, and no look-alike nested in any of them."""
        ids = [row.category_id for row in rows]
        parts = _PLAIN_ID.split(piece.content)
        if any(row.segments_info for row in rows) or list(map(int, parts[2::3])) != ids:
            return self._array(f"[{piece.content.decode('latin-1')}]")[1:-1].encode("latin-1")
        written = {old: json.dumps(self.mapping.get(old, old)).encode() for old in set(ids)}
        parts[2::3] = map(written.__getitem__, ids)
        kept = [written[old] != b"null" for old in ids]
        return b"".join(parts) if all(kept) else _only(b"".join(parts), kept)

    def _array(self, text: str) -> str:
        """Annotations or segments, one by one."""
        records = (self._record(text[start:end]) for start, end in elements(text))
        kept = [record for record in records if record]
        return with_elements(text, kept) if kept else "[]"

    def _record(self, text: str) -> str | None:
        fields = members(text)
        for start, end in sorted(
            (fields[key] for key in ("category_id", "segments_info") if key in fields), reverse=True
        ):
            written = text[start:end]
            if written.startswith("[") and (start, end) == fields.get("segments_info"):
                written = self._array(written)
            elif isinstance(old := json.loads(written.encode("latin-1")), int | float | str) and old in self.mapping:
                if self.mapping[old] is None:
                    return None
                written = json.dumps(self.mapping[old])
            text = text[:start] + written + text[end:]
        return text


def _only(content: bytes, kept: list[bool]) -> bytes:
    """Some of a piece's elements, with the separator that its first two have."""
    from .coco_records import element_texts

    texts = element_texts(content)
    separator = re.match(rb"[ \t\r\n,]*", content[len(texts[0]) :][:1000])
    return (separator[0] if separator else b",").join(text for text, keep in zip(texts, kept, strict=True) if keep)
