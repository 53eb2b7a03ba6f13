"""Label files that a loader misses by a little: by a suffix, by letter case, or by their folder's name."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

_OTHER_NAMES = ("labels", "label", "annotations", "annotation", "images")
_PICTURE_SUFFIX = re.compile(r"[._](jpe?g|png|bmp|tiff?|webp)$")
_BOX_ROW = re.compile(rb"\W*\d+(\.\d*)?([ \t,]+[-+.\de]+){4}")


def names_in(folder: str) -> list[str]:
    """The names in a folder. There are none if it cannot be listed."""
    with suppress(OSError, ValueError):
        return os.listdir(folder)
    return []


def _essence(name: str) -> str:
    stem = name.casefold()
    while stem.endswith(".txt"):
        stem = stem.removesuffix(".txt")
    return _PICTURE_SUFFIX.sub("", stem).strip()


def _likely_folders(folder: str) -> Iterator[str]:
    """The folder, and those whose path differs from its own in the word `labels` alone."""
    yield folder
    head, word, tail = (folder + os.sep).rpartition(f"{os.sep}labels{os.sep}")
    if word:
        others = (name for name in sorted(names_in(head)) if name != "labels" and name.casefold() in _OTHER_NAMES)
        yield from (os.path.normpath(os.path.join(head, name, tail)) for name in others)


def has_rows(path: str) -> bool:
    """Whether a file begins with a YOLO row."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return bool(_BOX_ROW.match(file.read(200)))
    return False


def near_misses(wanted: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each of the paths that is not there, with a file of label rows that is no other picture's and nearly has it."""
    by_folder: dict[str, set[str]] = {}
    for path in wanted:
        folder, _, name = path.rpartition(os.sep)
        by_folder.setdefault(folder, set()).add(name)
    for folder, names in by_folder.items():
        absent = sorted(names.difference(names_in(folder)))
        spare: dict[str, str] = {}
        for place in _likely_folders(folder) if absent else ():
            unused = (name for name in names_in(place) if name not in by_folder.get(place, ()))
            spare |= {_essence(name): os.path.join(place, name) for name in unused if name.lower().endswith(".txt")}
        for name in absent if spare else ():
            path, found = os.path.join(folder, name), spare.get(_essence(name))
            if found and not os.path.exists(path) and has_rows(found):
                yield path, found
