"""The `num_labels` that a dataset needs."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.advice import ClassListFacts, CocoFacts, DatasetFacts, FolderFacts, MaskFacts, Suggestion, TableFacts
from ..shared.set_prediction import by_highest_id


def advise(facts: DatasetFacts) -> Iterator[Suggestion]:
    """The count for each kind of model that can learn from the dataset."""
    match facts:
        case CocoFacts() | ClassListFacts():
            yield from by_highest_id(facts)
        case MaskFacts():
            yield Suggestion(facts.pixels.value, facts.pixels.reason + facts.void_clause)
            if facts.classes_from_one:
                yield Suggestion(facts.classes_from_one, "the values start at 1", "with do_reduce_labels=True")
        case FolderFacts() | TableFacts():
            yield Suggestion(*facts.classes)
        case _:
            return
