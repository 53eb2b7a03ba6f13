"""Edits a set-up's names, counts, palette and class weights to follow a remap, and checks that they then do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import repeat

from ..changes import Assign
from ..check.examine import Examination, Examiner, Project
from ..check.pictures import pictures_unread
from ..space import CannotEdit, Names, Role, Setting, Setup
from ..values import items_of, pairs_of
from ..workspace.files import Files
from ..workspace.location import Refusal
from .class_lists import spare_colours
from .class_map import ClassMap
from .values import alongside, names_in, reshaped


def obstacle(examination: Examination) -> str | None:
    """Why a set-up's labels cannot be remapped through it. Missing pictures do not matter."""
    setup = examination.setup
    without_pictures = list(pictures_unread(setup, examination.censuses.get))
    gaps = [note.message for note in setup.unread if note.matters and note not in without_pictures]
    gaps += [problem.text for problem in examination.problems]
    if setup.others:
        return "it has more than one list of classes"
    if not setup.splits or not all(split.source for split in setup.splits if split.role is not Role.TEST):
        return gaps[0] if gaps else "adapt cannot tell how it loads its labels"
    return gaps[0] if gaps else "its own code relies on the ids as they are" if setup.ids_are_pinned else None


def _new_names(old: Sequence[str], classes: ClassMap) -> list[str]:
    """A background that the list has beside the dataset's classes keeps its end of the list."""
    ours = [at for at, name in enumerate(old) if name in classes.names] or [len(old)]
    return [*old[: ours[0]], *classes.applied(old), *old[ours[-1] + 1 :]]


def _of_names(names: Names, classes: ClassMap) -> Iterator[tuple[Setting, object]]:
    written, new = names_in(names.setting.value) or list(names.values), _new_names(names.values, classes)
    if not names.from_labels and _new_names(written, classes) != written:
        pairs = pairs_of(names.setting.value) or {}
        start = min((number for pair in pairs.items() for number in pair if type(number) is int), default=0)
        yield names.setting, reshaped(names.setting.value or (), _new_names(written, classes), start)
    if names.size:
        yield names.size, len(new)
    palette = items_of(names.palette.value) if names.palette and not names.stock else None
    if names.palette and palette and len(palette) >= len(names.values) and names.palette.written:
        fresh = spare_colours({tuple(items_of(colour) or ()) for colour in palette})
        like_first = (colour if isinstance(palette[0], tuple) else list(colour) for colour in fresh)
        yield names.palette, alongside(palette, names.values, new, classes, like_first)


def _wanted(setup: Setup, names: Names, classes: ClassMap) -> Iterator[tuple[Setting, object]]:
    new = _new_names(names.values, classes)
    for own in [split.names for split in setup.splits if split.names]:
        yield from _of_names(own, classes)
    for count in setup.counts if len(new) != len(names.values) else ():
        is_one_output = count.single_output_is_binary and count.size == 1 and len(new) <= 2
        follows_names = count.setting.span is not None and count.setting.span is names.setting.span
        if count.covers == "all" and not is_one_output and not follows_names:
            yield count.setting, len(new)
    for weights in setup.weights:
        if values := items_of(weights.setting.value):
            yield weights.setting, alongside(values, names.values, new, classes, repeat(1.0))


def _changes(examination: Examination, classes: ClassMap) -> list[tuple[Setting, Assign]]:
    setup, names = examination.setup, examination.evidence[0].names
    wanted = {setting.address: (setting, value) for setting, value in _wanted(setup, names, classes)} if names else {}
    return [
        (setting, replace(setting.assign(value), counts_background=bool(setup.first_index)))
        for setting, value in wanted.values()
        if (items_of(value) or value) != (items_of(setting.value) or setting.value)
    ]


def _to_do(setting: Setting, change: Assign, reason: object) -> str:
    place = f" in {setting.locate()[0]}" if setting.locate() else ""
    return f"set {setting.key}{place} to {change.value!r} yourself; it was not edited, because {reason}"


def edited(examination: Examination, files: Files, classes: ClassMap) -> tuple[Files, list[str]]:
    """The files with the set-up's settings changed, and what is left for the user to change."""
    changes, editor, left = _changes(examination, classes), examination.setup.editor, list[str]()
    try:
        return editor.edit(files, [change for _, change in changes]) if changes else files, []
    except (CannotEdit, Refusal):
        done: list[Assign] = []
    result = files
    for setting, change in changes:  # then as many as can be made together
        try:
            result = editor.edit(files, [*done, change])
            done.append(change)
        except (CannotEdit, Refusal) as reason:
            left.append(_to_do(setting, change, reason))
    return result, left


def _trained(examination: Examination) -> Iterator[tuple[str, int]]:
    """How many labels reach the loss under each name."""
    evidence = examination.evidence[0]
    for reading in evidence.readings:
        for raw, index in reading.indices.items():
            if index is not None and index in evidence.roster.names:
                yield evidence.roster.names[index], reading.census.ids[raw].count


def refuse_misreading(examiner: Examiner, before: Examination, project: Project, classes: ClassMap) -> None:
    """Read a sound set-up as it would be. Each class must then have the labels that were meant for it."""
    if any(finding.severity == "error" and finding.spoils for finding in before.faults):
        return
    lacking: Counter[str | None] = Counter()
    for name, count in _trained(before):
        lacking[classes.names.get(name)] += count
    for name, count in _trained(examiner.examine(project)):
        lacking[name] -= count
    if lost := next(filter(None, +lacking), None):
        raise Refusal(
            f"{examiner.request.target} would not read the new labels of {lost!r} as that class; nothing was changed\n"
            "name the dataset's folder instead, and then change the config or script yourself"
        )
