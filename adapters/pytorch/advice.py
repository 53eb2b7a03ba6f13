"""The counts that torch's losses and torchvision's detectors need for a dataset."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...core.advice import (
    ClassListFacts,
    CocoFacts,
    DatasetFacts,
    FolderFacts,
    MaskFacts,
    Suggestion,
    TableFacts,
    VocFacts,
)
from ...core.census import Category, Id
from ...core.numbering import id_order
from ...core.workspace.wording import listed

_RCNN, _DENSE, _PLAIN = "R-CNN, SSD", "RetinaNet, FCOS", "cross-entropy"


def _for_raw_ids(ids: list[int]) -> Iterator[Suggestion]:
    """torchvision takes `category_id` as it is written."""
    top, classes = max(ids), len(ids)
    if min(ids) == 0:
        count, reason = top + 2, "0 is background here, so your dataset must add 1 to every id"
    else:
        count, reason = top + 1, f"ids go up to {top}, and 0 is background"
    renumbered = f"; {classes + 1} if you renumber them 1 to {classes}" if count > classes + 1 else ""
    yield Suggestion(count, reason + renumbered, _RCNN)
    renumbered = f"; {classes} if you renumber them from 0" if top + 1 > classes else ""
    yield Suggestion(top + 1, f"ids as written go up to {top}{renumbered}", _DENSE)


def _for_names(classes: int) -> Iterator[Suggestion]:
    yield Suggestion(classes + 1, "0 is background, so number the classes from 1", _RCNN)
    yield Suggestion(classes, "no background; number the classes from 0", _DENSE)


def _for_categories(categories: Sequence[Category]) -> Iterator[Suggestion]:
    ids = [category.id for category in categories if isinstance(category.id, int) and category.id >= 0]
    return _for_raw_ids(ids) if len(ids) == len(categories) else _for_names(len(categories))


def _ignoring(voids: frozenset[Id]) -> str:
    """A loss ignores one value."""
    if not voids:
        return ""
    *others, kept = sorted(voids, key=lambda value: (value == 255, id_order(value)))
    merge = f"first turn {listed(others)} into {kept}, and " if others else ""
    return f"; {merge}pass ignore_index={kept}"


def advise(facts: DatasetFacts) -> Iterator[Suggestion]:
    """The count for each kind of model that can learn from the dataset."""
    match facts:
        case CocoFacts():
            yield from _for_categories(facts.classes)
        case VocFacts():
            yield from _for_names(facts.objects.value)
        case MaskFacts():
            yield Suggestion(facts.pixels.value, facts.pixels.reason + _ignoring(facts.voids), _PLAIN)
        case FolderFacts() | TableFacts():
            yield Suggestion(*facts.classes, _PLAIN)
        case ClassListFacts():
            yield from _for_names(facts.objects.value)
            yield Suggestion(*facts.pixels, _PLAIN)
        case _:
            return
