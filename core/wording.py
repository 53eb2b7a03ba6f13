"""Small pieces of English that messages share."""

from __future__ import annotations

from collections.abc import Iterable

from .census import LabelSource, Tally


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
