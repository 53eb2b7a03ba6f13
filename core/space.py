"""One training set-up as an adapter reads it: the contract that the adapter fills in and the rules judge."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum
from typing import Any, Literal, Protocol, TypeVar

from .census import Census, Colour, Id, LabelSource, Tally
from .changes import Assign, ConfigChange
from .effects import Effect, Overflow, SplitEffects, crash
from .numbering import Step
from .roster import NameList, Roster
from .values import Address, Code, Unknown, dotted, items_of, pairs_of
from .workspace.files import Files
from .workspace.location import Location, Problem
from .workspace.source import Span

StepType = TypeVar("StepType", bound=Step)
Covers = Literal["all", "things", "stuff"]
"""The classes that a count is for. A panoptic model counts its things and its stuff apart."""


@dataclass(frozen=True)
class Setting:
    """One value of the config, with where it was written. If it is not `written`, `value` is the framework's default.

    >>> str(Setting(("model", "head", "num_classes"), 80, written=False))
    'model.head.num_classes (not set)'
    """

    address: Address
    value: Any
    written: bool = True
    span: Span | None = None
    supplier: str | None = None  # the variable or option that the value comes through
    by_user: bool = False  # set by the user for this run, and not inherited
    unknown: Unknown | None = None
    outside: bool = False  # from the command line or the environment
    hard_coded: bool = False  # in code that the config cannot override, at `span`

    @property
    def key(self) -> str:
        """The address as the user would write it, such as `model.heads[0].num_classes`."""
        return dotted(self.address)

    def __str__(self) -> str:
        if self.supplier:
            return f"{self.key} (from {self.supplier})"
        return self.key if self.written else f"{self.key} (not set)"

    def assign(self, value: object) -> Assign:
        """The change that gives this setting another value."""
        return Assign(self.address, value, self.span if self.hard_coded else None)

    def locate(self) -> tuple[Location, ...]:
        """The place to point at in a finding, or nothing if it has none."""
        return (self.span.locate(str(self)),) if self.span else ()


def locate_all(settings: Iterable[Setting]) -> list[Location]:
    """The places of those settings that have one."""
    return [location for setting in settings for location in setting.locate()]


@dataclass(frozen=True)
class Count:
    """A number in the config that must equal the number of classes that it `covers`, such as a head's `num_classes`."""

    setting: Setting
    overflow: Overflow | Callable[[Sequence[int], int], str]
    """What training does with indices that do not fit. A function of them and the count is taken to word a crash."""
    surplus: Effect | str
    """What training does when the count is too large."""
    covers: Covers = "all"
    on_mismatch: Effect | None = None
    """Set if the framework stops on any difference, whatever the labels are."""
    single_output_is_binary: bool = False
    may_be_larger: bool = False
    """The user's own code makes the predictions, and may have a use for further outputs."""
    by_highest_id: bool = False
    """Ids reach the loss as they are, and the count is the highest declared one + 1. Spare outputs are no fault."""
    resized_by: Callable[[int, Sequence[str]], Sequence[Assign]] | None = None
    """Gives every change that another count takes, from it and the class names, where the number alone will not do."""
    ignore: Setting | None = None
    """The index that this head leaves out of its loss."""
    ineffective_keys: tuple[Setting, ...] = ()
    """Keys that the user set to the same end, but that this model never reads."""
    shrinking_is_guess: bool = False
    least: tuple[int, str] | None = None
    """The smallest value that the rest of the program works with, and what to do first to go below it."""
    fixed_because: str | None = None
    """What to do instead, if merely giving it another value would not work."""
    verb: str = "predicts"

    @property
    def size(self) -> int | None:
        """The number, or None if it is unknown or no integer."""
        value = self.setting.value
        return value if isinstance(value, int) and not self.setting.unknown else None

    def effect_of(self, indices: Sequence[int], size: int) -> Effect:
        """What training does with `indices`, which a count of `size` leaves out."""
        if isinstance(self.overflow, Overflow):
            return self.overflow.effect_of(indices, size)
        return crash(self.overflow(indices, size))


@dataclass(frozen=True)
class Weights:
    """A list of class weights: one entry for each class of `heads`, and `extra` more at its end."""

    setting: Setting
    length: int
    heads: tuple[Count, ...]
    on_mismatch: Effect
    extra: int = 0
    extra_name: str = ""
    extra_is_conventional: bool = True
    """Whether a list that merely lacks the extra entries can be completed without asking."""


@dataclass(frozen=True)
class Names:
    """A list of class names, one for each index, a counted background included.

    Assigning to `setting` replaces them. They are `stock` if they come with one of the framework's datasets.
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

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", NameList(self.values))

    def extended(self, more: Sequence[str]) -> list[Assign]:
        """The changes that add names to a list, or to a mapping from index to name."""
        pairs, items, total = pairs_of(self.setting.value), items_of(self.setting.value), len(self.values)
        new = {**pairs, **dict(enumerate(more, total))} if pairs else [*(items or self.values), *more]
        return [self.setting.assign(new), *([self.size.assign(total + len(more))] if self.size else [])]


class Background(Enum):
    """The place of "no object" among a model's indices."""

    NONE = "none"  # it has no such index; a background that is to be learnt is a class like any other
    FIRST = "first"  # index 0, which the count includes, though it is no class of the dataset
    AFTER_LAST = "after-last"  # the index equal to the count, which therefore leaves it out

    @property
    def first_index(self) -> int:
        """The index of the first real class."""
        return 1 if self is Background.FIRST else 0


class Role(Enum):
    """What a split is used for."""

    TRAIN = "training"
    VALIDATION = "validation"
    TEST = "test"  # training never opens it, but repairs keep it in step


@dataclass(frozen=True)
class MaskOptions:
    """The settings of a split whose labels are masks."""

    zero_switches: tuple[Setting, ...] = ()
    """The settings that together turn the DropZero step on or off."""
    colours: tuple[Colour, ...] = ()
    """The colour that stands for each index."""
    metric_ignore: Setting | None = None
    inert_ignore: Setting | None = None
    """An ignore value that the user can set here, but that the framework never reads."""
    void: Setting | None = None
    """The dataset's own word on which value means "unlabelled"."""
    value_map: Setting | None = None
    """A table from mask values to indices, which the user can set."""


class Screening(Protocol):
    """A loader's own check of the labels, which comes before the loss. Each kind is a frozen dataclass."""

    def effect_on(self, census: Census, classes: int) -> Effect | None:
        """What it does about the labels that do not fit `classes`. None if all do."""
        ...


@dataclass(frozen=True)
class LabelExpression:
    """The place in the user's loader where a label is worked out. Adding a number there spares the label files."""

    site: Span
    offset: int | None = None
    """The literal that the expression adds, as the 1 in `label + 1`."""
    operand: str = ""
    """The code that `offset` is added to."""

    def shifted(self, amount: int) -> Assign:
        """The edit that adds `amount` to every label. It takes the script's own `+ 1` out if that is enough."""
        added = f"{self.site.text} {'+' if amount > 0 else '-'} {abs(amount)}"
        code = self.operand if self.offset == -amount else added
        code = str(int(self.site.text) + amount) if self.site.text.isdecimal() else code
        return Assign((str(self.site.locate()),), Code(code), literal=self.site)


class Cause(Enum):
    """The kinds of harm that only a running program shows. Each note says what a Mishap's `values` are."""

    UNLOADABLE = "unloadable"  # none: the sample raises
    FAILS = "fails"  # a label that the step fails on
    NO_OUTPUT = "no-output"  # a label that trains no class
    IGNORED = "ignored"  # a label that gets no gradient
    MERGED = "merged"  # two labels that train one output
    VOIDED = "voided"  # a stored value, and the ignored label that the dataset makes of it
    INVENTED = "invented"  # a label that no stored value leads to
    RENUMBERED = "renumbered"  # a label, its index in training, and its index in validation


@dataclass(frozen=True)
class Mishap:
    """Something that a rehearsal saw happen to labels, and that their indices do not explain."""

    cause: Cause
    values: tuple[Id, ...]
    tally: Tally
    effect: Effect | None = None
    locations: tuple[Location, ...] = ()


@dataclass(frozen=True)
class Split:
    """One dataset of the set-up: where its labels are, and the `steps` that turn each id into an index.

    Split(Role.TRAIN, "train.csv", names, Table(...), steps=(Shift(-1),))
    """

    role: Role
    key: str
    """What the user calls it: a config key, a dataset's name or a path."""
    names: Names | None
    """None where only the label files, or nothing, can tell."""
    source: LabelSource | None = None
    """None if the labels cannot be followed; `Setup.unread` then says why."""
    steps: tuple[Step, ...] = ()
    on: SplitEffects = field(default_factory=SplitEffects)
    masks: MaskOptions = field(default_factory=MaskOptions)
    has_stuff: bool = False
    screening: Screening | None = None
    bad_rows: Mapping[str, Effect] = field(default_factory=dict[str, Effect], compare=False)
    """What the loader does with a malformed row, by its fault; under "" for any other."""
    expression: LabelExpression | None = None
    numbered_at: Span | None = None
    """The place in the user's own loader that works the index out, where the framework has no say in it."""
    name_files: tuple[str, ...] = ()
    """Where a labelling tool may have left its own list of names."""
    given_names: tuple[str, tuple[str, ...]] | None = None
    """The file that the user gave with `--names`, and its names, to be compared with those that training uses."""
    mishaps: tuple[Mishap, ...] = ()

    def __str__(self) -> str:
        return f"the {self.role.value} set ({self.key})"

    def step(self, kind: type[StepType]) -> StepType | None:
        """Its first step of that kind."""
        return next((step for step in self.steps if isinstance(step, kind)), None)


class Likelihood(IntEnum):
    """How sure it is that something happens in training."""

    NEVER = 0
    POSSIBLE = 1
    CERTAIN = 2


class Padding(Protocol):
    """A step that pads masks, or does not, depending on their sizes."""

    def likelihood(self, census: Census | None) -> Likelihood: ...


@dataclass(frozen=True)
class Fill:
    """A value that training writes into masks, by padding or rotating them."""

    setting: Setting
    split: Split
    happens: Likelihood | Padding

    def likelihood(self, census: Census | None) -> Likelihood:
        """How sure it is that the value is written. `census` is None unless all masks were read."""
        return self.happens if isinstance(self.happens, Likelihood) else self.happens.likelihood(census)


@dataclass(frozen=True)
class Checkpoint:
    """Weights that are loaded into `head`. `size` is the count that they were trained with."""

    name: str
    head: Count
    size: int
    tensor: str
    on_mismatch: Effect | None
    """None if the framework passes over weights that do not fit."""
    advice: str = ""
    locations: tuple[Location, ...] = ()


class Purpose(Enum):
    """What a saved model is loaded for, where each class must keep its index. Fine-tuning is no such purpose."""

    RESUME = "resumes from"
    EVALUATE = "evaluates"


@dataclass(frozen=True)
class Loading:
    """A saved model that the set-up resumes or evaluates."""

    path: str
    purpose: Purpose
    on_other_count: str
    """What the framework does if the model has another number of classes."""
    locations: tuple[Location, ...] = ()
    to_fine_tune: str = ""
    """How to start afresh from these weights."""
    takes_appended: bool = False
    """With classes added at the end, the earlier ones are still scored rightly."""
    softened_by: str = ""
    """Why moved classes may do no harm here. The finding is then a warning."""
    saved: Roster | None = None


@dataclass(frozen=True)
class NameLookup:
    """A program's own list of names, in which it looks up the predictions of a saved model."""

    variable: str
    names: Roster
    """By the predicted index that leads to each."""
    model: str
    saved: Roster
    locations: tuple[Location, ...]
    may_be_partial: bool
    """The program chooses among the classes, so the list need not have them all."""


@dataclass(frozen=True)
class Unread:
    """Something that was not read or was assumed. If it `matters`, the check is not complete."""

    message: str
    locations: tuple[Location, ...] = ()
    matters: bool = True
    about: Role | Literal["names"] | None = None
    """Set if `--labels` for that role, or `--names`, supplies what is lacking."""
    cause: str | None = None
    """What stopped the reading. Notes with one cause at one place are reported once."""


def unread(what: str, unknown: Unknown, matters: bool = True) -> Unread:
    """The note that `what`, such as "model.num_classes", could not be read."""
    where = (unknown.origin.locate("reading stopped here"),) if isinstance(unknown.origin, Span) else ()
    return Unread(f"{what} could not be read: {unknown.reason}", where, matters, cause=str(unknown.reason))


def unread_labels(role: Role, what: str, unknown: Unknown) -> Unread:
    """The note that a split's labels could not be followed, which `--labels` can make up for."""
    return replace(unread(what, unknown), about=role)


class CannotEdit(Exception):
    """A repair that an editor cannot make. The message says why, in words that follow "not repaired, because"."""


class Editor(Protocol):
    """Makes a repair's changes to the config, in a view of the files and never on disk."""

    def edit(self, files: Files, changes: Sequence[ConfigChange]) -> Files:
        """The files with all changes made, or CannotEdit."""
        ...


class NoEditor:
    """The editor of a set-up that no config describes, such as a live run. It can repair nothing."""

    def edit(self, files: Files, changes: Sequence[ConfigChange]) -> Files:
        raise CannotEdit("no config was read that could be changed")


@dataclass
class Setup:
    """All that an adapter reads from one target: the counts, the splits, and what it could not read.

    The main head comes first in `counts`. An adapter may subclass this for its own rules.
    """

    editor: Editor
    counts: list[Count] = field(default_factory=list[Count])
    weights: list[Weights] = field(default_factory=list[Weights])
    splits: list[Split] = field(default_factory=list[Split])
    fills: list[Fill] = field(default_factory=list[Fill])
    unread: list[Unread] = field(default_factory=list[Unread])
    well_known_names: frozenset[str] = frozenset()
    """Real class names, which are never typing slips for one another."""
    background: Background = Background.NONE
    labels_tell_count: bool = False
    """Without names, an unbroken run of labels past the head is taken to be real classes."""
    checkpoints: list[Checkpoint] = field(default_factory=list[Checkpoint])
    loadings: list[Loading] = field(default_factory=list[Loading])
    lookups: list[NameLookup] = field(default_factory=list[NameLookup])
    only_predicts: bool = False
    """It runs a saved model on no labels, so its lookups are all that there is to check."""
    command: tuple[str, ...] = ()
    """Its target and that target's arguments, for a message that gives a command. Empty in a running program."""
    locked: tuple[Roster, Location] | None = None
    """The classes that `classes.lock` records for it, and where."""
    caches: list[str] = field(default_factory=list[str])
    """Files in which the framework keeps labels, and which any repair makes stale."""
    missing: list[Problem] = field(default_factory=list[Problem])
    """The configs that training needs and that are not there. What they would supply is unknown."""
    ids_are_pinned: bool = False
    """Something else depends on the ids as they are, so no repair may renumber the label files."""
    is_of_unread_kind: bool = False
    """It has a model and data, in a layout that is not read."""
    spare_outputs_may_be_used: bool = False
    """Code that was not read may use outputs that no label does, so to take them away is a guess."""
    others: tuple[Setup, ...] = ()
    """Further class spaces of the same model, each judged on its own, such as a panoptic model's stuff."""

    @property
    def num_classes(self) -> int | None:
        """The main head's count, if it is known."""
        return self.counts[0].size if self.counts else None

    @property
    def main_count(self) -> Count | None:
        return self.counts[0] if self.counts else None

    @property
    def first_index(self) -> int:
        """The index of the first real class."""
        return self.background.first_index

    def with_role(self, role: Role) -> list[Split]:
        return [split for split in self.splits if split.role is role]
