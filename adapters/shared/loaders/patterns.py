"""The names of a dataset's files. Each is text with a marker for its stem, so any string code carries it along."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from ....core.interpreter.modelling import Frame, Native, Proxy
from ....core.python.source import NodeSpan
from ....core.readers.listing import entries_in, listed_lines
from ....core.values import Value
from ....core.workspace.location import Location
from ....core.workspace.source import Span

MARKER = re.compile("\ue000(\\d+)\ue001")
_MASK_WORD = re.compile(r"(?<![a-z])(masks?|labels?|gt|seg(mentation)?)(?![a-z])", re.IGNORECASE)


def _is_named_as_mask(name: str) -> bool:
    return bool(_MASK_WORD.search(name))


@dataclass(frozen=True)
class Stems:
    """The names in a folder between a `head` and a `tail` that all share, the lines of a file, or given `names`."""

    place: str
    head: str = ""
    tail: str = ""
    is_list: bool = False
    named_as_masks: bool | None = None
    """Set where pictures and their masks share a folder and a suffix."""
    names: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[str]:
        if self.names:
            return iter(self.names)
        if self.is_list:
            return (line for _, line in listed_lines(self.place, loose=True))
        names = (name for name, _ in entries_in(self.place) if name.startswith(self.head) and name.endswith(self.tail))
        names = (name for name in names if self.named_as_masks in (None, _is_named_as_mask(name)))
        return (name[len(self.head) : len(name) - len(self.tail)] for name in names if not name.startswith("."))


@dataclass(frozen=True)
class Pattern:
    """How a script makes each label file's path from a stem."""

    stems: Stems
    before: str
    after: str

    def paths(self) -> Iterator[tuple[str, Location | None]]:
        return ((self.before + stem + self.after, None) for stem in self.stems)

    @property
    def folder(self) -> str:
        return os.path.dirname(self.before)


def _common_start(texts: Iterable[str]) -> str:
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*texts, strict=False))
    return "".join(column[0] for column in columns)


def _shared_ends(names: Sequence[str], suffix: str) -> tuple[str, str]:
    """Words that all names begin or end with, such as `img_` and `_mask.png`. Scripts replace them."""
    head = re.sub(r"[^\W_]*$", "", _common_start(names))
    tail = re.sub(r"^[^\W_]*", "", _common_start(name[::-1] for name in names)[::-1])
    if len(names) == 1:
        return "", "".join(re.findall(r"(?:_[A-Za-z]+)?\.\w+$", names[0]))
    head = head if all(len(head + tail) < len(name) for name in names) else ""
    return head, tail if tail.endswith(suffix) else suffix


def kinds_of_sample(folder: str, samples: Sequence[str]) -> Iterator[Stems]:
    """One for each suffix. Masks among their pictures, as `a_mask.png` beside `a.png`, are a kind of their own."""
    for suffix in dict.fromkeys(os.path.splitext(name)[1] for name in samples):
        names = [name for name in samples if name.endswith(suffix) and name[0] != "."] or [suffix]
        groups = {is_mask: [name for name in names if _is_named_as_mask(name) == is_mask] for is_mask in (False, True)}
        if 4 * min(map(len, groups.values())) < len(names):
            yield Stems(folder, *_shared_ends(names, suffix))
            continue
        for is_mask, group in groups.items():
            yield Stems(folder, *_shared_ends(group, suffix), named_as_masks=is_mask)


class SampleFile(Proxy):
    """Any one of the samples' files, open. Only a parser gets anything out of it."""

    __slots__ = ("pattern",)

    def __init__(self, pattern: Pattern, span: Span) -> None:
        super().__init__("it is read from each sample's own file, in a way that is not followed", span)
        self.pattern = pattern

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        return Native(lambda call: self) if name == "read" else None
