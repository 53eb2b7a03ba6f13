"""Changing the numbers in a pickle's arrays. Every other byte stays, so whatever could load it still can."""

from __future__ import annotations

import io
import pickle
import struct
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from .pickles import Array, Permit, StandIns, guarded

# The opcodes that can hold an array's data, and the format of the length that each begins with.
_BYTES = {
    pickle.SHORT_BINSTRING: "<B", pickle.BINSTRING: "<i", pickle.SHORT_BINBYTES: "<B", pickle.BINBYTES: "<I",
    pickle.BINBYTES8: "<Q", pickle.BYTEARRAY8: "<Q",
}  # fmt: skip
_OPCODES = (*_BYTES, pickle.BINUNICODE, pickle.STRING, pickle.UNICODE)

# The one in Python, whose opcodes can be watched.
_Unpickler: Any = getattr(pickle, "_Unpickler")  # noqa: B009


def _watched(opcode: bytes) -> Callable[[Any], None]:
    def load(reader: Any) -> None:
        start = reader.file.tell()
        _Unpickler.dispatch[opcode[0]](reader)
        reader.places[id(reader.stack[-1])] = (reader.stack[-1], opcode, start, reader.file.tell())

    return load


def _skip_frame(reader: Any) -> None:
    """Frames are only a hint for buffering. Without them the file's position is exact."""
    reader.read(8)


class _Locator(StandIns, _Unpickler):
    dispatch: ClassVar[dict[int, Callable[[Any], None]]] = {
        **_Unpickler.dispatch,
        **{opcode[0]: _watched(opcode) for opcode in _OPCODES},
        pickle.FRAME[0]: _skip_frame,
    }


def _operand(opcode: bytes, data: bytes) -> bytes:
    if opcode in _BYTES:
        return struct.pack(_BYTES[opcode], len(data)) + data
    if opcode == pickle.STRING:
        return repr(data)[1:].encode() + b"\n"
    if opcode == pickle.UNICODE:
        return b"".join(b"\\u%04x" % byte for byte in data) + b"\n"
    text = data.decode("latin-1").encode()
    return struct.pack("<I", len(text)) + text


def with_arrays_changed(
    content: bytes, permit: Permit, changes: Callable[[Any], Iterable[tuple[Array, list[int]]]]
) -> bytes:
    """A pickle's bytes with other numbers in some of its arrays.
    `changes` is given the loaded object, and says which of its arrays get which numbers.
    """
    file = io.BytesIO(content)
    reader: Any = _Locator(file, encoding="latin1")  # pyright: ignore[reportCallIssue]
    places: dict[int, tuple[object, bytes, int, int]] = {}
    reader.permit, reader.file, reader.places = permit, file, places
    splices: dict[int, tuple[int, bytes]] = {}
    for array, numbers in changes(guarded(reader.load)):
        if numbers != array.numbers():
            if id(array.data) not in places or len(array.data) < 2:
                raise ValueError("it stores its labels in a way that cannot be rewritten")
            _, opcode, start, end = places[id(array.data)]
            splices[start] = (end, _operand(opcode, array.packed(numbers)))
    pieces: list[bytes] = []
    copied = 0
    for start, (end, operand) in sorted(splices.items()):
        pieces += [content[copied:start], operand]
        copied = end
    return b"".join(pieces) + content[copied:]
