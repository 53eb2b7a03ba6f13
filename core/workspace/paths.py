"""`--map`: reading paths that were written for another machine from a place on this one."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Mapping

# A Windows path is not absolute here, so by now it may have been joined to some folder.
_WINDOWS_START = re.compile(r"(?:^|(?<=/))(?:[A-Za-z]:(?=[\\/]|$)|\\\\)")


def parts_of_path(path: str) -> list[str]:
    """A path split at either kind of slash. The first part of an absolute path is empty, or is its drive."""
    starts = [match.start() for match in _WINDOWS_START.finditer(path)]
    text = posixpath.normpath(path[starts[-1] if starts else 0 :].replace("\\", "/"))
    return [""] if text == "/" else re.sub("^/+", "/", text).split("/")


def _begins(parts: list[str], start: list[str]) -> bool:
    fold = str.lower if start[0].endswith(":") else str
    return list(map(fold, parts[: len(start)])) == list(map(fold, start))


class PathMap:
    """A relative OLD is matched as it is written, and also from the working folder."""

    def __init__(self, pairs: Mapping[str, str] | None = None) -> None:
        spellings = [
            (parts_of_path(spelling), os.path.abspath(os.path.expanduser(new)))
            for old, new in (pairs or {}).items()
            for spelling in (old, os.path.abspath(old), os.path.expanduser(old))
        ]
        self._pairs = sorted(spellings, key=lambda pair: -len(pair[0]))

    def __repr__(self) -> str:
        return f"PathMap({self._pairs})"

    def _mapped(self, path: str) -> str | None:
        parts = parts_of_path(path)
        for old, new in self._pairs:
            if _begins(parts, old):
                inner = parts_of_path(new)
                is_done = len(inner) > len(old) and _begins(inner, old) and _begins(parts, inner)
                return path if is_done else os.path.join(new, *parts[len(old) :])
        return None

    def resolve(self, folder: str, path: str) -> str:
        """Where `path` leads from `folder`. Resolving the result again changes nothing."""
        full = os.path.join(folder, path)
        return (self._mapped(path) or self._mapped(full) or full) if self._pairs else full
