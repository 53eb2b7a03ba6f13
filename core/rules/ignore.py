"""The ignore value, which several settings must agree on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, product

from ..changes import Assign, Repair
from ..evidence import Evidence, ScannedSplit, Stage, found_in, rule
from ..findings import Finding, Trust
from ..numbering import DropZero
from ..space import Fill, Likelihood, Role, Setting, Setup, locate_all
from ..workspace.wording import listed
from .ids import class_limit
from .spelling import is_background

USUAL_VOID = 255


def _head_settings(setup: Setup) -> list[Setting]:
    settings = {count.ignore.address: count.ignore for count in setup.counts if count.ignore}
    is_known = all(not value.unknown and isinstance(value.value, int | None) for value in settings.values())
    return list(settings.values()) if is_known else []


def _ignore_everywhere(setup: Setup, value: int, is_guess: bool) -> Repair:
    metrics = [split.masks.metric_ignore for split in setup.splits if split.masks.metric_ignore]
    settings = [*_head_settings(setup), *(fill.setting for fill in setup.fills), *metrics]
    changes = {setting.address: Assign(setting.address, value) for setting in settings if setting.value != value}
    title = f"set {listed(setting.key for setting in settings if setting.value != value)} to {value}"
    title = f"ignore {value} in every head, in padding and in the metric" if setup.fills or metrics else title
    return Repair(title, tuple(changes.values()), is_guess)


def _occurrence(reading: ScannedSplit, index: int) -> str:
    values = reading.ids_at(index)
    becomes = "" if values == [index] else f" becomes {index}, and"
    return f"{reading.source.id_noun} {listed(values)}{becomes} is in {found_in(reading.tally(values), reading.source)}"


def _overflow(setup: Setup, index: int, limit: int) -> str:
    return next(count for count in setup.counts if count.ignore).effect_of([index], limit).text


def _stated_voids(setup: Setup, heads: list[Setting]) -> list[Setting]:
    """Every setting in which the config names an ignore value, the heads' last."""
    options = [split.masks for split in setup.splits]
    settings = [setting for masks in options for setting in (masks.inert_ignore, masks.metric_ignore, masks.void)]
    return [setting for setting in (*settings, *heads) if setting and setting.written]


def _is_meant_as_void(evidence: Evidence[Setup], heads: list[Setting], reading: ScannedSplit, index: int) -> bool:
    """Past the classes, any ignore value of the config counts. Among them, only the dataset's own does."""
    if index < (class_limit(evidence) or 0):
        inert = reading.split.masks.inert_ignore
        return bool(inert and inert.written and inert.value == index)
    values = (setting.value for setting in (*heads, *_stated_voids(evidence.setup, heads)))
    return index == USUAL_VOID or any(isinstance(value, int) and value == index for value in values)


def _is_settled(reading: ScannedSplit, stated: list[Setting], deaf: list[Setting]) -> bool:
    """Whether the config leaves no doubt that the value that is `stated` is the one to ignore."""
    has_rival = any(head.written and head.value != USUAL_VOID for head in deaf)
    return reading.split.masks.void in stated or (bool(stated) and not has_rival)


def _trained_void(evidence: Evidence[Setup], heads: list[Setting], reading: ScannedSplit, index: int) -> Finding:
    setup, limit, inert = evidence.setup, class_limit(evidence) or 0, reading.split.masks.inert_ignore
    deaf = [head for head in heads if head.value != index]
    stated = [setting for setting in _stated_voids(setup, heads) if setting.value == index]
    finding = Finding(
        "warning",
        f"{index} marks unlabelled pixels, but is not ignored: {listed(f'{h.key} is {h.value}' for h in deaf)}",
        locations=locate_all([*stated[:1], *deaf]),
    )
    remarks = [f"{inert} is stored, but training never reads it"] if inert in stated else []
    if index < limit:
        details = [_occurrence(reading, index), f"{evidence.name_of(index)} is trained", *remarks]
        return replace(finding, details=details, repairs=[_ignore_everywhere(setup, index, is_guess=True)])
    details = [_occurrence(reading, index), _overflow(setup, index, limit), *remarks]
    repair = _ignore_everywhere(setup, index, is_guess=not _is_settled(reading, stated, deaf))
    return replace(finding, severity="error", details=details, repairs=[repair], spoils=Trust.IDS)


def _not_ignored_by_heads(evidence: Evidence[Setup], heads: list[Setting]) -> Iterator[Finding]:
    for reading in evidence.training:
        for index in reading.used_indices:
            if any(head.value != index for head in heads) and _is_meant_as_void(evidence, heads, reading, index):
                yield _trained_void(evidence, heads, reading, index)


def _zero_ignored_twice(evidence: Evidence[Setup], heads: list[Setting]) -> Iterator[Finding]:
    """Once label 0 is dropped, index 0 is the first real class."""
    zeros = [head for head in heads if head.value == 0]
    if not zeros or not evidence.names or is_background(evidence.names.values[0]):
        return
    for reading in evidence.training:
        step = reading.split.step(DropZero)
        if step and step.active and reading.ids_at(0):
            yield _dropped_and_ignored(evidence, zeros, reading, step.void)


def _dropped_and_ignored(evidence: Evidence[Setup], zeros: list[Setting], reading: ScannedSplit, void: int) -> Finding:
    switch = next((setting.key for setting in reading.split.masks.zero_switches), "the loader")
    return Finding(
        "error",
        f"{zeros[0]} is 0, but {switch} has already dropped label 0",
        [_occurrence(reading, 0), f"training runs, and ignores {evidence.name_of(0)}"],
        locate_all(zeros),
        [_ignore_everywhere(evidence.setup, void, is_guess=True)],
        spoils=Trust.IDS,
    )


def _not_ignored_by_metric(evidence: Evidence[Setup]) -> Iterator[Finding]:
    limit = class_limit(evidence) or 0
    for reading in evidence.readings:
        metric = reading.split.masks.metric_ignore
        voids = [index for index in reading.indices.values() if index in evidence.ignored and index and index >= limit]
        if reading.split.role is Role.VALIDATION and metric and not metric.unknown and set(voids) - {metric.value}:
            void = next(index for index in voids if index != metric.value)
            yield Finding(
                "warning",
                f"the heads ignore {void}, but {metric.key} is {metric.value}",
                [_occurrence(reading, void), "predictions on these unlabelled pixels lower the scores"],
                metric.locate(),
                [Repair(f"set {metric.key} to {void}", (Assign(metric.address, void),))],
                subject="metric",
            )
            return


@rule(Stage.IGNORE, needs=Trust.NAMES | Trust.IDS)
def ignore_value_mismatch(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The labels have a value for "unlabelled", but a head or the metric does not ignore it.

    Each head has its own ignore value, and so has the metric. A value that is set in one place, or only on the
    dataset, stops the loss of every head that lacks it. To ignore 0 after label 0 has been dropped loses a class.

    Repair: use the value everywhere. It is safe when the config already names the value and no head names another.
    """
    heads = _head_settings(evidence.setup)
    if heads and class_limit(evidence):
        checks = _not_ignored_by_heads(evidence, heads), _zero_ignored_twice(evidence, heads)
        yield from islice(chain(*checks, _not_ignored_by_metric(evidence)), 1)


@rule(Stage.IGNORE, needs=Trust.NAMES | Trust.IDS)
def class_ignored(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A head's ignore value is the index of a real class, and the dataset names another value as "unlabelled".

    Training runs, and that class gets no loss. Ignoring a class that is called "background" or "void" is no fault.

    There is no repair, since only you know which of the two was meant.
    """
    names = dict(enumerate(evidence.names.values if evidence.names else ()))
    for head, reading in product(_head_settings(evidence.setup), evidence.training):
        void, index = reading.split.masks.void, head.value
        is_class = index in names and not is_background(names[index])
        if void and not void.unknown and void.value != index and is_class and index in reading.indices.values():
            yield Finding(
                "error",
                f"{head} is {index}, which is the class {names[index]!r}",
                [
                    _occurrence(reading, index),
                    "training runs without a message, but that class gets no loss",
                    f"use a value that is no class, such as {USUAL_VOID}; if you do mean to leave the class out, "
                    f"set {void.key} to {index} too",
                ],
                head.locate(),
            )
            return


def fill_likelihood(evidence: Evidence[Setup], fill: Fill) -> Likelihood:
    """How sure it is that training writes this fill into a mask."""
    reading = evidence.reading_of(fill.split)
    return fill.likelihood(reading.census if reading and reading.census.complete else None)


def _unignored_fills(evidence: Evidence[Setup], heads: list[Setting]) -> list[Fill]:
    """The fills that may happen and that some head does not ignore, one for each setting."""
    numeric = [fill for fill in evidence.setup.fills if isinstance(fill.setting.value, int)]
    wrong = [fill for fill in numeric if any(head.value != fill.setting.value for head in heads)]
    return list({fill.setting.address: fill for fill in wrong if fill_likelihood(evidence, fill)}.values())


def _fill_repair(evidence: Evidence[Setup], heads: list[Setting], fills: list[Fill], head: Setting) -> Repair:
    if len(evidence.ignored) != 1:
        chosen = next((setting for setting in heads if setting.written), head)
        return _ignore_everywhere(evidence.setup, chosen.value, is_guess=True)
    changes = tuple(Assign(fill.setting.address, head.value) for fill in fills)
    return Repair(f"set {listed(fill.setting.key for fill in fills)} to {head.value}", changes)


@rule(Stage.IGNORE, needs=Trust.IDS)
def padding_not_ignored(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """Masks are padded or rotated, and the new pixels get a value that a head does not ignore.

    If that value is a class, the padding is learnt as that class. If not, it stops the loss: this is an error when
    the sizes show that padding will happen, and a warning when it may. Padding that cannot happen is no fault.

    Safe repair: fill with the heads' ignore value.
    """
    heads, limit = _head_settings(evidence.setup), class_limit(evidence)
    fills = _unignored_fills(evidence, heads)
    if not fills or not limit:
        return
    worst = max(fills, key=lambda fill: (fill.setting.value >= limit, fill_likelihood(evidence, fill)))
    value, certain = worst.setting.value, fill_likelihood(evidence, worst) is Likelihood.CERTAIN
    head = next(head for head in heads if head.value != value)
    effect = f"training runs, and learns the padding as {evidence.name_of(value)}"
    if value >= limit:
        effect = _overflow(evidence.setup, value, limit)
    yield Finding(
        "error" if certain and value >= limit else "warning",
        f"{worst.setting} fills masks with {value}, but {head.key} is {head.value}",
        [effect if certain else f"as soon as a mask is padded, {effect}"],
        [*worst.setting.locate(), *head.locate()],
        [_fill_repair(evidence, heads, fills, head)],
    )
