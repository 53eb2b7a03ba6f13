"""A script's losses, sorted into class spaces. Each space is judged, and repaired, on its own."""

from __future__ import annotations

from collections.abc import Hashable

from ....core.space import Unread, unread
from ....core.values import Unknown
from ..labels.routes import Route
from .conventions import Family
from .libraries.losses import LossCall
from .libraries.scores import Width
from .tracing.trace import Trace


def layers_of(uses: list[LossCall]) -> set[Hashable]:
    """The keys of the layers whose scores reach these losses."""
    return {width.key for use in uses for width in use.widths if isinstance(width, Width)}


def _is_multi_label(use: LossCall) -> bool:
    """A binary loss over several outputs learns several labels at once, and none is an index."""
    return use.kind == "binary" and any(getattr(width, "value", 1) != 1 for width in use.widths)


def _links(use: LossCall) -> set[Hashable]:
    """Two losses are of one space if they have a layer in common, or get the very same labels."""
    labels = [use.route.signature] if isinstance(use.route, Route) else []
    return {(use.kind, link) for link in (*layers_of([use]), *labels)}


def _linked(uses: list[LossCall]) -> list[list[LossCall]]:
    groups: list[tuple[set[Hashable], list[int]]] = []
    for number, use in enumerate(uses):
        links = _links(use)
        joined = [group for group in groups if group[0] & links]
        groups = [group for group in groups if not group[0] & links]
        members = [member for _, numbers in joined for member in numbers]
        groups.append((links.union(*(known for known, _ in joined)), [*members, number]))
    return [[uses[number] for number in numbers] for numbers in sorted(sorted(numbers) for _, numbers in groups)]


def class_spaces(trace: Trace) -> list[list[LossCall]]:
    """The losses of each space, a detector's first. Those whose labels were not followed go with the first."""
    uses = sorted(
        (use for use in trace.uses if not _is_multi_label(use)), key=lambda use: not isinstance(use.kind, Family)
    )
    followed = _linked([use for use in uses if isinstance(use.route, Route)])
    lost = [use for use in uses if not isinstance(use.route, Route)]
    if not followed:
        return [[use for use in lost if use.kind == lost[0].kind]] if lost else []
    return [[*followed[0], *lost], *followed[1:]]


def _ignores_something(use: LossCall) -> bool:
    return use.options is not None and use.options.call.optional(use.options.ignore_at, "ignore_index") is not None


def other_losses(trace: Trace) -> list[Unread]:
    """The notes on the losses and metrics that are in no class space."""
    gaps = [Unknown("it has several labels for each sample", use.span) for use in trace.uses if _is_multi_label(use)]
    checked = {
        (use.route.signature, layer)
        for use in trace.uses
        if isinstance(use.route, Route) and not _ignores_something(use)
        for layer in layers_of([use])
    }
    gaps += [gap for gap, route, layer in trace.usage.meetings if not (route and (route.signature, layer) in checked)]
    return [unread("the labels of a further loss or metric", gap) for gap in gaps[:1]]
