"""Pickles, read without importing or calling anything that they name."""

from __future__ import annotations

import pickle
import struct
from collections.abc import Callable
from typing import Any, BinaryIO, ClassVar, NamedTuple

_NUMBER_CODES = dict(zip("f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8 b1".split(), "efdbhiqBHIQ?", strict=True))


class Inert:
    """What a pickle gets for any class or function. It only keeps what it is given."""

    name: ClassVar[str] = ""
    args: tuple[Any, ...]
    state: Any
    entries: dict[Any, Any]

    def __new__(cls, *args: Any, **kwargs: Any) -> Inert:
        made = super().__new__(cls)
        made.args, made.state, made.entries = args, None, {}
        return made

    def __call__(self, *args: Any) -> Inert:
        return Inert(self, *args)

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.entries[key] = value

    def append(self, item: Any) -> None:
        self.entries[len(self.entries)] = item

    add = append


Permit = Callable[[str], bool]
"""Whether a dotted name may appear in the file."""


class StandIns:
    """The part of an Unpickler that decides what a name means."""

    permit: Permit

    def find_class(self, module: str, name: str, /) -> type[Inert]:
        dotted = f"{module}.{name}".replace("numpy._core", "numpy.core").replace("__builtin__.", "builtins.")
        if not self.permit(dotted):
            raise ValueError(f"it asks to run {dotted[:100]}, which is never done")
        return type("Inert", (Inert,), {"name": dotted})

    def persistent_load(self, key: Any, /) -> Any:
        return key[1] if key[:1] == ("module",) else Inert()


class _Reader(StandIns, pickle.Unpickler):
    pass


def guarded(load: Callable[[], Any]) -> Any:
    """Load a pickle. Raises ValueError whatever the damage is."""
    try:
        return load()
    except ValueError as error:
        raise ValueError(str(error) if "never done" in str(error) else f"it is damaged ({error})") from None
    except (pickle.UnpicklingError, EOFError, LookupError, TypeError, AttributeError, struct.error) as error:
        raise ValueError(f"it is damaged, or is no pickle ({error})") from None
    except (MemoryError, OverflowError, RecursionError):
        raise ValueError("it is damaged: it claims to hold more than fits in memory") from None


def load_inert(file: BinaryIO, permit: Permit) -> Any:
    """Python 2's byte strings come back as Latin-1 text."""
    reader = _Reader(file, encoding="latin1")
    reader.permit = permit
    return guarded(reader.load)


class Array(NamedTuple):
    """A pickled NumPy array. `data` is the very object that the pickle holds."""

    shape: tuple[int, ...]
    dtype: Any
    data: Any
    is_fortran: bool

    def _format(self) -> str:
        order = ">" if self.dtype.state[1] == ">" else "<"
        return f"{order}{len(self._bytes()) // int(self.dtype.args[0][1:])}{_NUMBER_CODES[self.dtype.args[0]]}"

    def _bytes(self) -> bytes:
        return self.data.encode("latin-1") if isinstance(self.data, str) else self.data

    def numbers(self) -> list[float]:
        """Row by row."""
        flat = list(struct.unpack(self._format(), self._bytes()))
        if self.is_fortran and len(self.shape) == 2:
            return [value for row in range(self.shape[0]) for value in flat[row :: self.shape[0]]]
        return flat

    def packed(self, numbers: list[int]) -> bytes:
        return struct.pack(self._format(), *numbers)


def as_array(value: object) -> Array | None:
    """The NumPy array that an unpickled stand-in describes, if it is one."""
    if not isinstance(value, Inert):
        return None
    if value.name.endswith("._reconstruct"):
        shape, dtype, is_fortran, data = value.state[-4:]
    elif value.name.endswith("._frombuffer"):
        data, dtype, shape, is_fortran = *value.args[:3], value.args[3] == "F"
    elif value.name.endswith("multiarray.scalar"):
        dtype, data, shape, is_fortran = *value.args, (), False
    else:
        return None
    if isinstance(data, Inert):  # Python 3 writes bytes as a call before protocol 3
        data = data.args[0] if data.args else b""
    return Array(tuple(shape), dtype, data, bool(is_fortran))
