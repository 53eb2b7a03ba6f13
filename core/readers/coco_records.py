"""The few fields of a COCO annotation that bear on classes. Polygons are skipped, never built."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, cast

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


def too_small(rows: Sequence[Any], least_side: float, needs_area: bool) -> list[Segment]:
    """The annotations whose box has a side below `least_side`, or whose `area` is not above 0 where that is needed."""
    try:  # without a call for each, where all are well formed
        return [
            row
            for row in rows
            if row.bbox[2] < least_side or row.bbox[3] < least_side or (needs_area and row.area <= 0)
        ]
    except (TypeError, LookupError):
        return [row for row in rows if _is_too_small(row, least_side, needs_area)]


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
