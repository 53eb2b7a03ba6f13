"""Notes the files that a sample opens and the pictures that it decodes, and can swap one of those for another."""

from __future__ import annotations

import builtins
import contextlib
import functools
import io
import os
from typing import Any, Callable, Generator, NamedTuple

_CODE = (".py", ".pyc", ".so")
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/")
_DECODERS = {
    "PIL.Image": ["open"],
    "cv2": ["imread", "imdecode"],
    "numpy": ["load", "loadtxt", "genfromtxt", "fromfile"],
}


class Decoded(NamedTuple):
    """A Pillow image or a NumPy array, as it came from its file."""

    path: str
    content: Any


class Opened:
    """What was read while one sample was loaded."""

    def __init__(self, on_decoded: Callable[[int, Decoded], Any] | None) -> None:
        self.paths: list[str] = []
        self.on_decoded = on_decoded
        """Gets each decoded thing with its number in the sample, and gives what the program is to have instead."""
        self.decodings = 0
        self.is_decoding = False

    def clear(self) -> None:
        self.paths.clear()
        self.decodings = 0


_watches: list[Opened] = []


@contextlib.contextmanager
def watching(on_decoded: Callable[[int, Decoded], Any] | None = None) -> Generator[Opened, None, None]:
    _watches.append(Opened(on_decoded))
    try:
        yield _watches[-1]
    finally:
        _watches.pop()


def _path_of(file: Any) -> str | None:
    """The data file that a path or an open file stands for."""
    path = file.__fspath__() if hasattr(file, "__fspath__") else getattr(file, "name", file)
    if isinstance(path, str) and not path.endswith(_CODE) and not path.startswith(_SYSTEM):
        return os.path.abspath(path)
    return None


def _note(file: Any) -> None:
    path = _path_of(file) if _watches else None
    if path and path not in _watches[-1].paths:
        _watches[-1].paths.append(path)


def _watch_decoding(owner: Any, name: str, file_of: Callable[[Any], Any] = lambda file: file) -> None:
    real = getattr(owner, name, None)
    if real is None:
        return

    @functools.wraps(real)
    def decode(*args: Any, **kwargs: Any) -> Any:
        if not _watches or _watches[-1].is_decoding:
            return real(*args, **kwargs)
        opened, file = _watches[-1], file_of(next(iter(args or kwargs.values()), None))
        _note(file)
        opened.is_decoding = True
        try:
            content = real(*args, **kwargs)
        finally:
            opened.is_decoding = False
        if opened.on_decoded is None or not (hasattr(content, "dtype") or hasattr(content, "getcolors")):
            return content
        opened.decodings += 1
        # What is decoded from memory was most likely read from the last file.
        path = _path_of(file) or (opened.paths[-1] if opened.paths else "")
        return opened.on_decoded(opened.decodings, Decoded(path, content))

    setattr(owner, name, decode)


def watch_decoder(module: Any) -> None:
    """Watch Pillow's Image, OpenCV or NumPy."""
    for name in _DECODERS[module.__name__]:
        _watch_decoding(module, name)
    if module.__name__ == "numpy":
        _watch_decoding(module.lib.npyio.NpzFile, "__getitem__", lambda archive: archive.zip.filename)


class _Open:
    """Stands in for `open`. A function would turn into a method where a class keeps it, as pathlib's does."""

    def __init__(self) -> None:
        self.__wrapped__: Callable[..., Any] = builtins.open

    def __call__(self, file: Any, *args: Any, **kwargs: Any) -> Any:
        _note(file)
        return self.__wrapped__(file, *args, **kwargs)


def install() -> None:
    for module in (builtins, io):
        setattr(module, "open", _Open())  # noqa: B010
