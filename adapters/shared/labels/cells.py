"""The value that a script gets for a table's cell: from `csv` its text, from pandas one of its column's type."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from ....core.census import Census, Id
from ....core.readers.table import cell_value, other_spellings

MISSING = math.nan
"""The one NaN that routes give, so that a dict can find it."""
MISSING_WORDS = frozenset(
    {"", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN", "<NA>", "N/A", "NA"}
    | {"NULL", "NaN", "None", "n/a", "nan", "null"}
)
"""What pandas reads as a missing value. Before 2.0, "None" was a word like any other."""
_TRUTHS = {"true": True, "false": False}


class Pandas:
    """The pandas that training would import, as far as a reading knows it."""

    version: tuple[int, ...] | None = None


def is_missing(value: object) -> bool:
    """Whether pandas takes a value for a missing one."""
    return value is None or (isinstance(value, float) and math.isnan(value))


@dataclass(frozen=True)
class Typing:
    """How a table's cells become values. By default they stay text."""

    missing: frozenset[str] = frozenset()
    infers: bool = False
    text_columns: frozenset[object] = frozenset()


def _spelling_of(census: Census) -> dict[Id, str]:
    """The text of each number that is never written in its plainest form."""
    groups: dict[Id, dict[str, int]] = {}
    for text, tally in other_spellings(census).items():
        groups.setdefault(cell_value(text), {})[text] = tally.count
    return {raw: next(iter(group)) for raw, group in groups.items() if sum(group.values()) == census.ids[raw].count}


def _inferred(census: Census, missing: frozenset[str]) -> Callable[[Id], object] | None:
    """The conversion for a column of numbers or of truth values. One word makes a whole column text."""
    words = [raw for raw in census.ids if isinstance(raw, str) and raw not in missing]
    if not words:
        is_whole = all(type(raw) is int for raw in census.ids) and not any("." in s for s in other_spellings(census))
        return lambda raw: cell_value(str(raw)) if is_whole else float(str(raw))
    if all(str(raw).lower() in _TRUTHS for raw in census.ids if raw not in missing):
        return lambda raw: _TRUTHS[str(raw).lower()]
    return None


def loader_of(typing: Typing, key: object, census_of_column: Callable[[], Census | None]) -> Callable[[Id], object]:
    """The function from a cell's id to its value. The whole column is scanned when it is first called."""

    @cache
    def conversion() -> Callable[[Id], object]:
        census = census_of_column() or Census()
        inferred = _inferred(census, typing.missing) if typing.infers and key not in typing.text_columns else None
        spelling = _spelling_of(census)
        return inferred or (lambda raw: spelling.get(raw, str(raw)))

    return lambda raw: MISSING if raw in typing.missing else conversion()(raw)
