"""What a repair asks for. Rules state these; an adapter's editor and the readers' rewrites carry them out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO, ClassVar, Literal, NamedTuple

from .census import Category, Census, Colour, Id, LabelSource
from .values import Address
from .workspace.source import Span


@dataclass(frozen=True)
class Assign:
    """Give a config key a value.

    With `literal`, the value is not in the config, and is changed at that place in code.
    """

    address: Address
    value: object
    literal: Span | None = None
    counts_background: bool = False
    """Only then is `len(classes) + 1` a fair way to write it."""


@dataclass(frozen=True)
class Remove:
    """Take a key out of the config. `leaving` says what may be there afterwards."""

    address: Address
    leaving: Literal["nothing", "nothing or None", "the inherited value"] = "nothing"


@dataclass(frozen=True)
class Move:
    """Put a value under another key. If `optional`, it may also stay under the old one."""

    address: Address
    destination: Address
    optional: bool = False


ConfigChange = Assign | Remove | Move


@dataclass(frozen=True)
class Relabelling:
    """What is to become of the labels of one source, in terms that every format can apply."""

    ids: Mapping[Id, Id]
    """The new id of every old one. None drops its labels."""
    categories: tuple[Category, ...] = ()
    """What a source that declares its classes is to declare."""
    colours: Mapping[Colour, int] = field(default_factory=dict[Colour, int])
    """For masks whose colours have names: the new id of each colour."""


class PathMove(NamedTuple):
    """A file or folder that gets another path. Without one, it is taken away and kept in the journal."""

    path: str
    to: str | None


@dataclass(frozen=True)
class Rewrite:
    """A change to label files. It can be tried on a census before any file is touched."""

    sources: tuple[LabelSource, ...]

    is_shareable: ClassVar[bool] = True
    """Whether it does the same to every file, so that one can serve the sources of several."""

    def covering(self, others: Iterable[Rewrite]) -> Rewrite:
        """The same change, made to the sources of all `others`."""
        return replace(self, sources=tuple(source for other in others for source in other.sources))

    def predict(self, census: Census) -> Census:
        """The census as it would be after the change."""
        raise NotImplementedError

    def replacements(self) -> Mapping[Any, Id]:
        """What it writes in place of each id or colour, for a table. None drops it."""
        return getattr(self, "mapping", {})

    def moves(self) -> Iterator[PathMove]:
        """What it moves, in this order, once every file is rewritten."""
        return iter(())

    def paths(self) -> Iterable[str]:
        """The files that may need it."""
        raise NotImplementedError

    def convert(self, old: BinaryIO, new: BinaryIO) -> bool:
        """Write one file's new content. False if the file needs no change."""
        raise NotImplementedError


@dataclass(frozen=True)
class Repair:
    """Changes that together mend one finding. The `title` follows "fix:", as in "set num_classes to 3"."""

    title: str
    changes: tuple[ConfigChange | Rewrite, ...]
    is_guess: bool = False

    @property
    def safe(self) -> bool:
        """Whether a plain `adapt fix` applies it: it is no guess, and it leaves the label files alone."""
        return not self.is_guess and not any(isinstance(change, Rewrite) for change in self.changes)
