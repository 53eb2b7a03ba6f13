"""torchvision's transforms, as far as they touch labels."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import TypeGuard

from ....core.interpreter.modelling import Call, Model, Native, allowing, allowing_any, members_of
from ....core.values import Map, Seq, Symbol, Unknown, UnknownValueError, Value
from ..labels.routes import Filling, Op
from ..labels.symbol import Label, cropped, resized
from ..labels.unfollowed import Stopped

_MOVE_PIXELS = "RandomHorizontalFlip RandomVerticalFlip PILToTensor ToImage ToPureTensor"
_FUNCTIONS_THAT_MOVE = "hflip vflip pil_to_tensor to_image"
LEAVE_TARGETS_ALONE = frozenset(
    "ClampBoundingBoxes ColorJitter ConvertBoundingBoxFormat ConvertImageDtype GaussianBlur GaussianNoise Grayscale "
    "Normalize RandomAdjustSharpness RandomAutocontrast RandomEqualize RandomGrayscale RandomInvert RandomIoUCrop "
    "RandomPhotometricDistort RandomPosterize RandomResize RandomResizedCrop RandomShortestSize RandomSolarize "
    "SanitizeBoundingBoxes ScaleJitter".split()
)
"""Transforms that change the picture, and at most move or drop what is given with it."""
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
        call.allow_any()
        return Seq([Symbol("torch.Tensor()", call.span), *call.args[1:]], "tuple", call.span)
    given = call.args[0]
    if change and isinstance(given, Label) and given.route.is_mask:
        return change(given, call)
    return given if isinstance(given, Stopped) else Symbol("torch.Tensor()", call.span)


def _transform(change: Change | None) -> Model:
    return allowing("p", lambda call: Native(partial(_applied, change)))


def _resize(making: Call) -> Value:
    making.allow("size interpolation max_size antialias", 0)
    method = making.optional(1, "interpolation")
    return Native(partial(_applied, lambda label, call: resized(label, making, method)))


def _crop(making: Call) -> Value:
    """Padding adds the `fill` value, unless it copies the edge."""
    making.allow("size padding pad_if_needed fill padding_mode", 0)
    pads = making.plain(1, "padding") or making.plain(2, "pad_if_needed")
    fill = making.plain(3, "fill", 0) if pads and making.plain(4, "padding_mode", "constant") == "constant" else None
    if not isinstance(fill, int | None):
        raise UnknownValueError(Unknown("this fill value is not followed", making.span))

    def change(label: Label, call: Call) -> Value:
        route = replace(label.route, is_reshaped=True)
        is_certain = bool(making.plain(1, "padding"))
        return Label(route if fill is None else route.filled(Filling(fill, making.span, None, is_certain)), call.span)

    def run(call: Call) -> Value:
        values = [change(value, call) if _is_mask(value) else value for value in call.args[1:]]
        return _applied(change, replace(call, args=[*call.args[:1], *values]))

    return Native(run)


def _is_mask(value: Value) -> TypeGuard[Label]:
    return isinstance(value, Label) and value.route.is_mask


def with_targets(step: Symbol, values: list[Value], call: Call) -> list[Value]:
    """What a transform without a model makes of a picture and its targets."""
    name = step.name.removesuffix("()").rpartition(".")[2]
    is_of_pictures = name == "ToDtype" and not any(isinstance(given, Map) for given in step.aliases)
    if name in LEAVE_TARGETS_ALONE or is_of_pictures:
        return [Symbol("torch.Tensor()", call.span), *values[1:]]
    return [Stopped(f"{name} is not followed", step.origin) for _ in values]


def _compose(making: Call) -> Value:
    given = making.required(0, "transforms")

    def run(call: Call) -> Value:
        values = call.args
        for step in members_of(call.frame, given):
            if isinstance(step, Symbol) and len(values) > 1 and step.name.startswith("torchvision"):
                values = with_targets(step, values, call)
                continue
            result = call.invoke(step, *values)
            values = members_of(call.frame, result) if len(values) > 1 else [result]
        return values[0] if len(values) == 1 else Seq(values, "tuple", call.span)

    return Native(allowing_any(run))


def _function(change: Change, harmless: str = "") -> Model:
    def model(call: Call) -> Value:
        call.allow(harmless, 1)
        return _applied(change, Call(call.frame, call.span, call.args[:1], call.kwargs))

    return model


def _resize_function(call: Call) -> Value:
    method = call.optional(2, "interpolation")
    return _function(lambda label, _: resized(label, call, method), "size interpolation max_size antialias")(call)


MODELS: dict[str, Model] = {
    **{f"torchvision.*.{name}": _transform(lambda label, call: label) for name in _MOVE_PIXELS.split()},
    **{f"torchvision.*.{name}": _function(lambda label, call: label) for name in _FUNCTIONS_THAT_MOVE.split()},
    "torchvision.*.ToTensor": _transform(_scaled),
    "torchvision.*.to_tensor": _function(_scaled),
    **dict.fromkeys(("torchvision.*.RandomCrop", "torchvision.*.CenterCrop"), _crop),
    "torchvision.*.crop": _function(cropped, "top left height width"),
    "torchvision.*.center_crop": _function(cropped, "output_size"),
    "torchvision.*.Resize": _resize,
    "torchvision.*.resize": _resize_function,
    "torchvision.*.Compose": _compose,
    "torchvision.*.Lambda": lambda call: call.required(0, "lambd"),
}
