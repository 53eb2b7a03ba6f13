"""Values that are unknown in themselves, but whose structure is known: a label, a row, a dataset's items.

A loop over a dataset runs once, on an item that stands for all of them, so its size plays no part.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...python.syntax import Operator, index_of, is_slice
from ...values import Cause, Const, Entry, Map, Origin, Reason, Seq, Unknown, Value

if TYPE_CHECKING:
    from ...python.source import NodeSpan
    from .objects import Call, Frame


class Part(NamedTuple):
    """Stands for any number of items. `tag` says where they come from, such as a folder."""

    item: Value
    tag: Hashable = None


class Proxy(Unknown):
    """An unknown value with a known structure. A subclass answers the operations that it follows.

    Each method gives None for what it does not follow, and the value is then treated as any unknown one.
    """

    __slots__ = ()

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        return None

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        return None

    def assign(self, frame: Frame, key: Value, value: Value, span: NodeSpan) -> bool:
        """An item or an attribute. False if that is not followed."""
        return False

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        return None

    def as_key(self, frame: Frame, container: Value, span: NodeSpan) -> Value | None:
        """`container[self]`."""
        return None

    def call(self, call: Call) -> Value | None:
        return None

    def parts(self, frame: Frame) -> list[Part] | None:
        """What a loop over it yields."""
        return None

    def unpack(self, frame: Frame, count: int) -> list[Value] | None:
        return None

    def truth(self) -> bool | None:
        return None

    def choose(self, if_true: Value, if_false: Value, span: NodeSpan) -> Value | None:
        """The value of `if_true if self else if_false`, sample by sample."""
        return None

    def may_have_raised(self) -> bool:
        """Whether the step that made it can fail for some sample, so that an `except` around it may run."""
        return True

    def same(self, other: Value) -> bool:
        """Whether two branches that give these agree."""
        return other is self


class Choice(Unknown):
    """The doubt of a branch on a `test` that differs from sample to sample. Its first side is where that holds."""

    __slots__ = ("span", "test")

    def __init__(self, reason: Reason, span: NodeSpan, test: Proxy) -> None:
        super().__init__(reason, span)
        self.span, self.test = span, test


def doubt_of_branch(reason: Reason, span: NodeSpan, test: Value) -> Unknown:
    """The doubt with which the two sides of an `if` are merged."""
    if isinstance(test, Proxy) and test.choose(Const(1), Const(0), span):
        return Choice(reason, span, test)
    return Unknown(reason, span)


class Many(Proxy):
    """The items of a list of unknown length. It is that list's `lost`."""

    __slots__ = ("known",)

    def __init__(self, known: Sequence[Part], origin: Origin = None) -> None:
        super().__init__(
            Reason("it is a list with one item for each sample", Cause.SAMPLES), origin, [part.item for part in known]
        )
        self.known = list(known)

    def parts(self, frame: Frame) -> list[Part]:
        return self.known

    def truth(self) -> bool | None:
        return True if self.known else None

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value:
        takes_several = (isinstance(index, Const) and isinstance(index.value, slice)) or is_slice(index_of(span))
        return many(self.known, span) if takes_several else any_of(frame, self.known)

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        more = parts_in(other.items, other.lost) if isinstance(other, Seq) else None
        return many([*self.known, *more], span) if op == "+" and more is not None else None


def many(parts: Sequence[Part], origin: Origin = None) -> Seq:
    """A list of unknown length, whose items these parts stand for."""
    result = Seq([], "list", origin)
    result.lost = Many(parts, origin)
    return result


def proxy_of(value: Value) -> Proxy | None:
    """The model object that a value is, or holds."""
    held = value.lost if isinstance(value, Seq) else value
    return held if isinstance(held, Proxy) else None


def parts_of(frame: Frame, value: Value) -> list[Part] | None:
    """What stands for the items of a dataset, or None if the value is not one."""
    proxy = proxy_of(value)
    return proxy.parts(frame) if proxy else None


def parts_in(items: list[Value], lost: Unknown | None) -> list[Part] | None:
    """A list's content, whether or not its length is known."""
    return lost.known if isinstance(lost, Many) else None if lost else [Part(item) for item in items]


def _joined_column(frame: Frame, parts: Sequence[Part], column: Iterable[Value]) -> Value:
    return any_of(frame, [Part(value, part.tag) for value, part in zip(column, parts, strict=True)])


def _joined_tuples(frame: Frame, parts: Sequence[Part]) -> Value | None:
    rows = [part.item.items for part in parts if isinstance(part.item, Seq) and not part.item.lost]
    if len(rows) < len(parts) or len(set(map(len, rows))) != 1:
        return None
    return Seq([_joined_column(frame, parts, column) for column in zip(*rows, strict=True)], "tuple")


def _joined_dicts(frame: Frame, parts: Sequence[Part]) -> Value | None:
    rows = [part.item.entries for part in parts if isinstance(part.item, Map) and not part.item.rest]
    if not rows or len(rows) < len(parts) or any(row.keys() != rows[0].keys() for row in rows):
        return None
    return Map({key: Entry(_joined_column(frame, parts, [row[key].value for row in rows])) for key in rows[0]})


def any_of(frame: Frame, parts: Sequence[Part]) -> Value:
    """One value for several parts. Tuples and dicts are joined field by field."""
    items, first = [part.item for part in parts], parts[0].item if parts else None
    if first is not None and all(item is first or (isinstance(first, Proxy) and first.same(item)) for item in items):
        return first
    joined = _joined_tuples(frame, parts) or _joined_dicts(frame, parts) or frame.machine.join(frame, parts)
    return joined or Unknown("it differs from sample to sample", first and first.origin, items)
