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
from ...core.location import shown
from ...core.numbering import NamePosition, Select, Shift
from ...core.python.arguments import ScriptConfig
from ...core.python.render import Code
from ...core.python.source import NodeSpan
from ...core.space import Names, Role, Setting, Split
from ...core.values import Entry, Seq, Unknown
from .datasets import STOCK_COUNTS, WellKnown
from .labels import Route, names_of
from .trace import Trace, Use, labels_of

_ERRORS = (LookupError, TypeError, ValueError, ArithmeticError)


class Feed(NamedTuple):
    role: Role
    route: Route | Unknown
    reaches_loss: bool = True


class Failure(NamedTuple):
    """Ids on which the script's own code would raise."""

    split: Split
    ids: list[Id]
    error: str
    span: NodeSpan | None


def _continues(route: Route, start: Route) -> bool:
    ours, theirs = [op.span.node for op in route.ops], [op.span.node for op in start.ops]
    return route.source == start.source and ours[: len(theirs)] == theirs


def feeds_of(trace: Trace, uses: list[Use]) -> list[Feed]:
    """Training is what reaches a loss from a loader that shuffles, or else what reaches one first."""
    call = trace.program.machine.outside_call()
    loaders = [(loader, labels_of(call, loader)) for loader in trace.datasets.loaders if loader.batches]
    routes = list({use.route.signature: use.route for use in reversed(uses) if isinstance(use.route, Route)}.values())
    routes.sort(key=[use.route for use in uses].index)

    def shuffles(route: Route) -> bool:
        return any(loader.shuffles and _continues(route, own) for loader, found in loaders for own in found.values())

    first = next(filter(shuffles, routes), routes[0] if routes else None)
    mates = [
        own
        for _, found in loaders
        if first and any(_continues(first, own) for own in found.values())
        for own in found.values()
    ]
    feeds = [
        Feed(Role.TRAIN if any(_continues(route, own) for own in mates) or route is first else Role.VALIDATION, route)
        for route in routes
    ]
    known = {use.span.node for use in uses if isinstance(use.route, Route)}
    lost = (use.route for use in uses if isinstance(use.route, Unknown) and use.span.node not in known)
    feeds += [Feed(Role.VALIDATION if routes else Role.TRAIN, gap) for gap in list(lost)[:1]]
    # A loader that is only scored has its labels where the training loader has, and treats them alike.
    starts = [(place, own) for _, found in loaders for place, own in found.items() if first and _continues(first, own)]
    for loader, found in loaders if first and starts else ():
        place, start = starts[0]
        route = found.get(place)
        if route and first and not any(own.source == route.source for own in routes):
            feeds.append(Feed(Role.VALIDATION, replace(route, ops=route.ops + first.ops[len(start.ops) :]), False))
        elif not found:
            feeds.append(Feed(Role.VALIDATION, Unknown("a loader's labels are not followed", loader.origin), False))
    return sorted(feeds, key=lambda feed: feed.role is not Role.TRAIN)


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


def _named(config: ScriptConfig, split: Split, route: Route, first_index: int) -> Split | None:
    """For labels that are names, looked up once in a list or dict of the script's."""
    lookups = [op for op in route.ops if op.shift is None]
    found = names_of(lookups[0].table) if len(lookups) == 1 and lookups[0].table else None
    offset = sum(op.shift or 0 for op in route.ops)
    if found is None or min(found[1].values()) + offset < 0:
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
    return replace(split, names=names, steps=(NamePosition(values),), unlisted_crash=crash)


def _index(value: object, is_binary: bool) -> int | None:
    """Binary losses take any number from 0 to 1. The others cut a fraction off, or have already."""
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise TypeError(f"{value!r} is no number")
    return math.ceil(value) if is_binary else int(value)


def split_of(
    request: Request, config: ScriptConfig, feed: Feed, first_index: int, is_binary: bool
) -> tuple[Split, Failure | None]:
    route = feed.route
    assert isinstance(route, Route)
    if isinstance(route.source, WellKnown):
        values = tuple(f"class {index}" for index in range(STOCK_COUNTS[route.source.name]))
        names = Names(values, Setting((route.source.name,), values), repairable=False)
        return Split(feed.role, route.source.name, None if any(op.shift != 0 for op in route.ops) else names), None
    crash = 'validation stops with "Target ... is out of bounds"' if feed.reaches_loss else None
    shift = partial(_shift_edit, route) if route.site and config.is_own(route.site) else None
    split = Split(feed.role, shown(route.source.where), None, route.source, extra_crash=crash, shift=shift)
    census = request.census(route.source)
    ids = [*census.ids, *(category.id for category in census.categories)] if census else []
    if all(isinstance(raw, str) for raw in ids) and (named := _named(config, split, route, first_index)):
        return named, None
    table: dict[Id, Id] = {}
    failed: dict[Id, Exception] = {}
    for raw in ids:
        try:
            table[raw] = _index(route.value_of(raw), is_binary)
        except _ERRORS as error:
            failed |= {raw: error} if census and raw in census.ids else {}
    is_shift = all(op.shift is not None for op in route.ops) and all(type(raw) is int for raw in ids)
    split = replace(split, steps=(Shift(sum(op.shift or 0 for op in route.ops)) if is_shift else Select(table),))
    span = next((op.span for op in sorted(route.ops, key=lambda op: op.table is None)), None)
    error = next(iter(failed.values()), None)
    return split, Failure(split, list(failed), type(error).__name__, span) if failed else None
