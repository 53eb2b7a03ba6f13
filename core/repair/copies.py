"""The old and the new content of the files of one journal entry.

To make a file costs far more than to fill a small one, so a fix of many small files packs them into two.
"""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from typing import BinaryIO

from ..workspace.files import open_regular
from ..workspace.location import display_path
from . import storage
from .manifest import JournalRecord, Stretch
from .writes import Write

_NEW = ".new"
_PACK = "0"
"""The files with a copy of their own are then numbered from 1."""
_LARGEST_PACKED = 1 << 20


class Saver(ExitStack):
    """Fills an entry. None of the user's files is touched."""

    def __init__(self, entry: str, packs: bool) -> None:
        super().__init__()
        self._entry, self._next_number = entry, int(packs)
        names = (_PACK, _PACK + _NEW) if packs else ()
        self._packs = [self.enter_context(open(os.path.join(entry, name), "wb")) for name in names]  # noqa: SIM115

    def save(self, write: Write) -> JournalRecord | None:
        """Keep a file's content as it is and as it will be. None if it needs no change. Raises ValueError."""
        if self._packs and os.path.getsize(write.path) <= _LARGEST_PACKED:
            return self._pack(write, b"".join(storage.chunks(write.path)))
        return self._copy(write)

    def _pack(self, write: Write, before: bytes) -> JournalRecord | None:
        new = io.BytesIO()
        if not write.produce(io.BytesIO(before), new):
            return None
        after = new.getvalue()
        digests = storage.digest_of([before]), "" if write.deletes else storage.digest_of([after])
        saved, staged = _append(self._packs[0], before), _append(self._packs[1], after)
        return JournalRecord(display_path(write.path), _PACK, *digests, saved, staged)

    def _copy(self, write: Write) -> JournalRecord | None:
        name = str(self._next_number)
        original = os.path.join(self._entry, name)
        with open(original, "w+b") as old, open(original + _NEW, "w+b") as new:
            before = storage.digest_of(_written(storage.chunks(write.path), old))
            old.seek(0)
            if changes := write.produce(old, new):
                storage.flush(old)
        if not changes:
            storage.discard(original)
            storage.discard(original + _NEW)
            return None
        self._next_number += 1
        after = "" if write.deletes else storage.digest_of(storage.chunks(original + _NEW))
        return JournalRecord(display_path(write.path), name, before, after)

    def finish(self) -> None:
        """Write the packed originals through to the disk. No undo needs the new content."""
        for pack in self._packs[:1]:
            storage.flush(pack)


def _append(pack: BinaryIO, content: bytes) -> Stretch:
    return Stretch(pack.tell(), pack.write(content))


def _written(chunks: Iterable[bytes], file: BinaryIO) -> Iterator[bytes]:
    for chunk in chunks:
        file.write(chunk)
        yield chunk


class Copies(ExitStack):
    """Reads an entry."""

    def __init__(self, entry: str) -> None:
        super().__init__()
        self._entry = entry
        self._packs: dict[str, tuple[BinaryIO, int]] = {}

    def original(self, record: JournalRecord) -> Iterable[bytes]:
        """A file's content before the fix."""
        return self._content(record.original, record.saved)

    def is_whole(self, record: JournalRecord) -> bool:
        """Whether the original is there, and is what was saved."""
        with suppress(FileNotFoundError):
            return storage.digest_of(self.original(record)) == record.before
        return False

    def staged(self, record: JournalRecord) -> Iterable[bytes] | None:
        """A file's content after the fix, unless that deletes it. It is kept only while the fix is under way."""
        return self._content(record.original + _NEW, record.staged) if record.after else None

    def release(self, record: JournalRecord) -> None:
        """Free the room of a file's new content, if that has a file of its own."""
        if record.staged is None:
            storage.discard(os.path.join(self._entry, record.original + _NEW))

    def _content(self, name: str, stretch: Stretch | None) -> Iterable[bytes]:
        if stretch is None:
            return storage.chunks(os.path.join(self._entry, name))
        if name not in self._packs:
            pack = self.enter_context(open_regular(os.path.join(self._entry, name)))
            self._packs[name] = pack, pack.seek(0, io.SEEK_END)
        pack, size = self._packs[name]
        pack.seek(min(stretch.start, size))
        return [pack.read(min(stretch.size, size))]


def discard_staged(entry: str) -> None:
    """Free the room that the new content takes."""
    for name in os.listdir(entry):
        if name.endswith(_NEW):
            storage.discard(os.path.join(entry, name))
