"""What the heads of several frameworks have in common: how they fail, and what is said of a count that is not known."""

from __future__ import annotations

from ...core.effects import Effect, Outcome, Overflow, crash
from ...core.space import Names, Setting, Unread, unread
from ...core.values import items_of

ON_GPU = '; on a GPU, "device-side assert triggered"'


TARGET_OUT_OF_BOUNDS = Overflow(crash('training stops with "Target {index} is out of bounds"' + ON_GPU))
"""The overflow of torch's cross-entropy."""
TARGET_OUT_OF_BOUNDS_IN_VALIDATION = crash('validation stops with "Target ... is out of bounds"')
WRONG_WEIGHT_COUNT = crash('the loss stops with "weight tensor should be defined either for all classes or no classes"')
LEARNT_AS_BACKGROUND = Effect(
    Outcome.AS_BACKGROUND,
    "training runs without a message, but index {size} means background, so that class is never detected",
)


def unless_whole(count: Setting) -> list[Unread]:
    """The note for a count that is no known integer. The rules pass over such a count, so each needs this."""
    if count.unknown:
        return [unread(count.key, count.unknown)]
    if isinstance(count.value, int):
        return []
    items = items_of(count.value)
    advice = "remove the comma or brackets around it" if items and len(items) == 1 else "write a plain number there"
    return [Unread(f"{count} is {count.value!r}, which is no integer, so it was not checked; {advice}", count.locate())]


def names_after_background(dataset: str, classes: int) -> Names:
    """Stand-in names for a well-known dataset of which only the number of classes is kept, background first."""
    values = ("background", *(f"class {number}" for number in range(1, classes + 1)))
    return Names(values, Setting((dataset,), values), stock=True, repairable=False)


LAST_ANNOTATION_WINS = Effect(
    Outcome.MISLEARNT, "training runs, but pycocotools keeps one annotation for each id, so images get another's labels"
)
