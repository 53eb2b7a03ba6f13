"""What one piece of evidence means."""

from __future__ import annotations

from enum import Enum, IntEnum
from typing import NamedTuple


class Suspect(Enum):
    """What a message points to: the class indices, something else, or nothing in particular."""

    CLASSES = "classes"
    OTHER = "other"
    UNKNOWN = "unknown"


class Rank(IntEnum):
    """Which message is the evidence when a log has several: the lowest."""

    KERNEL = 0
    FATAL = 1
    WARNING = 2
    ECHO = 3
    SYMPTOM = 4
    LIBRARY = 5
    HINT = 6
    HARMLESS = 7


CLASSES, OTHER, UNKNOWN = Suspect.CLASSES, Suspect.OTHER, Suspect.UNKNOWN


class Diagnosis(NamedTuple):
    """What a message or a symptom means. `quotes` are lines of the log, and `reasons` say how to read them."""

    rank: Rank
    suspect: Suspect
    meaning: str
    quotes: tuple[str, ...] = ()
    reasons: tuple[str, ...] = ()
    advice: str = ""

    def because(self, *reasons: str) -> Diagnosis:
        return self._replace(reasons=(*self.reasons, *reasons))

    def blaming(self, suspect: Suspect, meaning: str, advice: str = "") -> Diagnosis:
        return self._replace(suspect=suspect, meaning=meaning, advice=advice)
