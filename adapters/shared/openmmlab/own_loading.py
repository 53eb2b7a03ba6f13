"""A dataset class of the user's that lists its samples itself, in `load_data_list` or `load_annotations`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ....core.interpreter.modelling import (
    Call,
    Instance,
    Library,
    Model,
    get_attribute,
    models_in,
)
from ....core.space import Names, Split
from ....core.values import Const, Entry, Map, Symbol, Unknown, Value, pairs_of, traced
from ....core.workspace.source import Span
from ..own_loader import follow, with_route
from .datasets import Dataset

_PATHS = ("ann_file", "img_prefix", "img_dir", "ann_dir")


def _opened(call: Call) -> Value:
    return call.invoke(Symbol("builtins.open"), call.required(0))


def _lines(call: Call) -> Value:
    text = call.invoke(get_attribute(call.frame, _opened(call), "read", call.span))
    return call.invoke(get_attribute(call.frame, text, "splitlines", call.span))


_MODELS: dict[str, Model] = {
    "load": lambda call: call.invoke(Symbol("json.load"), _opened(call)),
    "list_from_file": _lines,
    "join_path": lambda call: call.invoke(Symbol("os.path.join"), *call.args),
}


def _built(dataset: Dataset, names: Names) -> Instance:
    """The dataset as the framework's constructor leaves it when it calls the loader."""
    config, root = dataset.config, dataset.argument("data_root").value
    paths = {key: dataset.argument(key).value for key in _PATHS}
    prefixes = pairs_of(dataset.argument("data_prefix").value) or {}
    known: dict[str, object] = {key: config.path(root, path) for key, path in paths.items() if isinstance(path, str)}
    known["data_prefix"] = {key: config.path(root, path) for key, path in prefixes.items() if isinstance(path, str)}
    known |= {key: {"classes": names.values} for key in ("metainfo", "_metainfo")}
    known |= {"data_root": root, "CLASSES": names.values, "test_mode": False, "backend_args": None}
    own = {key: entry for key, entry in (dataset.attributes or Map()).entries.items() if key not in known}
    members = Map({**own, **{key: Entry(traced(value)) for key, value in known.items()}})
    return Instance(dataset.cls, members)


def own_split(dataset: Dataset, split: Split, names: Names, address: Sequence[object]) -> Split | Unknown:
    """The split with the labels at `address` in what the dataset's own loader lists."""
    loader, machine = dataset.own_loader, dataset.config.machine
    assert loader is not None

    def load(call: Call) -> Value:
        instance = _built(dataset, names)
        given = [instance.members.get("ann_file") or Const(None)] * (len(loader.parameters()) == 2)
        return call.invoke(loader, instance, *given)

    library = Library(models=models_in(("mmengine", "mmcv"), _MODELS))
    route = follow(machine, load, address, loader.origin if isinstance(loader.origin, Span) else None, library)
    return route if isinstance(route, Unknown) else with_route(replace(split, names=names), route, machine.census)
