"""torchvision's and albumentations' transforms, as far as they touch labels."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from ....core.interpreter.modelling import Call, Model, Native, members_of
from ....core.values import Entry, Map, Seq, Symbol, Unknown, Value
from ..labels.routes import Op
from ..labels.symbol import Label, resized
from ..labels.unfollowed import Stopped

_MOVE_PIXELS = "CenterCrop RandomCrop RandomHorizontalFlip RandomVerticalFlip PILToTensor ToImage ToPureTensor"
_FUNCTIONS_THAT_MOVE = "crop center_crop hflip vflip pil_to_tensor to_image"
Change = Callable[[Label, Call], Value]


def _scaled(label: Label, call: Call) -> Value:
    """`ToTensor` divides bytes by 255. Any other type passes unchanged, and so do 1-bit and 16-bit pictures."""
    route = label.route
    if any(op.table for op in route.ops):
        return Unknown("whether ToTensor divides it by 255 depends on its type", call.span)
    divides = cache(route.holds_bytes)  # not yet: most of what gets here are photos, which need not be opened
    step = Op(lambda value, raw: value / 255 if divides() and not isinstance(value, bool) else value, call.span)
    scaled = route if route.in_bytes is False else route.then(step)
    return Label(replace(scaled, is_picture=False, site=None, in_bytes=False), call.span)


def _applied(change: Change | None, call: Call) -> Value:
    """Of several inputs only the first is a picture to be changed. The others are its targets, which only move."""
    if len(call.args) != 1:
        return Seq([Symbol("torch.Tensor()", call.span), *call.args[1:]], "tuple", call.span)
    given = call.args[0]
    if change and isinstance(given, Label) and given.route.is_mask:
        return change(given, call)
    return given if isinstance(given, Stopped) else Symbol("torch.Tensor()", call.span)


def _transform(change: Change | None) -> Model:
    return lambda call: Native(partial(_applied, change))


def _resize(making: Call) -> Value:
    method = making.optional(1, "interpolation")
    return Native(partial(_applied, lambda label, call: resized(label, making, method)))


def _compose(making: Call) -> Value:
    given = making.required(0, "transforms")

    def run(call: Call) -> Value:
        values = call.args
        for step in members_of(call.frame, given):
            if isinstance(step, Symbol) and len(values) > 1 and step.name.startswith("torchvision"):
                values = [Symbol("torch.Tensor()", call.span), *values[1:]]
                continue
            result = call.invoke(step, *values)
            values = members_of(call.frame, result) if len(values) > 1 else [result]
        return values[0] if len(values) == 1 else Seq(values, "tuple", call.span)

    return Native(run)


def _function(change: Change) -> Model:
    return lambda call: _applied(change, Call(call.frame, call.span, call.args[:1], call.kwargs))


def _resize_function(call: Call) -> Value:
    return _function(lambda label, _: resized(label, call, call.optional(2, "interpolation")))(call)


def _albumentations(making: Call) -> Value:
    """Masks and label lists come back with their values, since it resizes them by the nearest neighbour."""
    return Native(lambda call: Map({**call.kwargs, "image": Entry(Symbol("numpy.array()", call.span))}, call.span))


MODELS: dict[str, Model] = {
    **{f"torchvision.*.{name}": _transform(lambda label, call: label) for name in _MOVE_PIXELS.split()},
    **{f"torchvision.*.{name}": _function(lambda label, call: label) for name in _FUNCTIONS_THAT_MOVE.split()},
    "torchvision.*.ToTensor": _transform(_scaled),
    "torchvision.*.to_tensor": _function(_scaled),
    "torchvision.*.Resize": _resize,
    "torchvision.*.resize": _resize_function,
    "torchvision.*.Compose": _compose,
    "torchvision.*.Lambda": lambda call: call.required(0, "lambd"),
    "albumentations.Compose": _albumentations,
}
