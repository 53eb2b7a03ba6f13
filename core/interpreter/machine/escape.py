"""The one rule for code that is not followed: all that it can reach becomes unknown."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from ...values import Entry, Map, Seq, Unknown, Value
from .heap import held_by, mutable_among
from .objects import Bound, Call, Frame, Function, Instance, Module, Native

_CALLBACK_METHODS = ("__call__", "run", "on_", "before_", "after_")
_MAX_ITEMS_SEARCHED = 64


class Reach:
    """What some code could change: the values that it is given, and all that the functions among them name."""

    def __init__(self, given: Iterable[Value | None], methods: Iterable[str] = ()) -> None:
        self.values = mutable_among(value.members if isinstance(value, Module) else value for value in given)
        self.rebound: list[tuple[Map, str]] = []  # by `global` and `nonlocal`
        held = list(held_by(self.values))
        self._functions = [value for value in held if isinstance(value, Function)]
        self._classes = {value.cls: None for value in held if isinstance(value, Instance) and value.cls}
        for method in methods:
            self._add_methods(method)
        for function in self._functions:  # grows as further functions are found
            self._add_body(function)

    def _add_function(self, value: Value | None) -> None:
        if isinstance(value, Function) and value not in self._functions:
            self._functions.append(value)

    def _add_methods(self, name: str) -> None:
        for cls in self._classes:
            self._add_function(cls.find(name))

    def _add_rebound(self, function: Function, names: list[str]) -> None:
        for frame in function.closure.chain():
            self.rebound += [
                (frame.scope, name) for name in names if frame.parent is None or name in frame.scope.entries
            ]

    def _add_body(self, function: Function) -> None:
        self.values += function.defaults.values()
        for node in ast.walk(function.node):
            if isinstance(node, ast.Attribute):
                self._add_methods(node.attr)
            elif isinstance(node, ast.Global | ast.Nonlocal):
                self._add_rebound(function, node.names)
            elif isinstance(node, ast.Name) and (value := function.closure.lookup(node.id)):
                self.values.append(value)
                self._add_function(value)


def escape(frame: Frame, values: Iterable[Value | None], doubt: Unknown, methods: Iterable[str] = ()) -> Unknown:
    """Hand values to code that is not read, which may call these `methods` of them. Returns what it may give back."""
    machine, reach = frame.machine, Reach(values, methods)
    machine.doubts += 1
    for scope, name in reach.rebound:  # it may also keep its value
        held = mutable_among([scope.get(name), *reach.values])
        machine.put(scope, name, Entry(Unknown(doubt.reason, doubt.origin, held)))
    machine.invalidate_reachable(reach.values, doubt)
    return Unknown(doubt.reason, doubt.origin, mutable_among(reach.values))


def _callbacks_in(value: Value) -> Iterator[Value]:
    if (
        isinstance(value, Function)
        or (isinstance(value, Bound) and isinstance(value.function, Function | Native))
        or (isinstance(value, Native) and value.holds)
    ):
        yield value
    elif isinstance(value, Instance) and value.cls:
        methods = value.cls.methods()
        yield from (Bound(methods[name], value) for name in methods if name.startswith(_CALLBACK_METHODS))


def _with_items(values: list[Value]) -> Iterator[Value]:
    for value in values:
        yield value
        if isinstance(value, Seq):
            yield from value.items[:_MAX_ITEMS_SEARCHED]
        elif isinstance(value, Map) and len(value.entries) <= _MAX_ITEMS_SEARCHED:
            yield from (entry.value for entry in value.entries.values())


def call_back(call: Call, library: str) -> None:
    """Follow the user's functions that a library is given, any number of times and on anything else that it is given.

    Less becomes unknown that way than if they escaped: only what they really change.
    """
    for callback in [callback for value in _with_items(call.values()) for callback in _callbacks_in(value)]:
        others = mutable_among(value for value in call.values() if not isinstance(value, Function | Bound | Native))
        argument = Unknown(f"it is passed in by {library}(), which is not run", call.span, others)
        later = Call(call.frame, call.span, rest=argument)
        call.machine.repeat(argument, call.span, lambda to=callback, later=later: call.machine.call(to, later))
