"""Models of the datasets, and of what wraps them on the way to the trainer."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from ...core.interpreter.modelling import (
    Call,
    Class,
    Dispatch,
    Function,
    Instance,
    Library,
    Model,
    allowing_any,
    get_attribute,
    members_of,
    models_in,
    path_argument,
)
from ...core.readers.coco import CocoFile
from ...core.readers.voc import VocFiles
from ...core.values import Const, Map, Seq, Symbol, Unknown, UnknownValueError, Value, plain
from ...core.workspace.source import Span
from .label_code import (
    COCO_LINES,
    VOC_LINES,
    VOC_NAME_LINES,
    classes_of,
    doubt_about,
    foreign_line,
    has_lines,
    lines_of,
    own_methods,
)
from .package import is_stand_in

_STEM = "\0stem"
"""Stands for each line of a VOC list."""
_LABEL_ATTRIBUTES = frozenset({"annotations", "class_ids", "coco", "ids", "target_transform", "preproc"})


class Dataset(NamedTuple):
    """The labels of one dataset. `table` gives the index of each VOC name."""

    source: CocoFile | VocFiles
    table: Value | None = None


class Feed(Instance):
    """A dataset, a loader or an evaluator: all that matters of it is whose labels it holds."""

    __slots__ = ("_datasets", "_rest")

    def __init__(self, datasets: Sequence[Dataset | Unknown], origin: Span) -> None:
        super().__init__(None, Map(), origin)
        self._datasets = datasets
        self._rest = self.members.rest = Symbol("yolox.dataset()", origin)

    @property
    def datasets(self) -> Sequence[Dataset | Unknown]:
        if self.members.rest is not self._rest:
            return [self.members.rest or self._rest]
        for name, entry in self.members.entries.items():
            if name in _LABEL_ATTRIBUTES:
                return [Unknown(f"your own code replaces the dataset's {name}", entry.key or entry.value.origin)]
        return self._datasets


def datasets_in(value: Value, where: Span | None = None) -> Sequence[Dataset | Unknown]:
    """The datasets that a value holds, or why they are not known."""
    if isinstance(value, Feed):
        return value.datasets
    origin = value.origin if isinstance(value.origin, Span) and not is_stand_in(value.origin) else where
    is_explained = isinstance(value, Unknown) and not (isinstance(value, Symbol) and "yolox.dataset()" in value.name)
    reason = value.reason if is_explained and isinstance(value, Unknown) else "they pass through code of your own"
    return [Unknown(reason, origin)]


def _require_stock_transform(transform: Value | None, where: Span) -> None:
    is_stock = isinstance(transform, Symbol) and transform.name.startswith("yolox.") and "Transform" in transform.name
    if not (transform is None or is_stock or (isinstance(transform, Const) and transform.value is None)):
        raise UnknownValueError(Unknown("your own preproc may change them", where))


def _mosaic(call: Call) -> Value:
    _require_stock_transform(call.optional(3, "preproc"), call.span)
    return Feed(datasets_in(call.required(0, "dataset"), call.span), call.span)


def _loader(call: Call) -> Value:
    collate = call.optional(None, "collate_fn")
    if isinstance(collate, Function | Instance):
        return Unknown("your own collate_fn may change them", call.span)
    return Feed(datasets_in(call.required(0, "dataset"), call.span), call.span)


def _concatenation(call: Call) -> Value:
    parts = members_of(call.frame, call.required(0, "datasets"))
    return Feed([dataset for part in parts for dataset in datasets_in(part, call.span)], call.span)


class _OpenedFiles:
    """Notes the files that a dataset opens while it is made, and opens none."""

    def __init__(self) -> None:
        self.coco: list[str] = []
        self._lists: list[str] = []
        self.voc: dict[str, str] = {}
        """The folder of XML files for each list."""
        self.gap: Unknown | None = None
        models = {"pycocotools.*.COCO": self._coco, "builtins.open": self._list, "xml.*.parse": self._xml}
        self.library = Library(models={name: allowing_any(model) for name, model in models.items()})

    def _path(self, call: Call, name: str) -> str:
        try:
            return os.path.normpath(path_argument(call, 0, name))
        except UnknownValueError as gap:
            self.gap = self.gap or gap.unknown
            raise

    def _coco(self, call: Call) -> Value:
        self.coco.append(self._path(call, "annotation_file"))
        return Symbol("pycocotools.coco.COCO()", call.span)

    def _list(self, call: Call) -> Value:
        self._lists.append(self._path(call, "file"))
        return Seq([Const(f"{_STEM}{len(self._lists) - 1}\n")], "iterator", call.span)

    def _xml(self, call: Call) -> Value:
        folder, name = os.path.split(str(call.plain(0, "source")))
        number = name.removeprefix(_STEM).removesuffix(".xml")
        if name.startswith(_STEM) and number.isdecimal():
            self.voc[self._lists[int(number)]] = os.path.normpath(call.machine.path(folder))
        return Symbol("xml.etree.ElementTree.parse()", call.span)


def _is_coco_class(cls: Class) -> bool:
    """Whether it is YOLOX's COCODataset, or a copy of it."""
    return cls.name == "COCODataset" if is_stand_in(cls.origin) else has_lines(own_methods(cls).values(), COCO_LINES)


def _is_voc_class(cls: Class) -> bool:
    """Whether it is YOLOX's VOCDetection, or a copy of it."""
    return cls.name == "VOCDetection" if is_stand_in(cls.origin) else has_lines(own_methods(cls).values(), VOC_LINES)


def _voc_dataset(folder: str, listing: str, transform: Value | None, where: Span) -> Dataset:
    if not (isinstance(transform, Instance) and transform.cls):
        raise UnknownValueError(Unknown("its target_transform is not followed", where))
    method = transform.cls.methods().get("__call__")
    if method is None and not any(is_stand_in(cls.origin) for cls in classes_of(transform.cls)):
        raise UnknownValueError(Unknown("its target_transform is not followed", where))
    lines = lines_of([method] if method else [])
    if doubt := foreign_line(lines, VOC_NAME_LINES):
        raise UnknownValueError(doubt)
    if method and not has_lines([method], VOC_NAME_LINES):
        raise UnknownValueError(Unknown(f"your own {transform.cls.name} makes them", method.origin))
    keeps_difficult = plain(transform.members.get("keep_difficult") or Const(True))
    lowers = any(code.startswith("name=") and ".lower()" in code for code, _ in lines)
    source = VocFiles(
        folder, listing, loose_list=True, lowers_names=lowers, skips_difficult=not keeps_difficult, strips_names=True
    )
    return Dataset(source, transform.members.get("class_to_ind"))


def _load_each(call: Call, dataset: Instance) -> None:
    """Early releases open an XML file only when its picture is asked for."""
    stems = dataset.members.get("ids")
    for index in range(len(stems.items) if isinstance(stems, Seq) else 0):
        call.invoke(get_attribute(call.frame, dataset, "load_anno", call.span), Const(index))


def _made(cls: Class, call: Call, dispatch: Dispatch) -> list[Dataset]:
    """The labels that a dataset class would load. Raises UnknownValueError."""
    coco, voc = (next(filter(test, classes_of(cls)), None) for test in (_is_coco_class, _is_voc_class))
    if not (stock := coco or voc):
        raise UnknownValueError(Unknown(f"they are loaded by your own class {cls.name}, which is not run", cls.origin))
    if doubt := doubt_about(cls, stock, COCO_LINES if coco else VOC_LINES):
        raise UnknownValueError(doubt)
    opened = _OpenedFiles()
    with call.machine.using(opened.library):
        dataset = dispatch(cls, call)
        if voc and isinstance(dataset, Instance) and not opened.voc:
            _load_each(call, dataset)
    if opened.gap or not isinstance(dataset, Instance) or not (len(opened.coco) == 1 if coco else opened.voc):
        unknown = next((value for value in call.values() if type(value) is Unknown), None)
        raise UnknownValueError(opened.gap or unknown or Unknown("it is not known which files they are in", call.span))
    _require_stock_transform(dataset.members.get("preproc"), call.span)
    if coco:
        return [Dataset(CocoFile(opened.coco[0], needs_iscrowd=True, least_side=1))]
    transform = dataset.members.get("target_transform")
    return [_voc_dataset(folder, listing, transform, call.span) for listing, folder in opened.voc.items()]


def _is_dataset(callee: Value) -> bool:
    bases = callee.lineage if isinstance(callee, Class) else ()
    return any(isinstance(base, Symbol) and base.name.endswith("Dataset") for base in bases)


def _observe(dispatch: Dispatch) -> Dispatch:
    def observed(callee: Value, call: Call) -> Value:
        if not (isinstance(callee, Class) and _is_dataset(callee)):
            return dispatch(callee, call)
        try:
            return Feed(_made(callee, call, dispatch), call.span)
        except UnknownValueError as gap:
            return Feed([gap.unknown], call.span)

    return observed


_WRAPPERS: dict[str, Model] = {
    "MosaicDetection": _mosaic,
    "DataLoader": _loader,
    "ConcatDataset": _concatenation,
    "MixConcatDataset": _concatenation,
}
DATASETS = Library(
    models=models_in(("yolox", "torch"), {name: allowing_any(model) for name, model in _WRAPPERS.items()}),
    observe=_observe,
)
