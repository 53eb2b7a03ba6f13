"""From the route of a label to the index that each id ends with."""

from __future__ import annotations

import math

from ....core.census import Census, Id
from ....core.interpreter.modelling import Call
from ....core.numbering import Select, Shift, Step
from ....core.readers.mask_decoders import NOT_KNOWN
from ....core.readers.table import cell_value, other_spellings
from ....core.values import Unknown
from .cells import is_missing
from .routes import CONVERSION_ERRORS, MissingValueError, Route, Skipped
from .usage import Usage


def total_shift(route: Route) -> int | None:
    """The number that the route adds to every label. None if it does anything else."""
    shifts = [op.shift for op in route.ops]
    return None if None in shifts else sum(filter(None, shifts))


def _index(value: object, is_binary: bool) -> int | None:
    """Binary losses take any number from 0 to 1. The others cut a fraction off, or have already."""
    if isinstance(value, float) and is_missing(value):
        raise MissingValueError
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise TypeError(f"{value!r} is no number")
    return math.ceil(value) if is_binary else int(value)


def converted(route: Route, ids: list[Id], is_binary: bool) -> tuple[dict[Id, Id], dict[Id, Exception]]:
    """The index that the script's code gives each id, and the error for those on which it raises."""
    table: dict[Id, Id] = {}
    failed: dict[Id, Exception] = {}
    for raw in ids:
        try:
            table[raw] = _index(route.value_of(raw), is_binary)
        except Skipped:
            continue
        except CONVERSION_ERRORS as error:
            failed[raw] = error
    return table, failed


def step_for(route: Route, ids: list[Id], table: dict[Id, Id]) -> Step:
    """The one step that gives these ids the indices in `table`."""
    amount = total_shift(route)
    if amount is not None and all(type(raw) is int and table.get(raw) == raw + amount for raw in ids):  # bytes wrap
        return Shift(amount)
    return Select(table)


def doubt_about_reading(route: Route, census: Census) -> Unknown | None:
    """Why the ids that the scan found may not be those that the script gets."""
    if tally := census.traits.get(NOT_KNOWN):
        return Unknown(f"the values that this decoder makes of {tally.places[0]} are not known", route.opened_at)
    for text, tally in other_spellings(census).items():
        if repr(route.outcome_of(text)) != repr(route.outcome_of(cell_value(text))):
            reason = f"{tally.places[0]} writes a number as {text!r}, which the script tells from its other spellings"
            return Unknown(reason, route.opened_at)
    return None


def checked(call: Call, route: Route) -> Route | Unknown:
    """The route, unless a loop passes over some of its samples, perhaps by another field than the label."""
    guard = call.machine.state(Usage).filtered.get(route.source.where)
    return guard if guard and not any(op.skips for op in route.ops) else route
