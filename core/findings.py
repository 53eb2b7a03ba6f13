"""What a rule reports."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Flag, auto
from typing import Literal

from .changes import Repair
from .workspace.location import Location

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


class Trust(Flag):
    """What later rules build on. A finding that spoils one of these suppresses its own consequences."""

    NOTHING = 0
    NAMES = auto()
    IDS = auto()
    COVERAGE = auto()  # every id has a name
    COUNTS = auto()
    SPLITS = auto()  # the other splits have the names that the user meant


@dataclass(frozen=True)
class Finding:
    """A fault or a note. `message` says what is wrong; `details` say where, what training would do, and what next."""

    severity: Severity
    message: str
    details: Sequence[str] = ()
    locations: Sequence[Location] = ()
    repairs: Sequence[Repair] = ()
    """Alternatives, best first. None is offered until it has been tried."""
    subject: str = ""
    """Tells findings of one rule apart, before and after a repair."""
    spoils: Trust = Trust.NOTHING
    accounts_for: Sequence[object] = ()
    """Label sources that cannot be read because of this fault, which is then not a failure."""
    rule: str = ""

    @property
    def identity(self) -> tuple[str, str]:
        return self.rule, self.subject
