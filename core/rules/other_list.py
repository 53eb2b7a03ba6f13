"""Text labels that are numbered by another list than the user's: a larger dataset's, or a labelling tool's."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..changes import Repair
from ..evidence import Evidence, ScannedSplit, Stage, found_in, rule
from ..findings import Finding, Trust
from ..readers.name_list_rewrites import ReplaceNames
from ..readers.yolo import YoloLabels
from ..space import Names, Setup
from ..workspace.location import display_path
from ..workspace.wording import counted, listed
from .ids import with_strays
from .known_numberings import KNOWN_NUMBERINGS
from .name_files import TEXT_LISTS, bare, lists_beside, nearest_lists
from .renumbering import renumber
from .rows import effects_past_the_list

_RARE = 100
"""Ids past the list in fewer than one file of so many are slips."""


class _Meaning(NamedTuple):
    """The index that each id in use stands for, and a sentence on how that is known."""

    indices: dict[int, int]
    ground: str
    tool_lists: tuple[tuple[str, ...], ...] = ()
    """The lists beside the labels that show it, and that the new numbers would belie."""


def _ids_of(readings: Sequence[ScannedSplit]) -> list[int]:
    return sorted({value for reading in readings for value in reading.census.ids if isinstance(value, int)})


def _by_name(names: Names, theirs: Sequence[str], used: Sequence[int]) -> dict[int, int]:
    """The index of each id to which `theirs` gives one of the names."""
    ours = {bare(name): index for index, name in enumerate(names.values)}
    return {value: ours[bare(theirs[value])] for value in used if value < len(theirs) and bare(theirs[value]) in ours}


def _naming_lists(names: Names, readings: Sequence[ScannedSplit]) -> list[tuple[str, tuple[str, ...], list[int]]]:
    """The lists beside the labels that are longer than the names, each with those ids of its split that it covers."""
    return [
        (path, theirs, [value for value in _ids_of([reading]) if value < len(theirs)])
        for reading in readings
        for path, theirs in nearest_lists(reading)
        if len(theirs) > len(names.values)
    ]


def _from_tool_lists(names: Names, readings: Sequence[ScannedSplit], used: list[int]) -> _Meaning | None:
    """Every list must give each id one of the names, and all must agree."""
    lists = _naming_lists(names, readings)
    named = [(_by_name(names, theirs, ids), ids) for _, theirs, ids in lists]
    pairs = {(value, found.get(value)) for found, ids in named for value in ids}
    indices = {value: index for value, index in pairs if index is not None}
    if len(pairs) != len(indices) or sorted(indices) != used or len(set(indices.values())) != len(used):
        return None
    ground = (
        f"{display_path(lists[0][0])} has {counted(len(lists[0][1]), 'name')}, and the ids are positions in that list"
    )
    return _Meaning(indices, ground, tuple(theirs for _, theirs, _ in lists))


def _are_slips(readings: Sequence[ScannedSplit], beyond: list[int]) -> bool:
    """A few damaged rows beside as many unused classes also make one id for each name."""
    files = [sum(r.census.ids[value].holders for r in readings if value in r.census.ids) for value in beyond]
    is_rare = sum(files) * _RARE < sum(reading.census.read for reading in readings)
    return is_rare or 2 * files.count(1) > len(files)


def _in_order(names: Names, used: list[int]) -> _Meaning | None:
    """A well-known list that gives one of the ids one of the names overrules the order."""
    indices = {value: index for index, value in enumerate(used)}
    known = {title: _by_name(names, theirs, used) for title, theirs in KNOWN_NUMBERINGS.items()}
    for title, named in known.items():
        if len(set(named.values())) == len(used):
            return _Meaning(named, f"they are the numbers that these names have among {title}")
    if any(not named.items() <= indices.items() for named in known.values()):
        return None
    return _Meaning(indices, "there is one id for each name, as when classes are cut from a larger dataset")


def _meaning(evidence: Evidence[Setup], names: Names, readings: Sequence[ScannedSplit]) -> _Meaning | None:
    used, total = _ids_of(readings), len(names.values)
    if used[0] < 0:
        return None
    if any(ids and ids[-1] >= total for _, _, ids in _naming_lists(names, readings)):
        return _from_tool_lists(names, readings, used)
    is_one_each = evidence.all_read and len(used) == total and _ids_of(evidence.training) == used
    return _in_order(names, used) if is_one_each and not _are_slips(readings, [v for v in used if v >= total]) else None


def _with_lists(repair: Repair, names: Names, readings: Sequence[ScannedSplit], meaning: _Meaning) -> Repair:
    """The tool's lists change with the labels, or it would show every box under a wrong name."""
    paths = dict.fromkeys(
        os.path.realpath(path)
        for reading in readings
        for path, theirs in lists_beside(reading)
        if theirs in meaning.tool_lists and os.path.basename(path) in TEXT_LISTS
    )
    if not paths:
        return repair
    rewrite = ReplaceNames(tuple(reading.source for reading in readings), tuple(paths), names.values)
    title = f"{repair.title}, and leave only your names in {listed(map(display_path, paths), len(paths))}"
    return replace(repair, title=title, changes=(*repair.changes, rewrite))


def _repairs(evidence: Evidence[Setup], names: Names, readings: list[ScannedSplit], meaning: _Meaning) -> list[Repair]:
    moves = (f"{old} to {new} ({names.values[new]!r})" for old, new in sorted(meaning.indices.items()) if old != new)
    repairs = renumber(evidence, f"renumber {listed(moves, 12)}", meaning.indices.__getitem__)
    return [_with_lists(repair, names, readings, meaning) for repair in repairs]


def _misnamed(names: Names, meaning: _Meaning) -> Iterator[str]:
    for old, new in sorted(meaning.indices.items()):
        if old != new and old < len(names.values):
            yield f"class id {old} fits, but is learnt as {names.values[old]!r} where {names.values[new]!r} seems meant"


@rule(Stage.IDS, needs=Trust.NAMES | Trust.IDS | Trust.SPLITS)
def ids_of_another_list(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The ids in text labels are places in a longer list than yours.

    A subset keeps the ids of the dataset that it was cut from, and LabelImg numbers your classes after its 15 presets.
    Ids past your list are dropped or stop training, and those that happen to fit are learnt under other names.

    Unsafe repair, if a longer `classes.txt` beside the labels gives every id in use one of your names: renumber by
    name, and cut that file down to your names. Without such a file, if training uses exactly one id for each name:
    renumber in the order of the ids, or by name if they are COCO's numbers for your names. Look at a few labelled
    pictures afterwards. Ids that occur in a single file, or in very few, are left to `stray-label`.
    """
    names, found = evidence.names, with_strays(evidence, evidence.readings)
    is_plain = all(isinstance(r.source, YoloLabels) and not r.split.steps for r in evidence.readings)
    if not names or not found or not is_plain:
        return
    readings = list({reading.source: reading for reading in evidence.with_tests}.values())
    if not (meaning := _meaning(evidence, names, readings)):
        return
    (reading, strays), total = found[0], len(names.values)
    tally, repairs = reading.tally(strays), _repairs(evidence, names, readings, meaning)
    yield Finding(
        "error",
        f"the labels use the class id {listed(sorted(meaning.indices))}, but {names.setting.key} has "
        f"{counted(total, 'entry')}, numbered {f'0 to {total - 1}' if total > 1 else '0'}",
        [
            meaning.ground,
            f"beyond your list: {counted(tally.count, 'row')} in {found_in(tally, reading.source)}",
            *list(_misnamed(names, meaning))[:3],
            *effects_past_the_list(evidence, [value for value in sorted(meaning.indices) if value >= total], total),
            *([] if repairs else ["give each row the position of its class in your list, counting from 0"]),
        ],
        [*names.setting.locate(), *(place.locate() for place in tally.places)],
        repairs,
        spoils=Trust.IDS | Trust.COVERAGE | Trust.COUNTS,
    )
