"""Follows the user's code through one probe: the lines that ran, the exception that ended it, the numbers it made."""

from __future__ import annotations

import os
import re
import sys
from types import FrameType
from typing import Any, Callable

from .fields import as_tensor
from .places import Failure, Place, callers, failure_of, is_users
from .user_torch import torch

_NUMBER = re.compile(r"-?\d+\.?\d*|nan")
_NO_FAILURES = (StopIteration, GeneratorExit, SystemExit)


def _has_gradient(value: Any) -> bool:
    """Whether a returned value may be a loss, or hold one."""
    kind = value.__class__
    members: Any = value.values() if kind is dict else value if kind in (list, tuple) else [value]
    return any(torch.is_tensor(member) and member.requires_grad and member.numel() == 1 for member in members)


def _as_number(value: Any) -> float | None:
    kind = value.__class__
    if kind is list and value and isinstance(value[0], bool):
        return value.count(True) / len(value)
    is_scalar = kind in (int, float) or kind.__module__ == "numpy"
    if torch.is_tensor(value) or is_scalar:
        try:
            return float(value)
        except (TypeError, ValueError, RuntimeError):
            return None
    return None


class Trace:
    """The trace of one probe. `on_escape` is called when an exception has left the loop."""

    def __init__(self, on_escape: Callable[[], None]) -> None:
        self.lines: set[Place] = set()
        self.loss_functions: set[Place] = set()
        """The first lines of the functions that returned a loss."""
        self.failure: Failure | None = None
        self.numbers: dict[object, float] = {}
        """What may be a score: variables, printed numbers, and the shares of comparisons that held."""
        self._on_escape = on_escape
        self._outer = list(callers())
        self._reached: tuple[object, FrameType] | None = None

    def start(self) -> None:
        for frame in self._outer:
            frame.f_trace, frame.f_trace_lines = self._on_event, is_users(frame.f_code.co_filename)
        sys.settrace(lambda frame, event, value: self._on_event if is_users(frame.f_code.co_filename) else None)

    def _on_event(self, frame: FrameType, event: str, value: Any) -> Any:
        code = frame.f_code
        if event == "line":
            self.lines.add(Place(code.co_filename, frame.f_lineno))
        elif event == "return" and is_users(code.co_filename):
            self._note_numbers(frame, {**frame.f_locals, "return": value})
            if _has_gradient(value):
                self.loss_functions.add(Place(code.co_filename, code.co_firstlineno))
        elif event == "exception" and frame in self._outer and not isinstance(value[1], _NO_FAILURES):
            self._on_exception(frame, value[1].with_traceback(value[2]))
        return self._on_event

    def _on_exception(self, frame: FrameType, error: BaseException) -> None:
        """The loop may catch it. Once it has come to a second frame, the loop is over."""
        self.failure = failure_of(error)
        if self._reached and self._reached[0] is error and self._reached[1] is not frame:
            self._on_escape()
        self._reached = error, frame

    def _note_numbers(self, frame: FrameType, variables: dict[str, Any]) -> None:
        for name, value in variables.items():
            number = _as_number(value)
            if number is not None:
                self.numbers[frame.f_code.co_filename, frame.f_code.co_name, name] = number

    def watch_comparisons(self) -> None:
        """Libraries keep their scores out of sight, but most compare predictions with labels through torch."""
        for owner, name in ((torch.Tensor, "__eq__"), (torch.Tensor, "eq"), (torch, "eq")):
            setattr(owner, name, self._noting(getattr(owner, name)))

    def _noting(self, compare: Callable[..., Any]) -> Callable[..., Any]:
        def noted(*args: Any, **kwargs: Any) -> Any:
            result = compare(*args, **kwargs)
            if len(args) == 2 and all(map(torch.is_tensor, args)) and result.numel():
                frame = next(callers())
                key = frame.f_code.co_filename, frame.f_lineno, frame.f_lasti
                self.numbers.setdefault(key, as_tensor(result).double().mean().item())
            return result

        return noted

    def stop(self, output: str) -> None:
        sys.settrace(None)
        for frame in self._outer:
            if is_users(frame.f_code.co_filename):
                self._note_numbers(frame, dict(frame.f_locals))
        for line in output.splitlines():
            for position, number in enumerate(_NUMBER.findall(line)):
                self.numbers[_NUMBER.sub("", line).replace(" ", ""), position] = float(number)
        self.lines = {Place(os.path.abspath(path), line) for path, line in self.lines}
        self.loss_functions = {Place(os.path.abspath(path), line) for path, line in self.loss_functions}
