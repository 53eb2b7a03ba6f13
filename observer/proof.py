"""Finds the fields that are labels. A field is one if its value decides which output the loss pushes up."""

from __future__ import annotations

import itertools
from collections import Counter
from typing import NamedTuple

from .fields import EACH, LABELS, MASKS, OBJECTS, Field
from .probes import Outcome
from .recording import BINARY, CLASSES, LossCall
from .stand import Stand

TWO_CLASSES, ONE_CLASS, ONE_OUTPUT, ONE_HOT = "two classes", "one class", "one output", "one-hot"
_MOST_VALUES = 5
_BLACK_AND_WHITE = {0, 1, 255}


class Proof(NamedTuple):
    """Two values of a field that the loss tells apart, and where it does."""

    kind: str
    field: Field
    pair: tuple[int, int]
    head: int | None
    loss: LossCall | None
    """A call of the loss of torch's own whose targets follow the field, if there is one."""


def is_alive(outcome: Outcome) -> bool:
    """Whether any head learnt anything."""
    return any(any(gradient.sums) or any(gradient.lifts) for gradient in outcome.gradients.values())


def lifted(outcome: Outcome, head: int | None, others: list[Outcome]) -> list[int]:
    """The channels that an outcome pushes up far harder than one of the others does."""
    if head is None or head not in outcome.gradients:
        return []
    ours = outcome.gradients[head].lifts
    theirs = [other.gradients[head].lifts if head in other.gradients else [0.0] * len(ours) for other in others]
    gains = [lift if lift > 4 * min(rest) + 1e-12 else 0 for lift, *rest in zip(ours, *theirs)]
    least = max(gains) / 10
    return [channel for channel, gain in enumerate(gains) if gain > least]


def targets_at(outcome: Outcome, loss: LossCall) -> set[float]:
    return {target for call in outcome.losses if call.key == loss.key for target in call.targets}


def loss_that_follows(first: Outcome, second: Outcome, kind: str) -> LossCall | None:
    """Of several, the one with the most outputs, and then the first."""
    calls = [call for call in first.losses if call.kind == kind]
    found = (call for call in calls if targets_at(first, call) != targets_at(second, call) and targets_at(second, call))
    return max(found, key=lambda call: call.outputs, default=None)


def _holds_the_lift(outcome: Outcome, head: int, channels: list[int]) -> bool:
    lifts = outcome.gradients[head].lifts
    return sum(lifts[channel] for channel in channels) > sum(lifts) / 2


def _head_with_two_classes(field: Field, first: Outcome, second: Outcome, distance: int) -> int | None:
    """The head on which each lifts channels of its own, in the same pattern. A class has one for each anchor."""
    for head in first.gradients:
        ours, theirs = lifted(first, head, [second]), lifted(second, head, [first])
        shifts = {b - a for a, b in zip(ours, theirs)}
        if len(ours) != len(theirs) or len(shifts) != 1:
            continue
        # Another box moves the gradient of a box head too, but leaves most of it spread over the other channels.
        is_whole = _holds_the_lift(first, head, ours) and _holds_the_lift(second, head, theirs)
        others_rest = not any(second.gradients[head].lifts[channel] for channel in ours)
        if field.kind != OBJECTS or is_whole or (shifts == {distance} and others_rest):
            return head
    return None


def _counts_at(outcome: Outcome, loss: LossCall) -> Counter[float]:
    total: Counter[float] = Counter()
    for call in outcome.losses:
        if call.key == loss.key:
            total.update({target: count for target, count in call.targets.items() if target != loss.ignore})
    return total


def _loss_with_two_classes(field: Field, first: Outcome, second: Outcome) -> LossCall | None:
    """The loss that gets one target for each value, beside at most a background. Of several, the widest."""
    for loss in sorted((call for call in first.losses if call.kind == CLASSES), key=lambda call: -call.outputs):
        ours, theirs = _counts_at(first, loss), _counts_at(second, loss)
        own, other = ours.keys() - theirs.keys(), theirs.keys() - ours.keys()
        if len(own) == len(other) == 1 and len(ours) <= 2:
            is_relabelled = ours[own.pop()] == theirs[other.pop()]  # and not matched anew
            if is_relabelled or field.kind != OBJECTS:
                return loss
    return None


def _head_that_differs(first: Outcome, second: Outcome) -> int | None:
    """Of several, the narrowest: a detector's box head has four channels where its class head has one."""
    differing = [head for head, gradient in first.gradients.items() if second.gradients.get(head) != gradient]
    return min(differing, key=lambda head: len(first.gradients[head].sums), default=None)


def _two_classes(field: Field, outcomes: dict[int, Outcome]) -> Proof | None:
    alive = sorted(value for value, outcome in outcomes.items() if is_alive(outcome))
    for low, high in itertools.combinations(alive, 2):
        first, second = outcomes[low], outcomes[high]
        head = _head_with_two_classes(field, first, second, high - low)
        loss = _loss_with_two_classes(field, first, second)
        if loss or head is not None:
            return Proof(TWO_CLASSES, field, (low, high), head, loss)
    return None


def _try_values(stand: Stand, field: Field) -> dict[int, Outcome]:
    """The outcomes of a few values, until they prove two classes or show that the field makes no difference."""
    seen = stand.glimpse.values(field)
    values = [*seen[:3], seen[0] + 1, seen[0] - 1, 1, 0]
    outcomes: dict[int, Outcome] = {}
    for value in list(dict.fromkeys(value for value in values if stand.can_hold(field, value)))[:_MOST_VALUES]:
        outcomes[value] = stand.with_label(field, value)
        same = [outcome.gradients == stand.as_it_is.gradients for outcome in outcomes.values()]
        is_idle = all(same) and len(same) >= (3 if field.is_named_like_labels or field.kind == MASKS else 2)
        if is_idle or _two_classes(field, outcomes):
            break
    return outcomes


def _one_output(stand: Stand, field: Field, outcomes: dict[int, Outcome]) -> Proof | None:
    seen = stand.glimpse.values(field)
    ordered = sorted(outcomes, key=lambda value: (value not in (0, 1), value not in seen, value))
    for pair in itertools.combinations(ordered, 2):
        first, second = (outcomes[value] for value in pair)
        head, loss = _head_that_differs(first, second), loss_that_follows(first, second, BINARY)
        if head is None or not (is_alive(first) and is_alive(second)):
            continue
        width = len(first.gradients[head].sums)
        if width > 1 and EACH not in field.path and any(width in shape[1:] for shape in stand.shapes(field)):
            return Proof(ONE_HOT, field, pair, head, loss)
        is_black_and_white = set(seen) <= _BLACK_AND_WHITE
        if (loss and (width == 1 or is_black_and_white) and field.kind in (LABELS, MASKS)) or (
            width == 1 and is_black_and_white and field.kind in (LABELS, MASKS) and EACH not in field.path
        ):
            return Proof(ONE_OUTPUT, field, pair, head, loss)
    return None


def _one_class(field: Field, outcomes: dict[int, Outcome]) -> Proof | None:
    """A detector of one class has no second class to compare with, only a background or a value that fails."""
    pairs = [(value, other) for value, other in itertools.permutations(sorted(outcomes), 2) if abs(value - other) == 1]
    pairs = [(value, other) for value, other in pairs if field.kind == OBJECTS and is_alive(outcomes[value])]
    for value, other in pairs:
        first, second = outcomes[value], outcomes[other]
        loss = None if second.failure else loss_that_follows(first, second, CLASSES)
        if loss and loss.outputs == 2 and len(_counts_at(second, loss)) < len(_counts_at(first, loss)):
            return Proof(ONE_CLASS, field, (value, other), _head_that_differs(first, second), loss)
    for value, other in pairs:
        head = _head_that_differs(outcomes[value], outcomes[other])
        if value in (0, 1) and other > value and lifted(outcomes[value], head, [outcomes[other]]):
            return Proof(ONE_CLASS, field, (value, other), head, None)
    return None


def prove_fields(stand: Stand) -> list[Proof]:
    """A proof for each field of the stand's batches that is a label."""
    tried: dict[Field, dict[int, Outcome]] = {}
    proofs: list[Proof] = []
    for field in itertools.filterfalse(stand.numbers_the_samples, stand.glimpse.fields):
        is_number = EACH in field.path and stand.shapes(field)[:1] == [()] and not field.is_named_like_labels
        if any(proof.field.path == field.path or is_number for proof in proofs):
            continue  # another column of the labels' rows, or a picture's size or id
        tried[field] = _try_values(stand, field)
        proofs += filter(None, [_two_classes(field, tried[field])])
    rest = {field: outcomes for field, outcomes in tried.items() if all(p.field.path != field.path for p in proofs)}
    if not proofs:
        proofs += itertools.islice(filter(None, (_one_class(field, outcomes) for field, outcomes in rest.items())), 1)
    return proofs + [proof for proof in (_one_output(stand, *tries) for tries in rest.items()) if proof]
