"""Counting the stored values of a grey or palette PNG without decoding it, through the compiled part.

What those values mean is left to Pillow, which is given a swatch: the same file, with one pixel of each value.
"""

from __future__ import annotations

import os
import struct
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import BinaryIO, NamedTuple

from deflate import DeflateError, crc32, zlib_decompress  # pyright: ignore[reportUnknownVariableType]

from .compiled.kernels import count_pixels  # pyright: ignore[reportMissingModuleSource]

LARGEST_FILE = 32 << 20
AT_ONCE = 24 << 20
"""The most bytes that are inflated in one go. libdeflate cannot pause, so larger pictures go through zlib in strips."""
_STRIP_INPUT = 8 << 10  # inflates to at most 1,032 times as much
_START = b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR"
_HEADER, _CHUNK = struct.Struct(">IIBB3s4s"), struct.Struct(">I4s")
_HEADER_END = len(_START) + _HEADER.size
_GREY, _PALETTE = 0, 3
_DEPTHS = {_GREY: (1, 2, 4, 8, 16), _PALETTE: (1, 2, 4, 8)}
_OF_OTHER_PICTURES = (b"IHDR", b"acTL", b"fcTL", b"fdAT", b"DDAT")


class Counted(NamedTuple):
    """A picture without its layout."""

    size: tuple[int, int]
    swatch: bytes
    """A PNG of one row."""
    weights: Sequence[int]
    """For each pixel of the swatch, how many the picture has like it. That may be none."""


class _Parts(NamedTuple):
    before: bytes
    """The chunks between the header and the pixels."""
    compressed: bytes
    after: bytes


def _parts(content: bytes) -> _Parts:
    """Raises ValueError or struct.error unless the file is one whole picture, with all its pixels in one run."""
    view, position, kind = memoryview(content), 0, b""
    pieces: list[memoryview] = []
    first = last = 0
    while kind != b"IEND":
        length, kind = _CHUNK.unpack_from(content, position)
        end = position + 12 + length
        is_intact = content[end - 4 : end] == crc32(view[position + 4 : end - 4]).to_bytes(4, "big")
        if not is_intact or kind in _OF_OTHER_PICTURES or (kind == b"IDAT" and pieces and position != last):
            raise ValueError(kind)
        if kind == b"IDAT":
            first, last = first if pieces else position, end
            pieces.append(view[position + 8 : end - 4])
        position = end
    return _Parts(content[:first], b"".join(pieces), content[last:position])


def _strips(compressed: bytes, line: int, height: int) -> Iterator[bytearray]:
    """The inflated rows, some at a time. Raises ValueError if there are too few or too many."""
    left, pending = line * height, bytearray()
    if left <= AT_ONCE:
        yield (whole := zlib_decompress(compressed, left))
        is_whole = len(whole) == left
    else:
        inflater = zlib.decompressobj()
        for start in range(0, len(compressed), _STRIP_INPUT):
            pending += inflater.decompress(compressed[start : start + _STRIP_INPUT])
            if size := len(pending) - len(pending) % line:
                strip, pending, left = pending, pending[size:], left - size
                del strip[size:]
                yield strip
            if left < 0 or inflater.eof:
                break
        is_whole = inflater.eof and not left and not pending
    if not is_whole:
        raise ValueError("the pixels do not fill the picture")


def _values(compressed: bytes, width: int, height: int, depth: int) -> Mapping[int, int]:
    row, total = bytes((width * depth + 7) // 8), Counter[int]()
    for strip in _strips(compressed, len(row) + 1, height):
        counts, row = count_pixels(strip, row, width, depth)
        total.update(counts)
    return total


def _chunk(kind: bytes, data: bytes) -> bytes:
    return _CHUNK.pack(len(data), kind) + data + crc32(kind + data).to_bytes(4, "big")


def _row_chunk(row: bytes) -> bytes:
    return _chunk(b"IDAT", zlib.compress(b"\0" + row, 0))


@cache
def _every_value(depth: int) -> bytes:
    bits = "".join(f"{value:0{depth}b}" for value in range(1 << depth)).ljust(8, "0")
    return _row_chunk(int(bits, 2).to_bytes(len(bits) // 8, "big"))


def count_png(file: BinaryIO, max_pixels: int) -> Counted | None:
    """None for any other kind of file, and for one that is damaged or odd in any way. Pillow is the judge of those."""
    head = file.read(_HEADER_END)
    if len(head) < _HEADER_END or not head.startswith(_START):
        return None
    width, height, depth, colour_type, methods, checksum = _HEADER.unpack_from(head, len(_START))
    is_plain = depth in _DEPTHS.get(colour_type, ()) and not any(methods)  # the last method is interlacing
    is_intact = checksum == crc32(head[12:-4]).to_bytes(4, "big")
    size = file.seek(0, os.SEEK_END)
    if not (is_plain and is_intact and 0 < width * height <= max_pixels and size <= LARGEST_FILE):
        return None
    file.seek(_HEADER_END)
    try:
        parts = _parts(file.read(size))
        counts = _values(parts.compressed, width, height, depth)
    except (ValueError, struct.error, zlib.error, DeflateError):
        return None
    if depth == 16:
        values = sorted(counts)
        weights, pixels = [counts[value] for value in values], _row_chunk(struct.pack(f">{len(values)}H", *values))
    else:  # with every value, so that the masks of a dataset have the same swatch
        weights, pixels = [0] * (1 << depth), _every_value(depth)
        for value, count in counts.items():
            weights[value] = count
    header = _chunk(b"IHDR", struct.pack(">IIBB3x", len(weights), 1, depth, colour_type))
    return Counted((width, height), b"".join([_START[:8], header, parts.before, pixels, parts.after]), weights)
