"""Names for a class space whose labels bring none of their own."""

from __future__ import annotations

from dataclasses import replace

from ...core.adapter import Request
from ...core.census import class_name
from ...core.interpreter.script_config import ScriptConfig
from ...core.numbering import indices
from ...core.rules.ignore import USUAL_VOID
from ...core.space import Names, Role, Setting, Setup, Split
from .labels.routes import Route
from .labels.selection import SelectedColumn
from .libraries.class_lists import ClassList
from .libraries.losses import LossCall
from .libraries.zoo import Family

_MAX_NAMED = 1_000_000


def _used_indices(request: Request, setup: Setup) -> set[int] | None:
    """None unless the training labels were read."""
    used: set[int] = set()
    for split in setup.splits:
        census = request.census(split.source) if split.source else None
        if census and census.read:
            used.update(index for index in indices(split.steps, census).values() if index is not None)
        elif split.role is Role.TRAIN:
            return None
    ignored = [count.ignore.value for count in setup.counts if count.ignore]
    return {index for index in used if index not in ignored}


def _name_training(setup: Setup, names: Names) -> None:
    setup.splits = [replace(own, names=names) if own.role is Role.TRAIN else own for own in setup.splits]


def _is_nameless(request: Request, split: Split) -> bool:
    census = request.census(split.source) if split.source else None
    return split.names is None and not (census and census.categories)


def name_by_list(request: Request, config: ScriptConfig, setup: Setup, use: LossCall, written: ClassList) -> None:
    """The list may leave out a background, or hold a void label, so any count that it can explain is right."""
    size, used = setup.num_classes, _used_indices(request, setup)
    if not all(_is_nameless(request, own) for own in setup.with_role(Role.TRAIN)):
        return
    route = use.route
    if isinstance(route, Route) and (
        any(op.shift is None for op in route.ops) or isinstance(route.source, SelectedColumn)
    ):
        return  # classes may be merged or left out
    if use.kind == "binary" and used is None:
        return
    may_have_background = use.per_pixel or isinstance(use.kind, Family)
    readings = written.readings(bool(setup.first_index), may_have_background)
    fitting = [names for names in readings if used is None or used <= set(range(len(names)))]
    values = next((names for names in fitting if len(names) == size), None)
    if values is None and (not fitting or (used is not None and (len(readings) > 1 or use.kind == "binary"))):
        return  # the labels tell more
    if values is None and used is None:
        lengths = " or ".join(str(length) for length in sorted({len(names) for names in readings}))
        doubt = f"the count is {lengths}, depending on whether the labels have a background or void that it counts"
        obstacle = doubt if len(readings) > 1 else None
        setup.counts = [
            replace(own, shrinking_is_guess=True, fixed_because=own.fixed_because or obstacle) for own in setup.counts
        ]
    _name_training(setup, Names(values or fitting[0], config.put((written.key,), written.entry), repairable=False))


def name_by_counted_list(
    request: Request, config: ScriptConfig, setup: Setup, use: LossCall, written: ClassList
) -> None:
    """A label that the head's own list cannot explain needs a name or a correction, and not a wider head."""
    used = _used_indices(request, setup)
    if not used or not all(_is_nameless(request, own) for own in setup.with_role(Role.TRAIN)):
        return
    readings = written.readings(bool(setup.first_index), use.per_pixel or isinstance(use.kind, Family))
    values = next((names for names in readings if len(names) == setup.num_classes), None)
    if values and max(used - {USUAL_VOID}, default=0) >= max(map(len, readings)):
        _name_training(setup, Names(values, config.put((written.key,), written.entry), repairable=False))


def name_by_head(request: Request, setup: Setup) -> None:
    """Without names the main head says how many classes there are, if a label is beyond some other count."""
    size, used = setup.num_classes, _used_indices(request, setup)
    if size is None or not used or not all(_is_nameless(request, own) for own in setup.with_role(Role.TRAIN)):
        return
    if max(used) < size <= _MAX_NAMED and any(
        count.size is not None and count.size <= max(used) for count in setup.counts
    ):
        values = tuple(class_name(index) for index in range(size))
        _name_training(setup, Names(values, Setting(("the labels",), values), repairable=False, from_labels=True))
