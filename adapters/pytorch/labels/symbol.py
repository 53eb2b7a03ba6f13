"""A label as a symbol: a column of some file, and what the script does to it. One label and many are alike here."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from ....core.census import Id, LabelSource
from ....core.interpreter.modelling import (
    Call,
    DefaultMap,
    Frame,
    Model,
    Native,
    Part,
    Positions,
    Proxy,
    any_of,
    parts_of,
)
from ....core.python.sample_filters import chooses_images, guarded_variable
from ....core.python.source import NodeSpan
from ....core.python.syntax import Operator
from ....core.readers.masks import MaskFiles
from ....core.readers.voc import VocFiles
from ....core.values import (
    Cause,
    Const,
    Entry,
    Map,
    Reason,
    Seq,
    Symbol,
    Unknown,
    UnknownValueError,
    Value,
    items_of,
    one_or_many,
    pairs_of,
    plain,
    traced,
)
from ....core.workspace.source import Span
from .routes import CONVERSION_ERRORS, Op, Route, Skipped
from .unfollowed import IN_COLOUR, Stopped, Unfollowed, is_in_place, passed_on
from .usage import Usage

_ARITHMETIC: dict[Operator, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda left, right: left / right,
    "//": lambda left, right: left // right,
    "%": operator.mod,
    "&": lambda left, right: left & right,
    "|": lambda left, right: left | right,
}
_TESTS: dict[Operator, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda value, items: value in items,
    "not in": lambda value, items: value not in items,
}
UNCHANGED = frozenset(
    "cuda cpu detach clone copy contiguous view reshape flatten ravel squeeze unsqueeze permute transpose numpy item "
    "tolist to_list to_numpy float double half view_as reset_index pin_memory crop flip strip rstrip requires_grad_ "
    "squeeze_ unsqueeze_".split()
)
"""Methods that move or reshape values, and change none."""
_WIDENING = frozenset({"float", "double", "half", "item", "tolist"})
_WHOLE = frozenset({"long", "int", "short"})
CASTS = frozenset({"to", "type", "astype", "byte"}) | _WHOLE
_SPELLINGS = {
    "uint8": "uint8|ubyte|bytetensor",
    "int8": "int8|byte|chartensor",
    "uint16": "uint16|ushort",
    "int16": "int16|short|shorttensor",
}
MAX_CLASSES = 20_000
A_LABEL = Reason("it is one of the dataset's labels", Cause.SAMPLES)


def _lookup(table: Map, span: NodeSpan) -> Op:
    """Cells are text, so a key may be the number's text."""
    pairs: dict[object, object] = plain(table)
    default = plain(table.factory) if isinstance(table, DefaultMap) else None

    def look_up(value: Any, raw: Id) -> Any:
        key = value if value in pairs else str(value)
        return pairs.get(key, default) if isinstance(table, DefaultMap) else pairs[key]

    return Op(look_up, span, table=table)


class Cell(Map):
    """The holder of a label's route.

    It still tells the `source` after code that could not be read has had the label.
    """

    __slots__ = ("source",)
    source: LabelSource


class Label(Proxy):
    """A label on its route. The route lies in a cell, so that an edit in place can be taken back with a branch."""

    __slots__ = ("cell",)

    def __init__(self, route: Route, origin: Span | None) -> None:
        self.cell = Cell({"route": Entry(Const(route))})
        self.cell.source = route.source
        super().__init__(A_LABEL, origin, [self.cell])

    @property
    def route(self) -> Route:
        """Raises UnknownValueError."""
        return plain(self.cell.entries["route"].value)

    def then(self, op: Op) -> Label:
        return Label(self.route.then(op), op.span)

    def same(self, other: Value) -> bool:
        try:
            return other is self or (isinstance(other, Label) and other.route.signature == self.route.signature)
        except UnknownValueError:
            return False

    def distinct(self, call: Call) -> list[Any]:
        """The values, in the order in which they first occur. They are read now, by a scan."""
        route = self.route
        census = call.machine.census(route.source)
        if census is None or not census.complete or len(census.ids) > MAX_CLASSES:
            raise UnknownValueError(Unknown("it is counted from labels that were not read", call.span))
        values: dict[Any, None] = {}
        try:
            for raw in census.ids:
                with suppress(Skipped):
                    values[route.value_of(raw)] = None
            return list(values)
        except CONVERSION_ERRORS:
            raise UnknownValueError(
                Unknown("it is counted from labels that cannot all be converted", call.span)
            ) from None

    def ranked(self, call: Call, by_value: bool = True) -> Label:
        values = self.distinct(call)
        values = in_order(values) if by_value else values
        return self.then(_lookup(Map({value: Entry(Const(rank)) for rank, value in enumerate(values)}), call.span))

    def parts(self, frame: Frame) -> list[Part]:
        return [Part(self)]

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value:
        places = index.items if isinstance(index, Seq) else [index]
        if any(isinstance(place, Label | Stopped) for place in places):
            return Stopped("it is a selection that depends on the labels", span)
        if any(type(getattr(place, "value", None)) is int for place in places) and self._has_channels():
            return Stopped(IN_COLOUR, span)  # one channel, and the scan counts whole colours
        return self

    def _has_channels(self) -> bool:
        with suppress(UnknownValueError):
            return self.route.has_channels()
        return False

    def as_key(self, frame: Frame, container: Value, span: NodeSpan) -> Value | None:
        if isinstance(container, Seq) and not container.lost:
            container = Map({place: Entry(item) for place, item in enumerate(container.items)})
        return self.then(_lookup(container, span)) if isinstance(container, Map) else None

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        function = _ARITHMETIC.get(op) or _TESTS.get(op)
        if isinstance(other, Label) and function and other.route.source == self.route.source:
            theirs = other.route
            return self.then(Op(lambda value, raw: function(value, theirs.value_of(raw)), span))
        if function is None or isinstance(other, Unknown):
            self.note_scored(frame)
            return Stopped("this operation on them is not followed", span)
        operand = plain(other)

        def apply(value: Any, raw: Id) -> Any:
            return function(value, operand) if is_left else function(operand, value)

        if op in _ARITHMETIC:
            return self._computed(op, apply, operand, is_left, span)
        return self._tested(frame, apply, operand, is_left, span)

    def _tested(
        self, frame: Frame, apply: Callable[[Any, Id], Any], operand: object, is_left: bool, span: NodeSpan
    ) -> Value:
        usage, source = frame.machine.state(Usage), self.route.source
        usage.tested.add(source)
        if source.declares_names and chooses_images(span):
            usage.note_filter(source, span)
        guard = guarded_variable(span) if is_left and not self.route.is_mask else None
        return self._guard(frame, apply, *guard, span) if guard else self.then(Op(apply, span, operand=operand))

    def _computed(
        self, op: Operator, apply: Callable[[Any, Id], Any], operand: object, is_left: bool, span: NodeSpan
    ) -> Label:
        shift = None
        if type(operand) is int and op == "+":
            shift = operand
        elif type(operand) is int and op == "-" and is_left:
            shift = -operand
        wraps = type(operand) is int and 0 <= operand < 256 and op != "/" and self.route.holds_bytes()
        step = Op((lambda value, raw: apply(value, raw) % 256) if wraps else apply, span, shift, None, operand)
        return Label(replace(self.route.then(step), in_bytes=wraps), span)

    def _guard(self, frame: Frame, test: Callable[[Any, Id], Any], name: str, kept: bool, span: NodeSpan) -> Value:
        """The loop goes on with the samples that it keeps, and the variable with their labels."""

        def keep(value: Any, raw: Id) -> Any:
            if bool(test(value, raw)) != kept:
                raise Skipped
            return value

        frame.bind(name, Entry(self.then(Op(keep, span, skips=True))))
        frame.machine.state(Usage).note_filter(self.route.source, span)
        return Const(kept, span)

    def note_scored(self, frame: Frame) -> None:
        frame.machine.state(Usage).scored.add(self.cell.source)

    def become(self, frame: Frame, new: Value) -> None:
        """An edit in place. No expression gives the result, so a repair has none to add to."""
        try:
            held = Const(replace(new.route, site=None)) if isinstance(new, Label) else new
        except UnknownValueError as gap:
            held = gap.unknown
        frame.machine.put(self.cell, "route", Entry(held))

    def where(self, test: Value, chosen: Value, span: NodeSpan) -> Route:
        """`chosen` wherever `test` holds."""
        routes = [operand.route if isinstance(operand, Label) else None for operand in (test, chosen)]
        if routes[0] is None or any(route and route.source != self.route.source for route in routes):
            raise UnknownValueError(Unknown("the labels are changed here in a way that is not followed", span))
        holds, other, constant = routes[0], routes[1], None if routes[1] else plain(chosen)
        return self.route.then(
            Op(lambda value, raw: (other.value_of(raw) if other else constant) if holds.value_of(raw) else value, span)
        )

    def assign(self, frame: Frame, key: Value, value: Value, span: NodeSpan) -> bool:
        try:
            self.become(frame, Label(self.where(key, value, span), span))
        except UnknownValueError as gap:
            self.become(frame, gap.unknown)
        return True

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        if name in ("values", "data", "iloc", "loc", "cat", "str", "text", "T"):
            return self
        if name == "codes":
            return self.ranked(Call(frame, span))
        if name in _WIDENING and self.route.in_bytes is not False:
            return Native(lambda call: Label(replace(self.route, in_bytes=False), call.span))
        if name in UNCHANGED:
            return Native(lambda call: Label(self.route, call.span) if name in ("copy", "clone") else self)
        if name.removesuffix("_") in _METHODS:
            return Native(lambda call: self._call_method(name, call))
        if name in ("eq", "ne", "equal"):
            self.note_scored(frame)
        return Unfollowed(name, span, self.become)

    def _call_method(self, name: str, call: Call) -> Value:
        try:
            result = _METHODS[name.removesuffix("_")](self, call)
        except UnknownValueError as gap:
            result = Stopped(gap.unknown.reason, gap.unknown.origin or call.span)
        if name.endswith("_") or is_in_place(call):
            self.become(call.frame, result)
        return result


class TextCell(Label):
    """A cell as `csv` or `split` gives it, before anything has made a number of it."""

    __slots__ = ()


def _as_truth(label: Label, span: NodeSpan) -> Label:
    return Label(replace(label.route.then(Op(lambda value, raw: bool(value), span)), in_bytes=False), span)


def cast_to(label: Label, kinds: list[Value], span: NodeSpan) -> Label:
    """A whole-number type cuts fractions off, and any type but uint8 ends the wrapping around at 256."""
    names = " ".join(
        str(kind.name if isinstance(kind, Symbol) else getattr(kind, "value", "")) for kind in kinds
    ).lower()
    if re.search(r"\bbool", names):
        return _as_truth(label, span)
    if re.search("int|long|byte|short|chartensor", names):
        narrow = (dtype for dtype, spellings in _SPELLINGS.items() if re.search(rf"\b({spellings})\b", names))
        return Label(label.route.as_whole(span, next(narrow, "")), span)
    return Label(replace(label.route, in_bytes=False), span) if re.search("float|double", names) else label


def to_whole(label: Label, call: Call, dtype: str = "") -> Value:
    """The model of a cast to an integer type."""
    return Label(label.route.as_whole(call.span, dtype, isinstance(label, TextCell)), call.span)


def in_order(values: Iterable[Any]) -> list[Any]:
    """Numbers, then text."""
    return sorted(values, key=lambda value: (isinstance(value, str), value))


def _cast(label: Label, call: Call) -> Value:
    return cast_to(label, call.values(), call.span)


def _filled(label: Label, call: Call) -> Value:
    route, filling = label.route, plain(call.required(0, "value"))
    fill = Op(lambda value, raw: route.value_of(raw) if route.is_present(raw) else filling, call.span, fills=True)
    return Label(replace(route, ops=()).then(fill), call.span)


def _presence(wanted: bool) -> Callable[[Label, Call], Value]:
    def model(label: Label, call: Call) -> Value:
        route = label.route
        return Label(Route(route.source, (Op(lambda value, raw: route.is_present(raw) == wanted, call.span),)), None)

    return model


def _among(label: Label, call: Call) -> Value:
    values = call.plain(0, "values")
    call.machine.state(Usage).tested.add(label.cell.source)
    return label.then(Op(lambda value, raw: value in values, call.span))


def masked_fill(label: Label, call: Call, first: int = 0) -> Value:
    """The model of `masked_fill`, whose own arguments start at position `first`."""
    return Label(label.where(call.required(first, "mask"), call.required(first + 1, "value"), call.span), call.span)


def by_operator(op: Operator, first: int = 0) -> Callable[[Label, Call], Value]:
    """The model of a function, such as `add`, that does what an operator does."""
    return lambda label, call: label.operate(call.frame, op, call.required(first, "other"), True, call.span) or label


def _mapped(label: Label, call: Call) -> Value:
    given = call.required(0, "arg")
    return (
        (label.as_key(call.frame, given, call.span) or label) if isinstance(given, Map) else call.invoke(given, label)
    )


def _replaced(label: Label, call: Call) -> Value:
    old, new = call.plain(0, "to_replace"), call.plain(1, "value")
    pairs = pairs_of(old)
    if pairs is None:
        olds = one_or_many(old)
        pairs = dict(zip(olds, items_of(new) or [new] * len(olds), strict=False))
    return label.then(Op(lambda value, raw: pairs.get(value, value), call.span))


def clamped(label: Label, call: Call, first: int = 0) -> Value:
    """The model of `clamp` and `clip`, whose own arguments start at position `first`."""
    low = call.plain(first, next((name for name in ("a_min", "lower") if name in call.kwargs), "min"))
    high = call.plain(first + 1, next((name for name in ("a_max", "upper") if name in call.kwargs), "max"))
    low, high = -math.inf if low is None else low, math.inf if high is None else high
    return label.then(Op(lambda value, raw: min(max(value, low), high), call.span))


def _lowered(label: Label, call: Call) -> Value:
    route = label.route
    if isinstance(route.source, VocFiles) and not route.ops:
        return Label(replace(route, source=replace(route.source, lowers_names=True)), call.span)
    return label.then(Op(lambda value, raw: str(value).lower(), call.span))


def _converted(label: Label, call: Call) -> Value:
    route, mode = label.route, call.plain(0, "mode")
    if not isinstance(route.source, MaskFiles) or mode not in ("L", "P"):
        return Stopped(IN_COLOUR, call.span)
    return (
        Label(replace(route, source=replace(route.source, as_grey=True), in_bytes=True), call.span)
        if mode == "L"
        else label
    )


def resized(label: Label, call: Call, method: Value | None) -> Label:
    """Any method but the nearest neighbour's mixes the values of two classes."""
    name = method.name if isinstance(method, Symbol) else getattr(method, "value", None)
    is_nearest = "nearest" in str(name).lower() or name == 0 or type(method) is Unknown
    return (
        label
        if is_nearest
        else Label(replace(label.route, smoothed_at=call.span, smoothed_on_picture=label.route.is_picture), call.span)
    )


def _reduced(reduce: Callable[[list[Any]], object]) -> Callable[[Label, Call], Value]:
    def model(label: Label, call: Call) -> Value:
        if call.values() or label.route.is_mask:  # of one mask, which is not all of them
            return Symbol("torch.Tensor()", call.span)
        try:
            return traced(reduce(label.distinct(call)), call.span)
        except (TypeError, ValueError):
            return Unknown("the labels are not all numbers", call.span)

    return model


_METHODS: dict[str, Callable[[Label, Call], Value]] = {
    **dict.fromkeys(CASTS, _cast),
    **dict.fromkeys(_WHOLE, to_whole),
    "byte": partial(to_whole, dtype="uint8"),
    "short": partial(to_whole, dtype="int16"),
    "bool": lambda label, call: _as_truth(label, call.span),
    **dict.fromkeys(("notna", "notnull"), _presence(True)),
    **dict.fromkeys(("isna", "isnull"), _presence(False)),
    "fillna": _filled,
    "isin": _among,
    "masked_fill": masked_fill,
    "add": by_operator("+"),
    "sub": by_operator("-"),
    "map": _mapped,
    "apply": _mapped,
    "replace": _replaced,
    "clamp": clamped,
    "clip": clamped,
    "lower": _lowered,
    "convert": _converted,
    "resize": lambda label, call: resized(label, call, call.optional(1, "resample")),
    "unique": _reduced(list),
    "nunique": _reduced(len),
    "max": _reduced(max),
    "min": _reduced(min),
}


def label_in(frame: Frame, value: Value) -> Label | None:
    """The label that a value is, or that all its items are."""
    for _ in range(4):
        if isinstance(value, Label):
            return value
        parts = parts_of(frame, value) or (
            isinstance(value, Seq) and not value.lost and [Part(item) for item in value.items]
        )
        if not parts:
            return None
        value = any_of(frame, parts)
    return None


def on_labels(change: Callable[[Label, Call], Value], otherwise: Model | None = None, name: str = "") -> Model:
    """A model for a function whose first argument may be a label."""

    def model(call: Call) -> Value:
        given = call.optional(0, name)
        if label := given and label_in(call.frame, given):
            return change(label, call)
        return otherwise(call) if otherwise else passed_on(given, call.span)

    return model


def names_of(table: Map) -> tuple[Value, dict[str, int]] | None:
    """The list or dict as the user wrote it, if it gives each name an index of its own."""
    pairs: dict[Any, Any] = plain(table)
    is_named = all(
        isinstance(name, str) and type(index) is int and 0 <= index < MAX_CLASSES for name, index in pairs.items()
    )
    if not pairs or not is_named or isinstance(table, DefaultMap) or len(set(pairs.values())) < len(pairs):
        return None
    return table.of if isinstance(table, Positions) else table, pairs
