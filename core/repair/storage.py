"""File operations that leave a file whole whenever they are cut short."""

from __future__ import annotations

import hashlib
import os
import shutil
import sys
from collections.abc import Generator
from contextlib import contextmanager, suppress
from typing import IO, Any

from ..workspace.files import open_regular
from ..workspace.location import Refusal

_FEW_FILES = 200


def digest(path: str) -> str | None:
    """A file's SHA-256 digest, or None if there is no such file."""
    try:
        with open_regular(path) as file:
            hashed = hashlib.sha256()
            while chunk := file.read(1 << 20):
                hashed.update(chunk)
    except FileNotFoundError:
        return None
    return hashed.hexdigest()


def flush(file: IO[Any]) -> None:
    """Write an open file through to the disk."""
    file.flush()
    os.fsync(file.fileno())


def flush_all() -> None:
    """Write all files through to the disk, where the system can."""
    if sys.platform != "win32":
        os.sync()


def flushes_singly(files: int) -> bool:
    """To wait for the disk after each of 100,000 files would take hours, so then it is done once for all."""
    return files <= _FEW_FILES or sys.platform == "win32"


def copy(source: str, destination: str, is_durable: bool = True) -> None:
    """Copy a file's content."""
    with open_regular(source) as old, open(destination, "wb") as new:
        shutil.copyfileobj(old, new)
        if is_durable:
            flush(new)


def scratch_path(path: str) -> str:
    """Beside the file, since a rename is atomic only within one file system. Fixed, so that undo can clear it."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".adapt-{hashlib.sha256(os.fsencode(name)).hexdigest()[:16]}.tmp")


def discard(path: str) -> None:
    """Delete a file if it is there."""
    if os.path.lexists(path):  # on a read-only disk, even deleting what is not there fails
        os.unlink(path)


def replace_file(path: str, content_path: str, is_durable: bool = True) -> None:
    """Keeps the owner and permissions. A hard-linked twin keeps the old content."""
    scratch = scratch_path(path)
    try:
        discard(scratch)
        copy(content_path, scratch, is_durable)
        with suppress(FileNotFoundError):
            status = os.stat(path)
            if sys.platform != "win32":
                with suppress(PermissionError):
                    os.chown(scratch, status.st_uid, status.st_gid)
            shutil.copymode(path, scratch)
        os.replace(scratch, path)
    except OSError as error:  # a full disk names no file, and the scratch file is not the user's
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        discard(scratch)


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
