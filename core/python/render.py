"""Writing a value as Python source, in the style of the file that it goes into."""

from __future__ import annotations

import keyword
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import cast

from ..values import Code
from ..workspace.source import Source

WIDTH = 79
INDENT = "    "


def is_name(key: object) -> bool:
    """Whether a key can be written as a keyword argument or an attribute."""
    return isinstance(key, str) and key.isidentifier() and key.isascii() and not keyword.iskeyword(key)


@lru_cache(maxsize=1)  # asked for every item of a list
def _prefers_double_quotes(code: str) -> bool:
    return code.replace('"""', "").count('"') > code.count("'")


def _string(text: str, source: Source) -> str:
    literal = repr(text)
    try:
        literal.encode(source.encoding)
    except UnicodeEncodeError:
        literal = ascii(text)
    prefers_double = _prefers_double_quotes(source.text)
    return f'"{literal[1:-1]}"' if prefers_double and literal[0] == "'" and not {"'", '"'} & set(text) else literal


def _repeated(items: list[object], source: Source) -> str | None:
    """`[1.0] * 150 + [0.1]`, where that is shorter."""
    runs = [(item, len(list(run))) for item, run in groupby(items)]
    if not runs or len(runs) > 2 or runs[0][1] < 2 or not all(isinstance(item, int | float) for item in items):
        return None
    if isinstance(items[0], int) and len(items) <= 4:
        return None  # a colour or a size
    return " + ".join(f"[{render(item, source)}]" + (f" * {count}" if count > 1 else "") for item, count in runs)


def render(value: object, source: Source, indent: str = "", column: int = 0) -> str:
    """A value as code. `indent` is that of the line that the value starts on, and `column` is where on it."""
    if isinstance(value, Code):
        return value.text
    if isinstance(value, str):
        return _string(value, source)
    if isinstance(value, dict):
        return _dict(cast("dict[object, object]", value), source, indent + INDENT, column)
    if isinstance(value, list | tuple):
        return _sequence(cast("Sequence[object]", value), source, indent + INDENT, column)
    return repr(value)


def _dict(entries: dict[object, object], source: Source, indent: str, column: int) -> str:
    as_call = all(map(is_name, entries))
    items: list[str] = []
    for key, item in entries.items():
        label = f"{key}=" if as_call else f"{render(key, source)}: "
        items.append(label + render(item, source, indent, len(indent + label)))
    opening, closing = ("dict(", ")") if as_call else ("{", "}")
    return _bracket(opening, items, closing, indent, column, fill=False)


def _sequence(parts: Sequence[object], source: Source, indent: str, column: int) -> str:
    if isinstance(parts, list) and (short := _repeated(parts, source)):
        return short
    items = [render(item, source, indent, len(indent)) for item in parts]
    opening, closing = ("[", "]") if isinstance(parts, list) else ("(", ",)" if len(items) == 1 else ")")
    return _bracket(opening, items, closing, indent, column, fill=not any(isinstance(part, dict) for part in parts))


def _bracket(opening: str, items: list[str], closing: str, indent: str, column: int, fill: bool) -> str:
    flat = opening + ", ".join(items) + closing
    if not items or (column + len(flat) <= WIDTH and "\n" not in flat):
        return flat
    lines: list[str] = []
    for item in items:
        if fill and lines and len(lines[-1]) + len(item) + 3 <= WIDTH:
            lines[-1] += ", " + item
        else:
            lines.append(indent + item)
    return opening + "\n" + ",\n".join(lines) + closing
