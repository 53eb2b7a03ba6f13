"""Boxes with their classes, from COCO results and annotations, and from folders of YOLO text."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Container, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from ..census import MAX_DISTINCT, Id, LabelSource
from ..readers.coco import BYTE_ORDER_MARK, CocoFile
from ..readers.coco_records import load_piece, skip_elements
from ..readers.jsonstream import JsonStream, Malformed, line_at
from ..readers.listing import files_in, listed_lines
from ..readers.yolo import YoloLabels
from ..values import items_of, pairs_of
from ..workspace.files import describe_os_error, open_regular
from ..workspace.location import Location, Problem, Refusal, display_path

CONFIDENT = 0.3
_MOST_KEPT = 300_000
_SCORED_COLUMNS = 6


class Box(NamedTuple):
    """An object or a prediction. Its corners are in the units of its file."""

    label: Id
    left: float
    top: float
    right: float
    bottom: float
    score: float = 1


Row = tuple[Hashable, Id, Box | None]
"""The image, the class, and the box if there is one."""
Boxes = dict[Hashable, list[Box]]


@dataclass
class Predictions:
    """Every id that was predicted, and the first confident boxes by image."""

    is_coco: bool
    ids: Counter[Id] = field(default_factory=Counter[Id])
    boxes: Boxes = field(default_factory=Boxes)


def _plain(value: Any) -> Id:
    return value if isinstance(value, int | float | str | None) else json.dumps(value)[:40]


def _coco_row(record: dict[str, Any]) -> Row:
    label, box = _plain(record.get("category_id")), None
    with suppress(TypeError, ValueError, OverflowError):
        left, top, width, height = map(float, items_of(record.get("bbox")) or ())
        box = Box(label, left, top, left + width, top + height, float(record.get("score", 1)))
    return _plain(record.get("image_id")), label, None if record.get("iscrowd") else box


def _coco_rows(stream: JsonStream) -> Iterator[Row]:
    for piece, decoded in stream.pieces(json.loads):
        for record in map(pairs_of, load_piece(piece) if decoded is None else decoded):
            if record is None or "category_id" not in record:
                raise Malformed('an entry has no "category_id"', piece.offset)
            yield _coco_row(record)


def _annotations(stream: JsonStream) -> Iterator[Row]:
    for key in stream.members():
        if key == "annotations":
            yield from _coco_rows(stream)
        elif stream.peek() == b"[":
            for _ in stream.pieces(skip_elements):
                pass
        else:
            stream.value()


def _json_rows(path: str) -> Iterator[Row]:
    """Those of a results file, which is a list, or of an annotation file."""
    try:
        with open_regular(path) as file:
            file.seek(3 * (file.read(3) == BYTE_ORDER_MARK))
            stream = JsonStream(file)
            try:
                yield from _coco_rows(stream) if stream.peek() == b"[" else _annotations(stream)
            except Malformed as error:
                where = Location(display_path(path), line_at(file, error.offset))
                raise Refusal(f"this is no valid COCO file: {error}", where) from None
    except OSError as error:
        raise Refusal(Problem(f"cannot read {display_path(path)}: {describe_os_error(error)}", path)) from None


def _text_box(label: int, numbers: list[float]) -> Box | None:
    """From a centre and a size, or from a polygon. An odd number at the end is the score."""
    score = numbers.pop() if len(numbers) % 2 else 1
    if len(numbers) == 4:
        x, y, width, height = numbers
        return Box(label, x - width / 2, y - height / 2, x + width / 2, y + height / 2, score)
    xs, ys = numbers[::2], numbers[1::2]
    return Box(label, min(xs), min(ys), max(xs), max(ys), score) if len(xs) > 2 else None


def _image_of(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _text_rows(paths: Iterable[str]) -> Iterator[Row]:
    """Rows that are no labels, such as those of a classes.txt, are passed over."""
    for path in filter(os.path.isfile, paths):
        for _, line in listed_lines(path, loose=True):
            with suppress(ValueError, OverflowError):
                label, *numbers = map(float, line.split())
                if len(numbers) >= 4:
                    yield _image_of(path), int(label), _text_box(int(label), numbers)


def _text_files(folder: str) -> list[str]:
    """In the folder, or in the `labels` of a run's folder."""
    inner = os.path.join(folder, "labels")
    folder = inner if os.path.isdir(inner) else folder
    return [os.path.join(folder, name) for name in files_in(folder) if name.lower().endswith(".txt")]


def is_results_file(path: str) -> bool:
    """Whether a file is a list of COCO results, which may be empty."""
    with suppress(OSError), open_regular(path) as file:
        start = file.read(100_000).removeprefix(BYTE_ORDER_MARK).strip()
        return start.startswith(b"[") and (b'"category_id"' in start or not start[1:].strip(b" \t\r\n]"))
    return False


def has_scored_rows(folder: str) -> bool:
    """Whether a folder's text files begin with boxes that have a score, which no labels have."""
    with suppress(Refusal):
        lines = (line for path in _text_files(folder)[:20] for _, line in listed_lines(path, loose=True))
        rows = [line.split() for line in islice(lines, 20)]
        return bool(rows) and all(len(row) == _SCORED_COLUMNS and row[0].isdigit() for row in rows)
    return False


def read_predictions(path: str) -> Predictions:
    """A COCO results file, or a folder with a text file for each image. Raises Refusal."""
    found, kept = Predictions(not os.path.isdir(path)), 0
    for image, label, box in _json_rows(path) if found.is_coco else _text_rows(_text_files(path)):
        if label in found.ids or len(found.ids) < MAX_DISTINCT:
            found.ids[label] += 1
        if box and box.score >= CONFIDENT and kept < _MOST_KEPT:
            found.boxes.setdefault(image, []).append(box)
            kept += 1
    if not found.ids:
        raise Refusal(f"{display_path(path)} holds no predictions, so there is nothing to compare")
    return found


def true_boxes(source: LabelSource | None, predictions: Predictions) -> Boxes:
    """The objects in the images that have predictions. Empty unless both are of one format. Raises Refusal."""
    images: Container[Hashable] = predictions.boxes
    rows: Iterable[Row] = ()
    if isinstance(source, CocoFile) and predictions.is_coco and not source.panoptic:
        rows = _json_rows(source.path)
    elif isinstance(source, YoloLabels) and not predictions.is_coco:
        rows = _text_rows(path for path in source.paths() if _image_of(path) in images)
    found: Boxes = {}
    for image, box in islice(((image, box) for image, _, box in rows if box and image in images), _MOST_KEPT):
        found.setdefault(image, []).append(box)
    return found
