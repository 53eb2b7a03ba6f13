"""From a dataset's config to its annotations, and from category to index (datasets/coco.py, xml_style.py)."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...core.effects import SplitEffects, crash
from ...core.numbering import CategoryPosition, NamePosition
from ...core.readers.coco import CocoFile
from ...core.readers.voc import VocFiles
from ...core.space import Names, Role, Split, Unread
from ...core.values import Unknown, items_of, one_or_many
from ...core.workspace.source import Span
from ..shared.openmmlab.configdict import is_from_absent_base
from ..shared.openmmlab.datasets import Dataset, is_bare, names_of
from .conventions import MISSING_CATEGORY
from .evaluator import evaluators_of
from .first_release import add_first_release_split
from .heads import is_panoptic
from .prompts import held_to_one_list
from .rotated import dior_splits, dota_splits, hrsc_names, is_namesake
from .setup import DetSetup

_KEEP_ALL = ("LVISV05Dataset", "LVISV1Dataset")  # these number every category, whatever `classes` says
_COCO_LOADERS = (
    "CocoDataset",
    "CocoPanopticDataset",
    "CityscapesDataset",
    "Objects365V1Dataset",
    "Objects365V2Dataset",
    *_KEEP_ALL,
)
_XML_LOADERS = ("XMLDataset", "WIDERFaceDataset")
_REPEATED_IDS = crash('loading stops with "Annotation ids in ... are not unique"')


def _names(setup: DetSetup, dataset: Dataset) -> Names | None:
    if dataset.stock.loader == "HRSCDataset":
        return hrsc_names(dataset)
    names = names_of(dataset, setup.unread)
    if names is None or not is_panoptic(dataset):
        return names and replace(names, things=len(names.values))
    if names.stock:
        return replace(names, things=dataset.stock.things)
    things = items_of(dataset.meta("thing_classes").value)
    return replace(names, things=len(things) if things and tuple(things) == names.values[: len(things)] else None)


def _coco_splits(dataset: Dataset, split: Split, files: list[str]) -> Iterator[Split]:
    config, names, panoptic = dataset.config, split.names, is_panoptic(dataset)
    keep: Sequence[str] | None = names and (names.setting.value if is_bare(names.setting, config) else names.values)
    if dataset.stock.loader in _KEEP_ALL or (panoptic and config.old):
        keep = None
    step = CategoryPosition(keep, sort_by_id=dataset.stock.loader == "Objects365V1Dataset")
    on = SplitEffects(
        unlisted_label=crash("loading the dataset stops with a KeyError") if panoptic else None,
        repeated_ids=None if panoptic else _REPEATED_IDS,
        missing_class=MISSING_CATEGORY if config.old and dataset.role is Role.VALIDATION else None,
    )
    for path in files:
        source = CocoFile(path, panoptic, least_side=0 if panoptic else 1)
        yield replace(split, source=source, steps=(step,), has_stuff=panoptic, on=on)


def _xml_splits(setup: DetSetup, dataset: Dataset, split: Split, lists: list[str]) -> Iterator[Split]:
    config = dataset.config
    key = "img" if dataset.stock.loader == "WIDERFaceDataset" else "sub_data_root"
    prefix = dataset.argument("img_prefix") if config.old else dataset.argument("data_prefix", key)
    subfolder = dataset.argument("ann_subdir", default="Annotations")
    if setup.can_find(dataset, prefix, subfolder):
        prefixes = one_or_many(prefix.value) or [None]
        for row, listing in enumerate(lists):
            prefix_of_row = prefixes[min(row, len(prefixes) - 1)]
            # A prefix that is not given is not joined to data_root.
            root = dataset.argument("data_root").value if prefix_of_row is not None or config.old else None
            source = VocFiles(config.path(root, prefix_of_row, subfolder.value), listing)
            yield replace(split, source=source, steps=(NamePosition(split.names.values if split.names else ()),))


def _without_labels(setup: DetSetup, dataset: Dataset) -> Split:
    split = Split(dataset.role, dataset.key, _names(setup, dataset))
    written_type = dataset.config.get(*dataset.address, "type")
    has_stock_loader = dataset.stock.loader == "CocoDataset" or is_from_absent_base(written_type)
    if has_stock_loader and split.names and not split.names.stock:  # for a COCO file that `--labels` may supply
        return replace(split, steps=(CategoryPosition(split.names.values),))
    return split


def _with_labels(setup: DetSetup, dataset: Dataset, split: Split, where: Span | None) -> list[Split]:
    root, listed = dataset.argument("data_root"), dataset.argument("ann_file")
    if not setup.can_find(dataset, root, listed):
        return [split]
    files = [dataset.config.path(root.value, name) for name in one_or_many(listed.value)]
    if dataset.stock.loader in _XML_LOADERS:
        return list(_xml_splits(setup, dataset, split, files)) or [split]
    if dataset.stock.loader == "DIORDataset":
        return dior_splits(setup, dataset, split, files)
    if split.names is None and dataset.stock_name == "V3DetDataset":
        setup.note_opaque(dataset, Unknown("its class names are in a data file, which is not read", where))
        return [split]
    return list(_coco_splits(dataset, split, files))


def _loaded_by_own_code(dataset: Dataset, split: Split) -> Split | Unknown | None:
    """None where the names are not known, or the 2.x layout asks the user's code again for each sample."""
    from ..shared.openmmlab.own_loading import listed_route
    from ..shared.own_loader import EACH, with_route

    names = names_of(replace(dataset, hides_names=False), [])
    asks_again = any("get_ann_info" in cls.members.entries for cls in dataset.own_classes)
    is_plain = not dataset.config.old or (
        dataset.stock.loader not in (*_COCO_LOADERS, *_XML_LOADERS) and not asks_again
    )
    if names is None or names.stock or not is_plain or is_panoptic(dataset):
        return None
    address = (EACH, "ann", "labels", EACH) if dataset.config.old else (EACH, "instances", EACH, "bbox_label")
    route, named = listed_route(dataset, names, address), replace(split, names=replace(names, things=len(names.values)))
    return route if isinstance(route, Unknown) else with_route(named, route, dataset.config.machine.census)


def _splits_of(setup: DetSetup, dataset: Dataset) -> list[Split]:
    where = dataset.config.setting((*dataset.address, "type")).span
    if is_namesake(setup, dataset):
        setup.note_opaque(
            dataset,
            Unknown(f"the source of {dataset.stock_name} was not found; run adapt from the checkout's root", where),
        )
        return [Split(dataset.role, dataset.key, None)]
    split = _without_labels(setup, dataset)
    if rotated := dota_splits(setup, dataset, split):
        return rotated
    if dataset.own_loader and (own := _loaded_by_own_code(dataset, split)):
        if isinstance(own, Split):
            return [own]
        dataset = replace(dataset, opaque=own)
    if dataset.opaque or dataset.meta("classes").unknown:
        setup.note_opaque(
            dataset, dataset.opaque or Unknown("they depend on the class names, which could not be read", where)
        )
        return [split]
    if dataset.stock.loader == "DOTADataset":
        root, listed = dataset.argument("data_root"), dataset.argument("ann_file")
        if setup.can_find(dataset, root, listed):
            setup.note_opaque(dataset, Unknown("it needs both class names and a folder of labels in ann_file", where))
        return [split]
    if dataset.stock.loader not in (*_COCO_LOADERS, *_XML_LOADERS, "DIORDataset"):
        setup.note_opaque(dataset, Unknown(f"the label format of {dataset.stock_name} is not supported", where))
        # Tracking and grounding benchmarks rightly have other names than the training set.
        return [split if dataset.role is Role.TRAIN else replace(split, names=None)]
    return _with_labels(setup, dataset, split, where)


def _add_evaluators(setup: DetSetup, dataset: Dataset, split: Split) -> Split:
    """A metric numbers its own `ann_file`, so a file that differs from the dataset's is one more split."""
    real = dataset.config.machine.files.real
    for evaluator in evaluators_of(dataset, split):
        if real(evaluator.source.path) == real(evaluator.dataset_source.path):
            on_missing = MISSING_CATEGORY if split.role is Role.VALIDATION else None
            split = replace(split, on=replace(split.on, missing_class=on_missing))
            continue
        setup.evaluators.append(evaluator)
        if not evaluator.left_behind:
            on = replace(split.on, missing_class=MISSING_CATEGORY)
            setup.splits.append(replace(split, key=evaluator.setting.key, source=evaluator.source, on=on))
    return split


def _to_read(setup: DetSetup, datasets: list[Dataset]) -> list[Dataset]:
    """A model that is in an absent base may take its classes from text, and each dataset may then have its own."""
    has_prompts = any(dataset.argument("return_classes").value for dataset in datasets)
    may_be_text = bool(setup.missing) and (not setup.counts or (has_prompts and setup.num_classes is None))
    if setup.classes_from == "text" or not may_be_text:
        return [] if setup.classes_from == "nowhere" else datasets
    training = [dataset for dataset in datasets if dataset.role is Role.TRAIN]
    return training if len(training) == 1 else []


def add_splits(setup: DetSetup, datasets: list[Dataset]) -> None:
    """Add a split for each annotation file of each dataset."""
    roles = Counter(dataset.role for dataset in datasets)
    found = [(dataset, split) for dataset in _to_read(setup, datasets) for split in _splits_of(setup, dataset)]
    if setup.is_first_release:
        for dataset, split in found:
            add_first_release_split(setup, dataset, split)
        return
    for dataset, split in held_to_one_list(setup, found) if setup.classes_from == "text" else found:
        setup.add(dataset, _add_evaluators(setup, dataset, split) if roles[dataset.role] == 1 else split)
    names = next((split.names for split in setup.with_role(Role.TRAIN)), None)
    if names and names.things is None:
        message = (
            "thing_classes in metainfo is not the start of `classes`, so the numbers of things and stuff were taken "
            "from the annotation file"
        )
        setup.unread.append(Unread(message, names.setting.locate(), matters=False))
