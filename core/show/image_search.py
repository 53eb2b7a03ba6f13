"""Finds the image that a label belongs to. A set-up records where its labels are, but rarely its images."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice, takewhile

from ..readers.masks import PICTURE_SUFFIXES
from ..workspace.missing_paths import SKIPPED_FOLDERS
from .dataset import role_in

_SUFFIXES = (*PICTURE_SUFFIXES, *(suffix.upper() for suffix in PICTURE_SUFFIXES))
_IMAGE_FOLDER = re.compile(r"im(a?g|s$)|jpe?g|photo|pic|rgb|frame", re.IGNORECASE)
_MOST_ENTRIES, _MOST_FOLDERS, _LEVELS = 2000, 150, 3


def _subfolders(folder: str) -> list[str]:
    with suppress(OSError, ValueError), os.scandir(folder) as scan:
        entries = (
            entry for entry in islice(scan, _MOST_ENTRIES) if entry.name[0] != "." and entry.name not in SKIPPED_FOLDERS
        )
        return sorted(entry.path for entry in entries if entry.is_dir())
    return []


def _words(path: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", path.lower()))


class ImageSearch:
    """Finds the image that a label belongs to, in the folders near it."""

    def __init__(self, project: str) -> None:
        self._project = os.path.abspath(project)
        self._subfolders = cache(_subfolders)
        self._around = cache(self._folders_around)

    def beside(self, label: str) -> str | None:
        """The image with a label file's stem: in a parallel folder of images, or else in the same folder."""
        stems = [*self._parallel(os.path.splitext(label)[0]), os.path.splitext(label)[0]]
        paths = (stem + suffix for stem in stems for suffix in _SUFFIXES)
        return next((path for path in paths if path != label and os.path.isfile(path)), None)

    def _parallel(self, stem: str) -> Iterator[str]:
        folder, tail = os.path.split(stem)
        for _ in range(_LEVELS):
            parent, last_part = os.path.split(folder)
            for other in self._subfolders(parent):
                if other != folder and _IMAGE_FOLDER.search(os.path.basename(other)):
                    yield os.path.join(other, tail)
            folder, tail = parent, os.path.join(last_part, tail)

    def named(self, annotations: str, name: str) -> Iterator[str]:
        """The files that an annotation file may mean by `name`, the likeliest first."""
        name = name.replace("\\", "/")
        for fromkey in dict.fromkeys([name, os.path.basename(name)]):
            yield from filter(os.path.isfile, (os.path.join(folder, fromkey) for folder in self._around(annotations)))

    def _below(self, root: str) -> list[str]:
        found = level = [root]
        for _ in range(_LEVELS):
            level = list(
                islice((subfolder for folder in level for subfolder in self._subfolders(folder)), _MOST_FOLDERS)
            )
            found = [*found, *level]
        return found[:_MOST_FOLDERS]

    def _folders_around(self, annotations: str) -> list[str]:
        """Splits often reuse file names, so a folder of the annotation file's own split comes first."""
        home, name = os.path.split(annotations)
        role = role_in(name) or role_in(os.path.basename(home))

        def remoteness(folder: str) -> tuple[bool, int, int, int]:
            pairs = zip(folder.split(os.sep), home.split(os.sep), strict=False)
            shared = list(takewhile(lambda pair: pair[0] == pair[1], pairs))
            below_shared = os.sep.join(folder.split(os.sep)[len(shared) :])
            is_other_split = role is not None and role_in(below_shared) not in (None, role)
            climb = len(home.split(os.sep)) - len(shared)
            return (
                is_other_split,
                climb,
                -len(_words(below_shared) & _words(name)) - (role_in(below_shared) is role),
                below_shared.count(os.sep),
            )

        roots = (home, os.path.dirname(home), self._project)
        return sorted(dict.fromkeys(folder for root in roots for folder in self._below(root)), key=remoteness)
