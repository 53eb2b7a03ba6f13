"""Finds the locks and saved models near a project that a remap leaves behind."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from ..adapter import Adapter
from ..artifacts.loading import saved_classes
from ..artifacts.opening import is_artifact
from ..compare.lock_file import NAME, read_lock
from ..roster import Roster
from ..rules.spelling import is_background
from ..workspace.location import Refusal, display_path
from ..workspace.missing_paths import SKIPPED_FOLDERS
from ..workspace.wording import listed

_DEEPEST, _MOST_ENTRIES, _MOST_FOLDERS, _MOST_MODELS = 5, 300, 300, 12
_SUFFIXES = (".pth", ".pt", ".ckpt", ".onnx", ".safetensors")
_HOLD_MODELS = ("runs", "work_dirs", "checkpoints", "weights", "output", "outputs")


def _saved_models(root: str) -> Iterator[str]:
    """Level by level. A folder with very many files holds data, and is only glanced at."""
    level = [root]
    for _ in range(_DEEPEST):
        entries: list[os.DirEntry[str]] = []
        for folder in level[:_MOST_FOLDERS]:
            with suppress(OSError), os.scandir(folder) as scan:
                entries += sorted(islice(scan, _MOST_ENTRIES), key=lambda entry: entry.name)
        wanted = [
            one
            for one in entries
            if one.name[0] != "." and (one.name in _HOLD_MODELS or one.name not in SKIPPED_FOLDERS)
        ]
        yield from (entry.path for entry in wanted if entry.name.endswith(_SUFFIXES) and is_artifact(entry.path))
        level = [entry.path for entry in wanted if entry.is_dir(follow_symlinks=False)]


def _is_outdated(roster: Roster, old: Sequence[str], new: Sequence[str]) -> bool:
    names = [name for name in roster.names.values() if name in old or not is_background(name)]
    return names == list(old) and names != list(new)


def outdated(old: Sequence[str], new: Sequence[str], adapters: Sequence[Adapter]) -> Iterator[str]:
    """A note on the lock, and one on the models under the working folder, if they have the old classes."""
    with suppress(Refusal):
        if targets := [key.target for key, entry in read_lock(NAME).items() if _is_outdated(entry.roster, old, new)]:
            yield f"{NAME} has the old classes for {listed(targets)}; if this change is meant, run `adapt lock` again"
    models: list[str] = []
    for path in islice(_saved_models("."), _MOST_MODELS):
        with suppress(Refusal):
            models += [display_path(path)] * _is_outdated(saved_classes(path, adapters)[1], old, new)
    if models:
        verb = "has" if len(models) == 1 else "have"
        yield f"{listed(models, 3)} {verb} the old classes: do not resume or evaluate on the new labels, only fine-tune"
