"""Steps on a label's text, such as `strip` and `split`. Python's own methods carry them out."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ....core.interpreter.modelling import Call
from ....core.python.source import NodeSpan
from ....core.readers.voc import VocFiles
from ....core.values import Unknown, UnknownValueError, plain
from .cells import is_missing
from .routes import Op, Route

_TRIMMING = frozenset({"strip", "lstrip", "rstrip"})
TEXT_METHODS = _TRIMMING | set(
    "lower upper title capitalize casefold replace split rsplit removeprefix removesuffix startswith endswith".split()
)
_LONGEST_REPLACEMENT = 100


def on_text(route: Route, change: Callable[[Any], Any], span: NodeSpan, keeps_numbers: bool = False) -> Route:
    """The route after a step whose result is text, to which no repair can add a number."""
    step = Op(lambda value, raw: change(value), span, shift=0 if keeps_numbers else None)
    return replace(route.then(step), site=None)


def after_method(route: Route, name: str, call: Call, of_column: bool) -> Route:
    """The route after a method of `str`, or of a column's `.str`, which leaves a missing value as it is."""
    if name == "lower" and isinstance(route.source, VocFiles) and all(op.shift == 0 for op in route.ops):
        return replace(route, source=replace(route.source, lowers_names=True))
    arguments = [plain(call.required(position)) for position in range(len(call.args))]
    is_pattern = of_column and name in ("replace", "split") and _may_be_pattern(name, call, arguments)
    if is_pattern or len(str(arguments)) > _LONGEST_REPLACEMENT:
        raise UnknownValueError(Unknown(f"{name}() with this pattern is not followed", call.span))

    def change(value: Any) -> Any:
        if of_column and is_missing(value):
            return value
        if not isinstance(value, str):
            raise TypeError(f"{value!r} is no text")
        return getattr(value, name)(*arguments)

    return on_text(route, change, call.span, keeps_numbers=name in _TRIMMING)


def _may_be_pattern(name: str, call: Call, arguments: list[Any]) -> bool:
    """Text without special characters means the same whether or not pandas takes it for a regular expression."""
    is_literal = call.plain(None, "regex") is False
    return bool(arguments) and not is_literal and bool(re.search(r"[.^$*+?{}\[\]\\|()]", str(arguments[0])))


def after_index(route: Route, index: int | slice, span: NodeSpan) -> Route:
    """The route after `cell[index]`, which takes a part of a text or of its split."""

    def part(value: Any) -> Any:
        return value[index] if type(value) in (str, list) else value

    return on_text(route, part, span)
