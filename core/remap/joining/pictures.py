"""Finds the pictures of a source's labels, and never those of another source."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from ...readers.listing import files_in
from ...readers.masks import PICTURE_SUFFIXES
from ...readers.sniffing import LabelFolder
from ...show.image_search import ImageSearch
from ...workspace.location import Refusal, shared_folder
from .folder import Input

_MASK_ENDING = re.compile(r"[_-](mask|label|gt|seg)$")
_MOST_MISSES = 20


def _beside(search: ImageSearch, label: str) -> str | None:
    folder, name = os.path.split(label)
    stem, suffix = os.path.splitext(name)
    if name == "label.png":  # labelme's
        return os.path.join(folder, "img.png")
    plain = _MASK_ENDING.sub("", stem)
    return search.beside(label) or (search.beside(os.path.join(folder, plain + suffix)) if plain != stem else None)


def with_pictures(one: Input) -> Iterator[tuple[str, str | None]]:
    """Each label file with its picture. In a bare YOLO dataset, a picture without such a file is a background."""
    source, search, found = one.part.source, ImageSearch(one.part.source.where), set[str]()
    for label, picture in source.with_pictures():
        picture = picture or _beside(search, label)
        found |= {picture} if picture and isinstance(source, LabelFolder) else set()
        yield label, picture
    for folder in sorted({os.path.dirname(picture) for picture in found}):
        with suppress(Refusal):
            paths = (os.path.join(folder, name) for name in files_in(folder) if name.lower().endswith(PICTURE_SUFFIXES))
            yield from (("", path) for path in paths if path not in found)


class NamedPictures:
    """Finds pictures by the names that one COCO file or table gives them."""

    def __init__(self, one: Input, everything: Sequence[Input]) -> None:
        self._file, self._search = one.part.source.where, ImageSearch(os.path.dirname(one.part.source.where))
        others = (other.part.source.where for other in everything if other.dataset is not one.dataset)
        self._others = [os.path.dirname(path) for path in others]
        self._folders: list[str] = []
        self._misses = 0

    def _is_ours(self, picture: str) -> bool:
        ours = len(shared_folder([picture, os.path.dirname(self._file)]))
        return all(len(shared_folder([picture, folder])) <= ours for folder in self._others)

    def find(self, name: str) -> str | None:
        """A folder that had one picture is tried first. Where the first ones are nowhere, the search ends."""
        name = name.replace("\\", "/")
        known = (os.path.join(folder, tail) for folder in self._folders for tail in (name, os.path.basename(name)))
        if found := next(filter(os.path.isfile, known), None):
            return found
        is_hopeless = self._misses > _MOST_MISSES * (1 + len(self._folders))
        for path in () if is_hopeless else islice(filter(self._is_ours, self._search.named(self._file, name)), 1):
            self._folders.append(path.removesuffix(name if path.endswith(name) else os.path.basename(name)))
            return path
        self._misses += 1
        return None
