"""Which release of rfdetr a project trains with, and how each numbers the classes."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from ...core.adapter import Request
from ...core.census import Category, Id
from ...core.numbering import id_order
from ...core.python.notebook import NOTEBOOK_LIMIT
from ...core.space import Unread
from ...core.workspace.location import Refusal, display_path

_PIN = re.compile(
    rb"""(?im)^[^#\n]*?\brfdetr(?:\[[^\]\n]*\])? *== *(\d+(?:\.\d+)+)|^name = "rfdetr"\s+version = "([\d.]+\d)"""
)
_PINNING_FILES = ("requirements.txt", "pyproject.toml", "uv.lock", "poetry.lock", "environment.yml")
_NO_PARENT = ("", "none", "null", None)
NEWEST = (1, 11, 2)


class Rules(Enum):
    """The ways in which releases number and count the classes."""

    RAW_IDS = auto()  # one output for each category
    RAW_IDS_AFTER_PARENT = auto()  # one for each category that has a supercategory, and one more
    RANKS = auto()  # each file's own sorted ids; one output for each category but the parents, and one more
    RANKS_AND_COUNT = auto()  # the same ids, but all categories count, and num_classes is kept
    TRAINING_RANKS = auto()  # the training file's ids, without unused parents, serve every split
    NOT_KNOWN = auto()

    @property
    def takes_raw_ids(self) -> bool:
        return self in (Rules.RAW_IDS, Rules.RAW_IDS_AFTER_PARENT)


_SINCE: dict[tuple[int, ...], Rules] = {
    (0,): Rules.RAW_IDS,
    (1, 4): Rules.NOT_KNOWN,
    (1, 4, 1): Rules.RAW_IDS_AFTER_PARENT,
    (1, 5): Rules.RANKS,
    (1, 6): Rules.NOT_KNOWN,
    (1, 6, 3): Rules.RANKS_AND_COUNT,
    (1, 9, 2): Rules.TRAINING_RANKS,
    (2,): Rules.NOT_KNOWN,
}


class Release(NamedTuple):
    """A version, with a note if it was not the installed one."""

    version: tuple[int, ...]
    note: Unread | None = None

    def __str__(self) -> str:
        return "rfdetr " + ".".join(map(str, self.version))

    @property
    def rules(self) -> Rules:
        return [rules for first, rules in _SINCE.items() if first <= self.version][-1]

    @property
    def keeps_count(self) -> bool:
        """Whether the model's own `num_classes` and `class_names` have any effect."""
        return self.rules in (Rules.RANKS_AND_COUNT, Rules.TRAINING_RANKS)

    @property
    def refuses_unknown_options(self) -> bool:
        return self.version >= (1, 9)


def _pins(request: Request) -> Iterator[tuple[str, bytes]]:
    folders = (os.path.dirname(os.path.abspath(request.target)), request.folder)
    for path in (request.target, *(os.path.join(folder, name) for folder in folders for name in _PINNING_FILES)):
        with suppress(Refusal):
            text = request.files.read(os.path.abspath(path), NOTEBOOK_LIMIT).replace(b"\0", b"")  # UTF-16, from Windows
            if b"rfdetr" in text.lower() and (pin := _PIN.search(text.replace(b"\\n", b"\n"))):  # a notebook's lines
                yield path, pin[1] or pin[2]


def release_of(request: Request) -> Release:
    """The installed release, or else one that the project pins, or else the newest."""
    if installed := request.environment.version("rfdetr"):
        return Release(installed)
    path, pin = next(_pins(request), (None, None))
    release = Release(tuple(map(int, pin.split(b"."))) if pin else NEWEST)
    source = f"which {display_path(path)} pins" if path else "the newest known; --python names your environment"
    return release._replace(note=Unread(f"the rules of {release} were assumed, {source}", matters=False))


def supercategory(category: Category) -> object:
    """None if the entry has no such field."""
    return json.loads(category.text or "{}").get("supercategory")


def without_parents(categories: Sequence[Category], used: Collection[Id], even_own: bool = False) -> list[Category]:
    """The categories by id, less the unused ones that another names as its supercategory, or `even_own` entry."""
    above = [supercategory(own) for own in categories if even_own or supercategory(own) != own.name]
    parents = {name for name in above if isinstance(name, str) and name not in _NO_PARENT}
    ordered = sorted(categories, key=lambda category: id_order(category.id))
    return [own for own in ordered if own.name not in parents or own.id in used] or ordered
