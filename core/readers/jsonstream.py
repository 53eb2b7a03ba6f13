"""Reads one huge JSON object in pieces, accepting exactly what Python's `json` accepts.

Arrays are cut between elements and the pieces handed to a fast decoder. A cut inside a string or a nested value
cannot parse, so a piece that parses is right. What the fast decoder refuses (NaN, the array's end) goes to `json`.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple, TypeVar

PIECE = 1 << 20
T = TypeVar("T")

_SPACE = re.compile(rb"[ \t\r\n]*")
_COMMA = re.compile(rb"[ \t\r\n]*,[ \t\r\n]*")
_OPENING = re.compile(rb'\{[ \t\r\n]*"[^"\\]*"')
_DECODER = json.JSONDecoder(parse_float=str)  # only the extent of a value is wanted from it


class Malformed(ValueError):
    """A fault in a JSON file, with its byte offset."""

    def __init__(self, problem: str, offset: int) -> None:
        super().__init__(problem)
        self.offset = offset


class Piece(NamedTuple):
    """Consecutive elements of an array, with the commas between them."""

    offset: int
    content: bytes


class JsonStream:
    """A JSON file read piece by piece, so that its size does not matter."""

    def __init__(self, file: BinaryIO, piece: int = PIECE) -> None:
        self._file, self._piece = file, piece
        self._buffer = b""
        self._start = 0  # the file offset of the buffer
        self._position = 0
        self._ended = False
        self._text: str | None = None

    @property
    def offset(self) -> int:
        return self._start + self._position

    def _read_more(self, size: int) -> bool:
        if not self._ended:
            # The little that is left is read again, which spares a copy of all that is new.
            left = len(self._buffer) - self._position
            self._file.seek(-left, os.SEEK_CUR)
            self._start += self._position
            self._buffer, self._position, self._text = self._file.read(left + size), 0, None
            self._ended = len(self._buffer) <= left
        return not self._ended

    def peek(self) -> bytes:
        """The next byte that is not white space; empty at the end."""
        while True:
            space = _SPACE.match(self._buffer, self._position)
            self._position = space.end() if space else self._position
            if self._position < len(self._buffer) or not self._read_more(self._piece):
                return self._buffer[self._position : self._position + 1]

    def _take(self, *allowed: bytes) -> bytes:
        found = self.peek()
        if found not in allowed:
            wanted = " or ".join(repr(token.decode()) for token in allowed)
            raise Malformed(f"expected {wanted}" if found else "the file ends too early", self.offset)
        self._position += 1
        return found

    def value(self) -> Piece:
        """The next value, whole."""
        self.peek()
        while True:
            # As Latin-1, offsets in the text are offsets in the file, and the structure is the same.
            self._text = self._buffer.decode("latin-1") if self._text is None else self._text
            try:
                _, end = _DECODER.raw_decode(self._text, self._position)
                if end + 2 < len(self._buffer) or self._ended:  # a number may go on in the next read
                    piece = Piece(self.offset, self._buffer[self._position : end])
                    self._position = end
                    return piece
            except json.JSONDecodeError as error:
                at_the_end = error.pos + 16 > len(self._buffer) or error.msg.startswith("Unterminated")
                if self._ended or not at_the_end:
                    ends_early = error.pos >= len(self._buffer) or error.msg.startswith("Unterminated")
                    problem = "the file ends too early" if ends_early else error.msg.removesuffix(" at")
                    raise Malformed(problem, self._start + error.pos) from None
            except (RecursionError, ValueError):
                raise Malformed("a value is too deep or too long", self.offset) from None
            self._read_more(max(self._piece, len(self._buffer) - self._position))

    def members(self) -> Iterator[str]:
        """The top-level object's keys. The caller must consume each value before asking for the next key."""
        self._take(b"{")
        closed = self.peek() == b"}" and self._take(b"}")
        while not closed:
            if self.peek() != b'"':
                self._take(b'"')
            key = json.loads(self.value().content.decode("utf-8", "replace"))
            self._take(b":")
            yield key
            closed = self._take(b",", b"}") == b"}"
        if self.peek():
            raise Malformed("there is more text after the end", self.offset)

    def pieces(self, decode: Callable[[bytes], T]) -> Iterator[tuple[Piece, T | None]]:
        """The array that comes next. `decode` gets a piece in brackets; where it raises ValueError, None stands in."""
        self._take(b"[")
        closed = self.peek() == b"]" and self._take(b"]")
        while not closed:
            self.peek()
            if len(self._buffer) - self._position < self._piece:
                self._read_more(self._piece)
            if fast := self._cut(decode):
                yield fast
            else:
                yield self._walk(), None
            closed = self._take(b",", b"]") == b"]"

    def _cut(self, decode: Callable[[bytes], T]) -> tuple[Piece, T] | None:
        buffer, start = self._buffer, self._position
        # Elements tend to begin with the same key, and values nested in them with another.
        opening = _OPENING.match(buffer, start)
        search_end = len(buffer)
        for _ in range(3):
            following = buffer.rfind(opening.group() if opening else b"{", start + 1, search_end)
            comma = buffer.rfind(b",", start, max(following, start))
            if comma < 0:
                break
            content = buffer[start:comma]
            try:
                decoded = decode(b"".join((b"[", content, b"]")))
            except (ValueError, RecursionError):
                search_end = start + (comma - start) // 2  # the array may end within the buffer
                continue
            piece = Piece(self.offset, content)
            self._position = comma
            return piece, decoded
        return None

    def _walk(self) -> Piece:
        """Some elements, found the slow way."""
        offset, parts = self.offset, [self.value().content]
        while self.offset - offset < self._piece // 8:
            gap = _COMMA.match(self._buffer, self._position)
            if gap is None or gap.end() == len(self._buffer):
                break
            self._position = gap.end()
            parts += [gap.group(), self.value().content]
        return Piece(offset, b"".join(parts))


def line_at(file: BinaryIO, offset: int) -> int:
    """The number of the line that holds a byte offset."""
    file.seek(0)
    line = 1
    while offset > 0 and (chunk := file.read(min(PIECE, offset))):
        line += chunk.count(b"\n")
        offset -= len(chunk)
    return line
