"""The record in which an adapter describes a library to the interpreter."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ...python.source import NodeSpan
from ...values import Value
from .objects import Call, Frame, Model
from .symbolic import Part

Dispatch = Callable[[Value, Call], Value]
"""Makes a call: it gets what is called, and the arguments."""


@dataclass(frozen=True)
class Library:
    """What stands in for a library, which is never run. Every field is optional.

        Library(packages=["tagger"], models={"tagger.*.load_labels": lambda call: Const(None)})

    Any number can be given to one machine. Where two speak of the same name, the later one wins. A function that
    gives None leaves the question to the earlier ones.
    """

    packages: Collection[str] = ()
    """Top-level names whose source is never read, even from a checkout among the user's files."""
    models: Mapping[str, Model] = field(default_factory=dict[str, Model])
    """By dotted name. `package.*.name` matches however the package re-exports it; `Class().name` is a method."""
    resolve: Callable[[str], Value | None] | None = None
    """Gives the value of a dotted name, such as a class that scripts subclass."""
    stand_in: Callable[[str], Value | None] | None = None
    """Gives a module by its name, whether or not there is a file for it."""
    intercept: Callable[[str, NodeSpan], Value | None] | None = None
    """Gives the module of one `from ... import` statement, for imports that mean something else in a config."""
    join: Callable[[Frame, Sequence[Part]], Value | None] | None = None
    """Gives one value that stands for the unlike items of a dataset."""
    observe: Callable[[Dispatch], Dispatch] | None = None
    """Wraps the making of every call, for what no model of a single function can tell."""


def models_in(packages: Collection[str], models: Mapping[str, Model]) -> dict[str, Model]:
    """The models under each package, wherever in it their names are exported.

    >>> list(models_in(["mmcv", "mmengine"], {"Config": print}))
    ['mmcv.*.Config', 'mmengine.*.Config']
    """
    return {f"{package}.*.{name}": model for package in packages for name, model in models.items()}
