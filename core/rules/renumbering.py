"""Repairs that give labels other numbers, in every split at once."""

from __future__ import annotations

from collections.abc import Callable

from ..census import Id
from ..changes import Repair, Rewrite
from ..evidence import Evidence, ScannedSplit
from ..numbering import indices
from ..space import Setup
from ..workspace.location import display_path
from ..workspace.wording import listed


def renumber(evidence: Evidence[Setup], title: str, new_index: Callable[[int], int]) -> list[Repair]:
    """Rewrite the files so that each label's index changes as given. Nothing, unless all of them can be."""
    rewrites: list[Rewrite] = []
    readings = {reading.source: reading for reading in evidence.with_tests}
    shared: dict[Id, int] = {}
    for reading in readings.values():
        shared.update(_mapping(evidence, reading, new_index))
    for source, reading in readings.items():
        own = source.renumbering(reading.census, shared) if reading.is_numeric and reading.census.complete else []
        if not own:
            return []
        rewrites += own
    # Splits may share files, so equal changes become one, which rewrites each file once.
    merged = {type(rewrite): rewrite for rewrite in rewrites if rewrite.is_shareable}
    joint = [first.covering([r for r in rewrites if type(r) is kind]) for kind, first in merged.items()]
    changes = (*joint, *(rewrite for rewrite in rewrites if not rewrite.is_shareable))
    where = listed(
        dict.fromkeys(display_path(path) for source in readings for path in (source.names_in, source.where)), 3
    )
    return [Repair(f"{title} in {where}", changes)] if evidence.all_read else []


def _mapping(evidence: Evidence[Setup], reading: ScannedSplit, new_index: Callable[[int], int]) -> dict[Id, int]:
    ids = [*reading.census.ids, *(category.id for category in reading.census.categories)]
    return {
        raw: raw if index is None or index in evidence.ignored else raw + new_index(index) - index
        for raw, index in indices(reading.split.steps, reading.census, ids).items()
        if isinstance(raw, int)
    }


def shift_repairs(evidence: Evidence[Setup], amount: int) -> list[Repair]:
    """In the user's loader where every split has one, and otherwise in the files."""
    title = f"add {amount} to every label" if amount > 0 else f"subtract {-amount} from every label"
    shifts = [split.shift for split in evidence.setup.splits]
    changes = {change.address: change for shift in shifts if shift and (change := shift(amount))}
    in_loader = [Repair(f"{title} as it is loaded", tuple(changes.values()), is_guess=True)] * all(shifts)
    return [*in_loader, *renumber(evidence, title, lambda index: index + amount)]
