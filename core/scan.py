"""Scans label sources, each once however often it is asked for."""

from __future__ import annotations

import os
from collections.abc import Sequence

from .census import Census, LabelSource, Progress
from .changes import Rewrite


def silent(description: str, done: int, total: int) -> None:
    return None


class Scanner:
    def __init__(self, progress: Progress | None = None, jobs: int | None = None) -> None:
        self.progress = progress or silent
        self.jobs = jobs or os.cpu_count() or 1
        self._censuses: dict[LabelSource, Census] = {}

    def census(self, source: LabelSource, rewrites: Sequence[Rewrite] = ()) -> Census:
        """The census as it would be after `rewrites`."""
        if source not in self._censuses:
            self._censuses[source] = source.scan(self.progress, self.jobs)
        census = self._censuses[source]
        for rewrite in rewrites:
            if source in rewrite.sources:
                census = rewrite.predict(census)
        return census

    def forget(self) -> None:
        """Call after label files have changed."""
        self._censuses.clear()
