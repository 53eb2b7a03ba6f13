"""What became of each class between two rosters."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ..roster import Roster
from ..workspace.wording import as_typed, counted
from .spelling import folded, is_background

Kind = Literal["moved", "went", "came", "renamed"]


@dataclass(frozen=True)
class Change:
    """One class that is not the same on both sides. `before` and `after` are its numbers."""

    kind: Kind
    name: str
    before: int | None
    after: int | None
    new_name: str | None = None

    @property
    def is_respelling(self) -> bool:
        """Whether only case, spaces or the marks between words differ."""
        return self.kind == "renamed" and loosely(self.name) == loosely(self.new_name or "")

    def __str__(self) -> str:
        if self.kind == "moved":
            return f"{self.name!r} moved from {self.before} to {self.after}"
        if self.kind == "renamed":
            return f"{self.before} was {self.name!r}, and is {self.new_name!r}"
        return (
            f"{self.name!r} was {self.before}, and is gone"
            if self.after is None
            else f"{self.name!r} is new, at {self.after}"
        )


@dataclass(frozen=True)
class Moves:
    """The outcome of a comparison. Unless it is `by_name`, only the counts could be compared."""

    changes: tuple[Change, ...]
    by_name: bool
    counts: tuple[int | None, int | None]
    shared: int = 0
    """How many names are on both sides."""

    def of(self, *kinds: Kind) -> list[Change]:
        return [change for change in self.changes if change.kind in kinds]

    @property
    def growth(self) -> int:
        """How many more numbers the second side has. 0 if that is not known."""
        before, after = self.counts
        return 0 if before is None or after is None else after - before

    @property
    def keeps_every_class(self) -> bool:
        return not self.of("moved", "went", "renamed") if self.by_name else self.growth >= 0

    def remap_advice(self, command: Sequence[str], first: str) -> list[str]:
        """The command that gives a target, with its arguments, the first side's order, if that cures everything."""
        if (
            not command
            or not self.of("moved", "went")
            or self.of("came", "renamed")
            or any(c.new_name for c in self.changes)
        ):
            return []
        words = ["adapt", "remap", command[0], "--to", first, *(["--", *command[1:]] if command[1:] else [])]
        return [f"`{as_typed(*words)}` gives the classes those numbers, in the labels too"]

    def caveats(self, name: str, side: Roster) -> list[str]:
        """What may explain a reordering without any fault."""
        is_reordering = self.of("moved") and not self.of("went", "came")
        return [f"{name} {side.caveat}"] if side.caveat and is_reordering else []

    def in_words(self, most: int = 8) -> list[str]:
        """A line for each change, or for the first few."""
        more = len(self.changes) - most
        return [*map(str, self.changes[:most]), *([f"and {counted(more, 'more change')}"] if more > 0 else [])]


def loosely(name: str) -> str:
    """A name without its case, and without the marks between its words."""
    return folded(name.replace("_", "").replace("-", ""))


def _without_background(ours: Roster, theirs: Roster) -> dict[int, str]:
    """A background is no class where the other side leaves its number free, or has a background there too."""
    return {
        number: name
        for number, name in ours.names.items()
        if not (number == 0 and is_background(name) and is_background(theirs.names.get(number, name)))
    }


def _moved(before: dict[int, str], after: dict[int, str], key: Callable[[str], str]) -> Iterator[Change]:
    """The classes whose names match. They are taken out of both."""
    numbers: dict[str, list[int]] = {}
    for number in sorted(after, reverse=True):
        numbers.setdefault(key(after[number]), []).append(number)
    for old in sorted(before):
        if candidates := numbers.get(key(before[old])):
            new = candidates.pop()
            name, new_name = before.pop(old), after.pop(new)
            yield Change("renamed" if old == new else "moved", name, old, new, None if name == new_name else new_name)


def _can_compare_names(first: Roster, second: Roster) -> bool:
    """Digits may be real names. That shows when the other side has the same ones."""
    if first.has_placeholders or second.has_placeholders:
        return not set(first.names.values()).isdisjoint(second.names.values())
    return bool(first.names and second.names)


def compare(first: Roster, second: Roster) -> Moves:
    """Join the classes by name.

    >>> compare(Roster.of(["cat", "dog"]), Roster.of(["cat", "cow", "dog"])).in_words()
    ["'dog' moved from 1 to 2", "'cow' is new, at 1"]
    """
    if not _can_compare_names(first, second):
        return Moves((), False, (first.count, second.count))
    ours, theirs = _without_background(first, second), _without_background(second, first)
    before = {number: name for number, name in ours.items() if theirs.get(number) != name}
    after = {number: name for number, name in theirs.items() if ours.get(number) != name}
    changes = [*_moved(before, after, str), *_moved(before, after, loosely)]
    shared = len(ours) - len(before)
    for number, name in before.items():
        new_name = after.pop(number, None)
        changes.append(
            Change("renamed", name, number, number, new_name) if new_name else Change("went", name, number, None)
        )
    changes.sort(key=lambda change: change.before or 0)
    changes += [Change("came", name, None, number) for number, name in sorted(after.items())]
    return Moves(tuple(changes), True, (first.count, second.count), shared)
