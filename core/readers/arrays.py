"""Labels in NumPy's `.npy` and `.npz` files, which are read without NumPy."""

from __future__ import annotations

import ast
import math
import re
import struct
import zipfile
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, NamedTuple

from ..census import Census, Id, LabelSource, Place, record
from ..scan.batches import BatchRunner
from ..workspace.files import open_regular
from ..workspace.location import Refusal, display_path

_CODES = dict[str, str](zip("b1 u1 i1 u2 i2 u4 i4 u8 i8 f4 f8".split(), "BBbHhIiQqfd", strict=True))
_MAX_HEADER, _CHUNK = 10_000, 1 << 20
ERRORS = (OSError, ValueError, KeyError, SyntaxError, TypeError, struct.error, zipfile.BadZipFile, Refusal)


class Header(NamedTuple):
    """An array's type, as `memoryview` spells it, and its shape."""

    code: str
    shape: tuple[int, ...]


@contextmanager
def _opened(path: str, member: str | None) -> Generator[IO[bytes]]:
    with open_regular(path) as file:
        if member is None:
            yield file
        else:
            with zipfile.ZipFile(file) as archive, archive.open(f"{member}.npy") as inner:
                yield inner


def _header(file: IO[bytes]) -> Header:
    start = file.read(8)
    if not start.startswith(b"\x93NUMPY"):
        raise ValueError("it is no NumPy array")
    (length,) = struct.unpack("<H", file.read(2)) if start[6] == 1 else struct.unpack("<I", file.read(4))
    fields = ast.literal_eval(file.read(min(length, _MAX_HEADER)).decode("latin-1"))
    if not (kind := re.fullmatch(r"[<|](\w\d)", str(fields["descr"]))) or kind[1] not in _CODES:
        raise ValueError("it does not hold plain numbers")
    return Header(_CODES[kind[1]], tuple(fields["shape"]))


def header_of(path: str, member: str | None = None) -> Header:
    """Raises one of ERRORS."""
    with _opened(path, member) as file:
        return _header(file)


def _values(path: str, member: str | None) -> Counter[Id]:
    counts: Counter[float] = Counter()
    with _opened(path, member) as file:
        header = _header(file)
        while chunk := file.read(_CHUNK):
            counts.update(value for (value,) in struct.iter_unpack(f"<{header.code}", chunk))
    if counts.total() != math.prod(header.shape):
        raise ValueError("it is cut short")
    values: Counter[Id] = Counter()
    for value, count in counts.items():
        values[int(value) if float(value).is_integer() else value if value == value else "nan"] += count
    return values


@dataclass(frozen=True)
class ArrayFile(LabelSource):
    """The values of one array: a `.npy` file, or a `member` of a `.npz` file."""

    path: str
    member: str | None = None

    label_noun = "label"
    id_noun = "label"

    @property
    def where(self) -> str:
        return self.path

    def paths(self) -> Iterator[str]:
        yield self.path

    def scan(self, work: BatchRunner) -> Census:
        census = Census()
        for path in self.paths():
            census.listed += 1
            try:
                for value, count in _values(path, self.member).items():
                    record(census.ids, value, count, Place(path))
                census.read += 1
            except ERRORS as error:
                census.note_problem(f"cannot read {display_path(path)}: {getattr(error, 'strerror', None) or error}")
        return census


@dataclass(frozen=True)
class MaskArray(ArrayFile):
    """An array that is a mask, or a stack of them."""

    label_noun = "pixel"
    id_noun = "pixel value"
    holds_masks = True
