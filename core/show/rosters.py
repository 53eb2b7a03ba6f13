"""The classes of a dataset that has no set-up, by their numbers."""

from __future__ import annotations

from collections.abc import Sequence

from ..census import Category
from ..roster import MOST_CLASSES, Roster
from .dataset import BareDataset
from .dataset_facts import is_stray_folder, void_values


def numbered(names: dict[int, str]) -> Roster:
    """The roster of a class list. A name with a negative number is for what is ignored."""
    classes = {number: name for number, name in sorted(names.items()) if 0 <= number < MOST_CLASSES and name}
    return Roster(classes, max(classes, default=-1) + 1)


def in_order_of(categories: Sequence[Category], order: str | None, start: int = 0) -> Roster:
    """COCO categories as a framework numbers them: by sorted "id", or else by their place in the file."""
    if order == "id" and all(isinstance(category.id, int) for category in categories):
        categories = sorted(categories, key=lambda category: int(category.id or 0))
    return Roster.of((category.name for category in categories), start)


def by_id(categories: Sequence[Category]) -> Roster:
    """COCO categories under their own ids."""
    names = {category.id: str(category.name) for category in categories if isinstance(category.id, int)}
    return Roster(names, len(names))


def roster_of(dataset: BareDataset) -> Roster | None:
    """None if nothing gives the classes numbers, as with names in VOC files. For COCO files, see `in_order_of`."""
    if dataset.kind == "folders":
        return Roster.of(folder.name for folder in dataset.parts[0].census.categories if not is_stray_folder(folder))
    if dataset.names:
        return numbered(dataset.names)
    ids = dataset.used - void_values(dataset)
    highest = max((raw for raw in ids if isinstance(raw, int)), default=None)
    if highest is None or any(isinstance(raw, str) for raw in ids):
        return None
    return Roster({}, None, (f"has ids up to {highest}, and no class list; pass one with --names FILE",))
