"""The undo journal. Its format is described in docs/repairs.md, and every later release must open it."""

from __future__ import annotations

import glob
import os
import shutil
import stat
import sys
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from itertools import islice
from typing import NamedTuple

from ..census import Progress
from ..changes import PathMove
from ..workspace.files import MEGABYTE, describe_os_error
from ..workspace.location import Refusal, display_path
from ..workspace.wording import listed
from . import FOLDER, manifest, moves, storage
from .copies import Copies, Saver, discard_staged
from .manifest import JournalRecord
from .replacing import prepared, scratch_path
from .writes import Write

_JOURNAL = os.path.join(FOLDER, "journal")
_MOST_SEARCHED = 200
_CLOCK_SLACK_NS = 2_000_000_000
"""FAT rounds a file's time up to two seconds."""
_DONE = "done"


def _entries() -> list[str]:
    """Each fix that got as far as changing a file, oldest first."""
    names = sorted(name for name in os.listdir(_JOURNAL) if name.isdigit()) if os.path.isdir(_JOURNAL) else []
    entries = (os.path.join(_JOURNAL, name) for name in names)
    return [entry for entry in entries if os.path.exists(os.path.join(entry, manifest.NAME))]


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
    with ExitStack() as held:
        held.enter_context(storage.locked(lock))
        try:
            yield
        finally:
            kept = _entries()
            for name in os.listdir(_JOURNAL):
                if name.isdigit() and os.path.join(_JOURNAL, name) not in kept:
                    shutil.rmtree(os.path.join(_JOURNAL, name), ignore_errors=True)
            with suppress(OSError):
                os.rmdir(_JOURNAL)
                if sys.platform == "win32":  # it deletes no open file, so neither a lock that another has taken since
                    held.close()
                os.unlink(lock)
                os.unlink(ignore)
                os.rmdir(FOLDER)


def _survey(writes: Iterable[Write]) -> tuple[int, int]:
    """The number of files, and the room for a copy of each, its new content, and one more of the largest."""
    count = room = largest = 0
    for write in writes:
        size = -(-os.stat(write.path).st_size // storage.BLOCK) * storage.BLOCK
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


def _changed_since(status: os.stat_result, moment_ns: int) -> bool:
    """Windows has no change time, and a file from an archive or another machine may be dated in the future."""
    if sys.platform == "win32":
        return moment_ns < status.st_mtime_ns < time.time_ns() + _CLOCK_SLACK_NS
    return moment_ns < status.st_ctime_ns


def _takes_files(folder: str) -> bool:
    return os.access(folder or ".", os.W_OK)


def _saved(saver: Saver, write: Write, checked_at_ns: int, takes_files: Callable[[str], bool]) -> JournalRecord | None:
    record = problem = None
    try:
        record = saver.save(write)
    except ValueError as error:
        problem = error
    status = os.stat(write.path)
    if _changed_since(status, checked_at_ns):
        raise Refusal(
            f"{display_path(write.path)} changed after it was checked; no file was changed, so run the command again"
        )
    if problem:
        raise Refusal(f"cannot rewrite {display_path(write.path)}: {problem}; no file was changed")
    if record and not (status.st_mode & stat.S_IWUSR and takes_files(os.path.dirname(write.path))):
        raise Refusal(f"{record.path} is read-only; no file was changed")
    return record


def _stage(
    entry: str, writes: Iterable[Write], count: int, checked_at_ns: int, progress: Progress, has_moves: bool
) -> int:
    """Save each original and its new content, and return how many differ. None of the user's files is touched yet."""
    path, changed, packs = os.path.join(entry, manifest.NAME), 0, count > storage.FEW_FILES
    takes_files = cache(_takes_files)
    with open(path + ".new", "w", encoding="ascii", newline="") as file, Saver(entry, packs) as saver:
        file.write(manifest.heading(manifest.PACKED if packs else manifest.WITH_MOVES if has_moves else manifest.PLAIN))
        for number, write in enumerate(writes, 1):
            if record := _saved(saver, write, checked_at_ns, takes_files):
                file.write(manifest.line(record))
                changed += 1
            progress("Preparing the repair", number, count)
        saver.finish()
        storage.flush(file)
    if changed or has_moves:
        storage.patiently(os.replace, path + ".new", path)
        for folder in (entry, _JOURNAL, FOLDER, "."):
            storage.flush_folder(folder)
    return changed


def _commit(entry: str, count: int, progress: Progress) -> list[str]:
    written: list[str] = []
    is_few = storage.flushes_singly(count)
    try:
        files = ((record, record.path) for record in manifest.records(entry))
        with closing(files), Copies(entry) as copies, closing(prepared(files, copies.staged, is_few)) as ready:
            for file in ready:
                record = file.record
                if storage.digest(record.path) != record.before:
                    raise Refusal(f"{record.path} changed while it was being repaired; no file was changed")
                written.append(record.path)
                file.put_in_place()
                copies.release(record)
                progress("Writing", len(written), count)
        discard_staged(entry)
        moved = moves.commit(entry, progress)
        if moved or not is_few:
            storage.flush_all()
        with open(os.path.join(entry, _DONE), "wb") as marker:
            storage.flush(marker)
    except BaseException:
        discard_staged(entry)  # makes room on a full disk
        _restore(entry, _compare(entry, len(written)), progress)
        raise
    return [*written, *moved]


class _Comparison(NamedTuple):
    """An entry beside the disk: a flag for each file that differs from its original, and the files that are gone."""

    differs: bytearray
    gone: list[JournalRecord]


def _compare(entry: str, limit: int | None = None) -> _Comparison:
    """Of the first `limit` files, or of all. Raises Refusal if any of them cannot be restored."""
    differs, gone, edited = bytearray(), list[JournalRecord](), list[str]()
    with Copies(entry) as copies:
        for record in islice(manifest.records(entry), limit):
            current = storage.digest(record.path)
            differs.append(current != record.before)
            # Only caches are deleted, and one that training has made since is no edit of the user's.
            if differs[-1] and record.after and current not in (record.after, None):
                edited.append(record.path)
            elif differs[-1] and not copies.is_whole(record):
                where = display_path(entry)
                raise Refusal(f"the saved copy of {record.path} in {where} is damaged; nothing was restored")
            if current is None and record.after and not os.path.lexists(record.path):
                gone.append(record)
    if edited:
        raise Refusal(
            f"{listed(edited)} changed after the fix, so nothing was restored. To give up those changes, delete the "
            f"file and run `adapt undo` again"
        )
    return _Comparison(differs, gone)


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
    if moved := _moved_copy(gone, manifest.records(entry)):
        old, new = moved
        raise Refusal(
            f"{old} was moved to {display_path(new)} after the fix, so nothing was restored. Move it back, run "
            f"`adapt undo` again, and then move it once more"
        )


def _to_restore(entry: str, comparison: _Comparison) -> Generator[tuple[JournalRecord, str]]:
    """The files that differ, each with the path to write. Beside the others, what a killed fix left is cleared."""
    for record, differs in zip(manifest.records(entry), comparison.differs, strict=False):
        real = os.path.realpath(record.path) if os.path.islink(record.path) else record.path
        if differs:
            yield record, real
        else:
            storage.discard(scratch_path(real))


def _restore(entry: str, comparison: _Comparison, progress: Progress) -> list[str]:
    count, restored = sum(comparison.differs), list[str]()
    is_few = storage.flushes_singly(count)
    storage.discard(os.path.join(entry, _DONE))
    moved = moves.take_back(entry)
    files = _to_restore(entry, comparison)
    with closing(files), Copies(entry) as copies, closing(prepared(files, copies.original, is_few)) as ready:
        for file in ready:
            file.put_in_place()
            restored.append(file.record.path)
            progress("Restoring", len(restored), count)
    if not is_few:
        storage.flush_all()
    storage.patiently(os.unlink, os.path.join(entry, manifest.NAME))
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
                    comparison = _compare(entry)
                    if comparison.gone:
                        _refuse_moved(entry, comparison.gone)
                    return Undone(_restore(entry, comparison, progress), [record.path for record in comparison.gone])
    except OSError as error:
        problem = f"cannot restore {display_path(error.filename or FOLDER)}: {describe_os_error(error)}"
        raise Refusal(f"{problem}; mend that and run `adapt undo` again") from None
    raise Refusal("there is no fix to undo in this folder")
