"""Counting the rows of many YOLO label files. Plain boxes are taken a batch at a time, and the rest row by row."""

from __future__ import annotations

import errno
import os
import re
import stat
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, repeat

from ..census import EXAMPLES, MAX_DISTINCT, Census, Place, Tally, record
from .compiled import IS_BUILT
from .listing import missing_file
from .yolo_rows import Dialect, Row, parse_rows, regular_rows

# Traits. BAD_ROW is followed by the fault. SPOILT counts the sound rows of files that have a bad one.
BAD_ROW, SPOILT = "this row ", "spoilt"
TOLERATED = "tolerated: "
"""Followed by what only some loaders take in a row."""
NEGATIVE = -1
"""The key in `Census.by_highest` of the files that have a negative id."""
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)  # a pipe must not block
_CHUNK = 1 << 16
_DIGITS, _BOX = b"0123456789", b" . . . .\n"
_ID_OR_BOUNDARY = re.compile(rb"\n(\d{1,4}\b|#)")
_ONE = re.compile(rb" 1\.0*(?=\s)")


class _Letters(dict[bytes, str]):
    """Each id as one letter, so that a file's ids are a string, and `max`, `len` and `set` run at C speed."""

    def __missing__(self, word: bytes) -> str:
        self[word] = letter = "\0" if word == b"#" else chr(int(word) + 1)
        return letter


def _ids_of_boxes(contents: list[bytes]) -> list[str] | None:
    """Each file's ids as letters, if every line of them all is an id and four numbers from 0 to 1."""
    text = b"\n" + b"#\n".join([content if content[-1:] in b"\n" else content + b"\n" for content in contents])
    text = text.replace(b"\r\n", b"\n") if b"\r" in text else text
    shape = text.translate(None, _DIGITS)
    if b"\n\n" in shape:
        text = text.replace(b"\n\n", b"\n").replace(b"\n\n", b"\n")
        shape = text.translate(None, _DIGITS)
    words = _ID_OR_BOUNDARY.findall(text)
    rows, boundaries = len(words) - len(contents) + 1, len(contents) - 1
    if shape.count(b"#") != boundaries or shape.replace(b"#\n", b"") != b"\n" + _BOX * rows:
        return None
    below_one = text.count(b" 0.")
    if below_one != 4 * rows and below_one + len(_ONE.findall(text)) != 4 * rows:
        return None
    return "".join(map(_Letters().__getitem__, words)).split("\0")


def _ids_at_once(dialect: Dialect, contents: list[bytes]) -> list[str | None]:
    """Each file's ids as letters, where the quickest way at hand finds it regular."""
    takes_boxes, takes_polygons = (
        shape in dialect.shapes and not dialect.id_is_last for shape in ("boxes", "polygons")
    )
    if IS_BUILT:
        from .compiled.kernels import row_letters  # pyright: ignore[reportMissingModuleSource]

        return list(map(row_letters, contents, repeat(takes_boxes), repeat(takes_polygons)))
    ids = _ids_of_boxes(contents) if takes_boxes and contents else None
    return [*ids] if ids else [None] * len(contents)


def _ids_of_regular(dialect: Dialect, content: bytes) -> str | None:
    """One file's ids as letters, if it is regular in any shape that the dialect takes."""
    lines = sum(map(bool, content.splitlines()))
    for pattern in regular_rows(dialect):
        if len(words := pattern.findall(content)) == lines:
            return "".join(map(_Letters().__getitem__, words))
    return None


def _note_highest(census: Census, highest: int, rows: int, files: int = 1) -> None:
    tally = census.by_highest.setdefault(min(highest, MAX_DISTINCT), Tally())
    tally.count += rows
    tally.holders += files


def _add_regular(census: Census, paths: list[str], contents: list[bytes], ids: list[str]) -> None:
    joined, holders = "\0".join(ids), Counter(chain.from_iterable(map(set, ids)))
    for letter, count in Counter(joined.replace("\0", "")).items():
        places: list[Place] = []
        position, number, start = joined.find(letter), 0, 0
        while position >= 0 and len(places) < EXAMPLES:
            number, start = number + joined.count("\0", start, position), position
            row, content = ids[number].index(letter), contents[number]
            has_blanks = content[:1].isspace() or b"\n\n" in content or b"\n\r" in content
            line = [n for n, text in enumerate(content.splitlines()) if text][row] if has_blanks else row
            places.append(Place(paths[number], line + 1))
            position = joined.find(letter, position - row + len(ids[number]))
        tally = census.ids.setdefault(ord(letter) - 1, Tally())
        tally.count, tally.holders = tally.count + count, tally.holders + holders[letter]
        tally.places = [*tally.places, *places][:EXAMPLES]
    by_highest: defaultdict[str, list[str]] = defaultdict(list)
    for file_ids in filter(None, ids):
        by_highest[max(file_ids)].append(file_ids)
    for letter, files in by_highest.items():
        _note_highest(census, ord(letter) - 1, sum(map(len, files)), len(files))


def _add_rows(census: Census, path: str, rows: list[Row]) -> None:
    ids = [row.id for row in rows if row.id is not None]
    first_lines = {key: row.line for row in reversed(rows) for key in (row.id, row.fault)}
    for value, count in Counter(ids).items():
        record(census.ids, value, count, Place(path, first_lines[value]))
    for oddity, line in {row.tolerated: row.line for row in reversed(rows) if row.tolerated}.items():
        record(census.traits, TOLERATED + oddity, 1, Place(path, line))
    faults = Counter(row.fault for row in rows if row.fault)
    for fault, count in faults.items():
        record(census.traits, BAD_ROW + fault, count, Place(path, first_lines[fault]))
    if faults:
        record(census.traits, SPOILT, len(rows) - faults.total(), Place(path))
    elif ids:
        _note_highest(census, NEGATIVE if min(ids) < 0 else max(ids), len(ids))


def _contents(census: Census, batch: Sequence[str]) -> tuple[list[str], list[bytes]]:
    """Without file objects, which would cost as much as the reading. A file that is absent has no objects."""
    paths: list[str] = []
    contents: list[bytes] = []
    for path in batch:
        try:
            descriptor = os.open(path, _OPEN_FLAGS)
            try:
                content = os.read(descriptor, _CHUNK)
                if not content and stat.S_ISFIFO(os.fstat(descriptor).st_mode):
                    raise OSError(errno.EINVAL, "it is not a regular file")
                if len(content) == _CHUNK:
                    content += os.read(descriptor, max(os.fstat(descriptor).st_size - _CHUNK, 0))
            finally:
                os.close(descriptor)
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
            continue
        except OSError as error:
            census.note_problem(missing_file(path, error, None))
            census.listed += 1
            continue
        paths.append(path)
        contents.append(content)
    return paths, contents


def count_rows(dialect: Dialect, batch: Sequence[str]) -> Census:
    """The census of a batch of YOLO label files."""
    census = Census()
    paths, contents = _contents(census, batch)
    census.read, census.listed = len(paths), census.listed + len(paths)
    ids = _ids_at_once(dialect, contents)
    for at in [at for at, file_ids in enumerate(ids) if file_ids is None]:
        ids[at] = _ids_of_regular(dialect, contents[at])
        if ids[at] is None:
            _add_rows(census, paths[at], parse_rows(dialect, contents[at]))
    _add_regular(census, paths, contents, [file_ids or "" for file_ids in ids])
    return census
