"""A label as a symbol: a column of some file, and what the script does to it. One label and many are alike here."""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...core.census import Census, Id, LabelSource, Place, Progress, record
from ...core.python.objects import Call, DefaultMap, Frame, Model, Native, Positions
from ...core.python.source import NodeSpan
from ...core.python.symbolic import Part, Proxy, any_of, parts_of
from ...core.readers.masks import MaskFiles
from ...core.readers.voc import VocFiles
from ...core.source import Span
from ...core.values import Const, Entry, Map, NotKnown, Seq, Symbol, Unknown, Value, plain, traced

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: lambda left, right: left + right,
    ast.Sub: lambda left, right: left - right,
    ast.Mult: lambda left, right: left * right,
    ast.Div: lambda left, right: left / right,
    ast.FloorDiv: lambda left, right: left // right,
    ast.Mod: lambda left, right: left % right,
    ast.BitAnd: lambda left, right: left & right,
    ast.BitOr: lambda left, right: left | right,
}
_TESTS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda value, items: value in items,
    ast.NotIn: lambda value, items: value not in items,
}
UNCHANGED = frozenset(
    "cuda cpu detach clone copy contiguous view reshape flatten ravel squeeze unsqueeze permute transpose numpy item "
    "tolist to_list to_numpy float double half view_as reset_index pin_memory crop flip strip rstrip requires_grad_ "
    "squeeze_ unsqueeze_".split()
)
"""Methods that move or reshape values, and change none."""
_WHOLE = frozenset({"long", "int", "short", "byte"})
_CASTS = frozenset({"to", "type", "astype"})
_MAX_CLASSES = 20_000


@dataclass(frozen=True)
class Literals(LabelSource):
    """Labels that are written in the script itself, such as `torch.ones(n)`."""

    values: tuple[int, ...]
    place: Place

    label_noun = "label"
    id_noun = "label"

    @property
    def where(self) -> str:
        return self.place.path

    def scan(self, progress: Progress, jobs: int) -> Census:
        census = Census(listed=1, read=1)
        for value in self.values:
            record(census.ids, value, 1, self.place)
        return census


@dataclass(frozen=True)
class Op:
    """`shift` is set if it only adds a number, and `table` if it is a lookup. `apply` also gets the id in the file."""

    apply: Callable[[Any, Id], Any]
    span: NodeSpan
    shift: int | None = None
    table: Map | None = None
    operand: object = None


@dataclass(frozen=True)
class Route:
    source: LabelSource
    ops: tuple[Op, ...] = ()
    site: NodeSpan | None = None
    """The last expression that gives the label as a number. An edit can add to it."""
    smoothed_at: NodeSpan | None = None
    """A resize that mixes neighbouring pixels."""
    smoothed_on_picture: bool = False
    is_picture: bool = False
    """Whether it is still one of Pillow's."""

    def then(self, op: Op) -> Route:
        is_number = isinstance(op.span.node, ast.Call | ast.Subscript | ast.BinOp)
        keeps_site = op.shift == 0 and (self.site is not None or isinstance(self.source, MaskFiles))
        return replace(self, ops=(*self.ops, op), site=self.site if keeps_site else op.span if is_number else None)

    def value_of(self, raw: Id) -> Any:
        """Raises what the script would."""
        value = raw
        for op in self.ops:
            value = op.apply(value, raw)
        return value

    @property
    def signature(self) -> tuple[object, ...]:
        return self.source, tuple(op.span.node for op in self.ops if op.shift != 0), self.smoothed_at is None


def whole(span: NodeSpan) -> Op:
    return Op(lambda value, raw: int(value), span, shift=0)


def _lookup(table: Map, span: NodeSpan) -> Op:
    """Cells are text, so a key may be the number's text."""
    pairs: dict[object, object] = plain(table)
    default = plain(table.factory) if isinstance(table, DefaultMap) else None

    def look_up(value: Any, raw: Id) -> Any:
        key = value if value in pairs else str(value)
        return pairs.get(key, default) if isinstance(table, DefaultMap) else pairs[key]

    return Op(look_up, span, table=table)


class Label(Proxy):
    """Its route lies in a cell, so that an edit in place can be taken back, or lost, with a branch."""

    __slots__ = ("cell",)

    def __init__(self, route: Route, origin: Span | None) -> None:
        self.cell = Map({"route": Entry(Const(route))})
        super().__init__("it is one of the dataset's labels", origin, [self.cell])

    @property
    def route(self) -> Route:
        """Raises NotKnown."""
        return plain(self.cell.entries["route"].value)

    def then(self, op: Op) -> Label:
        return Label(self.route.then(op), op.span)

    def same(self, other: Value) -> bool:
        try:
            return other is self or (isinstance(other, Label) and other.route.signature == self.route.signature)
        except NotKnown:
            return False

    def distinct(self, call: Call) -> list[Any]:
        """The values, in the order in which they first occur. They are read now, by a scan."""
        route = self.route
        census = call.machine.census(route.source)
        if census is None or not census.complete or len(census.ids) > _MAX_CLASSES:
            raise NotKnown(Unknown("it is counted from labels that were not read", call.span))
        try:
            return list(dict.fromkeys(map(route.value_of, census.ids)))
        except (LookupError, TypeError, ValueError, ArithmeticError):
            raise NotKnown(Unknown("it is counted from labels that cannot all be converted", call.span)) from None

    def ranked(self, call: Call, in_order: bool = True) -> Label:
        values = self.distinct(call)
        values = sorted(values, key=lambda value: (isinstance(value, str), value)) if in_order else values
        return self.then(_lookup(Map({value: Entry(Const(rank)) for rank, value in enumerate(values)}), call.span))

    def parts(self, frame: Frame) -> list[Part]:
        return [Part(self)]

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value:
        if isinstance(index, Label):
            return Unknown("it is a selection that depends on the labels", span)
        return self

    def as_key(self, frame: Frame, container: Value, span: NodeSpan) -> Value | None:
        if isinstance(container, Seq) and not container.lost:
            container = Map({place: Entry(item) for place, item in enumerate(container.items)})
        return self.then(_lookup(container, span)) if isinstance(container, Map) else None

    def operate(self, frame: Frame, op: ast.AST, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        function = _ARITHMETIC.get(type(op)) or _TESTS.get(type(op))
        if isinstance(other, Label) and function and other.route.source == self.route.source:
            theirs = other.route
            return self.then(Op(lambda value, raw: function(value, theirs.value_of(raw)), span))
        if function is None or isinstance(other, Unknown):
            return Symbol("torch.Tensor()", span)
        operand = plain(other)
        if type(op) in _TESTS:
            frame.machine.shared[f"tested {self.route.source}"] = self
        shifts = type(operand) is int and (isinstance(op, ast.Add) or (isinstance(op, ast.Sub) and is_left))
        shift = (operand if isinstance(op, ast.Add) else -operand) if shifts else None
        return self.then(
            Op(
                lambda value, raw: function(value, operand) if is_left else function(operand, value),
                span,
                shift,
                None,
                operand,
            )
        )

    def where(self, test: Value, chosen: Value, span: NodeSpan) -> Route:
        """`chosen` wherever `test` holds."""
        routes = [own.route if isinstance(own, Label) else None for own in (test, chosen)]
        if routes[0] is None or any(own and own.source != self.route.source for own in routes):
            raise NotKnown(Unknown("the labels are changed here in a way that is not followed", span))
        holds, other, constant = routes[0], routes[1], None if routes[1] else plain(chosen)
        return self.route.then(
            Op(lambda value, raw: (other.value_of(raw) if other else constant) if holds.value_of(raw) else value, span)
        )

    def assign(self, frame: Frame, key: Value, value: Value, span: NodeSpan) -> bool:
        try:
            changed: Value = Const(replace(self.where(key, value, span), site=None))
        except NotKnown as gap:
            changed = gap.unknown
        frame.machine.heap.put(self.cell, "route", Entry(changed))
        return True

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        if name in ("values", "data", "iloc", "loc", "cat", "str", "text", "T"):
            return self
        if name == "codes":
            return self.ranked(Call(frame, span))
        if name in UNCHANGED:
            return Native(lambda call: Label(self.route, call.span) if name in ("copy", "clone") else self)
        if method := _METHODS.get(name) or (_to_whole if name in _WHOLE else _cast if name in _CASTS else None):
            return Native(lambda call: method(self, call))
        # One that works in place must reach the cell; any other leaves it alone.
        return None if name.endswith("_") or name in ("fill", "paste") else Symbol(f"torch.Tensor().{name}", span)


def cast_to(label: Label, kinds: list[Value], span: NodeSpan) -> Label:
    """Only a whole-number type changes anything: it cuts fractions off."""
    names = [str(kind.name if isinstance(kind, Symbol) else getattr(kind, "value", "")).lower() for kind in kinds]
    return label.then(whole(span)) if any("int" in name or "long" in name for name in names) else label


def _to_whole(label: Label, call: Call) -> Value:
    return label.then(whole(call.span))


def _cast(label: Label, call: Call) -> Value:
    return cast_to(label, call.values(), call.span)


def _mapped(label: Label, call: Call) -> Value:
    given = call.required(0, "arg")
    return (
        (label.as_key(call.frame, given, call.span) or label) if isinstance(given, Map) else call.invoke(given, label)
    )


def _replaced(label: Label, call: Call) -> Value:
    pairs: Mapping[Any, Any] = call.plain(0) if len(call.args) == 1 else {call.plain(0): call.plain(1)}
    if "inplace" in call.kwargs or not isinstance(pairs, dict):
        call.machine.heap.blur(label.cell, Unknown("the labels are changed in place here", call.span))
    return label.then(Op(lambda value, raw: pairs.get(value, value), call.span))


def clamped(label: Label, call: Call, first: int = 0) -> Value:
    low, high = call.plain(first, "min"), call.plain(first + 1, "max")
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
        return Symbol("PIL.Image()", call.span)
    return Label(replace(route, source=replace(route.source, as_grey=True)), call.span) if mode == "L" else label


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
        if call.values() or isinstance(label.route.source, MaskFiles):  # of one mask, which is not all of them
            return Symbol("torch.Tensor()", call.span)
        try:
            return traced(reduce(label.distinct(call)), call.span)
        except (TypeError, ValueError):
            return Unknown("the labels are not all numbers", call.span)

    return model


_METHODS: dict[str, Callable[[Label, Call], Value]] = {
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
            isinstance(value, Seq) and not value.lost and [Part(own) for own in value.items]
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
        return otherwise(call) if otherwise else Symbol("torch.Tensor()", call.span)

    return model


def names_of(table: Map) -> tuple[Value, dict[str, int]] | None:
    """The list or dict as the user wrote it, if it gives each name an index of its own."""
    pairs: dict[Any, Any] = plain(table)
    is_named = all(
        isinstance(name, str) and type(index) is int and 0 <= index < _MAX_CLASSES for name, index in pairs.items()
    )
    if not pairs or not is_named or isinstance(table, DefaultMap) or len(set(pairs.values())) < len(pairs):
        return None
    return table.of if isinstance(table, Positions) else table, pairs
