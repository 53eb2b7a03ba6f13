"""Stand-ins for library classes that scripts subclass, or whose attributes they set."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ....core.interpreter.modelling import Call, Class, Instance, Model, Native
from ....core.values import Entry, Map, Symbol, Unknown, Value

Method = Callable[[Instance, Call], Value | None]
"""It gets the object, and the call without it."""


def method(run: Method) -> Model:
    """The model of a method, from a function of the instance and the call."""

    def model(call: Call) -> Value:
        receiver, *rest = call.args
        if not isinstance(receiver, Instance):
            return Unknown("this method is not followed here", call.span)
        call.optional(1)  # the first argument that the script writes
        return run(receiver, Call(call.frame, call.span, rest, call.kwargs, call.rest)) or receiver

    return model


def stock_class(name: str, base: str, methods: Mapping[str, Method]) -> Class:
    """Whatever `methods` lacks comes from the library's `base`, and is unknown."""
    members = Map({key: Entry(Native(method(run), is_method=True)) for key, run in methods.items()})
    return Class(name, [Symbol(base)], members)


def put(call: Call, target: Instance, **members: Value) -> None:
    """Set attributes on a stand-in's instance."""
    for name, value in members.items():
        call.machine.put(target.members, name, Entry(value))
