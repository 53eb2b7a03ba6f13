"""What the model and its losses did since the record was last cleared."""

from __future__ import annotations

import contextlib
import math
from typing import Generator, NamedTuple

from .places import Place

CLASSES, BINARY = "classes", "binary"


class Gradient(NamedTuple):
    """The gradient that reached a head, for each of its channels."""

    sums: list[float]
    lifts: list[float]
    """The sum of its negative part: how hard the loss pushes the channel up."""


class LossCall(NamedTuple):
    """One call of a loss that torch provides."""

    kind: str
    site: Place | None
    """The line that called it, which tells it from other losses."""
    place: Place | None
    """The user's line that led to it."""
    outputs: int
    targets: dict[float, int]
    """How often each index occurs. Of a binary loss, only the lowest and the highest target."""
    ignore: int | None = None
    weights: int | None = None

    @property
    def key(self) -> tuple[object, ...]:
        return self.kind, self.site, self.outputs

    @property
    def misfits(self) -> list[float]:
        """The targets that the loss cannot take."""
        top = 1 if self.kind == BINARY else self.outputs - 1
        return [target for target in self.targets if target != self.ignore and not -1e-3 <= target <= top + 1e-3]

    def index_of(self, target: float) -> int:
        """A target as a whole number. One that misfits, however slightly, stays outside the range."""
        if target not in self.misfits:
            return round(target)
        return math.ceil(target) if target > 0 else math.floor(target)


class Record:
    """One process has one record."""

    def __init__(self) -> None:
        self.is_paused = False
        self.prediction: tuple[int, int] | None = None
        """A width and a channel. Layers of that width are made to predict that channel."""
        self.clear()

    def clear(self) -> None:
        self.layer_calls = 0
        self.wants_gradient = False
        self.predicted_without_loss = False
        """A layer ran without gradients, and no loss was called before the model was next trained."""
        self.gradients: dict[int, Gradient] = {}
        self.losses: list[LossCall] = []

    @contextlib.contextmanager
    def paused(self) -> Generator[None, None, None]:
        """While samples are loaded, torch is as it always is."""
        before, self.is_paused = self.is_paused, True
        try:
            yield
        finally:
            self.is_paused = before


RECORD = Record()
