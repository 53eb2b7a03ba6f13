"""A dataset's items, grouped by an id: `by_image[annotation["image_id"]].append(annotation)`.

One item stands for all of them, so one list stands for all groups, and any key that is not known finds it.
"""

from __future__ import annotations

from ...python.source import NodeSpan
from ...python.syntax import Operator
from ...values import Cause, Const, Map, Origin, Reason, Seq, Symbol, Unknown, Value
from .objects import DefaultMap, Frame
from .symbolic import Proxy, many


class GroupId(Proxy):
    """The id by which a dataset's items are grouped, such as an annotation's `image_id`."""

    __slots__ = ()

    def __init__(self, origin: Origin) -> None:
        super().__init__("it differs from sample to sample", origin)

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        """To pick one group's items is to pick the item that stands for them."""
        is_picked = op in ("==", "!=") and isinstance(other, Unknown)
        return Const(op == "==", span) if is_picked else None


class _Groups(Unknown):
    """The `rest` of a dict of groups."""

    __slots__ = ("group",)

    def __init__(self, group: Seq) -> None:
        super().__init__(Reason("it is a dict with one list for each sample", Cause.SAMPLES), group.origin, [group])
        self.group = group


class _EmptyGroups(Unknown):
    __slots__ = ()


def empty_groups(keys: Unknown, origin: Origin) -> Map:
    """The value of `{key: [] for key in keys}` where the keys are unknown."""
    groups = Map(None, origin)
    groups.rest = _EmptyGroups(keys.reason, keys.origin)
    return groups


def group_at(container: Value, key: Value, default: Value | None = None) -> Seq | None:
    """The list under `key`, if this is a dict of groups or now becomes one. `default` is what a new group starts as."""
    if not isinstance(container, Map) or container.entries or not isinstance(key, Unknown):
        return None
    if default is None and isinstance(container, DefaultMap):
        factory = container.factory
        default = Seq([]) if isinstance(factory, Symbol) and factory.name == "builtins.list" else None
    is_fresh = isinstance(container.rest, _EmptyGroups) or (container.rest is None and is_empty_list(default))
    if is_fresh and isinstance(key, GroupId):
        group = many([], key.origin)
        group.born = container.born  # so that the loop that fills it sees it as a list from before
        container.rest = _Groups(group)
    return container.rest.group if isinstance(container.rest, _Groups) else None


def is_empty_list(value: Value | None) -> bool:
    """Whether a value is surely `[]`."""
    return isinstance(value, Seq) and value.kind == "list" and not value.items and not value.lost
