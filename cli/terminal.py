"""Writing to the terminal: safe text, and a progress bar for work that takes a while."""

from __future__ import annotations

import errno
import io
import os
import sys
import time
from types import TracebackType
from typing import TYPE_CHECKING, TextIO

import click

from ..adapters import plugins
from ..core.workspace.wording import printable

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_DELAY_SECONDS = 0.5


def tolerate_any_encoding() -> None:
    """Keep printing from failing on a character that the terminal's encoding lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def write_for_a_program() -> None:
    """From here on, a pipe or a file gets UTF-8 and each line end as it is, whatever the system's habit."""
    if isinstance(stream := sys.stdout, io.TextIOWrapper) and not stream.isatty():
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def _takes_colours(stream: TextIO) -> bool:
    if sys.platform == "win32" and stream.isatty():
        from rich.console import detect_legacy_windows

        if detect_legacy_windows():  # such a console would print the codes
            return False
    return not os.environ.get("NO_COLOR")


def show(text: str, to_stderr: bool = False) -> None:
    """click drops the colours unless the stream is a terminal."""
    try:
        click.echo(
            text, err=to_stderr, color=None if _takes_colours(sys.stderr if to_stderr else sys.stdout) else False
        )
    except OSError as error:
        if not isinstance(error, BrokenPipeError) and (sys.platform, error.errno) != ("win32", errno.EINVAL):
            raise
        # The reader has left, as `head` does. The rest goes nowhere, and the exit status still gives the verdict.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), (sys.stderr if to_stderr else sys.stdout).fileno())


class ProgressBar:
    """Appears on stderr, on a terminal, once the work has taken long enough to wonder about."""

    def __init__(self) -> None:
        self._visible_from = time.monotonic() + _DELAY_SECONDS if sys.stderr.isatty() else float("inf")
        self._bar: tuple[Progress, TaskID] | None = None

    def __call__(self, description: str, done: int, total: int) -> None:
        if self._bar is None and time.monotonic() >= self._visible_from:
            from rich import progress
            from rich.console import Console

            label = progress.TextColumn("{task.description}", markup=False)
            columns = (label, progress.BarColumn(), "{task.percentage:>3.0f}%")
            bar = progress.Progress(*columns, console=Console(stderr=True), transient=True)
            bar.start()
            self._bar = bar, bar.add_task("")
        if self._bar:
            self._bar[0].update(self._bar[1], description=printable(description), completed=done, total=total)

    def __enter__(self) -> ProgressBar:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._bar:
            self._bar[0].stop()


def show_broken_plugins() -> None:
    """Name the plugins that could not be loaded, for the commands whose output has no place for a note."""
    for note in plugins().broken.values():
        show(f"note: {printable(note)}", to_stderr=True)
