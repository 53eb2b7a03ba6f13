"""Edits to a model's `id2label`, `label2id` and `num_labels` that keep the way in which the script works them out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...core.changes import Assign
from ...core.interpreter.script_config import ScriptConfig, ScriptEditor
from ...core.python import splices
from ...core.python.render import render
from ...core.python.source import NodeSpan
from ...core.values import Code, Const, Length, Map, Seq, Value, pairs_of
from ...core.workspace.source import Edit

_MOST_SPELT_OUT = 3


def _reordered_at_source(old: Map, new: dict[Any, Any]) -> Iterator[Edit]:
    """Exchange the names where they are typed, as in the list that a comprehension numbers."""
    names = [entry.value for entry in old.entries.values()]
    spans = [name.origin for name in names if isinstance(name, Const) and isinstance(name.origin, NodeSpan)]
    if old.entries.keys() == new.keys() and len({span.key for span in spans if span.source is spans[0].source}) == len(
        names
    ):
        yield from splices.rewrites(Seq(names), [new[key] for key in old.entries])


def _with_entries_added(old: Map, new: dict[Any, Any], site: NodeSpan) -> Iterator[Edit]:
    """Keep a dict that is computed, and put around it what it lacks."""
    added = {key: value for key, value in new.items() if key not in old.entries}
    if len(new) - len(added) < len(old.entries) or not added:
        return
    if len(added) <= _MOST_SPELT_OUT:
        entries = [f"{render(key, site.source)}: {render(value, site.source)}" for key, value in added.items()]
        is_first = next(iter(new)) in added
        parts = [*entries, f"**{site.text}"] if is_first else [f"**{site.text}", *entries]
        yield splices.replace(site, Code("{" + ", ".join(parts) + "}"))
    elif site.text.isidentifier():
        name = render("LABEL_{i}", site.source)
        yield splices.replace(site, Code(f"{{i: {site.text}.get(i, f{name}) for i in range(max({site.text}) + 1)}}"))


def _by_highest_key(old: Value | None) -> Iterator[Edit]:
    """`len(id2label)` becomes `max(id2label) + 1`."""
    if isinstance(old, Length) and isinstance(old.of, Map) and isinstance(span := old.origin, NodeSpan):
        yield splices.replace(span, Code(f"max{span.text.removeprefix('len')} + 1"))


@dataclass(frozen=True)
class ModelEditor(ScriptEditor):
    """Makes a repair's changes in a Transformers script."""

    def to_assign(self, config: ScriptConfig, change: Assign) -> Iterator[Edit]:
        entry, new = config.entry(change.address), pairs_of(change.value)
        old, site = (entry.value, entry.site) if entry else (None, None)
        if new is None or not isinstance(old, Map):
            yield from super().to_assign(config, change)
            yield from _by_highest_key(old)
            return
        yield from _reordered_at_source(old, new)
        if isinstance(old.origin, NodeSpan) and all(one.key for one in old.entries.values()):  # its keys are typed out
            yield splices.replace(old.origin, new)
        if isinstance(site, NodeSpan):
            yield from _with_entries_added(old, new, site)
            yield splices.replace(site, new)
