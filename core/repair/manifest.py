"""The list of the files that one journal entry changes. Its formats are described in docs/repairs.md."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..workspace.files import open_regular
from ..workspace.location import Refusal, display_path

NAME = "manifest.jsonl"
PLAIN, WITH_MOVES, PACKED = 1, 2, 3
"""The formats. An entry has the lowest one that can hold it, so that as many releases as possible open it."""


class Stretch(NamedTuple):
    """Where one file's content lies among that of others."""

    start: int
    size: int


class JournalRecord(NamedTuple):
    """One file that a repair changed.

    `before` and `after` are SHA-256 digests, or empty for no file. `original` names the saved copy. If that holds
    other files too, `saved` says where this one is, and `staged` where its new content is.
    """

    path: str
    original: str
    before: str
    after: str
    saved: Stretch | None = None
    staged: Stretch | None = None


def heading(version: int) -> str:
    """The first line."""
    return json.dumps({"format": version}) + "\n"


def line(record: JournalRecord) -> str:
    """The line of one file."""
    return json.dumps({key: value for key, value in record._asdict().items() if value is not None}) + "\n"


def _stretch(written: Any) -> Stretch:
    start, size = map(int, written)
    if start < 0 or size < 0:
        raise ValueError(written)
    return Stretch(start, size)


def records(entry: str) -> Iterator[JournalRecord]:
    """The files of an entry, in the order in which they are written. Raises Refusal."""
    path, version = os.path.join(entry, NAME), PLAIN
    try:
        with open_regular(path) as file:
            version = json.loads(file.readline())["format"]
            if version not in (PLAIN, WITH_MOVES, PACKED):
                raise Refusal(f"{display_path(path)} has format {version}, from a later release; upgrade classadapt")
            for text in file:
                row = json.loads(text.decode())
                stretches = (_stretch(row["saved"]), _stretch(row["staged"])) if "saved" in row else ()
                original = str(int(row["original"]))
                yield JournalRecord(str(row["path"]), original, str(row["before"]), str(row["after"]), *stretches)
    except (ValueError, KeyError, TypeError, OverflowError):
        where = 'the numbered files beside it, each at the start and size that its line gives as "saved"'
        where = f"in {where}" if version == PACKED else "the numbered files beside it"
        raise Refusal(f"{display_path(path)} is damaged; the originals are {where}") from None
