"""What a dataset without a set-up says about its number of classes, whichever framework will read it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ..advice import (
    ClassListFacts,
    CocoFacts,
    DatasetFacts,
    DotaFacts,
    FolderFacts,
    MaskFacts,
    Needed,
    PanopticFacts,
    TableFacts,
    VocFacts,
    YoloFacts,
)
from ..census import Category, Id
from ..readers.masks import ONE_BIT, PALETTE
from ..rules.spelling import is_background
from ..workspace.wording import counted, listed, quoted
from .dataset import BareDataset, Kind

_VOIDS = (255, 65535, -1)
_ONE_PER_NAME = "one per name; background is not counted"


def void_values(dataset: BareDataset) -> set[Id]:
    """The mask values that mean "unlabelled". Beside 0 alone, 255 is the foreground."""
    if dataset.kind != "masks" or _is_binary(dataset) or _has_grey_levels(dataset):
        return set()
    return {value for value in _VOIDS if value in dataset.used and not (value in dataset.names or 254 in dataset.used)}


def _is_binary(dataset: BareDataset) -> bool:
    return dataset.kind == "masks" and dataset.used == {0, 255} and len(dataset.names) <= 2


def _has_grey_levels(dataset: BareDataset) -> bool:
    """Whether the classes are spread evenly from black to white, as 0, 85, 170 and 255 are."""
    levels = sorted(value for value in dataset.used if isinstance(value, int))
    last = len(levels) - 1
    return 2 <= last < 64 and all(abs(level - 255 * rank / last) <= 1 for rank, level in enumerate(levels))


def placeholders(dataset: BareDataset) -> list[Category]:
    """The categories without a label that exporters add: a background, or a parent with id 0."""
    if dataset.kind != "coco":
        return []
    unused = [category for category in dataset.parts[0].census.categories if category.id not in dataset.used]
    return [category for category in unused if is_background(category.name) or (category.id == 0 and dataset.used)]


def is_stray_folder(category: Category) -> bool:
    """Whether a class folder was left by a tool and not made by the user."""
    return category.name.startswith((".", "__MACOSX"))


def background_entries(dataset: BareDataset) -> dict[int, str]:
    """The backgrounds at either end of a class list. In the middle, "none" or "void" is somebody's class."""
    numbers = sorted(dataset.names)
    real = [number for number in numbers if not is_background(dataset.names[number])]
    return {number: dataset.names[number] for number in numbers if real and not real[0] <= number <= real[-1]}


class _IdCount(NamedTuple):
    """The count for labels that are themselves the indices."""

    value: int
    reason: str
    starts_at_one: bool = False
    fits_names: bool = False

    @property
    def needed(self) -> Needed:
        return Needed(self.value, self.reason + ("; ids start at 0" if self.fits_names else ""))


def _count_by_names(dataset: BareDataset, ids: list[int]) -> _IdCount:
    total, top = len(dataset.names), ids[-1]
    if top < total:
        return _IdCount(total, "one per name", fits_names=True)
    if top == total and ids[0] > 0:
        return _IdCount(total, f"ids run from 1 to {top}, so subtract 1 from each first", starts_at_one=True)
    if top == total and dataset.kind == "masks" and not any(map(is_background, dataset.names.values())):
        return _IdCount(total + 1, f"{counted(total, 'name')}, plus 0, which needs a name too")
    return _IdCount(total, f"one per name; first name or remove id {listed((i for i in ids if i >= total), 3)}")


def _count_without_names(ids: list[int]) -> _IdCount:
    top = ids[-1]
    if top + 1 > 2 * len(ids) + 2:
        return _IdCount(len(ids), f"the {len(ids)} ids in use, once renumbered from 0; as written they need {top + 1}")
    if ids[0] > 0:
        reason = f"ids 0 to {top}, though none is 0; if they start at 1, subtract 1 and write {top}"
        return _IdCount(top + 1, reason, starts_at_one=True)
    gaps = top + 1 - len(ids)
    return _IdCount(top + 1, f"ids 0 to {top}" + (f", of which {gaps} unused" if gaps else ""))


def _count_of_ids(dataset: BareDataset) -> _IdCount | None:
    """Names decide where there are any, never a stray id."""
    ids = sorted(raw for raw in dataset.used - void_values(dataset) if isinstance(raw, int) and raw >= 0)
    if not ids:
        return _IdCount(len(dataset.names), "one per name") if dataset.names else None
    return _count_by_names(dataset, ids) if dataset.names else _count_without_names(ids)


def _count_of_pixels(dataset: BareDataset) -> _IdCount | None:
    if _is_binary(dataset):
        return _IdCount(2, "background and foreground; first turn 255 into 1, or it is ignored")
    if _has_grey_levels(dataset):
        return _IdCount(len(dataset.used), "one per grey level; first turn each into an index, from 0")
    if colours := {colour for part in dataset.parts for colour in part.census.colours}:
        return _IdCount(len(dataset.names) or len(colours), "first turn each colour into an index, from 0")
    count = _count_of_ids(dataset)
    if count and 0 in dataset.used and count.value > max(dataset.names, default=0):
        return count._replace(reason=f"{count.reason}; 0 counts, even as background", fits_names=False)
    return count


def _masks(dataset: BareDataset) -> MaskFacts | None:
    count = _count_of_pixels(dataset)
    if count is None:
        return None
    from_one = (len(dataset.names) or count.value - 1) if count.starts_at_one else None
    traits = {trait for part in dataset.parts for trait in part.census.traits}
    return MaskFacts(count.needed, frozenset(void_values(dataset)), from_one, PALETTE in traits, ONE_BIT in traits)


def _coco(dataset: BareDataset) -> CocoFacts | None:
    extra = placeholders(dataset)
    real = tuple(category for category in dataset.parts[0].census.categories if category not in extra)
    return CocoFacts(real, tuple(extra)) if real else None


def _panoptic(dataset: BareDataset) -> PanopticFacts:
    categories = dataset.parts[0].census.categories
    things = sum(category.is_thing for category in categories)
    return PanopticFacts(things, len(categories) - things)


def _voc(dataset: BareDataset) -> VocFacts | None:
    return VocFacts(Needed(len(dataset.used), _ONE_PER_NAME)) if dataset.used else None


def _dota(dataset: BareDataset) -> DotaFacts | None:
    return DotaFacts(Needed(len(dataset.used), _ONE_PER_NAME)) if dataset.used else None


def _yolo(dataset: BareDataset) -> YoloFacts | None:
    count = _count_of_ids(dataset)
    return YoloFacts(count.needed) if count else None


def _folders(dataset: BareDataset) -> FolderFacts:
    census = dataset.parts[0].census
    strays = [folder.name for folder in census.categories if is_stray_folder(folder) or folder.id not in census.ids]
    removal = f"; first remove {quoted(strays, 3)}, since every folder counts" if strays else ""
    return FolderFacts(Needed(len(census.categories) - len(strays), f"one per folder{removal}"))


def _table(dataset: BareDataset) -> TableFacts | None:
    if any(isinstance(raw, str) for raw in dataset.used):
        return TableFacts(Needed(len(dataset.names or dataset.used), "one per name; number them from 0"))
    count = _count_of_ids(dataset)
    return TableFacts(count.needed) if count else None


def _class_list(dataset: BareDataset) -> ClassListFacts:
    extra = background_entries(dataset)
    total = len(dataset.names) - len(extra)
    if not extra:
        pixels = Needed(total, f"one per name; {total + 1} if the masks also have a background value")
        return ClassListFacts(Needed(total, _ONE_PER_NAME), pixels)
    pixels = Needed(total + 1, f"{counted(total, 'class')} and the background, which counts in masks")
    return ClassListFacts(Needed(total, f"leave out {quoted(extra.values(), 2)}"), pixels)


_BY_KIND: dict[Kind, Callable[[BareDataset], DatasetFacts | None]] = {
    "coco": _coco,
    "panoptic": _panoptic,
    "yolo": _yolo,
    "masks": _masks,
    "voc": _voc,
    "dota": _dota,
    "labelme": lambda dataset: None,  # no framework reads it
    "folders": _folders,
    "table": _table,
    "names": _class_list,
}


def facts_of(dataset: BareDataset) -> DatasetFacts | None:
    """What the adapters' advice rests on. None if the dataset shows no class."""
    return _BY_KIND[dataset.kind](dataset)
