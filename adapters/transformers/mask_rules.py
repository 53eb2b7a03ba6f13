"""Faults in the options of an image processor."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.changes import Move, Repair
from ...core.evidence import Evidence, Stage, rule
from ...core.findings import Finding, Trust
from ...core.numbering import DropZero
from ...core.rules.ids import strays_of, switch_zero, with_zero_dropped, zero_is_a_class
from ...core.rules.spelling import is_background
from .conventions import VOID
from .settings import TransformersSetup


@rule(Stage.CONFIG)
def reduce_labels_without_ignore(evidence: Evidence[TransformersSetup]) -> Iterator[Finding]:
    """The processor of MaskFormer or Mask2Former has `do_reduce_labels`, and no `ignore_index` to turn label 0 into.

    It stops at the first mask.

    Safe repair: pass `ignore_index=255`.
    """
    lacking = [(one.reduces, one.ignore) for one in evidence.setup.processors if one.ignore and one.reduces.value]
    lacking = [(reduces, ignore) for reduces, ignore in lacking if ignore.value is None]
    if lacking:
        yield Finding(
            "error",
            f"{lacking[0][0]} is on, but the processor has no ignore_index",
            ['it stops at the first mask, with "ignore_index must be provided"'],
            lacking[0][0].locate(),
            [Repair(f"pass ignore_index={VOID}", tuple(ignore.assign(VOID) for _, ignore in lacking))],
            spoils=Trust.IDS | Trust.COUNTS,
        )


@rule(Stage.VALUES, needs=Trust.IDS)
def reduce_labels_not_read(evidence: Evidence[TransformersSetup]) -> Iterator[Finding]:
    """An image processor is given `reduce_labels=True`, the old name of `do_reduce_labels`, which it ignores.

    The masks reach the loss as they are: 0 is learnt as a class, and the last class is out of range. If they fit as
    they are, it is only a note.

    Safe repair, if the masks fit once reduced and not otherwise: write `do_reduce_labels`.
    """
    written = [one.old_spelling for one in evidence.setup.processors if one.old_spelling]
    readings = [reading for reading in evidence.readings if (step := reading.split.step(DropZero)) and not step.active]
    count = evidence.setup.main_count
    if not written or not readings or not count or not count.size:
        return
    strays = [reading.indices[value] or 0 for reading in readings for value in strays_of(evidence, reading)]
    message = f"{written[0].key} has no effect: the option is now called do_reduce_labels"
    if not strays or any(strays_of(evidence, reading, with_zero_dropped(reading, True)) for reading in readings):
        yield Finding("note", message, ["the masks reach the loss as they are, with 0 as a class"], written[0].locate())
        return
    renamings = tuple(Move(old.address, (*old.address[:-1], "do_reduce_labels")) for old in written)
    yield Finding(
        "error",
        message,
        [f"the masks reach the loss as they are, so {count.effect_of(strays, count.size)}"],
        written[0].locate(),
        [Repair("write do_reduce_labels", renamings)],
        spoils=Trust.IDS | Trust.COUNTS,
    )


@rule(Stage.IDS, needs=Trust.NAMES | Trust.IDS)
def background_reduced(evidence: Evidence[TransformersSetup]) -> Iterator[Finding]:
    """`do_reduce_labels` takes the background out of the masks, but `id2label` still begins with it.

    Training runs. The background gets no loss, and each class is learnt under the name before its own. Where the masks
    use every name, `first-class-ignored` reports it.

    Unsafe repair: turn `do_reduce_labels` off.
    """
    names = evidence.names.values if evidence.names else ()
    reduced = [one for one in evidence.training if (step := one.split.step(DropZero)) and step.active]
    if len(names) < 2 or not is_background(names[0]) or not reduced or zero_is_a_class(evidence):
        return
    if evidence.all_read and not any(strays_of(evidence, one, with_zero_dropped(one, False)) for one in reduced):
        switch = reduced[0].split.masks.zero_switches[0]
        yield Finding(
            "error",
            f"{switch} discards label 0, but index 0 is still called {names[0]!r}",
            [f"training runs without a message, and learns {names[1]!r} under the name {names[0]!r}, and so on"],
            switch.locate(),
            switch_zero(evidence.setup, False),
            spoils=Trust.IDS,
        )


MASK_RULES = (reduce_labels_without_ignore, reduce_labels_not_read, background_reduced)
