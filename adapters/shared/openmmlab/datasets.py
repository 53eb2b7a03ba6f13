"""A config's datasets: unwrapped, with the arguments and names that their classes end up with."""

from __future__ import annotations

import os
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ....core.census import class_name
from ....core.interpreter.modelling import Class, Function, Instance, Native, Raised, strings_in
from ....core.space import Names, Role, Setting, Unread, unread
from ....core.values import (
    Address,
    Const,
    Entry,
    Map,
    Seq,
    Symbol,
    Unknown,
    Value,
    as_lists,
    child,
    dotted,
    items_of,
    plain,
    traced,
    unknown_part,
)
from ....core.workspace.location import Refusal
from ....core.workspace.source import Span
from . import mmyolo, packages
from .config import Config
from .configdict import config_tree, is_from_absent_base
from .registry import RECEIVED, type_name

_LOADING = frozenset(
    {"load_data_list", "parse_data_info", "_parse_instance_info", "get_data_info", "prepare_data", "full_init"}
    | {"load_annotations", "get_ann_info", "_parse_ann_info", "pre_pipeline", "prepare_train_img", "__getitem__"}
    | {"get_label_map", "_load_metainfo", "metainfo", "get_classes", "get_classes_and_palette", "_join_prefix"}
)
_NAMING = frozenset({"metainfo", "_load_metainfo", "get_classes", "get_classes_and_palette"})


_CALLED_BY_LOADER = ("parse_data_info", "_parse_instance_info", "get_ann_info")

_NAME_STATE = frozenset({"_metainfo", "metainfo", "METAINFO", "CLASSES"})
_LABEL_STATE = frozenset({"label_map", "cat2label", "cat_ids", "data_list", "img_infos", "data_infos", "pipeline"})
_LABEL_KEYS = frozenset(
    {
        "gt_seg_map",
        "gt_semantic_seg",
        "seg_fields",
        "seg_map_path",
        "gt_bboxes_labels",
        "gt_labels",
        "instances",
        "ann_info",
        "label_map",
    }
)
_COPIED_FROM = {"mmseg": ("BaseSegDataset", "CustomDataset"), "mmdet": ("CocoDataset", "XMLDataset")}
_FURTHER_TRANSFORMS = mmyolo.TRANSFORMS | {"SegResizeFlipPadRescale"}  # that one is of mmdet 1.x
WRAPPERS = ("RepeatDataset", "ClassBalancedDataset", "MultiImageMixDataset", "ConcatDataset")
DATASET_KEYS = ("metainfo", "classes", "data_root", "ann_file", "data_prefix", "img_prefix", "img_dir", "ann_dir")


@dataclass
class Dataset:
    """One innermost dataset of a config, and the class that builds it."""

    config: Config
    toolkit: str
    role: Role
    address: Address
    wrappers: tuple[Address, ...] = ()
    cls: Class | None = None
    stock_name: str | None = None
    """The framework's class that it is, or derives from."""
    own_classes: list[Class] = field(default_factory=list[Class])
    received: Map | None = None
    attributes: Map | None = None
    opaque: Unknown | None = None
    """Why its labels cannot be followed."""
    hides_names: bool = False
    own_loader: Function | None = None
    """The user's `load_data_list` or `load_annotations`, if no other code of theirs bears on the labels."""
    _meta: dict[str, Setting] = field(default_factory=dict[str, Setting])

    @property
    def key(self) -> str:
        return dotted(self.address)

    @property
    def stock(self) -> packages.StockDataset:
        datasets = packages.table(self.toolkit, self.config.old).datasets
        return datasets.get(self.stock_name or "") or packages.StockDataset()

    def _defaults(self) -> dict[str, object]:
        """Those of the first class whose constructor is known from the table, and so was not followed."""
        lineage = [cls for cls in (self.cls.lineage if self.cls else ()) if isinstance(cls, Class)]
        name = next((cls.name for cls in lineage if isinstance(cls.members.get("__init__"), Native)), "")
        return packages.table(self.toolkit, self.config.old).datasets.get(name, self.stock).defaults

    def misplaced(self) -> Iterator[tuple[Address, str]]:
        """Arguments that were given to a wrapper, which has no use for them."""
        for wrapper in self.wrappers:
            if self.config.type_of(*wrapper) in WRAPPERS and not self.config.old:
                keys = (key for key in DATASET_KEYS if self.config.entry((*wrapper, key)))
                yield from ((wrapper, key) for key in keys if self.config.get(*wrapper, key) is not None)

    def argument(self, *keys: object, default: object = None) -> Setting:
        """The value that the framework's own constructor gets. Assigning to its address changes it."""
        address, name = (*self.address, *keys), str(keys[0])
        for wrapper, key in self.misplaced():
            if key == name:  # read as it was meant; a rule reports where it is
                return replace(self.config.setting((*wrapper, *keys), default), address=address)
        written = self.config.setting(address, self._defaults().get(name, default))
        value = self._constructed(name, keys[1:])
        if value is None or value is self.config.get(*address):
            return written
        passed = self.config.describe(address, value, written=False)
        if passed.unknown:
            return passed
        if written.written and passed.value == written.value:
            return written
        return self._from_own_class(passed, keys) if self.own_classes else passed

    def _constructed(self, name: str, keys: Sequence[object]) -> Value | None:
        """The argument as it stands once the constructors have run."""
        value = self.received.get(name) if self.received else None
        if value is None and self.attributes and name in self.attributes.entries:
            value = self.attributes.entries[name].value
        for key in keys:
            value = child(value, key)
        return value

    def _from_own_class(self, passed: Setting, keys: Sequence[object]) -> Setting:
        """An argument that the user's class supplies. It is hard-coded if passing another value changes nothing."""
        name = str(keys[0])
        trial = _build(self, {name: Entry(Const("other"))})
        is_fixed = trial is None or getattr(trial[0].get(name), "value", None) != "other"
        return replace(passed, supplier=f"the class {self.own_classes[0].name}", hard_coded=is_fixed and len(keys) == 1)

    def class_attribute(self, key: str) -> Value | None:
        """`classes` or `palette` as the class declares them."""
        if self.cls is None:
            return None
        found = self.cls.find(key.upper() if self.config.old else "METAINFO")
        if found is None or found in self.cls.lineage:  # the source that was found is of the other layout
            found = traced(getattr(self.stock, key, None))
        elif not self.config.old:
            found = child(found, key)
        return None if isinstance(found, Const) and found.value is None else found

    def meta(self, key: str) -> Setting:
        """`classes` or `palette`: the config's, else the class's."""
        if key not in self._meta:
            self._meta[key] = self._find_meta(key)
        return self._meta[key]

    def _find_meta(self, key: str) -> Setting:
        keys = (key,) if self.config.old else ("metainfo", key)
        given = self.argument(*keys)
        if given.value is not None or given.unknown:
            return given
        declared = self.class_attribute(key)
        if declared is None:
            return replace(given, written=False)
        described = self.config.describe(given.address, declared, written=False)
        usual = getattr(self.stock, key, None)
        is_usual = (usual and items_of(described.value) == usual) or as_lists(described.value) == usual
        stock = is_usual and not self.own_declares()
        return replace(described, span=given.span, supplier=None) if stock else described

    def own_declares(self) -> bool:
        attribute = "CLASSES" if self.config.old else "METAINFO"
        return any(attribute in cls.members.entries for cls in self.own_classes)

    def transforms(self) -> Iterator[Address]:
        """Every step of the pipeline in order, those inside choices included."""
        pending: list[Address] = [(*holder, "pipeline") for holder in (self.address, *reversed(self.wrappers))]
        while pending:
            address = pending.pop(0)
            value = self.config.get(*address)
            if isinstance(value, Seq) and not value.lost:
                pending[:0] = self.config.each(*address)
            elif value is not None:
                yield address
                if isinstance(value, Map) and self.config.type_of(*address) != "Albu":
                    pending[:0] = [(*address, key) for key in ("transforms", "policies") if key in value.entries]


def _names_in_string(setting: Setting, config: Config) -> tuple[str, ...]:
    """A string is the path of a file with one name per line, unless it was meant as a tuple: see `is_bare`."""
    if is_bare(setting, config):
        return tuple(name.strip() for name in setting.value.split(",") if name.strip())
    try:
        return tuple(line.text for line in config.machine.files.text(config.path(setting.value)).lines())
    except Refusal as refusal:
        raise Refusal(f"{setting.key}: {refusal}", next(iter(setting.locate()), None)) from None


def class_names(setting: Setting, config: Config) -> tuple[str, ...] | None:
    """The names that a `classes` setting gives, or None if it is no list of names."""
    value = setting.value
    if isinstance(value, str):
        return _names_in_string(setting, config)
    if isinstance(value, set):  # in the order written
        written = config.get(*setting.address)
        return tuple(class_name(plain(item)) for item in written.items) if isinstance(written, Seq) else None
    return tuple(map(class_name, setting.value)) if isinstance(value, list | tuple | dict) and value else None


def is_bare(setting: Setting, config: Config) -> bool:
    """Whether the names are one string that was meant as a tuple."""
    value = setting.value
    if not isinstance(value, str):
        return False
    looks_like_path = os.path.splitext(value)[1] in (".txt", ".names", ".csv", ".list")
    return not setting.written or not (looks_like_path or os.path.isfile(config.path(value)))


def names_of(dataset: Dataset, notes: list[Unread]) -> Names | None:
    """The dataset's class names. What keeps them from being read goes into `notes`."""
    setting = dataset.meta("classes")
    if setting.unknown and dataset.role is not Role.TEST:
        notes.append(replace(unread(f"the class names of {dataset.key}", setting.unknown), about="names"))
    values = None if dataset.hides_names else class_names(setting, dataset.config)
    if values and not values[-1].strip() and isinstance(setting.value, str):
        values = tuple(values[: max((n for n, name in enumerate(values, 1) if name.strip()), default=0)])
        message = f"{setting.value} ends in a blank line, which training counts as a name; remove it"
        notes.append(Unread(message, setting.locate(), matters=False))
    if not values:
        return None
    stock = not setting.written and not dataset.own_declares() and list(values) == dataset.stock.classes
    return Names(values, setting, stock, dataset.meta("palette"))


def _leaves(
    config: Config, address: Address, wrappers: tuple[Address, ...]
) -> Iterator[tuple[Address, tuple[Address, ...]]]:
    for item in config.each(*address):
        value = config.get(*item)
        inner = next((key for key in ("dataset", "datasets") if isinstance(value, Map) and key in value.entries), None)
        if inner and config.get(*item, inner) is not None:
            yield from _leaves(config, (*item, inner), (*wrappers, item))
        else:
            yield item, wrappers


def datasets_of(config: Config, toolkit: str, validates: bool = True) -> list[Dataset]:
    """The datasets of all splits, taken out of their wrappers."""
    found: list[Dataset] = []
    for role, name in ((Role.TRAIN, "train"), (Role.VALIDATION, "val"), (Role.TEST, "test")):
        start = ("data", name) if config.old else (f"{name}_dataloader", "dataset")
        if role is Role.VALIDATION and not validates:
            continue
        for address, wrappers in _leaves(config, start, ()):
            found.append(_resolve(Dataset(config, toolkit, role, address, wrappers)))
    return found


def _why_no_class(dataset: Dataset) -> Unknown:
    config = dataset.config
    block, written = config.get(*dataset.address), config.get(*dataset.address, "type")
    if isinstance(written, Unknown) and not isinstance(written, Symbol):
        return written
    entry = config.entry((*dataset.address, "type"))
    reason = f"the class {type_name(written)} was not found; list its module in custom_imports"
    return Unknown(reason if written else "the dataset has no `type`", entry.site if entry else block and block.origin)


def _trace_ancestry(dataset: Dataset, cls: Class) -> None:
    """Note the user's classes, up to the first of the framework's that is known."""
    known = packages.table(dataset.toolkit, dataset.config.old).datasets
    for ancestor in cls.lineage:
        if not isinstance(ancestor, Class):
            continue
        if ancestor not in dataset.config.registry.stock:
            dataset.own_classes.append(ancestor)
        elif ancestor.name in known:
            dataset.stock_name = ancestor.name
            return


def _resolve(dataset: Dataset) -> Dataset:
    config = dataset.config
    block = config.get(*dataset.address)
    dataset.cls = cls = config.registry.dataset_class(dataset.toolkit, config.get(*dataset.address, "type"))
    if cls is None or not isinstance(block, Map):
        dataset.opaque = _why_no_class(dataset)
        return dataset
    _trace_ancestry(dataset, cls)
    unbuilt = _construct(dataset, cls, block)
    loading, other = _own_loading(dataset, cls), unbuilt or _foreign_wrapper(dataset) or _foreign_transform(dataset)
    dataset.opaque, dataset.own_loader = loading or other, None if other else dataset.own_loader
    return dataset


def _build(dataset: Dataset, extra: dict[str, Entry]) -> tuple[Map, Map] | None:
    """What reaches the framework's constructor, and the dataset's attributes. None if nothing does."""
    block, machine = dataset.config.get(*dataset.address), dataset.config.machine
    assert dataset.cls is not None and isinstance(block, Map)
    arguments = {
        str(key): entry._replace(value=config_tree(entry.value))
        for key, entry in block.entries.items()
        if key not in ("type", "_scope_", "_delete_")
    }
    with suppress(Raised), machine.unconditionally():
        instance = machine.construct(dataset.cls, {**arguments, **extra})
        received = instance.members.entries.get(RECEIVED) if isinstance(instance, Instance) else None
        if isinstance(instance, Instance) and received and isinstance(received.value, Map):
            return received.value, instance.members
    return None


def _construct(dataset: Dataset, cls: Class, block: Map) -> Unknown | None:
    """Follow the constructors down to the framework's. Returns what stopped that, if anything did."""
    for name in dataset.stock.fixed:
        if not dataset.own_classes and (entry := block.entries.get(name)):
            return Unknown(
                f"{cls.name} sets {name} itself, and stops with a TypeError if given it; remove it", entry.site
            )
    initialiser = cls.find("__init__")
    if not isinstance(initialiser, Function) or block.rest:
        return None
    if built := _build(dataset, {}):
        dataset.received, dataset.attributes = built
    elif dataset.own_classes:
        return Unknown(
            f"the constructor of {cls.name} either fails on these arguments or is too complex to read",
            initialiser.origin,
        )
    return None


def _methods(cls: Class) -> dict[str, Function]:
    return {str(name): entry.value for name, entry in cls.members.entries.items() if isinstance(entry.value, Function)}


def _copied_from(dataset: Dataset, overridden: dict[str, Function]) -> str | None:
    """People often add a dataset by copying the framework's file and changing the names."""
    for name in _COPIED_FROM[dataset.toolkit]:
        original = dataset.config.registry.packaged(dataset.toolkit, name)
        pairs = [(method, original.find(key) if original else None) for key, method in overridden.items()]
        if all(isinstance(stock, Function) and method.has_code_of(stock) for method, stock in pairs):
            return name
    return None


def _users_methods(dataset: Dataset) -> dict[str, Function]:
    """The methods of the user's classes, less loading code that is a copy of the framework's."""
    methods = {name: method for cls in reversed(dataset.own_classes) for name, method in _methods(cls).items()}
    loading = {name: method for name, method in methods.items() if name in _LOADING}
    original = _copied_from(dataset, loading) if loading else None
    if original is None:
        return methods
    if dataset.toolkit == "mmdet" and dataset.stock.loader in (None, "BaseDataset", "CustomDataset"):
        dataset.stock_name = original
    return _without(methods, loading)


def _without(methods: dict[str, Function], names: Container[str]) -> dict[str, Function]:
    return {name: method for name, method in methods.items() if name not in names}


def _writers(methods: dict[str, Function], attributes: frozenset[str]) -> list[Function]:
    return [method for method in methods.values() if method.changed_attributes() & attributes]


def _own_loading(dataset: Dataset, cls: Class) -> Unknown | None:
    """Code of the user's that can replace the mapping, and perhaps the names too."""
    methods = _users_methods(dataset)
    renames = _writers(methods, _NAME_STATE)
    culprits = [*(methods[name] for name in methods if name in _LOADING), *renames, *_writers(methods, _LABEL_STATE)]
    if culprits:
        loader = methods.get("load_annotations" if dataset.config.old else "load_data_list")
        helpers = [methods.get(name) for name in _CALLED_BY_LOADER]
        is_alone = not renames and all(culprit is loader or culprit in helpers for culprit in culprits)
        dataset.own_loader = loader if is_alone else None
        sets_names = bool(renames or methods.keys() & _NAMING)
        dataset.hides_names = sets_names or not dataset.own_declares() or dataset.meta("classes").written
        return Unknown(f"{cls.name} loads them with code of its own, which adapt cannot work out", culprits[0].origin)
    if dataset.stock_name is None:
        return Unknown(f"{cls.name} does not derive from one of the framework's dataset classes", cls.origin)
    return None


def _foreign_wrapper(dataset: Dataset) -> Unknown | None:
    for wrapper in dataset.wrappers:
        if (name := dataset.config.type_of(*wrapper)) not in WRAPPERS:
            entry = dataset.config.entry((*wrapper, "type"))
            return Unknown(
                f"the wrapper {name} is not one of the framework's, and may change them", entry.site if entry else None
            )
    return None


def _may_change_labels(transform: Class) -> bool:
    """A transform of the user's is harmless if its code never names a key that holds labels."""
    if any((type_name(part) or "").endswith("Annotations") for part in transform.lineage):
        return True
    methods = [method for part in transform.lineage if isinstance(part, Class) for method in _methods(part).values()]
    return any(not _LABEL_KEYS.isdisjoint(method.words()) for method in methods)


def _doubt_about_step(dataset: Dataset, address: Address) -> Unknown | None:
    config, stock = dataset.config, packages.table(dataset.toolkit, dataset.config.old).transforms
    written = config.get(*address, "type")
    name = type_name(written)
    if (name in stock or name in _FURTHER_TRANSFORMS) and name not in config.registry.registered:
        return None
    cls = config.registry.transform_class(dataset.toolkit, written)
    if cls and not _may_change_labels(cls) and _LABEL_KEYS.isdisjoint(strings_in(config.get(*address))):
        return None
    origin = getattr(cls or config.get(*address), "origin", None)
    return Unknown(
        f"the transform {name} may change them, and adapt cannot tell how", origin if isinstance(origin, Span) else None
    )


def _foreign_transform(dataset: Dataset) -> Unknown | None:
    for address in dataset.transforms():
        step = dataset.config.get(*address)
        if is_from_absent_base(step) and dataset.toolkit == "mmdet":
            continue  # unlike mmseg's, its stock pipelines have no switch that moves labels
        if step and not isinstance(step, Map):
            return unknown_part(step)
        if doubt := _doubt_about_step(dataset, address):
            return doubt
    return None
