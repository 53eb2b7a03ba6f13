"""A change that a program or one of its shell lines makes to files before it trains."""

from __future__ import annotations

import fnmatch
import os
from typing import Literal, NamedTuple

from .location import Location

Extent = Literal["file", "picture", "xml", "tree", "archive", "removal"]
"""A file of any kind or of one kind; a whole folder; any files in a folder; or the deleting of either."""
_SUFFIXES = {"picture": (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".gif", ".webp"), "xml": (".xml",)}


class FileChange(NamedTuple):
    """The files that one line changes. `pattern` is a full path, with `*` for what is not known of it."""

    pattern: str
    extent: Extent
    where: Location
    is_followed: bool = False
    """Whether the program's own later reads get the new text."""

    @property
    def is_certain(self) -> bool:
        """Whether it changes every file that it `covers`."""
        return self.extent != "archive" and not self.pattern.startswith("*")

    def covers(self, path: str) -> bool:
        """Whether it may change a file, given by its full path."""
        if not path.lower().endswith(_SUFFIXES.get(self.extent, "")):
            return False
        pattern = self.pattern.replace("[", "[[]")
        if fnmatch.fnmatchcase(path.replace(os.sep, "/"), pattern.replace(os.sep, "/")):
            return True
        holder = os.path.dirname(path) if self.extent == "file" else path  # `cp a.txt labels` names the folder
        return fnmatch.fnmatchcase(holder, pattern if self.extent == "file" else os.path.join(pattern, "*"))
