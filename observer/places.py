"""Places in the running program, and which of them are the user's own."""

from __future__ import annotations

import argparse
import functools
import inspect
import os
import traceback
from types import FrameType
from typing import Iterator, NamedTuple

_OBSERVER = os.path.dirname(os.path.abspath(__file__)) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_TORCH = os.path.join("-packages", "torch", "")


class Place(NamedTuple):
    """A line of a file."""

    path: str
    line: int


class Failure(NamedTuple):
    """An exception, with the user's line that it came through last."""

    kind: str
    text: str
    place: Place | None


def is_ours(path: str) -> bool:
    return path.startswith(_OBSERVER)


@functools.lru_cache(maxsize=None)
def is_users(path: str) -> bool:
    """Whether a source file is neither a library's nor the observer's."""
    is_installed = bool({"site-packages", "dist-packages"} & set(path.split(os.sep)))
    return path.endswith(".py") and not (is_installed or path.startswith((_OBSERVER, _STANDARD_LIBRARY, "<")))


def callers() -> Iterator[FrameType]:
    """The program's running frames, the innermost first."""
    frame = inspect.currentframe()
    while frame:
        if not is_ours(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


def place_of(frame: FrameType) -> Place:
    return Place(os.path.abspath(frame.f_code.co_filename), frame.f_lineno)


def user_stack() -> tuple[Place, ...]:
    """The user's running lines, the innermost first."""
    return tuple(place_of(frame) for frame in callers() if is_users(frame.f_code.co_filename))


def switches_off() -> set[str]:
    """The command-line options that the running code holds and that are off, such as "args.test"."""
    frames = [frame for frame in callers() if is_users(frame.f_code.co_filename)]
    variables = [item for frame in frames for scope in (frame.f_globals, frame.f_locals) for item in scope.items()]
    is_off: dict[str, bool] = {}
    for name, options in variables:
        for key, value in vars(options).items() if type(options) is argparse.Namespace else ():
            is_off[f"{name}.{key}"] = is_off.get(f"{name}.{key}", True) and (value is False or value is None)
    return {switch for switch in is_off if is_off[switch]}


def outside_torch() -> Place | None:
    """The innermost line that is not torch's own."""
    return next((place_of(frame) for frame in callers() if _TORCH not in frame.f_code.co_filename), None)


def here() -> Place | None:
    """The line to show for what happens now: the user's, if any is running."""
    return next(iter(user_stack()), None) or outside_torch()


def failure_of(error: BaseException) -> Failure:
    steps = traceback.walk_tb(error.__traceback__)
    places = [Place(os.path.abspath(frame.f_code.co_filename), line) for frame, line in steps]
    places = [place for place in places if not is_ours(place.path)]
    own = [place for place in places if is_users(place.path)] or [at for at in places if _TORCH not in at.path]
    text = next(iter(str(error).strip().splitlines()), "")
    return Failure(type(error).__name__, text[:200], own[-1] if own else None)
