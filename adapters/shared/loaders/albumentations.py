"""albumentations' transforms, as far as they touch masks. One that is not listed here stops the reading."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ....core.interpreter.modelling import Call, Model, Native, allowing_any, members_of
from ....core.values import Const, Entry, Map, Symbol, Unknown, UnknownValueError, Value, plain
from ..labels.routes import Filling
from ..labels.symbol import Label, cropped, resized
from ..labels.unfollowed import Stopped

LEAVE_MASKS_ALONE = (
    "AdvancedBlur AutoContrast Blur CLAHE ChannelDropout ChannelShuffle ChromaticAberration ColorJitter Defocus "
    "Downscale Emboss Equalize FancyPCA FromFloat GaussNoise GaussianBlur GlassBlur HueSaturationValue ISONoise "
    "ImageCompression InvertImg MedianBlur MotionBlur MultiplicativeNoise Normalize Posterize RGBShift "
    "RandomBrightnessContrast RandomFog RandomGamma RandomRain RandomShadow RandomSnow RandomSunFlare RandomToneCurve "
    "Sharpen Solarize ToFloat ToGray ToSepia UnsharpMask ZoomBlur HorizontalFlip VerticalFlip NoOp ToTensorV2"
).split()
MOVE_PIXELS = (
    "Resize LongestMaxSize SmallestMaxSize RandomScale RandomResizedCrop RandomSizedCrop CropNonEmptyMaskIfExists "
    "RandomRotate90 Transpose D4 RandomGridShuffle"
).split()
CROP = ("RandomCrop", "CenterCrop", "Crop")
WARP = ("Rotate", "SafeRotate", "ShiftScaleRotate", "Affine", "Perspective")
DISTORT = ("ElasticTransform", "GridDistortion", "OpticalDistortion")
_OLD_NAMES = ("mask_value", "cval_mask", "mask_pad_val", "mask_fill_value")
_MAX_POSITIONS = 3  # later ones differ between releases, and may be the fill value
_CONSTANT_BORDER = (0, "cv2.BORDER_CONSTANT")
Change = Callable[[Label, Call], Value]


class Albumentations:
    """The albumentations that training would import, as far as a reading knows it."""

    version: tuple[int, ...] | None = None


def _as_transform(change: Change) -> Native:
    """Lists of labels beside the boxes come back with their values."""

    def run(call: Call) -> Value:
        fields = {**call.kwargs, "image": Entry(Symbol("numpy.array()", call.span))}
        for name, entry in call.kwargs.items():
            is_mask = isinstance(entry.value, Label) and entry.value.route.is_mask
            if name != "image" and is_mask and isinstance(entry.value, Label):
                fields[name] = Entry(change(entry.value, call) if name == "mask" else _other_target(name, call))
        return Map({**fields}, call.span)

    return Native(allowing_any(run))


def _other_target(name: str, call: Call) -> Value:
    return Stopped(f"the target {name} is not followed", call.span)


def _options(making: Call) -> None:
    """Only the options that are asked for by name can change a mask's values."""
    if making.rest or len(making.args) > _MAX_POSITIONS:
        raise UnknownValueError(Unknown("these arguments of the transform are not followed", making.span))
    making.allow_any()


def _moved(making: Call, label: Label) -> Value:
    method = making.optional(None, "mask_interpolation")
    return resized(label, making, method) if method else cropped(label, making)


def _moving(making: Call) -> Value:
    _options(making)
    return _as_transform(lambda label, call: _moved(making, label))


def _fill_value(making: Call) -> int | None:
    """The value that new pixels get. None if they are copies of others."""
    version, border = making.machine.state(Albumentations).version, making.optional(None, "border_mode")
    is_old = any(name in making.kwargs for name in _OLD_NAMES)
    if is_old and (version is None or version < (2,)):
        why = "what this fills masks with depends on the version of albumentations, and only 2 is followed"
        raise UnknownValueError(Unknown(why, making.span))
    if border and (border.name if isinstance(border, Symbol) else plain(border)) not in _CONSTANT_BORDER:
        return None
    value = making.plain(None, "fill_mask", 0)
    if not isinstance(value, int | float):
        raise UnknownValueError(Unknown("this fill value is not followed", making.span))
    return int(value)


def _filling(making: Call, size: tuple[int, int] | None = None, is_certain: bool = True) -> Value:
    _options(making)
    value = _fill_value(making)

    def change(label: Label, call: Call) -> Value:
        moved = _moved(making, label)
        if value is None or not isinstance(moved, Label):
            return moved
        filling = Filling(value, making.span, size, is_certain and not (size and label.route.is_reshaped))
        return Label(moved.route.filled(filling), call.span)

    return _as_transform(change)


def _padding(making: Call, height: str, width: str) -> Value:
    size = making.plain(1, width, 1024), making.plain(0, height, 1024)
    is_plain = all(type(side) is int for side in size) and "pad_height_divisor" not in making.kwargs
    return _filling(making, size) if is_plain else _filling(making, is_certain=False)


def _crop(making: Call) -> Value:
    return _padding(making, "height", "width") if making.plain(None, "pad_if_needed") else _moving(making)


def _dropout(making: Call) -> Value:
    is_filled = any(name in making.kwargs for name in ("fill_mask", *_OLD_NAMES))
    return _filling(making) if is_filled else _moving(making)


def _lambda(making: Call) -> Value:
    making.allow("image name p", 0)
    function = making.optional(1, "mask")
    if function is None or isinstance(function, Const):
        return _as_transform(lambda label, call: label)
    if making.plain(None, "p", 1) != 1:
        raise UnknownValueError(Unknown("this changes masks only some of the time", making.span))
    return _as_transform(lambda label, call: call.invoke(function, label))


def _through(step: Value, mask: Value, call: Call) -> Value:
    if not isinstance(step, Native):
        name = getattr(step, "name", "this transform").removesuffix("()")
        reason = step.reason if type(step) is Unknown else f"{name} is not followed"
        return Stopped(reason, step.origin or call.span)
    result = call.machine.call(step, replace(call, args=[], kwargs={"mask": Entry(mask)}, rest=None))
    return (result.get("mask") if isinstance(result, Map) else None) or result


def _composition(runs_all: bool, making: Call) -> Value:
    """Steps of which only some run can all be taken to run, as long as none changes a value that was there."""
    making.allow("n p replace bbox_params keypoint_params is_check_shapes strict seed save_applied_params")
    making.allow("additional_targets")
    steps = making.required(0, "transforms")
    is_certain = runs_all and making.plain(None, "p", 1) == 1

    def change(label: Label, call: Call) -> Value:
        mask: Value = label
        for step in members_of(call.frame, steps):
            mask = _through(step, mask, call) if isinstance(mask, Label) else mask
        if isinstance(mask, Label) and not is_certain and mask.route.steps != label.route.steps:
            return Stopped("this changes masks only some of the time", making.span)
        return mask

    return _as_transform(change)


_BY_NAME: dict[str, Model] = {
    **dict.fromkeys(LEAVE_MASKS_ALONE, allowing_any(lambda making: _as_transform(lambda label, call: label))),
    **dict.fromkeys(MOVE_PIXELS, _moving),
    **dict.fromkeys(CROP, _crop),
    **dict.fromkeys(WARP, _filling),
    **dict.fromkeys(DISTORT, partial(_filling, is_certain=False)),
    **dict.fromkeys(("CoarseDropout", "GridDropout"), _dropout),
    **dict.fromkeys(("Compose", "ReplayCompose"), partial(_composition, True)),
    **dict.fromkeys(("OneOf", "SomeOf", "Sequential"), partial(_composition, False)),
    "PadIfNeeded": lambda making: _padding(making, "min_height", "min_width"),
    "Lambda": _lambda,
}
MODELS = {f"albumentations.*.{name}": model for name, model in _BY_NAME.items()}
