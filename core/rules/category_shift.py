"""COCO files in which every `category_id` is one above or below the category that it stands for."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ..census import Category, Id
from ..changes import Repair
from ..evidence import Evidence, ScannedSplit
from ..readers.coco import CocoFile
from ..readers.coco_rewrites import RewriteCoco, with_id
from ..space import Setup
from ..workspace.location import display_path
from ..workspace.wording import listed
from .reach import with_reach
from .spelling import is_background

_MANY = 10


class CategoryShift(NamedTuple):
    """The number to add to every `category_id`, and the files that need it."""

    step: int
    files: list[ScannedSplit]
    undecided: list[ScannedSplit]
    """Other files, whose ids fit their categories both with and without it."""

    @property
    def action(self) -> str:
        return f"{'add 1 to' if self.step > 0 else 'subtract 1 from'} every category_id"


def _declared(reading: ScannedSplit) -> dict[Id, str]:
    return {category.id: category.name for category in reading.census.categories}


def _fits(reading: ScannedSplit, step: int) -> bool:
    declared = _declared(reading)
    return all(isinstance(value, int) and value + step in declared for value in reading.census.ids)


def offset_of(reading: ScannedSplit) -> int | None:
    """1 or -1, if adding just that makes every id in use a declared one."""
    fitting = [step for step in (0, 1, -1) if _fits(reading, step)]
    return fitting[0] if len(fitting) == 1 and fitting[0] else None


def _placeholders(categories: Sequence[Category]) -> set[Category]:
    """Exporters add a background, or a parent of all classes, that is meant to stay unused."""
    parents = [json.loads(category.text or "{}").get("supercategory") for category in categories]
    children = Counter(parent for parent in parents if isinstance(parent, Hashable))
    return {
        category
        for category, parent in zip(categories, parents, strict=True)
        if is_background(category.name) or children[category.name] > (parent == category.name)
    }


def _is_whole_file(reading: ScannedSplit, peers: Sequence[ScannedSplit], step: int) -> bool:
    """Whether the ids reach both ends of the categories once moved, and the undeclared ones are no lone slip."""
    categories, declared = reading.census.categories, _declared(reading)
    counts: dict[Id, int] = {}
    for value, tally in (pair for peer in peers if _declared(peer) == declared for pair in peer.census.ids.items()):
        counts[value] = counts.get(value, 0) + tally.count
    moved = {value + step for value in counts if isinstance(value, int)}
    numbers = [value for value in declared if isinstance(value, int)]
    newly_used = [category for category in categories if category.id in moved and category.id not in counts]
    strays = sum(count for value, count in counts.items() if value not in declared)
    is_slip = strays * _MANY <= min((counts[value] for value in counts if value in declared), default=0) and strays < 3
    has_ends = {min(numbers), max(numbers)} <= moved
    return has_ends and not is_slip and _placeholders(categories).isdisjoint(newly_used)


def shift_of(evidence: Evidence[Setup], reading: ScannedSplit) -> CategoryShift | None:
    """The shift that this file needs, if its ids and those of the files with the same categories show one."""
    if not isinstance(reading.source, CocoFile) or not (step := offset_of(reading)):
        return None
    files = [r for r in {r.source: r for r in evidence.with_tests}.values() if isinstance(r.source, CocoFile)]
    peers = [other for other in files if offset_of(other) == step]
    shifted = [other for other in peers if _is_whole_file(other, peers, step)]
    if all(other.source != reading.source for other in shifted):
        return None
    alike = [other for other in files if other not in shifted and _declared(other) == _declared(reading)]
    return CategoryShift(step, shifted, [other for other in alike if other.census.ids and _fits(other, step)])


def _rewrite(reading: ScannedSplit, step: int) -> RewriteCoco:
    """By the declared ids and not those in use, so that crowds and boxes that the loader drops move too."""
    mapping: dict[Id, Id] = {value - step: value for value in _declared(reading) if isinstance(value, int)}
    return RewriteCoco((reading.source,), reading.census.categories, mapping)


def move_annotations(evidence: Evidence[Setup], shift: CategoryShift) -> list[Repair]:
    """The repair for all files at once. There is none while one of them could be left wrong without a sign."""
    if shift.undecided or not evidence.all_read:
        return []
    title = with_reach(shift.action, evidence, [reading.source for reading in shift.files])
    return [Repair(title, tuple(_rewrite(reading, shift.step) for reading in shift.files))]


def _redeclared(reading: ScannedSplit, step: int) -> RewriteCoco:
    categories = reading.census.categories
    moved = tuple(with_id(own, own.id - step) if isinstance(own.id, int) else own for own in categories)
    return RewriteCoco((reading.source,), moved, {})


def move_declarations(evidence: Evidence[Setup], shift: CategoryShift) -> list[Repair]:
    """The repair from the other side, for annotations whose numbers suit the loss as they are."""
    if shift.undecided or not evidence.all_read:
        return []
    paths = listed((display_path(reading.source.where) for reading in shift.files), len(shift.files))
    title = f"{'subtract 1 from' if shift.step > 0 else 'add 1 to'} every id of `categories` in {paths}"
    return [Repair(title, tuple(_redeclared(reading, shift.step) for reading in shift.files))]


def shift_details(reading: ScannedSplit, shift: CategoryShift) -> list[str]:
    """What the shift does to the annotations whose ids happen to be declared, and what stands in its repair's way."""
    declared = _declared(reading)
    fitting = sorted(value for value in reading.census.ids if isinstance(value, int) and value in declared)
    lines = [f"every category_id seems to be 1 too {'low' if shift.step > 0 else 'high'}"]
    for value in fitting[:1]:
        lines[0] += f", so {value} is read as {declared[value]!r} where {declared[value + shift.step]!r} is meant"
    if shift.undecided:
        paths = listed(display_path(other.source.where) for other in shift.undecided)
        lines.append(f"the ids of {paths} fit either way, so look at a few of its pictures before you correct it too")
    return lines
