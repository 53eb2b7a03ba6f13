"""The class space of one training set-up: the contract that an adapter fills in and the rules judge."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from typing import Any, Literal, Protocol, TypeVar

from .census import Census, Colour, LabelSource
from .changes import Assign, ConfigChange
from .files import Files
from .location import Location
from .numbering import Step
from .source import Span
from .values import Address, Unknown, dotted

StepType = TypeVar("StepType", bound=Step)


@dataclass(frozen=True)
class Setting:
    """One value of the config. If it is not `written`, `value` is the framework's default."""

    address: Address
    value: Any
    written: bool = True
    span: Span | None = None
    supplier: str | None = None  # the variable or option that the value comes through
    own: bool = False  # set by the user for this run, and not inherited
    unknown: Unknown | None = None
    outside: bool = False  # from the command line or the environment
    hard_coded: bool = False  # in code that the config cannot override, at `span`

    @property
    def key(self) -> str:
        return dotted(self.address)

    def __str__(self) -> str:
        if self.supplier:
            return f"{self.key} (from {self.supplier})"
        return self.key if self.written else f"{self.key} (not set)"

    def assign(self, value: object) -> Assign:
        return Assign(self.address, value, self.span if self.hard_coded else None)

    def locate(self) -> tuple[Location, ...]:
        return (self.span.locate(str(self)),) if self.span else ()


@dataclass(frozen=True)
class Count:
    """A number that must equal the number of classes that it `covers`."""

    setting: Setting
    overflow: Callable[[Sequence[int], int], str]
    """Given the indices that do not fit and the count, what training does."""
    surplus: str
    """What training does when the count is too large."""
    covers: Literal["all", "things", "stuff"] = "all"
    exact: str | None = None
    """The crash, if the framework stops on any difference."""
    single_output_is_binary: bool = False
    may_be_larger: bool = False
    """The user's own code makes the predictions, and may have a use for further outputs."""
    ignore: Setting | None = None

    @property
    def size(self) -> int | None:
        value = self.setting.value
        return value if isinstance(value, int) and not self.setting.unknown else None


@dataclass(frozen=True)
class Weights:
    """A list with one entry per class of `heads`, and `extra` more at its end."""

    setting: Setting
    length: int
    heads: tuple[Count, ...]
    crash: str
    extra: int = 0
    extra_name: str = ""
    extra_is_conventional: bool = True
    """Whether a list that merely lacks the extra entries can be completed without asking."""


@dataclass(frozen=True)
class Names:
    """Assigning to `setting` replaces them. They are `stock` if they come with one of the framework's datasets."""

    values: tuple[str, ...]
    setting: Setting
    stock: bool = False
    palette: Setting | None = None
    things: int | None = None
    """How many of them are things, where the rest are stuff and the config says so."""


class Role(Enum):
    TRAIN = "training"
    VALIDATION = "validation"
    TEST = "test"  # training never opens it, but repairs keep it in step


@dataclass(frozen=True)
class Split:
    role: Role
    key: str
    names: Names | None
    source: LabelSource | None = None
    """None if the labels cannot be followed; `Setup.unread` then says why."""
    steps: tuple[Step, ...] = ()
    zero_switches: tuple[Setting, ...] = ()
    """The settings that together turn the DropZero step on or off."""
    colours: tuple[Colour, ...] = ()
    """The colour that stands for each index."""
    metric_ignore: Setting | None = None
    inert_ignore: Setting | None = None
    """An ignore value that the user can set here, but that the framework never reads."""
    has_stuff: bool = False
    unlisted_crash: str | None = None
    """The crash, if labels outside `names` are not merely dropped."""
    gap_crash: str | None = None
    """The crash, if predicting an index that this split's file lacks ends validation."""

    def __str__(self) -> str:
        return f"the {self.role.value} set ({self.key})"

    def step(self, kind: type[StepType]) -> StepType | None:
        return next((step for step in self.steps if isinstance(step, kind)), None)


class Likelihood(IntEnum):
    NEVER = 0
    POSSIBLE = 1
    CERTAIN = 2


@dataclass(frozen=True)
class Fill:
    """A value that training writes into masks, by padding or rotating them."""

    setting: Setting
    split: Split
    likelihood: Callable[[Census | None], Likelihood]


@dataclass(frozen=True)
class Unread:
    """Something that was not read or was assumed. If it `matters`, the check is not complete."""

    message: str
    locations: tuple[Location, ...] = ()
    matters: bool = True


def unread(what: str, unknown: Unknown, matters: bool = True) -> Unread:
    where = (unknown.origin.locate("reading stopped here"),) if isinstance(unknown.origin, Span) else ()
    return Unread(f"{what} could not be read: {unknown.reason}", where, matters)


class CannotEdit(Exception):
    """The message says why, in words that follow "not repaired, because"."""


class Editor(Protocol):
    def edit(self, files: Files, changes: Sequence[ConfigChange]) -> Files:
        """The files with all changes made, or CannotEdit."""
        ...


@dataclass
class Setup:
    """The main head comes first in `counts`. An adapter may subclass this for its own rules."""

    editor: Editor
    counts: list[Count] = field(default_factory=list[Count])
    weights: list[Weights] = field(default_factory=list[Weights])
    splits: list[Split] = field(default_factory=list[Split])
    fills: list[Fill] = field(default_factory=list[Fill])
    unread: list[Unread] = field(default_factory=list[Unread])
    well_known_names: frozenset[str] = frozenset()
    """Real class names, which are never typing slips for one another."""

    @property
    def num_classes(self) -> int | None:
        return self.counts[0].size if self.counts else None

    def with_role(self, role: Role) -> list[Split]:
        return [split for split in self.splits if split.role is role]
