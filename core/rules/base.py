"""What a rule is, and what it is given."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, Generic, TypeVar

from ..census import Category, Census, Id, LabelSource, Tally, combined
from ..findings import Finding, Trust
from ..numbering import CategoryPosition, NamePosition, indices
from ..space import Names, Role, Setup, Split

S = TypeVar("S", bound=Setup, covariant=True)


@dataclass(frozen=True)
class Reading:
    """A split together with what its files hold."""

    split: Split
    source: LabelSource
    census: Census

    @cached_property
    def indices(self) -> dict[Id, int | None]:
        return indices(self.split.steps, self.census)

    @cached_property
    def kept(self) -> list[Category]:
        """The file's categories that get an index, in the order of their indices."""
        step = self.split.step(CategoryPosition)
        return step.kept(self.census) if step else []

    @cached_property
    def uses_by_name(self) -> dict[str, Tally]:
        """Every class name in the files, whether or not anything is labelled with it."""
        if self.split.step(NamePosition):
            return {str(name): tally for name, tally in self.census.ids.items()}
        groups: dict[str, list[Tally]] = {}
        for category in self.census.categories:
            groups.setdefault(category.name, []).append(self.census.ids.get(category.id, Tally()))
        return {name: combined(tallies) for name, tallies in groups.items()}

    @property
    def is_numeric(self) -> bool:
        """Whether ids in the files are themselves meant as indices, with no names attached."""
        return not (self.split.step(CategoryPosition) or self.split.step(NamePosition))

    def tally(self, ids: Iterable[Id]) -> Tally:
        return combined(self.census.ids[value] for value in ids)


class Evidence(Generic[S]):
    """All that a rule may look at. `censuses` is empty when no dataset was opened."""

    def __init__(self, setup: S, censuses: Mapping[LabelSource, Census]) -> None:
        self.setup = setup
        self.censuses = censuses
        self.trusted = ~Trust.NOTHING
        opened = [split for split in setup.splits if split.role is not Role.TEST]
        self.readings = [
            Reading(split, split.source, censuses[split.source])
            for split in opened
            if split.source in censuses and split.source and censuses[split.source].read
        ]
        self.training = [reading for reading in self.readings if reading.split.role is Role.TRAIN]
        self.all_read = (
            bool(self.training)
            and len(self.readings) == len(opened)
            and all(reading.census.complete for reading in self.readings)
        )

    @cached_property
    def names(self) -> Names | None:
        """The training set's."""
        return next((split.names for split in self.setup.with_role(Role.TRAIN) if split.names), None)

    @cached_property
    def ignored(self) -> set[object]:
        """The indices that some head leaves out of its loss."""
        return {count.ignore.value for count in self.setup.counts if count.ignore}

    def name_of(self, index: int) -> str:
        """How to call an index in a message."""
        names = self.names.values if self.names else ()
        return f"index {index} ({names[index]!r})" if 0 <= index < len(names) else f"index {index}"

    def reading_of(self, split: Split) -> Reading | None:
        return next((reading for reading in self.readings if reading.split is split), None)


class Stage(IntEnum):
    """Rules run in this order, so that a cause is found before its consequences."""

    CONFIG = 1
    NAMES_GIVEN = 2
    FILES = 3
    NAMES = 4
    SPLITS = 5
    VALUES = 6
    IGNORE = 7
    IDS = 8
    COUNTS = 9
    LOSSES = 10
    NOTES = 11


Check = Callable[[Evidence[Any]], Iterable[Finding]]


@dataclass(frozen=True)
class Rule:
    name: str
    stage: Stage
    needs: Trust
    check: Check

    @property
    def description(self) -> str:
        """A one-line summary, then paragraphs. `adapt rule` and the manual print it."""
        return inspect.cleandoc(self.check.__doc__ or "")


def rule(stage: Stage, needs: Trust = Trust.NOTHING) -> Callable[[Check], Rule]:
    """The function's name is the rule's name, and its docstring the rule's manual page."""
    return lambda check: Rule(check.__name__.replace("_", "-"), stage, needs, check)
