"""Built-in, NumPy and torch functions, as they act on labels and on lists with one item for each sample."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...core.census import Place
from ...core.python.library import STANDARD_MODELS
from ...core.python.objects import Call, Model
from ...core.python.symbolic import Part, any_of, many, parts_of, proxy_of
from ...core.values import Const, Seq, Symbol, Unknown, Value, plain, traced
from .labels import Label, Literals, Op, Route, cast_to, clamped, label_in, on_labels, resized, whole
from .tables import Lines

_MAKE_ARRAY = (
    "torch.tensor torch.as_tensor torch.from_numpy torch.Tensor torch.FloatTensor numpy.array numpy.asarray "
    "numpy.ascontiguousarray torchvision.tv_tensors.Mask"
)
_MAKE_WHOLE = "torch.LongTensor torch.IntTensor numpy.int64 numpy.int32 numpy.uint8"
_RESHAPE = (
    "torch.stack torch.cat torch.squeeze torch.unsqueeze torch.flatten torch.flip torch.rot90 torch.autograd.Variable "
    "numpy.squeeze numpy.expand_dims numpy.stack numpy.concatenate numpy.flip numpy.fliplr numpy.flipud numpy.rot90 "
    "numpy.transpose numpy.copy numpy.float32 cv2.flip PIL.Image.fromarray"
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
    number = Unknown("it is a sample's number", call.span)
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


def _zip(call: Call) -> Value:
    starred = next((own for own in (call.rest.aliases if call.rest and not call.args else ()) if proxy_of(own)), None)
    if starred and (parts := parts_of(call.frame, starred)) and isinstance(row := any_of(call.frame, parts), Seq):
        return Seq([many([Part(field)], call.span) for field in row.items], "iterator", call.span)
    columns = [parts_of(call.frame, own) for own in call.args]
    if not any(columns) or call.rest:
        return STANDARD_MODELS["builtins.zip"](call)
    fields = [any_of(call.frame, own) if own else Unknown("it is paired with a sample", call.span) for own in columns]
    return many([Part(Seq(fields, "tuple"))], call.span)


def _map(call: Call) -> Value:
    parts = parts_of(call.frame, call.args[1]) if len(call.args) == 2 else None
    if parts is None:
        return STANDARD_MODELS["builtins.map"](call)
    return many([Part(call.invoke(call.args[0], part.item), part.tag) for part in parts], call.span)


def _scalar(name: str, change: Callable[[Label, Call], Value]) -> Model:
    def model(call: Call) -> Value:
        given = call.optional(0)
        hooked = (
            given.attribute(call.frame, "item", call.span)
            if name == "int" and given and (given := proxy_of(given))
            else None
        )
        if isinstance(given, Label):
            return change(given, call)
        return call.invoke(hooked) if hooked else STANDARD_MODELS[f"builtins.{name}"](call)

    return model


def _constant(value: int | None) -> Model:
    """`torch.ones(n, dtype=torch.int64)` is how a dataset with one class gives its labels."""

    def model(call: Call) -> Value:
        number = call.plain(1, "fill_value") if value is None else value
        kind = getattr(call.optional(None, "dtype"), "name", "")
        if type(number) is not int or not kind.startswith("torch.") or not ("int" in kind or "long" in kind):
            return Symbol("torch.Tensor()", call.span)
        where = call.span.locate()
        return Label(Route(Literals((number,), Place(call.span.source.path, where.line))), call.span)

    return model


def _array(label: Label, call: Call) -> Value:
    copy = Label(replace(label.route, is_picture=False), call.span)
    return cast_to(copy, call.values()[1:], call.span)


def _numbers(call: Call) -> Value:
    """A short list of numbers, such as class weights, stays a list."""
    given = call.optional(0, "data")
    is_plain = isinstance(given, Seq) and not given.lost and all(isinstance(item, Const) for item in given.items)
    return given if given and is_plain else Symbol("torch.Tensor()", call.span)


def _where(call: Call) -> Value:
    if len(call.args) != 3 or not isinstance(test := call.args[0], Label):
        return Symbol("numpy.where()", call.span, call.args)
    other = call.args[2]
    if not isinstance(other, Label):
        constant = plain(other)
        other = test.then(Op(lambda value, raw: constant, call.span))
    return Label(other.where(test, call.args[1], call.span), call.span)


def _shuffle(call: Call) -> Value:
    if not proxy_of(given := call.required(0)):
        call.machine.heap.forget([given], Unknown("shuffle() changes it", call.span))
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
    "builtins.int": _scalar("int", lambda label, call: label.then(whole(call.span))),
    "builtins.float": _scalar("float", lambda label, call: label),
    "builtins.str": _scalar("str", lambda label, call: label),
    **dict.fromkeys(_MAKE_ARRAY.split(), on_labels(_array, _numbers, "data")),
    **dict.fromkeys(_MAKE_WHOLE.split(), on_labels(lambda label, call: label.then(whole(call.span)))),
    **dict.fromkeys(_RESHAPE.split(), on_labels(lambda label, call: label)),
    **dict.fromkeys(("numpy.clip", "torch.clamp"), on_labels(lambda label, call: clamped(label, call, 1))),
    **dict.fromkeys(("numpy.where", "torch.where"), _where),
    **dict.fromkeys(("random.shuffle", "numpy.random.shuffle"), _shuffle),
    **dict.fromkeys(("tqdm.tqdm", "tqdm.*.tqdm", "tqdm.*.tqdm_notebook", "rich.progress.track"), _progress_bar),
    "numpy.unique": on_labels(
        lambda label, call: traced(sorted(label.distinct(call), key=lambda v: (isinstance(v, str), v)), call.span)
    ),
    "cv2.resize": on_labels(lambda label, call: resized(label, call, call.optional(None, "interpolation"))),
    "torch.ones": _constant(1),
    "torch.zeros": _constant(0),
    "torch.full": _constant(None),
}
