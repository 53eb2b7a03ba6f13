"""The training commands that a project has written down, in its shell scripts and its README."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ...core.commands.launches import Launch
from ...core.commands.shell import Command, commands_in
from ...core.workspace.files import Files
from ...core.workspace.location import Location, Refusal, display_path
from .entry import launches_of

_COMMAND_LINE = re.compile(r"^[ \t]*[$!>]? *((?:\w+=\S+ +)*[\w./-]+ (?:.*\\\r?\n)*.*)", re.MULTILINE)
_PLACEHOLDER = re.compile(r"[$<>{}]|\.\.\.|^\[|path[/_]to", re.IGNORECASE)


class WrittenCommand(NamedTuple):
    """The targets that one command may mean, and the file that has it."""

    launches: list[Launch]
    place: Location


def is_readme(path: str) -> bool:
    """Whether a file is a project's description."""
    return os.path.basename(path).lower() in ("readme.md", "readme.rst", "readme.txt", "readme")


def _commands(path: str, folder: str, files: Files) -> Iterator[Command]:
    with suppress(Refusal):
        text = files.text(path).text
        for lines in _COMMAND_LINE.findall(text) if is_readme(path) else [text]:
            yield from commands_in(lines, folder, files)


def commands_written_in(path: str, folders: list[str], files: Files) -> list[WrittenCommand]:
    """Those that can be run as they stand, from the first of `folders` in which their files are found."""
    for folder in folders:
        found: list[WrittenCommand] = []
        for command in _commands(path, folder, files):
            is_whole = not any(map(_PLACEHOLDER.search, command.words))
            launches = [launch for launch in launches_of(command, files) if is_whole and os.path.isfile(launch.target)]
            found += [WrittenCommand(launches, Location(display_path(path)))] if launches else []
        if found:
            return found
    return []
