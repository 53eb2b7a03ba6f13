"""The count that RF-DETR needs for a dataset."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.advice import ClassListFacts, CocoFacts, DatasetFacts, Suggestion, YoloFacts
from .releases import without_parents


def advise(facts: DatasetFacts) -> Iterator[Suggestion]:
    """The count that today's release finds for COCO or YOLO labels, or for a class list."""
    match facts:
        case CocoFacts():
            kept = without_parents([*facts.placeholders, *facts.classes], {entry.id for entry in facts.classes})
            clause = " but an unused parent" if len(kept) < facts.total else ""
            yield Suggestion(len(kept), f"every category{clause} counts; best left unset")
        case YoloFacts() | ClassListFacts():
            yield Suggestion(facts.objects.value, f"{facts.objects.reason}; best left unset")
        case _:
            return
