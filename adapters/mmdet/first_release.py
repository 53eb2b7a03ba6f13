"""MMDetection 1.x: index 0 is the background, `num_classes` counts it, and datasets take no `classes`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace

from ...core.adapter import Request
from ...core.effects import SplitEffects, crash
from ...core.evidence import Evidence, ScannedSplit, Stage, rule
from ...core.findings import Finding, Severity, Trust
from ...core.interpreter.modelling import Function
from ...core.numbering import CategoryPosition, NamePosition, Shift
from ...core.readers.coco import CocoFile
from ...core.readers.voc import VocFiles
from ...core.space import Names, Role, Split, Unread
from ...core.values import Address
from ...core.workspace.location import Location, display_path
from ...core.workspace.wording import quoted
from ..shared.heads import LAST_ANNOTATION_WINS
from ..shared.openmmlab import packages
from ..shared.openmmlab.config import Config
from ..shared.openmmlab.datasets import Dataset
from .conventions import MISSING_CATEGORY
from .setup import DetSetup

# 2.0 moved these into a head's anchor_generator and bbox_coder.
_HEAD_KEYS = ("anchor_scales", "anchor_ratios", "anchor_strides", "anchor_ratio_range", "target_means")
_WEAK_SIGN = ("data", "imgs_per_gpu")
_KEY_ERROR = crash("training stops with a KeyError when it comes to such a label")


def _signs(config: Config) -> Iterator[Address]:
    """The keys that no later release takes."""
    if config.has(("model",), "bbox_roi_extractor"):
        yield ("model", "bbox_roi_extractor")
    heads = config.each("model", "bbox_head")
    yield from ((*head, key) for head in heads for key in _HEAD_KEYS if config.has(head, key))
    # Heads without anchors did not change. 2.x still takes `imgs_per_gpu`, but 1.x has no inheritance.
    is_alone = len(config.paths) == 1 and config.has((), "train_cfg")
    if is_alone and not _has_later_keys(config) and config.has(("data",), "imgs_per_gpu"):
        yield _WEAK_SIGN


def _has_later_keys(config: Config) -> bool:
    heads = config.each("model", "bbox_head")
    in_heads = any(config.has(head, key) for head in heads for key in ("anchor_generator", "bbox_coder"))
    return in_heads or config.has(("model",), "roi_head") or config.has(("data",), "samples_per_gpu")


def _is_first_at_hand(request: Request) -> bool | None:
    """Whether the copy of mmdet that training would import is 1.x. 2.0 renamed the folder of its one-stage heads."""
    for folder in packages.folders(request, "mmdet")[:1]:
        first, later = (os.path.isdir(os.path.join(folder, "models", f"{kind}_heads")) for kind in ("anchor", "dense"))
        if first != later:
            return first
    return None


def is_first_release(config: Config, request: Request) -> bool | Unread:
    """Whether a config is for 1.x; or, where the signs disagree, the note that it is not checked."""
    if not config.old:
        return False
    sign, is_later, at_hand = next(_signs(config), None), _has_later_keys(config), _is_first_at_hand(request)
    if sign is None or (sign == _WEAK_SIGN and at_hand is False):
        return bool(at_hand) and not is_later
    if at_hand or not is_later:
        return True
    message = (
        "this config has keys of both MMDetection 1.x and 2.x, so it was not checked; num_classes must be the number "
        "of classes in 2.x, and one more, for the background, in 1.x"
    )
    return Unread(message, config.setting(sign).locate())


def _class_names(dataset: Dataset, names: Names | None) -> Names | None:
    """CLASSES. Where the names of 2.x have a space, those of 1.x have an underscore."""
    if names is None or dataset.argument("classes").written:
        return None
    is_stock = [name.replace("_", " ") for name in names.values] == dataset.stock.classes
    owner = (dataset.own_classes or [dataset.cls])[0]
    setting = replace(names.setting, address=(f"{owner and owner.name}.CLASSES",), written=True, supplier=None)
    return Names(names.values, setting, is_stock, repairable=False)


def _after_background(names: Names | None) -> Names | None:
    return names and replace(names, values=("background", *names.values))


def add_first_release_split(setup: DetSetup, dataset: Dataset, split: Split) -> None:
    """Add a split that was read as in 2.x, with the numbering of 1.x."""
    names = _class_names(dataset, split.names)
    setup.class_lists.append((dataset, names, split.source))
    counted = _after_background(names)
    if isinstance(split.source, CocoFile):
        # Every category is numbered, so CLASSES tells the count only where the file is absent, if the user wrote it.
        is_stand_in = names and not names.stock and not setup.is_read(split.source)
        on_gap = MISSING_CATEGORY if split.role is Role.VALIDATION else None
        on = SplitEffects(_KEY_ERROR, missing_class=on_gap, repeated_ids=LAST_ANNOTATION_WINS)
        split = replace(split, names=counted if is_stand_in else None, steps=(CategoryPosition(None), Shift(1)), on=on)
    elif isinstance(split.source, VocFiles) and counted:
        split = replace(split, names=counted, steps=(NamePosition(counted.values),), on=SplitEffects(_KEY_ERROR))
    elif isinstance(split.source, VocFiles):
        message = f"the labels of {dataset.key} were not checked, because its class has no CLASSES that could be read"
        setup.unread.append(Unread(message, dataset.config.setting((*dataset.address, "type")).locate()))
        split = Split(split.role, split.key, None)
    elif split.source is None:
        is_coco = dataset.stock.loader == "CocoDataset"
        steps = (CategoryPosition(None), Shift(1)) if is_coco else ()
        split = replace(split, names=None if is_coco and names and names.stock else counted, steps=steps)
    else:  # the user's own loader has done the numbering
        split = replace(split, names=counted)
    setup.splits.append(split)


def _takes_classes(dataset: Dataset) -> bool:
    """Whether one of the constructors in the user's checkout was taught to."""
    return dataset.opaque is not None or any(
        isinstance(initialiser := cls.members.get("__init__"), Function) and "classes" in initialiser.parameters()
        for cls in dataset.own_classes
    )


def _refused_argument(dataset: Dataset) -> Finding:
    setting = dataset.config.setting((*dataset.address, "classes"))
    return Finding(
        "error",
        f"{setting.key} is set, but the datasets of MMDetection 1.x take no such argument",
        [
            "building the dataset stops with TypeError: unexpected keyword argument 'classes'",
            "remove it, and write the names in CLASSES of the dataset's class",
        ],
        setting.locate(),
    )


def _misnamed(reading: ScannedSplit, names: Names) -> Finding | None:
    declared, path = [category.name for category in reading.kept], display_path(reading.source.where)
    spellings = [[name.replace("_", " ").casefold() for name in one] for one in (declared, names.values)]
    at = next((at for at, name in enumerate(spellings[0]) if spellings[1][at : at + 1] != [name]), None)
    if at is None:
        return None
    called = f"are named {names.values[at]!r}" if at < len(names.values) else "have no name"
    is_moved = at < len(names.values) and spellings[0][at] in spellings[1]
    severity: Severity = "note" if names.stock else "error" if is_moved else "warning"
    return Finding(
        severity,
        f"{names.setting} does not list the categories of {path} in their order",
        [
            f"training runs, but {declared[at]!r} gets index {at + 1}, and its predictions {called}",
            f"write {quoted(declared)} in CLASSES, in that order and without a background",
        ],
        [*names.setting.locate(), Location(path)],
    )


@rule(Stage.NAMES, needs=Trust.NAMES)
def dataset_class_names(evidence: Evidence[DetSetup]) -> Iterator[Finding]:
    """In MMDetection 1.x, `CLASSES` of the dataset's class does not name the categories of the COCO file.

    Every category is trained, in the file's order, and `CLASSES` only names the predictions. It is an error if a class
    gets the name of another, and a note if `CLASSES` still has the built-in names. A `classes` argument in the config
    is an error too: the datasets of 1.x take none.

    There is no repair: write the names in the dataset's class.
    """
    lists = evidence.setup.class_lists
    refused = (dataset for dataset, _, _ in lists if dataset.argument("classes").written)
    if dataset := next((dataset for dataset in refused if not _takes_classes(dataset)), None):
        yield _refused_argument(dataset)
    for reading in evidence.training[:1]:
        names = next((names for _, names, source in lists if source == reading.source), None)
        if names and (finding := _misnamed(reading, names)):
            yield finding
