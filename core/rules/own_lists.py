"""Masks that each have a numbering of their own."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import BinaryIO

from ..census import Census, Id, combined
from ..changes import Repair, Rewrite
from ..evidence import Evidence, ScannedSplit, Stage, rule
from ..findings import Finding, Trust
from ..numbering import indices
from ..readers.labelme import OWN_LIST, own_lists
from ..readers.mask_rewrites import RelabelMasks
from ..readers.masks import ListedMasks, MaskFiles
from ..readers.name_list_rewrites import ReplaceNames
from ..space import Setup
from ..workspace.location import Location, display_path
from ..workspace.wording import as_typed
from .spelling import is_background

Groups = dict[tuple[str, ...], list[str]]


@dataclass(frozen=True)
class _InOneNumbering(Rewrite):
    """Stands in the plan for the rewrites of single masks, which belong to no split. It changes no file itself."""

    used: frozenset[Id]

    def predict(self, census: Census) -> Census:
        tally = combined(census.ids.values())
        return replace(census, ids=dict.fromkeys(self.used, tally), palette={}, rewritten_lists={OWN_LIST: ()})

    def paths(self) -> list[str]:
        return []

    def convert(self, old: BinaryIO, new: BinaryIO) -> bool:
        return False


def _plain(name: str) -> str:
    return "background" if is_background(name) else name


def _groups(reading: ScannedSplit) -> Groups:
    is_mended = OWN_LIST in reading.census.rewritten_lists
    return own_lists(reading.source) if isinstance(reading.source, MaskFiles) and not is_mended else {}


def _clash(groups: Groups) -> tuple[int, list[tuple[str, str]]] | None:
    """A value that two masks name differently, with each name and its mask."""
    seen: dict[int, tuple[str, str]] = {}
    for names, paths in groups.items():
        for value, name in enumerate(names):
            if _plain(seen.setdefault(value, (name, paths[0]))[0]) != _plain(name):
                return value, [seen[value], (name, paths[0])]
    return None


def _repair(evidence: Evidence[Setup], groups: Groups, readings: list[ScannedSplit]) -> Iterator[Repair]:
    """Only where the set-up takes the values as they are, and has every name."""
    ours = evidence.names.values if evidence.names else ()
    places = {_plain(name): index for index, name in enumerate(ours)}
    is_plain = all(
        indices(one.split.steps, one.census, range(len(ours))) == dict(enumerate(range(len(ours)))) for one in readings
    )
    if not (is_plain and all(_plain(name) in places for names in groups for name in names)):
        return
    used = frozenset[Id](places[_plain(name)] for names in groups for name in names)
    changes: list[Rewrite] = [_InOneNumbering(tuple(one.source for one in readings), used)]
    for names, paths in groups.items():
        mapping: dict[Id, int] = {255: 255, **{value: places[_plain(name)] for value, name in enumerate(names)}}
        changes.append(RelabelMasks((ListedMasks.of(paths),), (), mapping))
    lists = (
        os.path.realpath(os.path.join(os.path.dirname(path), OWN_LIST)) for paths in groups.values() for path in paths
    )
    changes.append(ReplaceNames((), tuple(dict.fromkeys(lists)), tuple(ours)))
    yield Repair(f"renumber each mask by its own {OWN_LIST}, to the order of your names", tuple(changes))


@rule(Stage.FILES)
def masks_numbered_apart(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """Each mask has a `label_names.txt` of its own, and one value means different classes in different masks.

    labelme's export of single files numbers the classes of each picture anew. Training reads only the values, so it
    learns several classes as one, without a message.

    Unsafe repair: renumber each mask, and its list, to the order of your names.
    """
    readings = (
        [reading for reading in evidence.with_tests if reading.source.holds_masks]
        if any(map(_groups, evidence.readings))
        else []
    )
    groups: Groups = {}
    for reading in readings:
        for names, paths in _groups(reading).items():
            groups[names] = list(dict.fromkeys([*groups.get(names, []), *map(os.path.normpath, paths)]))
    if clash := _clash(groups):
        value, (first, second) = clash
        repairs = list(_repair(evidence, groups, readings)) if all(map(_groups, readings)) else []
        yield Finding(
            "error",
            "the masks are numbered anew for each picture",
            [
                f"{value} is {first[0]!r} in {display_path(first[1])}, but {second[0]!r} in {display_path(second[1])}, "
                f"as the {OWN_LIST} beside each says",
                "training runs without a message, and learns those classes as one",
                f"`adapt remap {as_typed(display_path(readings[0].source.where))}` puts them in one numbering",
            ],
            [Location(display_path(path)) for _, path in (first, second)],
            repairs,
            spoils=Trust.IDS,
        )
