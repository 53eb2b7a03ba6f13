"""The count that YOLOX needs for a dataset."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.advice import ClassListFacts, CocoFacts, DatasetFacts, Suggestion, VocFacts


def advise(facts: DatasetFacts) -> Iterator[Suggestion]:
    """The count for COCO or VOC annotations, or for a class list."""
    match facts:
        case CocoFacts():
            yield Suggestion(facts.total, f"every category counts{facts.even_unused}; background does not")
        case VocFacts():
            yield Suggestion(facts.objects.value, f"{facts.objects.reason}; list them in VOC_CLASSES")
        case ClassListFacts():
            yield Suggestion(*facts.objects)
        case _:
            return
