"""The datasets that importing detectron2 registers. People edit those files, so they are read where they exist."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from ...core.adapter import Request
from ...core.interpreter.modelling import Interpreter, Library, Module, Raised
from ...core.python.source import NodeSpan, PythonSource
from ...core.readers.coco import CocoFile
from ...core.readers.masks import MaskFiles
from ...core.values import Const, Entry, Map, Seq, Unknown, Value, traced
from ...core.workspace.location import Refusal
from . import catalog
from .catalog import Catalog, Labels
from .package import LIBRARIES, package_file, table

_LISTS = ("thing_classes", "stuff_classes", "keypoint_names")
_OWN_FORMAT = "this built-in dataset has a format of its own"


def _module(request: Request, machine: Interpreter, name: str) -> Map | None:
    path, scope = package_file(request, "data", "datasets", f"{name}.py"), Map()
    if path is None:
        return None
    with suppress(Raised, Refusal):
        machine.run(PythonSource(path, request.files.read(path)), scope, f"detectron2.data.datasets.{name}")
    return scope


def voc_names(request: Request) -> Value:
    """The twenty VOC class names: the checkout's if it has them, else the stock ones."""
    scope = _module(request, Interpreter(request.files, [LIBRARIES]), "pascal_voc")
    stock = table()["lists"][str(table()["datasets"]["voc_2007_train"]["thing_classes"])]
    return (scope and scope.get("CLASS_NAMES")) or traced(stock)


@cache
def _items(number: int) -> list[Value]:
    """Many datasets share one long list."""
    return [Const(item) for item in table()["lists"][str(number)]]


def _from_table(request: Request, record: dict[str, Any]) -> tuple[Value, dict[str, Entry]]:
    root = os.environ.get("DETECTRON2_DATASETS", "datasets")
    metadata = {key: Entry(Seq(list(_items(record[key])))) for key in _LISTS if key in record}
    metadata |= {"ignore_label": Entry(Const(record["ignore_label"]))} if "ignore_label" in record else {}

    def path(text: str) -> str:
        return os.path.normpath(request.files.path(root + text.removeprefix("ROOT")))

    boxes = CocoFile(path(record["coco"]), with_crowds=True) if "coco" in record else None
    boxes = catalog.voc_files(path(record["voc"][0]), record["voc"][1]) if "voc" in record else boxes
    masks = None
    if folders := record.get("masks"):
        masks = MaskFiles(path(folders[0]), ".png", path(folders[1]), ".jpg", as_grey=True, paired_only=True)
    if not boxes and not masks:
        return catalog.giving(Unknown(_OWN_FORMAT)), metadata
    return catalog.giving(
        Labels(boxes, masks, voc_names=metadata["thing_classes"].value if "voc" in record else None)
    ), metadata


def _from_source(request: Request) -> dict[str, tuple[Labels | Unknown, Map]]:
    machine = Interpreter(request.files, [LIBRARIES])
    datasets = machine.state(Catalog)

    def intercept(name: str, span: NodeSpan) -> Value | None:
        scope = _module(request, machine, "builtin_meta") if name == ".builtin_meta" else None
        return Module(name, scope, None) if scope else None

    machine.add(catalog.library(machine, lambda: voc_names(request)), Library(intercept=intercept))
    _module(request, machine, "builtin")
    for function, call in machine.recorded:  # a fork's own kind of dataset
        if ".register_" in function and isinstance(name := call.optional(0, "name"), Const):
            datasets.entries.setdefault(name.value, Entry(catalog.giving(Unknown(_OWN_FORMAT))))
    pairs = ((str(name), entry, catalog.metadata_of(machine, name)) for name, entry in datasets.entries.items())
    return {
        name: (catalog.labels_of(machine, entry), metadata)
        for name, entry, metadata in pairs
        if isinstance(metadata, Map)
    }


def _enter(machine: Interpreter, datasets: Catalog, name: str, loader: Value, entries: Mapping[str, Entry]) -> None:
    datasets.entries[name] = Entry(loader)
    if isinstance(metadata := catalog.metadata_of(machine, name), Map):
        metadata.entries.update(entries.items())


def register_all(request: Request, machine: Interpreter, datasets: Catalog) -> None:
    """Register the datasets that come with Detectron2.
    From the table at once, and from the source only when a name is used that the script has not registered.
    """
    memo = request.files.memo
    if "detectron2 table" not in memo:
        memo["detectron2 table"] = {name: _from_table(request, record) for name, record in table()["datasets"].items()}
    for name, (loader, entries) in memo["detectron2 table"].items():
        _enter(machine, datasets, name, loader, entries)

    def read_source() -> None:
        datasets.read_built_ins = lambda: None
        if "detectron2 built-ins" not in memo:
            memo["detectron2 built-ins"] = _from_source(request)
        for name, (labels, metadata) in memo["detectron2 built-ins"].items():
            old, stock = datasets.entries.get(name), memo["detectron2 table"].get(name)
            if (old and old.value) is (stock and stock[0]):  # else the script has removed or replaced it
                known = {key: entry for key, entry in metadata.entries.items() if key in (*_LISTS, "ignore_label")}
                loader = stock[0] if stock and isinstance(labels, Unknown) else catalog.giving(labels)
                _enter(machine, datasets, name, loader, known)

    datasets.read_built_ins = read_source
