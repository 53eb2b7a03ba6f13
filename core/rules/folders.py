"""Folders that become classes by accident."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from ..census import Category
from ..evidence import Evidence, ScannedSplit, Stage, rule
from ..findings import Finding, Trust
from ..readers.folders import ClassFolders
from ..space import Role, Setup
from ..workspace.location import Location, display_path
from ..workspace.wording import listed, quoted
from .spelling import folded

_LEFT_BY_TOOLS = ("__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")


_SPLIT_FOLDER = re.compile(r"(train(ing)?|val(id(ation)?)?|test(ing)?|eval|dev)([_ -]?(set|data|images))?", re.I)
_COPY = re.compile(r"[ _-]*(copy( ?\(?\d+\)?)?|\(\d+\)|old|bak|backup)$", re.I)


def _class_folders(evidence: Evidence[Setup]) -> list[tuple[ScannedSplit, ClassFolders]]:
    readings = {reading.source: reading for reading in reversed(evidence.readings)}
    return [(reading, source) for source, reading in reversed(readings.items()) if isinstance(source, ClassFolders)]


@rule(Stage.FILES)
def folder_root_too_high(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The folders that are taken for classes hold the real class folders: the root is one level too high.
    Training runs, and learns "train" against "val", or one single class.
    There is no repair: point the loader at the folder that directly holds the classes.
    """
    for reading, source in _class_folders(evidence):
        names = [category.name for category in reading.census.categories if not category.name.startswith(".")]
        places = [place for tally in reading.census.ids.values() for place in tally.places]
        is_nested = any(os.path.relpath(place.path, source.root).count(os.sep) > 1 for place in places)
        if names and is_nested and (len(names) == 1 or all(map(_SPLIT_FOLDER.fullmatch, names))):
            inner = next((name for name in names if name.lower().startswith("train")), names[0])
            yield Finding(
                "error",
                f"{display_path(source.root)} has the class folders {quoted(names)}, "
                "and the real classes lie inside those",
                [
                    "training runs, and learns these as the classes",
                    f"use {display_path(os.path.join(source.root, inner))}",
                ],
                [Location(display_path(source.root))],
                spoils=Trust.NAMES | Trust.IDS,
            )
            return


def _copies(evidence: Evidence[Setup], categories: tuple[Category, ...]) -> list[Category]:
    """`Cat` or `cat - Copy` beside `cat`. A head that has room for both shows that they are meant."""
    if (evidence.setup.num_classes or len(categories)) >= len(categories):
        return []
    originals: dict[str, Category] = {}
    for category in sorted(categories, key=lambda entry: (len(entry.name), entry.name != entry.name.lower())):
        originals.setdefault(folded(_COPY.sub("", category.name)), category)
    meant = set(originals.values())
    return [category for category in categories if category not in meant and len(category.name) > 1]


def _junk_folders(evidence: Evidence[Setup], categories: tuple[Category, ...]) -> list[Category]:
    left_by_tools = [entry for entry in categories if entry.name.startswith(".") or entry.name in _LEFT_BY_TOOLS]
    return left_by_tools or _copies(evidence, categories)


def _stray_folders(source: ClassFolders, junk: list[Category], empty: list[Category]) -> Finding:
    strays = list(dict.fromkeys([*junk, *empty]))
    paths = [display_path(os.path.join(source.root, category.name)) for category in strays]
    message, advice = f"{listed(paths)} is taken for a class", "move it away"
    if not junk:
        message, advice = f"{message}, but holds no picture that the loader reads", f"{advice}, or fill it"
    if empty:
        effect = str(source.on_empty)
    elif source.matched_by_name:
        effect = "training runs, with one class that is none of yours"
    else:
        effect = f"it takes index {strays[0].id}, so the classes after it move up and the last can be out of range"
    return Finding(
        "warning" if source.matched_by_name else "error",
        message,
        [effect, advice],
        [Location(path) for path in paths],
        subject=source.root,
        spoils=Trust.NOTHING if source.matched_by_name else Trust.NAMES | Trust.IDS,
    )


@rule(Stage.FILES, needs=Trust.NAMES)
def stray_folder(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A folder among the class folders is no class: a tool left it, it is a copy, or it holds no picture.

    Every folder takes an index, so `.ipynb_checkpoints` becomes class 0, each real class moves up, and the last is
    out of range. Some loaders stop on a folder without pictures instead.

    There is no repair: move the folder away, or fill it. A wider head would keep the wrong numbering.
    """
    for reading, source in _class_folders(evidence):
        if source.matched_by_name and reading.split.role is not Role.TRAIN:
            continue
        census = reading.census
        junk = _junk_folders(evidence, census.categories)
        empty = [category for category in census.categories if category.id not in census.ids and source.on_empty]
        if junk or empty:
            yield _stray_folders(source, junk, empty)
