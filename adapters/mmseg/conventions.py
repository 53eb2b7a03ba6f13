"""How MMSegmentation counts and numbers classes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...core.adapter import Counting
from ...core.census import Id
from ...core.effects import Cited, Effect, Outcome, Overflow, When, crash, unused_outputs
from ...core.numbering import CastToByte, DropZero, Lookup, Step
from ...core.space import Background
from ..shared.heads import ON_GPU, TARGET_OUT_OF_BOUNDS

COUNTING = Counting(
    "model.decode_head.num_classes",
    Background.NONE,
    "In MMSegmentation, num_classes is the number of names, background included. A pixel's value is its index, from "
    "0; 255 is ignored.",
)


IGNORE = 255
SURPLUS = unused_outputs("training runs, but the spare outputs have no label and no name, and can still be predicted")
WRONG_WEIGHT_COUNT = crash('the loss stops with "weight tensor should be defined either for all or no classes"')
MASK_CLASSIFIER_OVERFLOW = Overflow(
    crash(f"training stops with an index that is out of bounds{ON_GPU}"),
    unless=(
        When.HIGHEST_IS_COUNT,
        Effect(
            Outcome.AS_NO_OBJECT, 'training runs, but index {size} means "no object", so that class is never learnt'
        ),
    ),
)
# These clamp or skip a label that is out of range.
_FORGIVING_LOSSES = ("DiceLoss", "TverskyLoss", "LovaszLoss")


def pixel_overflow(losses: Sequence[str]) -> Overflow:
    """The overflow of a head with these losses, where "sigmoid" stands for a cross-entropy with `use_sigmoid`."""
    if all(loss in _FORGIVING_LOSSES for loss in losses):
        text = f"training runs, since {losses[0]} skips such labels, but they are never learnt"
        return Overflow(Effect(Outcome.IGNORED, text))
    if all(loss == "sigmoid" for loss in losses):
        return Overflow(crash("training stops at such a label, in the sigmoid loss"))
    return replace(TARGET_OUT_OF_BOUNDS, cited=Cited.FIRST)


def mask_steps(drops_zero: bool, label_map: Mapping[Id, Id] | None, is_old: bool = False) -> tuple[Step, ...]:
    """What LoadAnnotations does to a pixel. In 0.x the dataset's `label_map` comes before `reduce_zero_label`."""
    if not label_map:
        return CastToByte(), DropZero(drops_zero)
    if is_old:
        return CastToByte(), Lookup(label_map), DropZero(drops_zero)
    return CastToByte(), DropZero(drops_zero), Lookup(label_map)
