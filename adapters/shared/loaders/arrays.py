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
    allowing,
    allowing_any,
    any_of,
    many,
    members_of,
    parts_drawn,
    parts_of,
    proxy_of,
)
from ....core.python.source import NodeSpan
from ....core.python.syntax import Operator
from ....core.values import Const, Entry, Seq, Symbol, Unknown, Value, plain, traced
from ..labels.blanks import Blank, SizedBlank, filled_like
from ..labels.colours import ChannelTests
from ..labels.lookups import in_order
from ..labels.routes import NARROW_TYPES, Literals, Op, Route
from ..labels.symbol import (
    Label,
    as_float,
    as_text,
    by_operator,
    cast_to,
    clamped,
    label_in,
    masked_fill,
    on_labels,
    resized,
    to_whole,
)
from ..labels.unfollowed import SAMPLE_NUMBER, Stopped, passed_on
from ..labels.vectors import SizedArrays, Vector
from .class_folders import FolderFocus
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
    "numpy.transpose cv2.flip"
)


def _lifted(name: str, symbolic: Callable[[Call, list[Part]], Value]) -> Model:
    """The built-in function, and what it does to a list of unknown length."""

    def model(call: Call) -> Value:
        call.allow("key reverse start", 1)
        parts = parts_drawn(call, call.args[0]) if call.args else None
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
    call.allow_any()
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
    parts = parts_of(call.frame, call.required(1)) if len(call.args) == 2 else None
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


class Position(Proxy):
    """Any place `among` the items of such a list, plus an `offset`."""

    __slots__ = ("among", "offset")

    def __init__(self, among: list[Part], offset: int, span: NodeSpan) -> None:
        super().__init__(SAMPLE_NUMBER, span)
        self.among, self.offset = among, offset

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        is_shift = op == "+" and isinstance(other, Const) and type(other.value) is int
        return Position(self.among, self.offset + plain(other), span) if is_shift else None


def _range(call: Call) -> Value:
    if len(call.args) == 1 and isinstance(count := call.args[0], Length):
        return many([Part(Position(count.of.known, 0, call.span))], call.span)
    return STANDARD_MODELS["builtins.range"](call)


def _len(call: Call) -> Value:
    held = proxy_of(call.required(0))
    if isinstance(held, Vector):
        return held.length
    return Length(held, call.span) if isinstance(held, Many) else STANDARD_MODELS["builtins.len"](call)


def _literals(numbers: list[int], call: Call) -> Label:
    place = Place(call.span.source.path, call.span.locate().line)
    return Label(Route(Literals(tuple(sorted(set(numbers))), place), site=call.span), call.span)


def _sized_array(call: Call, fill: object = None) -> Value:
    """A tally or a confusion matrix has one place for each class, and labels index it. A mask is painted into."""
    given = call.args if fill is None else call.args[:1]
    shape = given[0].items if given and isinstance(given[0], Seq) else given
    sizes = {getattr(size, "value", None) for size in shape}
    kind = call.optional(None, "dtype") or next((last for last in call.args[1:] if isinstance(last, Symbol)), None)
    if not 0 < len(shape) <= 2 or len(sizes) > 1 or type(sizes.pop()) is not int:
        return Symbol("torch.Tensor()", call.span) if fill is None else Blank(fill, kind, call.span)
    vector = Vector(Const(plain(shape[0])), call.span, call.entry(0) if shape is given else Entry(shape[0]))
    vector = vector if fill is None else SizedBlank(vector, fill, kind)
    call.machine.state(SizedArrays).append(vector)
    return vector


def _filled_like(fill: int | None) -> Model:
    def model(call: Call) -> Value:
        value, kind = call.plain(1, "fill_value") if fill is None else fill, call.optional(None, "dtype")
        if not isinstance(given := call.required(0), Label) or not given.route.is_mask:
            call.allow_any()
            return Symbol("torch.Tensor()", call.span)
        return cast_to(filled_like(given, value, call.span), [kind] if kind else [], call.span)

    return model


def _all(call: Call) -> Value:
    call.allow_any()
    given = call.required(0)
    return given.over_channels(call, 1) if isinstance(given, ChannelTests) else Symbol("torch.Tensor()", call.span)


def _constant(value: int | None) -> Model:
    """`torch.ones(n, dtype=torch.int64)` is how a dataset with one class gives its labels."""

    def model(call: Call) -> Value:
        number = call.plain(1, "fill_value") if value is None else value
        kind = getattr(call.optional(None, "dtype"), "name", "")
        sized = Symbol("torch.Tensor()", call.span) if value is None else _sized_array(call)
        is_whole = kind.startswith("torch.") and ("int" in kind or "long" in kind)
        is_tally = isinstance(sized, Vector) and sized.length.value > 1 and len(call.args) == 2
        if type(number) is not int or is_tally or not (is_whole or (value is None and not kind)):
            return sized
        return _literals([number], call)

    return allowing_any(model)


def _bin_count(label: Label, call: Call) -> Value:
    call.allow("weights", 1)
    values = [value for value in label.present(call) if isinstance(value, int | float)]
    return Vector(Const(max(int(max(values, default=-1)) + 1, call.plain(2, "minlength", 0))), call.span)


def _class_weights(call: Call) -> Value:
    call.allow("class_weight classes y sample_weight", 0)
    return Vector(Const(len(members_of(call.frame, call.required(1, "classes"), any_order=True))), call.span)


def _elementwise(call: Call) -> Value:
    given = call.required(0)
    if isinstance(given, Vector):
        return Vector(given.length, call.span)
    return Stopped("this function is not followed", call.span) if isinstance(given, Label) else passed_on(given, None)


def _array(label: Label, call: Call) -> Value:
    call.allow("device copy requires_grad pin_memory order")
    copy = Label(replace(label.route, is_picture=False, is_single=False), call.span)
    kind = call.optional(1, "dtype")
    if type(kind) is Unknown:
        return Stopped("the type that they are cast to is not known", call.span)
    return cast_to(copy, [kind] if kind else [], call.span)


def _numbers(call: Call) -> Value:
    """A short list of whole numbers stays a list, and one of fractions, such as class weights, keeps its length."""
    given = call.optional(0, "data")
    is_plain = isinstance(given, Seq) and not given.lost and all(isinstance(item, Const) for item in given.items)
    if isinstance(given, Vector):
        return given
    if isinstance(given, Const) and type(given.value) is int and call.machine.state(FolderFocus).folder:
        return _literals([given.value], call)
    if isinstance(given, Seq) and is_plain:
        has_fractions = any(isinstance(plain(item), float) for item in given.items)
        return Vector(Const(len(given.items)), call.span, items=given) if has_fractions else given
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
    call.allow_any()  # any other form makes the labels unknown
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
    call.allow_any()  # any other form is not followed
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
    call.allow_any()
    given = call.optional(0, "iterable")
    parts = parts_drawn(call, given) if given else None
    return many(parts, call.span) if parts else given or Symbol("tqdm.tqdm()", call.span)


MODELS: dict[str, Model] = {
    **{f"builtins.{name}": _lifted(name, _same_items) for name in ("list", "tuple", "sorted", "iter", "reversed")},
    "builtins.enumerate": _lifted("enumerate", _numbered),
    "builtins.next": _lifted("next", _next),
    "builtins.set": _lifted("set", _distinct(lambda values, call: traced(set(values), call.span))),
    "builtins.max": _lifted("max", _distinct(lambda values, call: traced(max(values), call.span))),
    "builtins.zip": _zip,
    "builtins.map": _map,
    "builtins.int": _scalar("int", to_whole),
    "builtins.len": _len,
    "builtins.range": _range,
    "builtins.float": _scalar("float", lambda label, call: as_float(label, call.span)),
    "builtins.str": _scalar("str", lambda label, call: as_text(label, call.span)),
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
    **dict.fromkeys(_RESHAPE.split(), allowing_any(on_labels(lambda label, call: label))),
    "PIL.Image.fromarray": on_labels(lambda label, call: Label(replace(label.route, is_picture=True), call.span)),
    **dict.fromkeys(("numpy.bincount", "torch.bincount"), on_labels(_bin_count)),
    "sklearn.*.compute_class_weight": _class_weights,
    **{f"{package}.{name}": allowing_any(_elementwise) for package in ("numpy", "torch") for name in ("sqrt", "log")},
    **dict.fromkeys(("numpy.eye", "torch.eye"), allowing_any(_sized_array)),
    "numpy.zeros": allowing_any(partial(_sized_array, fill=0)),
    "numpy.ones": allowing_any(partial(_sized_array, fill=1)),
    "numpy.full": allowing_any(lambda call: _sized_array(call, getattr(call.optional(1, "fill_value"), "value", None))),
    **{
        f"{package}.{name}_like": _filled_like(fill)
        for package in ("numpy", "torch")
        for name, fill in {"zeros": 0, "ones": 1, "full": None}.items()
    },
    **dict.fromkeys(("numpy.all", "torch.all"), _all),
    **dict.fromkeys(("numpy.clip", "torch.clamp"), on_labels(lambda label, call: clamped(label, call, 1))),
    **dict.fromkeys(("numpy.where", "torch.where"), _where),
    **dict.fromkeys(("random.shuffle", "numpy.random.shuffle"), _shuffle),
    **dict.fromkeys(("tqdm.tqdm", "tqdm.*.tqdm", "tqdm.*.tqdm_notebook", "rich.progress.track"), _progress_bar),
    "numpy.unique": on_labels(lambda label, call: traced(in_order(label.distinct(call)), call.span)),
    "cv2.resize": allowing(
        "dsize dst fx fy", on_labels(lambda label, call: resized(label, call, call.optional(5, "interpolation"))), 1
    ),
    "torch.ones": _constant(1),
    "torch.zeros": _constant(0),
    "torch.full": _constant(None),
}
