"""Splits whose files each declare their own classes, and do not agree."""

from __future__ import annotations

from collections.abc import Iterator

from ..census import Category, Id
from ..changes import Repair
from ..evidence import Evidence, ScannedSplit
from ..findings import Finding, Severity, Trust
from ..numbering import CategoryPosition
from ..readers.coco import CocoFile
from ..readers.coco_rewrites import with_id
from ..space import Role, Setup
from ..workspace.location import Location, display_path
from ..workspace.wording import quoted
from .categories import rewrite_file
from .spelling import folded


def conformed(reading: ScannedSplit, wanted: list[Category]) -> list[Category]:
    """The file's categories with those of `wanted` in that order. What it lacks is added under a free id."""
    own = {category.name: category for category in reading.kept}
    taken: set[Id] = {category.id for category in reading.census.categories} | reading.census.ids.keys()
    ordered: list[Category] = []
    for category in wanted:
        if category.name not in own:
            free = 1 + max((value for value in taken if isinstance(value, int)), default=0)
            own[category.name] = with_id(category, free if category.id in taken else category.id)
            taken.add(own[category.name].id)
        ordered.append(own.pop(category.name))
    queue = iter([*ordered, *own.values()])
    return [next(queue) if category in reading.kept else category for category in reading.census.categories] + list(
        queue
    )


def _same_categories(evidence: Evidence[Setup], reading: ScannedSplit, reference: ScannedSplit) -> list[Repair]:
    """Only if the file uses no class that the training file lacks, since nothing may be renamed or lost."""
    ours, theirs = reference.census.categories, reading.census.categories
    in_use_last = sorted(ours, key=lambda category: category.id in reference.census.ids)
    ids: dict[str, Id] = {category.name: category.id for category in in_use_last}
    mapping: dict[Id, Id] = {category.id: ids[category.name] for category in theirs if category.name in ids}
    if not isinstance(reading.source, CocoFile) or not reading.census.ids.keys() <= mapping.keys():
        return []
    title = f"use the categories of {display_path(reference.source.names_in)}"
    step = reading.split.step(CategoryPosition)
    if step and not step.sort_by_id and len(ids) == len(ours) and len(mapping) == len(theirs):
        return rewrite_file(evidence, reading, title, conformed(reading, list(ours)))
    own = {mapping[category.id]: category for category in theirs if category.id in mapping}  # with their other fields
    listed = [with_id(own[c.id], c.id) if c.id in own and own[c.id].name == c.name else c for c in ours]
    return rewrite_file(evidence, reading, title, listed, {old: new for old, new in mapping.items() if old != new})


def _harm(reading: ScannedSplit, reference: ScannedSplit) -> tuple[Severity, list[str]] | None:
    split, other = reading.split, display_path(reference.source.names_in)
    ours = {index: category.name for index, category in reference.declared.items()}
    theirs = {index: category.name for index, category in reading.declared.items()}
    known, used = set(map(folded, ours.values())), set(reading.indices.values())
    odd = [index for index, name in sorted(theirs.items()) if folded(ours.get(index, "")) != folded(name)]
    # A metric that turns predictions back into this file's ids is misled even by a class without labels here.
    odd = [index for index in odd if index in used or (split.gap_crash and index in ours)]
    clashes = [f"index {i} is {theirs[i]!r} here, but {ours[i]!r} in {other}" for i in odd if i in ours][:2]
    is_moved = any(folded(theirs[index]) in known for index in odd)
    if split.differ_crash and ours != theirs:
        return "error", [*clashes, split.differ_crash]
    if is_moved or (clashes and len(ours) != len(theirs)):
        effect = "training and validation run, but right predictions are scored as other classes"
        effect = "training runs, and learns two classes under one index" if split.role is Role.TRAIN else effect
        is_beyond = split.extra_crash and any(index not in ours for index in odd)
        return "error", [*clashes, split.extra_crash if is_beyond and split.extra_crash else effect]
    if split.gap_crash and max(ours) > max(theirs):
        return "error", [split.gap_crash]
    if clashes:
        return "warning", [*clashes, "training runs, and takes the two for one class"]
    if odd:
        return "error" if split.extra_crash else "warning", [split.extra_crash or "the model can never predict it"]
    return None


def own_lists_differ(evidence: Evidence[Setup]) -> Iterator[Finding]:
    reference = evidence.naming
    peers = {reading.source: reading for reading in reversed(evidence.readings) if reading.declared}
    for reading in reversed(peers.values()):
        if reference is None or reading.split.names or not (harm := _harm(reading, reference)):
            continue
        path, other = display_path(reading.source.names_in), display_path(reference.source.names_in)
        ours, theirs = ([category.name for category in own.declared.values()] for own in (reference, reading))
        lacking, extra = [name for name in ours if name not in theirs], [name for name in theirs if name not in ours]
        faults = [f"has {quoted(extra)}, which {other} lacks"] * bool(extra)
        faults += [f"lacks {quoted(lacking)}" + ("" if extra else f", which {other} has")] * bool(lacking)
        repairs = _same_categories(evidence, reading, reference)
        yield Finding(
            harm[0],
            f"{path} {', and '.join(faults) or f'numbers the classes in another order than {other}'}",
            [*harm[1], *([] if repairs else ["give every split the same classes"])],
            [Location(path)],
            repairs,
            subject=path,
            spoils=Trust.COVERAGE if extra and harm[0] == "error" else Trust.NOTHING,
        )
