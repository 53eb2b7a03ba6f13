"""Repairs that give labels other numbers, in every split at once."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain

from ..census import Id
from ..changes import Repair, Rewrite
from ..evidence import Evidence, ScannedSplit
from ..numbering import indices
from ..space import Setup
from .reach import with_reach


def _joined(rewrites: list[Rewrite]) -> tuple[Rewrite, ...]:
    """Splits may share files, so equal changes become one, which rewrites each file once."""
    merged = {type(rewrite): rewrite for rewrite in rewrites if rewrite.is_shareable}
    joint = [first.covering([r for r in rewrites if type(r) is kind]) for kind, first in merged.items()]
    return (*joint, *(rewrite for rewrite in rewrites if not rewrite.is_shareable))


def renumber(evidence: Evidence[Setup], title: str, new_index: Callable[[int], int]) -> list[Repair]:
    """The repair that rewrites the files so that each index changes as given. Nothing, unless all of them can be."""
    readings = {reading.source: reading for reading in evidence.with_tests}.values()
    if not evidence.all_read or not all(reading.is_numeric and not reading.census.problems for reading in readings):
        return []
    mapping: dict[Id, int] = {}
    for reading in readings:
        mapping.update(_mapping(evidence, reading, new_index))
    rewrites = [reading.source.renumbering(reading.census, mapping) for reading in readings]
    if not all(rewrites):
        return []
    return [Repair(with_reach(title, evidence, [r.source for r in readings]), _joined(list(chain(*rewrites))))]


def _mapping(evidence: Evidence[Setup], reading: ScannedSplit, new_index: Callable[[int], int]) -> dict[Id, int]:
    ids = [*reading.census.ids, *(category.id for category in reading.census.categories)]
    return {
        raw: raw if index is None or index in evidence.ignored else raw + new_index(index) - index
        for raw, index in indices(reading.split.steps, reading.census, ids).items()
        if isinstance(raw, int)
    }


def shift_repairs(evidence: Evidence[Setup], amount: int) -> list[Repair]:
    """The repairs that add `amount` to every label: in the user's loader where every split has one, or in the files."""
    title = f"add {amount} to every label" if amount > 0 else f"subtract {-amount} from every label"
    in_files = renumber(evidence, title, lambda index: index + amount)
    edits = [split.expression.shifted(amount) for split in evidence.setup.splits if split.expression]
    if len(edits) < len(evidence.setup.splits):
        return in_files
    changes = tuple({edit.address: edit for edit in edits}.values())
    return [Repair(f"{title} as it is loaded", changes, is_guess=True), *in_files]
