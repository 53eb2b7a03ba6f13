"""The count that Ultralytics YOLO needs for a dataset."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.advice import ClassListFacts, DatasetFacts, FolderFacts, MaskFacts, Suggestion, YoloFacts


def advise(facts: DatasetFacts) -> Iterator[Suggestion]:
    """The count for YOLO labels, masks, class folders or a class list."""
    match facts:
        case YoloFacts() | ClassListFacts():
            yield Suggestion(*facts.objects)
        case MaskFacts():
            yield Suggestion(facts.pixels.value, facts.reason_if_255_is_ignored, "semantic")
        case FolderFacts():
            yield Suggestion(facts.classes.value, f"{facts.classes.reason}; Ultralytics sets it itself", "classify")
        case _:
            return
