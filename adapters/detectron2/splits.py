"""From a dataset's name to its labels and class names."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from ...core.census import Census, LabelSource
from ...core.effects import SplitEffects, crash
from ...core.numbering import CategoryPosition, NamePosition, Shift
from ...core.readers.coco import CocoFile
from ...core.space import MaskOptions, Names, Role, Setting, Setup, Split, unread_labels
from ...core.values import Entry, Map, Unknown, Value, items_of
from ...core.workspace.location import display_path
from .catalog import CONFLICT, Labels
from .conventions import ClassHistogram, ends_in_background
from .mappers import Mapped, lazy_mapper_doubt
from .registration import RegisteredDataset
from .setup import D2Setup, Preset
from .target import D2Config

_UNDECLARED = crash('loading stops with "KeyError: Encountered category_id=... but this id does not exist"')
_REPEATED_IDS = crash('loading stops with "Annotation ids in ... are not unique"')
_UNLISTED = crash('loading stops with "ValueError: ... is not in list"')
_DIFFER = crash("training stops with \"Datasets have different metadata 'thing_classes'\"")
_GAP = crash(
    'evaluation stops with "A prediction has class=..., but the dataset only has ..." once that class is predicted'
)


def metadata_setting(setup: D2Setup, dataset: RegisteredDataset, key: str) -> Setting:
    """One key of a dataset's metadata, such as `thing_classes`, as a setting."""
    address, entry = (f"{dataset.name}'s {key}",), dataset.metadata.entries.get(key)
    if entry is None:
        return Setting(address, None, written=False, unknown=dataset.metadata.rest)
    return setup.config.describe(address, entry.value, entry.site)


def _names(setting: Setting, dataset: RegisteredDataset) -> Names | None:
    items = items_of(setting.value)
    return Names(tuple(map(str, items)), setting, stock=dataset.is_built_in, repairable=False) if items else None


def _things(setup: D2Setup, names: Names) -> Names:
    return replace(names, values=names.values[:-1]) if ends_in_background(setup, names.values) else names


def _note_conflict(setup: D2Setup, dataset: RegisteredDataset, key: str) -> None:
    if later := dataset.metadata.entries.get((CONFLICT, key)):
        second = setup.config.describe((key,), later.value, later.site)
        first = metadata_setting(setup, dataset, key)
        first = replace(first, span=second.span) if dataset.is_built_in else first
        setup.presets.append(Preset(dataset.name, first, second.value, "the script", dataset.is_built_in))


def _note_other_names(setup: D2Setup, dataset: RegisteredDataset, names: Names, in_file: list[str], path: str) -> None:
    if names.setting.value != in_file:
        span = dataset.named_at.span if dataset.is_built_in and dataset.named_at else names.setting.span
        setting = replace(names.setting, span=span)
        setup.presets.append(Preset(dataset.name, setting, in_file, display_path(path), dataset.is_built_in))


def _coco_split(setup: D2Setup, dataset: RegisteredDataset, split: Split, source: CocoFile, is_mapped: bool) -> Split:
    source = replace(source, keypoints=setup.keypoints is not None)
    repeated_ids = None if "minival" in source.path else _REPEATED_IDS  # that one public file is let through
    if not is_mapped:
        return replace(split, source=source, on=SplitEffects(repeated_ids=repeated_ids))
    step, census = CategoryPosition(None, sort_by_id=True), setup.run.request.census(source) or Census()
    in_file = [category.name for category in step.kept(census)]
    if census.read and split.names:
        _note_other_names(setup, dataset, split.names, in_file, source.path)
        split = replace(split, names=None)
    if ends_in_background(setup, in_file):
        step = replace(step, skip_ids=(step.kept(census)[-1].id,))
    if dataset.role is Role.TRAIN:
        on = SplitEffects(unlisted_label=_UNDECLARED, other_names=_DIFFER)
    else:
        on = SplitEffects(unlisted_label=_UNDECLARED, missing_class=_GAP)
    return replace(split, source=source, steps=(step,), on=replace(on, repeated_ids=repeated_ids))


def _voc_split(
    setup: D2Setup, dataset: RegisteredDataset, split: Split, source: LabelSource, listing: Value
) -> Split | Unknown:
    setting = metadata_setting(setup, dataset._replace(metadata=Map({"class_names": Entry(listing)})), "class_names")
    if (names := _names(setting, dataset)) is None:
        return setting.unknown or Unknown("its class_names is not a list", setting.span)
    census = setup.run.request.census(source)
    names = names if census and names.values[-1] in census.ids else _things(setup, names)
    on = SplitEffects(unlisted_label=_UNLISTED)
    return replace(split, names=names, source=source, steps=(NamePosition(names.values),), on=on)


def _split(setup: D2Setup, dataset: RegisteredDataset, kind: Literal["thing", "stuff"]) -> Split | Unknown:
    _note_conflict(setup, dataset, f"{kind}_classes")
    labels, names = dataset.labels, _names(metadata_setting(setup, dataset, f"{kind}_classes"), dataset)
    split = Split(dataset.role, dataset.name, names)
    if isinstance(labels, Unknown):
        return replace(split, names=_things(setup, names) if names and kind == "thing" else names)
    if kind == "stuff":
        void = metadata_setting(setup, dataset, "ignore_label")
        return replace(split, source=labels.masks, masks=MaskOptions(void=void))
    if labels.own:
        from ..shared.own_loader import with_route

        named = replace(split, names=names and _things(setup, names))
        followed = with_route(named, labels.own, setup.run.request.census)
        if isinstance(followed, Split) and names:
            return replace(followed, screening=ClassHistogram(followed.steps, len(names.values)))
        return followed
    if isinstance(labels.boxes, CocoFile):
        return _coco_split(setup, dataset, split, labels.boxes, labels.is_mapped)
    if labels.boxes is None or labels.voc_names is None:
        return split
    return _voc_split(setup, dataset, split, labels.boxes, labels.voc_names)


def _reads_masks_itself(setup: D2Setup) -> bool:
    """Whether the user's code, such as a mapper, opens the masks in place of detectron2's."""
    sources = [setup.run.program.source, *setup.run.machine.sources]
    return any(source and source.reads_key("sem_seg_file_name") for source in sources)


def mapping_of(setup: D2Setup, kind: Literal["thing", "stuff"]) -> Mapped | None:
    """What the user's own training mapper does to that kind of label, if it has been followed."""
    mapping = setup.config.training.mapping if isinstance(setup.config, D2Config) and setup.config.training else None
    return mapping if mapping and mapping.of_masks == (kind == "stuff") else None


def _as_loaded(setup: D2Setup, dataset: RegisteredDataset, kind: Literal["thing", "stuff"]) -> RegisteredDataset:
    """The dataset with its labels made unknown, where the user's own code stands between them and the loss."""
    training = setup.config.training if isinstance(setup.config, D2Config) else None
    if mapping := mapping_of(setup, kind):
        labels = dataset.labels
        if isinstance(labels, Labels) and labels.masks and mapping.of_masks:
            labels = replace(labels, masks=replace(labels.masks, as_grey=mapping.reads_grey))
        return dataset._replace(labels=labels)
    doubt = (training and training.mapper_doubt) or lazy_mapper_doubt(setup.run.program, setup.config.tree)
    if doubt and dataset.role is Role.TRAIN:
        dataset = dataset._replace(
            labels=doubt if isinstance(dataset.labels, Labels) else dataset.labels, metadata=Map()
        )
    if kind == "stuff" and isinstance(dataset.labels, Labels) and _reads_masks_itself(setup):
        dataset = dataset._replace(labels=Unknown("your own code opens the masks"))
    return dataset


def _loaded_split(setup: D2Setup, dataset: RegisteredDataset, kind: Literal["thing", "stuff"]) -> Split | Unknown:
    """The split as the loss gets it, after the user's own mapper."""
    split, mapping = _split(setup, dataset, kind), mapping_of(setup, kind)
    if isinstance(split, Split) and split.source and mapping and mapping.shift and split.role is Role.TRAIN:
        return replace(split, steps=(*split.steps, Shift(mapping.shift)), expression=None)
    return split


def add_splits(
    setup: D2Setup, space: Setup, datasets: list[RegisteredDataset], kind: Literal["thing", "stuff"]
) -> None:
    """Add each dataset's things or stuff to `space`. Notes go to `setup`."""
    lack = Unknown(f"it has no {'masks' if kind == 'stuff' else 'boxes'}")
    reported = {fault.dataset for fault in setup.unavailable}
    for registered in datasets:
        dataset = _as_loaded(setup, registered, kind)
        split, reason = _loaded_split(setup, dataset, kind), dataset.labels
        if isinstance(split, Unknown):
            is_own = isinstance(dataset.labels, Labels) and dataset.labels.own
            named = _split(setup, dataset._replace(labels=split), kind) if is_own else None
            split, reason = named if isinstance(named, Split) else Split(dataset.role, dataset.name, None), split
        space.splits.append(split)
        if split.source is None and dataset.name not in reported:
            gap = reason if isinstance(reason, Unknown) else lack
            setup.unread.append(unread_labels(dataset.role, f"the labels of {dataset.name}", gap))
