"""For a dataset without a set-up: the class count that each framework needs, and why."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..census import Category, Id
from ..rules.spelling import is_background
from ..workspace.wording import counted, listed, quoted
from .dataset import BareDataset

_KEYS = {
    "mmseg": "model.decode_head.num_classes",
    "mmdet": "bbox_head.num_classes",
    "detectron2": "MODEL.ROI_HEADS.NUM_CLASSES",
    "maskrcnn-benchmark": "MODEL.ROI_BOX_HEAD.NUM_CLASSES",
    "r-c3d": "num_classes",
    "ultralytics": "nc",
    "yolo-nas": "num_classes",
    "torch": "num_classes",
}
_SEMANTIC_KEY = "MODEL.SEM_SEG_HEAD.NUM_CLASSES"
_RCNN, _DENSE, _PLAIN = "R-CNN, SSD", "RetinaNet, FCOS", "cross-entropy"
_VOIDS = (255, 65535, -1)


class Advice(NamedTuple):
    """`models` is set where a framework's models or tasks count differently."""

    framework: str
    models: str | None
    key: str
    value: int
    reason: str


def _say(framework: str, value: int, reason: str, models: str | None = None, key: str | None = None) -> Advice:
    return Advice(framework, models, key or _KEYS[framework], value, reason)


def void_values(dataset: BareDataset) -> set[Id]:
    """The mask values that mean "unlabelled". Beside 0 alone, 255 is the foreground."""
    if dataset.kind != "masks" or _is_binary(dataset) or _has_grey_levels(dataset):
        return set()
    return {value for value in _VOIDS if value in dataset.used and not (value in dataset.names or 254 in dataset.used)}


def _is_binary(dataset: BareDataset) -> bool:
    return dataset.kind == "masks" and dataset.used == {0, 255} and len(dataset.names) <= 2


def _has_grey_levels(dataset: BareDataset) -> bool:
    """Classes that are spread evenly from black to white, as 0, 85, 170 and 255 are."""
    levels = sorted(value for value in dataset.used if isinstance(value, int))
    last = len(levels) - 1
    return 2 <= last < 64 and all(abs(level - 255 * rank / last) <= 1 for rank, level in enumerate(levels))


def placeholders(dataset: BareDataset) -> list[Category]:
    """Categories without a label that exporters add: a background, or a parent with id 0."""
    if dataset.kind != "coco":
        return []
    unused = [category for category in dataset.parts[0].census.categories if category.id not in dataset.used]
    return [own for own in unused if is_background(own.name) or (own.id == 0 and dataset.used)]


def _raw_ids(ids: list[int], classes: int) -> Iterator[Advice]:
    """torchvision takes `category_id` as it is written."""
    top = max(ids)
    if min(ids) == 0:
        rcnn = top + 2, "0 is background here, so your dataset must add 1 to every id"
    else:
        rcnn = top + 1, f"ids go up to {top}, and 0 is background"
    sparse = f"; {classes + 1} if you renumber them 1 to {classes}" * (rcnn[0] > classes + 1)
    yield _say("torch", rcnn[0], rcnn[1] + sparse, _RCNN)
    sparse = f"; {classes} if you renumber them from 0" * (top + 1 > classes)
    yield _say("torch", top + 1, f"ids as written go up to {top}{sparse}", _DENSE)


def _by_list(classes: int) -> Iterator[Advice]:
    yield _say("torch", classes + 1, "0 is background, so number the classes from 1", _RCNN)
    yield _say("torch", classes, "no background; number the classes from 0", _DENSE)


def _coco(dataset: BareDataset) -> Iterator[Advice]:
    categories, extra = dataset.parts[0].census.categories, placeholders(dataset)
    real = [category for category in categories if category not in extra]
    if not real:
        return
    total, unused = len(categories), quoted((own.name for own in extra), 2)
    also = f", even the unused {unused}" if extra else ""
    without = f", without the unused {unused}" if extra else ""
    yield _say("mmdet", len(real), f"no background; list the names in metainfo classes, in the file's order{without}")
    yield _say("detectron2", total, f"every category counts{also}; background does not")
    yield _say("maskrcnn-benchmark", total + 1, f"{counted(total, 'category')}{also}, plus background")
    skip = f"; {len(real)} with class_ids_to_ignore={[own.id for own in extra]}" if extra else ""
    yield _say("yolo-nas", total, f"every category counts{also}{skip}")
    ids = [own.id for own in real if isinstance(own.id, int) and own.id >= 0]
    yield from _raw_ids(ids, len(real)) if len(ids) == len(real) else _by_list(len(real))


def _panoptic(dataset: BareDataset) -> Iterator[Advice]:
    categories = dataset.parts[0].census.categories
    things = sum(category.is_thing for category in categories)
    stuff = len(categories) - things
    yield _say("mmdet", things, "the categories with isthing", key="num_things_classes")
    yield _say("mmdet", stuff, "the other categories", key="num_stuff_classes")
    yield _say("detectron2", things, "the categories with isthing")
    yield _say("detectron2", stuff + 1, "the stuff, plus one class for all things", "Panoptic FPN", _SEMANTIC_KEY)


def _voc(dataset: BareDataset) -> Iterator[Advice]:
    if total := len(dataset.used):
        yield from _detectors(total, "one per name; background is not counted")


def _detectors(total: int, reason: str) -> Iterator[Advice]:
    yield _say("mmdet", total, reason)
    yield _say("detectron2", total, reason)
    yield _say("maskrcnn-benchmark", total + 1, f"{counted(total, 'class')}, plus background at 0")
    yield _say("yolo-nas", total, reason)
    yield from _by_list(total)


class _Count(NamedTuple):
    value: int
    reason: str
    starts_at_one: bool = False


def _from_ids(dataset: BareDataset) -> _Count | None:
    """For labels that are themselves the indices. Names decide where there are any, never a stray id."""
    ids = sorted(raw for raw in dataset.used - void_values(dataset) if isinstance(raw, int) and raw >= 0)
    total = len(dataset.names)
    if not ids:
        return _Count(total, "one per name") if total else None
    top, shifted = ids[-1], f"ids run from 1 to {ids[-1]}, so subtract 1 from each first"
    if total and top < total:
        return _Count(total, "one per name; ids start at 0")
    if total and top == total and ids[0] > 0:
        return _Count(total, shifted, True)
    if total and top == total and dataset.kind == "masks" and not any(map(is_background, dataset.names.values())):
        return _Count(total + 1, f"{counted(total, 'name')}, plus 0, which needs a name too")
    if total:
        return _Count(total, f"one per name; first name or remove id {listed((i for i in ids if i >= total), 3)}")
    if top + 1 > 2 * len(ids) + 2:
        return _Count(len(ids), f"the {len(ids)} ids in use, once renumbered from 0; as written they need {top + 1}")
    if ids[0] > 0:
        return _Count(
            top + 1, f"ids 0 to {top}, though none is 0; if they start at 1, subtract 1 and write {top}", True
        )
    gaps = top + 1 - len(ids)
    return _Count(top + 1, f"ids 0 to {top}" + f", of which {gaps} unused" * bool(gaps))


def _yolo(dataset: BareDataset) -> Iterator[Advice]:
    if count := _from_ids(dataset):
        yield _say("ultralytics", count.value, count.reason)
        yield _say("yolo-nas", count.value, f"{count.reason}; the same in the loss and each metric")


def _masks(dataset: BareDataset) -> Iterator[Advice]:
    count, voids = _from_ids(dataset), void_values(dataset)
    if _is_binary(dataset):
        count = _Count(2, "background and foreground; first turn 255 into 1, or it is ignored")
    elif _has_grey_levels(dataset):
        count = _Count(len(dataset.used), "one per grey level; first turn each into an index, from 0")
    elif any(part.census.colours for part in dataset.parts):
        colours = len({colour for part in dataset.parts for colour in part.census.colours})
        count = _Count(len(dataset.names) or colours, "first turn each colour into an index, from 0")
    elif count and 0 in dataset.used and count.value > max(dataset.names, default=0):
        count = count._replace(reason=count.reason.removesuffix("; ids start at 0") + "; 0 counts, even as background")
    if not count:
        return
    void = listed(voids)
    ignored = f"; {void} is ignored" if voids == {255} else f"; first turn {void} into 255" if voids else ""
    if count.starts_at_one:
        top = len(dataset.names) or count.value - 1
        yield _say("mmseg", top, f"values run from 1 to {top}, so set reduce_zero_label=True{ignored}")
    else:
        yield _say("mmseg", count.value, count.reason + ignored)
    grey = "; first save the palette masks as mode L" * any("palette" in part.census.traits for part in dataset.parts)
    yield _say("detectron2", count.value, count.reason + ignored + grey, key=_SEMANTIC_KEY)
    yield _say("ultralytics", count.value, count.reason + ignored, "semantic")
    yield _say("torch", count.value, count.reason + f"; pass ignore_index={void}" * bool(voids), _PLAIN)


def is_stray_folder(category: Category) -> bool:
    return category.name.startswith((".", "__MACOSX"))


def _folders(dataset: BareDataset) -> Iterator[Advice]:
    census = dataset.parts[0].census
    strays = [own.name for own in census.categories if is_stray_folder(own) or own.id not in census.ids]
    total = len(census.categories) - len(strays)
    reason = "one per folder" + f"; first remove {quoted(strays, 3)}, since every folder counts" * bool(strays)
    yield _say("ultralytics", total, f"{reason}; it is set for you", "classify")
    yield _say("torch", total, reason, _PLAIN)


def _table(dataset: BareDataset) -> Iterator[Advice]:
    if any(isinstance(raw, str) for raw in dataset.used):
        yield _say("torch", len(dataset.names or dataset.used), "one per name; number them from 0", _PLAIN)
    elif count := _from_ids(dataset):
        yield _say("torch", count.value, count.reason, _PLAIN)


def background_entries(dataset: BareDataset) -> dict[int, str]:
    """Those at either end of a class list. In the middle, "none" or "void" is somebody's class."""
    numbers = sorted(dataset.names)
    real = [number for number in numbers if not is_background(dataset.names[number])]
    return {number: dataset.names[number] for number in numbers if real and not real[0] <= number <= real[-1]}


def _names(dataset: BareDataset) -> Iterator[Advice]:
    extra = background_entries(dataset)
    total = len(dataset.names) - len(extra)
    reason = f"leave out {quoted(extra.values(), 2)}" if extra else "one per name; background is not counted"
    yield from _detectors(total, reason)
    yield _say("ultralytics", total, reason)
    yield _say("r-c3d", total + 1, f"0 is background, so number the classes 1 to {total}")
    if extra:
        pixels = total + 1, f"{counted(total, 'class')} and the background, which counts in masks"
    else:
        pixels = total, f"one per name; {total + 1} if the masks also have a background value"
    yield _say("mmseg", *pixels)
    yield _say("detectron2", *pixels, "masks", _SEMANTIC_KEY)
    yield _say("torch", *pixels, _PLAIN)


_BY_KIND = {
    "coco": _coco,
    "panoptic": _panoptic,
    "yolo": _yolo,
    "masks": _masks,
    "voc": _voc,
    "folders": _folders,
    "table": _table,
    "names": _names,
}


def advice_for(dataset: BareDataset) -> list[Advice]:
    """Only from the frameworks that can read this kind of dataset."""
    return sorted(_BY_KIND[dataset.kind](dataset), key=lambda advice: list(_KEYS).index(advice.framework))
