"""The few fields of a COCO annotation that bear on classes. Polygons are skipped, never built."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, cast

import msgspec

from ..workspace.jsontext import elements
from .jsonstream import Malformed, Piece


class Segment(msgspec.Struct, gc=False):
    """The fields that matter of an annotation or of a panoptic segment."""

    category_id: int | float | str | None = None
    id: Any = None
    iscrowd: Any = None
    ignore: Any = 0


class Annotation(Segment, gc=False):
    """A panoptic annotation has its labels in `segments_info`."""

    segments_info: list[Segment] | None = None


class Boxed(Annotation, gc=False):
    """An annotation with its box."""

    bbox: Any = None
    area: Any = None


class Posed(Boxed, gc=False):
    """An annotation with its keypoints."""

    keypoints: Any = None


class Rows(NamedTuple):
    """The records of a piece that carry a category id."""

    ids: list[Any]
    categories: list[Any]
    in_full: dict[int, Segment]
    """By position, at least those that a loader might drop or stumble on."""


_POSED = msgspec.json.Decoder(list[Posed])
_BOXED = msgspec.json.Decoder(list[Boxed])
_ANNOTATIONS = msgspec.json.Decoder(list[Annotation])
_ANYTHING = msgspec.json.Decoder(list[msgspec.Raw])


def decode_annotations(array: bytes) -> list[Annotation]:
    """The annotations of a JSON array."""
    try:
        return _ANNOTATIONS.decode(array)
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None


def decode_with_boxes(array: bytes) -> list[Annotation]:
    """The annotations of a JSON array, with their boxes."""
    try:
        return list(_BOXED.decode(array))
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None


def _is_too_small(row: Any, least_side: float, needs_area: bool) -> bool:
    try:
        return row.bbox[2] < least_side or row.bbox[3] < least_side or (needs_area and row.area <= 0)
    except (TypeError, LookupError):
        return False  # no box of the usual form, which is no matter of classes


def too_small(rows: Mapping[int, Any], least_side: float, needs_area: bool) -> list[int]:
    """The positions of boxes with a side below `least_side`, or with an `area` not above 0 where that is needed."""
    least_side = float(least_side)  # like most sides, which makes the comparison quick
    try:  # without a call for each, where all are well formed
        return [
            at
            for at, row in rows.items()
            if row.bbox[2] < least_side or row.bbox[3] < least_side or (needs_area and row.area <= 0.0)
        ]
    except (TypeError, LookupError):
        return [at for at, row in rows.items() if _is_too_small(row, least_side, needs_area)]


def decode_with_keypoints(array: bytes) -> list[Annotation]:
    """The annotations of a JSON array, with their keypoints."""
    try:
        return list(_POSED.decode(array))
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None


def keypoint_count(row: Segment) -> int:
    """How many keypoints an annotation has."""
    values: object = getattr(row, "keypoints", None)
    return len(cast("list[object]", values)) // 3 if isinstance(values, list) else 0


def skip_elements(array: bytes) -> int:
    """Check that a JSON array is well formed, and count its elements."""
    try:
        return len(_ANYTHING.decode(array))
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None


def element_texts(content: bytes) -> list[bytes]:
    """The text of each element of a piece."""
    try:
        return list(map(bytes, _ANYTHING.decode(b"[%b]" % content)))
    except msgspec.DecodeError:  # as with NaN
        text = f"[{content.decode('latin-1')}]"
        return [text[start:end].encode("latin-1") for start, end in elements(text)]


def load_piece(piece: Piece) -> list[Any]:
    """The elements of a piece, by the standard parser, which also takes NaN."""
    try:
        return json.loads(f"[{piece.content.decode()}]")
    except UnicodeDecodeError as error:
        raise Malformed("the text is not UTF-8", piece.offset + error.start) from None


def annotations_in(piece: Piece, decoded: list[Annotation] | None) -> list[Annotation]:
    """What the fast decoder gave, or else the same by way of `json`."""
    return [_annotation(item, piece) for item in load_piece(piece)] if decoded is None else decoded


def _annotation(item: object, piece: Piece) -> Annotation:
    if not isinstance(item, dict):
        raise Malformed("an annotation is not an object", piece.offset)
    fields = cast("dict[str, Any]", item)
    category, segments = fields.get("category_id"), fields.get("segments_info")
    category = category if isinstance(category, int | float | str | None) else json.dumps(category)
    annotation = Posed(category, fields.get("id"), fields.get("iscrowd"), fields.get("ignore"))
    annotation.keypoints, annotation.bbox, annotation.area = map(fields.get, ("keypoints", "bbox", "area"))
    if isinstance(segments, list):
        annotation.segments_info = [_annotation(segment, piece) for segment in cast("list[object]", segments)]
    return annotation


def labelled(annotations: Sequence[Annotation], panoptic: bool) -> Sequence[Segment]:
    """The records that carry a category id: in a panoptic file, the segments."""
    return [segment for row in annotations for segment in row.segments_info or ()] if panoptic else annotations


def rows_of(annotations: Sequence[Annotation], panoptic: bool) -> Rows:
    """The rows of decoded annotations."""
    records = labelled(annotations, panoptic)
    return Rows([row.id for row in records], [row.category_id for row in records], dict(enumerate(records)))


def sifted_rows(
    array: bytes, decode: Callable[[bytes], list[Annotation]], needs_iscrowd: bool, needs_box: bool
) -> Rows | None:
    """The rows of a JSON array by way of the compiled part, which leaves only the unusual ones to `decode`."""
    from .compiled.kernels import sift_annotations  # pyright: ignore[reportMissingModuleSource]

    if not (sifted := sift_annotations(array, needs_iscrowd, needs_box)):
        return None
    ids, categories, texts = sifted
    rows = Rows(ids, categories, dict(zip(texts, decode(b"[%b]" % b",".join(texts.values())), strict=True)))
    for at, row in rows.in_full.items():
        rows.ids[at], rows.categories[at] = row.id, row.category_id
    return rows
