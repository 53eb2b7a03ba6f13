"""Censuses of earlier runs, one file for each batch. Whatever goes wrong with it, the labels are just read again."""

from __future__ import annotations

import hashlib
import json
import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from ..census import Category, Census, Place, Tally, class_name
from ..workspace.files import open_regular

if TYPE_CHECKING:
    from .batches import Reader

_KEPT_SECONDS = 30 * 24 * 3600
_TALLIES = ("ids", "traits", "colours", "by_highest")
# A file that changed within one tick of its file system's clock could change again without a trace.
_FINE_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]


@cache
def _code_stamp() -> str:
    """Another release, or an edit to a reader, may count differently."""
    folder = os.path.join(os.path.dirname(os.path.dirname(__file__)), "readers")
    with os.scandir(folder) as scan:
        return repr(sorted((own.name, own.stat().st_size, own.stat().st_mtime_ns) for own in scan if own.is_file()))


def _encoded(census: Census) -> str:
    tallies = [[[key, t.count, t.holders, t.places] for key, t in getattr(census, name).items()] for name in _TALLIES]
    categories = [own._replace(name=getattr(own.name, "value", own.name)) for own in census.categories]
    return json.dumps([tallies, categories, sorted(census.sizes), census.listed, census.read])


def _decoded(text: str) -> Census:
    tallies, categories, sizes, listed, read = json.loads(text)
    census = Census(listed=listed, read=read, sizes={(width, height) for width, height in sizes})
    census.categories = tuple(Category(number, class_name(name), *rest) for number, name, *rest in categories)
    for name, rows in zip(_TALLIES, tallies, strict=True):
        table: dict[Any, Tally] = getattr(census, name)
        for key, count, holders, places in rows:
            table[tuple(key) if name == "colours" else key] = Tally(count, holders, [Place(*own) for own in places])
    return census


class Cache:
    def __init__(self) -> None:
        self._is_pruned = False

    @cached_property
    def folder(self) -> str:
        if chosen := os.environ.get("ADAPT_CACHE_DIR"):
            return os.path.join(chosen, "censuses")
        import platformdirs

        return os.path.join(platformdirs.user_cache_dir("classadapt"), "censuses")

    def stamp(self, paths: Sequence[str]) -> str | None:
        """Taken before the files are read. The change time shows even an edit that keeps the size and the date."""
        now = time.time_ns()
        try:
            states = [
                (path, own.st_size, own.st_mtime_ns, own.st_ctime_ns, own.st_ino)
                for path in paths
                if (own := os.stat(path))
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
        """By a rename, so that a run at the same time sees the old entry or the new one."""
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
