"""Checkouts of a framework inside a project, whose hundreds of stock files are not their owner's set-ups."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from ...core.adapter import Checkout
from ...core.workspace.files import Files
from ...core.workspace.location import Refusal

_CONFIG_FOLDERS = ("configs/", "exps/")
"""Where checkouts keep the Python configs that people edit in place."""


class Checkouts:
    """The checkouts that a walk through a project has met."""

    def __init__(self, kinds: Sequence[Checkout], files: Files) -> None:
        self._kinds, self._files = kinds, files
        self._found: list[tuple[str, Checkout]] = []
        self._text = cache(self._read)
        self.stock_files = 0

    def _read(self, path: str) -> str | None:
        with suppress(Refusal):
            return self._files.text(path).text if os.path.isfile(path) else None
        return None

    def visit(self, folder: str) -> None:
        """Note a folder, if it is the root of a checkout."""
        for kind in self._kinds:
            if any(glob.glob(os.path.join(glob.escape(folder), marker)) for marker in kind.markers):
                self._found.append((os.path.join(folder, ""), kind))

    def roots_of(self, path: str) -> list[str]:
        return [os.path.normpath(root) for root, _ in self._found if path.startswith(root)]

    def _is_catalogued(self, path: str, kind: Checkout) -> bool:
        folder, name = os.path.split(path)
        holders = (holder for holder in (folder, os.path.dirname(folder)) if os.path.basename(holder) != "configs")
        places = (os.path.join(holder, file) for holder in holders for file in kind.catalogues)
        texts = [text for place in places if (text := self._text(place)) is not None]
        return bool(texts) and (bool(re.search(kind.catalogued, name)) or any(name in text for text in texts))

    def is_stock(self, path: str) -> bool:
        for root, kind in self._found:
            if not path.startswith(root):
                continue
            inner = path[len(root) :].replace(os.sep, "/")
            is_config = re.match("configs/.*/", inner)
            is_listed = re.match(kind.stock, inner) or (is_config and self._is_catalogued(path, kind))
            may_be_edited = inner.endswith((".yaml", ".yml")) or inner.startswith(_CONFIG_FOLDERS)
            if is_listed and not (may_be_edited and re.search(kind.edited, self._read(path) or "")):
                self.stock_files += may_be_edited
                return True
        return False
