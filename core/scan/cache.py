"""Censuses of earlier runs, one file for each batch. Whatever goes wrong with it, the labels are just read again."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from ..census import TALLIES, Category, Census, Place, Tally, class_name
from ..workspace.files import open_regular

if TYPE_CHECKING:
    from .batches import Reader

_KEPT_SECONDS = 30 * 24 * 3600
# A file that changed within one tick of its file system's clock could change again without a trace.
_FINE_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000


def _digest(text: str) -> str:
    import hashlib  # which loads OpenSSL

    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]


@cache
def _code_stamp() -> str:
    """The state of the code that counts, since another release, or an edit to a reader, may count differently."""
    core = Path(__file__).parent.parent
    states = ((path.name, path.stat()) for path in [core / "census.py", *(core / "readers").rglob("*.py")])
    return repr(sorted((name, state.st_size, state.st_mtime_ns) for name, state in states))


def _encoded(census: Census) -> str:
    """Only a complete census is stored, so it has no problems to encode."""
    stored = {field.name: getattr(census, field.name) for field in fields(census)}
    for name in TALLIES:  # JSON's keys are strings, and ids are not
        stored[name] = [[key, tally.count, tally.holders, tally.places] for key, tally in stored[name].items()]
    categories = [item._replace(name=getattr(item.name, "value", item.name)) for item in census.categories]
    return json.dumps({**stored, "categories": categories, "sizes": sorted(census.sizes), "alternative": None})


def _decoded(text: str) -> Census:
    stored = json.loads(text)
    for name in TALLIES:
        stored[name] = {
            tuple(cast("list[int]", key)) if isinstance(key, list) else key: Tally(
                count, holders, [Place(*place) for place in places]
            )
            for key, count, holders, places in stored[name]
        }
    stored["categories"] = tuple(Category(raw, class_name(name), *rest) for raw, name, *rest in stored["categories"])
    stored["sizes"] = {(width, height) for width, height in stored["sizes"]}
    return Census(**stored)


class Cache:
    """The folder of stored censuses. An entry counts only while its files, and our readers, are unchanged."""

    def __init__(self) -> None:
        self._is_pruned = False

    @cached_property
    def folder(self) -> str:
        if chosen := os.environ.get("ADAPT_CACHE_DIR"):
            return os.path.join(chosen, "censuses")
        import platformdirs

        return os.path.join(platformdirs.user_cache_dir("classadapt"), "censuses")

    def stamp(self, paths: Sequence[str]) -> str | None:
        """The state of the files before they are read. None if one has changed too lately to be told apart."""
        now = time.time_ns()  # the change time shows even an edit that keeps the size and the date
        try:
            states = [
                (path, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
                for path in paths
                if (status := os.stat(path))
            ]
        except (OSError, ValueError):
            return None
        latest = max(state[2 if sys.platform == "win32" else 3] for state in states)
        is_settled = now - latest > (_FINE_TICK_NS if latest % 1_000_000_000 else _COARSE_TICK_NS)
        return _digest(repr(states) + _code_stamp()) if is_settled else None

    def _path(self, reader: Reader, first: str) -> str:
        option = getattr(reader.option, "__module__", ""), getattr(reader.option, "__qualname__", repr(reader.option))
        return os.path.join(self.folder, _digest(repr((reader.read.__module__, option, first))))

    def load(self, reader: Reader, first: str, stamp: str | None) -> Census | None:
        if stamp is None:
            return None
        with suppress(OSError, ValueError, TypeError), open_regular(self._path(reader, first)) as file:
            seal, _, text = file.read().decode().partition("\n")
            return _decoded(text) if seal == _digest(stamp + text) else None
        return None

    def store(self, reader: Reader, first: str, stamp: str | None, census: Census) -> None:
        """Keep a complete census. It is renamed into place, so a run at the same time sees the old entry or the new."""
        if stamp is None or not census.complete:
            return
        path, text = self._path(reader, first), _encoded(census)
        with suppress(OSError):
            os.makedirs(self.folder, exist_ok=True)
            self._prune()
            with open(scratch := f"{path}.{os.urandom(6).hex()}", "w", encoding="ascii", newline="") as file:
                file.write(f"{_digest(stamp + text)}\n{text}")
            os.replace(scratch, path)

    def _prune(self) -> None:
        if not self._is_pruned:
            self._is_pruned = True
            with os.scandir(self.folder) as scan:
                for entry in scan:
                    with suppress(OSError):
                        if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                            os.unlink(entry.path)
