"""A label as a symbol: a column of some file, and what the script does to it. One label and many are alike here."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from ....core.census import Id, LabelSource
from ....core.interpreter.modelling import (
    Call,
    Frame,
    Model,
    Native,
    Part,
    Proxy,
    allowing_any,
    any_of,
    parts_of,
)
from ....core.python.sample_filters import chooses_images, guarded_variable
from ....core.python.source import NodeSpan
from ....core.python.syntax import COMPARISONS, Operator, function_called, index_of, is_slice, operator_of
from ....core.readers.masks import MaskFiles
from ....core.readers.table import Column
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
from .cells import MISSING, Pandas, is_missing
from .colours import Colours
from .lookups import MAX_CLASSES, in_order, item_of_list, lookup, ranking
from .routes import CONVERSION_ERRORS, Op, Route, Skipped
from .text import TEXT_METHODS, after_index, after_method, on_text
from .unfollowed import IN_COLOUR, Picture, Stopped, Unfollowed, is_in_place, passed_on
from .usage import Meeting, Usage
from .vectors import Vector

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
    "tolist to_list to_numpy float double half view_as reset_index pin_memory flip requires_grad_ "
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
A_LABEL = Reason("it is one of the dataset's labels", Cause.SAMPLES)


def _outcome(side: Value, source: LabelSource) -> Callable[[Id], object]:
    """What one side of a branch gives for each id. Raises UnknownValueError."""
    if isinstance(side, Label) and side.route.source == source:
        return side.route.value_of
    if not isinstance(side, Const) or not isinstance(side.value, int | str):
        raise UnknownValueError(Unknown("it is no label", side.origin))
    return lambda raw: side.value


def _keeps_size(place: Value) -> bool:
    """Whether one part of an index picks a channel or takes a whole axis."""
    return isinstance(place, Const) and (place.value in (None, ..., slice(None)) or type(place.value) is int)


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

    def is_test(self) -> bool:
        """Whether its last step is a comparison."""
        with suppress(UnknownValueError):
            return bool(self.route.ops) and operator_of(self.route.ops[-1].span) in (*COMPARISONS, "&", "|")
        return False

    def may_have_raised(self) -> bool:
        with suppress(UnknownValueError):
            return bool(self.route.ops)
        return True

    def choose(self, if_true: Value, if_false: Value, span: NodeSpan) -> Value | None:
        with suppress(UnknownValueError):
            test, sides = self.route, [_outcome(side, self.route.source) for side in (if_false, if_true)]
            if not test.is_mask:
                apart = [side.route.steps if isinstance(side, Label) else plain(side) for side in (if_true, if_false)]
                step = Op(lambda value, raw: sides[bool(value)](raw), span, operand=apart)
                return Label(replace(test.then(step), site=None), span)
        return None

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
                    value = route.value_of(raw)
                    values[MISSING if is_missing(value) else value] = None
            return list(values)
        except CONVERSION_ERRORS:
            raise UnknownValueError(
                Unknown("it is counted from labels that cannot all be converted", call.span)
            ) from None

    def present(self, call: Call) -> list[Any]:
        """The distinct values but a missing one."""
        return [value for value in self.distinct(call) if not is_missing(value)]

    def _as(self, **changes: Any) -> Label:
        return Label(replace(self.route, **changes), self.origin if isinstance(self.origin, Span) else None)

    def single(self) -> Label:
        """Any one of its values."""
        with suppress(UnknownValueError):
            if isinstance(self.route.source, Column) and not self.route.is_single:
                return self._as(is_single=True)
        return self

    def parts(self, frame: Frame) -> list[Part]:
        return [Part(self.single())]

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value:
        places = index.items if isinstance(index, Seq) else [index]
        if any(isinstance(place, Label | Stopped) for place in places):
            return Stopped("it is a selection that depends on the labels", span)
        picks_one = any(type(getattr(place, "value", None)) is int for place in places)
        if picks_one and self._has_channels() and not self.route.is_batched:
            return Stopped(IN_COLOUR, span)  # one channel, and the scan counts whole colours
        if isinstance(index, Const) and isinstance(index.value, int | slice) and self.route.is_single:
            return Label(after_index(self.route, plain(index), span), span)
        if self.route.is_mask and not all(map(_keeps_size, places)):
            self._note_crop(frame)
        return self if is_slice(index_of(span)) else self.single()

    def _note_crop(self, frame: Frame) -> None:
        frame.machine.put(self.cell, "route", Entry(Const(replace(self.route, is_reshaped=True))))

    def _has_channels(self) -> bool:
        with suppress(UnknownValueError):
            return self.route.has_channels()
        return False

    def as_key(self, frame: Frame, container: Value, span: NodeSpan) -> Value | None:
        if isinstance(container, Seq) and not container.lost:
            return self._by_value(frame, item_of_list(container, span))
        if isinstance(container, Map):
            return self._by_value(frame, lookup(container, span))
        if isinstance(container, Symbol) and container.name.startswith(("torch.", "numpy.")):
            gap = Unknown("they are used as indices into a tensor whose size is not known", span)
            frame.machine.state(Usage).meetings.append(Meeting(gap))
        return None

    def _by_value(self, frame: Frame, op: Op) -> Label:
        result = self.then(op)
        frame.machine.state(Usage).by_value.append(result.route)
        return result

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        function = _ARITHMETIC.get(op) or _TESTS.get(op)
        if isinstance(other, Label) and function and other.route.source == self.route.source:
            theirs = other.route
            return self.then(Op(lambda value, raw: function(value, theirs.value_of(raw)), span))
        if op == "==" and isinstance(other, Seq) and self.route.is_mask:
            pixels = in_colours(self, span) if self._has_channels() else Picture(IN_COLOUR, span)
            return pixels.operate(frame, op, other, is_left, span) if isinstance(pixels, Colours) else pixels
        if function is None or isinstance(other, Unknown):
            self.note_scored(frame, other)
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
        if guard:
            return self._guard(frame, apply, *guard, span)
        test = Op(apply, span, operand=operand)
        return self.then(test) if self.route.is_mask else self._by_value(frame, test)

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

    def note_scored(self, frame: Frame, against: Value | None = None) -> None:
        usage = frame.machine.state(Usage)
        usage.scored.add(self.cell.source)
        if layer := getattr(against, "layer", None):
            usage.scored_by.setdefault(self.cell.source, set()).add(layer)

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
        if name in ("values", "data", "iloc", "loc", "cat", "text", "T"):
            return self
        if name == "str":
            return ColumnText(self, span)
        if name in ("codes", "categories") and (categories := self.route.categories) is not None:
            return self.then(ranking(categories, span, -1)) if name == "codes" else traced(list(categories), span)
        if name in ("eq", "ne", "equal"):
            self.note_scored(frame)
        model = self._method(name)
        return Native(model) if model else Unfollowed(name, span, self.become)

    def _method(self, name: str) -> Model | None:
        if name in TEXT_METHODS and self.route.is_single:
            return lambda call: Label(after_method(self.route, name, call, of_column=False), call.span)
        if name in _WIDENING and self.route.in_bytes is not False:
            return allowing_any(lambda call: Label(replace(self.route, in_bytes=False), call.span))
        if name in UNCHANGED:
            return allowing_any(lambda call: Label(self.route, call.span) if name in ("copy", "clone") else self)
        return partial(self._call_method, name) if name.removesuffix("_") in _METHODS else None

    def _call_method(self, name: str, call: Call) -> Value:
        try:
            result = _METHODS[name.removesuffix("_")](self, call)
        except UnknownValueError as gap:
            result = Stopped(gap.unknown.reason, gap.unknown.origin or call.span)
        call.allow("inplace")
        if argument := call.left_over():  # before the label itself is changed
            call.allow_any()
            result = Stopped(f"{argument} of {name}() is not followed", call.span)
        if name.endswith("_") or is_in_place(call):
            self.become(call.frame, result)
        return result


class ColumnText(Proxy):
    """The `.str` of a column."""

    __slots__ = ("column",)

    def __init__(self, column: Label, span: NodeSpan) -> None:
        super().__init__("this use of .str is not followed", span)
        self.column = column

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        is_plain = isinstance(index, Const) and isinstance(index.value, int | slice)
        return Label(after_index(self.column.route, plain(index), span), span) if is_plain else None

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        if name not in TEXT_METHODS:
            return Stopped(f"str.{name} is not followed", span)
        return Native(lambda call: Label(after_method(self.column.route, name, call, of_column=True), call.span))


def as_text(label: Label, span: NodeSpan) -> Label:
    """The model of `str`."""
    return Label(on_text(label.route, str, span, keeps_numbers=True), span)


def as_float(label: Label, span: NodeSpan) -> Label:
    """The model of a cast to a float type, which also parses text."""
    route = replace(label.route, in_bytes=False)
    if route.load:
        route = replace(route.then(Op(lambda value, raw: float(value), span, shift=0, operand=float)), site=route.site)
    return Label(route, span)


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
    if re.search(r"\bstr", names):
        return as_text(label, span)
    return as_float(label, span) if re.search("float|double", names) else label


def to_whole(label: Label, call: Call, dtype: str = "") -> Value:
    """The model of a cast to an integer type."""
    source = label.route.source
    is_as_read = all(op.shift == 0 and op.operand is not float for op in label.route.ops)
    is_text = isinstance(source, Column) and not source.table.as_frame and is_as_read
    parses = is_text and function_called(call.span) == "int"
    return Label(label.route.as_whole(call.span, dtype, parses), call.span)


def categorical(label: Label, call: Call, given: Value | None = None) -> Label:
    """The model of making a column categorical, with the `given` categories or else its sorted values."""
    values = plain(given) if given and not isinstance(given, Const) else in_order(label.present(call))
    return Label(replace(label.route, categories=tuple(values), is_single=False), call.span)


def _column_as_text(label: Label, call: Call) -> Value:
    """From pandas 3 on a missing value stays one. Before, it became the word "nan"."""
    version = call.machine.state(Pandas).version
    if version is None and any(map(is_missing, label.distinct(call))):
        reason = "what becomes of a missing value depends on the version of pandas, which --python tells"
        return Stopped(reason, call.span)
    if version is None or version < (3,):
        return as_text(label, call.span)
    route = on_text(label.route, lambda value: value if is_missing(value) else str(value), call.span, True)
    return Label(route, call.span)


def _as_type(label: Label, call: Call) -> Value:
    call.allow("copy non_blocking order")
    kind = call.required(0, "dtype")
    name = kind.name if isinstance(kind, Symbol) else plain(kind)
    if name == "category":
        return categorical(label, call)
    if re.search(r"\bstr", str(name)) and isinstance(label.route.source, Column):
        return _column_as_text(label, call)
    if not re.search("(?i)bool|int|long|byte|short|char|str|float|double|half|object", str(name)):
        raise UnknownValueError(Unknown("a cast to this type is not followed", call.span))
    return cast_to(label, [kind], call.span)


def _moved_to(label: Label, call: Call) -> Value:
    call.allow("device dtype non_blocking copy memory_format", 0)
    return cast_to(label, call.values(), call.span)


def _filled(label: Label, call: Call) -> Value:
    filling = plain(call.required(0, "value"))
    return label.then(Op(lambda value, raw: filling if is_missing(value) else value, call.span, operand=filling))


def _presence(wanted: bool) -> Callable[[Label, Call], Value]:
    return lambda label, call: label.then(Op(lambda value, raw: is_missing(value) != wanted, call.span))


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
    """A dict gives a missing value for what it lacks."""
    given = call.optional(None, "func") or call.required(0, "arg")
    if isinstance(given, Map):
        return label.then(lookup(given, call.span, MISSING))
    result = call.invoke(given, label.single())
    return Label(replace(result.route, is_single=False), call.span) if isinstance(result, Label) else result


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


def in_colours(label: Label, span: NodeSpan) -> Value:
    """A picture as it was opened, taken as RGB."""
    route, source_in_colours = label.route, getattr(label.route.source, "in_colours", None)
    if route.ops or route.smoothed_at or source_in_colours is None or getattr(route.source, "as_grey", True):
        return Picture(IN_COLOUR, span)
    return Colours(replace(route, source=source_in_colours(), is_picture=False, in_bytes=False), span, Label)


def _converted(label: Label, call: Call) -> Value:
    route, mode = label.route, call.plain(0, "mode")
    if not isinstance(route.source, MaskFiles) or not route.is_picture:
        return Stopped(IN_COLOUR, call.span)
    if mode == "L":
        return Label(replace(route, source=replace(route.source, as_grey=True), in_bytes=True), call.span)
    if mode == "RGB":
        return in_colours(label, call.span)
    return label if mode == "P" and route.holds_bytes() else Picture(IN_COLOUR, call.span)


def resized(label: Label, call: Call, method: Value | None) -> Value:
    """Any method but the nearest neighbour's mixes the values of two classes."""
    if type(method) is Unknown:
        return Stopped("it is not known by which method they are resized", call.span)
    name = method.name if isinstance(method, Symbol) else getattr(method, "value", None)
    route = replace(label.route, is_reshaped=True)
    if "nearest" not in str(name).lower() and name != 0:
        route = replace(route, smoothed_at=call.span, smoothed_on_picture=route.is_picture)
    return Label(route, call.span)


def cropped(label: Label, call: Call) -> Value:
    """The model of a step that only takes a part of a mask."""
    return Label(replace(label.route, is_reshaped=True), call.span)


def _counted(label: Label, call: Call) -> Value:
    call.allow("normalize sort ascending")
    return Vector(Const(len(label.route.categories or label.present(call))), call.span)


def _reduced(reduce: Callable[[list[Any]], object], with_missing: bool = False) -> Callable[[Label, Call], Value]:
    def model(label: Label, call: Call) -> Value:
        if call.values() or label.route.is_mask:  # of one mask, which is not all of them
            call.allow_any()
            return Symbol("torch.Tensor()", call.span)
        try:
            return traced(reduce(label.distinct(call) if with_missing else label.present(call)), call.span)
        except (TypeError, ValueError):
            return Unknown("the labels are not all numbers", call.span)

    return model


_METHODS: dict[str, Callable[[Label, Call], Value]] = {
    "to": _moved_to,
    **dict.fromkeys(("type", "astype"), _as_type),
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
    "crop": cropped,
    "value_counts": _counted,
    "convert": _converted,
    "resize": lambda label, call: resized(label, call, call.optional(1, "resample")),
    "unique": _reduced(list, with_missing=True),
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
        call.allow_any()  # it is not on a label's way
        return otherwise(call) if otherwise else passed_on(given, call.span)

    return model
