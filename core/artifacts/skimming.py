"""Unpickles a checkpoint's structure, and passes over its bulk.

Python's fast unpickler allocates whatever a damaged length asks for, and loads every array. This one does neither.
"""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable
from functools import cache
from typing import IO, Any, ClassVar

from ..readers.pickles import Inert, StandIns, guarded

_LONGEST_VALUE = 4096
"""No class name is longer. What is, such as an array's data, is read as empty."""
_LONGEST_LINE = 20_000_000
_MOST_READS, _MOST_CLASSES = 2_000_000, 5_000
# Real checkpoints name classes from anywhere, so only what has no business in one is refused.
_HOSTILE_MODULES = ("os", "posix", "nt", "subprocess", "sys", "shutil", "socket", "runpy", "importlib", "pty", "ctypes")
_HOSTILE_BUILTINS = ("eval", "exec", "execfile", "compile", "open", "__import__")
_Unpickler: Any = getattr(pickle, "_Unpickler")  # noqa: B009
Load = Callable[[Any], None]


class _Tuple(tuple[Any, ...]):
    """Tuples that share their parts could take for ever to hash or to compare, so these go by identity."""

    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        return self is other


def _permit(name: str) -> bool:
    module, _, last = name.rpartition(".")
    return module.partition(".")[0] not in _HOSTILE_MODULES and not (module == "builtins" and last in _HOSTILE_BUILTINS)


def _sized(width: int, encoding: str | None = None) -> Load:
    """The loading of a value that begins with its length."""

    def load(reader: Any) -> None:
        length = int.from_bytes(reader.read(width), "little")
        data = reader.read(length) if length <= _LONGEST_VALUE else b""
        if length > _LONGEST_VALUE:
            reader.file.seek(length, os.SEEK_CUR)
        reader.append(data.decode(encoding, "surrogatepass") if encoding else data)

    return load


def _tuple(opcode: bytes) -> Load:
    def load(reader: Any) -> None:
        _Unpickler.dispatch[opcode[0]](reader)
        reader.stack[-1] = _Tuple(reader.stack[-1])

    return load


class _Metered:
    """A file that allows only so many reads."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._reads = file, 0

    def _count(self) -> None:
        self._reads += 1
        if self._reads > _MOST_READS:
            raise MemoryError

    def read(self, size: int) -> bytes:
        self._count()
        return self._file.read(size)

    def readline(self) -> bytes:
        self._count()
        return self._file.readline(_LONGEST_LINE)


class _Skimmer(StandIns, _Unpickler):
    dispatch: ClassVar[dict[int, Load]] = {
        **_Unpickler.dispatch,
        **{opcode[0]: _sized(4) for opcode in (pickle.BINBYTES, pickle.LONG4)},
        **{opcode[0]: _sized(8) for opcode in (pickle.BINBYTES8, pickle.BYTEARRAY8)},
        pickle.BINSTRING[0]: _sized(4, "latin-1"),
        pickle.BINUNICODE[0]: _sized(4, "utf-8"),
        pickle.BINUNICODE8[0]: _sized(8, "utf-8"),
        **{opcode[0]: _tuple(opcode) for opcode in (pickle.TUPLE, pickle.TUPLE1, pickle.TUPLE2, pickle.TUPLE3)},
        pickle.FRAME[0]: lambda reader: reader.read(8),  # only a hint for buffering
    }

    def __init__(self, file: IO[bytes]) -> None:
        _Unpickler.__init__(self, _Metered(file), encoding="latin1")
        self.file, self.permit = file, _permit
        self._class_for = cache(super().find_class)

    def find_class(self, module: str, name: str, /) -> type[Inert]:
        if self._class_for.cache_info().currsize > _MOST_CLASSES:
            raise MemoryError
        return self._class_for(module, name)


def skim(file: IO[bytes]) -> Any:
    """The next pickle of a file, with stand-ins for all that it names. Raises ValueError."""
    reader: Any = _Skimmer(file)
    return guarded(reader.load)
