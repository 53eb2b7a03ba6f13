"""Writes the joined dataset, in the format of its sources."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...census import Id, Progress
from ...workspace.files import real_path
from ...workspace.wording import counted, listed
from ..class_map import ClassMap
from ..dataset import Dataset
from ..numbers import categories_of, relabelling_of
from .coco import write_coco
from .files import data_yaml, shared_settings, write_class_folders, write_files
from .folder import Input, NewFolder, new_folder
from .tables import write_tables

_WRITERS = {"coco": write_coco, "panoptic": write_coco, "folders": write_class_folders, "table": write_tables}
VOID = 255


def _prefix(label: str) -> str:
    """A source is known by its folder."""
    path = os.path.abspath(label)
    name = os.path.basename(path if os.path.isdir(path) else os.path.dirname(path))
    return re.sub(r"[^\w-]+", "_", name) or "source"


def inputs_of(datasets: Sequence[Dataset], classes: ClassMap, ids: dict[str, Id]) -> list[Input]:
    """Each part once, even if two sources lead to it. All masks get one value for "unlabelled". Raises Refusal."""
    categories = categories_of(datasets, classes, ids, True) if datasets[0].kind in ("coco", "panoptic") else []
    found: dict[object, Input] = {}
    for dataset in datasets:
        for part in dataset.parts:
            void = VOID if dataset.kind == "masks" and VOID not in ids.values() else None
            change = relabelling_of(replace(dataset, void=void), part, classes, ids, categories)
            change = replace(change, ids={**change.ids, **dict.fromkeys(part.voids if void else (), void)})
            key = part.source if dataset.kind in ("yolo", "masks", "voc", "dota") else real_path(part.source.where)
            found.setdefault((part.role, key), Input(dataset, part, change, _prefix(dataset.label)))
    return list(found.values())


def _notes(folder: NewFolder, kind: str) -> Iterator[str]:
    yield "it has " + listed(f"{counted(count, 'sample')} in {split}" for split, count in folder.splits.items())
    if folder.without_picture:
        yield f"{counted(folder.without_picture, 'picture')} could not be found, and must be added before training"
    if kind == "yolo" and "val" not in folder.splits:
        yield "no source has a validation set, so data.yaml names the training set for that too"


def join(inputs: Sequence[Input], classes: ClassMap, out: str, progress: Progress) -> list[str]:
    """Write the dataset, and return notes on it. Raises Refusal."""
    kind = inputs[0].dataset.kind
    settings = shared_settings(inputs) if kind == "yolo" else {}
    with new_folder(out, progress) as folder:
        _WRITERS.get(kind, write_files)(inputs, folder)
        if kind == "yolo":
            folder.write_lines(data_yaml(classes.order, list(folder.splits), settings), "data.yaml")
        elif kind in ("masks", "voc", "dota", "table"):
            folder.write_lines(classes.order, "classes.txt")
        return list(_notes(folder, kind))
