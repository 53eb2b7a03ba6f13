"""What a layer gives, as far as its width matters: scores, their shape, and the prediction made of them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from .....core.interpreter.modelling import (
    Call,
    Frame,
    Interpreter,
    Model,
    Native,
    Part,
    Proxy,
    allowing_any,
)
from .....core.python.source import NodeSpan
from .....core.python.syntax import Operator
from .....core.values import Const, Entry, Seq, Symbol, Unknown, UnknownValueError, Value
from .....core.workspace.source import Span
from ...labels.symbol import Label
from ...labels.usage import Meeting, Usage
from ...labels.vectors import Vector

_SAME_SCORES = "softmax log_softmax sigmoid relu tanh dropout squeeze to cpu cuda float half detach clone contiguous"
_FOR_ANY_WIDTH = frozenset("dim ndim dtype device numel numpy tolist item sum min backward loss".split())
_OVER_CLASSES = ("softmax", "log_softmax", "argmax")


@dataclass(frozen=True)
class Width:
    """The argument that sizes a layer. Without `entry` it was left out of the call at `holder`."""

    owner: str
    parameter: str
    entry: Entry | None
    holder: NodeSpan
    default: int | None = None
    pretrained: int | None = None
    """The only value that the builder accepts with the weights that it was asked for."""
    unused: tuple[str, Span | None, str] | None = None
    """A name that the script set in place of the real head, its place, and the real head's name."""
    is_auxiliary: bool = False
    fixed_because: str | None = None

    @property
    def value(self) -> object:
        return getattr(self.entry.value, "value", None) if self.entry else self.default

    @property
    def key(self) -> Hashable:
        """Equal for two layers that one line builds from a number that is written in one place."""
        origin = self.entry.value.origin if self.entry else None
        return self.holder.key, repr(self.value), getattr(origin, "key", None)


class Prediction(Proxy):
    """The index of the highest score. The trace learns whether it is read as a number, or looked up in a list."""

    __slots__ = ("layer",)

    def __init__(self, scores: Scores, span: Span) -> None:
        super().__init__("it is a prediction", span)
        self.layer = scores.width.key

    def same(self, other: Value) -> bool:
        return isinstance(other, Prediction) and other.layer == self.layer

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        def as_number(call: Call) -> Value:
            usage = call.machine.state(Usage)
            usage.prediction_read_at = usage.prediction_read_at or call.span
            return self

        if name in ("cpu", "numpy", "detach", "squeeze"):
            return Native(allowing_any(lambda call: self))
        if name == "item":
            return Native(as_number)
        return self if name == "indices" else Symbol(f"torch.Tensor().{name}", span)

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        return self

    def unpack(self, frame: Frame, count: int) -> list[Value] | None:
        return [Symbol("torch.Tensor()"), self]

    def as_key(self, frame: Frame, container: Value, span: NodeSpan) -> Value | None:
        if container not in (lists := frame.machine.state(Usage).indexed_by_prediction):
            lists.append(container)
        return Symbol("builtins.str()", span)


class Target(Proxy):
    """Labels in the shape of scores. It answers for arithmetic between the two, which is a loss."""

    __slots__ = ()


class Scores(Proxy):
    """A layer's output. It `is_map` while there is a width for each pixel, which flattening would multiply."""

    __slots__ = ("is_map", "width")

    def __init__(self, width: Width, is_map: bool, origin: Span | None) -> None:
        super().__init__("it is what a layer gives", origin)
        self.width, self.is_map = width, is_map

    def same(self, other: Value) -> bool:
        return isinstance(other, Scores) and other.width.key == self.width.key

    def note_reliance(self, frame: Frame, span: Span) -> None:
        """Say that they are used in a way that may need their present width."""
        frame.machine.state(Usage).relied_on.setdefault(self.width.key, span)

    def note_meeting(self, frame: Frame, others: Iterable[Value], span: Span) -> None:
        """Say that the script's own arithmetic, such as a loss of its own, has them together with these values."""
        for label in (other for other in others if isinstance(other, Label)):
            with suppress(UnknownValueError):
                gap = Unknown("they go into a loss or metric that adapt does not know", span)
                frame.machine.state(Usage).meetings.append(Meeting(gap, label.route, self.width.key))

    def top(self, call: Call, position: int) -> Value:
        """The model of `topk`."""
        count = getattr(call.optional(position, "k"), "value", None)
        if isinstance(count, int):
            note_least_width(call.machine, self.width, count, call.span)
        else:
            self.note_reliance(call.frame, call.span)
        return Seq([Symbol("torch.Tensor()", call.span), Symbol("torch.Tensor()", call.span)], "tuple")

    def _unfollowed(self, name: str, call: Call) -> Value:
        self.note_meeting(call.frame, call.values(), call.span)
        self.note_reliance(call.frame, call.span)
        return Symbol(f"torch.Tensor().{name}()", call.span)

    def unpack(self, frame: Frame, count: int) -> list[Value]:
        """The scores come first."""
        return [self, *(Symbol("torch.Tensor()") for _ in range(count - 1))]

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        rest = index.items[1:] if isinstance(index, Seq) else []
        is_whole = all(
            isinstance(index_part, Const) and index_part.value in (slice(None), Ellipsis) for index_part in rest[:1]
        )
        if not is_whole:
            self.note_meeting(frame, rest, span)
            self.note_reliance(frame, span)
        return self if is_whole else Symbol("torch.Tensor()", span)

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        if isinstance(other, Target):
            return None
        self.note_meeting(frame, [other], span)
        if isinstance(other, Vector):
            self.note_reliance(frame, span)
        if op not in ("+", "-", "*", "/"):
            return Symbol("torch.Tensor()", span)
        if self.width.value == 1 and not isinstance(other, Const):  # a gate: broadcasting gives it the other's width
            return other if isinstance(other, Scores) else Symbol("torch.Tensor()", span)
        return self

    def flattened(self, call: Call) -> Value:
        last = getattr(call.args[-1], "value", None) if call.args else None
        is_kept = (last == self.width.value and last is not None) or (not self.is_map and last in (None, -1, 1))
        return Scores(self.width, False, call.span) if is_kept else Symbol("torch.Tensor()", call.span)

    def _mean(self, call: Call) -> Value:
        return Scores(self.width, False, call.span) if self.is_map and call.values() else Symbol("torch.Tensor()")

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        if name in ("logits", "data"):
            return self
        if name == "shape":
            return Shape(self, span)
        if name in _OVER_CLASSES:
            note_classes(frame.machine, self)
        if name in _FOR_ANY_WIDTH:
            return Symbol(f"torch.Tensor().{name}", span)
        models: dict[str, Model] = {
            **dict.fromkeys(_SAME_SCORES.split(), lambda call: self),
            **dict.fromkeys(("view", "reshape", "flatten"), self.flattened),
            **dict.fromkeys(("argmax", "max"), lambda call: Prediction(self, call.span)),
            **dict.fromkeys(("permute", "transpose"), lambda call: Rearranged(self, call.span)),
            "size": lambda call: Shape(self, call.span).at(call.optional(0, "dim")),
            "mean": self._mean,
            "topk": lambda call: self.top(call, 0),
        }
        return Native(allowing_any(models.get(name) or partial(self._unfollowed, name)))


class Shape(Proxy):
    """The shape of scores. Its second place is their width."""

    __slots__ = ("width",)

    def __init__(self, scores: Scores, span: Span) -> None:
        super().__init__("it is a tensor's shape", span)
        self.width = scores.width.entry.value if scores.width.entry else Symbol("torch.Size()", span)

    def at(self, place: Value | None) -> Value:
        if place is None:
            return self
        return self.width if isinstance(place, Const) and place.value == 1 else Symbol("torch.Size()", self.origin)

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value:
        return self.at(index)

    def unpack(self, frame: Frame, count: int) -> list[Value]:
        return [self.at(Const(place)) for place in range(count)]


class Rearranged(Proxy):
    """Scores whose axes were moved. They are scores again once they are cut into rows of their own width."""

    __slots__ = ("scores",)

    def __init__(self, scores: Scores, span: Span) -> None:
        super().__init__("its axes are rearranged in a way that is not followed", span, [scores])
        self.scores = scores

    def _in_rows(self, call: Call) -> Value:
        last = getattr(call.args[-1], "value", None) if len(call.args) == 2 else None
        if last is not None and last == self.scores.width.value:
            return Scores(self.scores.width, False, call.span)
        self.scores.note_reliance(call.frame, call.span)
        return Symbol("torch.Tensor()", call.span)

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        if name in ("permute", "transpose", "contiguous"):
            return Native(allowing_any(lambda call: self))
        if name in ("view", "reshape"):
            return Native(allowing_any(self._in_rows))
        self.scores.note_reliance(frame, span)
        return Symbol(f"torch.Tensor().{name}", span)


class Outputs(Scores):
    """Inception's and GoogLeNet's: a named tuple in training, and the main scores alone otherwise."""

    __slots__ = ("fields",)

    def __init__(self, main: Scores, auxiliary: dict[str, Value]) -> None:
        super().__init__(main.width, False, main.origin if isinstance(main.origin, Span) else None)
        self.fields: dict[str, Value] = {"logits": main, **auxiliary}

    def unpack(self, frame: Frame, count: int) -> list[Value]:
        return list(self.fields.values()) if count == len(self.fields) else super().unpack(frame, count)

    def parts(self, frame: Frame) -> list[Part]:
        return [Part(value) for value in self.fields.values()]

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        place, fields = getattr(index, "value", None), list(self.fields.values())
        is_field = type(place) is int and -len(fields) <= place < len(fields)
        return fields[int(place or 0)] if is_field else super().item(frame, index, span)

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        return self.fields.get(name) or super().attribute(frame, name, span)


def note_least_width(machine: Interpreter, width: Width, least: int, span: Span) -> None:
    """Say that a use of a layer's output needs so many classes."""
    known = machine.state(Usage).least_widths
    known[width.key] = max(known.get(width.key, (0, span)), (least, span), key=lambda need: need[0])


def note_classes(machine: Interpreter, scores: Value | None) -> None:
    """A softmax or an argmax tells a classifier from a model of boxes, pictures or embeddings."""
    if isinstance(scores, Scores):
        machine.state(Usage).class_outputs.add(scores.width.key)
