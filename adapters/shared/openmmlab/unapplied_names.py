"""Class names that the user wrote, but that do not reach a dataset."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ....core.changes import Assign, ConfigChange, Move, Repair
from ....core.evidence import Evidence, ScannedSplit, Stage, rule
from ....core.findings import Finding, Trust
from ....core.interpreter.modelling import Class
from ....core.numbering import CategoryPosition, NamePosition
from ....core.rules.names import first_misnamed, used_names
from ....core.rules.spelling import is_near
from ....core.space import Role, Setting, Split, locate_all
from ....core.values import Map, child, dotted, walk
from ....core.workspace.wording import counted, listed, quoted
from .config import LOADERS, Config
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
        if key != "classes" and (_NAMES_KEY.fullmatch(key) or is_near(key, "classes")):
            setting = config.setting((*dataset.address, "metainfo", key))
            yield from _spare(setting, f"the key must be `classes`, not `{key}`")
    if not given.written:
        for cls in dataset.own_classes:
            yield from _in_other_versions_attribute(config, cls)


def _in_other_versions_attribute(config: Config, cls: Class) -> Iterator[Spare]:
    metainfo, constant = cls.members.get("METAINFO"), cls.members.get("CLASSES")
    if config.old:
        right, wrong = constant, child(metainfo, "classes")
        attribute, expected = "METAINFO", "CLASSES"
    else:
        right, wrong = child(metainfo, "classes"), child(metainfo, "CLASSES") or constant
        attribute, expected = "CLASSES", "METAINFO = dict(classes=...)"
    if wrong and not right:
        yield from _spare(
            config.describe((cls.name, attribute), wrong),
            f"this release ignores {attribute} in a dataset's class, and reads {expected}",
        )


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


def _occurs_in(names: Iterable[str], others: Collection[str]) -> bool:
    return any(name in others or any(is_near(name, other) for other in others) for name in names)


def _meant_for_training(evidence: Evidence[MMSetup], split: Split, spare: Spare) -> Spare | None:
    """The spare names, if anything shows that they and not the built-in ones describe the training set."""
    if split.names is None:
        return spare
    stock, fits_head = set(split.names.values), evidence.setup.num_classes == len(spare.names)
    if in_files := {name for reading in evidence.training for name in reading.uses_by_name}:
        return spare if _occurs_in(spare.names, in_files) and (fits_head or not stock <= in_files) else None
    return spare if fits_head else _by_its_name_alone(spare, stock)


def _by_its_name_alone(spare: Spare, stock: set[str]) -> Spare | None:
    is_plainly_named = spare.setting is not None and spare.setting.key in ("classes", "metainfo")
    return spare._replace(proven=False) if is_plainly_named and not set(spare.names) <= stock else None


def _is_described_by(reading: ScannedSplit, stock: Sequence[str]) -> bool:
    """Whether the built-in names suit the annotations, or make no difference to them."""
    step = reading.split.step(CategoryPosition)
    present = sum(name in reading.uses_by_name for name in stock)
    if step:
        return not step.keep or present >= len(stock)
    return present * 2 >= len(stock)  # XML files declare no classes, so a built-in name may just not occur in them


def _foreign_names(split: Split, used: Sequence[str], stock: Sequence[str]) -> list[str]:
    """The names in use that the built-in list lacks. In XML files, which are typed by hand, a slip is not one."""
    if split.step(CategoryPosition):
        return [name for name in used if name not in stock]
    return [name for name in used if not _occurs_in([name], stock)]


def _names_to_pass(reading: ScannedSplit, used: Sequence[str], head: int | None, has_foreign: bool) -> Sequence[str]:
    declared = [category.name for category in reading.census.categories]
    return declared if declared and (len(declared) == head or not has_foreign) else used


def _from_annotations(evidence: Evidence[MMSetup], split: Split) -> Spare | None:
    """The annotations' own names, if the built-in list does not describe them."""
    reading, used, head = evidence.reading_of(split), used_names(evidence), evidence.setup.num_classes
    stock = split.names.values if split.names else ()
    if reading is None or reading.is_numeric or not used or (stock and _is_described_by(reading, stock)):
        return None
    has_foreign = bool(_foreign_names(split, used, stock))
    names = _names_to_pass(reading, used, head, has_foreign)
    overflows = head == len(names) and any(index >= len(names) for index in reading.used_indices)
    loses = has_foreign or overflows or bool(split.names and first_misnamed(reading, split.names))
    if loses or head == len(names):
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
    yield f"the dataset keeps the {counted(len(names), 'built-in name')} of {dataset.stock_name}: {quoted(names, 3)}"
    if (reading := evidence.reading_of(split)) and not reading.is_numeric:
        if dropped := [name for name, tally in reading.uses_by_name.items() if tally.count and name not in names]:
            if stop := split.on.unlisted_label:
                yield f"the labels have {quoted(dropped)}, so {stop}"
                return
            yield f"all annotations of {quoted(dropped)} are dropped without a message"
        if all(index is None for index in reading.indices.values()):
            yield 'training stops with "need at least one array to concatenate", or runs on no boxes'
        elif misnamed := first_misnamed(reading, split.names):
            yield misnamed


class _Lack(NamedTuple):
    """A dataset that is without the user's names, and those names if they were found."""

    dataset: Dataset
    split: Split
    spare: Spare | None

    @property
    def is_serious(self) -> bool:
        has_wrong_names = bool(self.spare and self.spare.proven and self.split.names)
        return self.split.role is not Role.TEST and (_needs_names(self.split) or has_wrong_names)


def _lacks(evidence: Evidence[MMSetup]) -> Iterator[_Lack]:
    trained: Spare | None = None
    for dataset, split in evidence.setup.datasets:
        if dataset.hides_names or dataset.meta("classes").unknown or not (split.names or split.source):
            continue
        spare = _spare_for(evidence, dataset, split, trained)
        if split.role is Role.TRAIN:
            trained = trained or spare
        if spare or _needs_names(split):
            yield _Lack(dataset, split, spare)


def _repairs(lacks: list[_Lack], spare: Spare | None, key: str) -> list[Repair]:
    if spare is None or (spare.setting and spare.setting.outside):
        return []
    changes = tuple(_pass_names(lack.dataset, lack.spare) for lack in lacks if lack.spare)
    title = "rename the key to `classes`" if isinstance(changes[0], Move) else f"pass {quoted(spare.names)} as {key}"
    return [Repair(title, changes, is_guess=bool(spare.setting) and not spare.proven)]


def _finding(evidence: Evidence[MMSetup], lacks: list[_Lack], cited: _Lack) -> Finding:
    dataset, split, spare = cited
    key = dotted(dataset.meta("classes").address)
    message, settings = f"{key} is not set", [dataset.config.setting((*dataset.address, "type"))]
    if spare and spare.setting:
        message = f"the names in {spare.setting} never reach {listed(lack.split.key for lack in lacks)}"
        settings.insert(0, spare.setting)
    is_training_wrong = any(lack.spare and lack.split.role is Role.TRAIN for lack in lacks)
    return Finding(
        "error" if any(lack.is_serious for lack in lacks) else "warning",
        message,
        [spare.problem if spare else f"write your class names in {key}", *_effects(evidence, dataset, split)],
        locate_all(settings),
        _repairs(lacks, spare, key),
        spoils=Trust.NAMES if is_training_wrong else Trust.SPLITS,
    )


@rule(Stage.NAMES_GIVEN, needs=Trust.NAMES)
def names_not_applied(evidence: Evidence[MMSetup]) -> Iterator[Finding]:
    """Your class names never reach a dataset, which keeps its built-in names or has none.

    The key is misspelt (`CLASSES`), the variable is not passed, or only some splits have it. With the built-in names,
    annotations of your own classes are dropped without a message, and a head that you sized rightly looks wrong.

    Safe repair: rename the key, or pass the names to every split. If you wrote none, they are taken from the
    annotation file.
    """
    if lacks := list(_lacks(evidence)):
        yield _finding(evidence, lacks, next((lack for lack in lacks if lack.spare), lacks[0]))
