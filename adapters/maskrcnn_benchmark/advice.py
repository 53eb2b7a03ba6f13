"""The count that maskrcnn-benchmark needs for a dataset."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.advice import ClassListFacts, CocoFacts, DatasetFacts, Suggestion, VocFacts
from ...core.workspace.wording import counted


def advise(facts: DatasetFacts) -> Iterator[Suggestion]:
    """The count for COCO or VOC annotations, or for a class list."""
    if isinstance(facts, CocoFacts):
        yield Suggestion(facts.total + 1, f"{counted(facts.total, 'category')}{facts.even_unused}, plus background")
    elif isinstance(facts, VocFacts | ClassListFacts):
        total = facts.objects.value
        yield Suggestion(total + 1, f"{counted(total, 'class')}, plus background at 0")
