"""How Ultralytics YOLO counts and numbers classes."""

from __future__ import annotations

from dataclasses import dataclass

from ...core.adapter import Counting
from ...core.census import Census
from ...core.effects import Effect, Outcome, Overflow, When, crash, unused_outputs
from ...core.numbering import Step, indices
from ...core.space import Background
from ...core.workspace.wording import counted
from ..shared.heads import ON_GPU
from . import releases

COUNTING = Counting(
    "nc",
    Background.NONE,
    "In Ultralytics YOLO, the count is the number of names in data.yaml, with no background. The first column of a "
    "label row runs from 0 to that count minus 1.",
)


IGNORE = 255
NO_SURPLUS = unused_outputs("")
"""The head always follows the names, so it is never too large."""
IMAGE_DROPPED = Effect(
    Outcome.DROPPED, 'training logs "ignoring corrupt image/label" and goes on without the whole image'
)


def box_overflow(version: tuple[int, ...], is_yolov5: bool) -> Overflow:
    """What a release does with a class id that has no name."""
    if is_yolov5:
        stop = crash('training stops with "Label class {index} exceeds nc={size}"')
        return Overflow(IMAGE_DROPPED, unless=(When.NONE_IS_NEGATIVE, stop))
    if version < releases.DROPS_ID_EQUAL_TO_COUNT:
        stop = crash('training stops with "index {size} is out of bounds"' + ON_GPU)
        return Overflow(IMAGE_DROPPED, unless=(When.ANY_IS_COUNT, stop))
    return Overflow(IMAGE_DROPPED)


@dataclass(frozen=True)
class TextScreening:
    """The scan of the text labels before training, which drops each image that has a bad id."""

    overflow: Overflow
    passes_large_ids: bool = False
    """YOLOv5 asserts on them in the training set alone. Its validation meets them in the loss."""

    def effect_on(self, census: Census, classes: int) -> Effect | None:
        beyond = {key: tally for key, tally in census.ids.items() if isinstance(key, int) and key not in range(classes)}
        if beyond and (effect := self.overflow.effect_of(list(beyond), classes)).outcome is Outcome.CRASH:
            stop = f'the first validation stops with "index {max(beyond)} is out of bounds"{ON_GPU}'
            return crash(stop) if self.passes_large_ids else effect
        return _images_dropped(census, classes, sum(tally.count for tally in beyond.values()))


def _images_dropped(census: Census, classes: int, bad_rows: int) -> Effect | None:
    dropped = [tally for highest, tally in census.by_highest.items() if highest not in range(classes)]
    images, rows = sum(tally.holders for tally in dropped), sum(tally.count for tally in dropped)
    if not images:
        return None
    lost = f"training drops {counted(images, 'whole image')}"
    if rows > bad_rows:  # their ids fit, which does not show that they are the classes meant
        lost += f", with {counted(rows - bad_rows, 'other box')}"
    if images == census.read:
        return crash(f'{lost}, and stops with "No valid images found"')
    return Effect(Outcome.DROPPED, f"{lost}, and goes on")


@dataclass(frozen=True)
class MaskScreening:
    """The scan of the masks before training, which drops each image whose mask has a bad value after `steps`."""

    steps: tuple[Step, ...]

    def effect_on(self, census: Census, classes: int) -> Effect | None:
        allowed = {*range(classes), IGNORE}
        bad = [census.ids[raw].holders for raw, index in indices(self.steps, census).items() if index not in allowed]
        if not bad:
            return None
        amount = f"{'at least ' if len(bad) > 1 else ''}{counted(max(bad), 'whole image')}"
        return Effect(Outcome.DROPPED, f"training drops {amount} and goes on")


def is_checkpoint(path: str) -> bool:
    """Whether a target is a checkpoint, which stands for the run that is resumed or validated."""
    return path.lower().endswith(".pt")
