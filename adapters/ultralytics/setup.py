"""From the data file to a Setup, for every task."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from ...core.adapter import Request
from ...core.census import Census, Id
from ...core.evidence import Evidence, Stage, rule
from ...core.findings import Finding
from ...core.numbering import CastToByte, Lookup, Step, indices
from ...core.readers.yolo_counting import NEGATIVE
from ...core.readers.yolo_rows import FRACTION, NOT_A_POLYGON, Dialect
from ...core.space import Count, Dropped, Names, Role, Setting, Setup, Split, Unread, unread, unread_labels
from ...core.values import Unknown, UnknownValueError, items_of, pairs_of
from ...core.workspace.location import Location, Refusal, display_path
from ...core.workspace.wording import counted
from ..shared.heads import ON_GPU
from .classify import add_class_folders
from .command import YoloCommand
from .data_file import DataEditor, DataFile, Images, SemanticMasks, TextLabels, read_data_file

_SPLITS = {"train": Role.TRAIN, "val": Role.VALIDATION, "test": Role.TEST}
_DROPPED = 'training logs "ignoring corrupt image/label" and goes on without the whole image'
_IGNORE = 255
_MAX_CLASSES = 100_000


@dataclass
class YoloSetup(Setup):
    config: DataFile = field(kw_only=True)
    task: str = "detect"
    single_class: bool = False


def written_names(config: DataFile) -> dict[int, str] | None:
    """By the index that each is written under."""
    value = config.setting(("names",)).value
    pairs = pairs_of(value) or dict(enumerate(items_of(value) or ()))
    try:
        return {int(key): str(name) for key, name in pairs.items()} or None
    except (ValueError, TypeError, OverflowError):
        return None


def written_count(config: DataFile) -> int | None:
    with suppress(ValueError, TypeError, OverflowError):
        return int(float(config.setting(("nc",)).value))
    return None


def _names(config: DataFile) -> Names | None:
    setting, size, written = config.setting(("names",)), config.setting(("nc",)), written_names(config)
    if written:
        ordered = [written[key] for key in sorted(written)]
        values = tuple(written.get(index, "") for index in range(len(written))) if min(written) < 0 else tuple(ordered)
        return Names(values, setting, size=size if size.written and not config.command.root else None)
    count = written_count(config)
    if setting.value is None and not setting.unknown and count and 0 < count < _MAX_CLASSES:
        return Names(tuple(f"class_{index}" for index in range(count)), setting, size=size)
    return None


def _overflow(command: YoloCommand, ids: Sequence[int], size: int) -> str:
    if command.root and min(ids) >= 0:
        return f'training stops with "Label class {max(ids)} exceeds nc={size}"'
    if command.version < (8, 3) and not command.root and size in ids:
        return f'training stops with "index {size} is out of bounds"{ON_GPU}'
    return _DROPPED


def _text_loss(command: YoloCommand, role: Role, census: Census, classes: int) -> str | None:
    """What a scan of the labels throws away."""
    beyond = {key: tally for key, tally in census.ids.items() if isinstance(key, int) and key not in range(classes)}
    if command.root and beyond and min(beyond) >= 0:
        return (
            _overflow(command, list(beyond), classes)
            if role is Role.TRAIN
            else Dropped("those objects can never be matched")
        )
    if beyond and (effect := _overflow(command, list(beyond), classes)) != _DROPPED:
        return effect
    dropped = [tally for key, tally in census.by_highest.items() if key == NEGATIVE or key not in range(classes)]
    images, rows = sum(tally.holders for tally in dropped), sum(tally.count for tally in dropped)
    if not images:
        return None
    valid = max(rows - sum(tally.count for tally in beyond.values()), 0)
    lost = f"training drops {counted(images, 'whole image')}, with {counted(valid, 'valid box')}"
    return (
        f'{lost}, and stops with "No valid images found"' if images == census.read else Dropped(f"{lost}, and goes on")
    )


def _mask_loss(steps: Sequence[Step], census: Census, classes: int) -> str | None:
    bad = [
        census.ids[raw].holders
        for raw, index in indices(steps, census).items()
        if index not in (*range(classes), _IGNORE)
    ]
    if not bad:
        return None
    return Dropped(f"training drops {'at least ' * (len(bad) > 1)}{counted(max(bad), 'whole image')} and goes on")


def keypoints_of(config: DataFile) -> tuple[int, int] | None:
    shape = items_of(config.setting(("kpt_shape",)).value) or []
    is_valid = len(shape) == 2 and isinstance(shape[0], int) and shape[0] > 0 and shape[1] in (2, 3)
    return (shape[0], shape[1]) if is_valid else None


def _text_split(setup: YoloSetup, split: Split, images: Images, request: Request) -> Split:
    command, keypoints = setup.config.command, keypoints_of(setup.config)
    is_current = command.version >= (8, 4) and not command.root
    shapes = (
        "poses" if setup.task == "pose" else "polygons" if setup.task in ("segment", "obb") else "boxes or polygons"
    )
    dialect = Dialect(shapes, keypoints, True, is_current, checks_coordinates=True, drops_whole_file=True)
    effects = {"": _DROPPED, NOT_A_POLYGON: 'training stops: the task "requires equal numbers of boxes and segments"'}
    effects |= {} if is_current else {FRACTION: "training runs, and cuts the id down to a whole number"}
    source = TextLabels(dialect, images, split.role is Role.TRAIN)
    steps: tuple[Step, ...] = ()
    if setup.single_class and (census := request.census(source)):
        limit = len(written_names(setup.config) or ()) if command.version < (8, 3) and not command.root else None
        steps = (Lookup({raw: 0 for raw in census.ids if isinstance(raw, int) and 0 <= raw <= (limit or raw)}),)
    folders = (source.where, images.places[0], setup.config.root(), os.path.dirname(str(setup.config.path)))
    name_files = tuple(os.path.join(folder, "classes.txt") for folder in folders)
    loss = partial(_text_loss, command, split.role) if not setup.single_class else None
    return replace(split, source=source, steps=steps, bad_rows=effects, loss_of=loss, name_files=name_files)


def _mask_split(setup: YoloSetup, split: Split, images: Images, folder_name: str) -> Split:
    mapping = setup.config.setting(("label_mapping",))
    try:
        pairs = (pairs_of(mapping.value) or {}).items()
        table: dict[Id, Id] = {int(k): _IGNORE if v in (None, "ignore_label") else int(v) for k, v in pairs}
    except (ValueError, TypeError):
        raise Refusal(
            "label_mapping must map whole numbers to whole numbers", next(iter(mapping.locate()), None)
        ) from None
    source = SemanticMasks(
        images.label_folder(folder_name), ".png", images.places[0], "", pictures=images, folder_name=folder_name
    )
    steps = (Lookup(table), CastToByte())
    return replace(split, source=source, steps=steps, value_map=mapping, loss_of=partial(_mask_loss, steps))


def _caches(split: Split, images: Images, request: Request) -> Iterator[str]:
    """Each lies beside the folder of its split's first label."""
    census = request.census(split.source) if split.source and split.role is not Role.TEST else None
    folders = {
        os.path.dirname(place.path) for tally in (census.ids.values() if census else ()) for place in tally.places
    }
    for folder in (*folders, split.source.where if split.source else "", *images.places):
        yield os.path.splitext(folder)[0] + ".cache"


def _add_splits(setup: YoloSetup, request: Request, names: Names | None, masks: str | None) -> None:
    config = setup.config
    for key, role in _SPLITS.items():
        key = "validation" if key == "val" and key not in config.tree.entries and config.get("validation") else key
        gap = config.setting((key,)).unknown or config.setting(("path",)).unknown
        split, images = Split(role, key, names), Images(config.places(key), config.command.folder, config.paths)
        if gap and role is not Role.TEST:
            setup.splits.append(split)
            setup.unread.append(unread_labels(role, f"the path of {key}", gap))
        elif not images.places and role is not Role.TEST:
            raise Refusal(
                f"training needs the key {key}, with the path of its images", Location(display_path(str(config.path)))
            )
        elif images.places and (setup.task != "pose" or keypoints_of(config)):
            split = _mask_split(setup, split, images, masks) if masks else _text_split(setup, split, images, request)
            setup.splits.append(split)
            setup.caches += filter(os.path.isfile, _caches(split, images, request))
            census = request.census(split.source) if split.source and role is Role.VALIDATION else None
            if census and not census.read and census.complete:
                setup.unread.append(Unread(f"no image of {key} has a label file, so validation will score nothing"))


def _task(config: DataFile, request: Request) -> str:
    """Where the command does not say, the data file's own keys do."""
    implied = "pose" if config.get("kpt_shape") else "semantic" if config.get("masks_dir") else "detect"
    return config.command.task(request) or (implied if config.tree.entries else "classify")


def read(request: Request) -> YoloSetup:
    config = read_data_file(request)
    command = config.command
    setup = YoloSetup(DataEditor(request, read_data_file), config=config, unread=list(command.unread))
    setup.ids_are_pinned = command.writes_files or "classes" in command.options.entries
    if command.writes_files:
        setup.unread.append(Unread("the script writes files before it trains; the labels were read as they are now"))
    try:
        if isinstance(config.path, Unknown):
            raise UnknownValueError(config.path)
        setup.task, setup.single_class = _task(config, request), bool(command.option("single_cls"))
    except UnknownValueError as gap:
        setup.unread += [] if any(part.matters for part in setup.unread) else [unread("the dataset", gap.unknown)]
        return setup
    if setup.task == "depth":
        setup.unread.append(Unread("depth estimation uses no class labels"))
    elif setup.task == "classify" and not config.tree.entries:
        add_class_folders(setup, request, command, config.path, setup.single_class)
    else:
        _add_dataset(setup, request)
    return setup


def _add_dataset(setup: YoloSetup, request: Request) -> None:
    config, names = setup.config, _names(setup.config)
    setting = config.setting(("names",))
    if setting.unknown:
        setup.unread.append(replace(unread("names", setting.unknown), about="names"))
    elif names is None and setting.value is None and (written_count(config) or 0) >= _MAX_CLASSES:
        raise Refusal(f"nc is beyond the limit of {_MAX_CLASSES:,} classes", *config.setting(("nc",)).locate()[:1])
    elif names is None and setting.value is None:
        raise Refusal(
            "training needs the key names, with the list of classes", Location(display_path(str(config.path)))
        )
    masks = None
    if setup.task == "semantic":
        masks = config.setting(("masks_dir",)).value or (
            "masks" if os.path.isdir(os.path.join(config.root(), "masks")) else None
        )
    size = names and len(names.values)
    if names and setup.single_class:
        names, size = Names(("item",), setting, repairable=False), 1
    elif names and masks and size == 1:
        names = replace(names, values=("background", *names.values), repairable=False)
    if size:
        # The head always follows the names, so this count is only ever reported.
        ignore = Setting(("the ignore value",), _IGNORE, written=False) if masks else None
        head = Setting(("nc",), size, span=setting.span)
        setup.counts.append(
            Count(head, partial(_overflow, config.command), "", single_output_is_binary=bool(masks), ignore=ignore)
        )
    _add_splits(setup, request, names, masks and str(masks))


@rule(Stage.CONFIG)
def keypoint_shape(evidence: Evidence[YoloSetup]) -> Iterator[Finding]:
    """A pose dataset has no usable `kpt_shape`, or its `flip_idx` does not fit it.

    Training stops: at once without the shape, and at the first flipped image with a wrong `flip_idx`. A shape that
    does not match the label files is reported as `malformed-row`.

    There is no repair.
    """
    setup = evidence.setup
    shape, flips = keypoints_of(setup.config), setup.config.setting(("flip_idx",))
    order = items_of(flips.value)
    if setup.task == "pose" and shape is None and not setup.config.setting(("kpt_shape",)).unknown:
        details = ["training stops before the first step", "write kpt_shape: [KEYPOINTS, 2 or 3]"]
        yield Finding(
            "error",
            "the task is pose, but the dataset has no valid kpt_shape",
            details,
            [Location(display_path(str(setup.config.path)))],
        )
    elif (
        setup.task == "pose"
        and shape
        and order
        and (len(order) != shape[0] or not all(i in range(shape[0]) for i in order))
    ):
        details = ["training stops at the first image that is flipped", f"list each of 0 to {shape[0] - 1} once"]
        yield Finding(
            "error", f"flip_idx does not fit the {counted(shape[0], 'keypoint')} of kpt_shape", details, flips.locate()
        )
