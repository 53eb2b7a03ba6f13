"""What labelme writes: a JSON file for each picture, or a folder for each with a mask and that mask's own names."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import BinaryIO

from ..census import Census, Id, LabelSource, Place, record, regrouped
from ..changes import Relabelling, Rewrite
from ..scan.batches import BatchRunner, Item, Reader
from ..values import items_of, pairs_of
from ..workspace.files import MEGABYTE, Files
from ..workspace.jsontext import elements, members, with_elements
from ..workspace.location import Refusal, display_path
from .listing import files_below
from .masks import MaskFiles
from .name_lists import read_names

OWN_LIST = "label_names.txt"
_LARGEST = 200 * MEGABYTE  # a file may hold its picture too


def own_lists(source: MaskFiles) -> dict[tuple[str, ...], list[str]]:
    """The masks that have a folder and a class list to themselves, grouped by that list. Empty unless all have one."""
    groups: dict[tuple[str, ...], list[str]] = {}
    folders: set[str] = set()
    try:
        for path, _ in source.files():
            folder = os.path.dirname(path)
            if folder in folders or not os.path.isfile(listing := os.path.join(folder, OWN_LIST)):
                return {}
            folders.add(folder)
            groups.setdefault(read_names(listing), []).append(path)
    except Refusal:
        return {}
    return groups


def _labels_in(path: str) -> list[str]:
    """Raises Refusal."""
    with suppress(ValueError, RecursionError):
        shapes = items_of((pairs_of(json.loads(Files().read(path, _LARGEST))) or {}).get("shapes"))
        labels = [(pairs_of(shape) or {}).get("label") for shape in shapes or ()]
        if shapes is not None and all(isinstance(label, str) for label in labels):
            return list(map(str, labels))
    raise Refusal(f'{display_path(path)} is no labelme file: it has no "shapes" with a "label" each')


def is_labelme_file(path: str) -> bool:
    """Whether a file has labelme's shapes. A large COCO file is not parsed to learn that."""
    with suppress(OSError, Refusal), open(path, "rb") as file:
        if b'"shapes"' in file.read(100_000):
            _labels_in(path)
            return True
    return False


@dataclass(frozen=True)
class LabelmeFiles(LabelSource):
    """Every JSON file in a folder, at any depth. A shape's label is free text."""

    folder: str

    label_noun = "shape"
    id_noun = "label"

    @property
    def where(self) -> str:
        return self.folder

    def files(self) -> list[str]:
        return [os.path.join(self.folder, name) for name in files_below(self.folder) if name.lower().endswith(".json")]

    def scan(self, work: BatchRunner) -> Census:
        try:
            paths = self.files()
        except Refusal as refusal:
            return Census(problems=[refusal.problem])
        return work.gather(
            self.folder, Reader(_read_files, None, 64, "processes"), ((path, None) for path in paths), len(paths)
        )

    def relabelling(self, census: Census, change: Relabelling) -> list[Rewrite]:
        return [RenameShapes((self,), {old: new for old, new in change.ids.items() if old != new})]

    def with_pictures(self) -> Iterator[tuple[str, str | None]]:
        return ((path, None) for path in self.files())


def _read_files(_: None, batch: Sequence[Item]) -> Census:
    census = Census(listed=len(batch))
    for path, _place in batch:
        try:
            for label, count in Counter(_labels_in(path)).items():
                record(census.ids, label, count, Place(path))
            census.read += 1
        except Refusal as refusal:
            census.note_problem(refusal.problem)
    return census


def with_member(text: str, key: str, value: str) -> str:
    """A JSON object in which a key, if it is there, has another text."""
    start, end = members(text).get(key, (0, 0))
    return text[:start] + json.dumps(value, ensure_ascii=False) + text[end:] if end else text


@dataclass(frozen=True)
class RenameShapes(Rewrite):
    """Gives shapes other labels. None drops them."""

    mapping: Mapping[Id, Id]

    def predict(self, census: Census) -> Census:
        return replace(census, ids=regrouped(census.ids.items(), self.mapping))

    def paths(self) -> Iterator[str]:
        return (path for source in self.sources if isinstance(source, LabelmeFiles) for path in source.files())

    def _shapes(self, array: str) -> Iterator[str]:
        for shape in (array[start:end] for start, end in elements(array)):
            label = json.loads(shape)["label"]
            if (new := self.mapping.get(label, label)) is not None:
                yield shape if new == label else with_member(shape, "label", str(new))

    def convert(self, old: BinaryIO, new: BinaryIO) -> bool:
        before = old.read().decode()
        start, end = members(before, before.index("{"))["shapes"]
        after = before[:start] + with_elements(before[start:end], list(self._shapes(before[start:end]))) + before[end:]
        new.write(after.encode())
        return after != before
