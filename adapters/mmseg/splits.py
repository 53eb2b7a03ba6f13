"""From a dataset's config to its masks, and from pixel to index (LoadAnnotations._load_seg_map)."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...core.census import Colour, Id, LabelSource
from ...core.readers.masks import MaskFiles
from ...core.space import MaskOptions, Names, Role, Setting, Split, Unread
from ...core.values import Address, Unknown, one_or_many
from ..shared.openmmlab.datasets import Dataset, class_names, names_of
from .conventions import IGNORE, mask_steps
from .setup import SegSetup
from .sizes import fills

_FOLLOWED_LOADERS = ("BaseSegDataset", "CustomDataset")
_OTHER_LABEL_LOADERS = ("LoadBiomedicalAnnotation", "LoadBiomedicalData", "LoadDepthAnnotation")
_PATH_KEYS = (("data_prefix", "img_path"), ("data_prefix", "seg_map_path"), ("ann_file",))
_OLD_PATH_KEYS = (("img_dir",), ("ann_dir",), ("split",))


def mask_loader(dataset: Dataset) -> Address | None:
    """The address of the pipeline's `LoadAnnotations` step."""
    return next((step for step in dataset.transforms() if dataset.config.type_of(*step) == "LoadAnnotations"), None)


def type_names(dataset: Dataset) -> tuple[str, ...] | None:
    """The names of the dataset's class, which say what the values in its masks mean."""
    declared = dataset.class_attribute("classes")
    return declared and class_names(dataset.config.describe(("classes",), declared, written=False), dataset.config)


def zero_switches(dataset: Dataset) -> tuple[Setting, ...]:
    """The `reduce_zero_label` settings of a dataset, the one that decides first.

    In 0.x the dataset's flag is for validation, and the pipeline's for training.
    """
    config, loader = dataset.config, mask_loader(dataset)
    on_dataset = dataset.argument("reduce_zero_label", default=False)
    in_pipeline = config.setting((*loader, "reduce_zero_label"), False) if loader else None
    if config.old:
        return (in_pipeline,) if in_pipeline and dataset.role is Role.TRAIN else (on_dataset,)
    is_set = in_pipeline and in_pipeline.written and (in_pipeline.value is not None or in_pipeline.unknown)
    return (on_dataset, in_pipeline) if in_pipeline and is_set else (on_dataset,)


def _label_map(dataset: Dataset, names: Names | None) -> dict[Id, Id] | None:
    """The table by which a subset of the dataset type's classes is numbered anew."""
    original = type_names(dataset)
    if not (names and original and names.values != original and set(names.values) <= set(original)):
        return None
    return {value: names.values.index(name) if name in names.values else IGNORE for value, name in enumerate(original)}


def _colours(dataset: Dataset, names: Names | None) -> tuple[Colour, ...]:
    palette: Any = names.palette.value if names and names.palette else None
    try:
        colours = [tuple(map(int, colour)) for colour in palette]
    except (TypeError, ValueError):
        return ()
    assert names is not None
    original = type_names(dataset) or ()
    if len(colours) == len(original) != len(names.values) and set(names.values) <= set(original):
        return tuple(colours[original.index(name)] for name in names.values)
    return tuple(colours) if len(colours) == len(names.values) else ()


def _chosen_samples(subset: object) -> int | tuple[int, ...] | None:
    return subset if isinstance(subset, int | None) else tuple(n for n in one_or_many(subset) if isinstance(n, int))


def _rows(*settings: Setting) -> Iterator[list[Any]]:
    """In 0.x the folders and lists may be lists, which make one dataset each. A single value serves them all."""
    columns = [one_or_many(setting.value) for setting in settings]
    for row in range(max(map(len, columns))):
        yield [column[min(row, len(column) - 1)] if column else None for column in columns]


def _sources(setup: SegSetup, dataset: Dataset) -> Iterator[MaskFiles]:
    config = dataset.config
    images, masks, lists = (dataset.argument(*key) for key in (_OLD_PATH_KEYS if config.old else _PATH_KEYS))
    root, subset = dataset.argument("data_root"), dataset.argument("indices")
    suffixes = dataset.argument("img_suffix", default=".jpg"), dataset.argument("seg_map_suffix", default=".png")
    if not setup.can_find(dataset, images, masks, lists, root, subset, *suffixes):
        return
    if masks.value is None and (config.old or dataset.argument("data_prefix").value is not None):
        setup.note_opaque(dataset, Unknown(f"{masks.key} is not set", masks.span))
        return
    for image_folder, mask_folder, listing in _rows(images, masks, lists):
        has_list = listing and not os.path.isdir(config.path(root.value, listing))
        yield MaskFiles(
            config.path(root.value, mask_folder),
            str(suffixes[1].value),
            config.path(root.value, image_folder),
            str(suffixes[0].value),
            config.path(root.value, listing) if has_list else None,
            _chosen_samples(subset.value),
        )


def _metric_ignore(dataset: Dataset) -> Setting | None:
    config = dataset.config
    if dataset.role is Role.TRAIN:
        return None
    if config.old:
        return dataset.argument("ignore_index", default=IGNORE)
    key = "val_evaluator" if dataset.role is Role.VALIDATION else "test_evaluator"
    metrics = (metric for metric in config.each(key) if config.type_of(*metric) in ("IoUMetric", "CityscapesMetric"))
    return next((config.setting((*metric, "ignore_index"), IGNORE) for metric in metrics), None)


def _why_opaque(dataset: Dataset) -> Unknown | None:
    config, where = dataset.config, dataset.config.setting((*dataset.address, "type")).span
    if dataset.opaque is None and dataset.stock.loader not in _FOLLOWED_LOADERS:
        return Unknown(f"the label format of {dataset.stock_name} is not supported", where)
    other = next(
        (kind for step in dataset.transforms() if (kind := config.type_of(*step)) in _OTHER_LABEL_LOADERS), None
    )
    return dataset.opaque or (Unknown(f"the label format of {other} is not supported", where) if other else None)


def _add_masks(setup: SegSetup, dataset: Dataset, split: Split, switches: tuple[Setting, ...]) -> None:
    inert_ignore = dataset.argument("ignore_index") if dataset.role is Role.TRAIN else None
    steps = mask_steps(bool(switches[0].value), _label_map(dataset, split.names), dataset.config.old)
    masks = MaskOptions(switches, _colours(dataset, split.names), _metric_ignore(dataset), inert_ignore)
    split = replace(split, steps=steps, masks=masks)
    setup.add(dataset, split)
    if dataset.role is Role.TRAIN:
        setup.fills += fills(dataset, split)


def _listed_by_own_code(dataset: Dataset) -> tuple[Dataset, LabelSource | None]:
    """The masks that the user's `load_data_list` names. With them, the dataset is as plain as a stock one."""
    if dataset.own_loader is None or dataset.config.old:
        return dataset, None
    from ..shared.openmmlab.own_loading import own_masks

    plain = replace(dataset, opaque=None, hides_names=False)
    names = names_of(plain, [])
    source = names and own_masks(dataset, names)
    return (plain, source) if source else (dataset, None)


def add_split(setup: SegSetup, dataset: Dataset) -> None:
    """Add a dataset's splits, one for each of its folders, with the values that training fills its masks with."""
    dataset, own_source = _listed_by_own_code(dataset)
    names = names_of(dataset, setup.unread)
    split = Split(dataset.role, dataset.key, names)
    switches = zero_switches(dataset)
    hidden = (
        _why_opaque(dataset)
        or dataset.meta("classes").unknown
        or next((s.unknown for s in switches if s.unknown), None)
    )
    if hidden:
        setup.note_opaque(dataset, hidden)
        setup.add(dataset, split)
        return
    if names is None and dataset.role is Role.TRAIN:
        message = f"{dataset.key} has no class names, so its labels were compared only with num_classes"
        setup.unread.append(Unread(message, dataset.config.setting((*dataset.address, "type")).locate(), matters=False))
    for source in [own_source] if own_source else list(_sources(setup, dataset)) or [None]:
        _add_masks(setup, dataset, replace(split, source=source), switches)
