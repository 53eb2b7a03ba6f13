"""Which class has which number in one thing: a set-up, a dataset, a saved model or a lock."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

MOST_CLASSES = 100_000
_PLACEHOLDER = re.compile(r"(?:label|(?:\w+ )?class)?[_ ]?(\d+)", re.IGNORECASE)


class NameList(tuple[str, ...]):
    """Class names in order. `in` takes no longer among thousands of them than among three.

    >>> "dog" in NameList(["cat", "dog"]), NameList(["cat", "dog"]) == ("cat", "dog")
    (True, True)
    """

    @cached_property
    def _members(self) -> frozenset[str]:
        return frozenset(self)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, Hashable) and name in self._members


@dataclass(frozen=True)
class Roster:
    """The names by their numbers, and how many numbers there are. Either may be all that is known.

    >>> Roster.of(["cat", "", "dog"])
    Roster(names={0: 'cat', 2: 'dog'}, count=3, remarks=(), caveat='')
    """

    names: Mapping[int, str]
    count: int | None
    remarks: tuple[str, ...] = ()
    """What a reader should know about these names. Each follows the thing's own name, as in "has only a count"."""
    caveat: str = ""
    """Likewise, but worth telling only where the classes seem to have moved."""

    @staticmethod
    def of(names: Iterable[object], start: int = 0) -> Roster:
        """From a list, in which an empty name leaves its number free."""
        numbered = dict(enumerate(map(str, names), start))
        return Roster({number: name for number, name in numbered.items() if name}, start + len(numbered))

    @property
    def has_placeholders(self) -> bool:
        """Whether each name only repeats its number, as `LABEL_0` does."""
        matches = ((_PLACEHOLDER.fullmatch(name), number) for number, name in self.names.items())
        return bool(self.names) and all(match and match[1] == str(number) for match, number in matches)

    def in_order(self) -> list[str]:
        """The names as a list, with "" at each number that has none."""
        return [self.names.get(number, "") for number in range(max(self.names, default=-1) + 1)]
