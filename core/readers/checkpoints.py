"""The shapes of the tensors in a checkpoint, without torch. No weight is kept."""

from __future__ import annotations

import json
import os
import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, BinaryIO, cast

from ..values import MAX_NODES, pairs_of
from ..workspace.files import MEGABYTE, describe_os_error, open_regular
from ..workspace.location import Refusal, display_path
from .pickles import Inert, as_array, guarded, load_inert

Shapes = dict[str, tuple[int, ...]]

_LEGACY_MAGIC = bytes.fromhex("8a0a6cfc9c46f9206aa85019")
_MAX_HEADER = 100 * MEGABYTE
# Real checkpoints name classes from anywhere, so only what has no business in one is refused.
_HOSTILE_MODULES = ("os", "posix", "nt", "subprocess", "sys", "shutil", "socket", "runpy", "importlib", "pty", "ctypes")
_HOSTILE_BUILTINS = ("eval", "exec", "execfile", "compile", "open", "__import__")


def _permit(name: str) -> bool:
    module, _, last = name.rpartition(".")
    return module.partition(".")[0] not in _HOSTILE_MODULES and not (module == "builtins" and last in _HOSTILE_BUILTINS)


def _shape(value: object) -> tuple[int, ...] | None:
    if isinstance(value, Inert) and "._rebuild_tensor" in value.name:
        return tuple(value.args[2])
    if isinstance(value, Inert) and "._rebuild_parameter" in value.name:
        return _shape(value.args[0])
    array = as_array(value)
    return array.shape if array else None


def _tensors(root: object) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Under their dotted names. A whole pickled model is named as its state dict would be."""
    pending: list[tuple[str, object]] = [("", root)]
    seen: set[int] = set()
    while pending and len(seen) < MAX_NODES:
        name, value = pending.pop()
        if (shape := _shape(value)) is not None:
            yield name, shape
        elif id(value) not in seen:
            seen.add(id(value))
            parts = pairs_of(value) or {}
            if isinstance(value, Inert):  # Python 2 passes an OrderedDict its items as an argument
                given = dict(value.args[0]) if value.name.endswith("OrderedDict") and value.args else {}
                parts = {**given, **value.entries, **(pairs_of(value.state) or {})}
            for key, part in parts.items():
                is_holder = key in ("_modules", "_parameters", "_buffers")
                pending.append((name if is_holder else f"{name}.{key}".removeprefix("."), part))


def _safetensors(file: BinaryIO) -> Shapes:
    (length,) = struct.unpack("<Q", file.read(8))
    if length > _MAX_HEADER:
        raise ValueError("its header is too long")
    header: dict[str, Any] = json.loads(file.read(length))
    return {name: tuple(entry["shape"]) for name, entry in header.items() if name != "__metadata__"}


def _pickled(file: BinaryIO, start: bytes) -> object:
    if start.startswith(b"PK\x03\x04"):
        import zipfile
        import zlib

        try:
            with zipfile.ZipFile(file) as archive:
                member = next((info for info in archive.infolist() if info.filename.endswith("/data.pkl")), None)
                if member is None or member.file_size > _MAX_HEADER:
                    raise ValueError("it is a zip file, but no checkpoint")
                with archive.open(member) as inner:
                    return load_inert(cast("BinaryIO", inner), _permit)
        except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
            raise ValueError(f"it is damaged ({error})") from None
    for _ in range(3 if _LEGACY_MAGIC in start else 0):  # the magic number, a version, and the system's sizes
        load_inert(file, _permit)
    return load_inert(file, _permit)


@lru_cache(maxsize=8)
def _read(path: str, stamp: tuple[int, int]) -> Shapes:
    with open_regular(path) as file:
        start = file.read(32)
        file.seek(0)
        if start[8:9] == b"{" and start[4:8] == bytes(4):
            return guarded(lambda: _safetensors(file))
        content = _pickled(file, start)
    return guarded(lambda: dict(_tensors(content)))


def tensor_shapes(path: str) -> Shapes:
    """The shape of each tensor in a checkpoint, read without torch.
    Raises Refusal for a file that is missing, is damaged, or asks for foreign code.
    """
    try:
        status = os.stat(path)
        return _read(os.path.abspath(path), (status.st_mtime_ns, status.st_size))
    except (OSError, ValueError) as error:
        raise Refusal(
            f"cannot read {display_path(path)}: {describe_os_error(error) if isinstance(error, OSError) else error}"
        ) from None


def rows_of(shapes: Shapes, *endings: str) -> tuple[str, int] | None:
    """The first tensor whose name has one of these endings, and its first dimension."""
    for ending in endings:
        for name, shape in sorted(shapes.items()):
            if (name == ending or name.endswith("." + ending)) and shape and type(shape[0]) is int:
                return name, shape[0]
    return None
