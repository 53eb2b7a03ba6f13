"""The parts of a Setup, made from live objects."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..core.census import Census, Id, LabelSource, Place, record
from ..core.scan.batches import BatchRunner
from ..core.space import Names, Setting
from .isolation import detached, random_state_kept

SAMPLES = 1000
"""How many samples are drawn from a dataset whose labels show only once a sample is loaded."""
Labels = Mapping[Id, int]
"""How often each index occurs."""


def live_setting(name: str, value: object) -> Setting:
    """A value of a live object, as a setting that has no place in a file."""
    return Setting((name,), value, by_user=True)


def live_names(name: str, values: Iterable[object] | None) -> Names | None:
    """The class names of a live object."""
    names = tuple(map(str, values or ()))
    return Names(names, live_setting(name, names), repairable=False) if names else None


def tallied(labels: Any) -> Labels:
    """The labels in a number, a list, an array or a tensor."""
    if hasattr(labels, "unique"):
        values, counts = labels.unique(return_counts=True)
        found = zip(values.tolist(), counts.tolist(), strict=True)
    else:
        flat = labels.reshape(-1).tolist() if hasattr(labels, "reshape") else labels
        found = Counter([flat] if isinstance(flat, int | float) else flat).items()
    return {int(value) if float(value).is_integer() else value: count for value, count in found}


@dataclass(frozen=True, eq=False)
class LiveLabels(LabelSource):
    """The labels of a live dataset.
    `read` gives each sample's name and labels. With `total`, there may be more samples than it gives.
    """

    name: str
    read: Callable[[], Iterable[tuple[str, Labels]]]
    total: int | None = None

    label_noun = id_noun = "label"
    holder_noun = file_noun = "sample"

    @property
    def where(self) -> str:
        return self.name

    def scan(self, work: BatchRunner) -> Census:
        census = Census()
        with random_state_kept():
            for sample, labels in self.read():
                census.read += 1
                for value, count in labels.items():
                    record(census.ids, value, count, Place(sample))
        census.listed = self.total or census.read
        census.is_sampled = census.read < census.listed
        return census


def drawn(name: str, dataset: Any, labels_of: Callable[[Any, int], Any], samples: int) -> LiveLabels:
    """The labels of some samples of a live dataset.
    Evenly spaced samples, since many datasets are sorted by class. `labels_of` gets a copy of the dataset.
    """
    total = len(dataset)

    def read() -> Iterator[tuple[str, Labels]]:
        copy, number = detached(dataset), min(samples, total)
        for index in (step * (total - 1) // max(number - 1, 1) for step in range(number)):
            yield f"{name}[{index}]", tallied(labels_of(copy, index))

    return LiveLabels(name, read, total)
