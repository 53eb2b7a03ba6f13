"""What a loop draws from a dataset, a loader or one of the user's own iterables."""

from __future__ import annotations

from ...values import Unknown, Value
from .objects import Call, special_method
from .options import options_of
from .symbolic import Part, parts_of


def parts_drawn(call: Call, value: Value) -> list[Part] | None:
    """What stands for the items of a value of unknown length. None if it is no such value."""
    if options := options_of(call.frame, value):
        drawn = [parts_drawn(call, option) for option in options]
        return [part for parts in drawn for part in parts or ()] if all(drawn) else None
    if start := special_method(value, "__iter__"):
        value = call.invoke(start)
    if step := special_method(value, "__next__"):
        doubt = Unknown("it depends on how far an iterator is run", call.span)
        return [Part(item) for item in call.machine.repeat(doubt, call.span, lambda: call.invoke(step))[-1:]] or None
    return parts_of(call.frame, value)
