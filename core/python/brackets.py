"""The commas and comments inside a bracketed expression, which its syntax tree leaves out."""

from __future__ import annotations

import io
import tokenize
from typing import NamedTuple

from ..workspace.source import Span, line_starts


class Token(NamedTuple):
    """One token of Python source, with its offsets."""

    kind: int
    text: str
    start: int
    end: int


class Item(NamedTuple):
    """An element, argument or entry. `comma` is the offset of the one that follows it, if any does."""

    start: int
    end: int
    comma: int | None


class Brackets(NamedTuple):
    """A pair of brackets and the items between them.
    `opening` is just after the opening bracket, and `closing` just before the closing one.
    """

    opening: int
    closing: int
    items: list[Item]


def tokens(span: Span) -> list[Token]:
    # Inside parentheses, line breaks and indentation mean nothing.
    text = f"({span.text}\n)"
    starts, shift = line_starts(text), span.bounds[0] - 1
    readable = "".join(char if char.isascii() else "_" for char in text)
    try:
        found = list(tokenize.generate_tokens(io.StringIO(readable, newline=None).readline))
    except (tokenize.TokenError, SyntaxError):
        return []
    bounds = (
        (token, starts[token.start[0] - 1] + token.start[1], starts[token.end[0] - 1] + token.end[1])
        for token in found
        if token.string.strip()
    )
    return [Token(token.type, text[start:end], start + shift, end + shift) for token, start, end in bounds][1:-1]


def comments(span: Span, start: int, end: int) -> list[str]:
    """The comments between two offsets."""
    return [token.text for token in tokens(span) if token.kind == tokenize.COMMENT and start <= token.start < end]


def brackets(span: Span) -> Brackets | None:
    """The last pair of brackets in the span, if the span ends with it."""
    code = [token for token in tokens(span) if token.kind != tokenize.COMMENT]
    if not code or code[-1].text not in (")", "]", "}"):
        return None
    depth, opening = 0, 0
    items: list[Item] = []
    current: Item | None = None
    for token in code[:-1]:
        operator = token.text if token.kind == tokenize.OP else ""
        if depth == 1 and operator == "," and current:
            items.append(current._replace(comma=token.start))
            current = None
        elif depth >= 1:
            current = Item(current.start if current else token.start, token.end, None)
        elif operator in ("(", "[", "{"):
            opening, items, current = token.end, [], None
        depth += (operator in ("(", "[", "{")) - (operator in (")", "]", "}"))
    return Brackets(opening, code[-1].start, [*items, *([current] if current else [])])
