"""Text files that can be pointed into, and spliced without disturbing any other byte."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from .location import Excerpt, Location, Refusal, display_path

_MOST_LINES = 500_000
LINE_END = re.compile(r"\r\n|\r|\n")
UNDECODED = re.compile("[\udc80-\udcff]")
"""What a byte that is not in the file's encoding is read as."""


class Splice(NamedTuple):
    """Replace the characters from `start` to `end`."""

    start: int
    end: int
    text: str


def apply_splices(text: str, splices: Iterable[Splice]) -> str:
    """A text with the splices made."""
    pieces: list[str] = []
    position = 0
    for start, end, replacement in sorted(splices, key=lambda splice: splice[:2]):
        pieces += [text[position:start], replacement]
        position = end
    return "".join(pieces) + text[position:]


def line_starts(text: str) -> list[int]:
    """The offset at which each line starts."""
    return [0, *(match.end() for match in LINE_END.finditer(text))]


class Source:
    """The text of a file, with what is needed to point into it and to write it back."""

    def __init__(self, path: str, content: bytes, encoding: str = "utf-8") -> None:
        self.path = path
        self.encoding = encoding
        # Bytes that are not in the encoding (a GBK comment) must survive an edit.
        self.text = content.decode(encoding, "surrogateescape")

    @cached_property
    def starts(self) -> list[int]:
        return line_starts(self.text)

    @cached_property
    def newline(self) -> str:
        match = LINE_END.search(self.text)
        return match.group() if match else "\n"

    def line_number(self, offset: int) -> int:
        return bisect_right(self.starts, offset)

    def line_bounds(self, offset: int) -> tuple[int, int]:
        """Where the line that holds `offset` starts, and where it ends before its line break."""
        line = self.line_number(offset)
        if line == len(self.starts):
            return self.starts[-1], len(self.text)
        start, following = self.starts[line - 1 : line + 1]
        return start, following - (2 if self.text.endswith("\r\n", start, following) else 1)

    def locate(self, start: int, end: int, label: str = "") -> Location:
        first, last = self.line_bounds(start)
        excerpt = Excerpt(self.text[first:last], start - first, min(end, last) - first)
        return Location(display_path(self.path), self.line_number(start), None, label, excerpt)

    def spliced(self, splices: Iterable[Splice]) -> bytes:
        """The file's new content. Line breaks in new text follow the file's own."""
        native = (splice._replace(text=LINE_END.sub(self.newline, splice.text)) for splice in splices)
        return apply_splices(self.text, native).encode(self.encoding, "surrogateescape")

    def refuse_if_long(self) -> None:
        """For a list that is read line by line. No list of classes comes near the limit."""
        if max(self.text.count("\n"), self.text.count("\r")) > _MOST_LINES:
            message = f"this list is longer than the limit of {_MOST_LINES:,} lines"
            raise Refusal(message, Location(display_path(self.path)))

    def lines(self) -> list[TextSpan]:
        """Each line without its line break. Raises Refusal."""
        self.refuse_if_long()
        return [TextSpan(self, *self.line_bounds(start)) for start in self.starts if start < len(self.text)]


class Edit(NamedTuple):
    """Changes to one file."""

    source: Source
    splices: Sequence[Splice]


class Span:
    """A stretch of a source."""

    __slots__ = ()

    @property
    def source(self) -> Source:
        raise NotImplementedError

    @property
    def bounds(self) -> tuple[int, int]:
        raise NotImplementedError

    @property
    def text(self) -> str:
        start, end = self.bounds
        return self.source.text[start:end]

    def locate(self, label: str = "") -> Location:
        return self.source.locate(*self.bounds, label)

    def replaced_by(self, text: str) -> Splice:
        return Splice(*self.bounds, text)


class TextSpan(Span):
    """A stretch of a file, by its offsets."""

    __slots__ = ("_bounds", "_source")

    def __init__(self, source: Source, start: int, end: int) -> None:
        self._source = source
        self._bounds = (start, end)

    @property
    def source(self) -> Source:
        return self._source

    @property
    def bounds(self) -> tuple[int, int]:
        return self._bounds
