"""The numbers of a box. Loaders pass over degenerate boxes, and the box that stands for all is not one of those.

A test of a box's size that does more than that, such as choosing a label, is not decided.
"""

from __future__ import annotations

from ....core.interpreter.modelling import Frame, Proxy
from ....core.python.sample_filters import only_filters
from ....core.python.source import NodeSpan
from ....core.python.syntax import Operator
from ....core.values import Const, Origin, Symbol, Value

_TINY = 16  # a test against a larger number may sort real objects into classes
_IF_LARGER: dict[Operator, bool] = {">": True, ">=": True, "<": False, "<=": False, "!=": True, "==": False}


class Extent(Proxy):
    """A `bbox`, one of its numbers, or an area. A sum of two is a far corner, which lies beyond the near one."""

    __slots__ = ("is_far",)

    def __init__(self, origin: Origin, is_far: bool = False) -> None:
        super().__init__("it is computed in a way that is not followed", origin)
        self.is_far = is_far

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value:
        return Symbol(f"pycocotools.field().{name}", span)

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value:
        return self

    def unpack(self, frame: Frame, count: int) -> list[Value]:
        return [self] * count

    def _is_larger_than(self, other: Value) -> bool:
        if isinstance(other, Extent):
            return self.is_far and not other.is_far
        return isinstance(other, Const) and isinstance(other.value, int | float) and other.value <= _TINY

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        if op in ("+", "-", "*") and isinstance(other, Extent):
            return Extent(span, op == "+")
        if op not in _IF_LARGER or not self._is_larger_than(other) or not only_filters(span):
            return None
        return Const(_IF_LARGER[op] if is_left or op in ("==", "!=") else not _IF_LARGER[op], span)
