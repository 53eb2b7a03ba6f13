"""The checkout's `COCODataset`. People edit how it numbers classes, so it is tried on each category of the file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass

from ...core.census import Census, Id
from ...core.interpreter.modelling import (
    Call,
    Class,
    Instance,
    Library,
    Model,
    Native,
    Raised,
    allowing_any,
    find_definition,
    get_attribute,
)
from ...core.numbering import CategoryPosition, Select, Shift, Step, indices
from ...core.values import Const, Entry, Map, Seq, Symbol, Unknown, UnknownValueError, Value, child, plain, traced
from ...core.workspace.source import TextSpan
from .checkout import BenchmarkConfig

_CLASS = "COCODataset"
STOCK_STEPS: tuple[Step, ...] = (CategoryPosition(None), Shift(1))


def _object(methods: dict[str, Model], **members: Value) -> Instance:
    held = Map({name: Entry(Native(allowing_any(model))) for name, model in methods.items()})
    held.entries.update((name, Entry(value)) for name, value in members.items())
    held.rest = Symbol("torch.object()")
    return Instance(None, held)


def box_list(making: Call) -> Value:
    """The model of `BoxList`, which keeps its fields as members."""

    def add_field(call: Call) -> Value:
        call.machine.put(boxes.members, str(call.plain(0)), Entry(call.required(1)))
        return Const(None)

    boxes = _object({"add_field": add_field, **dict.fromkeys(("convert", "clip_to_image"), lambda call: boxes)})
    return boxes


@dataclass
class _Probe:
    """Stands in for torchvision's dataset, with a file of one image. Its one box has the category `current`."""

    census: Census
    current: Id = None

    def _annotations(self, call: Call) -> Value:
        return traced([{"id": 1, "category_id": self.current, "bbox": [9, 9, 99, 99], "area": 9801, "iscrowd": 0}])

    def _initialise(self, call: Call) -> Value:
        by_id = {category.id: {"id": category.id, "name": category.name} for category in self.census.categories}
        methods: dict[str, Model] = {
            "getCatIds": lambda later: Unknown("it picks categories") if later.values() else traced(list(by_id)),
            "getAnnIds": lambda later: traced([1]),
            "loadAnns": self._annotations,
        }
        dataset = call.args[0]
        assert isinstance(dataset, Instance)
        call.machine.put(dataset.members, "coco", Entry(_object(methods, cats=traced(by_id))))
        call.machine.put(dataset.members, "ids", Entry(traced([1])))
        return Const(None)

    def library(self, package: str) -> Library:
        methods: dict[str, Model] = {
            "__init__": self._initialise,
            "__getitem__": lambda call: Seq([Symbol("PIL.Image()"), self._annotations(call)], "tuple"),
        }
        members = Map({name: Entry(Native(allowing_any(model), is_method=True)) for name, model in methods.items()})
        base = Class("CocoDetection", [], members)
        models = {f"{package}.*.BoxList": allowing_any(box_list)}
        models |= dict.fromkeys(("torch.tensor", "torch.as_tensor"), allowing_any(_as_labels))
        return Library(models=models, resolve=lambda name: base if name.endswith(".CocoDetection") else None)


def _as_labels(call: Call) -> Value:
    given = call.required(0)
    is_flat = isinstance(given, Seq) and not any(isinstance(item, Seq) for item in given.items)
    return given if is_flat else Symbol("torch.Tensor()", call.span)


def _labels(config: BenchmarkConfig, path: str, census: Census, ids: Sequence[Id]) -> dict[Id, Id]:
    """The label that the class in `path` gives each id. Those that it leaves out have none."""
    probe, call, found = _Probe(census), config.machine.outside_call(), dict[Id, Id]()
    with config.machine.using(probe.library(os.path.basename(config.package or ""))):
        cls = config.module_scope(path).get(_CLASS) or Unknown(f"{_CLASS} was not found")
        arguments = {"ann_file": "a.json", "root": "images", "remove_images_without_annotations": False}
        dataset = config.machine.construct(cls, {name: Entry(Const(value)) for name, value in arguments.items()})
        for probe.current in ids:
            target = child(call.invoke(get_attribute(call.frame, dataset, "__getitem__", call.span), Const(0)), 1)
            labels = target.members.get("labels") if isinstance(target, Instance) else None
            given = plain(labels or Unknown("it gives no labels"))
            found |= {probe.current: given[0]} if isinstance(given, list) and given else {}
    return found


def coco_steps(config: BenchmarkConfig, census: Census | None) -> tuple[Step, ...]:
    """The steps from a category's id to its index. Raises UnknownValueError if edited code hides them."""
    folder = os.path.join(config.package or "", "data", "datasets")
    path = config.package and census and census.read and find_definition(config.machine.files, folder, _CLASS)
    if not path or not census:
        return STOCK_STEPS
    ids = [category.id for category in census.categories]
    try:
        found = config.machine.attempt(lambda: _labels(config, path, census, ids))
    except UnknownValueError:
        found = None
    if found is None or isinstance(found, Raised):
        where = TextSpan(config.machine.files.text(path), 0, 0)
        raise UnknownValueError(
            Unknown(f"the checkout's {_CLASS} was edited, and adapt cannot work out how it numbers classes", where)
        )
    return STOCK_STEPS if found == indices(STOCK_STEPS, census, ids) else (Select(found),)
