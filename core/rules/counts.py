"""Counts against the number of classes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..changes import Assign, Repair
from ..evidence import Evidence, ScannedSplit, Stage, found_in, rule
from ..findings import Finding, Severity, Trust
from ..numbering import CategoryPosition
from ..space import Count, Names, Setup, Weights, locate_all
from ..values import dotted
from ..workspace.location import Location, display_path
from ..workspace.wording import counted, listed, quoted
from .ids import strays_of
from .spelling import is_background

_NOUNS = {"all": "class", "things": "thing class", "stuff": "stuff class"}


class Mismatch(NamedTuple):
    """A count that is `size`, where the names need `wanted`."""

    head: Count
    size: int
    wanted: int


def _class_total(evidence: Evidence[Setup], names: Names) -> int:
    """A loader that numbers all of a file's categories, whatever the list says, goes by the file."""
    for reading in evidence.training[:1]:
        step = reading.split.step(CategoryPosition)
        if reading.split.names and step and not step.keep:
            return len(reading.declared) + evidence.setup.first_index
    return len(names.values)


def wanted_size(evidence: Evidence[Setup], count: Count) -> int | None:
    """The value that a count should have. It comes from the names, since a class may happen to have no label."""
    if evidence.names is None:
        return None
    total, things = _class_total(evidence, evidence.names), evidence.names.things
    if count.covers == "all":
        return total
    if evidence.training and evidence.training[0].split.has_stuff:
        things = sum(category.is_thing for category in evidence.training[0].kept)
    if things is None:
        return None
    return things if count.covers == "things" else total - things


def _mismatches(evidence: Evidence[Setup]) -> Iterator[Mismatch]:
    # Ids with gaps are a part of some larger numbering, whose head it is fair to keep.
    has_gaps = evidence.names is not None and "" in evidence.names.values[1:]
    for count in evidence.setup.counts:
        size, wanted = count.size, wanted_size(evidence, count)
        if size is None or wanted is None or (count.single_output_is_binary and (size, wanted) == (1, 2)):
            continue
        if size < wanted or (size > wanted and not (count.may_be_larger or count.by_highest_id or has_gaps)):
            yield Mismatch(count, size, wanted)


def _labels_beyond(evidence: Evidence[Setup], mismatch: Mismatch) -> list[tuple[ScannedSplit, int]]:
    """The classes in use that the count leaves out, those of the training set first."""
    first, last = mismatch.size, mismatch.wanted
    if mismatch.head.covers == "stuff":
        things = len(evidence.names.values) - last if evidence.names else 0
        first, last = first + things, last + things
    return [
        (reading, index)
        for reading in evidence.readings
        for index in reading.used_indices
        if first <= index < last and index not in evidence.ignored
    ]


def weights_fit_names(evidence: Evidence[Setup], weights: Weights) -> bool:
    """Whether a list of weights has the length that the names call for, whatever its heads say."""
    sizes = [wanted_size(evidence, head) for head in weights.heads]
    return None not in sizes and weights.length == sum(size or 0 for size in sizes) + weights.extra


def _crash(evidence: Evidence[Setup], mismatches: Sequence[Mismatch]) -> str | None:
    """Why training stops whatever the labels are, if it does."""
    wrong = [mismatch.head for mismatch in mismatches]
    for weights in evidence.setup.weights:
        if weights_fit_names(evidence, weights) and any(head in wrong for head in weights.heads):
            return f"{weights.setting.key} has the right length, so {weights.on_mismatch}"
    return next((count.on_mismatch.text for count in wrong if count.on_mismatch), None)


def _assignments(mismatch: Mismatch, names: Names) -> Sequence[Assign]:
    if mismatch.head.resized_by:
        return mismatch.head.resized_by(mismatch.wanted, names.values)
    return [mismatch.head.setting.assign(mismatch.wanted)]


def _resize(mismatches: Sequence[Mismatch], names: Names, is_guess: bool, counts_background: bool) -> Repair:
    keys = [str(s) if s.supplier else s.key for s in (mismatch.head.setting for mismatch in mismatches)]
    sizes = {mismatch.wanted for mismatch in mismatches}
    subject = {1: keys[0], 2: "both"}.get(len(keys), f"all {len(keys)} counts")
    each = listed(f"{mismatch.head.setting.key} to {mismatch.wanted}" for mismatch in mismatches)
    title = f"set {subject} to {sizes.pop()}" if len(sizes) == 1 else f"set {each}"
    changes = tuple(
        change if mismatch.head.resized_by else replace(change, counts_background=counts_background)
        for mismatch in mismatches
        for change in _assignments(mismatch, names)
    )
    own_keys = {mismatch.head.setting.address[-1] for mismatch in mismatches}
    others = [change.address[-1] for change in changes if change.address[-1] not in own_keys]
    return Repair(f"{title}, together with {listed(others)}" if others else title, changes, is_guess)


def _counted_in_file(evidence: Evidence[Setup]) -> list[str]:
    """Where the number comes from, if no list of the user's shows it."""
    reading = evidence.naming
    if reading is None or evidence.names is not reading.names:
        return []
    classes = [category for index, category in sorted(reading.declared.items()) if index >= reading.first_index]
    if not classes:
        return []
    lines = [f"{display_path(reading.source.names_in)} has {quoted(category.name for category in classes)}"]
    count = evidence.setup.main_count
    if count and count.by_highest_id and reading.names and "" in reading.names.values:
        lines.append("each id is its own index, so the count must be the highest id + 1, even where ids are left out")
    if idle := [c.name for c in classes if c.id not in reading.census.ids or is_background(c.name)]:
        lines.append(f"every entry takes an index, even {quoted(idle)}")
    return lines


def _count_message(evidence: Evidence[Setup], mismatch: Mismatch) -> str:
    count, size, wanted = mismatch
    is_main = count is evidence.setup.main_count
    predictor = "the model" if is_main else dotted(count.setting.address[:-1]) or count.setting.key
    if first := evidence.setup.first_index:
        classes = counted(wanted - first, "class")
        return f"{classes} and the background need a count of {wanted}, but {predictor} has {size}"
    names = evidence.names.values if evidence.names else ()
    if count.by_highest_id and "" in names:
        classes = counted(len(names) - names.count(""), "class")
        return f"for {classes} numbered up to {wanted - 1} the count must be {wanted}, but {predictor} has {size}"
    return f"the dataset has {counted(wanted, _NOUNS[count.covers])}, but {predictor} {count.verb} {size}"


def _settings_involved(mismatches: list[Mismatch]) -> tuple[list[str], list[Location]]:
    """The wrong counts and the keys that were set in vain, as lines and as places."""
    vain = {setting.key: setting for m in mismatches for setting in m.head.ineffective_keys}.values()
    lines = [listed((f"{m.head.setting} is {m.size}" for m in mismatches), most=12)]
    lines += [f"{key} is {'set' if key.unknown else key.value}, but that has no effect here" for key in vain]
    settings = [*(mismatch.head.setting for mismatch in mismatches), *vain]
    return lines, locate_all(settings)


def _names_may_be_wrong(evidence: Evidence[Setup], names: Names, mismatches: list[Mismatch]) -> bool:
    """Whether the user chose the main count, and did not choose the names."""
    return names.stock and any(m.head is evidence.setup.main_count and m.head.setting.by_user for m in mismatches)


def _remedy(
    evidence: Evidence[Setup], names: Names, mismatches: list[Mismatch], is_guess: bool
) -> tuple[list[Repair], list[str]]:
    """The repair, if there may be one, and the advice that stands in for it."""
    advice = [mismatch.head.fixed_because for mismatch in mismatches if mismatch.head.fixed_because][:1]
    advice += [m.head.least[1] for m in mismatches if m.head.least and m.wanted < m.head.least[0]][:1]
    if Trust.COVERAGE not in evidence.trusted:
        wanted = mismatches[0].wanted
        return [], [f"settle the labels that have no name first; for the present names the count is {wanted}", *advice]
    if advice or (is_guess and names.stock and not names.repairable):
        return [], advice
    has_background = bool(evidence.setup.first_index) or names.values[:1] == (0,)
    return [_resize(mismatches, names, is_guess, has_background)], []


def _report(
    evidence: Evidence[Setup], mismatches: list[Mismatch], severity: Severity, details: list[str], proven: bool
) -> Finding:
    """The finding for wrong counts. It is `proven` if the labels show that the names are right."""
    names = evidence.names
    assert names is not None
    is_guess = not proven and _names_may_be_wrong(evidence, names, mismatches)
    if is_guess:
        remedy = f"set {names.setting.key}" if names.repairable else "give the dataset your own"
        details.append(f"these are the dataset type's built-in names; if your classes differ, {remedy}")
    shrunk = [mismatch.head for mismatch in mismatches if mismatch.size > mismatch.wanted]
    is_guess |= any(head.shrinking_is_guess or evidence.setup.spare_outputs_may_be_used for head in shrunk)
    repairs, advice = _remedy(evidence, names, mismatches, is_guess)
    settings, locations = _settings_involved(mismatches)
    stop = _crash(evidence, mismatches)
    return Finding(
        "error" if stop else severity,
        _count_message(evidence, mismatches[0]),
        list(dict.fromkeys([*settings, *_counted_in_file(evidence), *filter(None, [stop]), *details, *advice])),
        locations,
        repairs,
        spoils=Trust.COUNTS,
    )


def _too_small_for_names(evidence: Evidence[Setup], names: Names, mismatches: list[Mismatch]) -> Finding:
    """No label is known to lie beyond the head."""
    count, size, wanted = mismatches[0]
    harmless = evidence.all_read and Trust.IDS in evidence.trusted
    lost = "the last stuff classes" if count.covers == "stuff" else quoted(filter(None, names.values[size:wanted]))
    effect = count.effect_of(range(size, wanted), size)
    details = [
        f"{lost} can never be predicted",
        f"{'no label has them yet; ' if harmless else ''}with the first such label, {effect}",
    ]
    return _report(evidence, mismatches, "warning" if harmless else "error", details, proven=False)


def _too_small_for_labels(evidence: Evidence[Setup], names: Names, mismatches: list[Mismatch], at: Mismatch) -> Finding:
    labels = _labels_beyond(evidence, at)
    reading, index = labels[0]
    values = reading.ids_at(index)
    tally, verb = reading.tally(values), "is" if values == [index] else "becomes"
    trained = [beyond for holder, beyond in labels if holder in evidence.training]
    details = [
        f"classes in use that do not fit: {quoted(name for _, i in labels for name in names.values[i : i + 1])}",
        f"{reading.source.id_noun} {quoted(values)} {verb} {evidence.name_of(index)} "
        f"in {found_in(tally, reading.source)}",
        at.head.effect_of(trained, at.size).text if trained else "validation can never get these classes right",
    ]
    finding = _report(evidence, mismatches, "error", details, proven=True)
    return replace(finding, locations=[*finding.locations, *(place.locate() for place in tally.places)])


@rule(Stage.COUNTS, needs=Trust.NAMES | Trust.COUNTS)
def head_too_small(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A head has fewer classes than the dataset names.

    Depending on the loss, a label beyond the head stops training (on a GPU with "device-side assert triggered"), or
    is silently learnt as background. It is only a warning when every label was read and none lies beyond the head.

    Safe repair: set every count from the names, in your own config. It is unsafe when you chose the count yourself,
    the names are a built-in dataset's, and no label shows which of the two is right. In the DETR family, where each id
    is its own index, the count is the highest declared id + 1.
    """
    mismatches = sorted(_mismatches(evidence), key=lambda mismatch: mismatch.size > mismatch.wanted)
    if not mismatches or mismatches[0].size > mismatches[0].wanted or not evidence.names:
        return
    exceeded = next((mismatch for mismatch in mismatches if _labels_beyond(evidence, mismatch)), None)
    if exceeded and Trust.IDS in evidence.trusted:
        yield _too_small_for_labels(evidence, evidence.names, mismatches, exceeded)
    else:
        yield _too_small_for_names(evidence, evidence.names, mismatches)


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
    details = [] if _crash(evidence, mismatches) else [str(mismatches[0].head.surplus)]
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
        if ineffective_keys and count.size is not None and not count.setting.by_user:
            is_proven = evidence.names is not None and (evidence.all_read or not evidence.names.stock)
            yield Finding(
                "note" if is_proven else "warning",
                f"{ineffective_keys[0]} is set, but the model reads {count.setting.key}, which stays {count.size}",
                [] if is_proven else [f"training uses {count.size} classes", f"set {count.setting.key}"],
                [*ineffective_keys[0].locate(), *count.setting.locate()],
            )
            return
