"""For a dataset without a set-up: the class count that each framework needs, and why."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ..adapter import Adapter
from .dataset import BareDataset
from .dataset_facts import facts_of


class Advice(NamedTuple):
    """One row of the table of counts. `models` is set where a framework's models or tasks count differently."""

    framework: str
    models: str | None
    key: str
    value: int
    reason: str


def advice_for(dataset: BareDataset, adapters: Iterable[Adapter]) -> list[Advice]:
    """The counts to set, in each framework that can read this kind of dataset."""
    facts = facts_of(dataset)
    if facts is None:
        return []
    rows: list[Advice] = []
    for adapter in adapters:
        if adapter.advice:
            usual_key = adapter.counting.key if adapter.counting else "num_classes"
            for value, reason, models, key in adapter.advice(facts):
                rows.append(Advice(adapter.name, models, key or usual_key, value, reason))
    return rows
