"""Stand-ins for the NumPy arrays that carry labels, which show what the user's code adds to them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...core.interpreter.modelling import Call, Library, Native, Proxy, allowing
from ...core.python.syntax import COMPARISONS, Operator
from ...core.values import Const, Seq, Symbol, Unknown, UnknownValueError, Value, plain
from ...core.workspace.source import Span

if TYPE_CHECKING:
    from ...core.interpreter.modelling import Frame
    from ...core.python.source import NodeSpan

_LABEL_COLUMNS = (2, -1)


class ArrayHistory:
    """What was done to any of the labels."""

    def __init__(self) -> None:
        self.changed_at: Span | None = None
        self.is_zero_dropped = False


class LabelArray(Proxy):
    """Some of the labels, each plus `offset`."""

    __slots__ = ("offset", "trace")

    def __init__(self, trace: ArrayHistory, offset: int = 0) -> None:
        super().__init__("it is an array of labels")
        self.trace, self.offset = trace, offset

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value:
        return self

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        return Native(allowing("dtype copy", lambda call: self, 0)) if name in ("astype", "copy") else None

    def assign(self, frame: Frame, key: Value, value: Value, span: NodeSpan) -> bool:
        self.trace.changed_at = span
        return True

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        number = other.value if isinstance(other, Const) and type(other.value) is int else None
        if op in COMPARISONS:
            self.trace.is_zero_dropped |= number == self.offset and op in ("!=", ">")
            return None
        self.trace.changed_at = span
        if number is not None and (op == "+" or (op == "-" and is_left)):
            return LabelArray(self.trace, self.offset + (number if op == "+" else -number))
        return None

    def same(self, other: Value) -> bool:
        return isinstance(other, LabelArray) and other.offset == self.offset


def _has_label_column(index: Value) -> bool | None:
    """True for `[rows, 2]`, False for other columns, and None if only rows are chosen."""
    if not isinstance(index, Seq) or index.kind != "tuple" or len(index.items) != 2:
        return None
    try:
        return plain(index.items[1]) in _LABEL_COLUMNS
    except UnknownValueError:
        return False


class Segments(Proxy):
    """Rows of start, end and label, or a mapping from videos to such rows."""

    __slots__ = ("labels", "trace")

    def __init__(self, trace: ArrayHistory, labels: Value) -> None:
        super().__init__("it is an array of segments")
        self.trace, self.labels = trace, labels

    def copy(self) -> Segments:
        return Segments(self.trace, self.labels)

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value:
        is_label = _has_label_column(index)
        return self.copy() if is_label is None else self.labels if is_label else Symbol("numpy.ndarray()", span)

    def assign(self, frame: Frame, key: Value, value: Value, span: NodeSpan) -> bool:
        if _has_label_column(key):
            if isinstance(self.labels, LabelArray):
                self.trace.changed_at = span
            self.labels = value
        return True

    def same(self, other: Value) -> bool:
        return isinstance(other, Segments) and isinstance(self.labels, LabelArray) and self.labels.same(other.labels)


def numpy_library(trace: ArrayHistory) -> Library:
    """The NumPy functions through which labels pass on their way into and out of the pickle."""

    def array(call: Call) -> Value:
        call.allow("dtype copy", 1)
        given = call.required(0, "object")
        if isinstance(given, Segments):
            return given.copy()
        return given if isinstance(given, LabelArray) else Symbol("numpy.array()", call.span)

    def blank(call: Call) -> Value:
        call.allow("shape dtype", 0)
        return Segments(trace, Unknown("no label is put there", call.span))

    return Library(models={"numpy.array": array, "numpy.asarray": array, "numpy.empty": blank, "numpy.zeros": blank})
