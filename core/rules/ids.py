"""Numeric labels that miss their class: shifted by one, or outside the list."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..census import Id
from ..changes import Repair
from ..evidence import Evidence, ScannedSplit, Stage, found_in, rule
from ..findings import Finding, Trust
from ..numbering import CastToByte, DropZero, Lookup, NamePosition, indices
from ..space import Cause, Role, Setting, Setup, Split
from ..workspace.wording import counted, listed
from .name_files import longer_list
from .renumbering import shift_repairs

_ALL_BITS_SET = (-1, 65535, 2**32 - 1)  # "no label" in a wider type; as a byte, each is 255


def class_limit(evidence: Evidence[Setup]) -> int | None:
    """How many indices stand for a class: by the names, or without them by the main head."""
    if evidence.names and Trust.NAMES in evidence.trusted:
        return len(evidence.names.values)
    size = evidence.setup.num_classes
    return 2 if size == 1 and evidence.setup.counts[0].single_output_is_binary else size


def with_zero_dropped(reading: ScannedSplit, active: bool) -> dict[Id, int | None]:
    """Each id's index, as it would be with the DropZero step on or off."""
    steps = [replace(step, active=active) if isinstance(step, DropZero) else step for step in reading.split.steps]
    return indices(steps, reading.census)


def _wraps_around(reading: ScannedSplit, value: Id) -> bool:
    return bool(reading.split.step(CastToByte)) and value not in range(256) and value not in _ALL_BITS_SET


def _ignored_in(evidence: Evidence[Setup], split: Split) -> set[object]:
    ignored: set[object] = evidence.ignored if evidence.setup.counts else {255}
    return ignored | {split.masks.metric_ignore.value} if split.masks.metric_ignore else ignored


def strays_of(evidence: Evidence[Setup], reading: ScannedSplit, found: dict[Id, int | None] | None = None) -> list[Id]:
    """The ids that reach the loss as no class, or by accident as some class. `found` replaces their indices."""
    limit = class_limit(evidence)
    if limit is None or not reading.is_numeric or any(c.ignore and c.ignore.unknown for c in evidence.setup.counts):
        return []
    ignored = _ignored_in(evidence, reading.split)

    def is_stray(value: Id, index: int) -> bool:
        return _wraps_around(reading, value) or (index not in range(limit) and index not in ignored)

    pairs = (reading.indices if found is None else found).items()
    return [value for value, index in pairs if index is not None and is_stray(value, index)]


def with_strays(evidence: Evidence[Setup], readings: Iterable[ScannedSplit]) -> list[tuple[ScannedSplit, list[Id]]]:
    """The readings that have stray ids, each with those ids."""
    return [(reading, strays) for reading in readings if (strays := strays_of(evidence, reading))]


def last_value(evidence: Evidence[Setup], reading: ScannedSplit) -> int:
    """The pixel value of the last class when nothing is shifted."""
    lookup = reading.split.step(Lookup)
    return (len(lookup.table) if lookup else class_limit(evidence) or 0) - 1


def _switches(setup: Setup) -> list[Setting]:
    return [setting for split in setup.splits for setting in split.masks.zero_switches]


def switch_zero(setup: Setup, active: bool, is_guess: bool = True) -> list[Repair]:
    """Turn the DropZero step on or off in every split."""
    changes = tuple(s.assign(active) for s in _switches(setup) if bool(s.value) != active)
    title = f"set {changes[0].address[-1]}={active} for every split" if changes else ""
    return [Repair(title, changes, is_guess)] if changes else []


def zero_is_a_class(evidence: Evidence[Setup]) -> bool:
    """Whether the files hold 0 to N-1 for N classes, which leaves no room for an unlabelled 0."""
    if not evidence.all_read or not evidence.names:
        return False
    last = last_value(evidence, evidence.readings[0])
    used = {value for reading in evidence.readings for value in reading.census.ids}
    # A stock dataset's numbering is known to be right, so a sample that lacks its last class proves nothing.
    needed = set(range(last + 1)) if evidence.names.stock or evidence.readings[0].split.step(Lookup) else {0, last}
    return needed <= used and last + 1 not in used


@rule(Stage.IDS, needs=Trust.NAMES | Trust.IDS)
def first_class_ignored(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """Label 0 is a real class, but the config treats it as unlabelled and moves the others down.

    Training runs. The first class is ignored, every other class is learnt under the name before its own, and the last
    output is never trained. The switch is right when the files hold 1 to N for N classes, with 0 for "no data".

    Unsafe repair: turn the switch off in every split.
    """
    shifted = [r for r in evidence.training if (step := r.split.step(DropZero)) and step.active]
    if not shifted or not evidence.names or not zero_is_a_class(evidence):
        return
    switch = next((s for s in shifted[0].split.masks.zero_switches if s.value), None)
    names, last = evidence.names.values, last_value(evidence, shifted[0])
    if switch is None or last < 1:
        return
    yield Finding(
        "error",
        f"{switch} discards label 0, but the labels are 0 to {last} for {counted(last + 1, 'class')}",
        [
            f"training runs without a message: {names[0]!r} is ignored, each other class is learnt under the name "
            f"before its own, and {names[-1]!r} gets no labels",
            f"if 0 does mean unlabelled and {names[-1]!r} just never occurs, pass --ignore first-class-ignored",
        ],
        switch.locate(),
        switch_zero(evidence.setup, False),
        spoils=Trust.IDS,
    )


def _fits_with_zero_dropped(evidence: Evidence[Setup]) -> bool:
    steps = [reading.split.step(DropZero) for reading in evidence.readings]
    if not all(step and not step.active for step in steps) or any(0 in r.census.ids for r in evidence.readings):
        return False
    void = {step.void for step in steps if step}
    return not any(set(strays_of(evidence, r, with_zero_dropped(r, True))) - void for r in evidence.readings)


def _fits_one_lower(evidence: Evidence[Setup]) -> bool:
    """Files that name their ids say which class each is, so there the number is no accident."""
    used = {index for reading in evidence.with_tests for index in reading.indices.values()} - evidence.ignored - {None}
    allowed = range(evidence.setup.first_index + 1, (class_limit(evidence) or 0) + 1)
    is_named = any(reading.declared for reading in evidence.readings)
    has_name_for_last = evidence.names and longer_list(evidence, evidence.names, allowed.stop)
    is_first_free = evidence.setup.first_index not in evidence.ignored
    return is_first_free and not is_named and not has_name_for_last and all(index in allowed for index in used)


def _looked_up_from_one(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The labels are names, and the user's own table numbers them from 1."""
    names, count = evidence.names, evidence.setup.main_count
    if not names or not count or names.from_labels or evidence.setup.first_index or count.size != len(names.values) - 1:
        return
    if names.values[0] == "" and all(names.values[1:]) and any(r.split.step(NamePosition) for r in evidence.training):
        top = len(names.values) - 1
        repairs = shift_repairs(evidence, -1)
        yield Finding(
            "error",
            f"{names.setting} numbers {counted(top, 'class')} from 1 to {top}, but the loss needs 0 to {top - 1}",
            [count.effect_of([top], top).text, *([] if repairs else ["number them from 0"])],
            names.setting.locate(),
            repairs,
            spoils=Trust.IDS | Trust.COUNTS,
        )


def _effects_of_starting_at_one(evidence: Evidence[Setup], top: int, has_switch: bool) -> list[str]:
    renamed, count = "each class is learnt under the next name", evidence.setup.main_count
    effects = screened_out(evidence)
    if not effects and count and count.size is not None and top >= count.size:
        effects = [count.effect_of([top], top).text]
    return [renamed, *effects] if not effects or (evidence.names and not has_switch) else effects


def _one_too_high(evidence: Evidence[Setup], reading: ScannedSplit, strays: list[Id], has_switch: bool) -> Finding:
    tally, first = reading.tally(strays), evidence.setup.first_index
    top = last_value(evidence, reading) + 1 if has_switch else class_limit(evidence) or 0
    becomes = "" if strays == [top] or has_switch else f" becomes {top}, and"
    repairs = switch_zero(evidence.setup, True) if has_switch else shift_repairs(evidence, -1)
    message = f"the labels run from {first + 1} to {top}, but {counted(top - first, 'class')} must be numbered"
    return Finding(
        "error",
        f"{message} {first} to {top - 1}" if top > first + 1 else f"every label is {top}, but the one class is {first}",
        [
            f"{reading.source.id_noun} {listed(strays)}{becomes} is in {found_in(tally, reading.source)}, "
            f"and {first} is nowhere",
            *_effects_of_starting_at_one(evidence, top, has_switch),
            *([] if repairs else ["subtract 1 from every label, in all splits"]),
        ],
        [place.locate() for place in tally.places],
        repairs,
        spoils=Trust.IDS | Trust.COUNTS,
    )


@rule(Stage.IDS, needs=Trust.NAMES | Trust.IDS)
def ids_start_at_one(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The labels run from 1 to N, and the loss needs 0 to N-1.

    Every class is learnt under the next one's name, and the last is out of range. A wider head would hide the crash
    and keep the wrong names. The rule needs every label to have been read, and 0 to be unused in all splits.

    Unsafe repair: subtract 1 from every label, by a setting if there is one, or else in the files of all splits.
    """
    yield from _looked_up_from_one(evidence)
    offenders = with_strays(evidence, evidence.readings)
    if not offenders or not evidence.all_read:
        return
    has_switch = any(reading.split.step(DropZero) for reading in evidence.readings)
    if _fits_with_zero_dropped(evidence) if has_switch else _fits_one_lower(evidence):
        yield _one_too_high(evidence, *offenders[0], has_switch)


def screened_out(evidence: Evidence[Setup]) -> list[str]:
    """What each split's loader does about labels that do not fit, where it checks them itself."""
    limit = class_limit(evidence) or 0
    found = ((r.split, r.split.screening and r.split.screening.effect_on(r.census, limit)) for r in evidence.readings)
    return [f"in {split}, {effect}" for split, effect in found if effect]


def _stray_effect(evidence: Evidence[Setup], found: list[tuple[ScannedSplit, list[Id]]]) -> str:
    trained: list[int] = []
    for reading, strays in found:
        if reading.split.role is Role.TRAIN or reading.split.on.extra_class:
            trained += [reading.indices[value] or 0 for value in strays]
    for count in evidence.setup.counts:
        if count.size is not None and (beyond := [index for index in trained if index not in range(count.size)]):
            return count.effect_of(beyond, count.size).text
    return "training runs, and learns these labels wrongly" if trained else "validation scores them wrongly, silently"


def _stray_advice(evidence: Evidence[Setup], reading: ScannedSplit, strays: list[Id]) -> str:
    limit = class_limit(evidence)
    if not evidence.names and not evidence.setup.labels_tell_count:
        return "give the dataset its class names, so that a missing class can be told from a damaged label"
    invented = {mishap.values[0] for mishap in reading.split.mishaps if mishap.cause is Cause.INVENTED}
    if invented.issuperset(strays):
        return 'no mask file holds these values: a transform makes them, so resize masks with the mode "nearest"'
    if all(value in range(limit or 0) for value in strays):
        return "the files' own values would fit, so look at how they are changed on the way to the loss"
    if strays == [limit] and 0 in reading.census.ids and reading.split.masks.zero_switches:
        switch = reading.split.masks.zero_switches[0].address[-1]
        return (
            f"if {limit} is a class, a name is missing (background needs one too); if 0 means unlabelled, set "
            f"{switch}=True; otherwise correct these files"
        )
    place = f" to {evidence.names.setting.key}" if evidence.names and evidence.names.setting.span else ""
    return f"correct these files, or add the name{place} if it is a real class; a wider head would only hide the fault"


def _stray_lines(evidence: Evidence[Setup], found: list[tuple[ScannedSplit, list[Id]]]) -> Iterator[str]:
    for reading, strays in found:
        source = reading.source
        for value in strays[:4]:
            tally, index = reading.census.ids[value], reading.indices[value]
            becomes = "" if index == value else f" becomes {evidence.name_of(index or 0)}"
            amount = counted(tally.count, source.label_noun)
            yield f"{source.id_noun} {value}{becomes}: {amount} in {found_in(tally, source)}"


def _stray_message(evidence: Evidence[Setup], found: list[tuple[ScannedSplit, list[Id]]]) -> str:
    """Where the files' own values would fit, it is what they become that the user needs to hear."""
    limit, first = class_limit(evidence) or 0, evidence.setup.first_index
    pairs = [(value, reading.indices[value]) for reading, strays in found for value in strays]
    if all(index != value and value in range(limit) for value, index in pairs):
        subject = f"become {listed(index for _, index in pairs)}"
    else:
        subject = f"hold {listed(value for value, _ in pairs)}"
    return f"the labels {subject}, outside the {counted(limit - first, 'class')} ({first} to {limit - 1})"


def _is_unnamed_foreground(evidence: Evidence[Setup], found: list[tuple[ScannedSplit, list[Id]]]) -> bool:
    """A single sigmoid output does learn 0 against 1, even if only one of the two has a name."""
    main = evidence.setup.main_count
    return bool(main and main.single_output_is_binary and evidence.names) and all(strays == [1] for _, strays in found)


@rule(Stage.IDS, needs=Trust.NAMES | Trust.IDS)
def stray_label(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A label is neither a class nor the ignore value.

    In training it usually stops the loss; in validation it is silently scored as wrong. A value that does not fit the
    type that labels are cast to, such as 257 or 1.7 for a byte, silently becomes some other class.

    Only you know what was meant, so there is no repair, and no head is resized while a stray remains.
    """
    is_explained = Trust.COVERAGE not in evidence.trusted  # a split that declares more classes has been reported
    found = with_strays(evidence, (reading for reading in evidence.readings if not (is_explained and reading.declared)))
    if not found:
        return
    (reading, strays), is_binary = found[0], _is_unnamed_foreground(evidence, found)
    effect = "training runs, but the scores mix both classes" if is_binary else _stray_effect(evidence, found)
    yield Finding(
        "warning" if is_binary else "error",
        _stray_message(evidence, found),
        [
            *dict.fromkeys(_stray_lines(evidence, found)),
            *(screened_out(evidence) or [effect]),
            _stray_advice(evidence, reading, strays),
        ],
        [place.locate() for place in reading.tally(strays).places],
        spoils=Trust.COVERAGE,
    )
