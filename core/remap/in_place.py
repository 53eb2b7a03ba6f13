"""Plans the remap of one source where it lies: its labels, class lists, caches and settings."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ..census import Id
from ..changes import PathMove, Relabelling, Rewrite
from ..check.examine import Examination, Examiner, Project
from ..repair.writes import file_keys
from ..workspace.files import Files, real_path
from ..workspace.location import Refusal, display_path
from . import set_up
from .class_lists import with_new_lists
from .class_map import ClassMap, Wishes
from .dataset import Dataset, Part
from .gathering import in_full
from .numbers import categories_of, relabelling_of


class Planned(NamedTuple):
    """All that is to change. `left` is what the user must change, and `notes` what they should know."""

    project: Project
    moves: list[PathMove]
    left: list[str]
    notes: list[str]


def _rewrites(part: Part, change: Relabelling) -> list[Rewrite]:
    rewrites = part.source.relabelling(part.census, change)
    if not rewrites:
        raise Refusal(f"the labels in {display_path(part.source.where)} are in a form that cannot be rewritten")
    return rewrites


def _once_each(parts: list[tuple[Part, list[Rewrite]]]) -> Iterator[Rewrite]:
    """Splits may share files. Those change once, so the splits must agree on what their ids mean."""
    namings = {tuple(part.names.items()) for part, _ in parts}
    owners: dict[int, Part] = {}
    for part, rewrites in parts:
        agreeing = {id(part)}
        for key, path in file_keys(rewrites[0].paths()) if len(namings) > 1 else ():
            if id(owner := owners.setdefault(key, part)) in agreeing:
                continue
            if any(owner.names.get(raw, name) != name for raw, name in part.names.items()):
                raise Refusal(f"two splits read {display_path(path)} with different names; nothing was changed")
            agreeing.add(id(owner))
        yield from rewrites


def _moves(rewrites: tuple[Rewrite, ...]) -> list[PathMove]:
    by_place = {real_path(rewrite.sources[0].where): rewrite for rewrite in rewrites if rewrite.sources}
    return [move for rewrite in by_place.values() for move in rewrite.moves()]


def _caches(dataset: Dataset) -> Iterator[str]:
    """Trainers keep what they have read beside the folder, under its name."""
    for place in (place for part in dataset.parts for place in part.source.places):
        yield from (f"{path}.cache" for path in (place, os.path.dirname(place), os.path.splitext(place)[0]))


def _as_read_by(examination: Examination, rewrite: Rewrite) -> Rewrite:
    """The rewrite as it shows in the censuses of the set-up's own splits."""
    sources = (source for source in examination.censuses if in_full(source) in rewrite.sources)
    return replace(rewrite, sources=tuple(sources))


def plan(
    dataset: Dataset,
    classes: ClassMap,
    ids: dict[str, Id],
    wishes: Wishes,
    reading: tuple[Examiner, Examination] | None,
) -> Planned:
    """`reading` is that of the set-up, if the source is one. Nothing is written. Raises Refusal."""
    categories = (
        categories_of([dataset], classes, ids, bool(wishes.order)) if dataset.kind in ("coco", "panoptic") else []
    )
    changes = [(part, relabelling_of(dataset, part, classes, ids, categories)) for part in dataset.parts]
    rewrites = tuple(_once_each([(part, _rewrites(part, change)) for part, change in changes]))
    is_same = classes.order == dataset.classes and all(old == new for old, new in classes.names.items())
    is_same &= not any(
        part.census.colours or any(old != new for old, new in change.ids.items()) for part, change in changes
    )
    files, notes = reading[1].project.files if reading else Files(), list[str]()
    if not is_same:
        files, notes = with_new_lists(files, dataset, classes)
    caches = [*(reading[1].setup.caches if reading else ()), *_caches(dataset)]
    deletions = () if is_same else tuple(dict.fromkeys(map(real_path, filter(os.path.isfile, caches))))
    left: list[str] = []
    if reading:
        files, left = set_up.edited(reading[1], files, classes)
        if not left:
            foreseen = tuple(_as_read_by(reading[1], rewrite) for rewrite in rewrites if rewrite.sources)
            set_up.refuse_misreading(*reading, Project(files, foreseen, deletions), classes)
    return Planned(Project(files, rewrites, deletions), _moves(rewrites), left, notes)
