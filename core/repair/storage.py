"""File operations that leave a file whole whenever they are cut short."""

from __future__ import annotations

import hashlib
import io
import os
import stat
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from ..workspace.files import regular_status
from ..workspace.location import Refusal

FEW_FILES = 200
_CHUNK = 1 << 20
_BINARY: int = getattr(os, "O_BINARY", 0)
_PAUSES = (0.01, 0.04, 0.15, 0.3, 0.5, 1.0)


def chunks(path: str) -> Iterator[bytes]:
    """A file's content. It needs no buffer, which would cost more than a small file does."""
    size = regular_status(path).st_size
    descriptor = os.open(path, os.O_RDONLY | _BINARY)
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


def scratch_path(path: str) -> str:
    """Beside the file, since a rename is atomic only within one file system. Fixed, so that undo can clear it."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".adapt-{hashlib.sha256(os.fsencode(name)).hexdigest()[:16]}.tmp")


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


def _write_new(path: str, content: Iterable[bytes], like: os.stat_result | None, is_durable: bool) -> None:
    """Nobody who may not read the file that it is `like` can read it meanwhile."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, 0o600 if like else 0o666)
    try:
        for chunk in content:
            while chunk:
                chunk = chunk[os.write(descriptor, chunk) :]
        if like and sys.platform != "win32":
            with suppress(PermissionError):
                os.fchown(descriptor, like.st_uid, like.st_gid)
            os.fchmod(descriptor, stat.S_IMODE(like.st_mode))
        if is_durable:
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace_file(path: str, content: Iterable[bytes], is_durable: bool = True) -> None:
    """Keeps the owner and permissions, or makes the file anew. A hard-linked twin keeps the old content."""
    scratch, status = scratch_path(path), None
    try:
        try:
            status = os.stat(path)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(os.path.realpath(path)), exist_ok=True)
        try:
            _write_new(scratch, content, status, is_durable)
        except FileExistsError:  # left by a command that was killed
            discard(scratch)
            _write_new(scratch, content, status, is_durable)
        patiently(os.replace, scratch, path)
    except BaseException as error:
        discard(scratch)
        if isinstance(error, OSError):  # a full disk names no file, and the scratch file is not the user's
            raise OSError(error.errno, error.strerror, path) from None
        raise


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
        except (BlockingIOError, PermissionError):
            raise Refusal("another `adapt fix` or `adapt undo` is running in this folder; wait for it to end") from None
        yield
