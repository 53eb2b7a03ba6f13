"""Counts and weight lists against the number of classes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..changes import Assign, Repair
from ..evidence import Evidence, ScannedSplit, Stage, rule
from ..findings import Finding, Severity, Trust
from ..numbering import CategoryPosition
from ..space import Count, Setup, Weights
from ..values import dotted
from ..workspace.location import Location, display_path
from ..workspace.wording import counted, found_in, listed, quoted
from .ids import strays_of
from .spelling import is_background

_NOUNS = {"all": "class", "things": "thing class", "stuff": "stuff class"}


class Mismatch(NamedTuple):
    head: Count
    size: int
    wanted: int


def wanted_size(evidence: Evidence[Setup], count: Count) -> int | None:
    """From the names, never from the highest label: a class may just happen to have none."""
    names = evidence.names
    if names is None:
        return None
    reading = evidence.training[0] if evidence.training else None
    step = reading.split.step(CategoryPosition) if reading and reading.split.names else None
    total = (
        len(reading.declared) + evidence.setup.first_index if reading and step and not step.keep else len(names.values)
    )
    if count.covers == "all":
        return total
    things = (
        sum(category.is_thing for category in reading.kept) if reading and reading.split.has_stuff else names.things
    )
    return None if things is None else things if count.covers == "things" else total - things


def _mismatches(evidence: Evidence[Setup]) -> list[Mismatch]:
    found: list[Mismatch] = []
    for count in evidence.setup.counts:
        size, wanted = count.size, wanted_size(evidence, count)
        is_binary = count.single_output_is_binary and (size, wanted) == (1, 2)
        # Ids with gaps are a part of some larger numbering, whose head it is fair to keep.
        has_gaps = evidence.names is not None and "" in evidence.names.values[1:]
        if size is None or wanted is None or is_binary or (size > wanted and (count.may_be_larger or has_gaps)):
            continue
        if size != wanted:
            found.append(Mismatch(count, size, wanted))
    return found


def _labels_beyond(evidence: Evidence[Setup], mismatch: Mismatch) -> list[tuple[ScannedSplit, int]]:
    """The classes in use that the count leaves out, those of the training set first."""
    first, last = mismatch.size, mismatch.wanted
    if mismatch.head.covers == "stuff":
        things = len(evidence.names.values) - last if evidence.names else 0
        first, last = first + things, last + things
    return [
        (reading, index)
        for reading in evidence.readings
        for index in sorted({index for index in reading.indices.values() if index is not None})
        if first <= index < last and index not in evidence.ignored
    ]


def _weights_fit_names(evidence: Evidence[Setup], weights: Weights) -> bool:
    sizes = [wanted_size(evidence, head) for head in weights.heads]
    return None not in sizes and weights.length == sum(size or 0 for size in sizes) + weights.extra


def _crash(evidence: Evidence[Setup], mismatches: Sequence[Mismatch]) -> str | None:
    """Why training stops whatever the labels are, if it does."""
    wrong = [mismatch.head for mismatch in mismatches]
    for weights in evidence.setup.weights:
        if _weights_fit_names(evidence, weights) and any(head in wrong for head in weights.heads):
            return f"{weights.setting.key} has the right length, so {weights.crash}"
    return next((count.exact for count in wrong if count.exact), None)


def _resize(mismatches: Sequence[Mismatch], is_guess: bool, counts_background: bool) -> Repair:
    keys = [str(s) if s.supplier else s.key for s in (mismatch.head.setting for mismatch in mismatches)]
    sizes = {mismatch.wanted for mismatch in mismatches}
    subject = {1: keys[0], 2: "both"}.get(len(keys), f"all {len(keys)} counts")
    each = listed(f"{mismatch.head.setting.key} to {mismatch.wanted}" for mismatch in mismatches)
    changes = tuple(replace(m.head.setting.assign(m.wanted), counts_background=counts_background) for m in mismatches)
    return Repair(f"set {subject} to {sizes.pop()}" if len(sizes) == 1 else f"set {each}", changes, is_guess)


def _counted_in_file(evidence: Evidence[Setup]) -> list[str]:
    """Where the number comes from, if no list of the user's shows it."""
    reading = evidence.naming
    if reading is None or evidence.names is not reading.names:
        return []
    classes = [category for index, category in sorted(reading.declared.items()) if index >= reading.first_index]
    lines = [f"{display_path(reading.source.names_in)} has {quoted(category.name for category in classes)}"]
    if idle := [c.name for c in classes if c.id not in reading.census.ids or is_background(c.name)]:
        lines.append(f"every entry takes an index, even {quoted(idle)}")
    return lines


def _report(
    evidence: Evidence[Setup], mismatches: list[Mismatch], severity: Severity, details: list[str], proven: bool
) -> Finding:
    count, size, wanted = mismatches[0]
    assert evidence.names is not None
    crash = _crash(evidence, mismatches)
    settings = [listed((f"{m.head.setting} is {m.size}" for m in mismatches), most=12)]
    locations: list[Location] = [location for m in mismatches for location in m.head.setting.locate()]
    # A count that the user chose, against names that they did not: the names may be what is wrong.
    main = evidence.setup.counts[0]
    is_guess = evidence.names.stock and main.setting.own and any(m.head is main for m in mismatches) and not proven
    if is_guess:
        remedy = f"set {evidence.names.setting.key}" if evidence.names.repairable else "give the dataset your own"
        details.append(f"these are the dataset type's built-in names; if your classes differ, {remedy}")
    predictor = "the model" if count is main else dotted(count.setting.address[:-1]) or count.setting.key
    is_guess = is_guess or any(m.size > m.wanted and m.head.shrinking_is_guess for m in mismatches)
    has_background = bool(evidence.setup.first_index) or evidence.names.values[:1] == (0,)
    repairs = [_resize(mismatches, is_guess, has_background)] if Trust.COVERAGE in evidence.trusted else []
    if not repairs:
        details.append(f"settle the labels that have no name first; for the present names the count is {wanted}")
    if is_guess and evidence.names.stock and not evidence.names.repairable:
        repairs = []
    if obstacles := [m.head.fixed_because for m in mismatches if m.head.fixed_because]:
        repairs, details = [], [*details, obstacles[0]]
    message = f"the dataset has {counted(wanted, _NOUNS[count.covers])}, but {predictor} {count.verb} {size}"
    if first := evidence.setup.first_index:
        classes = counted(wanted - first, "class")
        message = f"{classes} and the background need a count of {wanted}, but {predictor} has {size}"
    ineffective_keys = list({decoy.key: decoy for m in mismatches for decoy in m.head.ineffective_keys}.values())
    settings += [
        f"{decoy} is {'set' if decoy.unknown else decoy.value}, but that has no effect here"
        for decoy in ineffective_keys
    ]
    locations += [location for decoy in ineffective_keys for location in decoy.locate()]
    return Finding(
        "error" if crash else severity,
        message,
        [*settings, *_counted_in_file(evidence), *([crash] if crash else []), *details],
        locations,
        repairs,
        spoils=Trust.COUNTS,
    )


@rule(Stage.COUNTS, needs=Trust.NAMES | Trust.COUNTS)
def head_too_small(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A head has fewer classes than the dataset names.

    Depending on the loss, a label beyond the head stops training (on a GPU with "device-side assert triggered"), or
    is silently learnt as background. It is only a warning when every label was read and none lies beyond the head.

    Safe repair: set every count from the names, in your own config. It is unsafe when you chose the count yourself,
    the names are a built-in dataset's, and no label shows which of the two is right.
    """
    mismatches = sorted(_mismatches(evidence), key=lambda mismatch: mismatch.size > mismatch.wanted)
    if not mismatches or mismatches[0].size > mismatches[0].wanted or not evidence.names:
        return
    usable = Trust.IDS in evidence.trusted
    beyond = [(m, labels) for m in mismatches if usable and (labels := _labels_beyond(evidence, m))]
    if not beyond:
        count, size, wanted = mismatches[0]
        harmless = evidence.all_read and usable
        lost = (
            quoted(filter(None, evidence.names.values[size:wanted]))
            if count.covers != "stuff"
            else "the last stuff classes"
        )
        effect = count.overflow(range(size, wanted), size)
        details = [
            f"{lost} can never be predicted",
            f"{'no label has them yet; ' if harmless else ''}with the first such label, {effect}",
        ]
        yield _report(evidence, mismatches, "warning" if harmless else "error", details, proven=False)
        return
    (count, size, _), labels = beyond[0]
    reading, index = labels[0]
    values = [value for value, own in reading.indices.items() if own == index]
    where = found_in(reading.tally(values), reading.source)
    names, verb = evidence.names.values, "is" if values == [index] else "becomes"
    details = [
        f"classes in use that do not fit: {quoted(name for _, i in labels for name in names[i : i + 1])}",
        f"{reading.source.id_noun} {quoted(values)} {verb} {evidence.name_of(index)} in {where}",
    ]
    trained = [own for holder, own in labels if holder in evidence.training]
    details.append(count.overflow(trained, size) if trained else "validation can never get these classes right")
    finding = _report(evidence, mismatches, "error", details, proven=True)
    yield replace(finding, locations=[*finding.locations, *(at.locate() for at in reading.tally(values).places)])


def _claimed(evidence: Evidence[Setup]) -> int:
    """The most classes that any one file declares or uses. Another rule reports it if that is above the names."""
    readings = [r for r in evidence.readings if r.declared and not r.split.names]
    undeclared = [len(r.census.ids.keys() - {category.id for category in r.census.categories}) for r in readings]
    return max((max(r.declared) + 1 + extra for r, extra in zip(readings, undeclared, strict=True)), default=0)


@rule(Stage.COUNTS, needs=Trust.NAMES | Trust.COUNTS)
def head_too_large(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A head has more classes than the dataset names.

    This is usually a count left over from the base config, or one added for a background that the framework does
    not count. Training runs with outputs that no label uses; some metrics fail as soon as one of them is predicted.

    Safe repair: set every count from the names. A checkpoint trained with the old count then loses its last layer.
    """
    mismatches = [mismatch for mismatch in _mismatches(evidence) if mismatch.size > mismatch.wanted]
    if not mismatches:
        return
    # If the spare outputs are in use, it is a name that is missing, and `stray-label` has said so.
    strays = (r.indices[value] or 0 for r in evidence.readings for value in strays_of(evidence, r))
    if Trust.COVERAGE not in evidence.trusted and any(index < mismatches[0].size for index in strays):
        return
    if mismatches[0].size <= _claimed(evidence) and not _crash(evidence, mismatches):
        return
    details = [] if _crash(evidence, mismatches) else [mismatches[0].head.surplus]
    yield _report(evidence, mismatches, "warning", details, proven=evidence.all_read)


@rule(Stage.LOSSES, needs=Trust.COUNTS)
def count_never_read(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The class count is set under a key that this model never reads, and the real key keeps its inherited value.

    This is a warning even when the labels, or the value itself, cannot be read. If the class names show that the
    inherited count is right, it is a note.

    There is no repair: set the key that the finding names.
    """
    for count in evidence.setup.counts:
        ineffective_keys = [decoy for decoy in count.ineffective_keys if decoy.unknown or decoy.value != count.size]
        if ineffective_keys and count.size is not None and not count.setting.own:
            is_proven = evidence.names is not None and (evidence.all_read or not evidence.names.stock)
            yield Finding(
                "note" if is_proven else "warning",
                f"{ineffective_keys[0]} is set, but the model reads {count.setting.key}, which stays {count.size}",
                [] if is_proven else [f"training uses {count.size} classes", f"set {count.setting.key}"],
                [*ineffective_keys[0].locate(), *count.setting.locate()],
            )
            return


def _resized(weights: Weights, classes: int) -> list[object] | None:
    """Equal weights carry no judgement about any one class, so their list can be given any length."""
    values: object = weights.setting.value
    if not isinstance(values, list | tuple) or (weights.length == classes and not weights.extra_is_conventional):
        return None
    items: list[object] = list(weights.setting.value)
    own, extra = items[: len(items) - weights.extra], items[len(items) - weights.extra :]
    return own[:1] * classes + extra if own and own.count(own[0]) == len(own) else None


@rule(Stage.LOSSES)
def class_weight_length(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A list of class weights has another length than its head has outputs.

    The loss stops at the first step. Heads that also score "background" or "no object" need one weight more than
    there are classes, and it comes last.

    Safe repair, if all classes have the same weight: resize the list. Weights that differ are yours to choose.
    """
    groups: dict[object, list[tuple[Weights, int]]] = {}
    for weights in evidence.setup.weights:
        sizes = [head.size for head in weights.heads]
        classes = sum(size or 0 for size in sizes)
        head_is_wrong = Trust.COUNTS not in evidence.trusted and _weights_fit_names(evidence, weights)
        if None not in sizes and weights.length != classes + weights.extra and not head_is_wrong:
            # One variable often feeds several losses.
            groups.setdefault((weights.setting.span or weights.setting.key, classes), []).append((weights, classes))
    for group in groups.values():
        weights, classes = group[0]
        resized, needed = _resized(weights, classes), classes + weights.extra
        reason = f"{counted(classes, 'class')}, then {weights.extra_name}" if weights.extra else "one for each class"
        changes = tuple(Assign(own.setting.address, resized) for own, _ in group)
        settled = Trust.COUNTS | Trust.NAMES in evidence.trusted
        yield Finding(
            "error",
            f"{weights.setting} has {counted(weights.length, 'weight')}, but its head needs {needed}: {reason}",
            [weights.crash, *([] if resized else [f"write {needed} weights, in the order of the class names"])],
            weights.setting.locate(),
            [Repair(f"resize the list to {needed} weights", changes)] if resized and settled else [],
            subject=weights.setting.key,
        )
