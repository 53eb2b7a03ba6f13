"""What scripts, recipes and the wrapper's data file all come down to: datasets, a head, a loss and metrics."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ...core.adapter import Request
from ...core.census import Id
from ...core.effects import Effect, Outcome, SplitEffects, crash
from ...core.numbering import CategoryPosition, NamePosition, Select
from ...core.python.source import NodeSpan
from ...core.python.syntax import is_comprehension_or_call
from ...core.readers.coco import CocoFile
from ...core.readers.listing import listing_of
from ...core.readers.voc import VocFiles
from ...core.readers.yolo import YoloLabels
from ...core.readers.yolo_rows import Dialect
from ...core.space import Names, Role, Setting, Setup, Split, unread_labels
from ...core.values import Unknown, UnknownValueError, items_of, pairs_of
from ...core.workspace.source import Span
from ..shared.heads import unless_whole
from .conventions import VALIDATION_STOPS, RowScreening, counts_of

TEXT, COCO, PASCAL = (
    "YoloDarknetFormatDetectionDataset",
    "COCOFormatDetectionDataset",
    "PascalVOCFormatDetectionDataset",
)
COCO_2017, ROBOFLOW = "COCODetectionDataset", "RoboflowDetectionDataset"
POSITIONS = {
    TEXT: ("data_dir", "images_dir", "labels_dir", "classes", "class_ids_to_ignore", "ignore_invalid_labels"),
    COCO: ("data_dir", "json_annotation_file", "images_dir", "with_crowd", "class_ids_to_ignore"),
    COCO_2017: ("json_file", "subdir"),
    ROBOFLOW: ("data_dir", "dataset_name", "split"),
    PASCAL: ("data_dir", "images_dir", "labels_dir"),
}
"""Each dataset class's leading parameters."""
LOSSES = (
    "PPYoloELoss",
    "ppyoloe_loss",
    "YoloXDetectionLoss",
    "YoloXFastDetectionLoss",
    "yolox_loss",
    "yolox_fast_loss",
)
METRICS = ("DetectionMetrics", "DetectionMetrics_050", "DetectionMetrics_075", "DetectionMetrics_050_095")
LATEST = (3, 7, 1)
STOCK_CLASSES = 80

_IMAGES = ("bmp", "dng", "jpeg", "jpg", "mpo", "pfm", "pgm", "png", "ppm", "tif", "tiff", "webp")
_SHIFTED = Effect(
    Outcome.MISLEARNT,
    "training runs, but drops this label and keeps its box, so every later box gets another annotation's label",
)
_ROW_DROPPED = Effect(
    Outcome.DROPPED, 'the row is dropped; the only trace is "invalid bbox that were ignored" in the log'
)

Parameters = Callable[[str], Setting]
"""Gives a dataset's argument by name."""


class CocoUse(NamedTuple):
    """A split in COCO format, with the two settings that choose among its categories."""

    split: Split
    ignored: Setting
    all_classes: Setting


@dataclass
class NasSetup(Setup):
    """A YOLO-NAS set-up, with what its own rules need."""

    request: Request = field(kw_only=True)
    folder: str | None = None
    coco: list[CocoUse] = field(default_factory=list[CocoUse])
    inclusions: list[tuple[Setting, Sequence[str]]] = field(default_factory=list[tuple[Setting, Sequence[str]]])
    """Each inclusion list, with the names that it chooses from."""
    wrong_formats: list[tuple[str, Span]] = field(default_factory=list[tuple[str, Span]])
    """The loaders whose transforms leave the class in the last column, each with that list."""
    metric_names: list[tuple[Setting, Setting]] = field(default_factory=list[tuple[Setting, Setting]])

    def path(self, *parts: str) -> str:
        return os.path.normpath(self.request.files.path(os.path.join(*parts), self.folder))

    @property
    def version(self) -> tuple[int, ...]:
        return self.request.environment.version("super_gradients") or LATEST


def is_detector(architecture: object) -> bool:
    """The others of super-gradients' models count in other ways."""
    name = str(architecture).lower().rpartition(".")[2]
    return name.startswith(("yolo_nas", "ppyoloe", "pp_yoloe", "yolox")) and "pose" not in name


def dataset_of_loader(name: str) -> str | None:
    """The dataset class behind one of super-gradients' named loaders."""
    if name.startswith("coco2017_") and "pose" not in name and "rescoring" not in name:
        return COCO_2017
    return TEXT if name.startswith("coco_detection_yolo_format") else ROBOFLOW if name.startswith("roboflow_") else None


@dataclass(frozen=True)
class PairedLabels(YoloLabels):
    """Neither folder is searched in depth, and an image without a label file is left out."""

    images: str
    labels: str

    @property
    def where(self) -> str:
        return self.labels

    @property
    def picture_folders(self) -> tuple[str, ...]:
        return (self.images,)

    def text_files(self) -> list[list[str]]:
        return [[os.path.join(self.labels, name) for name in listing_of(self.labels)[0] if name.endswith(".txt")]]

    def files(self) -> tuple[int, Iterator[str]]:
        stems = {name.rpartition(".")[0] for name in listing_of(self.images)[0] if name.lower().endswith(_IMAGES)}
        names = [name for name in listing_of(self.labels)[0] if name.endswith(".txt") and name[:-4] in stems]
        return len(names), map(os.path.join(self.labels, "").__add__, names)


def _known(parameters: Parameters, name: str, default: object = None) -> str:
    setting = parameters(name)
    if setting.unknown or (setting.value is None and default is None):
        raise UnknownValueError(setting.unknown or Unknown(f"{name} is not given", setting.span))
    return str(default if setting.value is None else setting.value)


def _names(setting: Setting, is_repairable: bool = True) -> Names | None:
    """A mapping is iterated, so its keys are the names."""
    if setting.unknown:
        raise UnknownValueError(setting.unknown)
    items = items_of(setting.value) or list(pairs_of(setting.value) or ())
    # To write a list over code that reads or works out the names would cut them off from their source.
    is_computed = isinstance(setting.span, NodeSpan) and is_comprehension_or_call(setting.span)
    is_repairable = is_repairable and setting.by_user and not (is_computed and isinstance(setting.value, list))
    return (
        Names(tuple(map(str, items)), setting, stock=not setting.by_user, repairable=is_repairable) if items else None
    )


def _including(setup: NasSetup, split: Split, chosen: Names, available: Sequence[str], ids: Sequence[Id]) -> Split:
    """The index becomes the place in the inclusion list, and other boxes go."""
    setup.inclusions.append((chosen.setting, available))
    pairs = zip(ids, available, strict=True)
    table: dict[Id, Id] = {raw: chosen.values.index(name) for raw, name in pairs if name in chosen.values}
    is_text = isinstance(split.source, YoloLabels)
    step = Select(table, len(available) if is_text else None)

    return replace(split, names=chosen, steps=(step,), screening=split.screening and RowScreening(len(available)))


def _text_split(setup: NasSetup, split: Split, parameters: Parameters, root: str, dialect: Dialect) -> Split:
    images, labels = (setup.path(root, _known(parameters, f"{kind}_dir")) for kind in ("images", "labels"))
    drops = parameters("ignore_invalid_labels").value is not False and not dialect.id_is_last
    return replace(
        split,
        source=PairedLabels(dialect, images, labels),
        bad_rows={"": _ROW_DROPPED if drops else crash("loading stops")},
        screening=RowScreening() if drops and setup.version >= (3, 4) else None,
        on=SplitEffects(extra_class=VALIDATION_STOPS),
    )


def _annotation_file(kind: str, parameters: Parameters) -> str:
    if kind == ROBOFLOW:
        return os.path.join(_known(parameters, "dataset_name"), _known(parameters, "split"), "_annotations.coco.json")
    if kind == COCO_2017:
        return os.path.join("annotations", _known(parameters, "json_file", "instances_train2017.json"))
    return _known(parameters, "json_annotation_file")


def _coco_split(
    setup: NasSetup, split: Split, kind: str, parameters: Parameters, root: str, chosen: Names | None
) -> Split:
    ignored = parameters("class_ids_to_ignore")
    ignored = replace(ignored, value=[0]) if kind == ROBOFLOW else ignored
    if ignored.unknown:
        raise UnknownValueError(ignored.unknown)
    path = setup.path(root, _annotation_file(kind, parameters))
    source, step = (
        CocoFile(path, needs_iscrowd=True, with_crowds=True),
        CategoryPosition(None, True, tuple(items_of(ignored.value) or ())),
    )
    unlisted = _SHIFTED if setup.version >= (3, 6, 1) else crash('loading stops with "ValueError: ... is not in list"')
    on = SplitEffects(unlisted_label=unlisted, extra_class=crash("validation stops with an IndexError"))
    split = replace(split, source=source, steps=(step,), on=on)
    setup.coco.append(CocoUse(split, ignored, parameters("all_classes_list")))
    census = setup.request.census(source)
    if not census or not census.read:
        return replace(split, names=chosen or _names(parameters("all_classes_list"), False))
    kept, renamed = step.kept(census), items_of(parameters("all_classes_list").value) or []
    available = renamed if len(renamed) == len(kept) else [category.name for category in kept]
    return _including(setup, split, chosen, available, [category.id for category in kept]) if chosen else split


def _note_unread(setup: NasSetup, split: Split, gap: Unknown) -> None:
    if split.role is not Role.TEST:
        setup.unread.append(unread_labels(split.role, f"the labels of {split.key}", gap))


def _split(setup: NasSetup, split: Split, kind: str, parameters: Parameters) -> Split:
    chosen = _names(parameters("class_inclusion_list"), False)
    names = (
        None if kind not in (TEXT, PASCAL) else _names(parameters("classes" if kind == TEXT else "all_classes_list"))
    )
    split = replace(split, names=chosen or names)
    try:
        root = _known(parameters, "data_dir")
        if kind not in (TEXT, PASCAL):
            return _coco_split(setup, split, kind, parameters, root, chosen)
        if kind == PASCAL and _known(parameters, "label_file_ext", "xml") == "xml":
            source = VocFiles(setup.path(root, _known(parameters, "labels_dir")), None)
            return replace(split, source=source, steps=(NamePosition(split.names.values if split.names else ()),))
        dialect = Dialect(takes_decimal_ids=True, id_is_last=True) if kind == PASCAL else Dialect()
        split = _text_split(setup, split, parameters, root, dialect)
    except UnknownValueError as gap:
        _note_unread(setup, split, gap.unknown)
        return split
    return _including(setup, split, chosen, names.values, range(len(names.values))) if chosen and names else split


def add_dataset(setup: NasSetup, role: Role, key: str, kind: str | Unknown, parameters: Parameters) -> None:
    """Add the split that a dataset of that class reads, or a note on why it cannot be read."""
    split = Split(role, key, None)
    try:
        if isinstance(kind, Unknown):
            raise UnknownValueError(kind)
        split = _split(setup, split, kind, parameters)
    except UnknownValueError as gap:
        _note_unread(setup, split, gap.unknown)
    setup.splits.append(split)


def add_counts(setup: NasSetup, head: Setting, losses: Sequence[Setting], metrics: Sequence[Setting]) -> None:
    """Add the counts, with a note for each that is set but is no known integer."""
    setup.counts = counts_of(head, losses, metrics)
    for count in setup.counts:
        if count.setting.unknown or count.setting.value is not None:
            setup.unread += unless_whole(count.setting)
