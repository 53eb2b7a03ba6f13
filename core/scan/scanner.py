"""Scans label sources, each once however often it is asked for."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..census import Census, LabelSource, Progress
from ..changes import Rewrite
from .batches import BatchRunner, silent
from .cache import Cache

if TYPE_CHECKING:
    from concurrent.futures import Executor


def cores() -> int:
    """The cores that this process may use, which on a cluster are few of the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Scanner:
    """Gives the census of a label source, and remembers it for the rest of the run."""

    def __init__(
        self,
        progress: Progress | None = None,
        jobs: int | None = None,
        cache: bool = True,
        executor: Executor | None = None,
    ) -> None:
        self._work = BatchRunner(progress or silent, jobs or cores(), Cache() if cache else None, executor)
        self._censuses: dict[LabelSource, Census] = {}

    def census(self, source: LabelSource, rewrites: Sequence[Rewrite] = ()) -> Census:
        """The census as it would be after `rewrites`."""
        if source not in self._censuses:
            self._censuses[source] = source.scan(self._work)
        census = self._censuses[source]
        for rewrite in rewrites:
            if source in rewrite.sources:
                census = rewrite.predict(census)
        return census

    def forget(self) -> None:
        """Drop what was scanned, after label files have changed."""
        self._censuses.clear()
