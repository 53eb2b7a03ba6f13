"""Walks the fields of ONNX and Core ML files, and jumps over the weights."""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

_NUMBER, _SIZED = 0, 2
_FIXED_WIDTHS = {1: 8, 5: 4}
_MOST_FIELDS, _LONGEST_TEXT = 500_000, 2_000_000


class Extent(NamedTuple):
    """A stretch of the file."""

    start: int
    end: int


class Messages:
    """The messages of one file. Every method raises ValueError if it is damaged."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._fields = file, 0
        self.whole = Extent(0, file.seek(0, 2))

    def _number(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            if not (byte := self._file.read(1)):
                raise ValueError("it is damaged: it ends too early")
            value |= (byte[0] & 127) << shift
            if byte[0] < 128:
                return value
        raise ValueError("it is damaged, or is another kind of file")

    def _walk(self, within: Extent) -> Iterator[tuple[int, int | Extent]]:
        position = within.start
        while position < within.end:
            self._fields += 1
            self._file.seek(position)
            field, form = divmod(self._number(), 8)
            if not field or form not in (_NUMBER, _SIZED, *_FIXED_WIDTHS) or self._fields > _MOST_FIELDS:
                raise ValueError("it is damaged, or is another kind of file")
            value = _FIXED_WIDTHS.get(form) or self._number()
            start = self._file.tell()
            position = start if form == _NUMBER else start + value
            if position > within.end:
                raise ValueError("it is damaged: it ends too early")
            yield field, value if form == _NUMBER else Extent(start, position)

    def below(self, within: Extent, *path: int) -> list[Extent]:
        """The messages that these field numbers lead to."""
        found = [within]
        for wanted in path:
            parts = (part for outer in found for part in self._walk(outer))
            found = [value for field, value in parts if field == wanted and isinstance(value, Extent)]
        return found

    def number(self, within: Extent, wanted: int) -> int:
        """A field's number, which is 0 if it is absent."""
        return next((value for field, value in self._walk(within) if field == wanted and isinstance(value, int)), 0)

    def text(self, within: Extent, wanted: int) -> str:
        for start, end in self.below(within, wanted):
            self._file.seek(start)
            return self._file.read(end - start).decode(errors="replace") if end - start <= _LONGEST_TEXT else ""
        return ""

    def table(self, *path: int) -> dict[str, str]:
        """The entries, each a key and a value, that these field numbers lead to."""
        return {self.text(entry, 1): self.text(entry, 2) for entry in self.below(self.whole, *path)}
