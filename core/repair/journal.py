"""The undo journal. Its format is described in docs/repairs.md, and every later release must open it."""

from __future__ import annotations

import glob
import json
import os
import shutil
import stat
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import NamedTuple

from ..census import Progress
from ..changes import PathMove
from ..workspace.files import MEGABYTE, describe_os_error, open_regular
from ..workspace.location import Refusal, display_path
from ..workspace.wording import listed
from . import moves, storage
from .writes import Write

FORMAT = 2
"""An entry that moves nothing is written in format 1, which every release opens."""
FOLDER = ".adapt"
_JOURNAL = os.path.join(FOLDER, "journal")
_BLOCK = 4096
_MOST_SEARCHED = 200
_MANIFEST, _DONE = "manifest.jsonl", "done"


class JournalRecord(NamedTuple):
    """One file that a repair changed.
    `original` names the saved copy; `before` and `after` are SHA-256 digests, or empty for no file.
    """

    path: str
    original: str
    before: str
    after: str


def _entries() -> list[str]:
    """Each fix that got as far as changing a file, oldest first."""
    names = sorted(name for name in os.listdir(_JOURNAL) if name.isdigit()) if os.path.isdir(_JOURNAL) else []
    return [entry for name in names if os.path.exists(os.path.join(entry := os.path.join(_JOURNAL, name), _MANIFEST))]


def was_interrupted() -> bool:
    """Whether the journal shows a repair that stopped half-way."""
    with suppress(OSError):
        return any(not os.path.exists(os.path.join(entry, _DONE)) for entry in _entries())
    return False


@contextmanager
def _session() -> Generator[None]:
    """Hold the lock, and leave no journal behind if it ends up empty."""
    os.makedirs(_JOURNAL, exist_ok=True)
    ignore, lock = os.path.join(FOLDER, ".gitignore"), os.path.join(FOLDER, "lock")
    if not os.path.exists(ignore):
        with open(ignore, "w") as file:
            file.write("*\n")
    with storage.locked(lock):
        try:
            yield
        finally:
            kept = _entries()
            for name in os.listdir(_JOURNAL):
                if name.isdigit() and os.path.join(_JOURNAL, name) not in kept:
                    shutil.rmtree(os.path.join(_JOURNAL, name), ignore_errors=True)
            with suppress(OSError):
                os.rmdir(_JOURNAL)
                os.unlink(ignore)
                os.unlink(lock)
                os.rmdir(FOLDER)


def _survey(writes: Iterable[Write]) -> tuple[int, int]:
    """The number of files, and the room for a copy of each, its new content, and one more of the largest."""
    count = room = largest = 0
    for write in writes:
        size = -(-os.stat(write.path).st_size // _BLOCK) * _BLOCK
        count, room, largest = count + 1, room + 2 * size, max(largest, size)
    return count, room + largest


def apply(
    writes: Callable[[], Iterable[Write]], checked_at_ns: int, progress: Progress, to_move: Sequence[PathMove] = ()
) -> list[str]:
    """Change all the files or none, and return those that changed. None may have changed since it was checked."""
    try:
        count, room = _survey(writes())
        if not count and not to_move:
            return []
        if room > (free := shutil.disk_usage(".").free):
            raise Refusal(
                f"the undo journal needs {room / MEGABYTE:,.1f} MB in this folder, and only {free / MEGABYTE:,.1f} MB "
                "are free; no file was changed"
            )
        with _session():
            if was_interrupted():
                raise Refusal("an earlier fix was interrupted; run `adapt undo` first")
            numbers = [int(name) for name in os.listdir(_JOURNAL) if name.isdigit()]
            entry = os.path.join(_JOURNAL, f"{max(numbers, default=0) + 1:06d}")
            os.mkdir(entry)
            moves.stage(entry, to_move)
            changed = _stage(entry, writes(), count, checked_at_ns, progress, bool(to_move))
            return _commit(entry, changed, progress) if changed or to_move else []
    except OSError as error:
        state = "run `adapt undo` to restore every file" if was_interrupted() else "no file was changed"
        raise Refusal(
            f"cannot write {display_path(error.filename or FOLDER)}: {describe_os_error(error)}; {state}"
        ) from None


def _staged(entry: str, number: int, write: Write, checked_at_ns: int, is_durable: bool) -> JournalRecord | None:
    original, name = os.path.join(entry, str(number)), display_path(write.path)
    storage.copy(write.path, original, is_durable)
    status = os.stat(write.path)
    if (status.st_mtime_ns if sys.platform == "win32" else status.st_ctime_ns) > checked_at_ns:
        raise Refusal(f"{name} changed after it was checked; no file was changed, so run the command again")
    try:
        with open_regular(original) as old, open(original + ".new", "w+b") as new:
            changes = write.produce(old, new)
    except ValueError as error:
        raise Refusal(f"cannot rewrite {name}: {error}; no file was changed") from None
    if not changes:
        os.unlink(original)
        os.unlink(original + ".new")
        return None
    if not status.st_mode & stat.S_IWUSR or not os.access(os.path.dirname(write.path) or ".", os.W_OK):
        raise Refusal(f"{name} is read-only; no file was changed")
    after = None if write.deletes else storage.digest(original + ".new")
    return JournalRecord(name, str(number), storage.digest(original) or "", after or "")


def _stage(
    entry: str, writes: Iterable[Write], count: int, checked_at_ns: int, progress: Progress, has_moves: bool
) -> int:
    """Save each original and its new content, and return how many differ. None of the user's files is touched yet."""
    manifest, changed, is_few = os.path.join(entry, _MANIFEST), 0, storage.flushes_singly(count)
    with open(manifest + ".new", "w", encoding="ascii") as file:
        file.write(json.dumps({"format": FORMAT if has_moves else 1}) + "\n")
        for number, write in enumerate(writes):
            if record := _staged(entry, number, write, checked_at_ns, is_few):
                file.write(json.dumps(record._asdict()) + "\n")
                changed += 1
            progress("Preparing the repair", number + 1, count)
        storage.flush(file)
    if changed and not is_few:
        storage.flush_all()
    if changed or has_moves:
        os.replace(manifest + ".new", manifest)
    return changed


def _commit(entry: str, count: int, progress: Progress) -> list[str]:
    written: list[str] = []
    is_few = storage.flushes_singly(count)
    try:
        for record in _records(entry):
            if storage.digest(record.path) != record.before:
                raise Refusal(f"{record.path} changed while it was being repaired; no file was changed")
            staged = os.path.join(entry, record.original + ".new")
            written.append(record.path)
            if record.after:
                storage.replace_file(record.path, staged, is_few)
            else:
                os.unlink(record.path)
            os.unlink(staged)
            progress("Writing", len(written), count)
        moved = moves.commit(entry, progress)
        if moved or not is_few:
            storage.flush_all()
        with open(os.path.join(entry, _DONE), "wb") as marker:
            storage.flush(marker)
    except BaseException:
        for record in islice(_records(entry), max(len(written) - 1, 0), None):  # makes room on a full disk
            storage.discard(os.path.join(entry, record.original + ".new"))
        _restore(entry, progress, len(written))
        raise
    return [*written, *moved]


def _records(entry: str) -> Iterator[JournalRecord]:
    path = os.path.join(entry, _MANIFEST)
    try:
        with open_regular(path) as file:
            version = json.loads(file.readline())["format"]
            if version not in (1, FORMAT):
                raise Refusal(f"{display_path(path)} has format {version}, from a later release; upgrade classadapt")
            for row in map(json.loads, file):
                yield JournalRecord(str(row["path"]), str(int(row["original"])), str(row["before"]), str(row["after"]))
    except (ValueError, KeyError, TypeError):
        raise Refusal(f"{display_path(path)} is damaged; the originals are the numbered files beside it") from None


def _needs_restoring(entry: str, limit: int | None) -> bytearray:
    """One flag for each record. Raises Refusal if any of them cannot be restored."""
    flags, edited = bytearray(), list[str]()
    for record in islice(_records(entry), limit):
        current = storage.digest(record.path)
        flags.append(current != record.before)
        # Only caches are deleted, and one that training has made since is no edit of the user's.
        if flags[-1] and record.after and current not in (record.after, None):
            edited.append(record.path)
        elif flags[-1] and storage.digest(os.path.join(entry, record.original)) != record.before:
            raise Refusal(f"the saved copy of {record.path} in {display_path(entry)} is damaged; nothing was restored")
    if edited:
        raise Refusal(
            f"{listed(edited)} changed after the fix, so nothing was restored. To give up those changes, delete the "
            f"file and run `adapt undo` again"
        )
    return flags


def _moved_copy(gone: list[JournalRecord], records: Iterable[JournalRecord]) -> tuple[str, str] | None:
    """A file that is gone, and its place in a neighbouring folder, where it still has its repaired content."""
    known = {os.path.abspath(record.path) for record in records}
    for record in gone[:_MOST_SEARCHED]:
        parts = [glob.escape(part) for part in os.path.abspath(record.path).split(os.sep)]
        for level in (-2, -3):  # labels/train/a.txt and train/labels/a.txt
            for path in glob.glob(os.sep.join([*parts[:level], "*", *parts[level + 1 :]])):
                if path not in known and os.path.isfile(path) and storage.digest(path) == record.after:
                    return record.path, path
    return None


def _refuse_moved(entry: str, gone: list[JournalRecord]) -> None:
    """A moved file would keep its new labels, beside others that got their old ones back."""
    if moved := _moved_copy(gone, _records(entry)):
        old, new = moved
        raise Refusal(
            f"{old} was moved to {display_path(new)} after the fix, so nothing was restored. Move it back, run "
            f"`adapt undo` again, and then move it once more"
        )


def _restore(entry: str, progress: Progress, limit: int | None = None) -> list[str]:
    """Of the first `limit` files, or of all. Everything is verified before anything is written."""
    flags, restored = _needs_restoring(entry, limit), list[str]()
    count = sum(flags)
    is_few = storage.flushes_singly(count)
    storage.discard(os.path.join(entry, _DONE))
    moved = moves.take_back(entry)
    for record, is_changed in zip(_records(entry), flags, strict=False):
        real = os.path.realpath(record.path)
        if is_changed:
            os.makedirs(os.path.dirname(real), exist_ok=True)
            storage.replace_file(real, os.path.join(entry, record.original), is_few)
            restored.append(record.path)
            progress("Restoring", len(restored), count)
        storage.discard(storage.scratch_path(real))
    if not is_few:
        storage.flush_all()
    os.unlink(os.path.join(entry, _MANIFEST))
    return [*restored, *moved]


class Undone(NamedTuple):
    """The files that an undo has restored. Those that were `gone` had been deleted or moved since the fix."""

    restored: list[str]
    gone: list[str]


def undo(progress: Progress) -> Undone:
    """Take back the last fix."""
    try:
        if _entries():
            with _session():
                for entry in _entries()[-1:]:
                    gone = [record for record in _records(entry) if record.after and not os.path.lexists(record.path)]
                    if gone:
                        _refuse_moved(entry, gone)
                    return Undone(_restore(entry, progress), [record.path for record in gone])
    except OSError as error:
        problem = f"cannot restore {display_path(error.filename or FOLDER)}: {describe_os_error(error)}"
        raise Refusal(f"{problem}; mend that and run `adapt undo` again") from None
    raise Refusal("there is no fix to undo in this folder")
