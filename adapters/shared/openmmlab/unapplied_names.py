"""Class names that the user wrote, but that do not reach a dataset."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ....core.changes import Assign, ConfigChange, Move, Repair
from ....core.evidence import Evidence, Stage, rule
from ....core.findings import Finding, Trust
from ....core.numbering import CategoryPosition, NamePosition
from ....core.rules.names import first_misnamed, used_names
from ....core.rules.spelling import is_misspelling
from ....core.space import Role, Setting, Split
from ....core.values import Map, child, dotted, walk
from ....core.workspace.wording import counted, listed, quoted
from .config import LOADERS
from .datasets import Dataset
from .setup import MMSetup

_NAMES_KEY = re.compile(r"(?i)_*(class(es)?|class_?names?|names|labels|categories)_*")
_NAMES_VARIABLE = re.compile(r"(?i).*(class|categor|label).*|names")


class Spare(NamedTuple):
    """Names that a dataset should have. Without a `setting`, they come from its annotations."""

    names: tuple[str, ...]
    problem: str
    setting: Setting | None = None
    metainfo: object = None
    """The whole block, if they are part of one."""
    proven: bool = True


def _spare(setting: Setting, problem: str, metainfo: object = None) -> Iterator[Spare]:
    is_list = isinstance(setting.value, list | tuple)
    if is_list and setting.value and all(isinstance(name, str) for name in setting.value):
        yield Spare(tuple(setting.value), problem, setting, metainfo)


def _under_wrong_key(dataset: Dataset) -> Iterator[Spare]:
    config, given = dataset.config, dataset.meta("classes")
    if given.written and given.by_user:
        return
    block = config.get(*dataset.address, "metainfo")
    for key in map(str, block.entries if isinstance(block, Map) else ()):
        if key != "classes" and (_NAMES_KEY.fullmatch(key) or is_misspelling(key, "classes")):
            yield from _spare(
                config.setting((*dataset.address, "metainfo", key)), f"the key must be `classes`, not `{key}`"
            )
    for cls in () if given.written else dataset.own_classes:
        metainfo, constant = cls.members.get("METAINFO"), cls.members.get("CLASSES")
        right = constant if config.old else child(metainfo, "classes")
        wrong = child(metainfo, "classes") if config.old else child(metainfo, "CLASSES") or constant
        if wrong and not right:
            problem = "this version reads " + ("CLASSES" if config.old else "METAINFO = dict(classes=...)")
            yield from _spare(config.describe((cls.name, "METAINFO" if config.old else "CLASSES"), wrong), problem)


def _in_other_splits(setup: MMSetup) -> Iterator[Spare]:
    for dataset, split in setup.datasets:
        if split.names and split.names.setting.written and split.role is not Role.TEST:
            metainfo = None if setup.config.old else dataset.argument("metainfo").value
            yield Spare(split.names.values, f"only {split.key} has them", split.names.setting, metainfo)


def _in_variables(setup: MMSetup) -> Iterator[Spare]:
    config = setup.config

    @cache
    def passed() -> set[object]:
        return {node.origin for key in ("data", *LOADERS) for _, node in walk(config.get(key) or Map())}

    for key, entry in config.variables.entries.items():
        value, is_metainfo = entry.value, isinstance(entry.value, Map) and "meta" in str(key).lower()
        names = child(value, "classes") or child(value, "CLASSES") if is_metainfo else value
        if (
            names
            and config.is_own(entry.site)
            and (is_metainfo or _NAMES_VARIABLE.fullmatch(str(key)))
            and names.origin not in passed()
        ):
            metainfo = config.describe((key,), value).value if is_metainfo and child(value, "classes") else None
            problem = "a variable does nothing until it is passed to the dataset"
            yield from _spare(config.describe((key,), names, entry.site), problem, metainfo)


def _meant_for_training(evidence: Evidence[MMSetup], split: Split, spare: Spare) -> Spare | None:
    """The spare names, if anything shows that they and not the built-in ones describe the training set."""
    if split.names is None:
        return spare
    stock, head = set(split.names.values), evidence.setup.num_classes
    in_files = {name for reading in evidence.training for name in reading.uses_by_name}
    if in_files:
        fits_files = any(name in in_files or any(is_misspelling(name, own) for own in in_files) for name in spare.names)
        return spare if fits_files and (head == len(spare.names) or not stock <= in_files) else None
    if head == len(spare.names):
        return spare
    is_plainly_named = spare.setting is not None and spare.setting.key in ("classes", "metainfo")
    return spare._replace(proven=False) if is_plainly_named and not set(spare.names) <= stock else None


def _from_annotations(evidence: Evidence[MMSetup], split: Split) -> Spare | None:
    """The annotations' own names, if the built-in list does not describe them."""
    reading, used = evidence.reading_of(split), used_names(evidence)
    stock, step = split.names.values if split.names else (), split.step(CategoryPosition)
    if reading is None or reading.is_numeric or not used or (stock and step and not step.keep):
        return None
    present = sum(name in reading.uses_by_name for name in stock)
    # XML files declare no classes, so a built-in name may just not occur in them.
    if stock and present * (1 if step else 2) >= len(stock):
        return None
    foreign = [name for name in used if name not in stock and (step or not any(is_misspelling(name, s) for s in stock))]
    declared = [category.name for category in reading.census.categories]
    names = declared if declared and (len(declared) == evidence.setup.num_classes or not foreign) else used
    loses = bool(foreign or (split.names and first_misnamed(reading, split.names)))
    if loses or evidence.setup.num_classes == len(names):
        return Spare(tuple(names), f"the annotations have {quoted(names)}", proven=loses)
    return None


def _spare_for(evidence: Evidence[MMSetup], dataset: Dataset, split: Split, trained: Spare | None) -> Spare | None:
    setup = evidence.setup
    spare = next(_under_wrong_key(dataset), None)
    if spare is None and (split.names is None or split.names.stock):
        if split.role is not Role.TRAIN:
            spare = trained or next(_in_other_splits(setup), None)
        else:
            candidates = (
                _meant_for_training(evidence, split, s) for s in (*_in_other_splits(setup), *_in_variables(setup))
            )
            spare = next(filter(None, candidates), None) or _from_annotations(evidence, split)
    return None if spare and split.names and spare.names == split.names.values else spare


def _pass_names(dataset: Dataset, spare: Spare) -> ConfigChange:
    address = dataset.meta("classes").address
    if spare.setting and spare.setting.address[:-1] == address[:-1]:
        return Move(spare.setting.address, address, optional=True)
    if spare.metainfo and not dataset.config.old and dataset.config.get(*address[:-1]) is None:
        return Assign(address[:-1], spare.metainfo)
    return Assign(address, spare.names)


def _needs_names(split: Split) -> bool:
    return split.names is None and (split.role is Role.VALIDATION or split.step(NamePosition) is not None)


def _effects(evidence: Evidence[MMSetup], dataset: Dataset, split: Split) -> Iterator[str]:
    if split.names is None:
        stops = "loading stops" if split.step(NamePosition) else "scoring it stops with KeyError: 'classes'"
        yield f"the dataset has no class names, so {stops}"
        return
    names = split.names.values
    yield f"the dataset keeps the {counted(len(names), 'name')} of {dataset.stock_name}: {quoted(names, 3)}"
    if (reading := evidence.reading_of(split)) and not reading.is_numeric:
        if dropped := [name for name, tally in reading.uses_by_name.items() if tally.count and name not in names]:
            yield f"all annotations of {quoted(dropped)} are dropped without a message"
        if all(index is None for index in reading.indices.values()):
            yield 'training stops with "need at least one array to concatenate", or runs on no boxes'
        elif misnamed := first_misnamed(reading, split.names):
            yield misnamed


@rule(Stage.NAMES_GIVEN, needs=Trust.NAMES)
def names_not_applied(evidence: Evidence[MMSetup]) -> Iterator[Finding]:
    """Your class names never reach a dataset, which keeps its built-in names or has none.

    The key is misspelt (`CLASSES`), the variable is not passed, or only some splits have it. With the built-in names,
    annotations of your own classes are dropped without a message, and a head that you sized rightly looks wrong.

    Safe repair: rename the key, or pass the names to every split. If you wrote none, they are taken from the
    annotation file.
    """
    lacking: list[tuple[Dataset, Split, Spare | None]] = []
    trained: Spare | None = None
    for dataset, split in evidence.setup.datasets:
        if dataset.hides_names or dataset.meta("classes").unknown or not (split.names or split.source):
            continue
        spare = _spare_for(evidence, dataset, split, trained)
        trained = trained or (spare if split.role is Role.TRAIN else None)
        if spare or _needs_names(split):
            lacking.append((dataset, split, spare))
    if not lacking:
        return
    opened = [(split, spare) for _, split, spare in lacking if split.role is not Role.TEST]
    serious = any(_needs_names(split) or (spare and spare.proven and split.names) for split, spare in opened)
    dataset, split, spare = next((item for item in lacking if item[2]), lacking[0])
    key, setting = dotted(dataset.meta("classes").address), spare.setting if spare else None
    changes = tuple(_pass_names(own, given) for own, _, given in lacking if given)
    repairs: list[Repair] = []
    if spare and not (setting and setting.outside):
        title = (
            "rename the key to `classes`" if isinstance(changes[0], Move) else f"pass {quoted(spare.names)} as {key}"
        )
        repairs.append(Repair(title, changes, is_guess=bool(setting) and not spare.proven))
    yield Finding(
        "error" if serious else "warning",
        f"the names in {setting} never reach {listed(split.key for _, split, _ in lacking)}"
        if setting
        else f"{key} is not set",
        [spare.problem if spare else f"write your class names in {key}", *_effects(evidence, dataset, split)],
        [*(setting.locate() if setting else ()), *dataset.config.setting((*dataset.address, "type")).locate()],
        repairs,
        spoils=Trust.NAMES if trained else Trust.SPLITS,
    )
