"""A known message, its sighting in a log, and the scene around it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from .diagnosis import Diagnosis, Rank, Suspect
from .tracebacks import Placed, StackFrame


@dataclass(frozen=True)
class Signature:
    """A message that `adapt explain` knows, and what it implies.

    A fragment is written as the message prints it: "Target {label} is out of bounds". `{name}` stands for a number, and
    `{name...}` for a short stretch of any text. Case, spaces, quotes and underscores do not count: pastes lose them.
    """

    name: str
    rank: Rank
    suspect: Suspect
    fragments: tuple[str, ...]
    meaning: str
    advice: str = ""
    within: str | None = None
    """A pattern that the traceback must show, for a message that means nothing elsewhere."""
    only_if: Callable[[Sighting], bool] | None = None
    """Tells it from the many other failures that end in so common a message."""
    refine: Callable[[Diagnosis, Scene], Diagnosis] | None = None
    """Sharpens the diagnosis by the message's numbers and by what surrounds it."""
    is_telling: bool = True
    """Whether the message shows that its framework is in use."""
    is_echo: bool = False
    """Whether a failed GPU kernel causes it, at some later call."""
    aside: str = ""
    """A fault of classes that it shows, to be mentioned even when something else ended the run."""


@dataclass(frozen=True)
class Sighting:
    """The first place where a log has a known message. `values` are what stood in the fragment's holes."""

    signature: Signature
    position: tuple[int, int]
    message: str
    quote: str
    values: dict[str, str]
    before: str
    after: str

    def number(self, name: str) -> int | None:
        return int(self.values[name].split(".")[0]) if name in self.values else None


class IndexHints(NamedTuple):
    """What a framework adds to an index error that torch raised in its code."""

    class_weight_advice: str = ""
    """The next step, if an ignore value was looked up in the class weights."""
    gather_reason: str = ""
    """Set if its only `gather` is by label."""
    unplaced_reason: str = ""
    """Set if a label is the likely cause when nothing places the error."""


class Scene(NamedTuple):
    """A sighting with its traceback, and the framework that the log comes from."""

    seen: Sighting
    frames: list[StackFrame]
    placed: Placed | None
    framework: str | None
    hints: IndexHints

    def diagnose(self) -> Diagnosis:
        signature = self.seen.signature
        found = Diagnosis(
            signature.rank, signature.suspect, signature.meaning, (self.seen.quote,), (), signature.advice
        )
        return signature.refine(found, self) if signature.refine else found
