"""Splits whose files each declare their own classes, and do not agree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..census import Category, Id
from ..changes import Repair
from ..evidence import Evidence, ScannedSplit
from ..findings import Finding, Severity, Trust
from ..numbering import CategoryPosition
from ..readers.coco import CocoFile
from ..readers.coco_rewrites import with_id
from ..roster import NameList
from ..space import Role, Setup, Split
from ..workspace.location import Location, display_path
from ..workspace.wording import quoted
from .categories import rewrite_file
from .spelling import folded


def conformed(reading: ScannedSplit, wanted: list[Category]) -> list[Category]:
    """The file's categories with those of `wanted` in that order. What it lacks is added under a free id."""
    by_name = {category.name: category for category in reading.kept}
    taken: set[Id] = {category.id for category in reading.census.categories} | reading.census.ids.keys()
    ordered: list[Category] = []
    highest = max((value for value in taken if isinstance(value, int)), default=0)
    for category in wanted:
        if category.name not in by_name:
            new_id = highest + 1 if category.id in taken else category.id
            by_name[category.name] = with_id(category, new_id)
            taken.add(new_id)
            highest = max(highest, new_id) if isinstance(new_id, int) else highest
        ordered.append(by_name.pop(category.name))
    queue, kept = iter([*ordered, *by_name.values()]), set(reading.kept)
    return [*(next(queue) if category in kept else category for category in reading.census.categories), *queue]


def _ids_by_name(reading: ScannedSplit) -> dict[str, Id]:
    """Of two categories with one name, the one that is in use counts."""
    in_use_last = sorted(reading.census.categories, key=lambda category: category.id in reading.census.ids)
    return {category.name: category.id for category in in_use_last}


def _with_their_fields(ours: Sequence[Category], theirs: Sequence[Category], mapping: dict[Id, Id]) -> list[Category]:
    """Our categories, each written as their file has it, if it has one of that name."""
    kept = {(mapping[category.id], category.name): category for category in theirs if category.id in mapping}
    return [with_id(kept[c.id, c.name], c.id) if (c.id, c.name) in kept else c for c in ours]


def _same_categories(evidence: Evidence[Setup], reading: ScannedSplit, reference: ScannedSplit) -> list[Repair]:
    """The repair that gives a file the training file's categories. There is none if a class would be lost."""
    ours, theirs, ids = reference.census.categories, reading.census.categories, _ids_by_name(reference)
    mapping: dict[Id, Id] = {category.id: ids[category.name] for category in theirs if category.name in ids}
    if not isinstance(reading.source, CocoFile) or not reading.census.ids.keys() <= mapping.keys():
        return []
    title = f"use the categories of {display_path(reference.source.names_in)}"
    step = reading.split.step(CategoryPosition)
    is_one_to_one = len(ids) == len(ours) and len(mapping) == len(theirs)
    if step and not step.sort_by_id and is_one_to_one:
        return rewrite_file(evidence, reading, title, conformed(reading, list(ours)))
    moved = {old: new for old, new in mapping.items() if old != new}
    return rewrite_file(evidence, reading, title, _with_their_fields(ours, theirs, mapping), moved)


def _odd_indices(reading: ScannedSplit, ours: dict[int, str], theirs: dict[int, str]) -> list[int]:
    """The indices that matter to this split, and that its file names otherwise than the training file."""
    used = set(reading.indices.values())
    if reading.split.on.missing_class:  # a metric that turns predictions back into ids is misled by unused ones too
        used |= ours.keys()
    return [i for i, name in sorted(theirs.items()) if i in used and folded(ours.get(i, "")) != folded(name)]


def mixed_up(split: Split) -> str:
    """What happens when a split gives an index another meaning than the training set does."""
    if split.role is Role.TRAIN:
        return "training runs, and learns two classes under one index"
    return "training and validation run, but right predictions are scored as other classes"


def _names_by_index(reading: ScannedSplit) -> dict[int, str]:
    return {index: category.name for index, category in reading.declared.items()}


def _grave_harm(split: Split, ours: dict[int, str], theirs: dict[int, str], odd: list[int]) -> str | None:
    """The effect, if the difference stops the run or mixes classes up."""
    if split.on.other_names and ours != theirs:
        return split.on.other_names.text
    known = set(map(folded, ours.values()))
    is_moved = any(folded(theirs[index]) in known for index in odd)
    if not is_moved and (len(ours) == len(theirs) or ours.keys().isdisjoint(odd)):
        return None
    return split.on.extra_class.text if split.on.extra_class and set(odd) - ours.keys() else mixed_up(split)


def _harm(reading: ScannedSplit, reference: ScannedSplit) -> tuple[Severity, list[str]] | None:
    on, other = reading.split.on, display_path(reference.source.names_in)
    ours, theirs = _names_by_index(reference), _names_by_index(reading)
    odd = _odd_indices(reading, ours, theirs)
    clashes = [f"index {i} is {theirs[i]!r} here, but {ours[i]!r} in {other}" for i in odd if i in ours][:2]
    if effect := _grave_harm(reading.split, ours, theirs, odd):
        return "error", [*clashes, effect]
    if on.missing_class and max(ours) > max(theirs):
        return "error", [on.missing_class.text]
    if clashes:
        return "warning", [*clashes, "training runs, and takes the two for one class"]
    if odd:
        return ("error", [on.extra_class.text]) if on.extra_class else ("warning", ["the model can never predict it"])
    return None


def _difference(other: str, lacking: list[str], extra: list[str]) -> str:
    if extra:
        return f"has {quoted(extra)}, which {other} lacks" + (f", and lacks {quoted(lacking)}" if lacking else "")
    if lacking:
        return f"lacks {quoted(lacking)}, which {other} has"
    return f"numbers the classes in another order than {other}"


def _compared(evidence: Evidence[Setup], reading: ScannedSplit, reference: ScannedSplit) -> Finding | None:
    if not (harm := _harm(reading, reference)):
        return None
    (severity, details), path = harm, display_path(reading.source.names_in)
    ours, theirs = (NameList(_names_by_index(own).values()) for own in (reference, reading))
    lacking, extra = [name for name in ours if name not in theirs], [name for name in theirs if name not in ours]
    repairs = _same_categories(evidence, reading, reference)
    return Finding(
        severity,
        f"{path} {_difference(display_path(reference.source.names_in), lacking, extra)}",
        details if repairs else [*details, "give every split the same classes"],
        [Location(path)],
        repairs,
        subject=path,
        spoils=Trust.COVERAGE if extra and severity == "error" else Trust.NOTHING,
    )


def own_lists_differ(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The findings for files that name their own classes, where no list of the user's does."""
    if evidence.naming is None:
        return
    peers = {reading.source: reading for reading in reversed(evidence.readings) if reading.declared}
    for reading in reversed(peers.values()):
        if not reading.split.names and (finding := _compared(evidence, reading, evidence.naming)):
            yield finding
