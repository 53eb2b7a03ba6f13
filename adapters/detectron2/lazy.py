"""LazyConfig: Python files that build OmegaConf nodes, and inherit by relative imports."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable

from ...core.interpreter.modelling import (
    MAX_DEPTH,
    Call,
    Interpreter,
    Library,
    Model,
    Module,
    Native,
    Raised,
    allowing,
    allowing_any,
    deep_copy,
    members_of,
    path_argument,
)
from ...core.python.source import NodeSpan, PythonSource
from ...core.values import Const, Entry, Map, Origin, Outside, Unknown, Value, plain, walk
from ...core.workspace.location import Problem, Refusal, display_path
from ...core.yaml.reader import is_yaml, read_mapping
from ..shared.omegaconf import DictConfig, as_config, keys_of, override_value, update
from .package import ZOO, YamlLoader, from_table


def _lazy_call(call: Call) -> Value:
    target = call.required(0, "target")

    def build(later: Call) -> Value:
        node = Map({**later.kwargs, "_target_": Entry(target)}, later.span)
        node.rest = later.rest
        return as_config(node)

    return Native(allowing_any(build))


def apply_overrides(tree: Map, words: Iterable[tuple[str, Origin]]) -> None:
    """Apply the command line's `key=value` words to a LazyConfig."""
    for word, origin in words:
        key, is_override, text = word.partition("=")
        if is_override and keys_of(key) and not key.startswith("-"):
            update(tree, keys_of(key.lstrip("+")), Entry(override_value(text, origin)))


class LazyLoader:
    """Reads LazyConfig files. Its `library` models the calls that load them, and their relative imports."""

    def __init__(self, machine: Interpreter, yaml: YamlLoader, loaded: Callable[[Call, str, Map], None]) -> None:
        self.machine, self._yaml, self._loaded = machine, yaml, loaded
        self.sources: dict[str, PythonSource] = {}
        self._open: list[str] = []
        models: dict[str, Model] = {
            "detectron2.*.LazyCall": _lazy_call,
            "detectron2.*.LazyConfig.load": lambda call: self._load_call(call, path_argument(call, 0, "filename")),
            "detectron2.*.LazyConfig.load_rel": self._load_relative,
            "detectron2.*.LazyConfig.apply_overrides": self._apply_overrides,
            **dict.fromkeys(
                ("omegaconf.*.OmegaConf.create", "omegaconf.*.DictConfig"),
                allowing("flags", lambda call: as_config(call.optional(0, "content") or Map(None, call.span))),
            ),
        }
        self.library = Library(models=models, intercept=self._import)

    def scope_of(self, path: str) -> Map:
        """Each use of a file gets fresh values."""
        path = self._yaml.found(os.path.normpath(path))
        if path.startswith(ZOO):
            scope = as_config(from_table(path))
            for _, node in walk(scope):
                if isinstance(node, Map):
                    node.rest = Unknown("detectron2 is not installed, so only this config's class settings are known")
        elif is_yaml(path):
            scope = as_config(deep_copy(read_mapping(self.machine.files, path)))
        else:
            scope = self._run(path)
        assert isinstance(scope, Map)
        return scope

    def _run(self, path: str) -> Map:
        if path in self._open or len(self._open) > MAX_DEPTH:
            raise Refusal(f"the configs import each other: {' -> '.join(map(display_path, [*self._open, path][-8:]))}")
        source, scope = self.sources.setdefault(path, PythonSource(path, self.machine.files.read(path))), Map()
        self._open.append(path)
        try:
            self.machine.run(source, scope, "detectron2_config")
        except Raised as stop:
            scope.rest = Unknown(f"the config stops with {stop.kind}", stop.span)
        finally:
            self._open.pop()
        return scope

    def load(self, path: str) -> DictConfig:
        scope = self.scope_of(path)
        kept = {k: e for k, e in scope.entries.items() if isinstance(e.value, Map | Unknown) and str(k)[0] != "_"}
        tree = DictConfig({key: Entry(as_config(entry.value), entry.site) for key, entry in kept.items()})
        tree.rest = scope.rest
        return tree

    def _import(self, name: str, span: NodeSpan) -> Value | None:
        if not name.startswith(".") or span.source.path not in self._open:
            return None
        dots = len(name) - len(name.lstrip("."))
        path = os.path.normpath(os.path.join(span.source.path, *[os.pardir] * dots, *name[dots:].split("."))) + ".py"
        path = self.machine.path(path)
        if not os.path.exists(self._yaml.found(path)) and not self._yaml.found(path).startswith(ZOO):
            raise Refusal(Problem(f"the base config {display_path(path)} does not exist", path), span.locate())
        scope = self.scope_of(path)
        for key, entry in scope.entries.items():
            is_plain_dict = type(entry.value) is Map
            scope.entries[key] = Entry(as_config(entry.value) if is_plain_dict else entry.value)
        return Module(name, scope, None)

    def _load_call(self, call: Call, path: str) -> Value:
        if not plain(call.required(0, "filename")):
            raise Refusal(
                "the script needs a config: add -- --config-file FILE, or check that file itself", call.span.locate()
            )
        tree, key = self.load(path), call.plain(1, "keys")
        if key is not None:
            return tree.get(key) or Unknown("several keys at once are not followed", call.span)
        if not self._open:
            self._loaded(call, path, tree)
        return tree

    def _load_relative(self, call: Call) -> Value:
        return self._load_call(call, os.path.join(os.path.dirname(call.span.source.path), call.plain(0, "filename")))

    def _apply_overrides(self, call: Call) -> Value:
        tree, given = call.required(0, "cfg"), call.required(1, "overrides")
        if isinstance(tree, Map) and not (isinstance(given, Const) and given.value is None):
            words = members_of(call.frame, given)
            outside = Outside("the command line")
            apply_overrides(
                tree, ((str(plain(w)), outside if isinstance(w.origin, Outside) else w.origin) for w in words)
            )
        return tree
