"""Class folders: each folder under a root is a class, and holds that class's pictures at any depth."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from ..census import Category, Census, Id, LabelSource, Place, Tally, regrouped
from ..changes import PathMove, Relabelling, Rewrite
from ..effects import Effect
from ..scan.batches import BatchRunner
from ..workspace.location import Refusal, display_path
from .listing import FreeNames, entries_in, files_below


@dataclass(frozen=True)
class ClassFolders(LabelSource):
    """A class's id is its place among the sorted names. Every folder counts, hidden and empty ones too."""

    root: str
    suffixes: tuple[str, ...] | None
    """In lower case. None takes every file."""
    only: tuple[str, ...] | None = None
    """The folders that the loader uses, if it chooses."""
    on_empty: Effect | None = None
    """What a folder without pictures does to the loader, if it is a fault."""
    matched_by_name: bool = False
    """Whether the loader lines the splits up by folder name, so that a stray folder moves no class."""

    label_noun = "picture"
    holder_noun = "picture"
    file_noun = "picture"
    id_noun = "folder"
    declares_names = True

    @property
    def where(self) -> str:
        return self.root

    def _is_wanted(self, name: str, is_folder: bool) -> bool:
        return is_folder or self.suffixes is None or name.lower().endswith(self.suffixes)

    def scan(self, work: BatchRunner) -> Census:
        census = Census()
        try:
            names = [name for name, is_folder in entries_in(self.root) if is_folder and name in (self.only or (name,))]
            census.categories = tuple(Category(index, name) for index, name in enumerate(names))
            for index, name in enumerate(names):
                folder, tally = os.path.join(self.root, name), Tally()
                for picture in files_below(folder, self._is_wanted):
                    tally.add(1, Place(os.path.join(folder, picture)))
                census.ids |= {index: tally} if tally.count else {}
                census.listed = census.read = census.read + tally.count
                work.progress(f"Listing {display_path(self.root)}", index + 1, len(names))
        except Refusal as refusal:
            census.note_problem(refusal.problem)
        if not census.read and not census.problems:
            census.note_problem(f"{display_path(self.root)} has no class folder with a picture in it")
        return census

    def relabelling(self, census: Census, change: Relabelling) -> list[Rewrite]:
        """The ids of the change are the folders' names."""
        return [MoveFolders((self,), self.root, change.ids)]


@dataclass(frozen=True)
class MoveFolders(Rewrite):
    """Renames, merges and drops the class folders of one root. No picture is opened."""

    root: str
    mapping: Mapping[Id, Id]

    is_shareable = False

    def predict(self, census: Census) -> Census:
        new_names = {one.id: self.mapping.get(one.name, one.name) for one in census.categories}
        names = sorted({str(name) for name in new_names.values() if name is not None})
        places = {old: None if name is None else names.index(str(name)) for old, name in new_names.items()}
        categories = tuple(Category(index, name) for index, name in enumerate(names))
        return replace(census, categories=categories, ids=regrouped(census.ids.items(), places))

    def paths(self) -> list[str]:
        return []

    def _merged(self, keeper: str, others: list[str]) -> Iterator[PathMove]:
        if linked := next(filter(os.path.islink, [keeper, *others] if others else []), None):
            raise Refusal(f"{display_path(linked)} is a link, so a merge would change another dataset; pass --out DIR")
        free = FreeNames(name for name, _ in entries_in(keeper)) if others else FreeNames()
        for folder in others:
            for name, _ in entries_in(folder):
                new_name = free.take(name, os.path.basename(folder))
                yield PathMove(os.path.join(folder, name), os.path.join(keeper, new_name))
            yield PathMove(folder, None)

    def moves(self) -> Iterator[PathMove]:
        """Folders are renamed by way of spare names, since two may trade theirs."""
        groups: dict[Id, list[str]] = {}
        for name in (name for name, is_folder in entries_in(self.root) if is_folder):
            groups.setdefault(self.mapping.get(name, name), []).append(name)
        yield from (PathMove(os.path.join(self.root, name), None) for name in groups.pop(None, []))
        last_steps: list[PathMove] = []
        for number, (new_name, names) in enumerate(groups.items()):
            keeper, *others = (
                os.path.join(self.root, name) for name in sorted(names, key=lambda name: name != new_name)
            )
            yield from self._merged(keeper, others)
            if new_name not in names:
                yield PathMove(keeper, spare := os.path.join(self.root, f".adapt-{number}.tmp"))
                last_steps.append(PathMove(spare, os.path.join(self.root, str(new_name))))
        yield from last_steps
