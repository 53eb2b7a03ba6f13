"""The `imagefolder` of `datasets`: one numbering for all splits of a call, and splits that words in paths tell."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ...core.census import Category, Census, LabelSource, Place, record
from ...core.readers.listing import visible_below
from ...core.scan.batches import BatchRunner
from ...core.workspace.location import Refusal, display_path

IN_SPLIT, METADATA = "in the split ", "metadata of the split "
"""The starts of traits, which end with a split's name. For a file that is in none, that is empty."""
OTHER_FILE, ARCHIVE = "no picture", "an archive"
UNEVEN = "deeper than the first picture"
BY_CLASS_FOLDER, BY_FILE_NAME = "in a split by its class folder's name", "in a split by its file name"

_SUFFIXES = tuple(
    f".{suffix}"
    for suffix in "apng bmp dib gif ico j2k jfif jp2 jpe jpeg jpg pbm pcx pgm png pnm ppm psd tga tif tiff webp".split()
)
_METADATA_FILES = ("metadata.jsonl", "metadata.csv", "metadata.parquet")
_WORDS = {"train": "train|training", "validation": "validation|valid|dev|val", "test": "test|testing|eval|evaluation"}
_IN_FOLDER = {split: re.compile(rf"(^|[-._ 0-9])({words})($|[-._ 0-9])") for split, words in _WORDS.items()}
_IN_FILE = {split: re.compile(rf"(^|[-._ 0-9])({words})[-._ 0-9]") for split, words in _WORDS.items()}
_PASSED_OVER = ("README.md", "config.json", "dataset_info.json", "dataset_infos.json", "dataset_dict.json")


class _Folder(NamedTuple):
    """A folder with files. `steps` are the names that lead to it from its root."""

    path: str
    steps: tuple[str, ...]
    files: list[str]


def splits_named_by(*folder_names: str) -> list[str]:
    """The splits that take the files below folders of these names."""
    return [split for split, pattern in _IN_FOLDER.items() if any(map(pattern.search, folder_names))]


def _splits_of_file(name: str) -> list[str]:
    return [split for split, pattern in _IN_FILE.items() if pattern.search(name)]


def _folders(root: str) -> list[_Folder]:
    found = (
        _Folder(path, tuple(path[len(root) :].split(os.sep)[1:]), [name for name in names if name not in _PASSED_OVER])
        for path, names in visible_below(root)
    )
    return [folder for folder in found if folder.files and not any(step.startswith("__") for step in folder.steps)]


class _File(NamedTuple):
    folder: _Folder
    name: str
    splits: list[str]
    oddity: str | None = None

    @property
    def place(self) -> Place:
        return Place(os.path.join(self.folder.path, self.name))


def _sorted_into_splits(folders: list[_Folder]) -> Iterator[_File]:
    """By the names of folders if any has a split's word, else by those of files, else all into "train"."""
    by_folders = any(splits_named_by(*folder.steps) for folder in folders)
    by_files = not by_folders and any(_splits_of_file(name) for folder in folders for name in folder.files)
    for folder in folders:
        splits = splits_named_by(*folder.steps) if by_folders else ["train"]
        oddity = BY_CLASS_FOLDER if by_folders and splits != splits_named_by(*folder.steps[:-1]) else None
        for name in folder.files:
            if by_files:
                splits = _splits_of_file(name)
                oddity = BY_FILE_NAME if splits else None
            yield _File(folder, name, splits, oddity)


@dataclass(frozen=True)
class ImageFolder(LabelSource):
    """One split of a call. A class's id is the rank of the innermost folder's name, among those of all its splits."""

    roots: tuple[tuple[str | None, str], ...]
    """Each folder with the split that it was given as. Without one, the paths below it tell the splits."""
    split: str | None = None
    """None takes all of them."""
    folder: str | None = None
    """Where this split lies, if that is below the root."""

    label_noun = holder_noun = file_noun = "picture"
    id_noun = "class"
    declares_names = True

    @property
    def where(self) -> str:
        return self.folder or next((root for split, root in self.roots if split == self.split), self.roots[0][1])

    @property
    def names_in(self) -> str:
        return os.path.commonpath([root for _, root in self.roots])

    def _files(self) -> Iterator[_File]:
        for split, root in self.roots:
            if split is None:
                yield from _sorted_into_splits(_folders(root))
            else:
                yield from (_File(folder, name, [split]) for folder in _folders(root) for name in folder.files)

    def _count(self, census: Census) -> set[str]:
        """Count the pictures by the names of their folders. Returns those names, of all splits."""
        names: set[str] = set()
        depth: int | None = None
        for file in self._files():
            is_picture = file.name.lower().endswith(_SUFFIXES)
            kind = IN_SPLIT if is_picture else METADATA if file.name in _METADATA_FILES else None
            other = ARCHIVE if file.name.lower().endswith(".zip") else OTHER_FILE
            traits = [kind + split for split in file.splits or [""]] if kind else [other]
            if is_picture and file.splits:
                names.add(name := os.path.basename(file.folder.path))
                depth = depth or file.folder.path.count(os.sep)
                traits += [*filter(None, [file.oddity]), *[UNEVEN] * (file.folder.path.count(os.sep) != depth)]
                if self.split in (None, *file.splits):
                    record(census.ids, name, 1, file.place)
            for trait in traits:
                record(census.traits, trait, 1, file.place)
        return names

    def scan(self, work: BatchRunner) -> Census:
        census = Census()
        try:
            census.categories = tuple(Category(*pair) for pair in enumerate(sorted(self._count(census))))
        except Refusal as refusal:
            census = Census(problems=[refusal.problem])
        census.ids = {one.id: census.ids[one.name] for one in census.categories if one.name in census.ids}
        census.listed = census.read = sum(tally.count for tally in census.ids.values())
        if not census.read and not census.problems:
            census.note_problem(f"{display_path(self.where)} has no picture that imagefolder would load")
        return census
