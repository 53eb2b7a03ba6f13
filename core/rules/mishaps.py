"""Faults that only a running program shows. `adapt rehearse` sees them; a reading never does."""

from __future__ import annotations

from collections.abc import Iterator

from ..evidence import Evidence, ScannedSplit, Stage, found_in, rule
from ..findings import Finding, Severity, Trust
from ..space import Cause, Mishap, Setup
from ..workspace.wording import counted, listed

_MOST_LINES = 4


def _groups(evidence: Evidence[Setup], cause: Cause) -> Iterator[tuple[ScannedSplit, list[Mishap]]]:
    for reading in evidence.readings:
        if mishaps := [mishap for mishap in reading.split.mishaps if mishap.cause is cause]:
            yield reading, mishaps


def _finding(severity: Severity, message: str, reading: ScannedSplit, mishaps: list[Mishap], *advice: str) -> Finding:
    details: list[str] = []
    for mishap in mishaps[:_MOST_LINES]:
        subject = f"{mishap.values[0]} is in " if mishap.values else ""
        details += [subject + found_in(mishap.tally, reading.source), *([mishap.effect.text] if mishap.effect else [])]
    locations = [*mishaps[0].locations, *(place.locate() for place in mishaps[0].tally.places)]
    return Finding(severity, message, [*dict.fromkeys(details), *advice], locations, subject=message)


def _labels(mishaps: list[Mishap]) -> str:
    return f"label{'s' * (len(mishaps) > 1)} {listed(mishap.values[0] for mishap in mishaps)}"


@rule(Stage.FILES)
def sample_stops_run(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A sample cannot be loaded, or the step fails on its label although the head has room for it.

    Only `adapt rehearse` finds this. Usual causes are a name that a table lacks, a damaged file, and a metric or a
    list of weights that is shorter than the head. A real run stops when it first draws that sample.

    There is no repair: correct the sample, or the line that fails.
    """
    for reading, mishaps in _groups(evidence, Cause.UNLOADABLE):
        amount = counted(sum(mishap.tally.count for mishap in mishaps), "sample")
        message = f"{amount} of {reading.split} cannot be loaded"
        yield _finding("error", message, reading, mishaps, "correct or remove them, or mend the line that fails")
    for reading, mishaps in _groups(evidence, Cause.FAILS):
        advice = "if it is a real class, make room for it at that line; otherwise correct these samples"
        yield _finding("error", f"a step fails on {_labels(mishaps)} of {reading.split}", reading, mishaps, advice)


@rule(Stage.SPLITS)
def validation_numbered_differently(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The validation loop takes a label for another output than the training loop does.

    Only `adapt rehearse` finds this. Usually training subtracts 1 from each label, and validation does not. Right
    predictions are then scored as wrong, and the best checkpoint is chosen by a score that means nothing.

    There is no repair: treat the labels alike in both loops, or do it once, in the dataset.
    """
    for reading, (mishap, *_) in _groups(evidence, Cause.RENUMBERED):
        label, trained, scored = mishap.values
        yield Finding(
            "error",
            f"training takes label {label} for output {trained}, but {reading.split} is scored against output {scored}",
            ["right predictions are counted as wrong", "treat the labels in this loop as the training loop does"],
            mishap.locations,
            spoils=Trust.IDS | Trust.COUNTS,
        )


@rule(Stage.LOSSES, needs=Trust.IDS)
def label_not_learnt(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A label is not learnt as a class of its own: it matches no output, is ignored, or is merged with another.

    Only `adapt rehearse` finds this. Ignoring 255, -1, -100 or the loss's `ignore_index` is no fault. To ignore another
    value, or to merge two, may be meant, so those are warnings.

    There is no repair.
    """
    meant = "if that is meant, pass --ignore label-not-learnt"
    for reading, mishaps in _groups(evidence, Cause.NO_OUTPUT):
        message = f"no output stands for {_labels(mishaps)} of {reading.split}"
        yield _finding("error", message, reading, mishaps, "give it an output, or correct these samples")
    for reading, mishaps in _groups(evidence, Cause.IGNORED):
        effect = f"{reading.split.role.value} runs without a message, and makes no use of these labels"
        yield _finding(
            "warning", f"{reading.split.role.value} ignores {_labels(mishaps)}", reading, mishaps, effect, meant
        )
    for reading, mishaps in _groups(evidence, Cause.MERGED):
        message = f"the labels {mishaps[0].values[0]} and {mishaps[0].values[1]} train the same output"
        yield _finding("warning", message, reading, mishaps, "training runs, and learns them as one class", meant)
    for reading, mishaps in _groups(evidence, Cause.VOIDED):
        message = (
            f"the dataset turns {listed(m.values[0] for m in mishaps)} into {mishaps[0].values[1]}, which is ignored"
        )
        advice = "if it is a class, raise the number of classes; if it is a mistake, correct these masks"
        yield _finding(
            "warning", message, reading, mishaps, "training runs, and learns nothing from these pixels", advice
        )


@rule(Stage.LOSSES, needs=Trust.IDS | Trust.COVERAGE)
def label_made_by_transform(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The loader delivers a class that no mask file holds.

    Only `adapt rehearse` finds this. The usual cause is a resize or a rotation that blends neighbouring pixels, so
    that the border between classes 0 and 2 is learnt as class 1.

    There is no repair: transform masks by their nearest neighbour.
    """
    for reading, mishaps in _groups(evidence, Cause.INVENTED):
        message = f"{reading.split} delivers {_labels(mishaps)}, which no mask file holds"
        effect = "a transform makes such pixels, and training learns them as that class"
        yield _finding("warning", message, reading, mishaps, effect, 'resize and rotate masks with the mode "nearest"')
