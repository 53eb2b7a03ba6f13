"""The count that YOLO-NAS needs for a dataset."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.advice import ClassListFacts, CocoFacts, DatasetFacts, Suggestion, VocFacts, YoloFacts


def advise(facts: DatasetFacts) -> Iterator[Suggestion]:
    """The count for COCO, VOC or YOLO labels, or for a class list."""
    match facts:
        case CocoFacts():
            unused = [category.id for category in facts.placeholders]
            skip = f"; {len(facts.classes)} with class_ids_to_ignore={unused}" if unused else ""
            yield Suggestion(facts.total, f"every category counts{facts.even_unused}{skip}")
        case YoloFacts():
            yield Suggestion(facts.objects.value, f"{facts.objects.reason}; the same in the loss and each metric")
        case VocFacts() | ClassListFacts():
            yield Suggestion(*facts.objects)
        case _:
            return
