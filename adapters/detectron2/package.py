"""What detectron2 itself supplies: from the source that training would import, or else from our table of 0.6."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from ...core.adapter import Request
from ...core.interpreter.modelling import MAX_DEPTH, Library
from ...core.values import Const, Entry, Map, Seq, Unknown, Value, traced
from ...core.workspace.location import Location, Problem, Refusal, display_path
from ...core.workspace.source import Span
from ...core.yaml.reader import read_mapping
from ..shared.yacs.node import is_empty_block

LIBRARIES = Library({"detectron2", "fvcore", "yacs", "iopath", "omegaconf", "hydra", "timm", "fiftyone", "roboflow"})
ZOO = os.path.join(os.sep, "detectron2 model zoo")
"""Stands for the zoo's folder where detectron2 is not installed."""
BASE = "_BASE_"


@cache
def table() -> dict[str, Any]:
    """The recorded facts of Detectron2, for where it is not installed."""
    with open(os.path.join(os.path.dirname(__file__), "table.json"), encoding="utf-8") as file:
        return json.load(file)


def package_file(request: Request, *parts: object) -> str | None:
    """The path of a file of the `detectron2` package, if a checkout or the environment has it."""
    folders = (os.path.join(request.folder, "detectron2"), request.environment.package("detectron2"))
    paths = (os.path.join(folder, *map(str, parts)) for folder in folders if folder)
    return next(filter(os.path.isfile, paths), None)


def zoo_path(request: Request, name: object) -> str:
    """The path of a model zoo config.
    In a checkout that is not built, the zoo is still the `configs` folder beside the package.
    """
    found = package_file(request, "model_zoo", "configs", name) or package_file(request, os.pardir, "configs", name)
    return os.path.normpath(found or os.path.join(ZOO, str(name)))


def zoo_name(path: str) -> str | None:
    """The zoo config that the path ends in."""
    parts = path.replace("\\", "/").split("/")
    tails = ("/".join(parts[-count:]) for count in (3, 2, 1))
    return next((tail for tail in tails if tail in table()["zoo"]), None)


def from_table(path: str) -> Value:
    """A model zoo config as the table records it."""
    name = zoo_name(path)
    if name is None:
        raise Refusal(f"{os.path.relpath(path, ZOO)} is not in the model zoo of detectron2 {table()['version']}")
    return traced(table()["zoo"][name])


def _overlaid(base: Map, child: Map) -> Map:
    entries = dict(base.entries)
    for key, entry in child.entries.items():
        old, new = base.get(key), entry.value
        if isinstance(old, Map) and is_empty_block(new):
            continue
        entries[key] = entry._replace(
            value=_overlaid(old, new) if isinstance(old, Map) and isinstance(new, Map) else new
        )
    merged = Map(entries, child.origin)
    merged.rest = child.rest or base.rest
    return merged


def _refuse_endless_bases(path: str, children: Sequence[str]) -> None:
    if path in children or len(children) > MAX_DEPTH:
        chain = " -> ".join(map(display_path, [*children, path][-8:]))
        problem = "form a cycle" if path in children else f"go deeper than the limit of {MAX_DEPTH}"
        raise Refusal(f"the {BASE} files {problem}: {chain}", Location(display_path(children[-1])))


class YamlLoader:
    """Reads YAML configs. `stand_ins` are the missing files for which the zoo's config of the same name was taken."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.stand_ins: dict[str, str] = {}
        self.missing: list[Problem] = []

    def found(self, path: str) -> str:
        if path.startswith(ZOO) or self.request.files.exists(path) or not (name := zoo_name(path)):
            return path
        self.stand_ins[display_path(path)] = name
        return zoo_path(self.request, name)

    def load(self, path: str, children: Sequence[str] = (), named_at: Span | None = None) -> Map:
        """A config with its bases merged in. `children` are the files that led to it."""
        path, memo = self.found(os.path.normpath(path)), self.request.files.memo
        if path.startswith(ZOO):
            tree = from_table(path)
            assert isinstance(tree, Map)
            return tree
        if not self.request.files.exists(path) and path != os.path.abspath(self.request.target):
            return self._absent(path, named_at)
        _refuse_endless_bases(path, children)
        if children and ("detectron2 yaml", path) in memo and not (self.stand_ins or self.missing):
            return memo["detectron2 yaml", path]
        tree = self._merged(path, children)
        if not self.missing:  # else each reading must report what is missing
            memo["detectron2 yaml", path] = tree
        return tree

    def _merged(self, path: str, children: Sequence[str]) -> Map:
        document, merged = read_mapping(self.request.files, path), Map()
        for base, span in self._bases(path, document.entries.get(BASE)):
            merged = _overlaid(merged, self.load(base, [*children, path], span))
        return _overlaid(
            merged, Map({key: entry for key, entry in document.entries.items() if key != BASE}, document.origin)
        )

    def _absent(self, path: str, named_at: Span | None) -> Map:
        problem = Problem(f"the {'base ' if named_at else ''}config {display_path(path)} does not exist", path)
        self.missing.append(Refusal(problem, named_at and named_at.locate()).problem)
        tree = Map()
        tree.rest = Unknown(f"it may come from {display_path(path)}, which is not here", named_at)
        return tree

    def _bases(self, path: str, entry: Entry | None) -> Iterator[tuple[str, Span | None]]:
        for item in [] if entry is None else entry.value.items if isinstance(entry.value, Seq) else [entry.value]:
            span = item.origin if isinstance(item.origin, Span) else None
            if not isinstance(item, Const) or not isinstance(item.value, str):
                raise Refusal(f"{BASE} must be a path, or a list of paths", span and span.locate())
            yield self.request.files.path(os.path.expanduser(item.value), os.path.dirname(path)), span
