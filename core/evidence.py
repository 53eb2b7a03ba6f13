"""What a rule is, and what it is given."""

from __future__ import annotations

import inspect
import itertools
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, Generic, TypeVar

from .census import MAX_DISTINCT, Category, Census, Id, LabelSource, Tally, class_name, combined
from .findings import Finding, Trust
from .numbering import CategoryPosition, NamePosition, Select, Shift, indices
from .space import Names, Role, Setting, Setup, Split
from .workspace.location import display_path

_MANY = 10
S = TypeVar("S", bound=Setup, covariant=True)


@dataclass(frozen=True)
class ScannedSplit:
    """A split together with what its files hold."""

    split: Split
    source: LabelSource
    census: Census
    first_index: int = 0

    @cached_property
    def indices(self) -> dict[Id, int | None]:
        return indices(self.split.steps, self.census)

    @cached_property
    def kept(self) -> list[Category]:
        """The file's categories that get an index, in the order of their indices."""
        step = self.split.step(CategoryPosition)
        return step.kept(self.census) if step else []

    @cached_property
    def declared(self) -> dict[int, Category]:
        """The file's categories by the index that each gets."""
        if self.kept and not self.split.step(Select):  # even an entry that is written twice takes an index
            return dict(enumerate(self.kept, sum(s.amount for s in self.split.steps if isinstance(s, Shift))))
        categories = self.census.categories
        found = indices(self.split.steps, self.census, [category.id for category in categories])
        return {index: category for category in categories if (index := found[category.id]) is not None}

    @cached_property
    def names(self) -> Names | None:
        """The split's, or else those that its files declare."""
        top = max(self.declared, default=MAX_DISTINCT)
        if self.split.names or top >= MAX_DISTINCT:
            return self.split.names
        unnamed = ["background"] * self.first_index + [""] * top
        values = tuple(self.declared[i].name if i in self.declared else unnamed[i] for i in range(top + 1))
        setting = Setting((f"the classes of {display_path(self.source.names_in)}",), values)
        return Names(values, setting, repairable=False, from_labels=True)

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

    def __init__(self, setup: S, census_of: Callable[[LabelSource], Census | None]) -> None:
        self.setup = setup
        self.trusted = ~Trust.NOTHING
        self._census_of = census_of
        opened = [split for split in setup.splits if split.role is not Role.TEST]
        self.censuses = {s.source: census for s in opened if s.source and (census := census_of(s.source))}
        self.readings = self._read(opened)
        self.training = [reading for reading in self.readings if reading.split.role is Role.TRAIN]
        self.all_read = (
            bool(self.training)
            and len(self.readings) == len(opened)
            and all(reading.census.complete for reading in self.readings)
        )

    def _read(self, splits: Iterable[Split]) -> list[ScannedSplit]:
        found = ((split, split.source and self._census_of(split.source)) for split in splits)
        first = self.setup.first_index
        return [ScannedSplit(s, s.source, census, first) for s, census in found if s.source and census and census.read]

    @cached_property
    def with_tests(self) -> list[ScannedSplit]:
        """Also the test sets that are there. Training never opens them, so only a repair has reason to."""
        return [*self.readings, *self._read(self.setup.with_role(Role.TEST))]

    @property
    def is_complete(self) -> bool:
        setup = self.setup
        return self.all_read and setup.num_classes is not None and not any(part.matters for part in setup.unread)

    @cached_property
    def naming(self) -> ScannedSplit | None:
        """The training file whose own categories name the classes: the one with the most."""
        naming = [reading for reading in self.training if reading.names and reading.names.from_labels]
        return max(naming, key=lambda reading: len(reading.declared), default=None)

    @cached_property
    def names(self) -> Names | None:
        """The training set's."""
        declared = (split.names for split in self.setup.with_role(Role.TRAIN) if split.names)
        return next(declared, None) or (self.naming and self.naming.names) or self._numbers_as_names()

    def _numbers_as_names(self) -> Names | None:
        """An unbroken run of labels that is too long for the head. It may start one late."""
        size, first = self.setup.num_classes, self.setup.first_index
        if not self.setup.labels_tell_count or not self.all_read or size is None:
            return None
        holders: Counter[int | None] = Counter()
        for reading in self.training:
            for value, index in reading.indices.items():
                holders[index] += reading.census.ids[value].holders
        # Beside classes of many samples each, a single one past the head is a slip.
        is_large = min((count for index, count in holders.items() if index in range(size)), default=0) >= _MANY
        used = {index for index, count in holders.items() if count > 1 or not is_large}
        used -= self.ignored - {first}
        start = first if first in used else first + 1
        total = first + next(length for length in itertools.count() if start + length not in used)
        if total <= max(size, 2 * self.setup.counts[0].single_output_is_binary):
            return None
        values = tuple(class_name(index) for index in range(total))
        return Names(values, Setting(("the labels",), values), repairable=False, from_labels=True)

    @cached_property
    def ignored(self) -> set[object]:
        """The indices that some head leaves out of its loss."""
        values = (count.ignore.value for count in self.setup.counts if count.ignore)
        return {value for value in values if isinstance(value, int | float)}

    def name_of(self, index: int) -> str:
        """How to call an index in a message."""
        names = self.names.values if self.names else ()
        is_named = 0 <= index < len(names) and names[index] not in ("", index)
        return f"index {index} ({names[index]!r})" if is_named else f"index {index}"

    def reading_of(self, split: Split) -> ScannedSplit | None:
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
