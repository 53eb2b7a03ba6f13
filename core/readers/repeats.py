"""Finding the ids that occur twice among millions, in eight bytes for each."""

from __future__ import annotations

from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

_AT_ONCE = 100_000
_BEYOND = 2**63


class Repeats:
    """Takes ids piece by piece. Those that are no 64-bit whole numbers are compared by their hashes."""

    def __init__(self) -> None:
        self._pieces: list[array[int]] = []
        self._are_rising = True

    def add(self, ids: Sequence[Any]) -> None:
        try:
            piece = array("q", numbers := sorted(ids))
        except (TypeError, OverflowError):
            piece = array("q", numbers := sorted(hash(repr(given)) for given in ids if given is not None))
        if piece:
            # Most tools number their annotations as they go, and then no piece need be compared with another.
            follows = not self._pieces or self._pieces[-1][-1] < piece[0]
            self._are_rising = self._are_rising and follows and len(set(numbers)) == len(numbers)
            self._pieces.append(piece)

    def _ranges(self) -> Iterator[list[int]]:
        """All ids, a range of values at a time."""
        step = _AT_ONCE // 100
        bounds = sorted(chain.from_iterable(piece[::step] for piece in self._pieces))[100::100]
        for low, high in pairwise([-_BEYOND, *bounds, _BEYOND]):
            parts = (piece[bisect_left(piece, low) : bisect_left(piece, high)] for piece in self._pieces)
            yield list(chain.from_iterable(parts))

    def surplus(self) -> tuple[int, int | None]:
        """How many ids are copies of another, and the first of them."""
        total, first = 0, None
        for ids in () if self._are_rising else self._ranges():
            if copies := len(ids) - len(set(ids)):
                total += copies
                first = next(given for given, times in Counter(ids).items() if times > 1) if first is None else first
        return total, first
