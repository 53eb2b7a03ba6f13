"""From the routes that labels take through the script to the steps of a Split."""

from __future__ import annotations

import ast
import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ...core.adapter import Request
from ...core.census import Id
from ...core.changes import Assign
from ...core.interpreter.script_config import ScriptConfig
from ...core.numbering import NamePosition, Select, Shift
from ...core.python.render import Code
from ...core.python.source import NodeSpan
from ...core.space import Names, Setting, Split
from ...core.values import Entry, Seq
from ...core.workspace.location import display_path
from .feeds import LoaderLabels
from .labels.routes import CONVERSION_ERRORS, Route, Skipped
from .labels.symbol import names_of
from .libraries.torchvision_datasets import WellKnown


class Failure(NamedTuple):
    """Ids on which the script's own code would raise."""

    split: Split
    ids: list[Id]
    error: str
    span: NodeSpan | None


def _shift_edit(route: Route, amount: int) -> Assign:
    """Undo the script's own `+ 1` if that is all it takes, and otherwise add to the expression."""
    site = route.site
    assert site is not None
    code = f"{site.text} {'+' if amount > 0 else '-'} {abs(amount)}"
    last = next((op for op in reversed(route.ops) if op.span is site), None)
    if (
        isinstance(site.node, ast.BinOp)
        and last
        and last.shift == -amount
        and isinstance(site.node.right, ast.Constant)
    ):
        code = site.part(site.node.left).text
    return Assign((str(site.locate()),), Code(code), literal=site)


def _is_skipped(route: Route, raw: Id) -> bool:
    try:
        route.value_of(raw)
    except Skipped:
        return True
    except CONVERSION_ERRORS:
        pass
    return False


def _named(config: ScriptConfig, split: Split, route: Route, first_index: int, ids: list[Id]) -> Split | None:
    """For labels that are names, looked up once in a list or dict of the script's."""
    lookups = [op for op in route.ops if op.shift is None and not op.skips]
    found = names_of(lookups[0].table) if len(lookups) == 1 and lookups[0].table else None
    offset = sum(op.shift or 0 for op in route.ops)
    if found is None or min(found[1].values()) + offset < 0:
        return None
    skipped = {raw for raw in ids if _is_skipped(route, raw)}
    if skipped & found[1].keys():
        return None
    written, by_index = found[0], {index + offset: name for name, index in found[1].items()}
    values = tuple(
        by_index.get(index, "background" if index < first_index else "") for index in range(max(by_index) + 1)
    )
    setting = config.put((written.variable or "the class list",), Entry(written))
    names = Names(values, setting, repairable=isinstance(written, Seq) and len(written.items) == len(values))
    crash = (
        f"training stops with a {'ValueError' if isinstance(written, Seq) else 'KeyError'} when that sample is drawn"
    )
    is_guarded = any(op.skips for op in route.ops) and skipped == set(ids) - found[1].keys()
    return replace(split, names=names, steps=(NamePosition(values),), unlisted_crash=None if is_guarded else crash)


def _index(value: object, is_binary: bool) -> int | None:
    """Binary losses take any number from 0 to 1. The others cut a fraction off, or have already."""
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise TypeError(f"{value!r} is no number")
    return math.ceil(value) if is_binary else int(value)


def _stock_names(source: WellKnown) -> Names:
    values = tuple(f"class {index}" for index in range(source.numbering.classes))
    return Names(values, Setting((source.name,), values), repairable=False)


def split_of(
    request: Request, config: ScriptConfig, feed: LoaderLabels, first_index: int, is_binary: bool
) -> tuple[Split, Failure | None]:
    route = feed.route
    assert isinstance(route, Route)
    stock = route.source if isinstance(route.source, WellKnown) else None
    is_as_given = all(op.shift == 0 for op in route.ops)
    if stock and is_as_given and not (stock.numbering.first or stock.numbering.is_mask):
        return Split(feed.role, stock.name, _stock_names(stock)), None
    crash = 'validation stops with "Target ... is out of bounds"' if feed.reaches_loss else None
    shift = partial(_shift_edit, route) if route.site and config.is_own(route.site) else None
    split = Split(feed.role, display_path(route.source.where), None, route.source, extra_crash=crash, shift=shift)
    if stock:
        is_named = sum(op.shift or 0 for op in route.ops) == -stock.numbering.first and None not in [
            op.shift for op in route.ops
        ]
        split = replace(split, key=stock.name, names=_stock_names(stock) if is_named else None)
    census = request.census(route.source)
    ids = [*census.ids, *(category.id for category in census.categories)] if census else []
    if all(isinstance(raw, str) for raw in ids) and (named := _named(config, split, route, first_index, ids)):
        return named, None
    table: dict[Id, Id] = {}
    failed: dict[Id, Exception] = {}
    for raw in ids:
        try:
            table[raw] = _index(route.value_of(raw), is_binary)
        except Skipped:
            continue
        except CONVERSION_ERRORS as error:
            failed |= {raw: error} if census and raw in census.ids else {}
    amount = sum(op.shift or 0 for op in route.ops)
    is_shift = all(op.shift is not None for op in route.ops)
    is_shift = is_shift and all(type(raw) is int and table.get(raw) == raw + amount for raw in ids)  # bytes wrap around
    split = replace(split, steps=(Shift(amount) if is_shift else Select(table),))
    span = next((op.span for op in sorted(route.ops, key=lambda op: op.table is None)), None)
    error = next(iter(failed.values()), None)
    return split, Failure(split, list(failed), type(error).__name__, span) if failed else None
