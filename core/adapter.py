"""What an adapter is, and what it is asked."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum

from .environment import Environment
from .files import Files
from .rules.base import Rule
from .space import Setup


@dataclass(frozen=True)
class Request:
    """`args` are the training command's own arguments."""

    target: str
    args: tuple[str, ...]
    environment: Environment
    files: Files


class Fit(IntEnum):
    NO = 0
    FRAGMENT = 1  # it could be a piece of this framework's config, and nothing in it says whose it is
    YES = 2


@dataclass(frozen=True)
class Adapter:
    """`fit` and `read` raise Refusal for a target that is missing or malformed. Neither opens a dataset."""

    name: str
    fit: Callable[[Request], Fit]
    read: Callable[[Request], Setup]
    rules: Sequence[Rule]
