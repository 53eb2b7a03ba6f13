"""What one piece of evidence means."""

from __future__ import annotations

from typing import NamedTuple

from .signatures import Rank, Suspect


class Diagnosis(NamedTuple):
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
