"""The count that R-C3D needs for a dataset."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.advice import ClassListFacts, DatasetFacts, Suggestion


def advise(facts: DatasetFacts) -> Iterator[Suggestion]:
    """The count for a class list."""
    if isinstance(facts, ClassListFacts):
        total = facts.objects.value
        yield Suggestion(total + 1, f"0 is background, so number the classes 1 to {total}")
