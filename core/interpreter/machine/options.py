"""Values that are one of a few objects, after a branch on something unknown. What is done to one is done to each."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ...values import Const, Unknown, Value
from .heap import one_of
from .objects import Frame
from .symbolic import Proxy


def options_of(frame: Frame, value: Value) -> list[Value]:
    """The objects that a value is one of, if they are few and worth following. To use a None would end the program."""
    if type(value) is not Unknown or not value.options:
        return []
    is_guarded = frame.machine.is_guarded
    options = [one for one in value.options if is_guarded or not (isinstance(one, Const) and one.value is None)]
    has_structure = any(isinstance(one, Proxy) or not isinstance(one, Const | Unknown) for one in options)
    return options if has_structure else []


def on_each_option(frame: Frame, value: Value, action: Callable[[Value], Value]) -> Value | None:
    """What all options agree on after an action. None for a value without options."""
    options = options_of(frame, value)
    if not options or not isinstance(value, Unknown):
        return None
    doubt = Unknown(value.reason, value.origin)
    return one_of(frame.machine.either(doubt, *(partial(action, option) for option in options)), doubt)
