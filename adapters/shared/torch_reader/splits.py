"""From the routes that labels take through the script to the steps of a Split."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ....core.adapter import Request
from ....core.census import Census, Id
from ....core.effects import SplitEffects, crash
from ....core.interpreter.script_config import ScriptConfig
from ....core.numbering import NamePosition
from ....core.python.syntax import operand_before_literal
from ....core.space import LabelExpression, Names, Setting, Split
from ....core.values import Entry, Seq, Value
from ....core.workspace.location import display_path
from ..heads import TARGET_OUT_OF_BOUNDS_IN_VALIDATION
from ..labels.cells import is_missing
from ..labels.lookups import names_of
from ..labels.routes import CONVERSION_ERRORS, Op, Route, Skipped
from ..labels.steps import converted, step_for, total_shift
from .conventions import MISSING_LABEL
from .feeds import LoaderLabels
from .libraries.torchvision_datasets import WellKnown


class Failure(NamedTuple):
    """Ids on which the script's own code would raise."""

    split: Split
    ids: list[Id]
    error: Exception
    op: Op | None
    """The step that is most likely at fault."""


def _expression(config: ScriptConfig, route: Route) -> LabelExpression | None:
    """Where a repair can add a number to every label, if that is in the user's own code."""
    site = route.site
    if site is None or not config.is_own(site):
        return None
    last = next((op for op in reversed(route.ops) if op.span is site), None)
    if last and (operand := operand_before_literal(site)):
        return LabelExpression(site, last.shift, operand.text)
    return LabelExpression(site)


def _is_skipped(route: Route, raw: Id) -> bool:
    try:
        route.value_of(raw)
    except Skipped:
        return True
    except CONVERSION_ERRORS:
        pass
    return False


def _sole_table(route: Route) -> tuple[Value, dict[str, int]] | None:
    """The one list or dict that the labels are looked up in, and the index that each name ends with."""
    lookups = [op for op in route.ops if op.table]
    found = names_of(lookups[0].table) if len(lookups) == 1 and lookups[0].table else None
    offset = sum(op.shift or 0 for op in route.ops)
    return found and (found[0], {name: index + offset for name, index in found[1].items()})


def _names_in(config: ScriptConfig, written: Value, index_of: dict[str, int], first_index: int) -> Names:
    by_index = {index: name for name, index in index_of.items()}
    values = tuple(
        by_index.get(index, "background" if index < first_index else "") for index in range(max(by_index) + 1)
    )
    setting = config.put((written.variable or "the class list",), Entry(written))
    return Names(values, setting, repairable=isinstance(written, Seq) and len(written.items) == len(values))


def _is_as_listed(route: Route, raw: Id, index_of: dict[str, int]) -> bool:
    """Whether nothing on the route but the lookup decides what becomes of this name."""
    outcome = route.outcome_of(raw)
    return outcome == index_of[raw] if isinstance(raw, str) and raw in index_of else is_missing(outcome)


def _named(config: ScriptConfig, split: Split, route: Route, first_index: int, ids: list[Id]) -> Split | None:
    """The split for labels that are names, looked up once in a list or dict of the script's."""
    if (table := _sole_table(route)) is None:
        return None
    (written, index_of), skipped = table, {raw for raw in ids if _is_skipped(route, raw)}
    if min(index_of.values()) < 0 or not all(_is_as_listed(route, raw, index_of) for raw in ids):
        return None
    names, error = (
        _names_in(config, written, index_of, first_index),
        "ValueError" if isinstance(written, Seq) else "KeyError",
    )
    split = replace(split, names=names, steps=(NamePosition(names.values),))
    if any(op.skips for op in route.ops) and skipped == set(ids) - index_of.keys():
        return split
    gives_nan = any(isinstance(route.outcome_of(raw), float) for raw in ids if raw not in index_of)
    stop = MISSING_LABEL if gives_nan else crash(f"training stops with a {error} when that sample is drawn")
    return replace(split, on=replace(split.on, unlisted_label=stop))


def _stock_names(source: WellKnown) -> Names:
    values = tuple(f"class {index}" for index in range(source.numbering.classes))
    return Names(values, Setting((source.name,), values), repairable=False)


def _failure(split: Split, route: Route, failed: dict[Id, Exception], census: Census) -> Failure | None:
    in_use = [raw for raw in failed if raw in census.ids]
    op = min(route.ops, key=lambda op: op.table is None, default=None)
    return Failure(split, in_use, failed[in_use[0]], op) if in_use else None


def _unnumbered(config: ScriptConfig, feed: LoaderLabels, route: Route) -> Split:
    source, on = (
        route.source,
        SplitEffects(extra_class=TARGET_OUT_OF_BOUNDS_IN_VALIDATION if feed.reaches_loss else None),
    )
    split = Split(feed.role, display_path(source.where), None, source, on=on, expression=_expression(config, route))
    if not isinstance(source, WellKnown):
        return split
    if all(op.shift == 0 for op in route.ops) and not (source.numbering.first or source.numbering.is_mask):
        return Split(feed.role, source.name, _stock_names(source))  # nothing about its labels can be wrong
    is_named = total_shift(route) == -source.numbering.first
    return replace(split, key=source.name, names=_stock_names(source) if is_named else None)


def split_of(
    request: Request, config: ScriptConfig, feed: LoaderLabels, first_index: int, is_binary: bool
) -> tuple[Split, Failure | None]:
    """The split for a loader whose labels were followed, and the ids on which its code would raise."""
    route = feed.route
    assert isinstance(route, Route)
    split = _unnumbered(config, feed, route)
    if split.source is None:
        return split, None
    census = request.census(split.source) or Census()
    ids = [*census.ids, *(category.id for category in census.categories)]
    if all(isinstance(raw, str) for raw in ids) and (named := _named(config, split, route, first_index, ids)):
        return named, None
    table, failed = converted(route, ids, is_binary)
    split = replace(split, steps=(step_for(route, ids, table),))
    return split, _failure(split, route, failed, census)
