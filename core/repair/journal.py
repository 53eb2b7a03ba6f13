"""The undo journal. Its format is described in docs/repairs.md, and every later release must open it."""

from __future__ import annotations

import json
import os
import shutil
import stat
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from ..census import Progress
from ..files import explain, open_regular
from ..location import Refusal, shown
from ..wording import listed
from . import storage
from .writes import Write

FORMAT = 1
FOLDER = ".adapt"
_JOURNAL = os.path.join(FOLDER, "journal")
_MANIFEST, _DONE = "manifest.jsonl", "done"


class Record(NamedTuple):
    """`original` names the saved copy; `before` and `after` are SHA-256 digests, or empty for no file."""

    path: str
    original: str
    before: str
    after: str


def _entries() -> list[str]:
    """Each fix that got as far as changing a file, oldest first."""
    names = sorted(name for name in os.listdir(_JOURNAL) if name.isdigit()) if os.path.isdir(_JOURNAL) else []
    return [entry for name in names if os.path.exists(os.path.join(entry := os.path.join(_JOURNAL, name), _MANIFEST))]


def was_interrupted() -> bool:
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


def apply(writes: Sequence[Write], progress: Progress) -> list[str]:
    """Change all the files or none, and return those that changed."""
    if not writes:
        return []
    try:
        with _session():
            if was_interrupted():
                raise Refusal("an earlier fix was interrupted; run `adapt undo` first")
            numbers = [int(name) for name in os.listdir(_JOURNAL) if name.isdigit()]
            entry = os.path.join(_JOURNAL, f"{max(numbers, default=0) + 1:06d}")
            os.mkdir(entry)
            records = list(_stage(entry, writes, progress))
            if records:
                _commit(entry, records, progress)
            return [record.path for record in records]
    except OSError as error:
        state = "run `adapt undo` to restore every file" if was_interrupted() else "no file was changed"
        raise Refusal(f"cannot write {shown(error.filename or FOLDER)}: {explain(error)}; {state}") from None


def _stage(entry: str, writes: Sequence[Write], progress: Progress) -> Iterator[Record]:
    """Save each original and its new content in the journal. None of the user's files is touched yet."""
    for number, write in enumerate(writes):
        original = os.path.join(entry, str(number))
        storage.copy(write.path, original)
        try:
            with open_regular(original) as old, open(original + ".new", "w+b") as new:
                changes = write.produce(old, new)
        except ValueError as error:
            raise Refusal(f"cannot rewrite {shown(write.path)}: {error}; no file was changed") from None
        if not changes:
            os.unlink(original)
            os.unlink(original + ".new")
        elif not os.stat(write.path).st_mode & stat.S_IWUSR:
            raise Refusal(f"{shown(write.path)} is read-only; no file was changed")
        else:
            after = None if write.deletes else storage.digest(original + ".new")
            yield Record(shown(write.path), str(number), storage.digest(original) or "", after or "")
        progress("Preparing the repair", number + 1, len(writes))


def _commit(entry: str, records: list[Record], progress: Progress) -> None:
    manifest = os.path.join(entry, _MANIFEST)
    with open(manifest + ".new", "w", encoding="ascii") as file:
        file.write(json.dumps({"format": FORMAT}) + "\n")
        file.writelines(json.dumps(record._asdict()) + "\n" for record in records)
        storage.flush(file)
    os.replace(manifest + ".new", manifest)
    written: list[Record] = []
    try:
        for record in records:
            if storage.digest(record.path) != record.before:
                raise Refusal(f"{record.path} changed while it was being repaired; no file was changed")
            staged = os.path.join(entry, record.original + ".new")
            written.append(record)
            if record.after:
                storage.replace_file(record.path, staged)
            else:
                os.unlink(record.path)
            os.unlink(staged)
            progress("Writing", len(written), len(records))
    except BaseException:
        _restore(entry, written, progress)
        raise
    with open(os.path.join(entry, _DONE), "wb") as marker:
        storage.flush(marker)


def _read_manifest(entry: str) -> list[Record]:
    path = os.path.join(entry, _MANIFEST)
    try:
        with open_regular(path) as file:
            version = json.loads(file.readline())["format"]
            if version != FORMAT:
                raise Refusal(f"{shown(path)} has format {version}, from a later release; upgrade classadapt")
            rows = [json.loads(line) for line in file]
        return [Record(*(str(row[field]) for field in Record._fields)) for row in rows]
    except (ValueError, KeyError, TypeError):
        raise Refusal(f"{shown(path)} is damaged; the originals are the numbered files beside it") from None


def _restore(entry: str, records: list[Record], progress: Progress) -> list[str]:
    """Everything is verified before anything is written."""
    current = {record: storage.digest(record.path) for record in records}
    pending = [record for record in records if current[record] != record.before]
    # Only caches are deleted, and one that training has made since is no edit of the user's.
    if edited := [record.path for record in pending if record.after and current[record] not in (record.after, None)]:
        raise Refusal(
            f"{listed(edited)} changed after the fix, so nothing was restored. To give up those changes, delete the "
            f"file and run `adapt undo` again"
        )
    for record in pending:
        if storage.digest(os.path.join(entry, record.original)) != record.before:
            raise Refusal(f"the saved copy of {record.path} in {shown(entry)} is damaged; nothing was restored")
    storage.discard(os.path.join(entry, _DONE))
    for done, record in enumerate(pending, 1):
        os.makedirs(os.path.dirname(record.path) or ".", exist_ok=True)
        storage.replace_file(os.path.realpath(record.path), os.path.join(entry, record.original))
        progress("Restoring", done, len(pending))
    for record in records:
        storage.discard(storage.scratch_path(record.path))
    os.unlink(os.path.join(entry, _MANIFEST))
    return [record.path for record in pending]


def undo(progress: Progress) -> list[str]:
    """Take back the last fix, and return the files restored."""
    try:
        if _entries():
            with _session():
                for entry in _entries()[-1:]:
                    return _restore(entry, _read_manifest(entry), progress)
    except OSError as error:
        problem = f"cannot restore {shown(error.filename or FOLDER)}: {explain(error)}"
        raise Refusal(f"{problem}; mend that and run `adapt undo` again") from None
    raise Refusal("there is no fix to undo in this folder")
