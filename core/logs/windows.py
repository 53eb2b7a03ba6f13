"""A stream of any size and encoding, as overlapping pieces of UTF-8."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Iterator
from typing import NamedTuple

CHUNK = 1 << 20
OVERLAP = 1 << 15

Read = Callable[[int], bytes]


class LogWindow(NamedTuple):
    """One piece of a log, which overlaps the piece before it."""

    number: int
    raw: bytes
    is_last: bool


def _chunks(read: Read) -> Iterator[bytes]:
    chunk = read(CHUNK)
    is_wide = chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and b"\0" in chunk
    decoder = codecs.getincrementaldecoder("utf-16")("replace") if is_wide else None
    while chunk:
        # Dropping zero bytes also reads UTF-16 that has no mark, or that PowerShell appended to another encoding.
        yield (decoder.decode(chunk).encode() if decoder else chunk).replace(b"\0", b"")
        chunk = read(CHUNK)


def windows(read: Read) -> Iterator[LogWindow]:
    """The pieces of a log. They are cut by size, not at line ends: a log can be one gigantic line."""
    number, held = 0, b""
    for chunk in _chunks(read):
        if len(held) > 2 * OVERLAP:
            yield LogWindow(number, held, False)
            number, held = number + 1, held[-OVERLAP:]
        held += chunk
    yield LogWindow(number, held, True)
