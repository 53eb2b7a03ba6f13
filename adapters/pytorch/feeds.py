"""Which labels are trained on, which are validated on, and which are never looked at."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ...core.space import Role, Unread
from ...core.values import Symbol, Unknown, descend
from ...core.workspace.location import display_path
from .labels.routes import Route
from .labels.unfollowed import IN_COLOUR, SAMPLE_NUMBER
from .libraries.datasets import Loader
from .libraries.losses import LossCall, checked
from .tracing.trace import Trace, labels_of

_PICTURES = ("torch.Tensor", "torchvision.transforms", "numpy.array")
Place = tuple[object, ...]
"""A batch's number, and an address in it."""


class LoaderLabels(NamedTuple):
    role: Role
    route: Route | Unknown
    reaches_loss: bool = True


def _continues(route: Route, start: Route) -> bool:
    ours, theirs = [op.span.node for op in route.ops], [op.span.node for op in start.ops]
    return route.source == start.source and ours[: len(theirs)] == theirs


def feeds_of(trace: Trace, uses: list[LossCall]) -> tuple[list[LoaderLabels], list[Unread]]:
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
        LoaderLabels(
            Role.TRAIN if any(_continues(route, own) for own in mates) or route is first else Role.VALIDATION, route
        )
        for route in routes
    ]
    known = {use.span.node for use in uses if isinstance(use.route, Route)}
    lost = (use.route for use in uses if isinstance(use.route, Unknown) and use.span.node not in known)
    feeds += [LoaderLabels(Role.VALIDATION if routes else Role.TRAIN, gap) for gap in list(lost)[:1]]
    # A loader that is only scored has its labels where the training loader has, and treats them alike.
    starts = [(place, own) for _, found in loaders for place, own in found.items() if first and _continues(first, own)]
    notes: list[Unread] = []
    for loader, found in loaders if first and starts else ():
        place, start = starts[0]
        route = found.get(place)
        if route is None:
            feeds += [
                LoaderLabels(Role.VALIDATION, gap, False) for gap in [_lost_labels(loader, place, bool(found))] if gap
            ]
        elif first and not any(own.source == route.source for own in routes):
            if trace.is_scored(route.source):
                whole = checked(call, replace(route, ops=route.ops + first.ops[len(start.ops) :]))
                feeds.append(LoaderLabels(Role.VALIDATION, whole, False))
            else:
                notes.append(_unused(loader, route))
    for loader in trace.datasets.loaders if routes else ():
        if loader.handed_at and not loader.batches:
            gap = Unknown("their loader is passed to code that could not be read", loader.handed_at)
            feeds.append(LoaderLabels(Role.VALIDATION, gap, False))
    return sorted(feeds, key=lambda feed: feed.role is not Role.TRAIN), notes


def _lost_labels(loader: Loader, place: Place, has_others: bool) -> Unknown | None:
    """None for a loader that has only pictures, or their names, to give."""
    batch = loader.batches[0]
    held = descend(batch, place[1:])
    if not isinstance(held, Unknown) or held.reason == SAMPLE_NUMBER:
        return None
    is_picture = held.reason == IN_COLOUR or (isinstance(held, Symbol) and held.name.startswith(_PICTURES))
    return None if held is batch and (is_picture or has_others) else Unknown(held.reason, held.origin or loader.origin)


def _unused(loader: Loader, route: Route) -> Unread:
    where = display_path(route.source.where)
    message = f"the labels of {where} are never compared with a prediction, so they are not checked"
    return Unread(message, (loader.making.span.locate(),), matters=False)
