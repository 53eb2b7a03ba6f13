"""A class space as frozen, plain data: it can be compared, saved as JSON, and sent between processes."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Literal

import msgspec

from .census import Place
from .effects import Overflow
from .space import Background, Covers, Role

Mark = Literal["background", "ignored", "dropped", "out-of-range"]
"""Why a label is not learnt as a class."""


@dataclass(frozen=True)
class ClassRow:
    """One id of a split's files, and what training makes of it. A class that no id leads to has the id None."""

    id: int | float | str | bool | None
    index: int | None
    name: str | None
    """What training calls the index."""
    count: int | None
    """How many labels have the id. None if they were not read."""
    mark: Mark | None = None
    name_in_file: str | None = None
    """Set where the label file calls the id otherwise."""
    places: tuple[Place, ...] = ()


@dataclass(frozen=True)
class SplitNumbering:
    """How one split's ids become indices. `where` is the file or folder of its labels, if that is known."""

    role: Role
    key: str
    where: str | None
    rows: tuple[ClassRow, ...]


@dataclass(frozen=True)
class Head:
    """A count of the model, its loss or its metric. `size` is None if it could not be read."""

    key: str
    size: int | None
    covers: Covers
    ignore: int | None
    single_output_is_binary: bool
    overflow: Overflow | None
    """None if the adapter gives it as a function."""


@dataclass(frozen=True)
class ClassSpace:
    """The names, the counts and each split's numbering, without the config that they came from.

    >>> space = ClassSpace(("cat", "dog"), Background.AFTER_LAST, heads=(), splits=())
    >>> ClassSpace.from_json(space.to_json()) == space
    True
    """

    names: tuple[str, ...]
    """One for each index, a counted background included. An index that nothing names has ""."""
    background: Background
    heads: tuple[Head, ...]
    """The main head comes first."""
    splits: tuple[SplitNumbering, ...]

    def to_json(self) -> str:
        # The standard encoder can escape the surrogates that stand for undecodable bytes in a name.
        return json.dumps(msgspec.to_builtins(self), allow_nan=False)

    @staticmethod
    def from_json(text: str) -> ClassSpace:
        """The reverse of `to_json`. Raises ValueError for anything else."""
        return msgspec.convert(json.loads(text), ClassSpace)
