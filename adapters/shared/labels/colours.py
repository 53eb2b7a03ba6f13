"""Masks in colour, which a script turns into indices by testing each pixel for each colour of a table."""

from __future__ import annotations

from collections.abc import Callable

from ....core.interpreter.modelling import Call, Frame, Native
from ....core.python.source import NodeSpan
from ....core.python.syntax import Operator
from ....core.values import Const, Seq, Value, plain
from .routes import Op, Route
from .unfollowed import IN_COLOUR, Picture
from .usage import Usage

MakeLabel = Callable[[Route, NodeSpan], Value]


class Colours(Picture):
    """A picture in RGB. The ids of its `route` are colours, such as "(255, 0, 0)"."""

    __slots__ = ("make_label", "route")

    def __init__(self, route: Route, span: NodeSpan, make_label: MakeLabel) -> None:
        super().__init__(IN_COLOUR, span)
        self.route, self.make_label = route, make_label

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value:
        return Picture(IN_COLOUR, self.origin)

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value:
        return Picture(IN_COLOUR, self.origin)

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value:
        is_colour = isinstance(other, Seq) and len(other.items) == 3
        if op != "==" or not is_colour or not all(isinstance(level, Const) for level in getattr(other, "items", ())):
            return Picture(IN_COLOUR, self.origin)
        colour = str(tuple(plain(other)))
        frame.machine.state(Usage).colours.setdefault(self.route.source, set()).add(colour)
        test = self.make_label(self.route.then(Op(lambda value, raw: raw == colour, span, operand=colour)), span)
        return ChannelTests(test, span)


class ChannelTests(Picture):
    """Whether each channel of each pixel is that of one colour. `all` over the channels makes one test of that."""

    __slots__ = ("test",)

    def __init__(self, test: Value, span: NodeSpan) -> None:
        super().__init__(IN_COLOUR, span)
        self.test = test

    def over_channels(self, call: Call, position: int = 0) -> Value:
        axis = call.plain(position, "dim" if "dim" in call.kwargs else "axis")
        return self.test if axis in (-1, 2) else Picture(IN_COLOUR, self.origin)

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value:
        return Native(self.over_channels) if name == "all" else Picture(IN_COLOUR, self.origin)
