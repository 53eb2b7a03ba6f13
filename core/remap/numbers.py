"""The new id of each class, and from that what becomes of the labels of each part."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Sequence
from dataclasses import replace

from ..census import Category, Id
from ..changes import Relabelling
from ..readers.coco_rewrites import with_id, with_name
from ..rules.spelling import is_background
from ..workspace.location import Refusal
from ..workspace.wording import quoted
from .class_map import ClassMap, Wishes
from .dataset import Dataset, Part

_NOT_IN_A_FOLDER_NAME = frozenset('/\\:*?"<>|')
_NOT_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|.*[. ]", re.IGNORECASE)


def fitted(wishes: Wishes, datasets: Sequence[Dataset], has_own_background: bool) -> Wishes:
    """Takes the background out of `--to` where the dataset has no such class and is to get none."""
    order = wishes.order
    if order is None or not is_background(background := order.names.get(0, "")):
        return wishes
    is_class = any(background in dataset.classes for dataset in datasets)
    is_class |= any(rename.endswith(f"={background}") for rename in wishes.renames)
    if is_class or (datasets[0].first_id is not None and not has_own_background):
        return wishes
    return replace(wishes, order=replace(order, names={n: name for n, name in order.names.items() if n}))


def _consecutive(classes: Sequence[str], start: int) -> dict[str, Id]:
    return {name: number for number, name in enumerate(classes, start)}


def _category_ids(dataset: Dataset, classes: ClassMap, wishes: Wishes, is_join: bool) -> dict[str, Id]:
    """Ids stay as far as they can. A run without gaps keeps that, and a new order shows in the ids too."""
    if wishes.order and wishes.order_is_by_id:
        return {name: number for number, name in wishes.order.names.items()}
    old: dict[str, Id] = {
        name: raw for part in reversed(dataset.parts) for raw, name in reversed([*part.names.items()])
    }
    pool = sorted(raw for raw in old.values() if type(raw) is int)
    start = 0 if pool[:1] == [0] else 1
    kept = {name: old.get(classes.keeper(name) or "") for name in classes.order}
    numbers = [raw for raw in kept.values() if type(raw) is int]
    is_unclear = is_join or len(set(numbers)) < len(kept) or (wishes.order and numbers != sorted(numbers))
    if is_unclear:
        return _consecutive(classes.order, start)
    if pool == list(range(start, start + len(pool))):
        return _consecutive(sorted(kept, key=lambda name: int(kept[name] or 0)), start)
    return kept


def _refuse_folder_names(classes: ClassMap, wishes: Wishes) -> None:
    new_names = set(classes.order) - set(classes.names)
    if odd := sorted(name for name in new_names if _NOT_IN_A_FOLDER_NAME & set(name) or name.startswith(".")):
        raise Refusal(f"{quoted(odd)} cannot be a folder's name; nothing was changed")
    if sys.platform == "win32":
        folded = [name.lower() for name in classes.order]
        if odd := sorted(n for n in new_names if _NOT_ON_WINDOWS.fullmatch(n) or folded.count(n.lower()) > 1):
            raise Refusal(
                f"on Windows, {quoted(odd)} cannot be a class folder's name: that must differ from the others by more "
                "than letter case, not end in a dot or a space, and not be a device such as NUL; nothing was changed"
            )
    if wishes.order and (
        list(classes.order) != sorted(classes.order) or set(classes.order) - set(classes.names.values())
    ):
        raise Refusal(
            f"class folders are numbered in the order of their names, and each needs a picture, so they cannot take "
            f"the classes of {wishes.order_from}; nothing was changed\ngive your loader that list instead"
        )


def new_ids(dataset: Dataset, classes: ClassMap, wishes: Wishes, is_join: bool = False) -> dict[str, Id]:
    """What the label files will write for each new class. Raises Refusal."""
    if dataset.kind in ("coco", "panoptic"):
        return _category_ids(dataset, classes, wishes, is_join)
    if dataset.kind == "folders":
        _refuse_folder_names(classes, wishes)
    if dataset.first_id is None:
        return {name: name for name in classes.order}
    numbers = list(wishes.order.names) if wishes.order and not wishes.order_is_by_id else []
    if numbers and numbers != list(range(numbers[0], numbers[0] + len(numbers))):
        raise Refusal(f"{wishes.order_from} has numbers without a name, so no class list can follow it")
    ids = _consecutive(classes.order, dataset.first_id)
    if taken := {raw for part in dataset.parts for raw in part.voids & part.census.ids.keys()} & set(ids.values()):
        raise Refusal(f"one of {len(ids)} classes would get {taken.pop()}, which means unlabelled; nothing was changed")
    return ids


def _refuse_unlike(categories: Sequence[Category], name: str) -> None:
    """Things and stuff cannot be one class, nor can skeletons of different sizes."""
    forms = {(one.is_thing, len(json.loads(one.text).get("keypoints") or ())) for one in categories}
    if len(forms) > 1:
        raise Refusal(
            f"the classes that would become {name!r} differ in isthing or in their keypoints; nothing was changed"
        )


def categories_of(
    datasets: Sequence[Dataset], classes: ClassMap, ids: dict[str, Id], is_ordered: bool
) -> list[Category]:
    """The new list of a COCO file. Each entry keeps the other fields of the one that it comes from."""
    groups: dict[str, list[Category]] = {}
    for part in (part for dataset in datasets for part in dataset.parts):
        for category in part.census.categories:
            if name := classes.names.get(part.names.get(category.id, "")):
                groups.setdefault(name, []).append(category)
    found: dict[str, Category] = {}
    for name in classes.order if is_ordered else groups:
        _refuse_unlike(group := groups.get(name, []), name)
        blank = Category(
            0,
            "",
            True,
            '{"id": 0, "name": "", "isthing": 1}' if datasets[0].kind == "panoptic" else '{"id": 0, "name": ""}',
        )
        model = next((one for one in group if one.name == name), group[0] if group else blank)
        found[name] = with_id(with_name(model, name), ids[name])
    return list(found.values())


def _void_for(dataset: Dataset, dropped: str, ids: dict[str, Id]) -> int:
    if dataset.void is None or dataset.void in ids.values():
        raise Refusal(
            f"{dataset.label} has no ignore value that a mask can hold, so the pixels of {dropped!r} have nowhere to "
            f"go; nothing was changed\nset one, such as 255, or merge them into another class with --rename"
        )
    return dataset.void


def relabelling_of(
    dataset: Dataset, part: Part, classes: ClassMap, ids: dict[str, Id], categories: Sequence[Category]
) -> Relabelling:
    """Raises Refusal."""

    def new_id(name: str) -> Id:
        if (new_name := classes.names.get(name)) is not None:
            return ids[new_name]
        return _void_for(dataset, name, ids) if dataset.kind == "masks" else None

    by_id = {**{raw: raw for raw in part.voids}, **{raw: new_id(name) for raw, name in part.names.items()}}
    known = [(colour, name) for colour, name in part.colours.items() if name in classes.names]
    known.sort(key=lambda pair: classes.keeper(classes.names[pair[1]] or "") != pair[1])
    spare = [category for category in part.spare if category.id not in ids.values()]
    return Relabelling(by_id, (*spare, *categories), {colour: int(new_id(name) or 0) for colour, name in known})
