"""A dataset class of the user's that lists its samples itself, in `load_data_list` or `load_annotations`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ....core.census import LabelSource
from ....core.interpreter.modelling import (
    Call,
    Instance,
    Library,
    Model,
    get_attribute,
    models_in,
    parts_of,
)
from ....core.space import Names
from ....core.values import Const, Entry, Map, Seq, Symbol, Unknown, Value, child, pairs_of, traced
from ....core.workspace.source import Span
from ..labels.routes import Route
from ..own_loader import EACH, follow
from .datasets import Dataset

_PATHS = ("ann_file", "img_prefix", "img_dir", "ann_dir")
_SWITCHES = ("label_map", "reduce_zero_label")
_SUFFIXES = {"img_suffix": ".jpg", "seg_map_suffix": ".png"}
Finish = Callable[[Call, Instance, Value], Value]
"""Gets the dataset, and what its loader has listed."""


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


def as_constructed(dataset: Dataset, names: Names) -> Instance:
    """The dataset as the framework's constructor leaves it when it calls the loader."""
    config, root = dataset.config, dataset.argument("data_root").value
    paths = {key: dataset.argument(key).value for key in _PATHS}
    prefixes = pairs_of(dataset.argument("data_prefix").value) or {}
    known: dict[str, object] = {key: config.path(root, path) for key, path in paths.items() if isinstance(path, str)}
    known["data_prefix"] = {key: config.path(root, path) for key, path in prefixes.items() if isinstance(path, str)}
    known |= {key: {"classes": names.values} for key in ("metainfo", "_metainfo")}
    known |= {"data_root": root, "CLASSES": names.values, "test_mode": False, "backend_args": None}
    known["filter_empty_gt"] = dataset.argument("filter_empty_gt", default=True).value
    known |= {key: dataset.argument(key, default=suffix).value for key, suffix in _SUFFIXES.items()}
    own = {key: entry for key, entry in (dataset.attributes or Map()).entries.items() if key not in known}
    members = Map({**own, **{key: Entry(traced(value)) for key, value in known.items()}})
    members.entries.update((key, Entry(Symbol(f"mmengine.{key}()"))) for key in _SWITCHES)
    return Instance(dataset.cls, members)


def listed_route(
    dataset: Dataset, names: Names, address: Sequence[object], finish: Finish = lambda call, made, listed: listed
) -> Route | Unknown:
    """The route of the labels at `address` in what the dataset's own loader lists, once `finish` has had that."""
    loader = dataset.own_loader
    assert loader is not None

    def load(call: Call) -> Value:
        made = as_constructed(dataset, names)
        given = [made.members.get("ann_file") or Const(None)] * (len(loader.parameters()) == 2)
        return finish(call, made, call.invoke(loader, made, *given))

    where = loader.origin if isinstance(loader.origin, Span) else None
    library = Library(models=models_in(("mmengine", "mmcv"), _MODELS))
    return follow(dataset.config.machine, load, address, where, library)


def _opened_masks(call: Call, made: Instance, listed: Value) -> Value:
    """Only if each sample passes the dataset's own switches on, as the stock loader does."""
    samples = [part.item for part in parts_of(call.frame, listed) or ()]
    passes_on = all(child(sample, key) is made.members.get(key) for sample in samples for key in _SWITCHES)
    if not samples or not passes_on:
        return Unknown("its samples do not pass on label_map and reduce_zero_label")
    paths = (child(sample, "seg_map_path") or Const(None) for sample in samples)
    return Map({"masks": Entry(Seq([call.invoke(Symbol("PIL.Image.open"), path) for path in paths]))})


def own_masks(dataset: Dataset, names: Names) -> LabelSource | None:
    """The masks that the dataset's own `load_data_list` names, if that can be followed."""
    route = listed_route(dataset, names, ("masks", EACH), _opened_masks)
    return route.source if isinstance(route, Route) and route.is_mask else None
