"""Names for a class space whose labels bring none of their own."""

from __future__ import annotations

from dataclasses import replace

from ....core.adapter import Request
from ....core.census import class_name
from ....core.interpreter.script_config import ScriptConfig
from ....core.numbering import indices
from ....core.rules.ignore import USUAL_VOID
from ....core.space import Names, Role, Setting, Setup, Split
from ....core.values import Unknown
from ..labels.routes import Route
from ..labels.selection import SelectedColumn
from ..loaders.class_lists import ClassList
from .conventions import Family
from .libraries.losses import LossCall

_MAX_NAMED = 1_000_000


def used_indices(request: Request, setup: Setup) -> set[int] | None:
    """The indices that reach the loss. None unless the training labels were read."""
    used: set[int] = set()
    for split in setup.splits:
        census = request.census(split.source) if split.source else None
        if census and census.read:
            used.update(index for index in indices(split.steps, census).values() if index is not None)
        elif split.role is Role.TRAIN:
            return None
    ignored = [count.ignore.value for count in setup.counts if count.ignore]
    return {index for index in used if index not in ignored}


def name_training(setup: Setup, names: Names) -> None:
    """Give these names to every training split."""
    setup.splits = [replace(split, names=names) if split.role is Role.TRAIN else split for split in setup.splits]


def _is_nameless(request: Request, split: Split) -> bool:
    census = request.census(split.source) if split.source else None
    return split.names is None and not (census and census.categories)


def are_nameless(request: Request, setup: Setup) -> bool:
    """Whether neither the training labels nor a list name the classes so far."""
    return all(_is_nameless(request, split) for split in setup.with_role(Role.TRAIN))


def may_change_classes(route: Route | Unknown) -> bool:
    """Whether the script may merge classes, or leave some out."""
    if not isinstance(route, Route):
        return False
    return any(op.shift is None for op in route.ops) or isinstance(route.source, SelectedColumn)


def _readings(setup: Setup, use: LossCall, written: ClassList) -> list[tuple[str, ...]]:
    return written.readings(bool(setup.first_index), use.per_pixel or isinstance(use.kind, Family))


def _cast_doubt_on_counts(setup: Setup, readings: list[tuple[str, ...]]) -> None:
    """Without labels, nothing shows which reading of the list is right."""
    lengths = " or ".join(str(length) for length in sorted({len(names) for names in readings}))
    doubt = f"the count is {lengths}, depending on whether the labels have a background or void that it counts"
    obstacle = doubt if len(readings) > 1 else None
    setup.counts = [
        replace(count, shrinking_is_guess=True, fixed_because=count.fixed_because or obstacle) for count in setup.counts
    ]


def _best_reading(setup: Setup, use: LossCall, written: ClassList, used: set[int] | None) -> tuple[str, ...] | None:
    readings = _readings(setup, use, written)
    fitting = [names for names in readings if set(range(len(names))).issuperset(used or ())]
    if exact := [names for names in fitting if len(names) == setup.num_classes]:
        return exact[0]
    if fitting and used is None:
        _cast_doubt_on_counts(setup, readings)
    elif len(readings) > 1 or use.kind == "binary":
        return None  # the labels tell more
    return next(iter(fitting), None)


def name_by_list(request: Request, config: ScriptConfig, setup: Setup, use: LossCall, written: ClassList) -> None:
    """Name the classes by the dataset's list.

    The list may leave out a background, or hold a void label, so any count that it can explain is right.
    """
    used = used_indices(request, setup)
    if not are_nameless(request, setup) or may_change_classes(use.route) or (use.kind == "binary" and used is None):
        return
    if used is None and all(len(names) < 2 for names in _readings(setup, use, written)):
        return  # without labels, a single name may well be something else, such as the object whose parts are learnt
    if (values := _best_reading(setup, use, written, used)) is not None:
        name_training(setup, Names(values, config.put((written.key,), written.entry), repairable=False))


def name_by_counted_list(
    request: Request, config: ScriptConfig, setup: Setup, use: LossCall, written: ClassList
) -> None:
    """Name the classes by the head's own list, so that a label past it asks for a name, and not a wider head."""
    used = used_indices(request, setup)
    if not used or not are_nameless(request, setup):
        return
    readings = _readings(setup, use, written)
    values = next((names for names in readings if len(names) == setup.num_classes), None)
    if values and max(used - {USUAL_VOID}, default=0) >= max(map(len, readings)):
        name_training(setup, Names(values, config.put((written.key,), written.entry), repairable=False))


def name_by_head(request: Request, setup: Setup) -> None:
    """Name the classes by their numbers, as many as the main head has, if a label is beyond some other count."""
    size, used = setup.num_classes, used_indices(request, setup)
    if size is None or not used or not are_nameless(request, setup):
        return
    if max(used) < size <= _MAX_NAMED and any(
        count.size is not None and count.size <= max(used) for count in setup.counts
    ):
        values = tuple(class_name(index) for index in range(size))
        name_training(setup, Names(values, Setting(("the labels",), values), repairable=False, from_labels=True))
