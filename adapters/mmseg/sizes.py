"""Follows the masks' sizes through the pipeline, to tell whether they are ever padded."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ...core.census import Census, Size
from ...core.space import Fill, Likelihood, Split
from ...core.values import Address, items_of, one_or_many
from ..shared.openmmlab.config import Config
from ..shared.openmmlab.datasets import Dataset
from .conventions import IGNORE

Sizes = set[Size] | None
"""Width and height of the shapes that occur, the extremes among them. None if they are not known."""

_KEEP_SIZE = frozenset(
    "LoadImageFromFile LoadImageFromNDArray LoadSingleRSImageFromFile LoadAnnotations RandomFlip "
    "PhotoMetricDistortion Normalize CLAHE AdjustGamma RGB2Gray Rerange RandomCutOut RandomRotate RandomGrayscale "
    "GenerateEdge PackSegInputs DefaultFormatBundle Collect ImageToTensor ToTensor".split()
)


def _pair(value: Any) -> Size:
    first, second = (value, value) if isinstance(value, int) else value
    return int(first), int(second)


def _resized(size: Size, scale: Size, keep_ratio: bool) -> Size:
    if not keep_ratio:
        return scale
    factor = min(max(scale) / max(size), min(scale) / min(size))
    return int(size[0] * factor + 0.5), int(size[1] * factor + 0.5)


def _scales(option: Callable[..., Any], size: Size) -> list[Size]:
    given = option("scale") or option("scales") or option("img_scale")
    if given is None:
        factor = option("scale_factor", 1)
        given = (int(size[0] * factor + 0.5), int(size[1] * factor + 0.5))
    parts = one_or_many(given)
    scales = [_pair(scale) for scale in parts] if option("scales") or items_of(parts[0]) else [_pair(given)]
    low, high = option("ratio_range") or (1, 1)
    ratios = (low, low + (high - low) * 0.37, high)  # one ratio in between, to find sizes that are not round
    return [(int(width * ratio), int(height * ratio)) for width, height in scales for ratio in ratios]


def _pad_target(size: Size, target: Size | None, divisor: int | None) -> Size:
    if target:
        return max(size[0], target[0]), max(size[1], target[1])
    step = divisor or 1
    return -(-size[0] // step) * step, -(-size[1] // step) * step


def _transformed(kind: str | None, option: Callable[..., Any], sizes: set[Size], is_old: bool) -> Sizes:
    if kind in ("Resize", "RandomResize", "RandomChoiceResize") and option("resize_type", "Resize") == "Resize":
        keep_ratio = option("keep_ratio", is_old)
        return {_resized(size, scale, keep_ratio) for size in sizes for scale in _scales(option, size)}
    if kind == "RandomCrop":
        height, width = _pair(option("crop_size"))
        return {(min(size[0], width), min(size[1], height)) for size in sizes}
    if kind in ("Pad", "SegDataPreProcessor") and not option("pad_to_square"):
        return _padded(option, sizes, is_height_first=is_old or kind != "Pad")
    return None


def _padded(option: Callable[..., Any], sizes: set[Size], is_height_first: bool) -> Sizes:
    target = _pair(option("size")) if option("size") else None
    if target and is_height_first:
        target = (target[1], target[0])
    return {_pad_target(size, target, option("size_divisor")) for size in sizes}


def _after(config: Config, step: Address, sizes: Sizes) -> Sizes:
    def option(key: str, default: object = None) -> Any:
        setting = config.setting((*step, key), default)
        if setting.unknown:
            raise TypeError(key)
        return setting.value

    kind = config.type_of(*step)
    if sizes is None or kind in _KEEP_SIZE:
        return sizes
    try:
        return _transformed(kind, option, sizes, config.old)
    except (TypeError, ValueError, LookupError, ZeroDivisionError, OverflowError):
        return None


@dataclass(frozen=True)
class _PadStep:
    """A step that pads, and the steps that come `before` it."""

    config: Config = field(compare=False)
    before: list[Address]
    step: Address

    def likelihood(self, census: Census | None) -> Likelihood:
        config, step = self.config, self.step
        sizes: Sizes = census.sizes if census else None
        for earlier in self.before:
            sizes = _after(config, earlier, sizes)
        padded = _after(config, step, sizes)
        if sizes is None or padded is None:
            return Likelihood.POSSIBLE
        if sizes - padded or any(_after(config, step, {size}) != {size} for size in sizes):
            return Likelihood.CERTAIN
        # With a divisor, a batch is padded to its largest sample.
        varies = len(sizes) > 1 and config.type_of(*step) != "Pad" and config.get(*step, "size") is None
        return Likelihood.POSSIBLE if varies else Likelihood.NEVER


def _fill_of(config: Config, split: Split, before: list[Address], step: Address) -> Fill | None:
    kind = config.type_of(*step)
    if kind in ("RandomRotate", "RandomMosaic") and config.setting((*step, "prob"), 1).value != 0:
        turns = config.setting((*step, "degree"), 1).value not in (0, (0, 0))
        chance = Likelihood.CERTAIN if turns else Likelihood.NEVER
        return Fill(config.setting((*step, "seg_pad_val"), IGNORE), split, chance)
    if kind == "RandomCutOut" and (setting := config.setting((*step, "seg_fill_in"))).value == IGNORE:
        return Fill(setting, split, Likelihood.CERTAIN)
    if kind == "Pad":
        address = (*step, "seg_pad_val") if config.old else (*step, "pad_val", "seg")
        return Fill(config.setting(address, IGNORE), split, _PadStep(config, before, step))
    return None


def fills(dataset: Dataset, split: Split) -> Iterator[Fill]:
    """The values that the pipeline and the preprocessor write into this split's masks."""
    config, steps = dataset.config, list(dataset.transforms())
    yield from filter(None, (_fill_of(config, split, steps[:position], step) for position, step in enumerate(steps)))
    for preprocessor in (("model", "data_preprocessor"), ("data_preprocessor",)):
        if config.get(*preprocessor) is not None and not config.old:
            setting = config.setting((*preprocessor, "seg_pad_val"), IGNORE)
            yield Fill(setting, split, _PadStep(config, steps, preprocessor))
            break
