"""Gives files new content. Each is written beside the old one, flushed to the disk, and only then renamed over it."""

from __future__ import annotations

import hashlib
import os
import stat
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from . import storage
from .manifest import JournalRecord

_BATCH_ROOM = 32 << 20
Content = Callable[[JournalRecord], Iterable[bytes] | None]
"""Gives a file's new content, or None if the file is to be deleted."""


class Prepared(NamedTuple):
    """A file whose new content waits at `scratch`. One that is to be deleted has none."""

    record: JournalRecord
    path: str
    scratch: str | None

    def put_in_place(self) -> None:
        """A hard-linked twin keeps the old content."""
        try:
            if self.scratch:
                storage.patiently(os.replace, self.scratch, self.path)
            else:
                storage.patiently(os.unlink, self.path)
        except OSError as error:  # the scratch file is not the user's
            raise OSError(error.errno, error.strerror, self.path) from None


def scratch_path(path: str) -> str:
    """Beside the file, since a rename is atomic only within one file system. Fixed, so that undo can clear it."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".adapt-{hashlib.sha256(os.fsencode(name)).hexdigest()[:16]}.tmp")


def _create(path: str, mode: int) -> int:
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | storage.BINARY
    try:
        return os.open(path, flags, mode)
    except FileExistsError:  # left by a command that was killed
        storage.discard(path)
        return os.open(path, flags, mode)


def write_beside(path: str, scratch: str, content: Iterable[bytes], is_durable: bool) -> int:
    """Write a file with the owner and permissions of `path`, if that is there, and return its size."""
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
        os.makedirs(os.path.dirname(os.path.realpath(path)), exist_ok=True)
    descriptor, size = _create(scratch, 0o600 if old else 0o666), 0
    try:
        for chunk in content:
            size += len(chunk)
            while chunk:
                chunk = chunk[os.write(descriptor, chunk) :]
        if old and sys.platform != "win32":
            with suppress(PermissionError):
                os.fchown(descriptor, old.st_uid, old.st_gid)
            os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
        if is_durable:
            os.fsync(descriptor)
    finally:
        os.close(descriptor)
    return size


class _Batch:
    """Files that are flushed together. That is far quicker than one by one, as a rename would do it on ext4."""

    def __init__(self, content: Content, is_few: bool) -> None:
        self._content, self._is_few = content, is_few
        self.waiting: deque[Prepared] = deque()
        self.room = 0

    def add(self, record: JournalRecord, path: str) -> None:
        content, scratch = self._content(record), None
        if content is not None:
            scratch = scratch_path(path)
            try:
                self.room += write_beside(path, scratch, content, self._is_few) + storage.BLOCK
            except BaseException as error:
                storage.discard(scratch)
                if isinstance(error, OSError):  # a full disk names no file
                    raise OSError(error.errno, error.strerror, path) from None
                raise
        self.waiting.append(Prepared(record, path, scratch))

    def released(self) -> Iterator[Prepared]:
        if self.waiting and not self._is_few:
            storage.flush_all()
        while self.waiting:
            yield self.waiting[0]
            self.waiting.popleft()
        self.room = 0


def prepared(files: Iterable[tuple[JournalRecord, str]], content: Content, is_few: bool) -> Generator[Prepared]:
    """Each file in turn, once it can be put in place. Closing this clears what was not."""
    batch = _Batch(content, is_few)
    try:
        for record, path in files:
            try:
                batch.add(record, path)
            except OSError:
                if not batch.waiting:
                    raise
                yield from batch.released()  # on a disk that is nearly full, this makes room
                batch.add(record, path)
            if is_few or batch.room >= _BATCH_ROOM:
                yield from batch.released()
        yield from batch.released()
    finally:
        for file in batch.waiting:
            if file.scratch:
                storage.discard(file.scratch)
