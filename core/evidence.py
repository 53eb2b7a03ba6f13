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
from .roster import Roster
from .space import Names, Role, Setting, Setup, Split
from .workspace.location import display_path
from .workspace.wording import counted, listed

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
        """The index that each id in use gets. None for one that is dropped."""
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
        """The split's class names, or else those that its files declare."""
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

    @property
    def used_indices(self) -> list[int]:
        """The indices that some label gets, in order."""
        return sorted({index for index in self.indices.values() if index is not None})

    def ids_at(self, index: int) -> list[Id]:
        """The ids in use that become `index`."""
        return list(self._ids_by_index.get(index, ()))

    @cached_property
    def _ids_by_index(self) -> dict[int | None, list[Id]]:
        groups: dict[int | None, list[Id]] = {}
        for raw, index in self.indices.items():
            groups.setdefault(index, []).append(raw)
        return groups

    def tally(self, ids: Iterable[Id]) -> Tally:
        """The labels that have one of the ids."""
        return combined(self.census.ids[value] for value in ids)


class Evidence(Generic[S]):
    """All that a rule may look at. `censuses` is empty when no dataset was opened."""

    def __init__(self, setup: S, census_of: Callable[[LabelSource], Census | None]) -> None:
        self.setup = setup
        self.trusted = ~Trust.NOTHING
        """What no finding has spoilt so far."""
        self._census_of = census_of
        self._opened = [split for split in setup.splits if split.role is not Role.TEST]
        self.censuses = {s.source: census for s in self._opened if s.source and (census := census_of(s.source))}
        self.readings = self._read(self._opened)
        """The splits that training opens, as far as they could be read."""
        self.training = [reading for reading in self.readings if reading.split.role is Role.TRAIN]

    @cached_property
    def all_read(self) -> bool:
        """Whether every label that training opens was read."""
        is_each_read = bool(self.training) and len(self.readings) == len(self._opened)
        return is_each_read and all(reading.census.complete for reading in self.readings)

    def _read(self, splits: Iterable[Split]) -> list[ScannedSplit]:
        found = ((split, split.source and self._census_of(split.source)) for split in splits)
        first = self.setup.first_index
        return [ScannedSplit(s, s.source, census, first) for s, census in found if s.source and census and census.read]

    @cached_property
    def with_tests(self) -> list[ScannedSplit]:
        """The readings and the test sets that are there. Training never opens those, so only a repair has reason to."""
        return [*self.readings, *self._read(self.setup.with_role(Role.TEST))]

    @property
    def is_complete(self) -> bool:
        """Whether the count and all labels are known, so that "no fault" may be said of the whole."""
        setup = self.setup
        is_read = setup.only_predicts or (self.all_read and setup.num_classes is not None)
        return is_read and not any(part.matters for part in setup.unread)

    @cached_property
    def naming(self) -> ScannedSplit | None:
        """The training file whose own categories name the classes: the one with the most."""
        naming = [reading for reading in self.training if reading.names and reading.names.from_labels]
        return max(naming, key=lambda reading: len(reading.declared), default=None)

    @cached_property
    def names(self) -> Names | None:
        """The training set's class names: the config's, or else the label files' own."""
        declared = (split.names for split in self.setup.with_role(Role.TRAIN) if split.names)
        return next(declared, None) or (self.naming and self.naming.names) or self._numbers_as_names()

    @cached_property
    def roster(self) -> Roster:
        """The class that each index is trained as. Where the files order the names otherwise, they decide."""
        if self.names is None:
            return Roster(
                {}, self.setup.num_classes, ("gives the number of its classes, but no names that could be read",)
            )
        roster = Roster.of(self.names.values)
        for reading in self.training[:1]:
            in_files = {index: str(category.name) for index, category in reading.declared.items()}
            if reading.kept and sorted(in_files.values()) == sorted(roster.names.get(index, "") for index in in_files):
                return Roster({**roster.names, **in_files}, roster.count)
        return roster

    def _trained_indices(self, size: int) -> set[int | None]:
        """Beside classes of many samples each, a single sample past the head is a slip, and is left out."""
        holders: Counter[int | None] = Counter()
        for reading in self.training:
            for value, index in reading.indices.items():
                holders[index] += reading.census.ids[value].holders
        is_large = min((count for index, count in holders.items() if index in range(size)), default=0) >= _MANY
        return {index for index, count in holders.items() if count > 1 or not is_large}

    def _numbers_as_names(self) -> Names | None:
        """Names for an unbroken run of labels that is too long for the head. It may start one late."""
        size, first = self.setup.num_classes, self.setup.first_index
        if not self.setup.labels_tell_count or not self.all_read or size is None:
            return None
        used = self._trained_indices(size) - (self.ignored - {first})
        start = first if first in used else first + 1
        total = first + next(length for length in itertools.count() if start + length not in used)
        if total <= size or (total <= 2 and self.setup.counts[0].single_output_is_binary):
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
    """The order in which rules run, so that a cause is found before its consequences."""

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
    """A check with its name. It runs at its `stage`, unless an earlier finding has spoilt what it `needs`."""

    name: str
    stage: Stage
    needs: Trust
    check: Check

    @property
    def description(self) -> str:
        """A one-line summary, then paragraphs. `adapt rule` and the manual print it."""
        return inspect.cleandoc(self.check.__doc__ or "")


def rule(stage: Stage, needs: Trust = Trust.NOTHING) -> Callable[[Check], Rule]:
    """The decorator that makes a Rule. The function's name is the rule's name, and its docstring the manual page.

    @rule(Stage.COUNTS, needs=Trust.NAMES)
    def head_too_small(evidence: Evidence[Setup]) -> Iterator[Finding]: ...
    """
    return lambda check: Rule(check.__name__.replace("_", "-"), stage, needs, check)


def found_in(tally: Tally, source: LabelSource) -> str:
    """The first few places of a tally, and how many more there are, as a phrase."""
    more = tally.holders - len(tally.places)
    places = ", ".join(map(str, tally.places))
    if len({place.path for place in tally.places}) == 1 and tally.places[0].item:
        places = f"{listed(place.item for place in tally.places)} of {tally.places[0].locate()}"
    return f"{places} (and {counted(more, 'more ' + source.holder_noun)})" if more > 0 else places
