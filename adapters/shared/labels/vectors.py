"""Arrays with one number for each class, such as weights or tallies. Only their length is followed."""

from __future__ import annotations

from ....core.interpreter.modelling import Frame, Native, Proxy, allowing_any
from ....core.python.source import NodeSpan
from ....core.python.syntax import Operator
from ....core.values import Const, Entry, Seq, Symbol, Value

_SAME_LENGTH = frozenset(
    "to cuda cpu float double half astype type numpy to_numpy tolist clone copy detach sort_index sqrt log pow "
    "reciprocal".split()
)


class Vector(Proxy):
    """An array whose first dimension is `length`.

    `written` is that length as the script gives it, and `items` are the numbers while they are as it wrote them.
    """

    __slots__ = ("indexed_by", "items", "length", "made_at", "written")

    def __init__(self, length: Const, span: NodeSpan, written: Entry | None = None, items: Seq | None = None) -> None:
        super().__init__("it is computed in a way that is not followed", span)
        self.length, self.made_at, self.written, self.items = length, span, written, items
        self.indexed_by: list[Value] = []

    def _computed(self) -> Vector:
        return Vector(self.length, self.made_at) if self.items else self

    def same(self, other: Value) -> bool:
        return isinstance(other, Vector) and (other.made_at.key, other.items) == (self.made_at.key, self.items)

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value:
        if name == "values":
            return self
        if name in _SAME_LENGTH:
            result = self._computed() if name in ("sqrt", "log", "pow", "reciprocal") else self
            return Native(allowing_any(lambda call: result))
        return Symbol(f"torch.Tensor().{name}", span)

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        if isinstance(other, Proxy) and not isinstance(other, Vector) and op != "/":
            return None
        return self._computed() if op in ("+", "-", "*", "/", "**") else Symbol("torch.Tensor()", span)

    def _note(self, index: Value) -> None:
        self.indexed_by += index.items if isinstance(index, Seq) else [index]

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        self._note(index)
        found = index.as_key(frame, self.items, span) if isinstance(index, Proxy) and self.items else None
        return found or Symbol("torch.Tensor()", span)

    def assign(self, frame: Frame, key: Value, value: Value, span: NodeSpan) -> bool:
        self._note(key)
        self.items = None
        return True


class SizedArrays(list[Vector]):
    """The arrays whose length the script has written, through `machine.state`."""
