"""The user's own loading code inside a framework, followed with the tracer that reads plain training scripts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace

from ...core.census import Census, LabelSource, Place
from ...core.interpreter.modelling import (
    Bound,
    Call,
    Dispatch,
    Instance,
    Interpreter,
    Library,
    Raised,
    parts_of,
    reachable,
)
from ...core.python.source import NodeSpan
from ...core.python.syntax import method_called
from ...core.space import LabelExpression, Split
from ...core.values import Const, Seq, Unknown, UnknownValueError, Value, child
from ...core.workspace.source import Span
from .labels.routes import Literals, Route
from .labels.steps import checked, converted, doubt_about_reading, step_for
from .labels.symbol import Label
from .labels.usage import Usage
from .loaders import loading_libraries
from .loaders.datasets import Datasets

EACH = object()
"""In an address, it stands for every item of a list."""


class _Collector:
    """Finds the values at an address in what a loader gives, also through lists that loops of unknown length filled."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._added: dict[Seq, list[Value]] = defaultdict(list)
        self.is_certain = True
        """Whether each value that was found is really given to some sample."""

    def around(self, dispatch: Dispatch) -> Dispatch:
        def observed(callee: Value, call: Call) -> Value:
            if isinstance(callee, Bound) and isinstance(callee.receiver, Seq):
                self._note_change(callee.receiver, call)
            elif type(callee) is Unknown:
                for held in (held for held in reachable(call.values()) if isinstance(held, Seq)):
                    self._added[held].append(callee)
            return dispatch(callee, call)

        return observed

    def _note_change(self, target: Seq, call: Call) -> None:
        method = method_called(call.span)
        if method in ("append", "insert"):
            self._added[target] += call.args[-1:]
        elif method in ("extend", None) and call.args:  # None for `+=`
            self._added[target] += self._items(call.args[0])

    def _items(self, value: Value) -> list[Value]:
        if isinstance(value, Label):
            return [value]
        if parts := parts_of(self._call.frame, value):
            return [part.item for part in parts]
        if isinstance(value, Seq) and value.lost and self._added.get(value):
            self.is_certain = False
            return self._added[value]
        return (value.items if not value.lost else [value.lost]) if isinstance(value, Seq) else [value]

    def at(self, value: Value, address: Sequence[object]) -> list[Value]:
        if not address or (isinstance(value, Unknown) and not parts_of(self._call.frame, value)):
            return [value]
        if address[0] is EACH:
            inner = self._items(value)
        else:
            holder = value.members if isinstance(value, Instance) else value
            inner = [child(holder, address[0]) or Unknown(f"it gives no {address[0]}", value.origin)]
        return [found for item in inner for found in self.at(item, address[1:])]


def _written(numbers: list[Const], key: str, where: Span | None) -> Route:
    spans = {number.origin.key: number.origin for number in numbers if isinstance(number.origin, NodeSpan)}
    span = next(iter(spans.values()), where)
    if not isinstance(span, NodeSpan):
        raise UnknownValueError(Unknown("it is not known where they are written", where))
    place = Place(span.source.path, span.locate().line, f"the {key}")
    is_one_literal = len(spans) == 1 and span.text.isdecimal()
    source = Literals(tuple(sorted({number.value for number in numbers})), place)
    return Route(source, site=span if is_one_literal else None)


def _sole_route(values: list[Value], where: Span | None) -> Route:
    """The route that all the values have. Raises UnknownValueError."""
    for value in values:
        if isinstance(value, Unknown) and not isinstance(value, Label):
            reason = value.reason.after("your own code makes them, and ")
            raise UnknownValueError(Unknown(reason, value.origin or where))
    labels = [value for value in values if isinstance(value, Label)]
    if len(labels) < len(values) or len({label.route.signature for label in labels}) != 1:
        raise UnknownValueError(Unknown("your own code makes them in a way that is not followed", where))
    return labels[0].route


def _one_route(call: Call, values: list[Value], is_certain: bool, key: str, where: Span | None) -> Route | Unknown:
    numbers = [value for value in values if isinstance(value, Const) and type(value.value) is int]
    if numbers == values != [] and (is_certain or len({number.value for number in numbers}) == 1):
        return _written(numbers, key, where)
    route = _sole_route(values, where)
    if not is_certain and route.source in call.machine.state(Usage).tested:
        return Unknown("your own code may keep only some of them", where)
    return checked(call, route)


def follow(
    machine: Interpreter, load: Callable[[Call], Value], address: Sequence[object], where: Span | None, *more: Library
) -> Route | Unknown:
    """The route of the labels at `address` in what `load` gives. All that it changes is taken back."""
    call = machine.outside_call()
    collector, key = _Collector(call), [part for part in address if isinstance(part, str)][-1]

    def read() -> Route | Unknown:
        try:
            values = collector.at(load(call), address)
            return _one_route(call, values, collector.is_certain, key, where)
        except UnknownValueError as gap:
            return gap.unknown

    with ExitStack() as stack:
        for library in (*loading_libraries(Datasets(None)), *more, Library(observe=collector.around)):
            stack.enter_context(machine.using(library))
        outcome = machine.tentatively(read)
    return (
        Unknown(f"your own code stops with a {outcome.kind}", outcome.span) if isinstance(outcome, Raised) else outcome
    )


def with_route(split: Split, route: Route, census_of: Callable[[LabelSource], Census | None]) -> Split | Unknown:
    """The split with the labels that a route leads from, and the step that its code amounts to."""
    census = census_of(route.source) or Census()
    ids = [*census.ids, *(category.id for category in census.categories)]
    table, failed = converted(route, ids, is_binary=False)
    if stopping := next((raw for raw in failed if raw in census.ids), None):
        where = route.ops[0].span if route.ops else None
        return Unknown(f"your own code would stop on {stopping!r}, in {census.ids[stopping].places[0]}", where)
    expression = LabelExpression(route.site) if route.site and isinstance(route.source, Literals) else None
    followed = replace(split, source=route.source, steps=(step_for(route, ids, table),), expression=expression)
    followed = replace(followed, numbered_at=next((op.span for op in route.ops if op.shift != 0), None))
    return doubt_about_reading(route, census) or followed
