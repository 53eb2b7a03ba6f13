"""Predictions against the classes that they are scored with."""

from __future__ import annotations

from collections.abc import Iterator

from ..census import Id
from ..numbering import id_order
from ..rules.moves import Change
from ..workspace.location import Refusal
from ..workspace.wording import counted, listed, quoted
from .boxes import CONFIDENT, Predictions, true_boxes
from .overlaps import Overlaps, Swap
from .sides import Comparison, Side

_UNUSED_IN_COCO = (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)
_DROPPED = "scoring passes over such predictions without a message"
_WRITE_IDS = "have the predictions written with the ids of the true labels, and score them again"


def _classes(truth: Side, predictions: Predictions) -> dict[Id, str]:
    """By the numbers that the predictions should have."""
    if truth.categories and predictions.is_coco:
        return {category.id: str(category.name) for category in truth.categories}
    roster = truth.roster
    names: dict[Id, str] = {**{number: str(number) for number in range(roster.count or 0)}, **roster.names}
    coco_ids = [number for number in range(1, 91) if number not in _UNUSED_IN_COCO]
    is_coco_itself = len(names) == len(coco_ids) and names.get(0) == "person"
    if predictions.is_coco and is_coco_itself and predictions.ids.keys() & set(range(len(names) + 1, 91)):
        return dict(zip(coco_ids, names.values(), strict=True))
    # Without a COCO file to take ids from, a writer gives the index, or that plus 1.
    shifted: dict[Id, str] = {int(number or 0) + 1: name for number, name in names.items()}
    return shifted if predictions.is_coco and 0 not in predictions.ids else names


def _as_indices(truth: Side, predictions: Predictions) -> dict[Id, int] | None:
    """Each category's id with its index, or that plus 1, if the predictions could be those."""
    real = [category.id for category in truth.categories if category not in truth.spare]
    real = sorted(real, key=id_order) if truth.category_order == "id" else real
    for start in (0, 1):
        if real and predictions.ids.keys() <= set(range(start, start + len(real))):
            return {category: index for index, category in enumerate(real, start)}
    return None


def _changes(names: dict[Id, str], moved: dict[Id, Id]) -> tuple[Change, ...]:
    pairs = ((old, new) for old, new in moved.items() if old != new)
    return tuple(
        Change("moved", names.get(old, str(old)), old, new)
        for old, new in sorted(pairs, key=lambda pair: id_order(pair[0]))
        if isinstance(old, int) and isinstance(new, int)
    )


def _told(swaps: list[Swap], names: dict[Id, str]) -> Iterator[str]:
    for swap in swaps[:6]:
        taken_for = f", which is {names[swap.predicted]!r}" if swap.predicted in names else ""
        yield (
            f"{swap.taken:,} of the {swap.found:,} objects of {names.get(swap.true, swap.true)!r} that were found are "
            f"predicted as {swap.predicted!r}{taken_for}"
        )


def _foreign_ids(truth: Side, label: str, predictions: Predictions, names: dict[Id, str]) -> tuple[str, list[str]]:
    """The verdict on ids that the truth lacks, and what else to say of them."""
    foreign = sorted(predictions.ids.keys() - names.keys(), key=id_order)
    count = counted(sum(predictions.ids[raw] for raw in foreign), "prediction")
    verdict = f"{label} has {count} with id {quoted(foreign)}, which {truth.label} lacks"
    as_text = {str(number) for number in names}
    if all(str(raw) in as_text for raw in foreign):
        return verdict, ['one side writes its ids as text, and "1" is not the id 1', _DROPPED]
    numbers = sorted(names, key=id_order)
    known = listed(f"{one!r} {names[one]}" if truth.roster.names else repr(one) for one in numbers)
    return verdict, [f"its classes are {known}", _DROPPED]


def _without_fault(truth: Side, label: str, overlaps: Overlaps, by: str) -> Comparison:
    verdict = f"every id in {label} is a class of {truth.label}"
    if not overlaps.total:
        note = f"no box with a score of {CONFIDENT} or more overlaps a labelled object, so swapped ids would not show"
        return Comparison(True, False, by, (), verdict, (note,), None)
    verdict += f", and no classes are swapped among the {counted(overlaps.total, 'object')} that were found"
    notes = (
        () if overlaps.mostly_agree else ("most of them have a wrong class, with no pattern: a weak model does that",)
    )
    return Comparison(True, True, by, (), verdict, notes, None)


def compare_predictions(truth: Side, label: str, predictions: Predictions) -> Comparison:
    """`label` is the name of their file. Raises Refusal."""
    names, by = _classes(truth, predictions), "id" if predictions.is_coco else "index"
    overlaps = Overlaps(true_boxes(truth.truth, predictions), predictions.boxes)
    swaps = overlaps.swaps()
    moved: dict[Id, Id] = {swap.true: swap.predicted for swap in swaps}
    if not names and not overlaps.total:
        raise Refusal(f"{truth.label} has no class list to compare {label} with; pass one with --names FILE")
    if names and predictions.ids.keys() - names.keys():
        if predictions.is_coco and not (truth.categories or truth.truth) and len(predictions.ids) <= len(names):
            raise Refusal(
                f"{label} has the ids of some COCO file, and {truth.label} only indices, so they cannot be compared\n"
                "name the annotation file that the predictions are scored with, or its config"
            )
        verdict, notes = _foreign_ids(truth, label, predictions, names)
        indices = _as_indices(truth, predictions) if predictions.is_coco and not overlaps.mostly_agree else None
        if indices:
            first = min(indices.values())
            notes[0] = f"the predictions seem to carry each class's index{' plus 1' * first}, and not its id"
            moved = {**indices, **moved} if moved.items() <= indices.items() else moved
        return Comparison(False, True, by, _changes(names, moved), verdict, (*notes, *_told(swaps, names)), _WRITE_IDS)
    if not swaps:
        return _without_fault(truth, label, overlaps, by)
    verdict = f"the confident boxes of {counted(len(swaps), 'class')} in {label} cover another class of {truth.label}"
    step = f"compare their model with the true labels, by `adapt diff MODEL LABELS`; if that agrees, {_WRITE_IDS}"
    return Comparison(False, True, by, _changes(names, moved), verdict, tuple(_told(swaps, names)), step)
