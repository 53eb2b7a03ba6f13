"""The numbers of a box. Loaders pass over degenerate boxes, and the box that stands for all is not one of those."""

from __future__ import annotations

import ast

from ....core.interpreter.machine.objects import Frame
from ....core.interpreter.machine.symbolic import Proxy
from ....core.python.source import NodeSpan
from ....core.values import Const, Origin, Symbol, Value

_TINY = 16  # a test against a larger number may sort real objects into classes
_IF_LARGER: dict[type[ast.AST], bool] = {ast.Gt: True, ast.GtE: True, ast.Lt: False, ast.LtE: False}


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

    def unpack(self, count: int) -> list[Value]:
        return [self] * count

    def operate(self, frame: Frame, op: ast.AST, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        if isinstance(op, ast.Add | ast.Sub | ast.Mult) and isinstance(other, Extent):
            return Extent(span, isinstance(op, ast.Add))
        is_tiny = isinstance(other, Const) and isinstance(other.value, int | float) and other.value <= _TINY
        if not is_tiny and not (isinstance(other, Extent) and self.is_far and not other.is_far):
            return None
        if isinstance(op, ast.Eq | ast.NotEq):
            return Const(isinstance(op, ast.NotEq), span)
        return Const(_IF_LARGER[type(op)] == is_left, span) if type(op) in _IF_LARGER else None
