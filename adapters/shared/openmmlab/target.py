"""From a target, which is a config or a program that loads one, to the config that training would use."""

from __future__ import annotations

import os
from dataclasses import dataclass
from itertools import filterfalse

from ....core.adapter import Request
from ....core.interpreter.modelling import (
    Call,
    Interpreter,
    Library,
    Model,
    Raised,
    allowing_any,
    entries_of,
    models_in,
    path_argument,
    read_source,
    written_text,
)
from ....core.interpreter.program import gaps_of, import_roots
from ....core.python.notebook import Notebook, read_program
from ....core.python.source import NodeSpan, PythonSource
from ....core.space import Unread, unread
from ....core.values import Const, Entry, Map, Outside, Seq, Symbol, Unknown, UnknownValueError, Value, plain
from ....core.workspace.location import Location, Refusal, display_path
from . import forks, options, packages
from .config import Config, Handle
from .configdict import ConfigDict, DumpedConfigs, config_dict, config_tree, with_options
from .loader import BASE, ConfigLoader, Loaded, config_source, imports_libraries
from .registry import Registry

_TRAINS = ("Runner.from_cfg", "FlexibleRunner.from_cfg", "RUNNERS.build")
_TRAINS_OLD = ("train_detector", "train_segmentor")
_BUILDS_MODEL = ("build_detector", "build_segmentor")


@dataclass
class _Opened:
    """One call of `Config.fromfile`."""

    loaded: Loaded
    tree: ConfigDict
    call: NodeSpan
    from_arguments: bool


def _config_dict(call: Call) -> Value:
    return config_tree(Map(entries_of(call, 0), call.span))


def _list_from_file(call: Call) -> Value:
    source = read_source(call, path_argument(call, 0, "filename"))
    return Seq([Const(line.text, line) for line in source.lines()], "list", call.span)


def _dict_action(call: Call) -> Value:
    pairs = [word for use in call.args for word in (plain(use) if isinstance(use, Seq) else [plain(use)])]
    return Map(options.parse_options(map(str, pairs)))


class _TargetReader:
    def __init__(self, request: Request) -> None:
        self.request = request
        roots = import_roots(request, request.target)
        self.machine = Interpreter(request.files, (), roots, request.environment)
        self.machine.argv = [request.target, *request.args]
        self.registry = Registry(request, self.machine)
        self.loader = ConfigLoader(request, self.machine)
        self.opened: list[_Opened] = []
        self.trained: list[tuple[Map, Value, NodeSpan]] = []
        self.built_model: tuple[Value, NodeSpan] | None = None
        self.unloadable: Refusal | None = None
        self.stop: Raised | None = None
        models: dict[str, Model] = {
            "Config.fromfile": self._fromfile,
            "Config": allowing_any(_config_dict),
            "ConfigDict": allowing_any(_config_dict),
            "DictAction": allowing_any(_dict_action),
            "list_from_file": _list_from_file,
            **dict.fromkeys(_TRAINS, lambda call: self._train(call, 0)),
            **dict.fromkeys(_TRAINS_OLD, lambda call: self._train(call, 2)),
            **dict.fromkeys(_BUILDS_MODEL, self._build_model),
        }
        self.aliases = forks.aliases(request)
        configs = Library(packages.LIBRARIES, models_in(("mmengine", "mmcv", *packages.WITH_DATASETS), models))
        self.machine.add(self.registry.library, configs, Library(stand_in=self._original_module))

    def _original_module(self, name: str) -> Value | None:
        """A module of a renamed copy stands for the same module of its original."""
        package, dot, rest = name.partition(".")
        return Symbol(self.aliases[package] + dot + rest) if package in self.aliases else None

    def _fromfile(self, call: Call) -> Value:
        """A config that cannot be loaded matters only if no other is trained."""
        try:
            call.allow("import_custom_modules lazy_import format_python_code")
            path = path_argument(call, 0, "filename")
            if isinstance(dumped := self.machine.state(DumpedConfigs).get(os.path.normpath(path)), Map):
                return config_dict(dumped)
            if (text := written_text(call, path)) is not None:
                self.loader.use(path, text)
            loaded = self.loader.load(path, call.span)
        except (UnknownValueError, Refusal) as error:
            if isinstance(error, UnknownValueError):
                error = Refusal(f"cannot tell which config is loaded: {error.unknown.reason}", call.span.locate())
            self.unloadable = self.unloadable or error
            return Unknown(str(error), call.span)
        tree = config_dict(loaded.tree)
        tree.origin = call.span
        self.registry.import_modules(_custom_imports(tree))
        from_arguments = isinstance(call.required(0, "filename").origin, Outside)
        self.opened.append(_Opened(loaded, tree, call.span, from_arguments))
        return tree

    def _build_model(self, call: Call) -> Value:
        call.allow("train_cfg test_cfg", 1)
        self.built_model = (config_tree(call.required(0, "cfg")), call.span)
        return Symbol("mmcv.Model()", call.span)

    def _train(self, call: Call, position: int) -> Value:
        given = call.required(position, "cfg")
        call.allow("model dataset cfg distributed validate timestamp meta", 0)
        call.machine.mark_training()
        if isinstance(given, Map):
            snapshot, used_at = config_dict(given), call.span
            if position and self.built_model:  # the old API builds the model first, so later changes miss it
                snapshot.entries["model"], used_at = Entry(self.built_model[0]), self.built_model[1]
            self.trained.append((snapshot, given, used_at))
        elif isinstance(given, Unknown):
            problem = f"cannot tell which config is trained: {given.reason}"
            self.unloadable = self.unloadable or Refusal(problem, call.span.locate())
            self.opened.clear()
        return Symbol("mmengine.Runner()", call.span)

    def _config(self, tree: Map, loaded: Loaded, user_paths: set[str]) -> Config:
        config = Config(tree, user_paths, self.machine, self.registry, loaded.paths, loaded.source, None, loaded.lazy)
        config.overrides, config.scopes = loaded.overrides, loaded.scopes
        config.missing, config.unread = loaded.missing, list(loaded.notes)
        missing = self.registry.import_modules(_custom_imports(tree))
        config.unread += [unread("a module in custom_imports", gap, matters=False) for gap in missing]
        config.unread += gaps_of(self.machine)
        return config

    def read_config(self) -> Config:
        self.machine.add(Library(resolve=_launcher_arguments))
        loaded = self.loader.load(self.request.target)
        given = options.parse_options(options.pairs_in(self.request.args))
        return self._config(with_options(loaded.tree, given) if given else loaded.tree, loaded, {loaded.paths[-1]})

    def _is_config_itself(self, source: PythonSource, scope: Map) -> bool:
        """Whether the file is a config that borrows from another, and no program."""
        model = scope.get("model")
        return isinstance(model, Map) and "type" in model.entries and not isinstance(source, Notebook)

    def _in_library(self, path: str) -> bool:
        names = (*packages.WITH_DATASETS, *self.aliases)
        return any(f"{os.sep}{name}{os.sep}datasets{os.sep}" in path for name in names)

    def _script_config(self, source: PythonSource, scope: Map) -> Config:
        tree, given, used_at = self.trained[0] if self.trained else (self.opened[-1].tree, self.opened[-1].tree, None)
        opened = next((opened for opened in self.opened if opened.tree.origin is given.origin), None)
        if opened and opened.from_arguments and opened.loaded.paths:
            # A launcher such as tools/train.py, which every config shares.
            return self._config(tree, opened.loaded, {opened.loaded.paths[-1]})
        own_paths = {source.path, *filterfalse(self._in_library, (module.path for module in self.machine.sources))}
        config = self._config(tree, opened.loaded if opened else Loaded(ConfigDict(), None), own_paths)
        config.source, config.lazy = None, False
        if opened and given.variable:
            config.handle = Handle(given.variable, opened.call, used_at, scope)
        return config

    def read_script(self, source: PythonSource) -> Config | None:
        """The config that a program trains, or None if it is no program that loads one."""
        scope = Map()
        try:
            self.machine.run_program(source, scope, self.request.function)
        except Raised as stop:
            self.stop = stop
        if not self.trained and self._is_config_itself(source, scope):
            return None
        if self.trained or self.opened:
            return self._with_notes(self._script_config(source, scope), source)
        if self.unloadable:
            raise self.unloadable
        return None

    def _with_notes(self, config: Config, source: PythonSource) -> Config:
        config.is_from_script = True
        imported = {name.partition(".")[0] for name in source.imports()}
        originals = {self.aliases.get(name, name) for name in imported}
        config.scopes = config.scopes | originals & packages.WITH_DATASETS.keys()
        if self.stop and not self.trained:
            config.unread.append(
                Unread("the script stops with an error at this line, before it trains", (self.stop.span.locate(),))
            )
        others = {used_at.locate(): None for _, _, used_at in self.trained[1:]}
        if self.trained[1:]:
            config.unread.append(
                Unread("the script trains more than once; only the first run was checked", tuple(others))
            )
        if isinstance(source, Notebook) and source.skipped:
            config.unread.append(
                Unread("some cells are not valid Python, and were skipped", tuple(source.skipped), False)
            )
        return config


def _launcher_arguments(name: str) -> Value | None:
    """A config is loaded by a launcher, which may be given its words in any order, and more of them."""
    return Unknown("it comes from the training command's arguments") if name == "sys.argv" else None


def _custom_imports(tree: Map) -> Value | None:
    block = tree.get("custom_imports")
    return block.get("imports") if isinstance(block, Map) else None


def _read(request: Request) -> Config:
    path = os.path.abspath(request.target)
    is_notebook = path.lower().endswith(".ipynb")
    if is_notebook or path.endswith(".py"):
        source = read_program(request.files, path) if is_notebook else config_source(request, path)
        source.allow_dialects()
        inherits = not is_notebook and (source.assignments(BASE) or source.imports_within("read_base"))
        if is_notebook or (not inherits and imports_libraries(source)):
            if config := _TargetReader(request).read_script(source):
                return config
            if isinstance(source, Notebook) and source.skipped:
                raise Refusal("this cell is not valid Python, and no other cell trains; correct it", source.skipped[0])
            if is_notebook:
                raise Refusal(
                    "this notebook never calls Config.fromfile; check the config file itself",
                    Location(display_path(path)),
                )
    return _TargetReader(request).read_config()


def read_target(request: Request) -> Config:
    """The last target is remembered, since detection and both adapters ask for the same one in turn."""
    key, memo = (request.target, request.args), request.files.memo
    if memo.get("openmmlab target", (None,))[0] != key:
        memo["openmmlab target"] = (key, _read(request))
    return memo["openmmlab target"][1]
