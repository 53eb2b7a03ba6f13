"""How YOLO-NAS counts and numbers classes. The count stands in four places, and nothing compares them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.adapter import Counting
from ...core.census import Census
from ...core.effects import Effect, Outcome, Overflow, crash, unused_outputs
from ...core.space import Background, Count, Setting
from ...core.workspace.wording import counted
from ..shared.heads import ON_GPU

COUNTING = Counting(
    "num_classes",
    Background.NONE,
    "In YOLO-NAS, num_classes is the number of names, without background, in the head, the loss and every metric. "
    "Labels run from 0 to that count minus 1.",
    category_order="id",
)


VALIDATION_STOPS = crash("validation stops")
_UNEVEN = crash(
    "the head and the loss have different counts, so training stops with "
    '"Class values must be smaller" or a size mismatch'
)
_OVERFLOW = Overflow(
    crash('training stops with "index {index} is out of bounds" or "Class values must be non-negative"' + ON_GPU)
)
_SURPLUS = unused_outputs("training runs, with outputs that have no name")
_METRIC_OVERFLOW = Overflow(
    crash('after the first epoch, validation stops with "index {index} is out of bounds for axis 0"')
)
_METRIC_SURPLUS = unused_outputs("training runs, but the metric counts classes that do not exist")


def counts_of(head: Setting, losses: Sequence[Setting], metrics: Sequence[Setting]) -> list[Count]:
    """The counts of a detector, the head's first. Settings that are one and the same, by interpolation, count once."""
    known = {setting.value for setting in (head, *losses) if isinstance(setting.value, int)}
    main = Count(head, _OVERFLOW, _SURPLUS, on_mismatch=_UNEVEN if len(known) > 1 else None)
    counts = [main, *(replace(main, setting=setting, verb="expects") for setting in losses)]
    counts += [Count(setting, _METRIC_OVERFLOW, _METRIC_SURPLUS, verb="expects") for setting in metrics]
    distinct = list({count.setting.address: count for count in reversed(counts)}.values())[::-1]
    return sorted(distinct, key=lambda count: count is not main)


@dataclass(frozen=True)
class RowScreening:
    """The text loader's check, which drops each row whose id has no name.

    With an inclusion list it goes by `all_classes`, the number of names that the list chooses from.
    """

    all_classes: int | None = None

    def effect_on(self, census: Census, classes: int) -> Effect | None:
        named = range(classes if self.all_classes is None else self.all_classes)
        rows = sum(tally.count for raw, tally in census.ids.items() if raw not in named)
        text = f'training drops {counted(rows, "box")}, logs "invalid bbox that were ignored", and goes on'
        return Effect(Outcome.DROPPED, text) if rows else None
