"""The set-up of a PyTorch script, with what the rules for such scripts need."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ....core.census import LabelSource
from ....core.space import Count, Setup, Split
from ....core.workspace.source import Span
from ..labels.routes import Route
from .libraries.losses import TiedCount
from .libraries.scores import Width

if TYPE_CHECKING:
    from .kept_names import Expectation
    from .splits import Failure


@dataclass(frozen=True)
class Order:
    """The script's own belief about which class each index is. `is_assigned` if it sets `class_to_idx` to it."""

    names: tuple[str, ...]
    variable: str
    span: Span | None
    is_assigned: bool = False


@dataclass
class TorchSetup(Setup):
    """A plain PyTorch set-up, with what its own rules need."""

    widths: list[tuple[Width, Count]] = field(default_factory=list[tuple[Width, Count]])
    routes: list[tuple[Route, Split]] = field(default_factory=list[tuple[Route, Split]])
    failures: list[Failure] = field(default_factory=list["Failure"])
    parsed_at: dict[LabelSource, Span] = field(default_factory=dict[LabelSource, Span])
    """Where the script calls `int` on the text of a cell."""
    encodings: list[TiedCount] = field(default_factory=list[TiedCount])
    """Each call of `one_hot`."""
    measured: list[TiedCount] = field(default_factory=list[TiedCount])
    """Each metric that is given labels."""
    conflicts: list[TiedCount] = field(default_factory=list[TiedCount])
    """The counts outside the model that differ from the head whose scores they get."""
    orders: list[Order] = field(default_factory=list[Order])
    index_read_at: Span | None = None
    """Where a predicted index is taken as a number, if it is never looked up in a list."""
    stated_count: Count | None = None
    """What the model is told that there are, where no head was found."""
    expectations: Callable[[], list[Expectation]] = list
    """Looks for the project's own lists of class names."""

    @property
    def num_classes(self) -> int | None:
        return self.stated_count.size if self.stated_count else super().num_classes
