"""Joins CSV files and text lists. The first source's columns and separator are those of the result."""

from __future__ import annotations

import csv
import os
from collections.abc import Iterator, Sequence
from itertools import islice

from ...readers.masks import PICTURE_SUFFIXES
from ...readers.table import Column, cell_value
from ...workspace.location import Refusal, display_path
from .folder import Input, NewFolder
from .pictures import NamedPictures


def _column(one: Input) -> Column:
    assert isinstance(one.part.source, Column)
    return one.part.source


def _all_rows(one: Input) -> Iterator[list[str]]:
    table = _column(one).table
    with open(table.path, encoding=table.encoding, errors="surrogateescape", newline="") as file:
        yield from (row for _, row in islice(table.split(iter(file)), table.skipped, None))


def _headings(one: Input) -> list[str]:
    table = _column(one).table
    return table.keys_of(next(_all_rows(one))) if table.has_heading else []


def _rows(one: Input, headings: list[str], pictures: NamedPictures, folder: NewFolder) -> Iterator[list[str]]:
    """With the new labels, and the pictures' new paths, in the order of `headings`."""
    own, key = _headings(one), _column(one).key
    if sorted(own) != sorted(headings):
        raise Refusal(
            f"{display_path(one.part.source.where)} has other columns than the first source; nothing was written"
        )
    place = list(_column(one).table.headings or own).index(key) if isinstance(key, str) else key
    for row in islice(_all_rows(one), bool(own), None):
        if (label := one.change.ids[cell_value(row[place].strip())]) is None:
            continue
        row[place] = str(label)
        for at in [at for at, cell in enumerate(row) if cell.strip().lower().endswith(PICTURE_SUFFIXES)]:
            name = folder.free_name(one.split, os.path.basename(row[at].strip().replace("\\", "/")), one.prefix)
            folder.link(pictures.find(row[at].strip()), "images", one.split, name)
            row[at] = f"images/{one.split}/{name}"
        folder.splits[one.split] += 1
        yield row if own == headings else [row[own.index(heading)] for heading in headings]


def write_tables(inputs: Sequence[Input], folder: NewFolder) -> None:
    """One table for each split."""
    table, headings = _column(inputs[0]).table, _headings(inputs[0])
    for split in dict.fromkeys(one.split for one in inputs):
        path = folder.path(split + os.path.splitext(table.path)[1])
        with open(path, "w", encoding="utf-8", errors="surrogateescape", newline="") as file:
            writer = csv.writer(file, delimiter=table.delimiter or " ", lineterminator="\n")
            writer.writerows([headings] if headings else [])
            for one in (one for one in inputs if one.split == split):
                writer.writerows(_rows(one, headings, NamedPictures(one, inputs), folder))
