"""The record that a framework's package exports, and the request that it answers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from fnmatch import fnmatchcase
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from .census import Census, LabelSource
from .commands.launches import Launcher
from .evidence import Rule
from .roster import Roster
from .space import Background, Setup
from .workspace.environment import Environment
from .workspace.files import Files

if TYPE_CHECKING:  # only `show` and `explain` pay for these
    from .advice import DatasetFacts, Suggestion
    from .artifacts.artifact import Artifact
    from .logs.signs import LogSigns


@dataclass(frozen=True)
class Request:
    """A target to recognise or read, with all that its training run would see."""

    target: str
    args: tuple[str, ...]
    """The training command's own arguments."""
    environment: Environment
    files: Files
    census: Callable[[LabelSource], Census | None] = lambda source: None
    """Scans labels for code that asks a dataset for its classes. It gives None when no dataset is to be opened."""
    function: str | None = None
    """The target's function that trains, if that is not the program itself."""
    rivals: tuple[Adapter, ...] = ()
    """During detection, the other frameworks that are asked about this target."""
    deleted: tuple[str, ...] = ()
    """The caches that the repairs planned so far would delete."""

    @property
    def folder(self) -> str:
        """The folder that training runs in."""
        return self.files.context.folder


class Fit(IntEnum):
    """How sure an adapter is that a target is its framework's. The surest adapter gets the target."""

    NO = 0
    FRAGMENT = 1  # it could be a piece of this framework's config, and nothing in it says whose it is
    FALLBACK = 2  # it is this framework's, unless another one claims it
    YES = 3


class Checkout(NamedTuple):
    """How to tell a checkout of a framework, and in it the framework's own files from its owner's."""

    markers: tuple[str, ...]
    """Searches, one of which finds something in the root of a checkout."""
    stock: str
    """The pattern of the start of each stock file's path, from that root."""
    edited: str = "(?!)"
    """A pattern in the text that makes a stock file the owner's."""
    catalogues: tuple[str, ...] = ()
    """The files that describe a folder of stock configs. A config that one of them names is stock."""
    catalogued: str = "(?!)"
    """A pattern in the name that makes a config beside such a file stock, even if that does not name it."""


class Discovery(NamedTuple):
    """How `adapt check FOLDER` picks the files that are worth reading."""

    signs: tuple[str, ...] = ()
    """Patterns, one of which is in the text of every set-up. Without any, `fit` is asked about every file."""
    suffixes: tuple[str, ...] = (".py", ".ipynb", ".yaml", ".yml")
    skipped_folders: tuple[str, ...] = ()
    """Folders of outputs or of partial configs."""
    calls: tuple[tuple[str, ...], ...] = ()
    """Sets of names. If there are any, a program is a set-up exactly if running it may use all the names of one."""
    checkouts: tuple[Checkout, ...] = ()
    parts: Callable[[Request], Iterable[str]] | None = None
    """Gives the full paths of the files that a set-up includes and that cannot train alone. They are no set-ups."""


class Counting(NamedTuple):
    """A framework's rule for the class count."""

    key: str
    """The setting that holds the count."""
    background: Background
    """Where its usual models keep the background."""
    rule: str
    """The rule in a sentence or two, for `adapt explain`."""
    category_order: Literal["place", "id"] | None = None
    """What orders a COCO file's categories, if the framework decides that: their place in the file, or their ids."""


class ModelLoader(NamedTuple):
    """A call with which programs load a saved model to predict with it."""

    function: str
    """Its dotted name, with `*` for any modules between the package and the name."""
    position: int | None
    parameter: str
    """With `position`, the argument that is the model's path. Without, the setting of its result that is given one."""
    unless: tuple[str, ...] = ()
    """Words in the names of the functions that `function` matches, and that load something else."""

    def spares(self, name: str) -> bool:
        return fnmatchcase(name, self.function) and any(word in name for word in self.unless)


class CpuSetting(NamedTuple):
    """What `adapt rehearse` changes in one of a framework's functions to get it onto the CPU and off the network."""

    module: str
    function: str
    """Its dotted name within the module."""
    arguments: Mapping[str, object] = {}
    """Values that replace those of a call, where the call gives any."""
    result: Mapping[str, object] = {}
    """Attributes to set on what it returns."""


class Demo(NamedTuple):
    """An example project with one fault that a safe repair mends, for `adapt demo`."""

    folder: str
    target: str


@dataclass(frozen=True)
class Deferred:
    """A function or a list of rules whose module is imported on first use, so that detection stays quick.

    `Deferred(__name__, "setup:read")` stands for `read` in the package's `setup.py`.
    """

    package: str
    reference: str

    def load(self) -> Any:
        module, _, name = self.reference.partition(":")
        return getattr(import_module(f"{self.package}.{module}"), name)

    def __call__(self, *arguments: Any) -> Any:
        return self.load()(*arguments)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.load())


@dataclass(frozen=True)
class Adapter:
    """All that the shared code knows of one framework. Only the first three fields are needed.

        ADAPTER = Adapter("tagger", fit, read, builds_on=("torch",), discovery=Discovery(signs=("^tagger:",)))

    `fit` and `read` raise Refusal for a target that is missing or malformed.
    """

    name: str
    fit: Callable[[Request], Fit]
    """Says whether a target is this framework's. It opens no dataset."""
    read: Callable[[Request], Setup]
    rules: Iterable[Rule] = ()
    """Rules that only this framework needs, beside the shared ones."""
    aliases: tuple[str, ...] = ()
    """Other names for `--framework`."""
    builds_on: tuple[str, ...] = ()
    """Frameworks that it refines. Where both fit a target equally well, or both show in a log, this one wins."""
    packages: tuple[str, ...] = ()
    """The top-level names that its programs import."""
    yaml_keys: tuple[str, ...] = ()
    """Dotted keys that set its YAML files apart from those of a framework that they resemble."""
    discovery: Discovery = field(default_factory=Discovery)
    launchers: tuple[Launcher, ...] = ()
    """Its own commands, beside `python`."""
    evaluation_flags: tuple[str, ...] = ()
    """Options with which its training script does not train."""
    logs: Callable[[], LogSigns] | None = None
    counting: Counting | None = None
    advice: Callable[[DatasetFacts], Iterable[Suggestion]] | None = None
    """Gives the counts to set for a dataset, or nothing if the framework cannot read that kind."""
    demo: Demo | None = None
    cpu_settings: tuple[CpuSetting, ...] = ()
    saved_classes: Callable[[Artifact], Roster | None] | None = None
    """Gives the classes of one of its checkpoints or exports, and None for any other."""
    model_loaders: tuple[ModelLoader, ...] = ()
    extends: str | None = None
    """The framework whose reader it adds to. It reads its targets even where `--framework` names that one."""


def foundations(adapter: Adapter, known: Iterable[Adapter]) -> set[str]:
    """The names of the frameworks that `adapter` builds on, directly or by way of a `known` one."""
    bases_of = {other.name: other.builds_on for other in known}
    found: set[str] = set()
    pending = list(adapter.builds_on)
    while pending:
        base = pending.pop()
        if base not in found:
            found.add(base)
            pending += bases_of.get(base, ())
    return found
