"""Faults peculiar to R-C3D."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from ...core.changes import Repair
from ...core.evidence import Evidence, ScannedSplit, Stage, found_in, rule
from ...core.findings import Finding, Trust
from ...core.workspace.location import Location, Refusal, display_path
from ...core.workspace.wording import listed, quoted
from ..shared.yacs.empty import empty_training_set
from .annotations import AMBIGUOUS, Thumos, class_list
from .generator import SCRIPT
from .roidb import LEFT_OUT, MISLABELLED
from .scripts import TESTING
from .setup import RC3DSetup

_AMBIGUOUS_LABEL = 21


def _names(reading: ScannedSplit) -> dict[object, str]:
    return {category.id: category.name for category in reading.census.categories}


def _seems_ambiguous(reading: ScannedSplit, size: int | None) -> bool:
    """Whether the highest label is the one for Ambiguous segments, and no class of the user's."""
    if max((index or 0 for index in reading.indices.values()), default=0) != _AMBIGUOUS_LABEL:
        return False
    if not (names := _names(reading)):
        return size == _AMBIGUOUS_LABEL
    has_file = os.path.exists(os.path.join(os.path.dirname(reading.source.names_in), f"{AMBIGUOUS}_val.txt"))
    return has_file and _AMBIGUOUS_LABEL not in names


@rule(Stage.CONFIG)
def ambiguous_label(evidence: Evidence[RC3DSetup]) -> Iterator[Finding]:
    """The pickle holds THUMOS14's "Ambiguous" segments, which the preprocessing gives the fixed label 21.

    They are no class. With the stock 21 outputs the label is out of range, and with more it is mixed into a real class.

    There is no repair: make the pickle again with `use_ambiguous=False`. Do not raise the count to 22.
    """
    call, size = evidence.setup.recipe.ambiguous_at, evidence.setup.num_classes
    for reading in evidence.training:
        tally = reading.census.ids.get(_AMBIGUOUS_LABEL)
        if tally and (call or _seems_ambiguous(reading, size)):
            path = display_path(reading.source.where)
            yield Finding(
                "error",
                f"{path} holds the label {_AMBIGUOUS_LABEL}, which the preprocessing gives to {AMBIGUOUS} segments",
                [
                    f"it is in {found_in(tally, reading.source)}",
                    evidence.setup.counts[0].effect_of([_AMBIGUOUS_LABEL], size or 0).text
                    if (size or 0) <= _AMBIGUOUS_LABEL
                    else "training runs, and learns them as a class",
                    f"run {SCRIPT} again with use_ambiguous=False; do not raise the count for them",
                ],
                [*([call.locate()] if call else []), Location(path)],
                spoils=Trust.NAMES | Trust.IDS,
            )


def _signs_of_age(reading: ScannedSplit) -> Iterator[str]:
    names, traits = _names(reading), reading.census.traits
    for trait, tally in traits.items():
        if trait.startswith(MISLABELLED):
            old, new = trait.removeprefix(MISLABELLED).split()
            yield f"{names[int(new)]!r} is {new} in the annotations, but {old} in the pickle ({tally.places[0]})"
    if unlisted := [label for label in reading.indices if names and label not in names]:
        yield f"the pickle has the label {listed(unlisted)}, which no class has"
    for trait, tally in traits.items():
        if trait.startswith(LEFT_OUT) and not any(trait.startswith(MISLABELLED) for trait in traits):
            name = names[int(trait.removeprefix(LEFT_OUT))]
            yield f"{name!r} is not in the pickle, though a segment of it fits a window ({tally.places[0]})"


@rule(Stage.NAMES_GIVEN, needs=Trust.NAMES)
def stale_pickle(evidence: Evidence[RC3DSetup]) -> Iterator[Finding]:
    """The roidb pickle does not match the class list and annotations that it is made from.

    Training never opens the list, so an edit to it changes nothing until the pickle is made again. Rows are matched
    to annotations by video and time; a class that is merely absent proves nothing, since short segments are dropped.

    There is no repair: run `generate_roidb_training.py` again, from its own folder.
    """
    for reading in evidence.training:
        if signs := list(_signs_of_age(reading)):
            path, source = display_path(reading.source.where), display_path(reading.source.names_in)
            yield Finding(
                "error",
                f"{path} is stale: its labels do not match {source}",
                [*signs[:3], "training reads only the pickle, so it uses the old labels", f"run {SCRIPT} again"],
                [Location(path), Location(source)],
                spoils=Trust.NAMES | Trust.IDS,
            )


@rule(Stage.NAMES, needs=Trust.NAMES)
def shared_class_number(evidence: Evidence[RC3DSetup]) -> Iterator[Finding]:
    """The class list gives two names the same number.

    Training runs, and learns them as one class. There is no repair, since you may have meant that.
    """
    for reading in evidence.training:
        groups: dict[object, list[str]] = {}
        for category in reading.census.categories:
            groups.setdefault(category.id, []).append(category.name)
        if shared := [f"{number} to {quoted(names)}" for number, names in groups.items() if len(names) > 1]:
            path = display_path(reading.source.names_in)
            details = [
                "training runs, and learns them as one class",
                f"if they are different classes, renumber them and run {SCRIPT} again",
            ]
            yield Finding(
                "warning", f"{path} gives one number to several classes: {listed(shared)}", details, [Location(path)]
            )


@rule(Stage.SPLITS, needs=Trust.NAMES)
def test_list_differs(evidence: Evidence[RC3DSetup]) -> Iterator[Finding]:
    """The test set's class list numbers the classes differently from the training set's.

    Training is not affected, but the scoring scripts name predictions by the test list, so they get the wrong names.

    There is no repair: copy the training list over the test list.
    """
    lists = evidence.setup.recipe.annotations
    if not isinstance(lists, Thumos):
        return
    for reading in evidence.training:
        with suppress(Refusal):
            ours, theirs = ({name: n for n, name in class_list(path)} for path in (lists.where, lists.test_list))
            if odd := [name for name in ours if theirs.get(name) != ours[name]]:
                path = display_path(lists.test_list)
                yield Finding(
                    "warning",
                    f"{path} numbers {quoted(odd)} differently from {display_path(reading.source.names_in)}",
                    ["training runs, but predictions are scored under the wrong names", "make the two lists the same"],
                    [Location(path)],
                )


@rule(Stage.LOSSES, needs=Trust.NAMES | Trust.IDS | Trust.COUNTS)
def test_count_differs(evidence: Evidence[RC3DSetup]) -> Iterator[Finding]:
    """`test_net.py` has its own copy of the count, and it is not the one that training uses.

    Training runs, but testing then stops with "size mismatch for RCNN_cls_score.weight".

    Safe repair: copy the training value.
    """
    size = evidence.setup.num_classes
    wrong = [setting for setting in evidence.setup.test_counts if not setting.unknown and setting.value != size]
    if wrong and size is not None:
        yield Finding(
            "warning",
            f"{TESTING} sets num_classes to {wrong[0].value}, but training uses {size}",
            ['training runs, but testing then stops with "size mismatch for RCNN_cls_score.weight"'],
            wrong[-1].locate(),
            [
                Repair(
                    f"set the count for testing to {size}", tuple(setting.assign(size) for setting in reversed(wrong))
                )
            ],
        )


RULES = (empty_training_set, ambiguous_label, stale_pickle, shared_class_number, test_list_differs, test_count_differs)
