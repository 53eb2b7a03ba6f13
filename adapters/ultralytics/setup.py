"""From the data file to a Setup, for every task."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ...core.adapter import Request
from ...core.census import Census, Id
from ...core.effects import Effect, Outcome, Overflow, crash
from ...core.evidence import Evidence, Stage, rule
from ...core.findings import Finding
from ...core.numbering import CastToByte, Lookup
from ...core.readers.yolo_counting import TOLERATED
from ...core.readers.yolo_rows import FRACTION, NOT_A_POLYGON, Dialect, RowShapes
from ...core.space import Count, MaskOptions, Names, Role, Setting, Setup, Split, Unread, unread, unread_labels
from ...core.values import Unknown, UnknownValueError, items_of, pairs_of
from ...core.workspace.location import Location, Refusal, display_path
from ...core.workspace.wording import counted
from . import releases
from .caches import StaleCache, stale_caches
from .classify import add_class_folders
from .command import YoloCommand
from .conventions import IGNORE, IMAGE_DROPPED, NO_SURPLUS, MaskScreening, TextScreening, box_overflow
from .data_file import DataEditor, DataFile, Images, SemanticMasks, TextLabels, read_data_file
from .saved import add_checkpoint
from .yolov5_checkout import asserts_count

_SPLITS = {"train": Role.TRAIN, "val": Role.VALIDATION, "test": Role.TEST}
_SHAPES: dict[str, RowShapes] = {"pose": "poses", "segment": "polygons", "obb": "polygons"}
_MAX_CLASSES = 100_000


@dataclass
class YoloSetup(Setup):
    """An Ultralytics or YOLOv5 set-up, with what its own rules need."""

    config: DataFile = field(kw_only=True)
    task: str = "detect"
    single_class: bool = False
    needs_count: bool = True
    """Whether `nc`, where it is written, must be the number of names."""
    stale_caches: list[StaleCache] = field(default_factory=list[StaleCache])


def written_names(config: DataFile) -> dict[int, str] | None:
    """The data file's names, by the index that each is written under."""
    value = config.setting(("names",)).value
    pairs = pairs_of(value) or dict(enumerate(items_of(value) or ()))
    try:
        return {int(key): str(name) for key, name in pairs.items()} or None
    except (ValueError, TypeError, OverflowError):
        return None


def written_count(config: DataFile) -> int | None:
    """The data file's `nc`, if it is a whole number."""
    with suppress(ValueError, TypeError, OverflowError):
        return int(float(config.setting(("nc",)).value))
    return None


def _names(config: DataFile, needs_count: bool) -> Names | None:
    setting, size, written = config.setting(("names",)), config.setting(("nc",)), written_names(config)
    if written:
        ordered = [written[key] for key in sorted(written)]
        values = tuple(written.get(index, "") for index in range(len(written))) if min(written) < 0 else tuple(ordered)
        return Names(values, setting, size=size if size.written and needs_count else None)
    count = written_count(config)
    if setting.value is None and not setting.unknown and count and 0 < count < _MAX_CLASSES:
        return Names(tuple(f"class_{index}" for index in range(count)), setting, size=size)
    return None


def _overflow(command: YoloCommand) -> Overflow:
    return box_overflow(command.version, is_yolov5=bool(command.root))


def keypoints_of(config: DataFile) -> tuple[int, int] | None:
    shape = items_of(config.setting(("kpt_shape",)).value) or []
    is_valid = len(shape) == 2 and isinstance(shape[0], int) and shape[0] > 0 and shape[1] in (2, 3)
    return (shape[0], shape[1]) if is_valid else None


def _row_rules(setup: YoloSetup) -> tuple[Dialect, dict[str, Effect]]:
    """The rows that this task and release accept, and what becomes of the others."""
    command = setup.config.command
    is_lenient = command.version > releases.LAST_KNOWN_STRICT and not command.root
    dialect = Dialect(
        _SHAPES.get(setup.task, "boxes or polygons"),
        keypoints_of(setup.config) if is_lenient or setup.task == "pose" else None,
        takes_decimal_ids=True,
        takes_byte_order_mark=command.has(releases.TAKES_BYTE_ORDER_MARK),
        checks_coordinates=True,
        drops_whole_file=True,
        leeway=0.01 if command.has(releases.ALLOWS_ONE_PER_CENT) else 0,
        takes_lines_of_spaces=is_lenient,
    )
    effects = {
        "": IMAGE_DROPPED,
        NOT_A_POLYGON: crash('training stops: the task "requires equal numbers of boxes and segments"'),
    }
    if not command.has(releases.DROPS_FRACTIONAL_ID):
        effects[FRACTION] = Effect(Outcome.MISLEARNT, "training runs, and cuts the id down to a whole number")
    return dialect, effects


def _version_notes(command: YoloCommand, census: Census) -> Iterator[Unread]:
    """The notes on rows that some releases take and others do not, where it is not known which this one is."""
    for oddity, since in releases.TOLERATED_FROM.items():
        tally = census.traits.get(TOLERATED + oddity)
        if tally is None or (command.is_version_known and command.version >= since):
            continue
        fact = (
            f"{tally.places[0]} {oddity}, which Ultralytics {releases.written(since)} takes and older releases do not"
        )
        if command.is_version_known:
            yield Unread(
                f"{fact}; what {releases.written(command.version)} does with it is not known, so correct the row"
            )
        else:
            yield Unread(f"{fact}; the newest release was assumed, so name yours with --python", matters=False)


def _all_to_zero(config: DataFile, census: Census) -> Lookup:
    """What `single_cls` does. In older releases it comes after the check of the ids."""
    command, highest = config.command, math.inf
    if not command.root and command.version < releases.SINGLE_CLASS_SKIPS_CHECK:
        highest = len(written_names(config) or ()) - command.has(releases.DROPS_ID_EQUAL_TO_COUNT)
    return Lookup({raw: 0 for raw in census.ids if isinstance(raw, int) and 0 <= raw <= highest})


def _text_split(setup: YoloSetup, split: Split, images: Images, request: Request) -> Split:
    config, (dialect, effects) = setup.config, _row_rules(setup)
    source = TextLabels(dialect, images, split.role is Role.TRAIN)
    folders = (source.where, images.places[0], config.root(), os.path.dirname(str(config.path)))
    name_files = tuple(os.path.join(folder, "classes.txt") for folder in folders)
    split = replace(split, source=source, bad_rows=effects, name_files=name_files)
    if not setup.single_class:
        passes_large_ids = bool(config.command.root) and split.role is not Role.TRAIN
        return replace(split, screening=TextScreening(_overflow(config.command), passes_large_ids))
    census = request.census(source)
    return replace(split, steps=(_all_to_zero(config, census),)) if census else split


def _mask_split(setup: YoloSetup, split: Split, images: Images, folder_name: str) -> Split:
    mapping = setup.config.setting(("label_mapping",))
    try:
        pairs = (pairs_of(mapping.value) or {}).items()
        table: dict[Id, Id] = {int(k): IGNORE if v in (None, "ignore_label") else int(v) for k, v in pairs}
    except (ValueError, TypeError):
        raise Refusal(
            "label_mapping must map whole numbers to whole numbers", next(iter(mapping.locate()), None)
        ) from None
    source = SemanticMasks(
        images.label_folder(folder_name), ".png", images.places[0], "", pictures=images, folder_name=folder_name
    )
    steps = (Lookup(table), CastToByte())
    return replace(
        split, source=source, steps=steps, masks=MaskOptions(value_map=mapping), screening=MaskScreening(steps)
    )


def _caches(split: Split, images: Images, request: Request) -> Iterator[str]:
    """Each lies beside the folder of its split's first label."""
    census = request.census(split.source) if split.source and split.role is not Role.TEST else None
    folders = {
        os.path.dirname(place.path) for tally in (census.ids.values() if census else ()) for place in tally.places
    }
    for folder in (*folders, split.source.where if split.source else "", *images.places):
        yield os.path.splitext(folder)[0] + ".cache"


def _add_labels(setup: YoloSetup, request: Request, split: Split, images: Images, masks: str | None) -> None:
    split = _mask_split(setup, split, images, masks) if masks else _text_split(setup, split, images, request)
    setup.splits.append(split)
    setup.caches += filter(os.path.isfile, _caches(split, images, request))
    census = request.census(split.source) if split.source and split.role is not Role.TEST else None
    if census is None:
        return
    setup.unread += _version_notes(setup.config.command, census)
    if setup.config.command.root:
        setup.stale_caches += stale_caches(request, setup.caches, setup.stale_caches)
    if split.role is Role.VALIDATION and not census.read and census.complete:
        setup.unread.append(
            Unread(f"no image of {split.key} has a label file, so validation will score nothing; add them")
        )


def _add_split(setup: YoloSetup, request: Request, split: Split, masks: str | None) -> None:
    config, key, is_needed = setup.config, split.key, split.role is not Role.TEST
    gap = config.setting((key,)).unknown or config.setting(("path",)).unknown
    images = Images(config.places(key), config.command.folder, config.paths)
    if gap and is_needed:
        setup.splits.append(split)
        setup.unread.append(unread_labels(split.role, f"the path of {key}", gap))
    elif not images.places and is_needed:
        where = Location(display_path(str(config.path)))
        raise Refusal(f"training needs the key {key}, with the path of its images", where)
    elif images.places and (setup.task != "pose" or keypoints_of(config)):
        _add_labels(setup, request, split, images, masks)


def _task(config: DataFile, request: Request) -> str:
    """Where the command does not say, the data file's own keys do."""
    implied = "pose" if config.get("kpt_shape") else "semantic" if config.get("masks_dir") else "detect"
    return config.command.task(request) or (implied if config.tree.entries else "classify")


def read(request: Request) -> YoloSetup:
    """Read the data file that a command trains on."""
    config = read_data_file(request)
    command = config.command
    setup = YoloSetup(DataEditor(request, read_data_file), config=config, unread=list(command.unread))
    setup.needs_count = command.root is None or asserts_count(request, command.root)
    setup.ids_are_pinned = "classes" in command.options.entries
    try:
        if isinstance(config.path, Unknown):
            raise UnknownValueError(config.path)
        setup.task, setup.single_class = _task(config, request), bool(command.option("single_cls"))
    except UnknownValueError as gap:
        setup.unread += [] if any(part.matters for part in setup.unread) else [unread("the dataset", gap.unknown)]
        return setup
    if setup.task == "depth":
        setup.unread.append(Unread("depth estimation uses no class labels, so there is nothing to check"))
    elif setup.task == "classify" and not config.tree.entries:
        add_class_folders(setup, command, config.path, setup.single_class)
    else:
        _add_dataset(setup, request)
    if not setup.single_class:
        add_checkpoint(setup, command, request)
    return setup


def _require_names(setup: YoloSetup, names: Names | None) -> None:
    config = setup.config
    setting = config.setting(("names",))
    if setting.unknown:
        setup.unread.append(replace(unread("names", setting.unknown), about="names"))
    elif names is None and setting.value is None:
        if (written_count(config) or 0) >= _MAX_CLASSES:
            raise Refusal(f"nc is beyond the limit of {_MAX_CLASSES:,} classes", *config.setting(("nc",)).locate()[:1])
        where = Location(display_path(str(config.path)))
        raise Refusal("training needs the key names, with the list of classes", where)


def _mask_folder(config: DataFile) -> str | None:
    if written := config.setting(("masks_dir",)).value:
        return str(written)
    return "masks" if os.path.isdir(os.path.join(config.root(), "masks")) else None


def _add_head(setup: YoloSetup, names: Names, has_masks: bool) -> Names:
    """The head always follows the names, so its count is only ever reported. Returns the names as trained."""
    if setup.single_class:
        names = Names(("item",), names.setting, repairable=False)
    head = Setting(("nc",), len(names.values), span=names.setting.span)
    ignore = Setting(("the ignore value",), IGNORE, written=False) if has_masks else None
    overflow = _overflow(setup.config.command)
    setup.counts.append(Count(head, overflow, NO_SURPLUS, single_output_is_binary=has_masks, ignore=ignore))
    if has_masks and head.value == 1 and not setup.single_class:
        return replace(names, values=("background", *names.values), repairable=False)
    return names


def _add_dataset(setup: YoloSetup, request: Request) -> None:
    config, names = setup.config, _names(setup.config, setup.needs_count)
    _require_names(setup, names)
    masks = _mask_folder(config) if setup.task == "semantic" else None
    names = names and _add_head(setup, names, bool(masks))
    for key, role in _SPLITS.items():
        is_spelt_out = key == "val" and key not in config.tree.entries and config.get("validation")
        _add_split(setup, request, Split(role, "validation" if is_spelt_out else key, names), masks)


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
