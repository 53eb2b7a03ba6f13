"""Finds the training set-ups in a project's folder."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from ...adapters import every_adapter
from ...core.adapter import Adapter, Discovery, Request
from ...core.python.notebook import NOTEBOOK_LIMIT
from ...core.space import Role
from ...core.workspace.location import Refusal, display_path
from ...core.workspace.missing_paths import SKIPPED_FOLDERS
from .entry import Choose, entry_of

_MAX_FOLDERS, _MAX_ENTRIES = 5000, 3000


_COMMON = Discovery(signs=("num_classes", r"\.train\(", r"train\w*\.py"), skipped_folders=("tests", "build"))


class _Search:
    """The discovery signs of all frameworks, put together."""

    def __init__(self, adapters: Sequence[Adapter]) -> None:
        parts = [_COMMON, *(adapter.discovery for adapter in adapters)]
        self._suffixes = tuple({suffix for part in parts for suffix in part.suffixes})
        self._skipped = SKIPPED_FOLDERS.union(*(part.skipped_folders for part in parts))
        signs = dict.fromkeys(sign for part in parts for sign in part.signs)
        self._signs = [re.compile(sign.encode(), re.MULTILINE) for sign in signs]
        self._without_signs = [adapter for adapter in adapters if not adapter.discovery.signs]

    def files_in(self, folder: str) -> Iterator[str]:
        pending = [folder]
        for current in islice(pending, _MAX_FOLDERS):  # grows as folders are found
            with suppress(OSError):
                for entry in _visible_entries(current, skips_environment=current != folder):
                    if entry.is_dir(follow_symlinks=False):
                        if entry.name not in self._skipped:
                            pending.append(entry.path)
                    elif entry.name.lower().endswith(self._suffixes):
                        yield entry.path

    def is_worth_reading(self, request: Request) -> bool:
        content = request.files.read(request.target, NOTEBOOK_LIMIT)
        if any(sign.search(content) for sign in self._signs):
            return True
        return any(adapter.fit(request) for adapter in self._without_signs)


def _visible_entries(folder: str, skips_environment: bool) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as scan:
        entries = sorted(islice(scan, _MAX_ENTRIES), key=lambda entry: entry.name)
    if skips_environment and any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries):
        return []
    return [entry for entry in entries if not entry.name.startswith(".")]


def _trains(request: Request, choose: Choose) -> bool:
    """A base or a helper module has a model or a dataset, but not both."""
    entry = entry_of(request, choose)
    setup = entry.adapter.read(entry.request)
    has_data = any(split.source or setup.missing for split in setup.with_role(Role.TRAIN))
    return bool(setup.with_role(Role.TRAIN) or setup.missing) and bool(setup.counts or has_data)


def set_ups_in(request: Request, choose: Choose) -> list[str]:
    """The paths of the set-ups in the folder `request.target`."""
    search = _Search(every_adapter())
    found: list[str] = []
    for path in map(display_path, search.files_in(request.target)):
        candidate = replace(request, target=path)
        with suppress(Refusal):
            if search.is_worth_reading(candidate) and _trains(candidate, choose):
                found.append(path)
    return found
