"""Where the reading of labels stopped. That place is kept through all that the script does to the value afterwards."""

from __future__ import annotations

import re
from collections.abc import Callable

from ....core.interpreter.modelling import Call, Frame, Proxy
from ....core.python.source import NodeSpan
from ....core.python.syntax import Operator
from ....core.values import Cause, Const, Origin, Reason, Symbol, Unknown, Value

IN_COLOUR = Reason("this conversion of the picture is not followed")
SAMPLE_NUMBER = Reason("it is a sample's number")
_CHAIN = re.compile(r"([\w.]+)\(\)\S*")  # the name of a Symbol that is the result of calls
_STAND_INS = ("torch.Tensor", "torch.nn.layers", "builtins.value", "pycocotools.field")
_CHANGING = frozenset({"update", "insert", "pop", "put", "itemset", "fill", "paste", "putdata", "putpixel"})


class Stopped(Proxy):
    """Labels that are no longer followed. Whatever is done to them, the result keeps the place and the reason."""

    __slots__ = ()

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        return self

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        return self

    def call(self, call: Call) -> Value | None:
        return self

    def unpack(self, frame: Frame, count: int) -> list[Value] | None:
        return [self for _ in range(count)]

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        return None if isinstance(other, Proxy) and not isinstance(other, Stopped) else self


class Picture(Stopped):
    """A picture that is no mask that we follow. It is taken to open, so an `except` around that does not run."""

    __slots__ = ()

    def may_have_raised(self) -> bool:
        return False


class Unfollowed(Stopped):
    """An attribute that has no model. If it is called so as to change its owner, `on_change` is told why."""

    __slots__ = ("name", "on_change")

    def __init__(self, name: str, span: Origin, on_change: Callable[[Frame, Unknown], None]) -> None:
        super().__init__(Reason(f"{name} is not followed", Cause.ATTRIBUTE_NOT_FOLLOWED, name), span)
        self.name, self.on_change = name, on_change

    def call(self, call: Call) -> Value:
        if is_in_place(call) or self.name in _CHANGING or self.name.endswith("_"):
            self.on_change(
                call.frame, Unknown(f"{self.name}() changes them in place, which is not followed", call.span)
            )
        return Stopped(f"{self.name}() is not followed", self.origin)


def is_in_place(call: Call) -> bool:
    """Whether a call asks, or may ask, to change its receiver and not a copy."""
    given = call.kwargs.get("inplace")
    return given is not None and not (isinstance(given.value, Const) and not given.value.value)


def passed_on(given: Value | None, span: Origin) -> Value:
    """The result of a step that would have kept labels, had it been given any."""
    if isinstance(given, Stopped):
        return given
    if type(given) in (Unknown, Symbol) and isinstance(given, Unknown):
        return Stopped(given.reason, given.origin or span)
    return Symbol("torch.Tensor()", span)


def in_plain_words(gap: Unknown) -> Unknown:
    """The gap with a reason for the user: a chain of library calls is named by its first, and a stand-in not at all."""
    reason, text = gap.reason, gap.reason.text
    if reason.cause is Cause.SAMPLES:
        text = "it uses the dataset in a way that is not followed"
    elif reason.cause is Cause.LIBRARY and (chain := _CHAIN.fullmatch(reason.subject)):
        is_stand_in = chain[1] in _STAND_INS
        text = (
            "it is computed in a way that is not followed"
            if is_stand_in
            else f"it comes from {chain[1]}(), which is not run"
        )
    return Unknown(reason._replace(text=text), gap.origin)
