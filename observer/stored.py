"""The values that mask files hold, and what the dataset makes of each.

A random crop may hide a value in all but one draw of hundreds. So each file's values are listed as it is decoded, and
each value is then sent through the dataset once, in a mask that is filled with it.
"""

from __future__ import annotations

import itertools
import random
import sys
import time
from typing import Any, Callable, Dict, NamedTuple, Sequence, Tuple, Union

from .fields import Field, Layout, count_values
from .files import Decoded, watching
from .places import Failure, failure_of
from .samples import Samples
from .user_torch import torch

Stored = Union[int, Tuple[int, ...]]
"""A pixel's value or colour."""
Counts = Dict[int, int]
MOST_VALUES = 512
_SECONDS_FOR_A_FAILURE = 3


class Slot(NamedTuple):
    """Which of the things that a sample decodes is its mask."""

    number: int
    form: str


def form_of(content: Any) -> str:
    """Grey and palette masks may take turns in one dataset, but not masks and photos."""
    bands = len(content.getbands()) if hasattr(content, "getbands") else (*content.shape, 1, 1, 1)[2]
    return "colour" if bands in (3, 4) else "plain"


def stored_values(content: Any) -> dict[Stored, int] | None:
    """How many pixels have each value. None if there are too many for a mask."""
    if hasattr(content, "getcolors"):
        counted = (content.convert("I") if content.mode.startswith("I;") else content).getcolors(MOST_VALUES)
        return None if counted is None or content.mode == "F" else {value: count for count, value in counted}
    if content.dtype.kind not in "iuf" or not content.ndim or not content.size:
        return None
    is_colour = form_of(content) == "colour" and content.dtype.itemsize == 1 and content.ndim == 3
    weights = [256**band for band in range(content.shape[2])] if is_colour else []
    packed = content.astype("int64") @ weights if is_colour else content
    is_plain = packed.dtype.name in ("uint8", "int64", "float32", "float64") and packed.flags.c_contiguous
    counts = count_values(
        [torch.from_numpy(packed if is_plain and packed.flags.writeable else packed.astype("float64"))]
    )
    if counts is None or len(counts) > MOST_VALUES:
        return None
    return {tuple(key // weight % 256 for weight in weights) if weights else key: n for key, n in counts.items()}


def _filled(content: Any, value: Stored) -> Any:
    """The mask, all of one value but for a pixel of each that it had: the dataset may scale by the highest."""
    kept = list(stored_values(content) or ())
    if hasattr(content, "getcolors"):
        image = content.copy()
        image.paste(value, (0, 0, *image.size))
        for position, old in enumerate(kept[: image.width * image.height // 8]):
            image.putpixel((position % image.width, position // image.width), old)
        return image
    array = content.copy(order="C")
    array[...] = value
    pixels = array.reshape(-1, *([len(value)] if isinstance(value, tuple) else []))
    for position, old in enumerate(kept[: len(pixels) // 8]):
        pixels[position] = old
    return array


def seed_everything(seed: int) -> None:
    random.seed(seed)
    torch.manual_seed(seed)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(seed)


class MaskSource:
    """Draws samples of one dataset, with their masks or with others."""

    def __init__(self, samples: Samples, layout: Layout, field: Field) -> None:
        self._samples, self._layout, self._field = samples, layout, field

    def draw(self, index: int, seed: int, on_decoded: Callable[[int, Decoded], Any] | None = None) -> Counts:
        """The labels of one sample. Empty if it cannot be loaded."""
        seed_everything(seed)
        try:
            with watching(on_decoded):
                batch = self._samples.batch_of([index])
        except Exception:
            return {}
        return count_values(self._layout.labels(batch, self._field)) or {}

    def failure(self, index: int) -> Failure | None:
        """What some draw of a sample fails with. The dataset may refuse a value that most crops leave out."""
        deadline = time.monotonic() + _SECONDS_FOR_A_FAILURE
        for seed in itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count()):
            seed_everything(seed)
            try:
                self._samples.batch_of([index])
            except Exception as error:
                return failure_of(error)
        return None

    def _draw_filled(self, index: int, seed: int, slot: Slot, value: Stored) -> Counts:
        def swap(number: int, decoded: Decoded) -> Any:
            return _filled(decoded.content, value) if number == slot.number else decoded.content

        return self.draw(index, seed, swap)

    def delivered(self, index: int, slot: Slot, value: Stored) -> int | None:
        """The label that a stored value becomes: the one that gains when the mask is filled with it."""
        for seed in range(4):
            before, after = self.draw(index, seed), self._draw_filled(index, seed, slot, value)
            gains = {label: count - before.get(label, 0) for label, count in after.items()}
            if gains and max(gains.values()) > 0:
                best = max(gains, key=gains.__getitem__)
                # A crop's own generator may not follow the seed, so padding can gain too. A second draw settles it.
                if best in self._draw_filled(index, seed + 100, slot, value) and after[best] > 1:
                    return best
        after = self._draw_filled(index, 0, slot, value)
        return max(after, key=after.__getitem__, default=None)

    def find_slot(self) -> Slot | None:
        """The decoded thing whose values decide the labels."""
        for index in self._samples.spread(4):
            for slot, values in self._candidates(index).items():
                pair = sorted(values, key=values.__getitem__)[-2:]
                draws = [[self._draw_filled(index, seed, slot, value) for seed in (0, 1, 2)] for value in pair]
                commonest = [{max(draw, key=draw.__getitem__, default=None) for draw in own} for own in draws]
                is_steady = all(len(own) == 1 and None not in own for own in commonest)
                if is_steady and commonest[0] != commonest[-1]:
                    return slot
        return None

    def _candidates(self, index: int) -> dict[Slot, dict[Stored, int]]:
        found: dict[Slot, dict[Stored, int]] = {}

        def note(number: int, decoded: Decoded) -> Any:
            values = stored_values(decoded.content)
            if values:  # a mask of one value needs a second to be compared with
                first = next(iter(values))
                other = tuple(255 - level for level in first) if isinstance(first, tuple) else 255 * (first == 0)
                found[Slot(number, form_of(decoded.content))] = {other: 0, **values}
            return decoded.content

        self.draw(index, 0, note)
        return found

    def has_many_labels(self) -> bool:
        """Whether a sample has a label for each of its points, frames or words."""
        return any(sum(self.draw(index, 0).values()) > 1 for index in self._samples.spread(2))

    def varies(self, indices: Sequence[int] = ()) -> bool:
        """Whether two draws of a sample can hold different labels. A rare value may hide where only the counts move."""
        indices = indices or self._samples.spread(6)
        draws = ({frozenset(self.draw(index, seed).items()) for seed in range(4)} for index in indices)
        return any(len(own) > 1 for own in draws)
