"""Faults in which masks are opened, and in how they are decoded and shifted."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

from ...core.census import LabelSource, combined
from ...core.changes import Assign, Repair
from ...core.evidence import Evidence, Rule, Stage, found_in, rule
from ...core.findings import Finding, Trust
from ...core.numbering import DropZero
from ...core.readers.masks import ONE_BIT, PALETTE, MaskFiles
from ...core.rules.ids import last_value, strays_of, switch_zero, with_zero_dropped, zero_is_a_class
from ...core.space import Role, Setting, locate_all
from ...core.values import Address
from ...core.workspace.location import display_path
from ...core.workspace.wording import listed
from .setup import SegSetup
from .splits import mask_loader

_SUFFIX_KEYS = {"image_suffix": "img_suffix", "mask_suffix": "seg_map_suffix"}
_RAW_IDS, _TRAIN_IDS = "labelIds", "labelTrainIds"


class _WrongSuffix(NamedTuple):
    """A suffix setting that matches no file, and the one that the files have."""

    key: str
    setting: Setting
    source: MaskFiles
    right: str
    explanation: str


def _converter(setup: SegSetup) -> str:
    return f"tools/{'convert_datasets' if setup.config.old else 'dataset_converters'}/cityscapes.py"


def _is_unconverted(evidence: Evidence[SegSetup], source: LabelSource | None) -> bool:
    """Whether none of the converted masks is there, and the raw ones are."""
    census = evidence.censuses.get(source) if source else None
    if not (isinstance(source, MaskFiles) and _TRAIN_IDS in source.mask_suffix and census and census.listed):
        return False
    if census.read:
        return False
    converted = [path for path, _ in islice(source.files(), 1) if not os.path.exists(path)]
    return any(os.path.isfile(_RAW_IDS.join(path.rsplit(_TRAIN_IDS, 1))) for path in converted)


@rule(Stage.CONFIG)
def cityscapes_not_converted(evidence: Evidence[SegSetup]) -> Iterator[Finding]:
    """Cityscapes lies as it was downloaded, without the `labelTrainIds` masks that the dataset reads.

    The download has `labelIds` masks, with values from 0 to 33. Training needs the 19 classes, and stops with
    FileNotFoundError at the first batch.

    No repair: make the masks with MMSegmentation's `tools/dataset_converters/cityscapes.py`, which is in
    `tools/convert_datasets` before 1.0.
    """
    found = [(d, s.source) for d, s in evidence.setup.datasets if s.source and _is_unconverted(evidence, s.source)]
    for dataset, source in found[:1]:
        root = dataset.argument("data_root").value or "FOLDER"
        yield Finding(
            "error",
            f"{display_path(source.where)} has the raw {_RAW_IDS} masks, but training reads the {_TRAIN_IDS} ones",
            [
                "training stops with FileNotFoundError at the first batch",
                f"make the {_TRAIN_IDS} masks, which have 19 classes: python {_converter(evidence.setup)} {root}",
            ],
            dataset.config.setting((*dataset.address, "type")).locate(),
            accounts_for=[source for _, source in found],
        )


def _wrong_suffixes(evidence: Evidence[SegSetup]) -> Iterator[_WrongSuffix]:
    for dataset, split in evidence.setup.datasets:
        source = split.source
        other = evidence.censuses[source].alternative if source and source in evidence.censuses else None
        if not isinstance(source, MaskFiles) or not isinstance(other, MaskFiles):
            continue
        if _is_unconverted(evidence, source):
            continue
        for field, key in _SUFFIX_KEYS.items():
            setting, wrong, right = dataset.argument(key), getattr(source, field), getattr(other, field)
            if wrong != right:
                folder = display_path(source.images if field == "image_suffix" else source.masks)
                explanation = f"{setting} is {wrong!r}, but the files in {folder} end in {right!r}"
                yield _WrongSuffix(key, setting, source, right, explanation)


def _suffix_repairs(setup: SegSetup, found: list[_WrongSuffix]) -> list[Repair]:
    """A test set, which is not opened, gets the suffix that was right for the same value elsewhere."""
    learnt = {(wrong.key, str(wrong.setting.value)): wrong.right for wrong in found}
    by_address = {wrong.setting.address: wrong.right for wrong in found}
    changes: dict[Address, Assign] = {}
    for (dataset, split), key in product(setup.datasets, _SUFFIX_KEYS.values()):
        setting = dataset.argument(key)
        guess = learnt.get((key, str(setting.value))) if split.role is Role.TEST else None
        right = by_address.get(setting.address, guess)
        if right is not None and key not in dataset.stock.fixed:
            changes[setting.address] = setting.assign(right)
    title = "set " + listed(f"{key} to {right!r}" for (key, _), right in learnt.items())
    return [Repair(title, tuple(changes.values()))] if changes else []


@rule(Stage.CONFIG)
def suffix_matches_nothing(evidence: Evidence[SegSetup]) -> Iterator[Finding]:
    """No file has the dataset's image or mask suffix, though the files are there under another.

    With no image the dataset is empty, and training stops with "need at least one array to concatenate". With no
    mask it stops at the first batch.

    Safe repair: set the suffix, if just one choice pairs every image with a mask.
    """
    found = list(_wrong_suffixes(evidence))
    if not found:
        return
    no_images = not evidence.censuses[found[0].source].listed
    effect = '"need at least one array to concatenate"' if no_images else "FileNotFoundError"
    yield Finding(
        "error",
        f"no {'image' if no_images else 'mask'} has the suffix that the dataset looks for",
        [*(wrong.explanation for wrong in found), f"training stops with {effect}"],
        locate_all(wrong.setting for wrong in found),
        _suffix_repairs(evidence.setup, found),
        accounts_for=[wrong.source for wrong in found],
    )


@rule(Stage.VALUES, needs=Trust.IDS)
def mask_decoder(evidence: Evidence[SegSetup]) -> Iterator[Finding]:
    """`imdecode_backend='cv2'` reads these masks as colours, not as indices.

    OpenCV turns a palette PNG into three channels, which stops the loss, and a 1-bit PNG into 0 and 255, whose
    foreground is then ignored. Pillow, the default, reads both rightly.

    Safe repair: use Pillow.
    """
    config = evidence.setup.config
    loaders = [(split, step) for dataset, split in evidence.setup.datasets if (step := mask_loader(dataset))]
    backends = [(split, config.setting((*step, "imdecode_backend"))) for split, step in loaders]
    opencv = [(evidence.reading_of(split), setting) for split, setting in backends if setting.value == "cv2"]
    for trait, effect in (
        (PALETTE, 'become three channels, and the loss stops with "only batches of spatial targets supported"'),
        (ONE_BIT, "become 0 and 255, so training runs and ignores the foreground"),
    ):
        if hit := [(reading, setting) for reading, setting in opencv if reading and trait in reading.census.traits]:
            tally = combined(reading.census.traits[trait] for reading, _ in hit)
            changes = {setting.address: Assign(setting.address, "pillow") for _, setting in opencv}
            yield Finding(
                "error",
                f"{hit[0][1]} is 'cv2', which misreads {trait} masks",
                [f"{found_in(tally, hit[0][0].source)}: they {effect}"],
                hit[0][1].locate(),
                [Repair("set imdecode_backend to 'pillow'", tuple(changes.values()))],
            )
            return


@rule(Stage.VALUES, needs=Trust.NAMES | Trust.IDS)
def raw_cityscapes_ids(evidence: Evidence[SegSetup]) -> Iterator[Finding]:
    """The dataset reads Cityscapes' `labelIds` masks (0 to 33), and not the `labelTrainIds` ones (0 to 18).

    Training stops on the first value above 18, and the smaller ones mean other classes.

    Safe repair, if the converted masks lie beside the raw ones: change `seg_map_suffix`. Otherwise make them with
    MMSegmentation's `tools/dataset_converters/cityscapes.py`.
    """
    raw = [
        (d, s)
        for d, s in evidence.setup.datasets
        if isinstance(s.source, MaskFiles) and _RAW_IDS in s.source.mask_suffix
    ]
    for dataset, split in raw:
        reading = evidence.reading_of(split)
        if reading is None or not (strays := strays_of(evidence, reading)) or not set(strays) <= set(range(19, 34)):
            continue
        settings = [
            raw_dataset.argument("seg_map_suffix")
            for raw_dataset, _ in raw
            if "seg_map_suffix" not in raw_dataset.stock.fixed
        ]
        changes = {s.address: s.assign(str(s.value).replace(_RAW_IDS, _TRAIN_IDS)) for s in settings}
        setting = dataset.argument("seg_map_suffix")
        yield Finding(
            "error",
            f"{setting} picks the raw {_RAW_IDS} masks, but training needs the {_TRAIN_IDS} ones",
            [
                f"values {listed(strays)} are in {found_in(reading.tally(strays), reading.source)}",
                f'training stops with "Target {strays[0]} is out of bounds", and the smaller values mean other classes',
                f"{_converter(evidence.setup)} makes the {_TRAIN_IDS} masks",
            ],
            setting.locate(),
            [Repair(f"read the {_TRAIN_IDS} masks", tuple(changes.values()))] if changes else [],
            spoils=Trust.IDS,
        )
        return


def _fitting_flags(evidence: Evidence[SegSetup]) -> list[bool]:
    """The values of the flag under which every label has a name, and no class is thrown away."""
    if not evidence.all_read:
        return [False, True]
    fits = [
        flag
        for flag in (False, True)
        if not any(strays_of(evidence, reading, with_zero_dropped(reading, flag)) for reading in evidence.readings)
    ]
    return [flag for flag in fits if not (flag and zero_is_a_class(evidence))]


def _each_split_fits(evidence: Evidence[SegSetup]) -> bool:
    """Splits may be numbered differently on purpose, if each one's masks reach the last class under its own flag."""
    return evidence.all_read and all(
        not strays_of(evidence, reading)
        and last_value(evidence, reading) + bool(step and step.active) in reading.census.ids
        for reading in evidence.readings
        for step in [reading.split.step(DropZero)]
    )


def _conflicts_within(setup: SegSetup) -> list[tuple[Setting, ...]]:
    """The switches of each split whose dataset and pipeline disagree."""
    opened = [split.masks.zero_switches for split in setup.splits if split.role is not Role.TEST]
    return [switches for switches in opened if len({bool(switch.value) for switch in switches}) > 1]


def _conflicts_between(setup: SegSetup) -> list[tuple[Setting, ...]]:
    """Each pair of a training and a validation switch that disagree."""
    trained, validated = (
        [switch for split in setup.with_role(role) for switch in split.masks.zero_switches[:1]]
        for role in (Role.TRAIN, Role.VALIDATION)
    )
    return [(ours, theirs) for ours in trained for theirs in validated if bool(ours.value) != bool(theirs.value)]


@rule(Stage.VALUES, needs=Trust.NAMES | Trust.IDS)
def reduce_zero_label_conflict(evidence: Evidence[SegSetup]) -> Iterator[Finding]:
    """`reduce_zero_label` is on in one place and off in another.

    If `LoadAnnotations` and its dataset disagree, training stops with "Initialize dataset with `reduce_zero_label`";
    leaving it out of `LoadAnnotations` is fine. If two splits disagree, validation is off by one class, silently. In
    0.x only the pipeline's flag shifts training labels, and only the dataset's shifts validation labels.

    Repair: use one value everywhere. It is safe when only that value fits the masks.
    """
    inner, outer = _conflicts_within(evidence.setup), _conflicts_between(evidence.setup)
    if not inner and (not outer or _each_split_fits(evidence)):
        return
    first, second = (inner or outer)[0]
    fitting = _fitting_flags(evidence)
    chosen = fitting[0] if len(fitting) == 1 else bool(first.value)
    effect = 'training stops with "Initialize dataset with `reduce_zero_label` as ..."'
    repairs = switch_zero(evidence.setup, chosen, is_guess=len(fitting) != 1)
    yield Finding(
        "error" if inner or (evidence.all_read and len(fitting) == 1) else "warning",
        f"{first} is {bool(first.value)}, but {second} is {bool(second.value)}",
        [
            effect if inner else "training runs, but validation compares each class with the labels of another",
            f"set both to {chosen}, which alone fits the masks" if len(fitting) == 1 else "give both the same value",
        ],
        [*first.locate(), *second.locate()],
        repairs,
        spoils=Trust.IDS,
    )


RULES: tuple[Rule, ...] = (
    cityscapes_not_converted,
    suffix_matches_nothing,
    mask_decoder,
    raw_cityscapes_ids,
    reduce_zero_label_conflict,
)
