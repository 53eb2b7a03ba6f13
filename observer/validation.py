"""What a loop without a backward pass makes of each label value.

Such a loop may number its labels otherwise than training does, and often calls no loss. So the model is made to
predict one class and then another: a score is whatever is the same for two right answers, and another for two wrong.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Mapping

from .fields import OBJECTS, Field
from .meanings import BACKGROUND, CLASS, IGNORED, NO_OUTPUT, UNKNOWN, Head, Meaning, failure_with, misfit_in
from .proof import loss_that_follows, targets_at
from .recording import BINARY, CLASSES, LossCall
from .stand import USUAL_VOIDS, Stand


class Scoring:
    """One validation loop's reading of the field that corresponds to a head's."""

    def __init__(self, head: Head, stand: Stand | None, field: Field) -> None:
        self._head, self._field = head, field
        self._stand = stand if stand and stand.as_it_is.layer_calls and not stand.as_it_is.failure else None
        self._loss: LossCall | None = None
        self._scores: list[object] = []
        self._right: tuple[int, int] = (head.classes[0], 0)
        """A value, and the output that is scored as right for it."""
        self.shift = 0
        """What must be added to a value here to give the value that training has for the same output."""
        if self._stand and field.kind != OBJECTS:
            self._find_scores(self._stand)
        if self._stand and len(head.classes) == 2 and (head.loss or field.kind != OBJECTS):
            first, second = (self._stand.with_label(field, value) for value in head.classes)
            self._loss = loss_that_follows(first, second, BINARY if head.is_binary else CLASSES)

    @property
    def is_proved(self) -> bool:
        return bool(self._scores or self._loss)

    def _numbers(self, stand: Stand, value: int, output: int, other: int | None = None) -> Mapping[object, float]:
        return stand.with_label(self._field, value, other, (self._head.width, output)).numbers

    def _find_scores(self, stand: Stand) -> None:
        head = self._head
        outputs = [head.meaning(value).index or 0 for value in head.classes]
        if len(set(outputs)) < 2 or head.width != head.size:
            return
        for shift in dict.fromkeys([0, -(head.offset or 0), -1, 1]) if head.offset is not None else [0]:
            first, second = values = [value - shift for value in head.classes]
            if not all(stand.can_hold(self._field, value) for value in values):
                continue
            hit, other_hit = self._numbers(stand, first, outputs[0]), self._numbers(stand, second, outputs[1])
            miss, other_miss = self._numbers(stand, first, outputs[1]), self._numbers(stand, second, outputs[0])
            steady = (key for key in hit if key in miss and hit[key] == other_hit.get(key))
            self._scores = [key for key in steady if hit[key] != miss[key] == other_miss.get(key)]
            if self._scores:
                self.shift, self._right = shift, (first, outputs[0])
                return

    def _is_left_out(self, stand: Stand, value: int) -> bool:
        """Whether right answers still score in full when half of the labels have this value."""
        right, output = self._right
        full, half = self._numbers(stand, right, output), self._numbers(stand, value, output, other=right)
        kept = [half.get(key) == full[key] for key in self._scores]
        shares = [is_kept for key, is_kept in zip(self._scores, kept) if full[key] in (1, 100)]
        # A void is often masked out only after the comparison. Any other value must be missing from every share.
        return any(kept) and (value in USUAL_VOIDS or all(shares))

    def _targets(self, stand: Stand, loss: LossCall, value: int) -> set[float]:
        """What the loss gets for a value. Mined negatives reach it only beside positives."""
        alone = targets_at(stand.with_label(self._field, value), loss) - {loss.ignore}
        if alone:
            return alone
        sound = self._right[0]
        mixed, plain = stand.with_label(self._field, value, other=sound), stand.with_label(self._field, sound)
        return targets_at(mixed, loss) - targets_at(plain, loss) - {loss.ignore}

    def meaning(self, value: int) -> Meaning:
        stand, trained = self._stand, self._head.meaning(value + self.shift)
        if stand is None:
            return self._unscored(value, trained)
        outcome, sound = stand.with_label(self._field, value), self._right[0]
        failure = not stand.with_label(self._field, sound).failure and failure_with(stand, self._field, value, sound)
        if failure:
            misfit, index = misfit_in(outcome, self._loss), None if trained.kind == CLASS else trained.index
            return replace(failure, index=index if misfit is None else misfit)
        if self._loss and not self._scores and not self._head.is_binary and self._field.kind != OBJECTS:
            targets = self._targets(stand, self._loss, value)
            return Meaning(CLASS, int(targets.pop())) if len(targets) == 1 else Meaning(IGNORED, self._loss.ignore)
        if trained.kind not in (CLASS, IGNORED) and self._scores and self._is_left_out(stand, value):
            return Meaning(IGNORED)
        return self._unscored(value, trained)

    def _unscored(self, value: int, trained: Meaning) -> Meaning:
        """What training says of a value that does not stop this loop."""
        if trained.kind in (CLASS, IGNORED, BACKGROUND, UNKNOWN):
            return trained
        if value in USUAL_VOIDS and not self._scores:
            return Meaning(IGNORED) if self._stand else Meaning(UNKNOWN)
        return Meaning(NO_OUTPUT, trained.index)
