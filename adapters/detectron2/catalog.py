"""Models of `DatasetCatalog`, `MetadataCatalog` and the loaders that are registered in them."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar

from ...core.interpreter.modelling import (
    Call,
    Interpreter,
    Library,
    Model,
    Native,
    Record,
    allowing,
    allowing_any,
    key_of,
    map_mutator,
    models_in,
    path_argument,
    store,
)
from ...core.numbering import CategoryPosition
from ...core.readers.coco import CocoFile
from ...core.readers.masks import MaskFiles
from ...core.readers.voc import VocFiles
from ...core.values import Const, Entry, Map, Seq, Symbol, Unknown, UnknownValueError, Value, plain, traced
from ...core.workspace.source import Span
from .conventions import LEAST_BOX_SIDE

if TYPE_CHECKING:
    from ..shared.labels.routes import Route

_FILE_NAMES = "names in the file"
_MAY_LOAD = ("detectron2.data", "detectron2.evaluation", "detectron2.engine.Default")
_PANOPTIC_PATHS = "image_root panoptic_root panoptic_json sem_seg_root instances_json"
CONFLICT = "conflict"
"""A Metadata keeps a second, different value for a key under (CONFLICT, key)."""


@dataclass(frozen=True)
class Labels:
    """What one of detectron2's own loaders would read."""

    boxes: CocoFile | VocFiles | None = None
    masks: MaskFiles | None = None
    is_mapped: bool = True
    """Whether COCO ids are ranked. `load_coco_json` does that only when it is given the dataset's name."""
    voc_names: Value | None = field(default=None, compare=False)
    own: Route | None = field(default=None, compare=False)
    """In place of all that, the way that the labels take through the user's own function."""


class Records(Seq):
    """A loader's list of images. It has one stand-in, which shows whether the user's code changes the labels."""

    __slots__ = ("_marks", "labels")

    def __init__(self, labels: Labels, origin: Span | None = None) -> None:
        label = Unknown("it is one of the dataset's labels", origin)
        annotation = Map({"category_id": Entry(label)})
        record = Map({"annotations": Entry(Seq([annotation])), "sem_seg_file_name": Entry(label)})
        super().__init__([record], "list", origin)
        self.labels, self.lost = labels, Unknown("it is a dataset", origin, [record])
        self._marks = (self.lost, record, dict(record.entries), annotation, dict(annotation.entries))

    @property
    def is_untouched(self) -> bool:
        lost, record, fields, annotation, labels = self._marks
        objects = fields["annotations"].value
        is_whole = isinstance(objects, Seq) and not objects.lost
        return self.lost is lost and is_whole and record.entries == fields and annotation.entries == labels


def _set(call: Call, target: Map) -> Value:
    for key, entry in call.kwargs.items():
        store(call.frame, target, key, entry)
    if call.rest:
        call.machine.touch(target)
        target.rest = call.rest
    return target


class Metadata(Record):
    """A value that is set cannot be changed."""

    __slots__ = ()
    methods: ClassVar[Mapping[str, Model]] = {"set": map_mutator(_set), "as_dict": lambda call: call.args[0]}

    def adopt(self, key: Hashable, entry: Entry) -> Entry:
        old = self.entries.get(key)
        try:
            if old and plain(old.value) != plain(entry.value):
                self.entries[CONFLICT, key] = entry
                return old
        except UnknownValueError:
            pass
        return entry

    def get(self, key: Hashable) -> Value | None:
        """Loading a COCO file fills in its names."""
        found, loader = super().get(key), super().get(_FILE_NAMES)
        return loader.run() if found is None and key == "thing_classes" and isinstance(loader, LazyNames) else found


class LazyNames(Value):
    """Class names that are looked up in a dataset's annotations when the script asks for them."""

    __slots__ = ("run",)

    def __init__(self, run: Callable[[], Value | None]) -> None:
        super().__init__()
        self.run = run


def metadata_of(machine: Interpreter, name: Hashable) -> Value:
    """The metadata of a dataset, made on first use as `MetadataCatalog.get` does."""
    catalog = machine.state(MetadataCatalog)
    if name not in catalog.entries:
        made = Metadata({"name": Entry(Const(name))})
        made.born = 0  # it is there whichever branch asks for it first
        with machine.unconditionally():
            machine.put(catalog, name, Entry(made))
    return catalog.entries[name].value


def _register(call: Call, name: Value, loader: Value) -> None:
    catalog = call.machine.state(Catalog)
    try:
        key = key_of(name)
    except UnknownValueError as gap:
        call.machine.touch(catalog)
        catalog.rest = Unknown(
            gap.unknown.reason.after("a dataset is registered under a name that is not known: "), call.span
        )
        return
    if (old := catalog.entries.get(key)) and not isinstance(old.value, Unknown):
        if call.machine.is_guarded:
            call.machine.fail("AssertionError", "already registered", call.span)
        catalog.repeated += [] if call.machine.in_doubt else [(str(key), call.span)]
    call.machine.put(catalog, key, Entry(loader, call.span))


def _load(call: Call) -> Value:
    catalog, name = call.machine.state(Catalog), call.required(1, "name")
    loader = catalog.get(name.value) if isinstance(name, Const) else None
    catalog.may_all_be_loaded |= not isinstance(loader, Native)
    return call.invoke(loader) if isinstance(loader, Native) else Unknown("it is a dataset", call.span)


def _remove(call: Call, target: Map) -> None:
    call.machine.remove(target, key_of(call.required(1, "name")))


def _names(call: Call) -> Value:
    catalog = call.args[0]
    assert isinstance(catalog, Map)
    return catalog.rest or Seq([Const(name, call.span) for name in catalog.entries], "list", call.span)


class Catalog(Record):
    """The `DatasetCatalog`: each name's loading function, and what the program has done with them."""

    __slots__ = ("asked_early", "may_all_be_loaded", "read_built_ins", "repeated", "unloaded")
    methods: ClassVar[Mapping[str, Model]] = {
        "register": lambda call: _register(call, call.required(1, "name"), call.required(2, "func")) or Const(None),
        "get": _load,
        "list": _names,
        "remove": map_mutator(_remove),
    }

    def __init__(self, entries: dict[Hashable, Entry] | None = None, origin: Span | None = None) -> None:
        super().__init__(entries, origin)
        self.repeated: list[tuple[str, Span]] = []
        self.read_built_ins: Callable[[], None] = lambda: None
        self.unloaded: set[Hashable] = set()
        self.may_all_be_loaded = False
        self.asked_early: list[Hashable] = []
        """The datasets whose names were asked for before loading had filled them in."""

    def is_unloaded(self, machine: Interpreter, name: Hashable) -> bool:
        """Certainly, since no call so far can have opened it."""
        calls = (called for called, _ in machine.recorded)
        may_load = any(not called or called.startswith(_MAY_LOAD) for called in calls) or machine.missing_modules
        return name in self.unloaded and not self.may_all_be_loaded and not may_load

    def entry_of(self, name: Hashable) -> Entry | None:
        if name not in self.entries or self.entries[name].site is None:
            self.read_built_ins()
        return self.entries.get(name)


def _get_metadata(call: Call) -> Value:
    name, datasets = key_of(call.required(1, "name")), call.machine.state(Catalog)
    if name in datasets.entries:
        datasets.entry_of(name)
    return metadata_of(call.machine, name)


class MetadataCatalog(Record):
    """The model of Detectron2's `MetadataCatalog`."""

    __slots__ = ()
    methods: ClassVar[Mapping[str, Model]] = {
        "get": _get_metadata,
        "list": _names,
        "remove": map_mutator(_remove),
    }


def giving(labels: Labels | Unknown, span: Span | None = None) -> Native:
    """A dataset function, as `DatasetCatalog.register` takes, that gives these labels."""
    return Native(lambda call: labels if isinstance(labels, Unknown) else Records(labels, span))


def _coco(call: Call, position: int, name: str, dataset: Value | None) -> Labels:
    path = os.path.normpath(path_argument(call, position, name))
    source = CocoFile(path, with_crowds=True, least_side=LEAST_BOX_SIDE)
    if dataset is None or plain(dataset) is None:
        return Labels(source, is_mapped=False)
    machine, span, key = call.machine, call.span, key_of(dataset)
    machine.state(Catalog).unloaded.discard(key)

    def names() -> Value | None:
        if machine.state(Catalog).is_unloaded(machine, key):
            machine.state(Catalog).asked_early.append(key)
            return None
        census = machine.census(source)
        if census is None or not census.read:
            return Unknown("it comes from an annotation file that was not read", span)
        return traced([category.name for category in CategoryPosition(None, sort_by_id=True).kept(census)], span)

    if isinstance(metadata := metadata_of(machine, key), Map):
        metadata.entries[_FILE_NAMES] = Entry(LazyNames(names))
    return Labels(source)


def _masks(call: Call, masks: tuple[int, str], images: tuple[int, str], suffixes: tuple[str, str]) -> MaskFiles:
    mask_suffix, image_suffix = ("." + suffix.lstrip(".") for suffix in suffixes)
    folders = path_argument(call, *masks), path_argument(call, *images)
    return MaskFiles(folders[0], mask_suffix, folders[1], image_suffix, as_grey=True, paired_only=True)


def voc_files(folder: str, split: str) -> VocFiles:
    """The XML files of one split of a VOC folder."""
    listing = os.path.join(folder, "ImageSets", "Main", f"{split}.txt")
    return VocFiles(os.path.join(folder, "Annotations"), listing, loose_list=True)


def _load_coco_json(call: Call) -> Value:
    return Records(_coco(call, 0, "json_file", call.optional(2, "dataset_name")), call.span)


def _load_sem_seg(call: Call) -> Value:
    suffixes = str(call.plain(2, "gt_ext", "png")), str(call.plain(3, "image_ext", "jpg"))
    return Records(Labels(masks=_masks(call, (0, "gt_root"), (1, "image_root"), suffixes)), call.span)


def _load_voc_instances(call: Call) -> Value:
    source = voc_files(path_argument(call, 0, "dirname"), call.plain(1, "split"))
    return Records(Labels(source, voc_names=call.required(2, "class_names")), call.span)


def _enter(call: Call, name: Value, labels: Callable[[], Labels], metadata: Value | None) -> Value:
    """A dataset whose files are not known is still registered."""
    try:
        loader = giving(labels(), call.span)
    except UnknownValueError as gap:
        loader = giving(Unknown(gap.unknown.reason, gap.unknown.origin or call.span))
    unloaded = call.machine.state(Catalog).unloaded

    def load(later: Call) -> Value:
        unloaded.discard(getattr(name, "value", None))
        return loader.run(later)

    _register(call, name, Native(load))
    unloaded.add(key_of(name))
    if isinstance(target := metadata_of(call.machine, key_of(name)), Map):
        given = metadata.entries if isinstance(metadata, Map) else {}
        rest = metadata if isinstance(metadata, Unknown) else None
        _set(replace(call, kwargs={str(key): entry for key, entry in given.items()}, rest=rest), target)
    return Const(None, call.span)


def _register_coco_instances(call: Call) -> Value:
    name = call.required(0, "name")
    return _enter(call, name, lambda: _coco(call, 2, "json_file", name), call.optional(1, "metadata"))


def _register_pascal_voc(call: Call) -> Value:
    names = call.optional(4, "class_names") or call.machine.library("detectron2.data.datasets.pascal_voc.CLASS_NAMES")

    def labels() -> Labels:
        return Labels(voc_files(path_argument(call, 1, "dirname"), call.plain(2, "split")), voc_names=names)

    return _enter(call, call.required(0, "name"), labels, None)


def _register_panoptic_separated(call: Call) -> Value:
    both, stuff = (Const(f"{plain(call.required(0, 'name'))}_{suffix}") for suffix in ("separated", "stuffonly"))
    given = call.optional(1, "metadata")
    metadata = Map({**given.entries, "ignore_label": Entry(Const(255))}) if isinstance(given, Map) else given

    def masks() -> Labels:
        return Labels(masks=_masks(call, (5, "sem_seg_root"), (2, "image_root"), ("png", "jpg")))

    _enter(call, both, lambda: replace(_coco(call, 6, "instances_json", both), masks=masks().masks), metadata)
    return _enter(call, stuff, masks, metadata)


def _register_other(call: Call) -> Value:
    def labels() -> Labels:
        raise UnknownValueError(Unknown("this kind of dataset has a format of its own", call.span))

    return _enter(call, call.required(0, "name"), labels, call.optional(1, "metadata"))


def library(machine: Interpreter, voc_names: Callable[[], Value]) -> Library:
    """The two catalogs, and the functions that register datasets in them."""
    catalogs = {"DatasetCatalog": machine.state(Catalog), "MetadataCatalog": machine.state(MetadataCatalog)}
    models: dict[str, Model] = {
        "load_coco_json": allowing("image_root dataset_name extra_annotation_keys", _load_coco_json, 1),
        "load_sem_seg": _load_sem_seg,
        "load_voc_instances": _load_voc_instances,
        "register_coco_instances": allowing("json_file image_root", _register_coco_instances, 2),
        "register_pascal_voc": allowing("dirname split year", _register_pascal_voc, 1),
        "register_coco_panoptic_separated": allowing(_PANOPTIC_PATHS, _register_panoptic_separated, 2),
        "register_coco_panoptic": allowing_any(_register_other),
        "register_lvis_instances": allowing_any(_register_other),
    }

    def resolve(name: str) -> Value | None:
        if not name.startswith("detectron2."):
            return None
        if name.endswith("pascal_voc.CLASS_NAMES"):
            return voc_names()
        return catalogs.get(name.rpartition(".")[2])

    return Library(models=models_in(["detectron2"], models), resolve=resolve)


def labels_of(machine: Interpreter, entry: Entry) -> Labels | Unknown:
    """What a registered function would load. If it only calls one of detectron2's loaders, no file is opened."""
    if isinstance(entry.value, Unknown):
        return entry.value
    opaque = Unknown("they are made by your own function, which is not run", entry.value.origin or entry.site)
    unopened = allowing_any(lambda call: Symbol("builtins.open()", call.span))
    with machine.using(Library(models=dict.fromkeys(_OPENERS, unopened))):
        result = machine.tentatively(lambda: _untouched(machine.outside_call().invoke(entry.value), opaque, entry))
    if result is not opaque:
        return result if isinstance(result, Labels | Unknown) else opaque
    from ..shared.own_loader import EACH, follow

    where = opaque.origin if isinstance(opaque.origin, Span) else None
    route = follow(machine, lambda call: call.invoke(entry.value), (EACH, "annotations", EACH, "category_id"), where)
    return route if isinstance(route, Unknown) else Labels(own=route)


def _untouched(result: Value, opaque: Unknown, entry: Entry) -> Labels | Unknown:
    if isinstance(result, Records) and result.is_untouched:
        return result.labels
    return result if isinstance(result, Unknown) and isinstance(entry.value, Native) else opaque


_OPENERS = (
    "builtins.open",
    "io.open",
    "pathlib.Path.open",
    "pathlib.Path.read_text",
    "os.listdir",
    "pathlib.Path.iterdir",
)
