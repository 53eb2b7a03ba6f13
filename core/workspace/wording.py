"""Small pieces of English that messages share."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..census import LabelSource, Tally

_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Names and paths come from the user's files, and must not be able to drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], text)


def counted(count: int, noun: str) -> str:
    plural = noun + "es" if noun.endswith(("s", "x")) else noun[:-1] + "ies" if noun.endswith("ry") else noun + "s"
    return f"{count:,} {noun if count == 1 else plural}"


def listed(items: Iterable[object], most: int = 6) -> str:
    """ "a, b and c", or "a, b and 7 more"."""
    words = list(dict.fromkeys(map(str, items)))
    if len(words) > most + 1:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]])) or "none"


def quoted(items: Iterable[object], most: int = 6) -> str:
    return listed(map(repr, items), most)


def found_in(tally: Tally, source: LabelSource) -> str:
    """The first few places, and how many more there are."""
    more = tally.holders - len(tally.places)
    places = ", ".join(map(str, tally.places))
    if len({place.path for place in tally.places}) == 1 and tally.places[0].item:
        places = f"{listed(place.item for place in tally.places)} of {tally.places[0].locate()}"
    return f"{places} (and {counted(more, 'more ' + source.holder_noun)})" if more > 0 else places
