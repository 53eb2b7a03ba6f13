"""The class space of one training set-up: the contract that an adapter fills in and the rules judge."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum
from typing import Any, Literal, Protocol, TypeVar

from .census import Census, Colour, LabelSource
from .changes import Assign, ConfigChange
from .numbering import Step
from .values import Address, Unknown, dotted, items_of, pairs_of
from .workspace.files import Files
from .workspace.location import Location
from .workspace.source import Span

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


class AsBackground(str):
    """A sentence of `Count.overflow` for labels that are learnt as the background."""


class Dropped(str):
    """A sentence of `Split.loss_of` for labels that the loader throws away, while training goes on."""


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
    ineffective_keys: tuple[Setting, ...] = ()
    """Keys that the user set to the same end, but that this model never reads."""
    shrinking_is_guess: bool = False
    fixed_because: str | None = None
    """What to do instead, if merely giving it another value would not work."""
    verb: str = "predicts"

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
    """One per index, a counted background included. Assigning to `setting` replaces them.

    They are `stock` if they come with one of the framework's datasets.
    """

    values: tuple[str, ...]
    setting: Setting
    stock: bool = False
    palette: Setting | None = None
    things: int | None = None
    """How many of them are things, where the rest are stuff and the config says so."""
    repairable: bool = True
    from_labels: bool = False
    """They are the label files' own. An index that these leave out has an empty name."""
    size: Setting | None = None
    """A number beside the list that must equal its length."""

    def extended(self, more: Sequence[str]) -> list[Assign]:
        """The changes that add names to a list, or to a mapping from index to name."""
        pairs, items, total = pairs_of(self.setting.value), items_of(self.setting.value), len(self.values)
        new = {**pairs, **dict(enumerate(more, total))} if pairs else [*(items or self.values), *more]
        return [self.setting.assign(new), *([self.size.assign(total + len(more))] if self.size else [])]


class Background(Enum):
    """Where a model keeps "no object" among its indices."""

    NONE = "none"  # it has no such index; a background that is to be learnt is a class like any other
    FIRST = "first"  # index 0, which the count includes, though it is no class of the dataset
    AFTER_LAST = "after-last"  # the index equal to the count, which therefore leaves it out

    @property
    def first_index(self) -> int:
        """The index of the first real class."""
        return 1 if self is Background.FIRST else 0


class Role(Enum):
    TRAIN = "training"
    VALIDATION = "validation"
    TEST = "test"  # training never opens it, but repairs keep it in step


@dataclass(frozen=True)
class Split:
    role: Role
    key: str
    names: Names | None
    """None where only the label files, or nothing, can tell."""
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
    void: Setting | None = None
    """The dataset's own word on which value means "unlabelled"."""
    has_stuff: bool = False
    unlisted_crash: str | None = None
    """The crash, if labels outside `names` are not merely dropped."""
    gap_crash: str | None = None
    """The crash, if predicting an index that this split's file lacks ends validation."""
    extra_crash: str | None = None
    """The crash, if this split's file uses a class that the training file lacks."""
    differ_crash: str | None = None
    """The crash, if this split's names must equal the first training set's to the letter."""
    loss_of: Callable[[Census, int], str | None] | None = None
    """Given the number of classes, what the loader throws away, if it drops labels that do not fit."""
    bad_rows: Mapping[str, str] = field(default_factory=dict[str, str], compare=False)
    """What the loader does with a malformed row, by its fault; under "" for any other."""
    shift: Callable[[int], Assign] | None = None
    """The edit that makes the user's loader add a number to every label, which spares the files."""
    value_map: Setting | None = None
    """A table from mask values to indices, which the user can set."""
    name_files: tuple[str, ...] = ()
    """Where a labelling tool may have left its own list of names."""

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
class Checkpoint:
    """Weights that are loaded into `head`. `size` is the count that they were trained with."""

    name: str
    head: Count
    size: int
    tensor: str
    crash: str | None
    """None if the framework passes over weights that do not fit."""
    advice: str = ""
    locations: tuple[Location, ...] = ()


@dataclass(frozen=True)
class Unread:
    """Something that was not read or was assumed. If it `matters`, the check is not complete."""

    message: str
    locations: tuple[Location, ...] = ()
    matters: bool = True
    about: Role | Literal["names"] | None = None
    """Set if `--labels` for that role, or `--names`, supplies what is lacking."""


def unread(what: str, unknown: Unknown, matters: bool = True) -> Unread:
    where = (unknown.origin.locate("reading stopped here"),) if isinstance(unknown.origin, Span) else ()
    return Unread(f"{what} could not be read: {unknown.reason}", where, matters)


def unread_labels(role: Role, what: str, unknown: Unknown) -> Unread:
    return replace(unread(what, unknown), about=role)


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
    first_index: int = 0
    """1 where index 0 is a background that is counted, but is no class of the dataset."""
    labels_tell_count: bool = False
    """Without names, an unbroken run of labels past the head is taken to be real classes."""
    checkpoints: list[Checkpoint] = field(default_factory=list[Checkpoint])
    caches: list[str] = field(default_factory=list[str])
    """Files in which the framework keeps labels, and which any repair makes stale."""
    missing: list[str] = field(default_factory=list[str])
    """A message for each config that training needs and that is not there. What it would supply is unknown."""
    ids_are_pinned: bool = False
    """Something else depends on the ids as they are, so no repair may renumber the label files."""
    others: tuple[Setup, ...] = ()
    """Further class spaces of the same model, each judged on its own, such as a panoptic model's stuff."""

    @property
    def num_classes(self) -> int | None:
        return self.counts[0].size if self.counts else None

    def with_role(self, role: Role) -> list[Split]:
        return [split for split in self.splits if split.role is role]
