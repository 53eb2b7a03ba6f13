"""Import statements. The user's own modules are read; libraries are known only by name."""

from __future__ import annotations

import ast
import glob
import os
import re
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from ...python.source import NodeSpan, PythonSource
from ...values import Const, Entry, Map, MaybeAbsent, Seq, Symbol, Unknown, UnknownValueError, Value, plain
from ...workspace.environment import Environment
from ...workspace.files import Files
from ...workspace.location import Refusal
from ...workspace.source import Span
from .attributes import find_attribute
from .heap import mutable_among
from .objects import Frame, Module, Raised

if TYPE_CHECKING:
    from .interpreter import Interpreter

MAX_DEPTH = 64
COMMON_LIBRARIES = frozenset(
    {"numpy", "torch", "torchvision", "cv2", "PIL", "matplotlib", "pandas", "scipy", "sklearn", "skimage", "yaml"}
    | {"tqdm", "wandb", "mlflow", "IPython", "google", "pycocotools", "albumentations", "rich", "loguru"}
    | {"fire", "typer", "click", "absl", "hydra", "roboflow", "classadapt"}
)


class Importer:
    """Finds and reads the user's modules. A Library's packages are never read, even from a checkout under a root.

    A module that is found nowhere may be the user's, so what is passed to it becomes unknown.
    """

    def __init__(self, machine: Interpreter, environment: Environment | None) -> None:
        self._machine, self._environment = machine, environment
        self._depth = 0

    def _is_library(self, top: str) -> bool:
        return any(top in library.packages for library in self._machine.libraries)

    def _intercepted(self, name: str, span: NodeSpan) -> Value | None:
        found = (library.intercept(name, span) for library in self._machine.libraries if library.intercept)
        return next(filter(None, found), None)

    def _stand_in(self, name: str) -> Value | None:
        found = (library.stand_in(name) for library in self._machine.libraries if library.stand_in)
        return next(filter(None, found), None)

    def run(self, frame: Frame, node: ast.Import | ast.ImportFrom) -> None:
        machine, span = frame.machine, frame.span(node)
        if isinstance(node, ast.Import):
            for alias in node.names:
                module, top = self.load(alias.name, span), alias.name.partition(".")[0]
                frame.bind(alias.asname or top, Entry(module if alias.asname else self.load(top, span)))
            return
        name = "." * node.level + (node.module or "")
        module = self._intercepted(name, span) or self._load_from(frame, node, span)
        for alias in node.names:
            if alias.name == "*":
                self._import_all(frame, module)
            else:
                member = find_attribute(frame, module, alias.name, span)
                missing = f"cannot import {alias.name} from {name}"
                frame.bind(alias.asname or alias.name, Entry(member or machine.fail("ImportError", missing, span)))

    def _load_from(self, frame: Frame, node: ast.ImportFrom, span: NodeSpan) -> Value:
        if not node.level:
            return self.load(node.module or "", span)
        folder = os.path.abspath(frame.source.path)
        for _ in range(node.level):
            folder = os.path.dirname(folder)
        package = str(plain(list(frame.chain())[-1].scope.entries["__name__"].value)).split(".")
        package = package[: len(package) - node.level + frame.source.path.endswith("__init__.py")]
        name = ".".join([*package, *([node.module] if node.module else [])])
        if self._is_library(name.partition(".")[0]):
            return Symbol(name, span)
        base = os.path.join(folder, *(node.module or "").split("."))
        return self.load_path(base, name, span) or self._missing(name, span)

    def _import_all(self, frame: Frame, module: Value) -> None:
        hidden = module.members.rest if isinstance(module, Module) else module
        if isinstance(hidden, Unknown) and not isinstance(hidden, Symbol | MaybeAbsent):
            _may_rebind_all(frame, hidden)
        if not isinstance(module, Module):
            frame.machine.heap.touch(frame.scope)
            frame.scope.rest = module if isinstance(module, Unknown) else frame.scope.rest
            return
        try:
            listed = module.members.entries.get("__all__")
            public: set[object] | None = set(plain(listed.value)) if listed else None
        except (UnknownValueError, TypeError):
            public = None
        for name in sorted((public or set()) - module.members.entries.keys(), key=str):  # a package lists its modules
            if submodule := self.submodule(module, str(name), None):
                frame.bind(str(name), Entry(submodule))
        for name, entry in list(module.members.entries.items()):
            if name in public if public is not None else not str(name).startswith("_"):
                frame.bind(str(name), entry)
        frame.scope.rest = frame.scope.rest or module.members.rest

    def load(self, name: str, span: Span | None) -> Value:
        machine, (top, *parts) = self._machine, name.split(".")
        if stand_in := self._stand_in(name):
            return stand_in
        if top in sys.stdlib_module_names or self._is_library(top) or top in COMMON_LIBRARIES:
            machine.doubts += top not in sys.stdlib_module_names
            return Symbol(name, span)
        for root in machine.roots:
            if not _module_exists(machine.files, os.path.join(root, top, *parts)):
                continue
            module = self.load_path(os.path.join(root, top), top, span)
            for part in parts:
                module = module and self.submodule(module, part, span)
            if module:
                return module
        machine.doubts += 1
        return self._missing(name, span)

    def _missing(self, name: str, span: Span | None) -> Unknown:
        top = name.partition(".")[0]
        self._machine.missing_modules.add(top)
        if self._is_library(top) or (self._environment and self._environment.package(top)):
            return Symbol(name, span)
        return Unknown(f"the module {name} was not found", span)

    def submodule(self, package: Module, name: str, span: Span | None) -> Module | None:
        if package.folder is None:
            return None
        return self.load_path(os.path.join(package.folder, name), f"{package.name}.{name}", span)

    def load_path(self, base: str, name: str, span: Span | None) -> Module | None:
        """The module at `base`.py, or the package in the folder `base`."""
        machine, base = self._machine, os.path.normpath(base)
        if base in machine.modules or not _module_exists(machine.files, base):
            return machine.modules.get(base)
        initialiser = os.path.join(base, "__init__.py")
        is_file = machine.files.exists(base + ".py") and not os.path.isfile(initialiser)
        module = machine.modules[base] = Module(name, Map(), None if is_file else base)
        module.members.born = 0  # it outlives the branch that imports it
        if is_file and [base + ".py"] == machine.argv[:1]:
            module.members.rest = Unknown("it comes from the script itself, imported a second time", span)
        elif is_file or os.path.isfile(initialiser):
            self._read(module, base + ".py" if is_file else initialiser, span)
        return module

    def _read(self, module: Module, path: str, span: Span | None) -> None:
        if self._depth >= MAX_DEPTH:
            raise Refusal(f"imports are nested deeper than the limit of {MAX_DEPTH}", span.locate() if span else None)
        machine = self._machine
        self._depth += 1
        try:
            source = _module_source(machine.files, path)
            machine.sources.append(source)
            machine.heap.importing(module.members, lambda: machine.run(source, module.members, module.name))
        except Raised as stop:
            module.members.rest = Unknown(f"its module stops with {stop.kind}", stop.span)
        except Refusal as refusal:
            module.members.rest = Unknown(f"its module cannot be read ({refusal})", span)
        finally:
            self._depth -= 1


def _may_rebind_all(frame: Frame, gap: Unknown) -> None:
    """A module that is not read may have a setting of the same name as any of ours. It leaves code alone."""
    for name, entry in list(frame.scope.entries.items()):
        if isinstance(entry.value, Const | Seq | Map) and not str(name).startswith("_"):
            frame.bind(str(name), Entry(Unknown(gap.reason, gap.origin, mutable_among([entry.value]))))


def _module_source(files: Files, path: str) -> PythonSource:
    """Shared between the targets of one call, which import the same modules."""
    if ("module", path) not in files.memo:
        files.memo["module", path] = source = PythonSource(path, files.read(path))
        source.allow_dialects()
    return files.memo["module", path]


def _module_exists(files: Files, base: str) -> bool:
    return files.exists(base + ".py") or os.path.isdir(base)


def find_definition(files: Files, folder: str, name: str) -> str | None:
    """The module directly in `folder` that defines the class `name`, found without parsing them all."""
    if ("classes", folder) not in files.memo:
        index: dict[str, str] = {}
        for path in sorted(glob.glob(os.path.join(glob.escape(folder), "[!_]*.py"))):
            with suppress(Refusal):
                for found in re.findall(rb"^class\s+(\w+)", files.read(path), re.MULTILINE):
                    index.setdefault(found.decode(), path)
        files.memo["classes", folder] = index
    return files.memo["classes", folder].get(name)
