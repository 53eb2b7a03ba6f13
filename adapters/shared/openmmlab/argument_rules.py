"""Dataset arguments in the wrong place or of the wrong type."""

from __future__ import annotations

from collections.abc import Iterator

from ....core.changes import Assign, ConfigChange, Move, Remove, Repair
from ....core.evidence import Evidence, Stage, rule
from ....core.findings import Finding, Trust
from ....core.interpreter.modelling import Function
from ....core.numbering import CategoryPosition
from ....core.space import Names, Role, Setting, Split, locate_all
from ....core.values import dotted, items_of, pairs_of
from ....core.workspace.wording import listed, quoted
from .datasets import Dataset, is_bare
from .setup import MMSetup


def _accepts(dataset: Dataset, argument: str) -> bool:
    """Whether a constructor of the user's may take an argument that the framework's do not."""
    initialisers = [cls.members.get("__init__") for cls in dataset.own_classes]
    functions = [function for function in initialisers if isinstance(function, Function)]
    return not dataset.stock_name or any(argument in (*f.parameters(), *f.words()) for f in functions)


def _misplaced_arguments(dataset: Dataset) -> Iterator[tuple[Move, str]]:
    config, address = dataset.config, dataset.address
    for wrapper, key in dataset.misplaced():
        destination = (*address, "metainfo", key) if key == "classes" else (*address, key)
        yield Move((*wrapper, key), destination), f"{config.type_of(*wrapper)} does not pass it on"
    for key in ("classes", "palette"):
        if not config.old and config.entry((*address, key)) and not _accepts(dataset, key):
            yield (
                Move((*address, key), (*address, "metainfo", key)),
                "in a config with train_dataloader, it belongs inside metainfo",
            )
        if config.old and config.entry((*address, "metainfo", key)) and not _accepts(dataset, "metainfo"):
            yield Move((*address, "metainfo", key), (*address, key)), "a config with data.train has no metainfo"
        if config.old and config.entry((*address, key.upper())) and not _accepts(dataset, key.upper()):
            yield Move((*address, key.upper()), (*address, key)), "it must be written in lower case"


def _moving(moves: list[Move]) -> Repair:
    # One argument of a wrapper goes to each of the datasets inside it, and is then removed once.
    sources = [move.address for move in moves]
    changes: list[ConfigChange] = [
        Move(move.address, move.destination, move.address in sources[at + 1 :]) for at, move in enumerate(moves)
    ]
    changes += [
        Remove(parent) for parent in dict.fromkeys(source[:-1] for source in sources) if parent[-1] == "metainfo"
    ]
    return Repair(
        f"move it to {dotted(moves[0].destination)}{', and likewise in the other datasets' if moves[1:] else ''}",
        tuple(changes),
    )


@rule(Stage.CONFIG)
def misplaced_argument(evidence: Evidence[MMSetup]) -> Iterator[Finding]:
    """A dataset argument is where no constructor takes it.

    `classes=` belongs inside `metainfo` from mmseg 1.x and mmdet 3.x on, and beside `type` before. Under a wrapper such
    as `RepeatDataset`, arguments belong on the innermost dataset. Building the dataset fails with a TypeError.

    Safe repair: move the argument.
    """
    config = evidence.setup.config
    found = [
        (dataset, move, why) for dataset, _ in evidence.setup.datasets for move, why in _misplaced_arguments(dataset)
    ]
    if not found:
        return
    dataset, move, why = found[0]
    moves = [move for _, move, _ in found]
    argument = "metainfo" if move.address[-2] == "metainfo" else move.address[-1]
    yield Finding(
        "warning" if dataset.role is Role.TEST else "error",
        f"{listed(dotted(move.address) for move in moves)} is in the wrong place: {why}",
        [f"building the dataset stops with TypeError: unexpected keyword argument {argument!r}"],
        list(dict.fromkeys(locate_all(config.setting(move.address) for move in moves))),
        [_moving(moves)],
        spoils=Trust.NAMES,
    )


def _mistyped(dataset: Dataset, split: Split) -> tuple[Setting, object, str] | None:
    """The setting, what it should be, and what it is."""
    block, names = dataset.config.setting((*dataset.address, "metainfo")), split.names
    if (wrapped := items_of(block.value)) and len(wrapped) == 1 and pairs_of(wrapped[0]):
        return block, wrapped[0], "a tuple, because of a comma after it"
    if names and isinstance(names.setting.value, set):
        return names.setting, names.values, "a set, whose order changes from run to run"
    if names and is_bare(names.setting, dataset.config):
        return names.setting, names.values, f"the string {names.setting.value!r}, not a tuple of names"
    return None


def _harm(evidence: Evidence[MMSetup], split: Split, setting: Setting) -> str | None:
    """What it does besides garbling the name of a class whose index is right."""
    if not isinstance(setting.value, str):
        is_set = isinstance(setting.value, set)
        return (
            "training runs, but the classes get other names on each run"
            if is_set
            else 'training stops with "metainfo should be a Mapping"'
        )
    if evidence.setup.config.old or not split.step(CategoryPosition) or not split.names:
        return "training stops, since it takes the string for a file's name or each letter for a class"
    return _harm_of_substring_test(evidence, split.names)


def _harm_of_substring_test(evidence: Evidence[MMSetup], names: Names) -> str | None:
    """The COCO loader keeps each category whose name is `in` the names, which for a string means any part of it."""
    kept = [category.name for reading in evidence.readings for category in reading.kept]
    if extra := [name for name in kept if name not in names.values]:
        return f"{quoted(extra)} is part of that string, so it is trained as a class too"
    if evidence.readings and not kept:
        return "no category matches it, so every annotation is dropped"
    return next((count.on_mismatch.text for count in evidence.setup.counts if count.on_mismatch), None)


@rule(Stage.CONFIG)
def names_not_a_list(evidence: Evidence[MMSetup]) -> Iterator[Finding]:
    """The class names are a string or a set, or a stray comma has made `metainfo` a tuple.

    The usual case is `('name')` without its comma. With COCO annotations training then runs, since names are matched
    as substrings, but predictions are named by one letter and a shorter category can match too. Other datasets stop.

    Safe repair: write the names as a tuple.
    """
    found = [(split, fault) for dataset, split in evidence.setup.datasets if (fault := _mistyped(dataset, split))]
    for split, (setting, right, problem) in found[:1]:
        harm, written = _harm(evidence, split, setting), str(setting.value)
        changes = {
            wrong_setting.address: Assign(wrong_setting.address, value) for _, (wrong_setting, value, _) in found
        }
        # The order that a set was written in may not be the order of the values in masks.
        is_guess = isinstance(setting.value, set) and bool(split.masks.zero_switches)
        title = "remove the comma" if pairs_of(right) else f"write {right!r}"
        yield Finding(
            "error" if harm else "warning",
            f"{setting} is {problem}",
            [harm or f"training runs, but class 0 is named {written[:1]!r}"],
            setting.locate(),
            [Repair(title, tuple(changes.values()), is_guess)],
            spoils=Trust.NAMES,
        )
