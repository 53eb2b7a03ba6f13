"""What an adapter is, and what it is asked."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum

from .census import Census, LabelSource
from .evidence import Rule
from .space import Setup
from .workspace.environment import Environment
from .workspace.files import Files


@dataclass(frozen=True)
class Request:
    """`args` are the training command's own arguments."""

    target: str
    args: tuple[str, ...]
    environment: Environment
    files: Files
    census: Callable[[LabelSource], Census | None] = lambda source: None
    """For code that asks a dataset for its classes. It gives None when no dataset is to be opened."""
    function: str | None = None
    """The target's function that trains, if that is not the program itself."""

    @property
    def folder(self) -> str:
        """The one that training runs in."""
        return self.files.context.folder


class Fit(IntEnum):
    NO = 0
    FRAGMENT = 1  # it could be a piece of this framework's config, and nothing in it says whose it is
    FALLBACK = 2  # it is this framework's, unless it is that of one built on top of it
    YES = 3


@dataclass(frozen=True)
class Adapter:
    """`fit` and `read` raise Refusal for a target that is missing or malformed. `fit` opens no dataset."""

    name: str
    fit: Callable[[Request], Fit]
    read: Callable[[Request], Setup]
    rules: Sequence[Rule]
