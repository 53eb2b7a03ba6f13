"""Finds the fields that are labels. A field is one if its value decides which output the loss pushes up."""

from __future__ import annotations

import itertools
from typing import NamedTuple

from .fields import EACH, LABELS, MASKS, Field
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


def _head_with_two_classes(first: Outcome, second: Outcome) -> int | None:
    """The head on which each lifts channels of its own, in the same pattern. A class has one for each anchor."""
    for head in first.gradients:
        ours, theirs = lifted(first, head, [second]), lifted(second, head, [first])
        if len(ours) == len(theirs) and len({a - b for a, b in zip(ours, theirs)}) == 1:
            return head
    return None


def _head_that_differs(first: Outcome, second: Outcome) -> int | None:
    """Of several, the narrowest: a detector's box head has four channels where its class head has one."""
    differing = [head for head, gradient in first.gradients.items() if second.gradients.get(head) != gradient]
    return min(differing, key=lambda head: len(first.gradients[head].sums), default=None)


def _two_classes(field: Field, outcomes: dict[int, Outcome]) -> Proof | None:
    alive = sorted(value for value, outcome in outcomes.items() if is_alive(outcome))
    for pair in itertools.combinations(alive, 2):
        first, second = (outcomes[value] for value in pair)
        head, loss = _head_with_two_classes(first, second), loss_that_follows(first, second, CLASSES)
        if loss:
            ours, theirs = (targets_at(outcome, loss) - {loss.ignore} for outcome in (first, second))
            if ours - theirs and theirs - ours:
                return Proof(TWO_CLASSES, field, pair, head, loss)
        elif head is not None:
            return Proof(TWO_CLASSES, field, pair, head, None)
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
    for value, other in itertools.permutations(sorted(outcomes), 2):
        first, second = outcomes[value], outcomes[other]
        if field.kind in (LABELS, MASKS) or abs(value - other) != 1 or not is_alive(first):
            continue
        loss, head = loss_that_follows(first, second, CLASSES), _head_that_differs(first, second)
        if loss and not second.failure and targets_at(first, loss) > targets_at(second, loss):
            return Proof(ONE_CLASS, field, (value, other), head, loss)
        has_class_loss = any(call.kind == CLASSES for call in first.losses)
        if not has_class_loss and other > value and lifted(first, head, [second]):
            return Proof(ONE_CLASS, field, (value, other), head, None)
    return None


def prove_fields(stand: Stand) -> list[Proof]:
    """A proof for each field of the stand's batches that is a label."""
    tried: dict[Field, dict[int, Outcome]] = {}
    proofs: list[Proof] = []
    for field in stand.glimpse.fields:
        is_number = EACH in field.path and stand.shapes(field)[:1] == [()] and not field.is_named_like_labels
        if any(proof.field.path == field.path or is_number for proof in proofs):
            continue  # another column of the labels' rows, or a picture's size or id
        tried[field] = _try_values(stand, field)
        proofs += filter(None, [_two_classes(field, tried[field])])
    rest = {field: outcomes for field, outcomes in tried.items() if all(p.field.path != field.path for p in proofs)}
    if not proofs:
        proofs += itertools.islice(filter(None, (_one_class(field, outcomes) for field, outcomes in rest.items())), 1)
    return proofs + [proof for proof in (_one_output(stand, *tries) for tries in rest.items()) if proof]
