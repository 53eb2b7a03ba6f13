"""Labels in a JSON file that has one entry for each sample: a dictionary by file name, or a list of records."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..census import Census, LabelSource, Place, record
from ..scan.batches import BatchRunner
from ..values import items_of, pairs_of
from ..workspace.files import open_regular
from ..workspace.location import Problem, Refusal, display_path


def entries_of(document: Any) -> Iterator[tuple[Any, Any]]:
    """Each sample's key or position, with its entry."""
    pairs = pairs_of(document)
    return enumerate(items_of(document) or []) if pairs is None else iter(pairs.items())


@dataclass(frozen=True)
class JsonField(LabelSource):
    """One field of every entry, by its key or position. Without a `key`, the entry itself is the label."""

    path: str
    key: str | int | None = None

    label_noun = "entry"
    holder_noun = "entry"
    id_noun = "label"

    @property
    def where(self) -> str:
        return self.path

    def scan(self, work: BatchRunner) -> Census:
        census, name = Census(listed=1, read=1), None
        try:
            with open_regular(self.path) as file:
                for name, entry in entries_of(json.load(file)):
                    label = entry if self.key is None else entry[self.key]
                    record(census.ids, label, 1, Place(self.path, item=f"entry {name!r}"))
        except (LookupError, TypeError):
            problem = f"entry {name!r} of {display_path(self.path)} has no single label where the others have theirs"
            return Census(listed=1, problems=[Problem(problem)])
        except (OSError, ValueError, RecursionError, Refusal) as error:
            return Census(listed=1, problems=[Problem(f"cannot read {display_path(self.path)}: {error}")])
        return census
