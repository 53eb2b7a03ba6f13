"""The classes that training would find by name: the user's own, a checkout's, the installed ones, or the table's."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import partial
from itertools import product

from ....core.adapter import Request
from ....core.interpreter.modelling import (
    Call,
    Class,
    Instance,
    Interpreter,
    Library,
    Native,
    find_definition,
    models_in,
)
from ....core.values import Const, Entry, Map, Symbol, Unknown, UnknownValueError, Value, one_or_many, plain, traced
from ....core.workspace.location import Refusal
from . import forks, mmyolo, packages

RECEIVED = "<arguments>"
"""The attribute under which a dataset keeps what its constructors handed down to the framework's."""

_ROOTS = ("BaseSegDataset", "BaseCDDataset", "BaseDetDataset", "CustomDataset")
_ENGINE_ROOT = ("mmengine.dataset.BaseDataset", "mmengine.dataset.base_dataset.BaseDataset")
_FILE_FIRST = ("CustomDataset", "DOTADataset", "SARDataset")
"""The classes of mmdet 2.x and mmrotate 0.x that subclasses give `ann_file` and `pipeline` by position."""


def type_name(value: Value | None) -> str | None:
    """The name in a `type=`, whether it is written as a string, with a scope, or as the class itself."""
    name = value.value if isinstance(value, Const) else value.name if isinstance(value, Class | Symbol) else None
    return name.rpartition(".")[2] if isinstance(name, str) else None


def _receive(positional: tuple[str, ...], call: Call) -> Value:
    call.allow_any()
    instance = call.args[0]
    assert isinstance(instance, Instance)
    named = {name: Entry(value) for name, value in zip(positional, call.args[1:], strict=False)}
    received, has_unnamed = Map({**named, **call.kwargs}), len(call.args) - 1 > len(positional)
    received.rest = call.rest or (
        Unknown("the dataset's class passes it on by position, not by keyword", call.span) if has_unnamed else None
    )
    call.machine.put(instance.members, RECEIVED, Entry(received))
    instance.members.rest = Symbol("mmengine.BaseDataset()")
    return Const(None)


def _constructor(toolkit: str, name: str) -> Entry:
    """Stands in for the constructor of one of the framework's dataset classes."""
    positional = ("ann_file", "pipeline") if toolkit == "mmdet" and name in _FILE_FIRST else ()
    return Entry(Native(partial(_receive, positional), is_method=True))


class Registry:
    """What the framework's registries would hold. Its `library` models `register_module` and the dataset classes."""

    def __init__(self, request: Request, machine: Interpreter) -> None:
        self._request, self._machine = request, machine
        self.registered: dict[str, Class] = {}
        self.stock: dict[Class, str] = {}
        """The framework's own classes, even if the user has edited them, with their toolkit."""
        self._from_table: dict[tuple[str, str], Class] = {}
        self._mixin = Class(mmyolo.MIXIN, [], Map())
        self._engine_root = Class(
            "BaseDataset", [Symbol("mmengine.BaseDataset")], Map({"__init__": _constructor("mmengine", "")})
        )
        self.stock |= {self._mixin: "mmyolo", self._engine_root: "mmengine"}
        owners = ("mmengine", *packages.TOOLKITS, *packages.SERVED_AS)
        models = models_in(owners, {"register_module": self._register_module})
        self.library = Library(models=models, resolve=self._resolve)

    def _register_module(self, call: Call) -> Value:
        call.allow("name force module", 0)

        def register(inner: Call) -> Value:
            cls = inner.required(0)
            if isinstance(cls, Class):
                with suppress(UnknownValueError):
                    given = call.plain(0, "name") or cls.name
                    self.registered.update(dict.fromkeys([given] if isinstance(given, str) else given, cls))
            return cls

        target = call.optional(2, "module") or next((arg for arg in call.args if isinstance(arg, Class)), None)
        if isinstance(target, Class):
            self.registered[target.name] = target
            return call.invoke(Native(register), target)
        return Native(register)

    def import_modules(self, names: Value | None) -> list[Unknown]:
        """Follow `custom_imports`, and return what could not be followed."""
        try:
            listed = plain(names) if names else None
        except UnknownValueError as gap:
            return [gap.unknown]
        modules = [self._import(str(name), names) for name in one_or_many(listed or ())]
        return [module for module in modules if type(module) is Unknown]

    def _import(self, name: str, written: Value | None) -> Value:
        package, *parts = name.split(".")
        package = forks.aliases(self._request).get(package, package)
        origin = written.origin if written and not isinstance(written.origin, tuple) else None
        if package in packages.WITH_DATASETS:
            for folder in packages.folders(self._request, package):
                if parts[:1] == ["datasets"] and os.path.isfile(os.path.join(folder, *parts) + ".py"):
                    self._machine.import_path(os.path.join(folder, *parts), ".".join([package, *parts]), origin)
        return self._machine.import_module(name, origin)

    def _resolve(self, name: str) -> Value | None:
        """`mmseg.datasets.X`, as a script or a sibling module imports it."""
        package, *parts = name.split(".")
        if name in _ENGINE_ROOT:
            return self._engine_root
        if package == "mmyolo" and parts[-1:] == [mmyolo.MIXIN]:
            return self._mixin
        if package == "mmyolo" and parts[:1] == ["datasets"] and parts[-1] in mmyolo.DATASETS:
            return self.packaged("mmdet", mmyolo.DATASETS[parts[-1]])
        toolkit = packages.WITH_DATASETS.get(package)
        if toolkit is None or parts[:1] != ["datasets"] or len(parts) not in (2, 3):
            return None
        if parts[-1].endswith("Dataset") or packages.ships_dataset(package, parts[-1]):
            return self.packaged(toolkit, parts[-1])
        if len(parts) == 3 and parts[1] != "builder":
            for folder in packages.folders(self._request, package):
                base = os.path.join(folder, *parts[:2])
                if os.path.isfile(base + ".py"):
                    module = self._machine.import_path(base, name.rpartition(".")[0], None)
                    return module.members.get(parts[2]) if module else None
        return None

    def dataset_class(self, toolkit: str, written: Value | None) -> Class | None:
        name = type_name(written)
        if isinstance(written, Class) or name is None:
            return written if isinstance(written, Class) else None
        users_class = self.registered.get(name)
        return (
            users_class
            if users_class and users_class not in self.stock
            else self.packaged(toolkit, mmyolo.DATASETS.get(name, name))
        )

    def transform_class(self, toolkit: str, written: Value | None) -> Class | None:
        name = type_name(written) or ""
        if isinstance(written, Class) or name in self.registered:
            return written if isinstance(written, Class) else self.registered[name]
        places = product(packages.family(toolkit), ("datasets/transforms", "datasets/pipelines"))
        return next(filter(None, (self._from_source(package, part, name) for package, part in places)), None)

    def packaged(self, toolkit: str, name: str) -> Class | None:
        found = ((package, self._from_source(package, "datasets", name)) for package in packages.family(toolkit))
        package, cls = next((pair for pair in found if pair[1]), (toolkit, None))
        if cls is None:
            return self._table_class(toolkit, name)
        # Forks of mmdet have a DOTADataset of their own, which is not mmrotate's.
        if packages.ships_dataset(package, name) or name in _ROOTS:
            self.stock[cls] = toolkit
        if name in _ROOTS:
            cls.members.entries["__init__"] = _constructor(toolkit, name)
        return cls

    def _from_source(self, package: str, part: str, name: str) -> Class | None:
        for folder in packages.folders(self._request, package):
            with suppress(Refusal):
                if path := find_definition(self._request.files, os.path.join(folder, part), name):
                    base = path.removesuffix(".py")
                    module_name = f"{package}.{part.replace('/', '.')}.{os.path.basename(base)}"
                    module = self._machine.import_path(base, module_name, None)
                    if module and isinstance(cls := module.members.get(name), Class):
                        return cls
        return None

    def _table_class(self, toolkit: str, name: str) -> Class | None:
        """Has the names of both layouts, since a script imports it before its config shows which one is in use."""
        if (toolkit, name) in self._from_table:
            return self._from_table[toolkit, name]
        new, old = (packages.table(toolkit, layout).datasets.get(name) for layout in (False, True))
        if not (entry := new or old):
            return None
        members = Map({"__init__": _constructor(toolkit, name)})
        if new:
            metainfo = {"classes": new.classes and tuple(new.classes), "palette": new.palette}
            members.entries["METAINFO"] = Entry(traced({key: value for key, value in metainfo.items() if value}))
        if old:
            members.entries["CLASSES"] = Entry(traced(old.classes and tuple(old.classes)))
            members.entries["PALETTE"] = Entry(traced(old.palette))
        parent = self._table_class(toolkit, entry.lineage[0]) if entry.lineage else None
        cls = self._from_table[toolkit, name] = Class(name, [parent or Symbol("mmengine.BaseDataset")], members)
        self.stock[cls] = toolkit
        return cls
