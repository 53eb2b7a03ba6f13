"""Values that are unknown in themselves, but whose structure is known: a label, a row, a dataset's items.

A loop over a dataset runs once, on an item that stands for all of them, so its size plays no part.
"""

from __future__ import annotations

import ast
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...values import Const, Entry, Map, Origin, Seq, Unknown, Value

if TYPE_CHECKING:
    from ...python.source import NodeSpan
    from .objects import Call, Frame


class Part(NamedTuple):
    """Stands for any number of items. `tag` says where they come from, such as a folder."""

    item: Value
    tag: Hashable = None


class Proxy(Unknown):
    """Each hook gives None for what it does not follow, and the value is then treated as any unknown one."""

    __slots__ = ()

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        return None

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        return None

    def assign(self, frame: Frame, key: Value, value: Value, span: NodeSpan) -> bool:
        """An item or an attribute. False if that is not followed."""
        return False

    def operate(self, frame: Frame, op: ast.AST, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        return None

    def as_key(self, frame: Frame, container: Value, span: NodeSpan) -> Value | None:
        """`container[self]`."""
        return None

    def call(self, call: Call) -> Value | None:
        return None

    def parts(self, frame: Frame) -> list[Part] | None:
        """What a loop over it yields."""
        return None

    def unpack(self, count: int) -> list[Value] | None:
        return None

    def truth(self) -> bool | None:
        return None

    def same(self, other: Value) -> bool:
        """Whether two branches that give these agree."""
        return other is self


class Many(Proxy):
    """The items of a list of unknown length. It is that list's `lost`."""

    __slots__ = ("known",)

    def __init__(self, known: Sequence[Part], origin: Origin = None) -> None:
        super().__init__("it is a list with one item for each sample", origin, [part.item for part in known])
        self.known = list(known)

    def parts(self, frame: Frame) -> list[Part]:
        return self.known

    def truth(self) -> bool | None:
        return True if self.known else None

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value:
        is_slice = isinstance(index, Const) and isinstance(index.value, slice)
        is_slice = is_slice or (isinstance(span.node, ast.Subscript) and isinstance(span.node.slice, ast.Slice))
        return many(self.known, span) if is_slice else any_of(frame, self.known)

    def operate(self, frame: Frame, op: ast.AST, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        more = parts_in(other.items, other.lost) if isinstance(other, Seq) else None
        return many([*self.known, *more], span) if isinstance(op, ast.Add) and more is not None else None


def many(parts: Sequence[Part], origin: Origin = None) -> Seq:
    result = Seq([], "list", origin)
    result.lost = Many(parts, origin)
    return result


def proxy_of(value: Value) -> Proxy | None:
    held = value.lost if isinstance(value, Seq) else value
    return held if isinstance(held, Proxy) else None


def parts_of(frame: Frame, value: Value) -> list[Part] | None:
    proxy = proxy_of(value)
    return proxy.parts(frame) if proxy else None


def parts_in(items: list[Value], lost: Unknown | None) -> list[Part] | None:
    """A list's content, whether or not its length is known."""
    return lost.known if isinstance(lost, Many) else None if lost else [Part(item) for item in items]


def any_of(frame: Frame, parts: Sequence[Part]) -> Value:
    """One value for several parts. Tuples and dicts are joined field by field."""
    items, first = [part.item for part in parts], parts[0].item if parts else None
    if first is not None and all(item is first or (isinstance(first, Proxy) and first.same(item)) for item in items):
        return first
    sequences = [item for item in items if isinstance(item, Seq) and not item.lost]
    if items and len(sequences) == len(items) and len({len(own.items) for own in sequences}) == 1:
        columns = zip(*(own.items for own in sequences), strict=True)
        return Seq(
            [any_of(frame, [Part(v, p.tag) for v, p in zip(own, parts, strict=True)]) for own in columns], "tuple"
        )
    maps = [item for item in items if isinstance(item, Map) and not item.rest]
    if items and len(maps) == len(items) and all(own.entries.keys() == maps[0].entries.keys() for own in maps):
        fields = {
            key: [Part(own.entries[key].value, p.tag) for own, p in zip(maps, parts, strict=True)]
            for key in maps[0].entries
        }
        return Map({key: Entry(any_of(frame, own)) for key, own in fields.items()})
    return frame.machine.join(parts) or Unknown("it differs from sample to sample", first and first.origin, items)
