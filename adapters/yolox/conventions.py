"""How YOLOX counts and numbers classes. Objectness is an output of its own, so no index means background."""

from __future__ import annotations

from dataclasses import dataclass

from ...core.adapter import Counting
from ...core.census import Census, Id
from ...core.effects import Overflow, SplitEffects, crash, unused_outputs
from ...core.numbering import CategoryPosition, Convert
from ...core.space import Background, Count, Setting
from ..shared.heads import LAST_ANNOTATION_WINS, ON_GPU

COUNTING = Counting(
    "self.num_classes",
    Background.NONE,
    "In YOLOX, num_classes is the number of entries in the COCO file's categories, used or not, or in VOC_CLASSES. "
    "The background is not counted. Indices run from 0, in the order of the sorted category ids.",
    category_order="id",
)
DEFAULT_COUNT = 80
STOCK_VOC_CLASSES = tuple(
    "aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse motorbike person pottedplant "
    "sheep sofa train tvmonitor".split()
)

_INDEX_ERROR = '"IndexError: list index out of range"'
OVERFLOW = Overflow(crash(f'training stops with "Class values must be smaller than num_classes"{ON_GPU}'))
_COCO_SURPLUS = unused_outputs(
    f"the background is not counted here; training runs, but evaluation stops with {_INDEX_ERROR} once a spare class "
    "is predicted"
)
_VOC_SURPLUS = unused_outputs("the background is not counted here; training runs, with outputs that have no name")
VOC_EVALUATION_STOPS = crash(f"the first evaluation stops with {_INDEX_ERROR}, since it goes through all VOC_CLASSES")
_UNDECLARED = crash('loading stops with "ValueError: ... is not in list"')

ON_COCO_TRAINING = SplitEffects(unlisted_label=_UNDECLARED, repeated_ids=LAST_ANNOTATION_WINS)
ON_COCO_VALIDATION = SplitEffects(
    unlisted_label=_UNDECLARED,
    repeated_ids=LAST_ANNOTATION_WINS,
    missing_class=crash(f"evaluation stops with {_INDEX_ERROR} once a class beyond this file's is predicted"),
)
ON_VOC = SplitEffects(unlisted_label=crash('loading stops with a "KeyError" on that name'))


@dataclass(frozen=True)
class IdRank(CategoryPosition):
    """The index is the id's place among the file's sorted ids. One that is listed twice has the first of its two."""

    keep: None = None
    sort_by_id: bool = True

    def converter(self, census: Census) -> Convert:
        ranks: dict[Id, Id] = {category.id: rank for rank, category in reversed(list(enumerate(self.kept(census))))}
        return ranks.get


def head_count(setting: Setting, is_voc: bool, ineffective_keys: tuple[Setting, ...] = ()) -> Count:
    """The count of the head."""
    return Count(setting, OVERFLOW, _VOC_SURPLUS if is_voc else _COCO_SURPLUS, ineffective_keys=ineffective_keys)


def evaluator_count(setting: Setting) -> Count:
    """The count of an evaluator that is not given the head's."""
    overflow = Overflow(crash("the evaluator looks at the first {size} scores only, so later classes are never found"))
    return Count(setting, overflow, unused_outputs("it does no harm"), may_be_larger=True, verb="expects")
