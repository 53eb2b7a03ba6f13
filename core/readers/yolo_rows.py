"""The rows of one YOLO label file. How lenient the loader is with them is its `Dialect`."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

BYTE_ORDER_MARK = b"\xef\xbb\xbf"

# What can be wrong with a row. Each completes "this row ...".
MARKED = "begins with a byte order mark"
COMMAS = "has commas between its numbers"
WORDS = "has text that is no number, such as a class name or a comment"
FRACTION = "has a class id that is no whole number"
DECIMAL_ID = "writes its class id with a decimal point"
OUT_OF_RANGE = "has coordinates outside 0 to 1, such as pixels"
MIXED = "is a box in a file that also has polygons"
NOT_A_POLYGON = "is a box, but this task needs polygons"
COLUMNS = "has the wrong number of columns"
SPACES = "holds nothing but spaces"
# What only some loaders take, beside MARKED and SPACES.
SLIGHTLY_OUTSIDE = "has a coordinate just outside 0 to 1"
WITH_KEYPOINTS = "has keypoints, which this task does not use"

_UNIT = rb"(?:0(?:\.\d*)?|1(?:\.0*)?)"


RowShapes = Literal["boxes", "boxes or polygons", "polygons", "poses", "any"]


@dataclass(frozen=True)
class Dialect:
    """The rows that one loader takes, and what it does with others."""

    shapes: RowShapes = "boxes"
    keypoints: tuple[int, int] | None = None
    """How many an object has, and how many numbers each. Unless poses are needed, such rows pass as boxes."""
    takes_decimal_ids: bool = False
    takes_byte_order_mark: bool = False
    checks_coordinates: bool = False
    drops_whole_file: bool = False
    id_is_last: bool = False
    leeway: float = 0.01
    """How far a coordinate may lie outside 0 to 1. A width or a height is never below 0."""
    takes_lines_of_spaces: bool = True

    @property
    def pose_columns(self) -> int | None:
        return 5 + self.keypoints[0] * self.keypoints[1] if self.keypoints else None

    @property
    def expected(self) -> str:
        return {
            "boxes": "a box has 5 columns",
            "boxes or polygons": "a box has 5 columns, and a polygon an odd number from 7",
            "polygons": "a polygon has an odd number of columns from 7",
            "any": "a row has an id and at least 4 numbers",
            "poses": f"with this kpt_shape a row has {self.pose_columns} columns",
        }[self.shapes]


class Row(NamedTuple):
    """One row of a label file. It has no id if its first column is no whole number."""

    line: int
    id: int | None
    fault: str | None
    tolerated: str | None = None
    """What this loader takes in it, and another would not."""


@cache
def regular_rows(dialect: Dialect) -> tuple[re.Pattern[bytes], ...]:
    """A file in which every line matches one of these has no fault. Each finds the ids."""
    box, polygon = b"(?: %s){4}" % _UNIT, b"(?: %s %s){3,}" % (_UNIT, _UNIT)
    count, numbers = dialect.keypoints or (0, 2)
    visibility = rb" [012](?:\.0*)?" if numbers == 3 else b""
    pose = box + b"(?: %s %s%s){%d}" % (_UNIT, _UNIT, visibility, min(count, 10_000))
    tails = {"boxes": [box], "boxes or polygons": [box, polygon], "polygons": [polygon], "poses": [pose]}
    tails["any"] = [b"(?: %s){4,}" % _UNIT]
    patterns = [] if dialect.id_is_last else tails[dialect.shapes]
    return tuple(re.compile(rb"^(\d{1,4})%s\r?$" % tail, re.MULTILINE) for tail in patterns)


def _column_fault(dialect: Dialect, columns: int, has_polygons: bool) -> str | None:
    if dialect.shapes == "any":
        return None if columns >= 5 else COLUMNS
    if dialect.shapes == "poses":
        return None if columns == dialect.pose_columns else COLUMNS
    if dialect.shapes == "boxes":
        return None if columns == 5 else COLUMNS
    if columns == 5 and has_polygons:
        return MIXED
    if columns == 5 and dialect.shapes == "polygons":
        return NOT_A_POLYGON
    return None if columns >= 5 and columns % 2 == 1 else COLUMNS


def _box_of(numbers: list[float]) -> list[float]:
    """Centre, width and height. A polygon is checked by its box."""
    if len(numbers) == 5:
        return numbers[1:]
    axes = numbers[1::2], numbers[2::2]
    return [*((min(axis) + max(axis)) / 2 for axis in axes), *(max(axis) - min(axis) for axis in axes)]


def _overshoot(dialect: Dialect, numbers: list[float]) -> float:
    """How far a well-formed row's coordinates lie outside 0 to 1. A pose's box is only checked from below."""
    if dialect.shapes == "poses" and dialect.keypoints:
        box, step = numbers[1:5], dialect.keypoints[1]
        upper, lower = numbers[5::step] + numbers[6::step], numbers[1:]
    else:
        box = upper = lower = _box_of(numbers)
    if min(box[2:]) < 0 or any(value != value for value in numbers):
        return math.inf
    return max(round(max(upper) - 1, 7), round(-min(lower), 7), 0)  # the loader has single precision


def _judged(dialect: Dialect, numbers: list[float], has_polygons: bool) -> tuple[str | None, str | None]:
    """The fault in a row's shape, and what is only tolerated in it."""
    has_keypoints = len(numbers) == dialect.pose_columns and dialect.shapes != "poses"
    numbers = numbers[:5] if has_keypoints else numbers
    if fault := _column_fault(dialect, len(numbers), has_polygons):
        return fault, None
    overshoot = _overshoot(dialect, numbers) if dialect.checks_coordinates else 0
    if overshoot > dialect.leeway:
        return OUT_OF_RANGE, None
    return None, WITH_KEYPOINTS if has_keypoints else SLIGHTLY_OUTSIDE if overshoot else None


def _row(dialect: Dialect, number: int, words: list[bytes], has_polygons: bool) -> Row:
    try:
        numbers = [float(word) for word in words]
    except ValueError:
        return Row(number, None, COMMAS if re.search(rb"\d *,", b" ".join(words)) else WORDS)
    if dialect.id_is_last:
        words, numbers = words[-1:], numbers[-1:] + numbers[:-1]
    if not numbers[0].is_integer():
        return Row(number, None, FRACTION)
    is_decimal = not dialect.takes_decimal_ids and not words[0].lstrip(b"+-").isdigit()
    fault, tolerated = _judged(dialect, numbers, has_polygons)
    return Row(number, int(numbers[0]), fault or (DECIMAL_ID if is_decimal else None), tolerated)


def parse_rows(dialect: Dialect, content: bytes) -> list[Row]:
    """The rows of one label file, each with its fault if it has one."""
    lines = [
        (n, words)
        for n, line in enumerate(content.removeprefix(BYTE_ORDER_MARK).splitlines(), 1)
        if (words := line.split())
    ]
    has_polygons = any(len(words) > 6 and len(words) % 2 and len(words) != dialect.pose_columns for _, words in lines)
    rows = [_row(dialect, number, words, has_polygons) for number, words in lines]
    if rows and content.startswith(BYTE_ORDER_MARK):
        rows[0] = (
            rows[0]._replace(tolerated=MARKED) if dialect.takes_byte_order_mark else rows[0]._replace(fault=MARKED)
        )
    return rows + (_lines_of_spaces(dialect, content, rows[0].line, rows[-1].line) if rows else [])


def _lines_of_spaces(dialect: Dialect, content: bytes, first: int, last: int) -> list[Row]:
    """Only those between rows, since a loader strips both ends of the file."""
    numbers = [n for n, line in enumerate(content.splitlines(), 1) if first < n < last and line.isspace()]
    if dialect.takes_lines_of_spaces:
        return [Row(number, None, None, SPACES) for number in numbers]
    return [Row(number, None, SPACES) for number in numbers]
