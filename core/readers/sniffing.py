"""Tells the format of labels from the files alone."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from ..census import LabelSource
from ..workspace.files import open_regular
from ..workspace.location import Refusal, display_path
from .coco import CocoFile
from .dota import DotaFiles, is_dota_file
from .folders import ClassFolders
from .labelme import OWN_LIST, LabelmeFiles, is_labelme_file
from .listing import files_below, listed_lines
from .masks import PICTURE_SUFFIXES, MaskFiles, count_values, open_mask
from .table import Column, Table, cell_value
from .voc import VocFiles
from .yolo import YoloLabels
from .yolo_rows import Dialect

_SAMPLE = 2000
_TEXTS_TRIED = 50  # tiles without objects have empty files
_TITLE_LINES = 8
_MOST_MASK_VALUES = 48
_LABEL_HEADING = re.compile(r"(label|class|target|category|y)(e?s|[_ ]?(id|idx|index|name))?", re.IGNORECASE)
_NOT_LABELS = re.compile(
    r"(classes|class_names|labelmap|labels|readme.*|train|val|valid|test|notes)\.txt", re.IGNORECASE
)
_OWN_SUFFIX = "_mask.png"  # of Roboflow's masks, which lie among their pictures
_ANY_ROWS = Dialect("boxes or polygons", takes_decimal_ids=True, takes_byte_order_mark=True)


@dataclass(frozen=True)
class LabelFolder(YoloLabels):
    """Every label file at any depth, whether or not it has an image."""

    folder: str

    @property
    def where(self) -> str:
        return self.folder

    def files(self) -> tuple[int, Iterator[str]]:
        names = [
            name
            for name in files_below(self.folder)
            if name.endswith(".txt") and not _NOT_LABELS.fullmatch(os.path.basename(name))
        ]
        return len(names), (os.path.join(self.folder, name) for name in names)


def _heading_row(lines: list[str]) -> int:
    """The first line that names a label column. Spreadsheets put titles, blank rows and `sep=,` above it."""
    rows = (re.split(r"[\t;,]", line) for line in lines)
    return next((at for at, row in enumerate(rows) if any(_LABEL_HEADING.fullmatch(c.strip(' "')) for c in row)), 0)


def _column(path: str) -> tuple[LabelSource, str]:
    """The one with a label's heading, or else the last."""
    numbered = list(islice(listed_lines(path, loose=True), _TITLE_LINES)) or [(1, "")]
    start = _heading_row([line.lstrip("\ufeff") for _, line in numbered])
    lines = [line.lstrip("\ufeff") for _, line in numbered[start : start + 2]]
    table = Table(path, next((mark for mark in "\t;," if mark in lines[0]), None))
    if os.path.basename(path) == "_classes.csv" and lines[0].startswith("filename"):
        raise Refusal(f"{display_path(path)} has a column for each class, and such multi-label tables are not read")
    first, second = ([row for _, row in table.split(iter(lines))] * 2 or [[], []])[:2]
    heading = next((cell.strip() for cell in first if _LABEL_HEADING.fullmatch(cell.strip())), None)
    is_titled = bool(first) and isinstance(cell_value(first[-1]), str) and not isinstance(cell_value(second[-1]), str)
    table = Table(path, table.delimiter, skipped=numbered[start][0] - 1, has_heading=bool(heading) or is_titled)
    return Column(table, heading or -1), f"a table, by its {f'column {heading!r}' if heading else 'last column'}"


def _looks_like_a_mask(path: str) -> bool:
    try:
        with open_regular(path) as file, open_mask(file) as image:
            return (
                len(image.getbands()) == 1 and image.format != "JPEG" and len(count_values(image)) <= _MOST_MASK_VALUES
            )
    except (OSError, ValueError):
        return False


def _pictures(path: str, pictures: list[str]) -> tuple[LabelSource, str]:
    lossless = next((name for name in pictures if not name.lower().endswith((".jpg", ".jpeg"))), pictures[0])
    if any(os.sep in name for name in pictures) and not _looks_like_a_mask(os.path.join(path, lossless)):
        return ClassFolders(path, PICTURE_SUFFIXES), "class folders"
    suffix = _OWN_SUFFIX if any(name.endswith(_OWN_SUFFIX) for name in pictures) else os.path.splitext(lossless)[1]
    return MaskFiles(path, suffix, path, suffix), "index masks"


def _lone_document(path: str, names: list[str]) -> tuple[LabelSource, str]:
    documents = [name for name in names if name.endswith((".json", ".csv"))]
    if len(documents) != 1:
        raise Refusal(
            f"{display_path(path)} holds no masks, class folders, YOLO or DOTA labels, or VOC XML; "
            "name one COCO or CSV file"
        )
    return detect_source(os.path.join(path, documents[0]))


def _folder(path: str) -> tuple[LabelSource, str]:
    names = [name for name in islice(files_below(path), _SAMPLE) if not _NOT_LABELS.fullmatch(os.path.basename(name))]
    if any(
        os.path.basename(name) == OWN_LIST and os.path.join(os.path.dirname(name), "label.png") in names
        for name in names[:20]
    ):
        return MaskFiles(path, "label.png", path, "img.png"), "index masks"
    if any(
        is_labelme_file(os.path.join(path, name)) for name in [name for name in names if name.endswith(".json")][:1]
    ):
        return LabelmeFiles(path), "labelme's files"
    for name in names:
        if name.lower().endswith(".xml"):
            return VocFiles(os.path.dirname(os.path.join(path, name)), None), "VOC XML files"
    pictures = [name for name in names if name.lower().endswith(PICTURE_SUFFIXES)]
    texts = [os.path.join(path, name) for name in names if os.path.splitext(name)[1] == ".txt"]
    if dota := next(filter(is_dota_file, texts[:_TEXTS_TRIED]), None):
        return DotaFiles(os.path.dirname(dota)), "DOTA text labels"
    if len(texts) * 10 > len(pictures):
        return LabelFolder(_ANY_ROWS, path), "YOLO text labels"
    return _pictures(path, pictures) if pictures else _lone_document(path, names)


def detect_source(path: str) -> tuple[LabelSource, str]:
    """The labels at `path`, and what they were taken for. Raises Refusal."""
    if os.path.isdir(path):
        return _folder(path)
    return (CocoFile(path), "a COCO file") if path.lower().endswith(".json") else _column(path)
