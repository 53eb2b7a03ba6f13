"""When two class names are the same name, mistyped."""

from __future__ import annotations

import re
from collections.abc import Iterable

_BACKGROUND = re.compile(
    r"[\W_]*(background|back_?ground|bg|none|void|ignored?|unlabell?ed|no[ _]?object)[\W_]*", re.IGNORECASE
)
_INDEXED_LETTERS = 64


def folded(name: str) -> str:
    """A name without case, spaces, or the byte order mark that an editor puts before a file's first name."""
    return re.sub(r"[\s\ufeff]+", "", name).casefold()


def is_background(name: str) -> bool:
    """Whether a name is one of the usual words for "nothing here"."""
    return bool(_BACKGROUND.fullmatch(name))


def is_near(first: str, second: str) -> bool:
    """Whether two names are equal once folded, or are one edit or one swap of neighbours apart."""
    short, long = sorted((folded(first), folded(second)), key=len)
    if short == long:
        return first != second
    if len(long) - len(short) > 1 or len(long) < 3:
        return False
    at = next((index for index, pair in enumerate(zip(short, long, strict=False)) if pair[0] != pair[1]), len(short))
    if len(short) < len(long):
        return short[at:] == long[at + 1 :]
    swapped = short[at : at + 2] == long[at : at + 2][::-1] and short[at + 2 :] == long[at + 2 :]
    return swapped or short[at + 1 :] == long[at + 1 :]


def _shortened(name: str) -> set[str]:
    """A name's beginning, whole and without each letter in turn. Two near names have one of these in common."""
    start = folded(name)[:_INDEXED_LETTERS]
    return {start[:at] + start[at + 1 :] for at in range(len(start) + 1)}


def near_names(names: Iterable[str], candidates: Iterable[str]) -> dict[str, list[str]]:
    """For each name that has any, the candidates that are near it, in their order. It does not try every pair.

    >>> near_names(["smoek", "rain"], ["fire", "smoke"])
    {'smoek': ['smoke']}
    """
    holders: dict[str, list[str]] = {}
    for name in names:
        for key in _shortened(name):
            holders.setdefault(key, []).append(name)
    found: dict[str, list[str]] = {}
    for candidate in candidates if holders else ():
        for name in {name for key in _shortened(candidate) for name in holders.get(key, ())}:
            if is_near(name, candidate):
                found.setdefault(name, []).append(candidate)
    return found


def is_misspelling(first: str, second: str) -> bool:
    """Whether two names are equal once folded, or have two neighbouring letters swapped.

    Other near names, such as `house` and `horse` or `speed_30` and `speed_03`, may both be real classes.
    """
    ours, theirs = folded(first), folded(second)
    differing = [one for one, other in zip(ours, theirs, strict=False) if one != other]
    return is_near(first, second) and sorted(ours) == sorted(theirs) and all(map(str.isalpha, differing))


def could_be_siblings(first: str, second: str) -> bool:
    """Whether real datasets use such names side by side: grade1 and grade2, type_a and type_b, cat and car."""
    if folded(first) == folded(second):
        return False
    stems = {
        re.sub(r"\d+|(?<![^\W_])[^\W_](?![^\W_])|(?<=[a-z])[A-Z]$", "", name).casefold() for name in (first, second)
    }
    return len(stems) == 1 or max(len(first), len(second)) <= 3
