"""Labels and configs that the program itself makes, copies or edits before it trains."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import replace

from ..census import Census, LabelSource
from ..space import Role, Setup, Unread
from ..workspace.file_changes import FileChange
from ..workspace.files import Files, real_path
from ..workspace.location import display_path


def _sample_paths(source: LabelSource, census: Census | None) -> list[str]:
    """Paths that stand for all files of a source."""
    examples = [place.path for tally in (census.ids.values() if census else ()) for place in tally.places]
    return list(dict.fromkeys([source.where, *examples]))


def _hits(change: FileChange, paths: list[str]) -> bool:
    exact = change._replace(pattern=real_path(change.pattern)) if change.is_certain else change
    if any(change.covers(path) or exact.covers(real_path(path)) for path in paths):
        return True
    # Only a few files of a folder are known by name, so any other of their kind counts too.
    kinds = {(os.path.dirname(real_path(path)), os.path.splitext(path)[1]) for path in paths if path != paths[0]}
    is_of_their_kind = (os.path.dirname(exact.pattern), os.path.splitext(exact.pattern)[1]) in kinds
    return is_of_their_kind and os.path.basename(exact.pattern) != "classes.txt"


def _note_labels(setup: Setup, space: Setup, changes: list[FileChange], census_of: CensusOf) -> None:
    for number, split in enumerate(space.splits):
        if split.source is None or not split.source.is_on_disk or split.role is Role.TEST:
            continue
        paths = _sample_paths(split.source, census_of(split.source))
        if change := next((change for change in changes if _hits(change, paths)), None):
            space.ids_are_pinned = True
            setup.unread.append(_labels_unread(split.role, display_path(split.source.where), change))
            space.splits[number] = replace(split, source=None) if change.is_certain else split


def _labels_unread(role: Role, path: str, change: FileChange) -> Unread:
    if change.is_certain:
        message = f"this line changes {path} before training, so the labels that are there now were not judged"
        return Unread(message, (change.where,), about=role, cause="a change of files")
    message = f"this line may change {path} before training; the labels were read as they are now"
    return Unread(message, (change.where,), cause="a change of files")


def _configs_unread(files: Files, changes: list[FileChange]) -> Iterator[Unread]:
    for change in changes:
        if change.is_certain and not change.is_followed and change.extent == "file":
            path = real_path(change.pattern)
            if path in files.originals:
                yield Unread(f"this line changes {display_path(path)}, which was read as it is now", (change.where,))


CensusOf = Callable[[LabelSource], Census | None]


def note_remade_files(setup: Setup, files: Files, census_of: CensusOf) -> None:
    """Leave out of a set-up the labels that will be others when it trains, and say so."""
    changes = sorted(files.context.changes.values(), key=lambda change: not change.is_certain)
    if changes:
        setup.unread += _configs_unread(files, changes)
        for space in (setup, *setup.others):
            _note_labels(setup, space, changes, census_of)
