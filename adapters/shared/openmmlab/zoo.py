"""The class-space facts of the configs that the toolkits ship, for a base that is not at hand.

scripts/openmmlab_zoo.py makes the tables, and a test holds them against the real packages. In a table, `folders` gives
each config's number among the `nodes`. A node is "list", "tuple" or the number of a dict's shape, and then its values:
scalars as they are, others as [their number]. A shape has the keys whose values are recorded, and the keys left out.
"""

from __future__ import annotations

import json
import os
from functools import cache
from typing import Any, NamedTuple

from ....core.values import Const, Entry, Seq, Value, items_of
from ....core.workspace.location import Location
from ....core.workspace.paths import parts_of_path
from ....core.workspace.source import Source, Span
from . import packages
from .configdict import AbsentBase, ConfigDict


class Release(NamedTuple):
    """A release of a toolkit that has a table."""

    toolkit: str
    old: bool

    def __str__(self) -> str:
        return f"{self.toolkit} {packages.table(*self).version}"


class ZooConfig(NamedTuple):
    """One config of a release, by its path below `configs`."""

    release: Release
    path: str

    def __str__(self) -> str:
        return f"{self.release.toolkit}::{self.path}"


class _Table(NamedTuple):
    folders: dict[str, dict[str, int]]
    shapes: list[list[str]]
    nodes: list[list[Any]]


class _ZooSpan(Span):
    """Where a recorded value comes from. It is in no file of the user's, so findings point at the base's name."""

    __slots__ = ("_named_at", "_source")

    def __init__(self, config: ZooConfig, named_at: Span) -> None:
        self._source, self._named_at = Source(str(config), b""), named_at

    @property
    def source(self) -> Source:
        return self._source

    @property
    def bounds(self) -> tuple[int, int]:
        return 0, 0

    def locate(self, label: str = "") -> Location:
        return self._named_at.locate(label and f"{label}, inherited")


def is_recorded(value: Value) -> bool:
    """Whether a value is wholly from a table, which does not say in which of a config's bases it was set."""
    return isinstance(value.origin, _ZooSpan)


@cache
def _table(release: Release) -> _Table:
    name = f"{release.toolkit}{'-old' if release.old else ''}.json"
    with open(os.path.join(os.path.dirname(__file__), "tables", "zoo", name), encoding="utf-8") as file:
        return _Table(**json.load(file))


def config_at(release: Release, path: str) -> ZooConfig | None:
    """The config with exactly that path."""
    *folder, name = parts_of_path(path)
    is_known = name in _table(release).folders.get("/".join(folder), ())
    return ZooConfig(release, "/".join([*folder, name])) if is_known else None


def config_like(release: Release, path: str) -> ZooConfig | None:
    """The config in whose path `path` ends, or else the only one with its file name."""
    parts = parts_of_path(path)
    if found := next(filter(None, (config_at(release, "/".join(parts[-length:])) for length in (4, 3, 2))), None):
        return found
    folders = [folder for folder, names in _table(release).folders.items() if parts[-1] in names]
    # A plain name such as `coco.py`, or that of a part, is as likely the user's own.
    is_telling = len(folders) == 1 and "_" in parts[-1] and not folders[0].startswith("_base_")
    return ZooConfig(release, f"{folders[0]}/{parts[-1]}") if is_telling else None


def tree_of(config: ZooConfig, named_at: Span) -> ConfigDict:
    """The config with its bases merged in. It has all its keys, and those that the table leaves out are unknown."""
    table, span = _table(config.release), _ZooSpan(config, named_at)
    gap = AbsentBase(
        f"it would come from {config}, which is not here; name the training environment with --python", named_at
    )

    def value_of(stored: object) -> Value:
        if (reference := items_of(stored)) is None:
            return Const(stored, span)
        kind, *items = table.nodes[reference[0]]
        if kind in ("list", "tuple"):
            return Seq([value_of(item) for item in items], kind, span)
        kept, left_out = (keys.split() for keys in table.shapes[int(kind)])
        values = [*map(value_of, items), *[gap] * len(left_out)]
        return ConfigDict({key: Entry(value, span) for key, value in zip(kept + left_out, values, strict=True)}, span)

    folder, _, name = config.path.rpartition("/")
    tree = value_of([table.folders[folder][name]])
    assert isinstance(tree, ConfigDict)
    return tree
