"""Reading the user's files, as they are on disk or as a planned repair would leave them."""

from __future__ import annotations

import errno
import os
import stat
import sys
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, BinaryIO, Protocol

from .file_changes import FileChange
from .location import Location, Problem, Refusal, display_path
from .paths import PathMap
from .source import Source

MEGABYTE = 1_000_000
CONFIG_LIMIT = 10 * MEGABYTE


def regular_status(path: str) -> os.stat_result:
    """The status of a file that may be read. Raises OSError for a pipe or a device, which could block for ever."""
    try:
        status = os.stat(path)
    except ValueError:  # a NUL in the path
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path) from None
    if not stat.S_ISREG(mode := status.st_mode):
        raise OSError(errno.EINVAL, "it is a folder" if stat.S_ISDIR(mode) else "it is not a regular file", path)
    return status


def open_regular(path: str) -> BinaryIO:
    """Open for reading, but never a pipe or a device."""
    regular_status(path)
    return open(path, "rb")


def real_path(path: str) -> str:
    """The path with its links resolved. One that no file can have, such as one with a NUL in it, stays as it is."""
    try:
        return os.path.realpath(path)
    except ValueError:
        return path


def describe_os_error(error: OSError) -> str:
    """Why a file could not be opened, in words that follow "cannot read FILE:"."""
    if isinstance(error, PermissionError) and sys.platform == "win32":  # it gives one error for both
        return "another program has it open, or you lack the permission"
    return "it does not exist" if isinstance(error, FileNotFoundError) else error.strerror or str(error)


class Staged(Protocol):
    """A file that a notebook writes before it trains. It takes the place of whatever is on disk."""

    def read(self, files: Files) -> bytes: ...

    def edited(self, files: Files, content: bytes) -> Files:
        """The files with the change made where this one comes from. Raises Refusal if it cannot be."""
        ...

    def relocate(self, location: Location) -> Location: ...


@dataclass(frozen=True, eq=False)
class RunContext:
    """How one training run sees the disk.

    `missed` gathers the files that its program looked for in vain, and `changes` those that it changes first.
    """

    folder: str = field(default_factory=os.getcwd)
    paths: PathMap = field(default_factory=PathMap)
    staged: Mapping[str, Staged] = field(default_factory=dict[str, Staged])
    missed: list[str] = field(default_factory=list[str])
    changes: dict[tuple[str, str], FileChange] = field(default_factory=dict[tuple[str, str], FileChange])

    def note_change(self, change: FileChange) -> None:
        self.changes.setdefault((change.pattern, change.extent), change)


class Files:
    """An immutable view of configs, scripts and name lists. Each is read from disk once."""

    def __init__(
        self,
        edits: Mapping[str, bytes] | None = None,
        originals: dict[str, bytes] | None = None,
        context: RunContext | None = None,
    ) -> None:
        self.edits: Mapping[str, bytes] = edits or {}
        self.originals = {} if originals is None else originals
        self.context = context or RunContext()
        self.memo: dict[Hashable, Any] = {}
        """Whatever was worked out from this view, such as a base config that many targets share."""
        self._real_paths: dict[str, str] = {}

    def seen_from(self, context: RunContext) -> Files:
        """The same files, as another training run sees them."""
        return self if context is self.context else Files(self.edits, self.originals, context)

    def path(self, path: str, folder: str | None = None) -> str:
        """Where a path that the user wrote leads: from `folder` or the one that training runs in, through `--map`."""
        return self.context.paths.resolve(folder or self.context.folder, path)

    def is_staged(self, path: str) -> bool:
        return bool(self.context.staged) and self.real(path) in self.context.staged

    def exists(self, path: str) -> bool:
        if os.path.isfile(path):
            return True
        return bool(self.edits or self.context.staged) and self.real(path) in (*self.edits, *self.context.staged)

    def real(self, path: str) -> str:
        if path not in self._real_paths:
            self._real_paths[path] = real_path(path)
        return self._real_paths[path]

    def relocated(self, location: Location) -> Location:
        """The place to show the user: a file that a notebook writes is to be found in its cell."""
        staged = self.context.staged.get(self.real(location.path)) if self.context.staged else None
        return staged.relocate(location) if staged else location

    def read(self, path: str, limit: int = CONFIG_LIMIT) -> bytes:
        """A file's content, with the planned edits made. Raises Refusal."""
        real = self.real(path)
        if real in self.context.staged:
            return self.context.staged[real].read(self)
        if real in self.edits:
            return self.edits[real]
        if real not in self.originals:
            try:
                with open_regular(real) as file:
                    size = os.fstat(file.fileno()).st_size
                    if size > limit:
                        message = f"the file is larger than the limit of {limit // MEGABYTE} MB"
                        raise Refusal(message, Location(display_path(path)))
                    self.originals[real] = file.read()
            except OSError as error:
                raise Refusal(Problem(f"cannot read {display_path(path)}: {describe_os_error(error)}", path)) from None
        return self.originals[real]

    def text(self, path: str) -> Source:
        return Source(path, self.read(path))

    def edited(self, path: str, content: bytes) -> Files:
        """A new view in which the file has that content. Nothing is written."""
        if staged := self.context.staged.get(self.real(path)):
            return staged.edited(self, content)
        return Files({**self.edits, self.real(path): content}, self.originals, self.context)
