"""How Detectron2 counts and numbers classes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.adapter import Counting
from ...core.census import Census
from ...core.effects import Effect, Overflow, When, crash, unused_outputs
from ...core.numbering import Step, indices
from ...core.rules.spelling import folded
from ...core.space import Background, Count, Setting, Setup
from ..shared.heads import LEARNT_AS_BACKGROUND, ON_GPU, TARGET_OUT_OF_BOUNDS

COUNTING = Counting(
    "MODEL.ROI_HEADS.NUM_CLASSES",
    Background.AFTER_LAST,
    "In Detectron2, NUM_CLASSES is the number of classes, without background. Indices run from 0, in the order of the "
    "sorted category ids.",
    category_order="id",
)
ROI, RETINANET, SEMANTIC, FCOS, TENSOR_MASK, POINT = (
    ("MODEL", node, "NUM_CLASSES")
    for node in ("ROI_HEADS", "RETINANET", "SEM_SEG_HEAD", "FCOS", "TENSOR_MASK", "POINT_HEAD")
)

_SURPLUS = unused_outputs(
    "the background is not counted here; training runs, but COCOEvaluator stops with "
    '"A prediction has class=..." once a spare class is predicted'
)
_SEMANTIC_SURPLUS = unused_outputs(
    'training runs, but SemSegEvaluator stops with "cannot reshape array" once a spare class is predicted'
)
_UNEVEN = crash("the heads differ in size, so the model cannot be built or stops at the first step")
_ONE_HOT_FAILS = crash(f'training stops with "Class values must be smaller than num_classes"{ON_GPU}')


@dataclass(frozen=True)
class ClassHistogram:
    """The table of classes that is printed before training. It compares each label with `thing_classes`."""

    steps: tuple[Step, ...]
    names: int

    def effect_on(self, census: Census, classes: int) -> Effect | None:
        beyond = [index for index in indices(self.steps, census).values() if index not in (None, *range(self.names))]
        text = 'training stops with "Got an invalid category_id={}" (some builds skip that check, and mislearn it)'
        return crash(text.format(beyond[-1])) if beyond else None


def thing_counts(settings: list[Setting], is_dense: bool, ineffective_keys: tuple[Setting, ...] = ()) -> list[Count]:
    """The counts of a detector's heads. A dense one, such as RetinaNet, has no region proposals."""
    sizes = [setting.value for setting in settings if not setting.unknown]
    on_mismatch = _UNEVEN if any(size != sizes[0] for size in sizes) else None
    usual = _ONE_HOT_FAILS if is_dense else TARGET_OUT_OF_BOUNDS.usual
    overflow = Overflow(usual, unless=(When.ALL_ARE_COUNT, LEARNT_AS_BACKGROUND))
    return [
        Count(setting, overflow, _SURPLUS, on_mismatch=on_mismatch, ineffective_keys=ineffective_keys)
        for setting in settings
    ]


def stuff_counts(settings: list[Setting], ignore: Setting, ineffective_keys: tuple[Setting, ...] = ()) -> list[Count]:
    """The counts of a semantic segmentation head, which has no background index."""
    counts = thing_counts(settings, False, ineffective_keys)
    return [replace(count, overflow=TARGET_OUT_OF_BOUNDS, surplus=_SEMANTIC_SURPLUS, ignore=ignore) for count in counts]


def in_own_model(count: Count) -> Count:
    """A count as a project's own model reads it. What its loss does with a label that is too high is not known."""
    text = "the model has no output for index {index}: training stops with an index error, or learns it as no object"
    return replace(count, overflow=Overflow(crash(text)))


def ends_in_background(setup: Setup, names: Sequence[str]) -> bool:
    """Whether the last name is one for the background. The count leaves it out, so it has the background's index."""
    size = setup.num_classes
    return size is not None and 0 < size < len(names) and folded(names[-1]).strip("_") in ("background", "bg")


LEAST_BOX_SIDE = 1e-5
"""The mapper drops a box with a shorter side."""
