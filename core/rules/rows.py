"""Text labels: rows that the loader cannot read, and ids that have outgrown the class list."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..census import Id, Tally, combined
from ..changes import Repair
from ..evidence import Evidence, ScannedSplit, Stage, found_in, rule
from ..findings import Finding, Trust
from ..numbering import Select
from ..readers.yolo import YoloLabels
from ..readers.yolo_counting import BAD_ROW, SPOILT
from ..readers.yolo_rows import COLUMNS, DECIMAL_ID
from ..space import Names, Setup
from ..workspace.wording import counted, listed, quoted
from .ids import screened_out, with_strays
from .name_files import longer_list
from .renumbering import renumber

_REMOVED = "a name was removed from the middle of the list"


def _effect(reading: ScannedSplit, fault: str) -> Iterator[str]:
    source, spoilt = reading.source, reading.census.traits.get(SPOILT)
    if isinstance(source, YoloLabels) and fault == COLUMNS:
        yield source.dialect.expected
    effect = reading.split.bad_rows
    yield str(effect.get(fault) or effect.get("") or "training stops at that row")
    if isinstance(source, YoloLabels) and source.dialect.drops_whole_file and spoilt and fault not in effect:
        images, rows = counted(spoilt.holders, "image"), counted(spoilt.count, "valid row")
        yield f"in {reading.split}, bad rows cost {images} and {rows}"


def _malformed(evidence: Evidence[Setup], holders: list[ScannedSplit], trait: str) -> Finding:
    """The finding for all rows that have one kind of fault."""
    fault = trait.removeprefix(BAD_ROW)
    tally = combined(reading.census.traits[trait] for reading in holders)
    tally.holders = sum(reading.census.traits[trait].holders for reading in holders)
    repairs = renumber(evidence, "write each id as a whole number", lambda index: index) if fault == DECIMAL_ID else []
    return Finding(
        "error",
        f"{tally.places[0]} {fault}",
        [
            f"{counted(tally.count, 'such row')}: {found_in(tally, holders[0].source)}",
            *dict.fromkeys(line for reading in holders for line in _effect(reading, fault)),
            *([] if repairs else ["correct these rows, or the program that wrote them"]),
        ],
        [place.locate() for place in tally.places],
        repairs,
        subject=fault,
    )


@rule(Stage.FILES)
def malformed_row(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A row of a label file is not in the form that the loader reads.

    What counts as malformed, and whether the row, its whole image or the run is lost, is the framework's own matter:
    one takes `1.0` for an id, and another drops the row. All rows with one kind of fault make one finding.

    Unsafe repair, for ids with a decimal point: write them as whole numbers. Other faults are yours to correct.
    """
    readings = list({reading.source: reading for reading in evidence.readings}.values())
    for trait in dict.fromkeys(t for reading in readings for t in reading.census.traits if t.startswith(BAD_ROW)):
        yield _malformed(evidence, [reading for reading in readings if trait in reading.census.traits], trait)


class _Addition(NamedTuple):
    """Names that would cover the ids past the list."""

    names: list[str]
    title: str
    is_guess: bool


def _addition(evidence: Evidence[Setup], names: Names, beyond: list[int], tally: Tally) -> _Addition | None:
    if longer := longer_list(evidence, names, beyond[-1] + 1):
        path, added = longer
        return _Addition(added, f"add {quoted(added)} from {path} to {names.setting.key}", is_guess=False)
    total = len(names.values)
    is_run = beyond == list(range(total, total + len(beyond))) and any(0 in r.census.ids for r in evidence.readings)
    if not is_run or len({place.path for place in tally.places}) < 2:
        return None
    added = [f"class_{value}" for value in beyond]
    title = f"add {quoted(added)} to {names.setting.key}, for you to rename; that is wrong if {_REMOVED}"
    return _Addition(added, title, is_guess=True)


def _extension(evidence: Evidence[Setup], names: Names, addition: _Addition) -> list[Repair]:
    if not names.repairable or (addition.is_guess and not evidence.all_read):
        return []
    peers = [split.names for split in evidence.setup.splits if split.names and split.names.values == names.values]
    changes = {change.address: change for peer in peers for change in peer.extended(addition.names)}
    return [Repair(addition.title, tuple(changes.values()), addition.is_guess)]


def _ids_past_the_list(found: list[tuple[ScannedSplit, list[Id]]]) -> list[int]:
    """The stray ids, if more names could explain them all."""
    beyond = sorted({value for _, strays in found for value in strays if isinstance(value, int)})
    is_selected = any(reading.split.step(Select) for reading, _ in found)
    return [] if is_selected or min(beyond, default=0) < 0 else beyond


def effects_past_the_list(evidence: Evidence[Setup], beyond: list[int], total: int) -> list[str]:
    """What training does with the ids `beyond` a list of `total` names."""
    count = evidence.setup.main_count
    return screened_out(evidence) or ([count.effect_of(beyond, total).text] if count else [])


@rule(Stage.IDS, needs=Trust.NAMES | Trust.IDS)
def names_missing(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The ids in text labels go on past the class list, as when a class was added in the labelling tool.

    Depending on the framework and its version, those rows or their whole images are dropped, or training stops.

    Safe repair, if a `classes.txt` beside the labels begins with your names and covers the ids: add its other names.
    Unsafe repair, if the ids continue without a gap, in two or more files, and 0 is in use: add placeholder names.
    A name that was removed from the middle of the list looks the same, and placeholders would then hide the shift.
    """
    found = with_strays(evidence, (reading for reading in evidence.readings if isinstance(reading.source, YoloLabels)))
    names, beyond = evidence.names, _ids_past_the_list(found)
    if names is None or not beyond:
        return
    tally, total = combined(reading.tally(strays) for reading, strays in found), len(names.values)
    if not (addition := _addition(evidence, names, beyond, tally)):
        return
    repairs = _extension(evidence, names, addition)
    owner = names.setting if names.setting.written else "the dataset"
    yield Finding(
        "error",
        f"the labels use the class id {listed(beyond)}, but {owner} has only {counted(total, 'name')}",
        [
            f"{counted(tally.count, 'row')} in {found_in(tally, found[0][0].source)}",
            *effects_past_the_list(evidence, beyond, total),
            *([] if repairs else ["add the missing names to the end of the list"]),
            *([f"if {_REMOVED}, the later classes have wrong names too: put it back"] if addition.is_guess else []),
        ],
        [*names.setting.locate(), *(place.locate() for place in tally.places)],
        repairs,
        spoils=Trust.IDS | Trust.COVERAGE | Trust.COUNTS,
    )
