"""Folders that become classes by accident."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ..findings import Finding, Trust
from ..location import Location, shown
from ..readers.folders import ClassFolders
from ..space import Role, Setup
from ..wording import listed
from .base import Evidence, Stage, rule

_LEFT_BY_TOOLS = ("__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")


@rule(Stage.FILES)
def stray_folder(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A folder among the class folders is no class: a tool left it there, or it holds no picture.

    Every folder takes an index, so `.ipynb_checkpoints` becomes class 0, each real class moves up, and the last is
    out of range. Some loaders stop on a folder without pictures instead.

    There is no repair: move the folder away, or fill it. A wider head would keep the wrong numbering.
    """
    for reading in {reading.source: reading for reading in evidence.readings}.values():
        source, census = reading.source, reading.census
        if not isinstance(source, ClassFolders) or (source.matched_by_name and reading.split.role is not Role.TRAIN):
            continue
        junk = [c for c in census.categories if c.name.startswith(".") or c.name in _LEFT_BY_TOOLS]
        empty = [c for c in census.categories if c.id not in census.ids and source.empty_crash]
        if not (strays := junk + [c for c in empty if c not in junk]):
            continue
        paths = [shown(os.path.join(source.root, category.name)) for category in strays]
        effect = f"it takes index {strays[0].id}, so the classes after it move up and the last can be out of range"
        effect = "training runs, with one class that is none of yours" if source.matched_by_name else effect
        yield Finding(
            "warning" if source.matched_by_name else "error",
            f"{listed(paths)} is taken for a class" + ("" if junk else ", but holds no picture that the loader reads"),
            [source.empty_crash or effect if empty else effect, "move it away" + ("" if junk else ", or fill it")],
            [Location(path) for path in paths],
            subject=source.root,
            spoils=Trust.NOTHING if source.matched_by_name else Trust.NAMES | Trust.IDS,
        )
