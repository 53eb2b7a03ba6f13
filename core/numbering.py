"""The steps by which a framework turns the id in a file into the index that the loss sees."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from .census import Category, Census, Id

Convert = Callable[[Id], Id]
"""Gives None for a label that is dropped."""


class Step:
    """One thing that a loader does to every label. Subclasses are frozen dataclasses."""

    def converter(self, census: Census) -> Convert:
        """The step as a function, for the files that `census` describes."""
        raise NotImplementedError


@dataclass(frozen=True)
class CastToByte(Step):
    """A cast to uint8: 257 becomes 1, -1 becomes 255, and 1.7 becomes 1."""

    def converter(self, census: Census) -> Convert:
        return lambda value: int(value) % 256 if isinstance(value, int | float) and math.isfinite(value) else 0


@dataclass(frozen=True)
class DropZero(Step):
    """The switch for labels whose 0 means "no data". When active, 0 becomes `void`, which stays; the rest lose 1."""

    active: bool
    void: int = 255

    def converter(self, census: Census) -> Convert:
        def convert(value: Id) -> Id:
            if not self.active or not isinstance(value, int):
                return value
            return self.void if value in (0, self.void) else value - 1

        return convert


@dataclass(frozen=True)
class Lookup(Step):
    """A table from old values to new ones. Values that it lacks pass through."""

    table: Mapping[Id, Id]

    def converter(self, census: Census) -> Convert:
        return lambda value: self.table.get(value, value)


@dataclass(frozen=True)
class Shift(Step):
    """A number that is added to every label."""

    amount: int

    def converter(self, census: Census) -> Convert:
        return lambda value: value + self.amount if isinstance(value, int | float) else value


@dataclass(frozen=True)
class Select(Step):
    """A table of the values to keep. Those that it lacks are dropped, unless they lie outside 0 to `beyond` - 1."""

    table: Mapping[Id, Id]
    beyond: int | None = None

    def converter(self, census: Census) -> Convert:
        def convert(value: Id) -> Id:
            is_outside = self.beyond is not None and value not in range(self.beyond)
            return value if is_outside else self.table.get(value)

        return convert


@dataclass(frozen=True)
class StockTable(Select):
    """A table that the framework applies to any file, and so also to one that `--labels` names."""


@dataclass(frozen=True)
class NamePosition(Step):
    """The label is a name, and its index is the name's place in a list. Other names are dropped."""

    names: Sequence[str]

    def converter(self, census: Census) -> Convert:
        positions: dict[Id, Id] = {name: index for index, name in enumerate(self.names)}
        return positions.get


@dataclass(frozen=True)
class CategoryPosition(Step):
    """The index is the category's place among those kept. `keep` is tested with `in`; None keeps all."""

    keep: Sequence[str] | None
    sort_by_id: bool = False
    skip_ids: tuple[Id, ...] = ()

    def kept(self, census: Census) -> list[Category]:
        keep = self.keep if isinstance(self.keep, str) else set(self.keep or ())
        categories = [category for category in census.categories if not keep or category.name in keep]
        categories = [category for category in categories if category.id not in self.skip_ids]
        return sorted(categories, key=lambda category: id_order(category.id)) if self.sort_by_id else categories

    def converter(self, census: Census) -> Convert:
        positions: dict[Id, Id] = {category.id: index for index, category in enumerate(self.kept(census))}
        return positions.get


def id_order(value: Id) -> tuple[int, float, str]:
    """A sort key for ids of mixed types: numbers first."""
    return (0, value, "") if isinstance(value, int | float) else (1, 0, str(value))


def indices(steps: Sequence[Step], census: Census, ids: Sequence[Id] | None = None) -> dict[Id, int | None]:
    """The index of each id in use, or of each of `ids`. It is None for a label that is dropped.

    >>> indices([Shift(-1), Select({0: 0, 1: 1})], Census(), ids=[1, 2, 3])
    {1: 0, 2: 1, 3: None}
    """
    converters = [step.converter(census) for step in steps]
    found: dict[Id, int | None] = {}
    for raw in sorted(census.ids, key=id_order) if ids is None else ids:
        value = raw
        for convert in converters:
            value = convert(value)
            if value is None:
                break
        found[raw] = value if isinstance(value, int) else None
    return found
