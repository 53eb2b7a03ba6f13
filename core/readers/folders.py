"""Class folders: each folder under a root is a class, and holds that class's pictures at any depth."""

from __future__ import annotations

import os
from dataclasses import dataclass

from ..census import Category, Census, LabelSource, Place, Tally
from ..effects import Effect
from ..scan.batches import BatchRunner
from ..workspace.location import Refusal, display_path
from .listing import entries_in, files_below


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
