"""What the numbers in a message say about a label or a prediction, whichever framework printed them."""

from __future__ import annotations

from .diagnosis import Diagnosis
from .signatures import Scene

COCO_CLASSES = 80
WIDE_HEAD = "the model predicted a class that the dataset does not have"
CALM_TRAINING = (
    "Lower the learning rate or lengthen the warm-up, try without mixed precision, and look for empty boxes."
)


def about_label(label: int, count: int | None) -> str:
    """What a label that does not fit suggests, given the count if the message has it."""
    if label == 255 and (count or 0) < 255:
        return "255 is either an ignore value that is not ignored, or the foreground of a mask saved as 0 and 255."
    if label < 0:
        return f"Label {label} is either an ignore value that is not ignored, or comes from subtracting 1 too often."
    if count is None:
        return (
            f"Label {label} needs at least {label + 1} outputs. If the model has {label}, the ids start at 1 or the "
            "background was not counted. Higher labels may exist: only the first offender is named."
        )
    if label == count:
        return (
            f"Label {label} with a count of {count} is off by one: the ids probably start at 1 instead of 0, or one "
            "class was not counted."
        )
    return (
        f"Label {label} is beyond 0..{count - 1} by more than one: the count is too small, or the ids come from "
        "another class list."
    )


def by_label(found: Diagnosis, scene: Scene) -> Diagnosis:
    """Refine a message that has a `{label}`, and perhaps a `{count}`."""
    label = scene.seen.number("label")
    return found if label is None else found.because(about_label(label, scene.seen.number("count")))


def by_prediction(found: Diagnosis, scene: Scene) -> Diagnosis:
    """Refine a message about a predicted class that the dataset lacks."""
    label, count = scene.seen.number("label") or 0, scene.seen.number("count")
    if label == count:
        return found.because(f"Class {label} with {count} classes is off by one: the background was probably counted.")
    if count is not None and count + 1 < label < COCO_CLASSES:
        return found.because(f"Class {label} is far above {count}: the head probably still has COCO's 80 classes.")
    return found.because(f"The head has at least {label + 1} outputs.")
