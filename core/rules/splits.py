"""Splits in which one index means different classes."""

from __future__ import annotations

from collections.abc import Iterator

from ..census import Category
from ..changes import Assign, Repair
from ..evidence import Evidence, ScannedSplit, Stage, rule
from ..findings import Finding, Trust
from ..numbering import CategoryPosition, Lookup, NamePosition
from ..space import Names, Role, Setup, Split
from ..workspace.location import Location, display_path
from ..workspace.wording import counted, quoted
from .categories import category_files, rewrite_file
from .names import reference_reading
from .spelling import folded
from .split_categories import conformed, mixed_up, own_lists_differ


def _difference(ours: list[str], theirs: list[str]) -> str:
    for index, (first, second) in enumerate(zip(ours, theirs, strict=False)):
        if first != second:
            return f"index {index} is {second!r} here, but {first!r} in the other"
    shared = min(len(ours), len(theirs))
    return f"only {'training' if ours[shared:] else 'this split'} has {quoted(ours[shared:] or theirs[shared:])}"


def _copy_names(names: Names, split: Split) -> list[Repair]:
    """Only where labels are picked by name do they follow a new list."""
    if (
        split.names is None
        or not split.names.repairable
        or names.from_labels
        or names.setting.outside
        or not (split.step(NamePosition) or split.step(CategoryPosition) or split.step(Lookup))
    ):
        return []
    change = Assign(split.names.setting.address, names.values)
    return [Repair(f"give {split.key} the training set's names", (change,), is_guess=split.role is Role.TRAIN)]


def _are_same_classes(split: Split, ours: list[str], theirs: list[str]) -> bool:
    """Where a file's categories decide the indices, the list's order is another rule's matter."""
    if ours == theirs or list(map(folded, ours)) == list(map(folded, theirs)):
        return True
    return bool(split.step(CategoryPosition)) and set(ours) == set(theirs)


def _is_only_renamed(ours: list[str], theirs: list[str]) -> bool:
    known = set(ours)
    return len(ours) == len(theirs) and all(a == b or b not in known for a, b in zip(ours, theirs, strict=True))


def _other_classes(names: Names, split: Split, split_names: Names) -> Finding:
    ours, theirs, repairs = list(names.values), list(split_names.values), _copy_names(names, split)
    harmless = split.role is Role.TEST or (not repairs and _is_only_renamed(ours, theirs))
    is_trained = split.role is Role.TRAIN
    return Finding(
        "warning" if harmless else "error",
        f"{split} has other classes than the training set"
        + ("" if len(ours) == len(theirs) else f": {len(theirs)}, not {len(ours)}"),
        [
            _difference(ours, theirs),
            "the model learns them as one class"
            if is_trained
            else "right predictions are scored under the wrong class",
            *([] if repairs else ["give all splits the same names, in the same order"]),
        ],
        [*split_names.setting.locate(), *names.setting.locate()],
        repairs,
        subject=split.key,
        spoils=Trust.NAMES if is_trained and not harmless else Trust.NOTHING,
    )


@rule(Stage.SPLITS, needs=Trust.NAMES | Trust.SPLITS)
def split_names_differ(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """Two splits declare different class lists, so one index means different classes.

    Between training sets, the classes are mixed up in the model. Between training and validation, right predictions
    are scored as wrong. For a test set, which training does not open, it is a warning.

    Repair, where the labels carry names: give the split the training set's list. It is a guess between training sets.
    """
    names = evidence.names
    for split in evidence.setup.splits:
        if names and split.names and not _are_same_classes(split, list(names.values), list(split.names.values)):
            yield _other_classes(names, split, split.names)


def _wanted_categories(reference: ScannedSplit, peers: list[ScannedSplit], names: tuple[str, ...]) -> list[Category]:
    """The categories that every file should have, in the reference's order."""
    by_name = {category.name: category for reading in (reference, *peers) for category in reversed(reading.kept)}
    order = [category.name for category in reference.kept]
    known = set(order)
    if order == [name for name in names if name in known]:
        order = [name for name in names if name in by_name]  # a name that only other files have keeps its place
    return [by_name[name] for name in order]


def _renumbered_file(
    evidence: Evidence[Setup], reading: ScannedSplit, reference: ScannedSplit, wanted: list[Category]
) -> Finding | None:
    order, theirs = ([category.name for category in categories] for categories in (wanted, reading.kept))
    on_missing, is_prefix = reading.split.on.missing_class, theirs == order[: len(theirs)]
    if theirs[: len(order)] == order or (is_prefix and not on_missing):
        return None
    other, effect = display_path(reference.source.where), mixed_up(reading.split)
    if reading is reference:
        other, effect = (
            "the other files",
            "training runs, but the classes after the gap are learnt under the wrong names",
        )
    details = [] if is_prefix else [_difference(order, theirs), effect]
    fault, title = f"lists the categories in another order than {other}", "reorder the categories"
    present = set(theirs)
    if lacking := [name for name in order if name not in present]:
        fault = f"lacks {counted(len(lacking), 'category')} of {other}: {quoted(lacking)}"
        title = "add and order the categories"
        details += [on_missing.text] if on_missing else []
    path, repairs = (
        display_path(reading.source.where),
        rewrite_file(evidence, reading, title, conformed(reading, wanted)),
    )
    return Finding("error", f"{path} {fault}", details, [Location(path)], repairs, subject=path)


@rule(Stage.SPLITS, needs=Trust.NAMES | Trust.SPLITS)
def split_categories_differ(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """Two annotation files number the classes differently.

    Each file is numbered on its own, so one that orders its categories differently, or lacks one, gives the same
    index another meaning. Training and validation run, and the score is near zero or the classes are mixed up.

    Unsafe repair, for COCO files: give the odd file the training file's categories. Each annotation keeps its name.
    """
    yield from own_lists_differ(evidence)
    reference = reference_reading(evidence)
    if reference is None or reference.split.names is None:
        return
    names = reference.split.names.values
    peers = [r for r in category_files(evidence) if r.split.names and set(r.split.names.values) == set(names)]
    wanted = _wanted_categories(reference, peers, names)
    for reading in peers:
        if finding := _renumbered_file(evidence, reading, reference, wanted):
            yield finding
