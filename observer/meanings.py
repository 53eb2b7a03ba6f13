"""What the loss makes of each value of a label field, as the probes show it."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from typing import Callable

from .fields import MASKS, OBJECTS, Field
from .places import Failure
from .probes import Outcome
from .proof import ONE_CLASS, ONE_OUTPUT, Proof, is_alive, lifted, targets_at
from .recording import LossCall
from .stand import Stand

CLASS, CRASH, SWALLOWED, BACKGROUND, IGNORED = "class", "crash", "swallowed", "background", "ignored"
WRAPPED, CLAMPED, NO_OUTPUT, NOT_BINARY, UNKNOWN = "wrapped", "clamped", "no-output", "not-binary", "unknown"
_SECONDS_FOR_EVERY_VALUE = 10
_ALWAYS_PROBED = 8


@dataclass(frozen=True)
class Meaning:
    """What becomes of one value. `index` is None where it would not be known or would not matter."""

    kind: str
    index: int | None = None
    failure: Failure | None = None


def misfit_in(outcome: Outcome, loss: LossCall | None) -> int | None:
    """A target that this loss was given, and cannot take."""
    calls = (call for call in outcome.losses if loss and call.key == loss.key)
    return next((call.index_of(target) for call in calls for target in call.misfits), None)


def failure_with(stand: Stand, field: Field, value: int, sound: int) -> Meaning | None:
    """The crash that a value causes. A batch of nothing but ignored labels may fail where a real one would not."""
    reference, alone = stand.with_label(field, sound), stand.with_label(field, value)
    if not (alone.failure or (alone.late_failure and not reference.late_failure)):
        return None
    mixed = stand.with_label(field, value, other=sound)
    if not (mixed.failure or (mixed.late_failure and not reference.late_failure)):
        return None
    return Meaning(SWALLOWED if mixed.is_swallowed else CRASH, None, mixed.failure or mixed.late_failure)


def meanings_of(values: list[int], meaning_of: Callable[[int], Meaning]) -> tuple[dict[int, Meaning], int]:
    """The meaning of each value, and how many of them were not probed.

    With many classes, those between two values that are treated alike are taken to be treated so too.
    """
    deadline = time.monotonic() + _SECONDS_FOR_EVERY_VALUE
    found: dict[int, Meaning] = {}
    from_both_ends = sorted(range(len(values)), key=lambda at: min(at, len(values) - 1 - at))
    for number, at in enumerate(from_both_ends):
        if number < _ALWAYS_PROBED or time.monotonic() < deadline or values[at] == 255:
            found[values[at]] = meaning_of(values[at])
    known = [at for at, value in enumerate(values) if value in found]
    stretches, inferred = list(zip(known, known[1:])), 0
    while stretches:
        low, high = stretches.pop()
        first, last = (_relative(values[at], found[values[at]]) for at in (low, high))
        if first == last and (first[0] == CLASS or values[low] * values[high] > 0):
            for value in values[low + 1 : high]:
                found[value] = replace(found[values[low]], index=None if first[1] is None else value + first[1])
            inferred += high - low - 1
        elif high - low > 1:
            middle = (low + high) // 2
            found[values[middle]] = meaning_of(values[middle])
            stretches += [(low, middle), (middle, high)]
    return found, inferred


def _relative(value: int, meaning: Meaning) -> tuple[str, int | None]:
    return meaning.kind, None if meaning.index is None else meaning.index - value


class Head:
    """The head that a proved field trains: how many classes it has, and which of them each value is."""

    def __init__(self, stand: Stand, proof: Proof) -> None:
        self.stand, self.proof, self.field, self.loss = stand, proof, proof.field, proof.loss
        self._pair = [self._outcome(value) for value in proof.pair]
        self.classes = proof.pair[:1] if proof.kind == ONE_CLASS else proof.pair
        """Values that are known to be classes."""
        self.is_binary = proof.kind == ONE_OUTPUT
        self.width = len(self._pair[0].gradients[proof.head].sums) if proof.head is not None else 0
        self.ignore = self.loss.ignore if self.loss else None
        self.size, self.background = self.width, "none"
        self._common: set[float] = set()
        """The targets that the loss gets whatever the labels are."""
        self._first_channel, self._stride = 0, 1
        if self.is_binary:
            self.size = 1
        elif self.loss:
            self._common = targets_at(self._pair[0], self.loss) & targets_at(self._pair[1], self.loss)
            self._measure_by_loss(self.loss.outputs)
        elif self.field.kind == OBJECTS:
            self._measure_by_channels()
        offsets = {
            index - value for value, index in zip(self.classes, map(self._index, self.classes)) if index is not None
        }
        self.offset = offsets.pop() if len(offsets) == 1 else None
        """What is added to a value to give its index, if it is as simple as that."""

    def _outcome(self, value: int) -> Outcome:
        return self.stand.with_label(self.field, value)

    def _measure_by_loss(self, outputs: int) -> None:
        self.size = outputs
        if self.field.kind == OBJECTS and 0 in self._common:
            self.background = "first"
        elif self.field.kind == OBJECTS and outputs - 1 in self._common:
            self.size, self.background = outputs - 1, "after-last"

    def _channel(self, value: int) -> int | None:
        outcome = self._outcome(value)
        return None if outcome.failure else min(lifted(outcome, self.proof.head, self._pair), default=None)

    def _measure_by_channels(self) -> None:
        """A detector's head may hold its classes once for each anchor, so they are counted by trying values."""
        low, high = self.classes[0], self.classes[-1]
        start, end = self._channel(low) or 0, self._channel(high) or 0
        self._stride = (end - start) // (high - low) if high > low else 1
        if self._stride <= 0 or end - start != self._stride * (high - low):
            self._stride = 1
            return

        def is_in_line(value: int) -> bool:
            return (
                self.stand.can_hold(self.field, value) and self._channel(value) == start + (value - low) * self._stride
            )

        lowest = next(value for value in (0, 1, low) if value == low or (value < low and is_in_line(value)))
        beyond = lowest + self.width
        while beyond - high > 1:
            middle = min((high + beyond) // 2, 2 * high + 1)
            high, beyond = (middle, beyond) if is_in_line(middle) else (high, middle)
        self.size, self._first_channel = high - lowest + 1, start + (lowest - low) * self._stride

    def _index(self, value: int) -> int | None:
        """The output that a value pushes up, or the target that torch's loss gets for it."""
        outcome = self._outcome(value)
        if self.loss and self.is_binary:
            return round(max(targets_at(outcome, self.loss), key=abs, default=0))
        if self.loss:
            own = targets_at(outcome, self.loss) - self._common - {self.ignore}
            return int(own.pop()) if len(own) == 1 else None
        if self.is_binary:
            return int(value != 0)
        channel = self._channel(value)
        return None if channel is None else (channel - self._first_channel) // self._stride

    def _outside(self, value: int) -> int | None:
        """The index that a value would have, if that is none of the head's."""
        index = None if self.offset is None else value + self.offset
        return None if index in range(max(self.size, 2 * self.is_binary)) else index

    def _is_like(self, value: int, other: int) -> bool:
        return (
            self.stand.can_hold(self.field, other) and self._outcome(value).gradients == self._outcome(other).gradients
        )

    def meaning(self, value: int) -> Meaning:
        outcome = self._outcome(value)
        if outcome.is_lost:
            return Meaning(UNKNOWN)
        misfit = misfit_in(outcome, self.loss)
        failure = failure_with(self.stand, self.field, value, self.classes[0])
        if failure:
            return replace(failure, index=self._outside(value) if misfit is None else misfit)
        if misfit is not None and self.is_binary:
            return Meaning(NOT_BINARY, misfit)
        if not outcome.has_stepped or not is_alive(outcome):
            return self._without_gradient(value)
        if self.is_binary:
            return self._binary(value)
        index = self._index(value)
        return self._without_output(value) if index is None else self._with_output(value, index)

    def _without_gradient(self, value: int) -> Meaning:
        """A loss that takes its negatives in proportion to its positives learns nothing from background alone."""
        if self.background == "first" and self.offset is not None and value + self.offset == 0 != self.ignore:
            return Meaning(BACKGROUND, 0)
        if self.offset is not None and self._outside(value) is None and self._is_learnt_beside_a_class(value):
            return Meaning(CLASS, value + self.offset)
        is_named = self.loss and self.ignore in targets_at(self._outcome(value), self.loss)
        return Meaning(IGNORED, self.ignore if is_named else self._outside(value))

    def _is_learnt_beside_a_class(self, value: int) -> bool:
        mixed = self.stand.with_label(self.field, value, other=self.classes[0])
        return bool(lifted(mixed, self.proof.head, [self._outcome(self.classes[0])]))

    def _binary(self, value: int) -> Meaning:
        """A hand-written loss shows no target, so only a value that it treats like 0 or 1 is understood."""
        is_understood = self.loss or value in (0, 1) or self._is_like(value, 1)
        return Meaning(CLASS, self._index(value)) if is_understood else Meaning(UNKNOWN)

    def _absurd(self) -> int:
        return 113 if self.width < 100 else self.width + 13

    def _without_output(self, value: int) -> Meaning:
        outside = self._outside(value)
        if self.field.kind == OBJECTS:
            is_first = self.background == "first" and value + (self.offset or 0) == 0
            is_marker = self.loss and self.ignore in targets_at(self._outcome(value), self.loss) - self._common
            return Meaning(IGNORED, self.ignore) if is_marker else Meaning(BACKGROUND, 0 if is_first else outside)
        if self.loss and targets_at(self._outcome(value), self.loss) <= {self.ignore}:
            return Meaning(IGNORED, self.ignore)  # a second loss, such as Dice, still gave a gradient
        # One sigmoid for each class, and 0 for none of them, is a sound design.
        if value == 0 or (self.field.kind == MASKS and outside is None and self.offset is not None):
            return Meaning(CLASS, None if outside is not None else value + (self.offset or 0))
        return Meaning(NO_OUTPUT, outside)

    def _with_output(self, value: int, index: int) -> Meaning:
        """A value that is out of line may still push an output up: it wraps, is clamped, or matches nothing."""
        if self.offset is None or index == value + self.offset:
            return Meaning(CLASS, index)
        if index == value + self.offset + self.size:
            return Meaning(WRAPPED, value + self.offset)
        is_like_absurd = self._outside(value) is not None and self._is_like(value, self._absurd())
        if is_like_absurd and not self.loss and not self._is_like(value, index - self.offset):
            return self._without_output(value)
        is_clamped = is_like_absurd and self.size > 2  # with two outputs, it is a threshold
        return Meaning(CLAMPED, self._outside(value)) if is_clamped else Meaning(CLASS, index)
