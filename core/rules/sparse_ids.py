"""Classes whose own numbers do not suit the loss: one sits on the background, or they leave gaps."""

from __future__ import annotations

from collections.abc import Iterator

from ..changes import Repair
from ..evidence import Evidence, ScannedSplit, Stage, found_in, rule
from ..findings import Finding, Trust
from ..numbering import NamePosition
from ..space import Background, Setup
from ..workspace.location import Location, display_path
from ..workspace.wording import counted, listed
from .ids import screened_out
from .renumbering import renumber, shift_repairs
from .spelling import folded, is_background


def _name_at_zero(reading: ScannedSplit) -> str | None:
    if names := reading.split.names:
        return names.values[0] if names.values else None
    return reading.declared[0].name if 0 in reading.declared else None


def _make_room(evidence: Evidence[Setup], reading: ScannedSplit) -> list[Repair]:
    names = reading.split.names
    if not reading.split.step(NamePosition) or names is None:
        return shift_repairs(evidence, 1)
    entry = Repair("put a background entry first", (names.setting.assign(("__background__", *names.values)),), True)
    return [entry, *shift_repairs(evidence, 1)] if names.repairable else shift_repairs(evidence, 1)


@rule(Stage.FILES, needs=Trust.NAMES | Trust.IDS)
def loader_numbers_off(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """Your own loader numbers the classes in a row, but does not start where the framework's first class is.

    Adding 1 for a background that is already in the list does this. A wider head would hide it, and leave an output
    that is never trained.

    There is no repair: change the numbering at the line that the finding shows.
    """
    first, count = evidence.setup.first_index, evidence.setup.main_count
    for reading in evidence.training[:1]:
        place, used = reading.split.numbered_at, reading.used_indices
        is_in_a_row = bool(used) and list(used) == list(range(used[0], used[0] + len(used)))
        if not (place and count and count.size and is_in_a_row) or used[0] <= first or used[-1] < count.size:
            continue
        if len(used) == count.size - first and evidence.all_read:
            yield Finding(
                "error",
                f"{place.locate().path} gives the {len(used)} classes the indices {used[0]} to {used[-1]}, "
                f"but they must be {first} to {count.size - 1}",
                [
                    f"{count.setting} is {count.size}, which is right for {len(used)} classes",
                    *(screened_out(evidence) or [count.effect_of(used[-1:], count.size).text]),
                    f"make that code number the first class {first}",
                ],
                [place.locate(), *count.setting.locate()],
                spoils=Trust.NAMES | Trust.IDS | Trust.COUNTS,
            )


@rule(Stage.FILES, needs=Trust.NAMES | Trust.IDS)
def class_on_background(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A real class has the index 0, which this model keeps for the background.

    Training runs without a message, and never learns that class. Numbering from 0 is often tried as a cure for a
    count that is one short: it ends the crash by losing the first class.

    Unsafe repair: move every class up by one, and raise the count to match.
    """
    if evidence.setup.background is not Background.FIRST:
        return
    for reading in evidence.training:
        values, name = reading.ids_at(0), _name_at_zero(reading)
        if not values or is_background(name or ""):
            continue
        names, tally, repairs = reading.split.names, reading.tally(values), _make_room(evidence, reading)
        where = names.setting if names else display_path(reading.source.names_in)
        advice = "put a background entry first in the list, and count it" if names else "number the classes from 1"
        yield Finding(
            "error",
            f"{where} gives {repr(name) if name else 'a class'} the index 0, which means background",
            [
                f"{counted(tally.count, reading.source.label_noun)} in {found_in(tally, reading.source)}",
                "training takes them for background, so that class is never detected",
                *([] if repairs else [advice]),
            ],
            names.setting.locate() if names else [Location(display_path(reading.source.names_in))],
            repairs,
            spoils=Trust.NAMES | Trust.IDS,
        )
        return


def _in_turn(readings: list[ScannedSplit], first: int) -> dict[int, int]:
    """The number that each declared index would have without the gaps. Empty if there are none."""
    declared = sorted({index for reading in readings for index in reading.declared if index >= first})
    new = {index: number for number, index in enumerate(declared, first)}
    return new if declared != list(new.values()) else {}


def _title(new: dict[int, int], first: int) -> str:
    moves = listed((f"{old} to {number}" for old, number in new.items() if old != number), 6)
    return f"number the classes {first} to {max(new.values())} ({moves})"


def _names_follow_ids(reading: ScannedSplit) -> bool:
    """Whether the user's list, if there is one, has each class at its own id. If not, a wider head leaves it off."""
    names = dict(enumerate(reading.split.names.values)) if reading.split.names else None
    return names is None or all(
        folded(str(names.get(index, ""))) == folded(category.name) for index, category in reading.declared.items()
    )


@rule(Stage.FILES, needs=Trust.NAMES | Trust.IDS)
def sparse_ids(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The classes are declared with gaps in their ids, and those ids reach the loss as they are.

    This happens with a subset of a larger dataset, or with ids from 1 where the loss counts from 0. The highest id
    lies beyond the head although the number of classes may be right. A head that is wide enough for it is no fault.
    Where the framework's own rule is the highest id + 1, as in the DETR family, `head-too-small` reports it instead,
    unless a list of names would then be off.

    Unsafe repair: number the classes in turn, in the order of their ids, in every split.
    """
    first, count = evidence.setup.first_index, evidence.setup.main_count
    if count is None or count.size is None:
        return
    readings = [reading for reading in evidence.readings if reading.is_numeric and reading.declared]
    if count.by_highest_id and all(map(_names_follow_ids, readings)):
        return
    new = _in_turn(readings, first)
    for reading in readings:
        if beyond := sorted(index for index in new.keys() & set(reading.used_indices) if index >= max(count.size, 1)):
            path, top = display_path(reading.source.names_in), beyond[-1]
            yield Finding(
                "error",
                f"{path} numbers {counted(len(new), 'class')} up to {max(new)}, but the loss takes each "
                f"number as it is, and {count.setting} is {count.size}",
                [
                    f"numbers that do not fit: {listed(beyond)}",
                    f"{evidence.name_of(top)} is in {found_in(reading.tally(reading.ids_at(top)), reading.source)}",
                    count.effect_of(beyond, count.size).text,
                ],
                [Location(path), *count.setting.locate()],
                renumber(evidence, _title(new, first), lambda index: new.get(index, index)),
                spoils=Trust.NAMES | Trust.IDS,
            )
            return
