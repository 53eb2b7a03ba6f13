"""`Config.fromfile`, on traced values: templates, `_base_` and `read_base()` (mmengine/config/config.py)."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ....core.adapter import Request
from ....core.interpreter.modelling import MAX_DEPTH, Function, Interpreter, Library, Module, Raised
from ....core.python.source import NodeSpan, PythonSource
from ....core.space import Unread
from ....core.values import Const, Entry, Map, Seq, Symbol, Unknown, Value, descend, traced
from ....core.workspace.location import Location, Problem, Refusal, display_path
from ....core.workspace.source import Source, Span, Splice, TextSpan
from ....core.yaml.plain import parse_data
from . import forks, packages, zoo, zoo_choice
from .configdict import AbsentBase, ConfigDict, ListOverride, config_dict, config_tree, inherit

BASE = "_base_"
_FILE_TEMPLATE = re.compile(r"\{\{\s*(fileDirname|fileBasename|fileBasenameNoExtension|fileExtname)\s*\}\}")
_VARIABLE_TEMPLATE = re.compile(r"""\{\{['"]?\s*\$(\w+)\s*:\s*(\S*?)\s*['"]?\}\}""")
_BASE_TEMPLATE = re.compile(r"\{\{\s*_base_\.([\w.]+)\s*\}\}")
_BASE_WORD = re.compile(r"\b_base_\b(?!/)")
_PLACEHOLDER = "<_base_>."


@dataclass
class Loaded:
    """A config with its bases merged in. `paths` lists the files, bases first."""

    tree: ConfigDict
    source: PythonSource | None
    lazy: bool = False
    paths: list[str] = field(default_factory=list[str])
    overrides: list[ListOverride] = field(default_factory=list[ListOverride])
    scopes: set[str] = field(default_factory=set[str])
    shareable: bool = True
    missing: list[Problem] = field(default_factory=list[Problem])
    notes: list[Unread] = field(default_factory=list[Unread])


def _templates(source: PythonSource) -> Iterator[Splice]:
    if "{{" not in source.text:
        return
    folder, name = os.path.split(source.path)
    stem, suffix = os.path.splitext(name)
    parts = {"fileDirname": folder, "fileBasename": name, "fileBasenameNoExtension": stem, "fileExtname": suffix}
    for match in _FILE_TEMPLATE.finditer(source.text):
        yield Splice(*match.span(), parts[match.group(1)].replace("\\", "/"))
    for match in _BASE_TEMPLATE.finditer(source.text):
        yield Splice(*match.span(), f'"{_PLACEHOLDER}{match.group(1)}"')
    for match in _VARIABLE_TEMPLATE.finditer(source.text):
        if match.group(1) in os.environ:
            yield Splice(*match.span(), os.environ[match.group(1)])
        elif match.group(2):  # the default stays where it is, so that a repair can change it
            yield from (Splice(match.start(), match.start(2), ""), Splice(match.end(2), match.end(), ""))
        else:
            raise Refusal(
                f"the config needs the environment variable {match.group(1)}; set it", source.locate(*match.span())
            )


def config_source(request: Request, path: str) -> PythonSource:
    """The source of a config file, ready for the interpreter."""
    source = PythonSource(path, request.files.read(path))
    source.substitutions = list(_templates(source))
    return source


def imports_libraries(source: PythonSource) -> bool:
    """Whether a file imports anything beyond the standard library."""
    return any(name.partition(".")[0] not in sys.stdlib_module_names for name in source.imports())


def _is_lazy(source: PythonSource) -> bool:
    if source.assignments(BASE):
        return False
    harmless = {"mmengine", "mmengine.config", "mmcv", *sys.stdlib_module_names}
    foreign = any(
        name not in harmless and name.partition(".")[0] not in sys.stdlib_module_names for name in source.imports()
    )
    return foreign or bool(source.imports_within("read_base"))


def _with_scope(value: Value, scope: str) -> None:
    """The outermost typed dicts of another package's config are built from that package's registry."""
    if isinstance(value, Map) and "type" in value.entries:
        current = value.get("_scope_")
        if current is None or (isinstance(current, Const) and current.value is None):
            value.entries["_scope_"] = Entry(Const(scope))
    elif isinstance(value, Map | Seq):
        for item in value.items if isinstance(value, Seq) else [entry.value for entry in value.entries.values()]:
            _with_scope(item, scope)


def _absent(problem: str | Problem, name: str, named_at: Span | None) -> Loaded:
    tree = ConfigDict()
    tree.rest = AbsentBase(f"it would come from {name}, which is not here", named_at)
    return Loaded(tree, None, missing=[Refusal(problem, named_at and named_at.locate()).problem])


def _recorded(config: zoo.ZooConfig, lack: str, named_at: Span) -> Loaded:
    message = (
        f"{lack}, so the class settings of {config.path} were taken from a table of {config.release}; "
        "if your copy differs, name the training environment with --python"
    )
    note = Unread(message, (named_at.locate(),), matters=False)
    # Which release is meant depends on the file that inherits from it.
    return Loaded(zoo.tree_of(config, named_at), None, paths=[str(config)], shareable=False, notes=[note])


def _base_names(path: str, listed: Value) -> Iterator[tuple[str, Span | None, Location]]:
    for item in listed.items if isinstance(listed, Seq) and not listed.lost else [listed]:
        span = item.origin if isinstance(item.origin, Span) else None
        where = span.locate() if span else Location(display_path(path))
        if not isinstance(item, Const) or not isinstance(item.value, str):
            reason = item.reason if isinstance(item, Unknown) else "it is not a path or a list of paths"
            raise Refusal(f"{BASE} cannot be read: {reason}", where)
        yield item.value, span, where


class ConfigLoader:
    """Reads a config file with all its bases."""

    def __init__(self, request: Request, machine: Interpreter) -> None:
        self._request, self._machine = request, machine
        self._chain: list[str] = []

    def use(self, path: str, text: str) -> None:
        """Read `path` as the script would have written it by now, and not as it is on disk."""
        self._request = replace(self._request, files=self._request.files.edited(path, text.encode(errors="replace")))

    def load(self, path: str, named_at: Span | None = None) -> Loaded:
        """The config at `path`. It is shared between targets, so its tree must be copied before it is changed."""
        path = os.path.abspath(os.path.expanduser(path))
        files, where = self._request.files, named_at.locate() if named_at else None
        real = files.real(path)
        if real in self._chain:
            cycle = " -> ".join(map(display_path, [*self._chain[self._chain.index(real) :], real]))
            raise Refusal(f"these configs inherit from each other: {cycle}", where)
        if len(self._chain) >= MAX_DEPTH:
            raise Refusal(f"the chain of _base_ configs is longer than the limit of {MAX_DEPTH}", where)
        if ("config", path) in files.memo:
            return files.memo["config", path]
        if named_at and not files.exists(real) and not os.path.exists(real):
            return self._in_place_of(path, named_at)
        self._chain.append(real)
        try:
            loaded = self._read(path)
        finally:
            self._chain.pop()
        loaded.paths.append(path)
        if loaded.shareable and self._chain:
            files.memo["config", path] = loaded
        return loaded

    def _in_place_of(self, path: str, named_at: Span) -> Loaded:
        """An installed or recorded config whose path ends in the same way, or else one of which nothing is known."""
        if found := packages.zoo_config_like(self._request, path, named_at.source.text):
            base = self.load(found[1], named_at)
            note = Unread(
                f"{display_path(path)} does not exist, so {found[0]} was read in its place", (named_at.locate(),), False
            )
            return replace(base, paths=list(base.paths), notes=[*base.notes, note])
        if recorded := zoo_choice.config_meant(self._request, path, [named_at.source, *self._children()]):
            base = _recorded(recorded, f"{display_path(path)} does not exist", named_at)
            if recorded.path.startswith("_base_/") and "default_scope" in base.tree.entries:
                # Each toolkit has such a file, and sets its own name in it.
                gap = AbsentBase(f"it would come from {display_path(path)}, which is not here", named_at)
                base.tree.entries["default_scope"] = Entry(gap)
            return base
        advice = "if it is one of the framework's own, name the training environment with --python"
        return _absent(
            Problem(f"the config {display_path(path)} does not exist; {advice}", path),
            display_path(path),
            named_at,
        )

    def _children(self) -> list[Source]:
        """The files that are being loaded, and the target that leads to them."""
        paths = [*self._chain, os.path.abspath(self._request.target)]
        return [self._request.files.text(path) for path in dict.fromkeys(paths) if not path.endswith(".ipynb")]

    def _read(self, path: str) -> Loaded:
        suffix = os.path.splitext(path)[1].lower()
        if suffix in (".json", ".yaml", ".yml"):
            return self._read_data(path, "json" if suffix == ".json" else "yaml")
        if suffix != ".py":
            self._request.files.read(path)
            raise Refusal("a config must be a .py, .json or .yaml file", Location(display_path(path)))
        source = config_source(self._request, path)
        return self._read_lazy(source) if _is_lazy(source) else self._read_plain(source)

    def _read_data(self, path: str, language: str) -> Loaded:
        source = self._request.files.text(path)
        data = traced(parse_data(source.text, language, path), TextSpan(source, 0, 0))
        if not isinstance(data, Map):
            problem = data.reason if isinstance(data, Unknown) else "it must hold a mapping"
            raise Refusal(f"this is not a config: {problem}", Location(display_path(path)))
        listed = data.entries.pop(BASE, None)
        loaded = self._bases(path, listed.value if listed else Seq([]))
        return self._finish(loaded, config_dict(data))

    def _base(self, path: str, name: str, span: Span | None) -> Loaded:
        """One entry of `_base_`: a path, or `package::path`."""
        scope, _, relative = name.rpartition("::")
        if not scope:
            return self.load(self._request.files.path(relative, os.path.dirname(path)), span)
        scope = forks.aliases(self._request).get(scope, scope)
        base = self._packaged(scope, relative, name, span)
        base = replace(base, tree=config_dict(base.tree), scopes=base.scopes | {scope})
        _with_scope(base.tree, scope)
        return base

    def _packaged(self, scope: str, relative: str, name: str, span: Span | None) -> Loaded:
        """`package::path`, which only the releases that are built on mmengine know."""
        try:
            path = packages.zoo_config(self._request, scope, relative)
        except Refusal as refusal:
            return self._from_table(scope, relative, span) or _absent(
                f"cannot find the base {name}: {refusal}", name, span
            )
        lacks_configs = not os.path.isfile(path) and not packages.has_configs(self._request, scope)
        return (self._from_table(scope, relative, span) if lacks_configs else None) or self.load(path, span)

    @staticmethod
    def _from_table(scope: str, relative: str, span: Span | None) -> Loaded | None:
        config = zoo.config_at(zoo.Release(scope, old=False), relative) if scope in packages.TOOLKITS else None
        return _recorded(config, f"the configs of {scope} are not here", span) if config and span else None

    def _bases(self, path: str, listed: Value) -> Loaded:
        merged = Loaded(ConfigDict(), None)
        owners: dict[object, str] = {}
        for name, span, where in _base_names(path, listed):
            base = self._base(path, name, span)
            if base.lazy:
                raise Refusal(
                    f"{name} is a read_base() config, which {BASE} cannot inherit from; use read_base() here", where
                )
            for key, entry in base.tree.entries.items():
                if key in owners and not isinstance(entry.value, Unknown):
                    raise Refusal(
                        f"two bases define {key!r}, which stops loading: {owners[key]} and {name}; keep it in one",
                        where,
                    )
                owners[key] = name
            merged.tree.entries.update(base.tree.entries)
            merged.tree.rest = merged.tree.rest or base.tree.rest
            self._absorb(merged, base)
        return merged

    @staticmethod
    def _absorb(loaded: Loaded, base: Loaded) -> None:
        loaded.paths += base.paths
        loaded.overrides += base.overrides
        loaded.scopes |= base.scopes
        loaded.missing += base.missing
        loaded.notes += base.notes
        loaded.shareable = loaded.shareable and base.shareable

    @staticmethod
    def _finish(loaded: Loaded, variables: Map) -> Loaded:
        variables.entries.pop("_deprecation_", None)
        tree = inherit(variables, loaded.tree, loaded.overrides)
        assert isinstance(tree, ConfigDict)
        loaded.tree = tree
        return loaded

    def _run(self, source: PythonSource, scope: Map, skip_base: bool = True) -> Map:
        """The file's variables. A config that would raise is malformed, so errors end the reading."""
        machine = self._machine
        try:
            with machine.strictly(skip_base), machine.unconditionally():
                machine.run(source, scope, "<config>", source.assignments(BASE) if skip_base else ())
        except Raised as error:
            raise Refusal(f"loading this config raises {error.kind}: {error.message}", error.span.locate()) from None

        scope.entries = {key: entry for key, entry in scope.entries.items() if not str(key).startswith("__")}
        return scope

    def _read_plain(self, source: PythonSource) -> Loaded:
        listed: Value = Seq([])
        if declaration := source.assigned_value(BASE):
            listed = self._machine.evaluate(declaration)
            if any(isinstance(item, Unknown) for item in (listed.items if isinstance(listed, Seq) else [listed])):
                listed = self._run(source, Map(), skip_base=False).get(BASE) or listed  # mmcv 1.x allows variables
        loaded = self._bases(source.path, listed)
        loaded.source, loaded.shareable = source, loaded.shareable and not imports_libraries(source)
        if len(_BASE_WORD.findall(source.code)) > len(source.assignments(BASE)):
            loaded.tree = config_dict(loaded.tree)  # the file may change it, and bases are shared
        scope = self._run(source, Map({BASE: Entry(loaded.tree)}))
        scope.entries = {
            key: entry
            for key, entry in scope.entries.items()
            if key != BASE and not isinstance(entry.value, Function | Module)
            if not (isinstance(entry.value, Symbol) and "()" not in entry.value.name)
        }

        def fill(leaf: Const) -> Value:
            if not (isinstance(leaf.value, str) and leaf.value.startswith(_PLACEHOLDER)):
                return leaf
            name = leaf.value.removeprefix(_PLACEHOLDER)
            found = descend(loaded.tree, tuple(name.split(".")))
            if found is None:
                raise Refusal(
                    f"no base defines {name}, so _base_.{name} cannot be filled in",
                    leaf.origin.locate() if isinstance(leaf.origin, Span) else None,
                )
            return config_tree(found)

        return self._finish(loaded, config_dict(scope, fill if source.substitutions else None))

    def _read_lazy(self, source: PythonSource) -> Loaded:
        loaded = Loaded(ConfigDict(), source, lazy=True, shareable=False)
        statements = [span.key for span in source.imports_within("read_base")]

        def base_module(name: str, span: NodeSpan) -> Value | None:
            if span.key not in statements:
                return None
            try:
                path = self._request.files.path(self._module_path(source, name))
            except Refusal as refusal:
                base = _absent(str(refusal), name, span)
            else:
                base = self.load(path, span)
            self._absorb(loaded, base)
            members = config_dict(base.tree)
            members.entries["__all__"] = Entry(traced(list(members.entries)))
            return Module(name, members, None)

        with self._machine.using(Library(intercept=base_module)):
            loaded.tree = config_dict(self._run(source, Map()))
        loaded.scopes |= {name.partition(".")[0] for name in source.imports()} & {
            *packages.TOOLKITS,
            *packages.OTHER_TOOLKITS,
        }
        return loaded

    def _module_path(self, source: PythonSource, name: str) -> str:
        parts = name.lstrip(".").split(".")
        if level := len(name) - len(name.lstrip(".")):
            return os.path.join(os.path.dirname(source.path), *[".."] * (level - 1), *parts) + ".py"
        roots = [*packages.folders(self._request, parts[0]), os.path.join(self._request.folder, parts[0])]
        paths = [os.path.join(root, *parts[1:]) + ".py" for root in roots]
        if len(roots) == 1 and not os.path.isdir(roots[0]):
            raise Refusal(f"{parts[0]} is not installed here; name the training environment with --python")
        return next((path for path in paths if os.path.isfile(path)), paths[0])
