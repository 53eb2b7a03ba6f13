"""Labels in JSON files of the user's own design, such as one entry or one file for each sample."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

from ..census import Census, LabelSource, Place, record
from ..scan.batches import BatchRunner
from ..values import items_of, pairs_of
from ..workspace.files import open_regular
from ..workspace.location import Refusal, display_path

Address = tuple[str | int | None, ...]
"""Keys and positions. None stands for every entry of a list or dictionary."""


def entries_of(document: Any) -> Iterator[tuple[Any, Any]]:
    """Each key or position, with its entry."""
    pairs = pairs_of(document)
    return enumerate(items_of(document) or []) if pairs is None else iter(pairs.items())


def _found_at(data: Any, address: Address, name: str = "") -> Iterator[tuple[str, Any]]:
    if not address:
        yield name, data
    elif address[0] is None:
        for key, entry in entries_of(data):
            yield from _found_at(entry, address[1:], name or f"entry {key!r}")
    else:
        yield from _found_at(data[address[0]], address[1:], name)


@dataclass(frozen=True)
class JsonField(LabelSource):
    """The values at one address in a JSON file."""

    path: str
    address: Address

    label_noun = "label"
    holder_noun = "entry"
    id_noun = "label"

    @property
    def where(self) -> str:
        return self.path

    def paths(self) -> Iterator[str]:
        yield self.path

    def load(self, file: BinaryIO) -> object:
        return json.load(file)

    def scan(self, work: BatchRunner) -> Census:
        census = Census()
        for path in self.paths():
            census.listed += 1
            try:
                with open_regular(path) as file:
                    for name, label in _found_at(self.load(file), self.address):
                        record(census.ids, label, 1, Place(path, item=name))
                census.read += 1
            except (LookupError, TypeError):
                census.note_problem(f"an entry of {display_path(path)} has no label where the others have theirs")
            except (OSError, ValueError, RecursionError, Refusal) as error:
                census.note_problem(f"cannot read {display_path(path)}: {getattr(error, 'strerror', None) or error}")
        return census
