"""Splits in which one index means different classes."""

from __future__ import annotations

from collections.abc import Iterator

from ..changes import Assign, Repair
from ..evidence import Evidence, Stage, rule
from ..findings import Finding, Trust
from ..numbering import CategoryPosition, Lookup, NamePosition
from ..space import Names, Role, Setup, Split
from ..workspace.location import Location, display_path
from ..workspace.wording import counted, quoted
from .categories import category_files, rewrite_file
from .names import reference_reading
from .spelling import folded
from .split_categories import conformed, own_lists_differ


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


@rule(Stage.SPLITS, needs=Trust.NAMES | Trust.SPLITS)
def split_names_differ(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """Two splits declare different class lists, so one index means different classes.

    Between training sets, the classes are mixed up in the model. Between training and validation, right predictions
    are scored as wrong. For a test set, which training does not open, it is a warning.

    Repair, where the labels carry names: give the split the training set's list. It is a guess between training sets.
    """
    names = evidence.names
    for split in evidence.setup.splits:
        if names is None or split.names is None:
            continue
        ours, theirs = list(names.values), list(split.names.values)
        same = ours == theirs or list(map(folded, ours)) == list(map(folded, theirs))
        if same or (split.step(CategoryPosition) and set(ours) == set(theirs)):
            continue
        repairs = _copy_names(names, split)
        only_renamed = (
            not repairs
            and len(ours) == len(theirs)
            and all(a == b or b not in ours for a, b in zip(ours, theirs, strict=True))
        )
        harmless = only_renamed or split.role is Role.TEST
        yield Finding(
            "warning" if harmless else "error",
            f"{split} has other classes than the training set"
            + ("" if len(ours) == len(theirs) else f": {len(theirs)}, not {len(ours)}"),
            [
                _difference(ours, theirs),
                "the model learns them as one class"
                if split.role is Role.TRAIN
                else "right predictions are scored under the wrong class",
                *([] if repairs else ["give all splits the same names, in the same order"]),
            ],
            [*split.names.setting.locate(), *names.setting.locate()],
            repairs,
            subject=split.key,
            spoils=Trust.NAMES if split.role is Role.TRAIN and not harmless else Trust.NOTHING,
        )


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
    wanted = {category.name: category for reading in (reference, *peers) for category in reversed(reading.kept)}
    order = [category.name for category in reference.kept]
    if order == [name for name in names if name in order]:
        order = [name for name in names if name in wanted]  # a name that only other files have keeps its place
    for reading in peers:
        theirs = [category.name for category in reading.kept]
        is_prefix = theirs == order[: len(theirs)]
        if theirs[: len(order)] == order or (is_prefix and not reading.split.gap_crash):
            continue
        path, lacking = display_path(reading.source.where), [name for name in order if name not in theirs]
        effect = (
            "training runs, and learns two classes under one index"
            if reading.split.role is Role.TRAIN
            else "training and validation run, but right predictions are scored as other classes"
        )
        if reading is reference:
            effect = "training runs, but the classes after the gap are learnt under the wrong names"
        details = [] if is_prefix else [_difference(order, theirs), effect]
        details += [reading.split.gap_crash] if lacking and reading.split.gap_crash else []
        other = "the other files" if reading is reference else display_path(reference.source.where)
        fault = (
            f"lacks {counted(len(lacking), 'category')} of {other}: {quoted(lacking)}"
            if lacking
            else f"lists the categories in another order than {other}"
        )
        title = "add and order the categories" if lacking else "reorder the categories"
        yield Finding(
            "error",
            f"{path} {fault}",
            details,
            [Location(path)],
            rewrite_file(evidence, reading, title, conformed(reading, [wanted[name] for name in order])),
            subject=path,
        )
