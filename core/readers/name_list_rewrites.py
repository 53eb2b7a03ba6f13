"""Changing the class lists that a labelling tool keeps beside the labels, one name on each line."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import BinaryIO

from ..census import Census
from ..changes import Rewrite


@dataclass(frozen=True)
class ReplaceNames(Rewrite):
    """Each of `lists`, given by its real path, holds just `names` afterwards. Its kind of line end stays."""

    lists: tuple[str, ...]
    names: tuple[str, ...]

    def predict(self, census: Census) -> Census:
        return replace(census, rewritten_lists=census.rewritten_lists | dict.fromkeys(self.lists, self.names))

    def paths(self) -> Iterable[str]:
        return self.lists

    def convert(self, old: BinaryIO, new: BinaryIO) -> bool:
        before = old.read()
        end = "\r\n" if b"\r\n" in before else "\n"
        after = "".join(name + end for name in self.names).encode()
        new.write(after)
        return after != before
