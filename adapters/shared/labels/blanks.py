"""Arrays that start with one value throughout, and that a script fills in: a mask of indices, or a lookup table."""

from __future__ import annotations

from dataclasses import replace

from ....core.interpreter.modelling import Frame, Native, Proxy, allowing_any
from ....core.python.source import NodeSpan
from ....core.python.syntax import Operator, variable_indexed
from ....core.values import Const, Entry, Map, Symbol, Unknown, UnknownValueError, Value, plain
from .routes import Op
from .symbol import Label, cast_to
from .vectors import Vector

_LONGEST_TABLE = 2**16


def filled_like(label: Label, fill: object, span: NodeSpan) -> Label:
    """One value in the place of each label."""
    route = label.route.then(Op(lambda value, raw: fill, span, operand=fill))
    return Label(replace(route, is_picture=False, site=None), span)


def _paint(frame: Frame, fill: object, kind: Value | None, key: Value, value: Value, span: NodeSpan) -> bool:
    """After `blank[test] = value`, the variable is a mask of the files that were tested."""
    name = variable_indexed(span)
    if name is None or not (isinstance(key, Label) and key.cell.source.holds_masks and key.is_test()):
        return False
    try:
        mask = cast_to(filled_like(key, fill, span), [kind or Symbol("numpy.float64")], span)
    except UnknownValueError:
        return False
    mask.assign(frame, key, value, span)
    frame.bind(name, Entry(mask))
    return True


class Blank(Proxy):
    """An array of unknown shape that has not been written to."""

    __slots__ = ("cell", "kind")

    def __init__(self, fill: object, kind: Value | None, span: NodeSpan) -> None:
        self.cell, self.kind = Map({"fill": Entry(Const(fill))}), kind
        super().__init__("it is computed in a way that is not followed", span, [self.cell])

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value:
        if name.endswith("_") or name == "fill":
            frame.machine.invalidate(self.cell, self)
        if name == "astype" and isinstance(fill := self.cell.get("fill"), Const):
            return Native(allowing_any(lambda call: Blank(fill.value, call.optional(0, "dtype"), span)))
        return Symbol(f"torch.Tensor().{name}", span)

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        fill = self.cell.get("fill")
        if op == "*" and isinstance(fill, Const) and isinstance(other, Const) and isinstance(other.value, int):
            return Blank(fill.value * other.value, self.kind, span)
        return None if isinstance(other, Proxy) else Symbol("torch.Tensor()", span)

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value:
        return Symbol("torch.Tensor()", span, [self.cell])

    def assign(self, frame: Frame, key: Value, value: Value, span: NodeSpan) -> bool:
        fill = self.cell.get("fill")
        frame.machine.invalidate(self.cell, self)
        return isinstance(fill, Const) and _paint(frame, fill.value, self.kind, key, value, span)


class SizedBlank(Vector):
    """An array of known length. Its `cell` has the places that were written to, and under None all others."""

    __slots__ = ("cell", "kind")

    def __init__(self, sized: Vector, fill: object, kind: Value | None) -> None:
        super().__init__(sized.length, sized.made_at, sized.written)
        self.cell, self.kind = Map({None: Entry(Const(fill))}), kind
        self.aliases = [self.cell]

    def _computed(self) -> Vector:
        result = Vector(self.length, self.made_at)
        result.indexed_by = self.indexed_by
        return result

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        is_known = not self.cell.rest and all(isinstance(entry.value, Const) for entry in self.cell.entries.values())
        if not is_known or len(self.cell.entries) == 1 or not isinstance(index, Label):
            return super().item(frame, index, span)
        known: dict[object, object] = plain(self.cell)
        values = [known.get(place, known[None]) for place in range(self.length.value)]
        looked_up = index.then(Op(lambda value, raw: values[value], span, operand=hash(repr(values))))
        return cast_to(looked_up, [self.kind or Symbol("numpy.float64")], span)

    def assign(self, frame: Frame, key: Value, value: Value, span: NodeSpan) -> bool:
        fill, is_untouched = self.cell.get(None), len(self.cell.entries) == 1
        if isinstance(key, Const) and type(key.value) is int and abs(key.value) < self.length.value <= _LONGEST_TABLE:
            frame.machine.put(self.cell, key.value % self.length.value, Entry(value))
            return True
        frame.machine.invalidate(self.cell, Unknown("it is changed in place here", span))
        is_painted = is_untouched and isinstance(fill, Const) and _paint(frame, fill.value, self.kind, key, value, span)
        return is_painted or super().assign(frame, key, value, span)
