"""Which labels are trained on, which are validated on, and which are never looked at."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from ....core.space import Role, Unread
from ....core.values import Symbol, Unknown, descend
from ....core.workspace.location import display_path
from ..labels.routes import Op, Route
from ..labels.steps import checked
from ..labels.unfollowed import IN_COLOUR, SAMPLE_NUMBER
from ..loaders.datasets import Loader
from .libraries.losses import LossCall
from .spaces import layers_of
from .tracing.trace import Trace, labels_of

_PICTURES = ("torch.Tensor", "torchvision.transforms", "numpy.array")
Place = tuple[object, ...]
"""A batch's number, and an address in it."""


class LoaderLabels(NamedTuple):
    """The labels that one loader gives."""

    role: Role
    route: Route | Unknown
    reaches_loss: bool = True


def _continues(route: Route, start: Route) -> bool:
    ours, theirs = [op.span.key for op in route.ops], [op.span.key for op in start.ops]
    return route.source == start.source and ours[: len(theirs)] == theirs


def _starts_among(route: Route, starts: Iterable[Route]) -> bool:
    return any(_continues(route, start) for start in starts)


class _Feeds:
    """The loaders that a script has drawn from, beside the routes that reached a loss."""

    def __init__(self, trace: Trace, uses: list[LossCall]) -> None:
        self._layers = layers_of(uses)
        self._elsewhere = [use.route for use in trace.uses if isinstance(use.route, Route) and use not in uses]
        self._trace, self._call = trace, trace.program.machine.outside_call()
        self._loaders = [(loader, labels_of(self._call, loader)) for loader in trace.datasets.loaders if loader.batches]
        followed = [use.route for use in uses if isinstance(use.route, Route)]
        self.routes = sorted({route.signature: route for route in reversed(followed)}.values(), key=followed.index)
        self.unused: list[Unread] = []

    def _loaders_of(self, route: Route) -> list[tuple[Loader, dict[Place, Route]]]:
        return [(loader, found) for loader, found in self._loaders if _starts_among(route, found.values())]

    def _is_shuffled(self, route: Route) -> bool:
        return any(loader.shuffles for loader, _ in self._loaders_of(route))

    def trained_route(self) -> Route:
        """The route from a loader that shuffles, or else the first."""
        return next(filter(self._is_shuffled, self.routes), self.routes[0])

    def reaching_a_loss(self, trained: Route) -> Iterator[LoaderLabels]:
        mates = [route for _, found in self._loaders_of(trained) for route in found.values()]
        for route in self.routes:
            yield LoaderLabels(
                Role.TRAIN if route is trained or _starts_among(route, mates) else Role.VALIDATION, route
            )

    def only_scored(self, trained: Route) -> Iterator[Route | Unknown]:
        """A loader that is only scored has its labels where the training loader has, and treats them alike."""
        starts = (pair for _, found in self._loaders for pair in found.items() if _continues(trained, pair[1]))
        if first := next(starts, None):
            place, start = first
            rest = trained.ops[len(start.ops) :]
            yield from filter(None, (self._scored(loader, found, place, rest) for loader, found in self._loaders))

    def _scored(
        self, loader: Loader, found: dict[Place, Route], place: Place, rest: tuple[Op, ...]
    ) -> Route | Unknown | None:
        route = found.get(place)
        if route is None:
            return _lost_labels(loader, place, bool(found))
        if any(known.source == route.source for known in (*self.routes, *self._elsewhere)):
            return None
        layers = self._trace.usage.scored_by.get(route.source)
        if layers and layers.isdisjoint(self._layers) and self._elsewhere:
            return None  # another head's predictions are compared with them
        if self._trace.is_scored(route.source):
            if not layers and self._trains_on_other_files():
                return Unknown("it is not known which head they are compared with", loader.making.span)
            return checked(self._call, replace(route, ops=route.ops + rest))
        self.unused.append(_unused(loader, route))
        return None

    def _trains_on_other_files(self) -> bool:
        return bool({route.source.where for route in self._elsewhere} - {route.source.where for route in self.routes})

    def handed_over(self) -> Iterator[Unknown]:
        for loader in self._trace.datasets.loaders:
            if loader.handed_at and not loader.batches:
                yield Unknown("their loader is passed to code that could not be read", loader.handed_at)


def _first_lost(uses: list[LossCall]) -> list[Unknown]:
    """The first gap among the labels of some losses, in any run of their lines."""
    return [use.route for use in uses if isinstance(use.route, Unknown)][:1]


def feeds_of(trace: Trace, uses: list[LossCall]) -> tuple[list[LoaderLabels], list[Unread]]:
    """The labels of each loader with their role, training first, and notes on those that are never used."""
    found = _Feeds(trace, uses)
    if not found.routes:
        return [LoaderLabels(Role.TRAIN, gap) for gap in _first_lost(uses)], []
    trained = found.trained_route()
    feeds = [*found.reaching_a_loss(trained), *(LoaderLabels(Role.VALIDATION, gap) for gap in _first_lost(uses))]
    others = [*found.only_scored(trained), *found.handed_over()]
    feeds += [LoaderLabels(Role.VALIDATION, route, reaches_loss=False) for route in others]
    return sorted(feeds, key=lambda feed: feed.role is not Role.TRAIN), found.unused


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
