"""Built-in, NumPy and torch functions, as they act on labels and on lists with one item for each sample."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ....core.census import Place
from ....core.interpreter.modelling import (
    STANDARD_MODELS,
    Call,
    Frame,
    Many,
    Model,
    Part,
    Proxy,
    any_of,
    many,
    parts_of,
    proxy_of,
)
from ....core.python.source import NodeSpan
from ....core.python.syntax import Operator
from ....core.values import Const, Seq, Symbol, Unknown, Value, plain, traced
from ..labels.routes import NARROW_TYPES, Literals, Op, Route
from ..labels.symbol import (
    Label,
    TextCell,
    by_operator,
    cast_to,
    clamped,
    in_order,
    label_in,
    masked_fill,
    on_labels,
    resized,
    to_whole,
)
from ..labels.unfollowed import SAMPLE_NUMBER, Stopped, passed_on
from .tables import Lines

_MAKE_ARRAY = (
    "torch.tensor torch.as_tensor torch.from_numpy numpy.array numpy.asarray "
    "numpy.ascontiguousarray numpy.copy torchvision.tv_tensors.Mask"
)
_MAKE_WHOLE = "torch.LongTensor torch.IntTensor numpy.int64 numpy.int32"
_MAKE_FLOAT = "torch.Tensor torch.FloatTensor numpy.float32 numpy.float64"
_RESHAPE = (
    "torch.stack torch.cat torch.squeeze torch.unsqueeze torch.flatten torch.flip torch.rot90 torch.autograd.Variable "
    "numpy.squeeze numpy.expand_dims numpy.stack numpy.concatenate numpy.flip numpy.fliplr numpy.flipud numpy.rot90 "
    "numpy.transpose cv2.flip PIL.Image.fromarray"
)


def _lifted(name: str, symbolic: Callable[[Call, list[Part]], Value]) -> Model:
    """The built-in function, and what it does to a list of unknown length."""

    def model(call: Call) -> Value:
        parts = parts_of(call.frame, call.args[0]) if call.args else None
        return STANDARD_MODELS[f"builtins.{name}"](call) if parts is None else symbolic(call, parts)

    return model


def _same_items(call: Call, parts: list[Part]) -> Value:
    given = call.args[0]
    return given if isinstance(given, Label | Lines) else many(parts, call.span)


def _numbered(call: Call, parts: list[Part]) -> Value:
    number = Unknown(SAMPLE_NUMBER, call.span)
    return many([Part(Seq([number, part.item], "tuple"), part.tag) for part in parts], call.span)


def _next(call: Call, parts: list[Part]) -> Value:
    given = call.args[0]
    return given.skip(call) if isinstance(given, Lines) else any_of(call.frame, parts)


def _distinct(finish: Callable[[list[Any], Call], Value]) -> Callable[[Call, list[Part]], Value]:
    def model(call: Call, parts: list[Part]) -> Value:
        label = label_in(call.frame, call.args[0])
        try:
            return (
                finish(label.distinct(call), call)
                if label and len(call.values()) == 1
                else Symbol("builtins.value()", call.span)
            )
        except (TypeError, ValueError):
            return Unknown("the labels are not all of one kind", call.span)

    return model


def _transposed(call: Call) -> Value | None:
    """`zip(*samples)`, which gives one sequence for each field of a sample."""
    if call.args or not call.rest:
        return None
    samples = next(filter(proxy_of, call.rest.aliases), None)
    if samples and (parts := parts_of(call.frame, samples)) and isinstance(row := any_of(call.frame, parts), Seq):
        return Seq([many([Part(field)], call.span) for field in row.items], "iterator", call.span)
    return None


def _zip(call: Call) -> Value:
    if transposed := _transposed(call):
        return transposed
    columns = [parts_of(call.frame, argument) for argument in call.args]
    if not any(columns) or call.rest:
        return STANDARD_MODELS["builtins.zip"](call)
    for argument in call.args:
        if isinstance(argument, Label) and not all(columns):  # as for a confusion matrix
            argument.note_scored(call.frame)
    unpaired = "it is paired with a sample"
    fields = [any_of(call.frame, parts) if parts else Unknown(unpaired, call.span) for parts in columns]
    return many([Part(Seq(fields, "tuple"))], call.span)


def _map(call: Call) -> Value:
    parts = parts_of(call.frame, call.args[1]) if len(call.args) == 2 else None
    if parts is None:
        return STANDARD_MODELS["builtins.map"](call)
    return many([Part(call.invoke(call.args[0], part.item), part.tag) for part in parts], call.span)


def _scalar(name: str, change: Callable[[Label, Call], Value]) -> Model:
    def model(call: Call) -> Value:
        given = call.optional(0)
        if isinstance(given, Label):
            return change(given, call)
        proxy = proxy_of(given) if given and name == "int" else None
        hooked = proxy and proxy.attribute(call.frame, "item", call.span)
        return call.invoke(hooked) if hooked else STANDARD_MODELS[f"builtins.{name}"](call)

    return model


class Length(Proxy):
    """Of a list with one item for each sample. `[1] * len(boxes)` is another such list."""

    __slots__ = ("of",)

    def __init__(self, of: Many, span: NodeSpan) -> None:
        super().__init__("it is a number of samples", span)
        self.of = of

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        if op != "*" or not isinstance(other, Seq) or other.lost or other.kind != "list":
            return None
        return many([Part(item, part.tag) for part in self.of.known for item in other.items], span)


def _len(call: Call) -> Value:
    held = proxy_of(call.required(0))
    return Length(held, call.span) if isinstance(held, Many) else STANDARD_MODELS["builtins.len"](call)


def _literals(numbers: list[int], call: Call) -> Label:
    place = Place(call.span.source.path, call.span.locate().line)
    return Label(Route(Literals(tuple(sorted(set(numbers))), place)), call.span)


def _constant(value: int | None) -> Model:
    """`torch.ones(n, dtype=torch.int64)` is how a dataset with one class gives its labels."""

    def model(call: Call) -> Value:
        number = call.plain(1, "fill_value") if value is None else value
        kind = getattr(call.optional(None, "dtype"), "name", "")
        if type(number) is not int or not kind.startswith("torch.") or not ("int" in kind or "long" in kind):
            return Symbol("torch.Tensor()", call.span)
        return _literals([number], call)

    return model


def _array(label: Label, call: Call) -> Value:
    copy = Label(replace(label.route, is_picture=False), call.span)
    return cast_to(copy, call.values()[1:], call.span)


def _numbers(call: Call) -> Value:
    """A short list of numbers, such as class weights, stays a list."""
    given = call.optional(0, "data")
    is_plain = isinstance(given, Seq) and not given.lost and all(isinstance(item, Const) for item in given.items)
    if given and is_plain:
        return given
    numbers: list[Any] = [getattr(part.item, "value", None) for part in (given and parts_of(call.frame, given)) or ()]
    if numbers and all(type(number) is int for number in numbers):
        return _literals(numbers, call)
    return passed_on(given.lost if isinstance(given, Seq) else given, call.span)


def _threshold(label: Label, call: Call) -> Value:
    limit, top, kind = call.plain(1, "thresh"), call.plain(2, "maxval"), call.required(3, "type")
    name = kind.name if isinstance(kind, Symbol) else getattr(kind, "value", None)
    if name not in (0, 1, "cv2.THRESH_BINARY", "cv2.THRESH_BINARY_INV"):
        return Stopped("this kind of threshold is not followed", call.span)
    above, below = (top, 0) if name in (0, "cv2.THRESH_BINARY") else (0, top)
    route = label.route.then(Op(lambda value, raw: above if value > limit else below, call.span))
    return Seq([Const(limit), Label(replace(route, site=None), call.span)], "tuple")


def _put_mask(label: Label, call: Call) -> Value:
    if len(call.args) == 3 and isinstance(call.args[2], Const):
        label.assign(call.frame, call.args[1], call.args[2], call.span)
    else:
        label.become(call.frame, Unknown("they are changed in place here, which is not followed", call.span))
    return Const(None)


def _limited(choose: Callable[[Any, Any], Any]) -> Model:
    def change(label: Label, call: Call) -> Value:
        limit = call.plain(1)
        return label.then(Op(lambda value, raw: choose(value, limit), call.span))

    return on_labels(change)


def _where(call: Call) -> Value:
    if len(call.args) == 1 and isinstance(call.args[0], Label):
        return Stopped("it is a selection that depends on the labels", call.span)
    if len(call.args) != 3 or not isinstance(test := call.args[0], Label):
        return Symbol("numpy.where()", call.span, call.args)
    other = call.args[2]
    if not isinstance(other, Label):
        constant = plain(other)
        other = Label(replace(test.route.then(Op(lambda value, raw: constant, call.span)), in_bytes=False), call.span)
    return Label(other.where(test, call.args[1], call.span), call.span)


def _shuffle(call: Call) -> Value:
    if not proxy_of(given := call.required(0)):
        call.machine.invalidate_reachable([given], Unknown("shuffle() changes it", call.span))
    return Const(None)


def _progress_bar(call: Call) -> Value:
    """Scripts also call the bar's own methods, which a plain list would not have."""
    given = call.optional(0, "iterable")
    parts = parts_of(call.frame, given) if given else None
    return many(parts, call.span) if parts else given or Symbol("tqdm.tqdm()", call.span)


MODELS: dict[str, Model] = {
    **{f"builtins.{name}": _lifted(name, _same_items) for name in ("list", "tuple", "sorted", "iter", "reversed")},
    "builtins.enumerate": _lifted("enumerate", _numbered),
    "builtins.next": _lifted("next", _next),
    "builtins.set": _lifted("set", _distinct(lambda values, call: traced(set(values), call.span))),
    "builtins.max": _lifted("max", _distinct(lambda values, call: traced(max(values, key=float), call.span))),
    "builtins.zip": _zip,
    "builtins.map": _map,
    "builtins.int": _scalar("int", to_whole),
    "builtins.len": _len,
    "builtins.float": _scalar(
        "float", lambda label, call: Label(label.route, call.span) if isinstance(label, TextCell) else label
    ),
    "builtins.str": _scalar("str", lambda label, call: label),
    **dict.fromkeys(_MAKE_ARRAY.split(), on_labels(_array, _numbers, "data")),
    **dict.fromkeys(_MAKE_WHOLE.split(), on_labels(to_whole, _numbers)),
    **{f"numpy.{dtype}": on_labels(partial(to_whole, dtype=dtype)) for dtype in NARROW_TYPES},
    "torch.ByteTensor": on_labels(partial(to_whole, dtype="uint8")),
    **dict.fromkeys(
        _MAKE_FLOAT.split(),
        on_labels(
            lambda label, call: Label(replace(label.route, is_picture=False, in_bytes=False), call.span), _numbers
        ),
    ),
    **dict.fromkeys(("numpy.putmask", "numpy.place"), on_labels(_put_mask)),
    **dict.fromkeys(("numpy.add", "torch.add"), on_labels(by_operator("+", 1))),
    **dict.fromkeys(("numpy.subtract", "torch.sub"), on_labels(by_operator("-", 1))),
    "numpy.minimum": _limited(min),
    "numpy.maximum": _limited(max),
    "torch.masked_fill": on_labels(lambda label, call: masked_fill(label, call, 1)),
    "cv2.threshold": on_labels(_threshold),
    **dict.fromkeys(_RESHAPE.split(), on_labels(lambda label, call: label)),
    **dict.fromkeys(("numpy.clip", "torch.clamp"), on_labels(lambda label, call: clamped(label, call, 1))),
    **dict.fromkeys(("numpy.where", "torch.where"), _where),
    **dict.fromkeys(("random.shuffle", "numpy.random.shuffle"), _shuffle),
    **dict.fromkeys(("tqdm.tqdm", "tqdm.*.tqdm", "tqdm.*.tqdm_notebook", "rich.progress.track"), _progress_bar),
    "numpy.unique": on_labels(lambda label, call: traced(in_order(label.distinct(call)), call.span)),
    "cv2.resize": on_labels(lambda label, call: resized(label, call, call.optional(5, "interpolation"))),
    "torch.ones": _constant(1),
    "torch.zeros": _constant(0),
    "torch.full": _constant(None),
}
