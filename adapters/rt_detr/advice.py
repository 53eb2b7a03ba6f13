"""The count that RT-DETR, D-FINE and DEIM need for a dataset."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.advice import DatasetFacts, Suggestion, VocFacts
from ..shared.set_prediction import by_highest_id
from .conventions import REMAP


def advise(facts: DatasetFacts) -> Iterator[Suggestion]:
    """The count for COCO or VOC labels, or for a class list."""
    if isinstance(facts, VocFacts):
        yield Suggestion(*facts.objects)
    for found in by_highest_id(facts):
        yield found._replace(reason=f"{found.reason}; set {REMAP}: False")
