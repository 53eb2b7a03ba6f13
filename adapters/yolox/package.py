"""The `yolox` package that training would import. People edit it, so its Exp, datasets and class lists are read."""

from __future__ import annotations

import glob
import os
from functools import cached_property

from ...core.adapter import Request
from ...core.interpreter.modelling import Call, Interpreter, find_definition
from ...core.python.source import PythonSource
from ...core.values import Const, Map, Symbol, Value, child
from ...core.workspace.source import Span
from . import stand_in

DATASETS = ("data", "datasets")
VOC_LIST, COCO_LIST = (os.path.join(*DATASETS, name) for name in ("voc_classes.py", "coco_classes.py"))
BASE_EXP = os.path.join("exp", "yolox_base.py")
NO_PACKAGE = "VOC_CLASSES is in the yolox package, which was not found; run this from your checkout, or pass --python"
_FOLDERS_READ = {"exp": ("exp",), "data": DATASETS}
_NEVER_READ = ("Dataset", "CacheDataset", "BaseExp")
"""Bases that leave labels alone."""
_LEVELS_UP = 5


def _is_package(request: Request, folder: str) -> bool:
    return any(request.files.exists(os.path.join(folder, name)) for name in (BASE_EXP, VOC_LIST, COCO_LIST))


def _checkout(request: Request) -> str | None:
    """The package in the working folder, around the target, or in a checkout directly below the working folder."""
    above = (os.path.join(os.path.abspath(request.target), *[os.pardir] * steps) for steps in range(1, _LEVELS_UP))
    near = [os.path.normpath(os.path.join(folder, "yolox")) for folder in (request.folder, *above)]
    below = sorted(glob.glob(os.path.join(glob.escape(request.folder), "*", "yolox")))
    installed = request.environment.package("yolox")
    return next((folder for folder in (*near, *([] if installed else below)) if _is_package(request, folder)), None)


def is_stand_in(origin: object) -> bool:
    """Whether a place is in the code that stands in for the package."""
    return isinstance(origin, Span) and origin.source.path == stand_in.PATH


def is_in_base(origin: object) -> bool:
    """Whether a place is in the Exp that all others inherit from."""
    return is_stand_in(origin) or (isinstance(origin, Span) and origin.source.path.endswith(BASE_EXP))


class Package:
    """The package's folder, if there is one, and the values of its names.

    `copy` is another one in the environment, which a script outside the checkout's root would import in its place.
    """

    def __init__(self, request: Request, machine: Interpreter) -> None:
        self._request, self._machine = request, machine
        checkout, installed = _checkout(request), request.environment.package("yolox")
        self.folder = checkout or installed
        is_copy = installed and checkout and not os.path.samefile(installed, checkout)
        self.copy = installed if is_copy else None

    def holds(self, path: str) -> bool:
        return self.folder is not None and path.startswith(os.path.join(self.folder, ""))

    @property
    def is_checkout(self) -> bool:
        """Whether its files are the user's to edit."""
        return self.folder is not None and not os.path.dirname(self.folder).endswith("-packages")

    @cached_property
    def _stand_ins(self) -> Map:
        scope = Map()
        scope.born = 0  # it outlives the branch that first asks for it
        with self._machine.unconditionally():
            self._machine.run(PythonSource(stand_in.PATH, stand_in.CODE.encode()), scope, "stand_in")
        return scope

    def _member(self, path: str, name: str) -> Value | None:
        """What one of the package's files calls `name`."""
        if not (self.folder and self._request.files.exists(path)):
            return None
        base = path.removesuffix(".py")
        module_name = os.path.relpath(base, os.path.dirname(self.folder)).replace(os.sep, ".")
        module = self._machine.import_path(base, module_name)
        return module and module.members.get(name)

    def class_list(self, name: str) -> Value | None:
        """The package's own VOC_CLASSES, COCO_CLASSES or the like."""
        return self._member(os.path.join(self.folder or "", *DATASETS, f"{name.lower()}.py"), name)

    def _defined(self, parts: list[str]) -> Value | None:
        *modules, name = parts
        if not self.folder or name in _NEVER_READ:
            return None
        if modules[:2] == ["exp", "default"] and modules[2:]:  # a checkout keeps these beside the package
            named = os.path.join(os.path.dirname(self.folder), "exps", *modules[1:]) + ".py"
            return self._member(named, name)
        folder = os.path.join(self.folder, *_FOLDERS_READ[modules[0]])
        named = os.path.join(self.folder, *modules) + ".py"
        if os.path.dirname(named) == folder and (found := self._member(named, name)):
            return found
        if name.isupper():
            return self.class_list(name)
        is_base = name == "Exp" and self._request.files.exists(os.path.join(self.folder, BASE_EXP))
        path = os.path.join(self.folder, BASE_EXP) if is_base else find_definition(self._request.files, folder, name)
        return self._member(path, name) if path else None

    def resolve(self, dotted: str) -> Value | None:
        """The class or class list that a dotted name stands for. None for what has a model, or does not matter."""
        top, *parts = dotted.split(".")
        is_read = top == "yolox" and len(parts) > 1 and parts[0] in _FOLDERS_READ
        if not is_read or not parts[-1][:1].isupper() or self._machine.model_for(dotted):
            return None
        return self._defined(parts) or self._stand_ins.get(parts[-1])

    def data_folder(self, call: Call) -> Value:
        """The model of `get_yolox_datadir`."""
        root = os.path.dirname(self.folder) if self.folder else self._request.folder
        return child(call.machine.library("os.environ"), "YOLOX_DATADIR") or Const(os.path.join(root, "datasets"))


def vendored(name: str) -> Value | None:
    """The package as a project imports it from a folder of its own, as in `third_party.yolox.exp`."""
    _, found, rest = name.partition(".yolox.")
    return Symbol(f"yolox.{rest}") if found and rest.partition(".")[0] in ("exp", "data", "core", "models") else None
