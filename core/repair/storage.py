"""The file operations of the journal: reading, digests, flushing and the lock."""

from __future__ import annotations

import hashlib
import io
import os
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from ..workspace.files import regular_status
from ..workspace.location import Refusal

FEW_FILES = 200
BLOCK = 4096
_CHUNK = 1 << 20
BINARY: int = getattr(os, "O_BINARY", 0)
_TAKEN = OSError if sys.platform == "win32" else (BlockingIOError, PermissionError)
"""How a lock that another holds is refused. Wine gives no error number."""
_PAUSES = (0.01, 0.04, 0.15, 0.3, 0.5, 1.0)


def chunks(path: str) -> Iterator[bytes]:
    """A file's content. It needs no buffer, which would cost more than a small file does."""
    size = regular_status(path).st_size
    descriptor = os.open(path, os.O_RDONLY | BINARY)
    try:
        while chunk := os.read(descriptor, min(size + io.DEFAULT_BUFFER_SIZE, _CHUNK)):
            yield chunk
    finally:
        os.close(descriptor)


def digest_of(content: Iterable[bytes]) -> str:
    """The SHA-256 digest of some content."""
    hashed = hashlib.sha256()
    for chunk in content:
        hashed.update(chunk)
    return hashed.hexdigest()


def digest(path: str) -> str | None:
    """A file's SHA-256 digest, or None if there is no such file."""
    try:
        return digest_of(chunks(path))
    except FileNotFoundError:
        return None


def flush(file: IO[Any]) -> None:
    """Write an open file through to the disk."""
    file.flush()
    os.fsync(file.fileno())


def flush_folder(path: str) -> None:
    """Write the names in a folder through to the disk, where the system can."""
    with suppress(OSError):  # Windows opens no folder, and some network disks flush none
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def flush_all() -> None:
    """Write all files through to the disk, where the system can."""
    if sys.platform != "win32":
        os.sync()


def flushes_singly(files: int) -> bool:
    """To wait for the disk after each of 100,000 files would take hours, so then it is done once for all."""
    return files <= FEW_FILES or sys.platform == "win32"


def patiently(action: Callable[..., None], *paths: str) -> None:
    """Rename or delete. Windows refuses while another program has the file open, as a virus scanner briefly does."""
    for pause in _PAUSES if sys.platform == "win32" else ():
        with suppress(PermissionError):
            return action(*paths)
        time.sleep(pause)
    return action(*paths)


def discard(path: str) -> None:
    """Delete a file if it is there."""
    if os.path.lexists(path):  # on a read-only disk, even deleting what is not there fails
        patiently(os.unlink, path)


@contextmanager
def locked(path: str) -> Generator[None]:
    """The system lets go of this lock when the process ends, however it ends."""
    with open(path, "ab") as file:
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except _TAKEN:
            raise Refusal("another `adapt fix` or `adapt undo` is running in this folder; wait for it to end") from None
        yield
