"""Places in the user's files, and the failure that names one."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

_DRIVE = re.compile(r"(?<=/)[A-Za-z]:[\\/]")


def display_path(path: str) -> str:
    """Spell a path as the user would: from the working folder if it lies inside it."""
    full = os.path.abspath(path)
    if os.sep == "/" and (drive := _DRIVE.search(full)):
        return full[drive.start() :]  # it was joined to a folder only because it is not absolute here
    inside = os.path.join(os.getcwd(), "")
    is_inside = os.path.normcase(full[: len(inside)]) == os.path.normcase(inside)
    return (full[len(inside) :] if is_inside else full).replace(os.sep, "/")


def path_from(folder: str, path: str) -> str:
    """The way from a folder to a path, with forward slashes. To another drive there is only the full path."""
    try:
        return os.path.relpath(path, folder).replace(os.sep, "/")
    except ValueError:
        return os.path.abspath(path).replace(os.sep, "/")


def shared_folder(paths: Sequence[str]) -> str:
    """The deepest folder that holds all of these full paths. It is empty if they lie on several drives."""
    try:
        return os.path.commonpath(paths)
    except ValueError:
        return ""


@dataclass(frozen=True)
class Excerpt:
    """One line of a file, and the columns to underline."""

    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Location:
    """A place in a file, with a `label` to print under it.

    In a notebook, `line` counts within `cell`. Both start at 1.
    """

    path: str
    line: int | None = None
    cell: int | None = None
    label: str = ""
    excerpt: Excerpt | None = None

    def __str__(self) -> str:
        cell = f":cell {self.cell}" if self.cell else ""
        return self.path + cell + (f":{self.line}" if self.line else "")


class Problem(NamedTuple):
    """Why a file could not be read. If it is not there, `missing_path` lets the report say where else it may be."""

    text: str
    missing_path: str | None = None


class Refusal(Exception):
    """The work cannot be done. The message is for the user, and says what to do next."""

    def __init__(self, message: str | Problem, location: Location | None = None) -> None:
        text, missing_path = Problem(message) if isinstance(message, str) else message
        self.problem = Problem(f"{location}: {text}" if location else text, missing_path)
        self.location = location
        super().__init__(self.problem.text)
