"""The count that MMSegmentation needs for a dataset."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.advice import ClassListFacts, DatasetFacts, MaskFacts, Suggestion


def advise(facts: DatasetFacts) -> Iterator[Suggestion]:
    """The count for masks or for a class list."""
    match facts:
        case MaskFacts(classes_from_one=int(top)):
            clauses = facts.void_clause + facts.byte_clause
            yield Suggestion(top, f"values run from 1 to {top}, so set reduce_zero_label=True{clauses}")
        case MaskFacts():
            yield Suggestion(facts.pixels.value, facts.reason_if_255_is_ignored)
        case ClassListFacts():
            yield Suggestion(*facts.pixels)
        case _:
            return
