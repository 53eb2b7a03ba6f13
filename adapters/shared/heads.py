"""What the heads of several frameworks have in common: how they fail, and what is said of a count that is not known."""

from __future__ import annotations

from collections.abc import Sequence

from ...core.space import AsBackground, Names, Setting, Unread, unread
from ...core.values import items_of

ON_GPU = '; on a GPU, "device-side assert triggered"'


def target_out_of_bounds(indices: Sequence[int], size: int) -> str:
    """The overflow of torch's cross-entropy."""
    return f'training stops with "Target {max(indices)} is out of bounds"{ON_GPU}'


def learnt_as_background(size: int) -> str:
    effect = f"index {size} means background, so that class is never detected"
    return AsBackground(f"training runs without a message, but {effect}")


def unless_whole(count: Setting) -> list[Unread]:
    """The rules pass over a count that is no known integer, so every count that may be one needs this note."""
    if count.unknown:
        return [unread(count.key, count.unknown)]
    if isinstance(count.value, int):
        return []
    items = items_of(count.value)
    advice = "remove the comma or brackets around it" if items and len(items) == 1 else "write a plain number there"
    return [Unread(f"{count} is {count.value!r}, which is no integer, so it was not checked; {advice}", count.locate())]


def names_after_background(dataset: str, classes: int) -> Names:
    """For a well-known dataset of which only the number of classes is kept, where index 0 is the background."""
    values = ("background", *(f"class {number}" for number in range(1, classes + 1)))
    return Names(values, Setting((dataset,), values), stock=True, repairable=False)
