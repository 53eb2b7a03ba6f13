"""Which class the confident predictions on each class's objects have, and whether that is more than a weak model."""

from __future__ import annotations

import math
from collections import Counter
from typing import NamedTuple

from ..census import Id
from .boxes import Box, Boxes

_OVERLAP, _MOSTLY, _CHANCE = 0.5, 0.75, 0.01
_FEWEST_LINKED, _FEWEST_ALONE = 2, 8
_MOST_PAIRS = 3_000_000


class Swap(NamedTuple):
    """A class whose objects are predicted under another id: `taken` of the `found` ones."""

    true: Id
    predicted: Id
    taken: int
    found: int


def _overlap(one: Box, other: Box) -> float:
    width = min(one.right, other.right) - max(one.left, other.left)
    height = min(one.bottom, other.bottom) - max(one.top, other.top)
    if not (width > 0 and height > 0):
        return 0
    union = sum((box.right - box.left) * (box.bottom - box.top) for box in (one, other)) - width * height
    return width * height / union if union > 0 else 0


class Overlaps:
    """For each object that was found, its class and that of the most confident box on it."""

    def __init__(self, truth: Boxes, predicted: Boxes) -> None:
        self.pairs: Counter[tuple[Id, Id]] = Counter()
        budget = _MOST_PAIRS
        for image, objects in truth.items():
            boxes = sorted(predicted[image], key=lambda box: -box.score)[:300]
            for real in objects[: max(budget // len(boxes), 0)]:
                if best := next((box for box in boxes if _overlap(real, box) > _OVERLAP), None):
                    self.pairs[real.label, best.label] += 1
            budget -= len(objects) * len(boxes)
        self._true, self._predicted = Counter[Id](), Counter[Id]()
        for (true, guess), count in self.pairs.items():
            self._true[true] += count
            self._predicted[guess] += count
        self.total = self.pairs.total()

    @property
    def mostly_agree(self) -> bool:
        return 2 * sum(count for (true, guess), count in self.pairs.items() if true == guess) > self.total

    def _log_chance(self, swap: Swap) -> float:
        """A bound on how often a model that guesses, as often as this one says each class, would be so consistent."""
        share, seen = self._predicted[swap.predicted] / self.total, swap.taken / swap.found
        if seen <= share:
            return 0
        rest = (1 - seen) * math.log((1 - seen) / (1 - share)) if seen < 1 else 0
        choices = math.log(max(len(self._predicted) - 1, 1))
        return min(choices - swap.found * (seen * math.log(seen / share) + rest), 0)

    def _consistent(self) -> list[Swap]:
        """Most of one class goes to an id, little else does, and that id's own objects do not."""
        return [
            Swap(true, guess, count, self._true[true])
            for (true, guess), count in self.pairs.items()
            if true != guess
            and count >= max(_MOSTLY * max(self._true[true], self._predicted[guess]), _FEWEST_LINKED)
            and 2 * self.pairs[guess, guess] <= self._true[guess]
        ]

    def swaps(self) -> list[Swap]:
        """A wrong numbering moves classes onto each other. One class alone may just resemble another, so needs more."""
        found = self._consistent()
        sources, goals = {swap.true for swap in found}, {swap.predicted for swap in found}
        linked = {swap for swap in found if swap.predicted in sources or swap.true in goals}
        limit = math.log(_CHANCE)
        are_linked_sure = sum(map(self._log_chance, linked)) < limit
        return [
            swap
            for swap in found
            if (are_linked_sure if swap in linked else swap.taken >= _FEWEST_ALONE and self._log_chance(swap) < limit)
        ]
