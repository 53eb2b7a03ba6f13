"""Finds the training set-ups in a project's folder."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from ...core.adapter import Request
from ...core.python.notebook import NOTEBOOK_LIMIT
from ...core.space import Role
from ...core.workspace.location import Refusal, display_path
from ...core.workspace.missing_paths import SKIPPED_FOLDERS
from .entry import Choose, entry_of

_SUFFIXES = (".py", ".ipynb", ".yaml", ".yml")
_WITHOUT_SET_UPS = frozenset({"runs", "work_dirs", "tests", "build", "_base_"})
_MAX_FOLDERS, _MAX_ENTRIES = 5000, 3000
# One of these is in anything that trains or configures training. They only spare us reading the rest.
_SIGN = re.compile(
    rb"_base_|_BASE_|read_base|num_classes|NUM_CLASSES|^names *:|^nc *:|^Dir *:|^defaults *:|DATASETS|"
    rb"\.backward\(|\.fit\(|\.train\(|Runner\.from_cfg|train_(detector|segmentor|one_epoch)|yolo |train\w*\.py",
    re.MULTILINE,
)


def _candidates(folder: str) -> Iterator[str]:
    pending = [folder]
    for current in islice(pending, _MAX_FOLDERS):  # grows as folders are found
        with suppress(OSError), os.scandir(current) as scan:
            entries = sorted(islice(scan, _MAX_ENTRIES), key=lambda entry: entry.name)
            if current != folder and any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries):
                continue
            for entry in (entry for entry in entries if not entry.name.startswith(".")):
                if entry.is_dir(follow_symlinks=False):
                    pending += [entry.path] * (entry.name not in SKIPPED_FOLDERS | _WITHOUT_SET_UPS)
                elif entry.name.lower().endswith(_SUFFIXES):
                    yield entry.path


def _trains(request: Request, choose: Choose) -> bool:
    """A base or a helper module has a model or a dataset, but not both."""
    if not _SIGN.search(request.files.read(request.target, NOTEBOOK_LIMIT)):
        return False
    entry = entry_of(request, choose)
    setup = entry.adapter.read(entry.request)
    has_data = any(split.source for split in setup.with_role(Role.TRAIN))
    return bool(setup.with_role(Role.TRAIN) or setup.missing) and bool(setup.counts or has_data)


def set_ups_in(request: Request, choose: Choose) -> list[str]:
    """`request.target` is the folder."""
    found: list[str] = []
    for path in map(display_path, _candidates(request.target)):
        with suppress(Refusal):
            found += [path] * _trains(replace(request, target=path), choose)
    return found
