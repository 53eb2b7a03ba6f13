"""From a dataset's name to its labels and class names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from ...core.numbering import CategoryPosition, NamePosition
from ...core.readers.coco import CocoFile
from ...core.rules.spelling import folded
from ...core.space import Names, Role, Setting, Setup, Split, unread_labels
from ...core.values import Entry, Map, Unknown, items_of
from ...core.workspace.location import display_path
from .catalog import CONFLICT
from .registration import RegisteredDataset
from .setup import D2Setup, Preset
from .target import D2Config

_UNDECLARED = 'loading stops with "KeyError: Encountered category_id=... but this id does not exist"'
_UNLISTED = 'loading stops with "ValueError: ... is not in list"'
_DIFFER = "training stops with \"Datasets have different metadata 'thing_classes'\""
_GAP = 'evaluation stops with "A prediction has class=..., but the dataset only has ..." once that class is predicted'


def metadata_setting(setup: D2Setup, dataset: RegisteredDataset, key: str) -> Setting:
    address, entry = (f"{dataset.name}'s {key}",), dataset.metadata.entries.get(key)
    if entry is None:
        return Setting(address, None, written=False, unknown=dataset.metadata.rest)
    return setup.config.describe(address, entry.value, entry.site)


def _names(setting: Setting, dataset: RegisteredDataset) -> Names | None:
    items = items_of(setting.value)
    return Names(tuple(map(str, items)), setting, stock=dataset.is_built_in, repairable=False) if items else None


def ends_in_background(setup: Setup, names: Sequence[str]) -> bool:
    """A last entry that the count leaves out has the background's index, so it is rightly called that."""
    size = setup.num_classes
    return size is not None and 0 < size < len(names) and folded(names[-1]).strip("_") in ("background", "bg")


def _things(setup: D2Setup, names: Names) -> Names:
    return replace(names, values=names.values[:-1]) if ends_in_background(setup, names.values) else names


def _note_conflict(setup: D2Setup, dataset: RegisteredDataset, key: str) -> None:
    if later := dataset.metadata.entries.get((CONFLICT, key)):
        second = setup.config.describe((key,), later.value, later.site)
        first = metadata_setting(setup, dataset, key)
        first = replace(first, span=second.span) if dataset.is_built_in else first
        setup.presets.append(Preset(dataset.name, first, second.value, "the script", dataset.is_built_in))


def _coco_split(setup: D2Setup, dataset: RegisteredDataset, split: Split, source: CocoFile, is_mapped: bool) -> Split:
    source = replace(source, keypoints=setup.keypoints is not None)
    if not is_mapped:
        return replace(split, source=source)
    step, census = CategoryPosition(None, sort_by_id=True), setup.run.request.census(source)
    if census and census.read and split.names:
        in_file = [category.name for category in step.kept(census)]
        if split.names.setting.value != in_file:
            span = dataset.named_at.span if dataset.is_built_in and dataset.named_at else split.names.setting.span
            setup.presets.append(
                Preset(
                    dataset.name,
                    replace(split.names.setting, span=span),
                    in_file,
                    display_path(source.path),
                    dataset.is_built_in,
                )
            )
        split = replace(split, names=None)
    if census and ends_in_background(setup, [category.name for category in step.kept(census)]):
        step = replace(step, skip_ids=(step.kept(census)[-1].id,))
    is_training = dataset.role is Role.TRAIN
    return replace(
        split,
        source=source,
        steps=(step,),
        unlisted_crash=_UNDECLARED,
        gap_crash=None if is_training else _GAP,
        differ_crash=_DIFFER if is_training else None,
    )


def _split(setup: D2Setup, dataset: RegisteredDataset, kind: Literal["thing", "stuff"]) -> Split | Unknown:
    _note_conflict(setup, dataset, f"{kind}_classes")
    labels, names = dataset.labels, _names(metadata_setting(setup, dataset, f"{kind}_classes"), dataset)
    split = Split(dataset.role, dataset.name, names)
    if isinstance(labels, Unknown):
        return replace(split, names=_things(setup, names) if names and kind == "thing" else names)
    if kind == "stuff":
        return replace(split, source=labels.masks, void=metadata_setting(setup, dataset, "ignore_label"))
    if isinstance(labels.boxes, CocoFile):
        return _coco_split(setup, dataset, split, labels.boxes, labels.is_mapped)
    if labels.boxes is None or labels.voc_names is None:
        return split
    setting = metadata_setting(
        setup, dataset._replace(metadata=Map({"class_names": Entry(labels.voc_names)})), "class_names"
    )
    if (names := _names(setting, dataset)) is None:
        return setting.unknown or Unknown("its class_names is not a list", setting.span)
    census = setup.run.request.census(labels.boxes)
    names = names if census and names.values[-1] in census.ids else _things(setup, names)
    return replace(
        split, names=names, source=labels.boxes, steps=(NamePosition(names.values),), unlisted_crash=_UNLISTED
    )


def _reads_masks_itself(setup: D2Setup) -> bool:
    """Whether the user's code, such as a mapper, opens the masks in place of detectron2's."""
    sources = [setup.run.program.source, *setup.run.machine.importer.sources]
    return any(source and source.reads_key("sem_seg_file_name") for source in sources)


def add_splits(
    setup: D2Setup, space: Setup, datasets: list[RegisteredDataset], kind: Literal["thing", "stuff"]
) -> None:
    training = setup.config.training if isinstance(setup.config, D2Config) else None
    for dataset in datasets:
        if training and training.mapper_doubt and dataset.role is Role.TRAIN:
            dataset = dataset._replace(labels=training.mapper_doubt, metadata=Map())
        if kind == "stuff" and _reads_masks_itself(setup):
            dataset = dataset._replace(labels=Unknown("your own code opens the masks"))
        split = _split(setup, dataset, kind)
        reason = next((own for own in (split, dataset.labels) if isinstance(own, Unknown)), None)
        split = Split(dataset.role, dataset.name, None) if isinstance(split, Unknown) else split
        space.splits.append(split)
        is_reported = any(repr(dataset.name) in fault.message for fault in setup.unavailable)
        if split.source is None and not is_reported:
            lack = Unknown(f"it has no {'masks' if kind == 'stuff' else 'boxes'}")
            setup.unread.append(unread_labels(dataset.role, f"the labels of {dataset.name}", reason or lack))
