"""The ignore value, which several settings must agree on."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice, product

from ..changes import Assign, Repair
from ..evidence import Evidence, ScannedSplit, Stage, rule
from ..findings import Finding, Trust
from ..numbering import DropZero
from ..space import Fill, Likelihood, Role, Setting, Setup
from ..workspace.wording import found_in, listed
from .ids import class_limit
from .spelling import is_background

USUAL_VOID = 255


def _head_settings(setup: Setup) -> list[Setting]:
    settings = {count.ignore.address: count.ignore for count in setup.counts if count.ignore}
    is_known = all(not own.unknown and isinstance(own.value, int | None) for own in settings.values())
    return list(settings.values()) if is_known else []


def _ignore_everywhere(setup: Setup, value: int, is_guess: bool) -> Repair:
    metrics = [split.metric_ignore for split in setup.splits if split.metric_ignore]
    settings = [*_head_settings(setup), *(fill.setting for fill in setup.fills), *metrics]
    changes = {setting.address: Assign(setting.address, value) for setting in settings if setting.value != value}
    title = f"set {listed(setting.key for setting in settings if setting.value != value)} to {value}"
    title = f"ignore {value} in every head, in padding and in the metric" if setup.fills or metrics else title
    return Repair(title, tuple(changes.values()), is_guess)


def _occurrence(reading: ScannedSplit, index: int) -> str:
    values = [value for value, own in reading.indices.items() if own == index]
    becomes = "" if values == [index] else f" becomes {index}, and"
    return f"{reading.source.id_noun} {listed(values)}{becomes} is in {found_in(reading.tally(values), reading.source)}"


def _not_ignored_by_heads(evidence: Evidence[Setup], heads: list[Setting]) -> Iterator[Finding]:
    setup, limit = evidence.setup, class_limit(evidence) or 0
    elsewhere = [
        s for split in setup.splits for s in (split.inert_ignore, split.metric_ignore, split.void) if s and s.written
    ]
    meant = {setting.value for setting in (*heads, *elsewhere) if isinstance(setting.value, int)}
    for reading in evidence.training:
        for index in sorted({index for index in reading.indices.values() if index is not None}):
            inert = reading.split.inert_ignore
            is_void = index >= limit and index in meant | {USUAL_VOID}
            is_class = index < limit and inert and inert.written and inert.value == index
            deaf = [head for head in heads if head.value != index]
            if not deaf or not (is_void or is_class):
                continue
            stated = [setting for setting in (*elsewhere, *heads) if setting.written and setting.value == index]
            crash = next(count for count in setup.counts if count.ignore).overflow([index], limit)
            details = [_occurrence(reading, index), crash if is_void else f"{evidence.name_of(index)} is trained"]
            if inert in stated:
                details.append(f"{inert} is stored, but training never reads it")
            is_guess = not is_void or not stated or any(head.written and head.value != USUAL_VOID for head in deaf)
            is_guess = is_guess and not (is_void and reading.split.void in stated)
            yield Finding(
                "error" if is_void else "warning",
                f"{index} marks unlabelled pixels, but is not ignored: "
                + listed(f"{head.key} is {head.value}" for head in deaf),
                details,
                [location for setting in (*stated[:1], *deaf) for location in setting.locate()],
                [_ignore_everywhere(setup, index, is_guess)],
                spoils=Trust.IDS if is_void else Trust.NOTHING,
            )
            return


def _zero_ignored_twice(evidence: Evidence[Setup], heads: list[Setting]) -> Iterator[Finding]:
    """Once label 0 is dropped, index 0 is the first real class."""
    zeros = [head for head in heads if head.value == 0]
    for reading in evidence.training if zeros and evidence.names else ():
        step, values = reading.split.step(DropZero), [value for value, index in reading.indices.items() if index == 0]
        if step and step.active and values and evidence.names and not is_background(evidence.names.values[0]):
            switch = next((setting.key for setting in reading.split.zero_switches), "the loader")
            yield Finding(
                "error",
                f"{zeros[0]} is 0, but {switch} has already dropped label 0",
                [_occurrence(reading, 0), f"training runs, and ignores {evidence.name_of(0)}"],
                [location for head in zeros for location in head.locate()],
                [_ignore_everywhere(evidence.setup, step.void, is_guess=True)],
                spoils=Trust.IDS,
            )
            return


def _not_ignored_by_metric(evidence: Evidence[Setup]) -> Iterator[Finding]:
    limit = class_limit(evidence) or 0
    for reading in evidence.readings:
        metric = reading.split.metric_ignore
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
        void, index = reading.split.void, head.value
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
    reading = evidence.reading_of(fill.split)
    return fill.likelihood(reading.census if reading and reading.census.complete else None)


@rule(Stage.IGNORE, needs=Trust.IDS)
def padding_not_ignored(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """Masks are padded or rotated, and the new pixels get a value that a head does not ignore.

    If that value is a class, the padding is learnt as that class. If not, it stops the loss: this is an error when
    the sizes show that padding will happen, and a warning when it may. Padding that cannot happen is no fault.

    Safe repair: fill with the heads' ignore value.
    """
    setup, limit = evidence.setup, class_limit(evidence)
    heads = _head_settings(setup)
    wrong = [
        f for f in setup.fills if isinstance(f.setting.value, int) and any(h.value != f.setting.value for h in heads)
    ]
    likely = {fill.setting.address: fill for fill in wrong if fill_likelihood(evidence, fill)}
    if not likely or not limit:
        return
    worst = max(likely.values(), key=lambda fill: (fill.setting.value >= limit, fill_likelihood(evidence, fill)))
    value, certain = worst.setting.value, fill_likelihood(evidence, worst) is Likelihood.CERTAIN
    head = next(head for head in heads if head.value != value)
    effect = f"training runs, and learns the padding as {evidence.name_of(value)}"
    if value >= limit:
        effect = next(count for count in setup.counts if count.ignore).overflow([value], limit)
    repairs: list[Repair] = []
    if len(evidence.ignored) == 1:
        changes = tuple(Assign(address, head.value) for address in likely)
        repairs.append(Repair(f"set {listed(fill.setting.key for fill in likely.values())} to {head.value}", changes))
    else:
        chosen = next((setting for setting in heads if setting.written), head)
        repairs.append(_ignore_everywhere(setup, chosen.value, is_guess=True))
    yield Finding(
        "error" if certain and value >= limit else "warning",
        f"{worst.setting} fills masks with {value}, but {head.key} is {head.value}",
        [effect if certain else f"as soon as a mask is padded, {effect}"],
        [*worst.setting.locate(), *head.locate()],
        repairs,
    )
