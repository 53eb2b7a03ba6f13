"""The part of a journal entry that moves files and folders, such as class folders. Nothing is copied."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Sequence

from ..census import Progress
from ..changes import PathMove
from ..workspace.location import Refusal, display_path
from . import storage

_LIST, _BEGUN = "moves.jsonl", "begun"
"""The second has one byte for each move that was begun, so only the last of those is in doubt."""


def stage(entry: str, steps: Sequence[PathMove]) -> None:
    """Write the list. What is taken away goes into the entry's own folder."""
    for path, to in steps:
        if to is None and os.stat(os.path.dirname(path)).st_dev != os.stat(entry).st_dev:
            raise Refusal(
                f"{display_path(path)} is on another disk than this folder, so the undo journal cannot keep it; run "
                "the command from the dataset's folder. No file was changed"
            )
    if steps:
        with open(os.path.join(entry, _LIST), "w", encoding="ascii") as file:
            for number, (path, to) in enumerate(steps):
                row = {"path": display_path(path), "to": display_path(to or os.path.join(entry, f"removed-{number}"))}
                file.write(json.dumps(row) + "\n")
            storage.flush(file)


def _steps(entry: str) -> list[tuple[str, str]]:
    path = os.path.join(entry, _LIST)
    if not os.path.exists(path):
        return []
    try:
        with open(path, "rb") as file:
            return [(str(row["path"]), str(row["to"])) for row in map(json.loads, file)]
    except (ValueError, KeyError, TypeError):
        raise Refusal(f"{display_path(path)} is damaged; nothing was restored") from None


def _named(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if not os.path.basename(path).startswith(".adapt-")]


def commit(entry: str, progress: Progress) -> list[str]:
    """Make the moves, and return the paths that they began at."""
    steps = _steps(entry)
    for number, (path, to) in enumerate(steps, 1):
        if os.path.lexists(to):
            raise Refusal(f"{path} cannot become {to}, which exists; no file was changed")
        with open(os.path.join(entry, _BEGUN), "ab") as begun:
            begun.write(b".")
            if storage.flushes_singly(len(steps)):
                storage.flush(begun)
        storage.patiently(os.rename, path, to)
        progress("Moving", number, len(steps))
    return _named(path for path, _ in steps)


def take_back(entry: str) -> list[str]:
    """Undo the moves that were made, the last first, and return the paths restored. One that was deleted is skipped."""
    marker, restored = os.path.join(entry, _BEGUN), list[str]()
    steps = _steps(entry)[: os.path.getsize(marker)] if os.path.exists(marker) else []
    for number, (path, to) in reversed(list(enumerate(steps))):
        if os.path.lexists(to):
            if os.path.lexists(path):
                raise Refusal(f"{to} cannot move back, since {path} has been made; remove that, and undo again")
            os.makedirs(os.path.dirname(path) or ".", exist_ok=True)  # a backup may have lost an empty folder
            storage.patiently(os.rename, to, path)
            restored.append(path)
        os.truncate(marker, number)
    return _named(reversed(restored))
