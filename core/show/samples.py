"""Where in which image a few labels of each id are, by label format."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from types import GenericAlias
from typing import Any, NamedTuple, TypeVar
from xml.parsers import expat

import msgspec

from ..census import Id, LabelSource, Place
from ..readers.coco import BYTE_ORDER_MARK, CocoFile
from ..readers.coco_records import load_piece, skip_elements
from ..readers.dota import DotaFiles, objects_in
from ..readers.folders import ClassFolders
from ..readers.jsonstream import JsonStream
from ..readers.masks import MaskFiles
from ..readers.voc import VocFiles
from ..readers.yolo import YoloLabels
from ..workspace.files import open_regular
from .image_search import ImageSearch

Box = tuple[float, float, float, float]
Wanted = Mapping[Id, Sequence[Place]]
T = TypeVar("T")

_BAD_INPUT = (OSError, ValueError, TypeError, LookupError, OverflowError, expat.ExpatError)
_MOST_MISSES = 30  # in a row, after which the images are taken to be elsewhere


class Sample(NamedTuple):
    """One label. With neither `box` nor `mask`, it is the whole image's."""

    id: Id
    image: str | None
    box: Box | None = None
    """Left, top, right and bottom."""
    is_relative: bool = False
    size: tuple[object, object] = (None, None)
    """The image's width and height, as the label file gives them."""
    mask: str | None = None


class _Segment(msgspec.Struct, gc=False):
    category_id: int | float | str | None = None
    bbox: Any = None
    iscrowd: Any = None


class _Annotation(_Segment, gc=False):
    image_id: int | float | str | None = None
    segments_info: list[_Segment] | None = None


class _Image(msgspec.Struct, gc=False):
    id: int | float | str | None = None
    file_name: Any = None
    width: Any = None
    height: Any = None


def _records(path: str, wanted: str, kind: type[T]) -> Iterator[T]:
    """The elements of one top-level array, a piece at a time."""
    array_type: Any = GenericAlias(list, kind)
    decoder: msgspec.json.Decoder[list[T]] = msgspec.json.Decoder(array_type)

    def decode(array: bytes) -> list[T]:
        try:
            return decoder.decode(array)
        except msgspec.DecodeError as error:
            raise ValueError(str(error)) from None

    with suppress(*_BAD_INPUT), open_regular(path) as file:
        file.seek(3 * (file.read(3) == BYTE_ORDER_MARK))
        stream = JsonStream(file)
        for key in stream.members():
            if key == wanted:
                for piece, decoded in stream.pieces(decode):
                    yield from decoded or ()
                    if decoded is not None:
                        continue
                    for item in load_piece(piece):
                        with suppress(msgspec.ValidationError):
                            yield msgspec.convert(item, kind)
                return
            if stream.peek() == b"[":
                for _ in stream.pieces(skip_elements):
                    pass
            else:
                stream.value()


def _coco_boxes(source: CocoFile, wanted: Wanted) -> dict[Id, list[tuple[Id, Box]]]:
    """The first few boxes of each wanted id, by the id of their image."""
    lacking = {raw: len(places) for raw, places in wanted.items()}
    boxes: dict[Id, list[tuple[Id, Box]]] = {}
    for annotation in _records(source.path, "annotations", _Annotation):
        for label in annotation.segments_info or [annotation]:
            if label.category_id in lacking and (source.panoptic or not label.iscrowd):
                with suppress(*_BAD_INPUT):
                    x, y, width, height = map(float, label.bbox)
                    boxes.setdefault(annotation.image_id, []).append((label.category_id, (x, y, x + width, y + height)))
                    lacking[label.category_id] -= 1
                    if not lacking[label.category_id]:
                        del lacking[label.category_id]
        if not lacking:
            break
    return boxes


def _coco(source: CocoFile, wanted: Wanted, search: ImageSearch) -> Iterator[Sample]:
    boxes, misses = _coco_boxes(source, wanted), 0
    for image in _records(source.path, "images", _Image):
        if labels := boxes.pop(image.id, None):
            path = next(search.named(source.path, str(image.file_name)), None)
            misses = 0 if path else misses + 1
            yield from (Sample(raw, path, box, size=(image.width, image.height)) for raw, box in labels if path)
        if not boxes or misses > _MOST_MISSES:
            break


def _yolo(source: YoloLabels, raw: Id, place: Place, search: ImageSearch) -> Sample | None:
    with open_regular(place.path) as file:
        lines = (part for chunk in file for part in chunk.splitlines() or [b""])
        words = next(islice(lines, (place.line or 1) - 1, None), b"").split()
    if source.dialect.id_is_last:  # these rows give corners, in pixels
        left, top, right, bottom = map(float, words[:4])
        return Sample(raw, search.beside(place.path), (left, top, right, bottom))
    numbers = list(map(float, words[1:]))
    if len(numbers) < 6 or len(numbers) % 2 or len(words) == source.dialect.pose_columns:
        x, y, width, height = numbers[:4]
        box = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    else:
        box = min(numbers[::2]), min(numbers[1::2]), max(numbers[::2]), max(numbers[1::2])
    return Sample(raw, search.beside(place.path), box, is_relative=True)


def _voc_fields(path: str) -> list[dict[str, str]]:
    """The file's own fields, and then each object's, by their paths."""
    groups: list[dict[str, str]] = [{}]
    tags: list[str] = []

    def enter(tag: str, attributes: object) -> None:
        tags.append(tag)
        if tags[1:] == ["object"]:
            groups.append({})

    def characters(text: str) -> None:
        group, key = groups[-1 if tags[1:2] == ["object"] else 0], "/".join(tags[1:])
        group[key] = group.get(key, "") + text

    # The scan refused any file that declares entities, so none is among the places.
    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.CharacterDataHandler = enter, characters
    parser.EndElementHandler = lambda tag: tags.pop()
    with open_regular(path) as file:
        parser.ParseFile(file)
    return groups


def _voc(source: VocFiles, raw: Id, place: Place, search: ImageSearch) -> Sample | None:
    head, *objects = _voc_fields(place.path)
    for fields in objects:
        name = fields.get("object/name", "")
        if raw == source.as_loaded(name):
            left, top, right, bottom = (float(fields[f"object/bndbox/{k}"]) for k in ("xmin", "ymin", "xmax", "ymax"))
            image = search.beside(place.path) or next(search.named(place.path, head.get("filename", "")), None)
            return Sample(raw, image, (left, top, right, bottom))
    return None


def _dota(source: DotaFiles, raw: Id, place: Place, search: ImageSearch) -> Sample | None:
    for name, corners in objects_in(place.path):
        if raw == (name.lower() if source.lowers_names else name):
            across, down = corners[0::2], corners[1::2]
            return Sample(raw, search.beside(place.path), (min(across), min(down), max(across), max(down)))
    return None


def _mask(source: MaskFiles, raw: Id, place: Place, search: ImageSearch) -> Sample:
    stem = os.path.relpath(place.path, source.masks).removesuffix(source.mask_suffix)
    image = os.path.join(source.images, stem + source.image_suffix)
    is_given = os.path.isfile(image) and not os.path.samefile(image, place.path)
    return Sample(raw, image if is_given else search.beside(place.path), mask=place.path)


def _at(source: LabelSource, raw: Id, place: Place, search: ImageSearch) -> Sample | None:
    with suppress(*_BAD_INPUT):
        if isinstance(source, YoloLabels):
            return _yolo(source, raw, place, search)
        if isinstance(source, VocFiles):
            return _voc(source, raw, place, search)
        if isinstance(source, DotaFiles):
            return _dota(source, raw, place, search)
        if isinstance(source, MaskFiles):
            return _mask(source, raw, place, search)
    return Sample(raw, place.path) if isinstance(source, ClassFolders) else None


def samples_of(source: LabelSource, wanted: Wanted, search: ImageSearch) -> Iterable[Sample]:
    """At most one for each place. Labels whose image is not found give none, unless they are masks."""
    if isinstance(source, CocoFile):
        return _coco(source, wanted, search) if wanted else ()
    found = (_at(source, raw, place, search) for raw, places in wanted.items() for place in places)
    return (sample for sample in found if sample and (sample.image or sample.mask))
