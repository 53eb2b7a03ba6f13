"""From a dataset's name to its labels and class names."""

from __future__ import annotations

import difflib
import os
from dataclasses import replace
from typing import Literal, NamedTuple

from ...core.location import shown
from ...core.numbering import CategoryPosition, NamePosition
from ...core.readers.coco import CocoFile
from ...core.space import Names, Role, Setting, Setup, Split, unread
from ...core.values import Entry, Map, Unknown, items_of
from ...core.wording import quoted
from ..yacs.setup import Unavailable
from . import catalog
from .catalog import CONFLICT, Labels
from .setup import D2Setup, Preset
from .target import D2Config

_UNDECLARED = 'loading stops with "KeyError: Encountered category_id=... but this id does not exist"'
_UNLISTED = 'loading stops with "ValueError: ... is not in list"'
_DIFFER = "training stops with \"Datasets have different metadata 'thing_classes'\""
_GAP = 'evaluation stops with "A prediction has class=..., but the dataset only has ..." once that class is predicted'


class Dataset(NamedTuple):
    name: str
    role: Role
    labels: Labels | Unknown
    metadata: Map
    is_built_in: bool
    named_at: Setting | None = None


def _not_registered(setup: D2Setup, name: str, setting: Setting) -> Unavailable:
    entries = setup.run.datasets.entries
    own = [str(known) for known, entry in entries.items() if entry.site]
    near = difflib.get_close_matches(name, [str(known) for known in entries], n=1)
    details = [
        f"the script registers {quoted(own, 12)}" if own else "the script registers no dataset",
        f"training stops with \"Dataset '{name}' is not registered!\"",
        f"did you mean {near[0]!r}?" if near else "register it before the trainer is made",
    ]
    return Unavailable(f"{setting} names {name!r}, which is not registered", details, setting.locate())


def find_datasets(setup: D2Setup, named: list[tuple[str, Role, Setting]]) -> list[Dataset]:
    config, run = setup.config, setup.run
    assert isinstance(config, D2Config)
    found: list[Dataset] = []
    for name, role, setting in named:
        entry, doubt = run.datasets.entry_of(name), run.registration_doubt
        if entry is None and doubt is None:
            setup.unavailable.append(_not_registered(setup, name, setting))
        early = config.training.labels.get(name) if config.training else None
        labels = early or (catalog.labels_of(run.machine, entry) if entry else doubt or Unknown("it is not registered"))
        metadata = catalog.metadata_of(run.machine, name)
        is_built_in = entry is not None and entry.site is None and not isinstance(entry.value, Unknown)
        found.append(
            Dataset(name, role, labels, metadata if isinstance(metadata, Map) else Map(), is_built_in, setting)
        )
    for name in dict.fromkeys(run.evaluated):  # often done by hand after training
        entry = run.datasets.entry_of(name)
        labels = catalog.labels_of(run.machine, entry) if entry and entry.site else None
        is_there = isinstance(labels, Labels) and labels.boxes and os.path.exists(labels.boxes.where)
        if labels and is_there and all(name != dataset.name for dataset in found):
            found.append(Dataset(name, Role.VALIDATION, labels, Map(), False))
    for name, span in run.datasets.repeated:
        details = [
            f"the script stops with \"Dataset '{name}' is already registered!\"",
            "register it once, or choose a new name",
        ]
        setup.unavailable.append(Unavailable(f"{name!r} is registered twice", details, [span.locate()]))
    return found


def metadata_setting(setup: D2Setup, dataset: Dataset, key: str) -> Setting:
    address, entry = (f"{dataset.name}'s {key}",), dataset.metadata.entries.get(key)
    if entry is None:
        return Setting(address, None, written=False, unknown=dataset.metadata.rest)
    return setup.config.describe(address, entry.value, entry.site)


def _names(setting: Setting, dataset: Dataset) -> Names | None:
    items = items_of(setting.value)
    return Names(tuple(map(str, items)), setting, stock=dataset.is_built_in, repairable=False) if items else None


def _note_conflict(setup: D2Setup, dataset: Dataset, key: str) -> None:
    if later := dataset.metadata.entries.get((CONFLICT, key)):
        second = setup.config.describe((key,), later.value, later.site)
        first = metadata_setting(setup, dataset, key)
        first = replace(first, span=second.span) if dataset.is_built_in else first
        setup.presets.append(Preset(dataset.name, first, second.value, "the script", dataset.is_built_in))


def _coco_split(setup: D2Setup, dataset: Dataset, split: Split, source: CocoFile, is_mapped: bool) -> Split:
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
                    shown(source.path),
                    dataset.is_built_in,
                )
            )
        split = replace(split, names=None)
    is_training = dataset.role is Role.TRAIN
    return replace(
        split,
        source=source,
        steps=(step,),
        unlisted_crash=_UNDECLARED,
        gap_crash=None if is_training else _GAP,
        differ_crash=_DIFFER if is_training else None,
    )


def _split(setup: D2Setup, dataset: Dataset, kind: Literal["thing", "stuff"]) -> Split | Unknown:
    _note_conflict(setup, dataset, f"{kind}_classes")
    labels, names = dataset.labels, _names(metadata_setting(setup, dataset, f"{kind}_classes"), dataset)
    split = Split(dataset.role, dataset.name, names)
    if isinstance(labels, Unknown):
        return split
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
    return replace(
        split, names=names, source=labels.boxes, steps=(NamePosition(names.values),), unlisted_crash=_UNLISTED
    )


def _reads_masks_itself(setup: D2Setup) -> bool:
    """Whether the user's code, such as a mapper, opens the masks in place of detectron2's."""
    sources = [setup.run.program.source, *setup.run.machine.importer.sources]
    return any(source and source.reads_key("sem_seg_file_name") for source in sources)


def add_splits(setup: D2Setup, space: Setup, datasets: list[Dataset], kind: Literal["thing", "stuff"]) -> None:
    for dataset in datasets:
        if kind == "stuff" and _reads_masks_itself(setup):
            dataset = dataset._replace(labels=Unknown("your own code opens the masks"))
        split = _split(setup, dataset, kind)
        reason = next((own for own in (split, dataset.labels) if isinstance(own, Unknown)), None)
        split = Split(dataset.role, dataset.name, None) if isinstance(split, Unknown) else split
        space.splits.append(split)
        is_reported = any(repr(dataset.name) in fault.message for fault in setup.unavailable)
        if split.source is None and not is_reported:
            lack = Unknown(f"it has no {'masks' if kind == 'stuff' else 'boxes'}")
            setup.unread.append(unread(f"the labels of {dataset.name}", reason or lack))
