"""Generator functions. The body is read when a loop draws from it, and what it yields stands for all its items."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING

from ...values import Unknown, Value
from .symbolic import Part, Proxy, parts_of

if TYPE_CHECKING:
    from .objects import Call, Frame


class Generated(Proxy):
    """What a generator function returns. `run` reads its body, and adds what that yields to a list."""

    __slots__ = ("_is_running", "_run")

    def __init__(self, call: Call, holds: list[Value], run: Callable[[list[Part]], object]) -> None:
        super().__init__("it comes from a generator function", call.span, holds)
        self._run, self._is_running = run, False
        self.parts(call.frame)  # a library may draw from it at any time

    def parts(self, frame: Frame) -> list[Part] | None:
        if self._is_running:
            return None
        yielded: list[Part] = []
        doubt = Unknown("it depends on how far a generator is run", self.origin)
        self._is_running = True
        try:
            frame.machine.either(doubt, lambda: self._run(yielded), lambda: None)
        finally:
            self._is_running = False
        return list(dict.fromkeys(yielded)) or None


def yield_value(frame: Frame, node: ast.Yield | ast.YieldFrom, value: Value) -> Value:
    """Note what a generator yields. What is sent back into it is not known."""
    sent = Unknown("it is sent to a generator", frame.span(node))
    if frame.machine.open_tests:
        value = Unknown("the generator yields only some of the samples", sent.origin, [value])
    if frame.yielded is not None and isinstance(node, ast.Yield):
        frame.yielded.append(Part(value))
    elif frame.yielded is not None:
        frame.yielded += parts_of(frame, value) or [Part(Unknown("it is yielded from here", sent.origin, [value]))]
    return sent
