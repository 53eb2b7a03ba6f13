"""The user's edited checkout, and the config that its training script would end up with."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ...core.adapter import Request
from ...core.interpreter.modelling import Call, Interpreter, Library, Module, Raised, deep_copy
from ...core.interpreter.program import Program
from ...core.python.source import PythonSource
from ...core.space import Unread
from ...core.values import Map, Symbol, Unknown, traced
from ...core.workspace.location import Location, Refusal, display_path
from ...core.yaml.reader import is_yaml, read_mapping
from ..shared.yacs.config import YacsConfig
from ..shared.yacs.node import Merging, add_yacs, as_node, merge, merge_options, trailing_options
from .detection import benchmark_packages

_LAUNCHER = ("tools", "train_net.py")
_STOCK_DEFAULTS = {
    "MODEL": {"ROI_BOX_HEAD": {"NUM_CLASSES": 81}, "RETINANET": {"NUM_CLASSES": 81}},
    "DATASETS": {"TRAIN": (), "TEST": ()},
}


@dataclass
class BenchmarkConfig(YacsConfig):
    """A config, with the checkout of maskrcnn-benchmark that it runs in."""

    machine: Interpreter = field(kw_only=True)
    package: str | None = None
    validates: bool = True
    script: str | None = None

    def module_scope(self, path: str, scope: Map | None = None) -> Map:
        """One file of the checkout. Its imports from the package are not followed, but for the catalog."""
        scope = scope or Map()
        try:
            self.machine.run(PythonSource(path, self.machine.files.read(path)), scope, "checkout_module")
        except Raised as stop:
            scope.rest = Unknown(f"{display_path(path)} stops with {stop.kind}", stop.span)
        return scope


def _offer_catalog(config: BenchmarkConfig, package: str) -> None:
    """A catalog of the user's own often imports the checkout's, and adds to it."""
    module = Module(f"{os.path.basename(package)}.config.paths_catalog", Map(), None)

    def imported(name: str) -> Module | None:
        if name == module.name and not module.members.entries:
            with config.machine.unconditionally():
                config.module_scope(os.path.join(package, "config", "paths_catalog.py"), module.members)
        return module if name == module.name else None

    config.machine.add(Library(resolve=imported, stand_in=imported))


def _start(request: Request, script: str | None = None) -> tuple[Program, BenchmarkConfig, Merging]:
    packages = benchmark_packages(request)
    program = Program(
        request, [Library({"yacs", "apex", "maskrcnn_benchmark", *map(os.path.basename, packages)})], script
    )
    merging = add_yacs(program.machine, lambda path: read_mapping(request.files, os.path.normpath(path)))
    config = BenchmarkConfig(Map(), set(), machine=program.machine, package=next(iter(packages), None))
    if config.package:
        _offer_catalog(config, config.package)
    tree = (
        config.module_scope(os.path.join(config.package, "config", "defaults.py")).get("_C") if config.package else None
    )
    if not isinstance(tree, Map):
        tree, config.may_be_extended = as_node(traced(_STOCK_DEFAULTS)), True
        message = "the checkout's config/defaults.py could not be read, so the original project's defaults were assumed"
        config.unread.append(Unread(message + "; run adapt from the checkout's root"))
    defaults = deep_copy(tree)
    assert isinstance(tree, Map) and isinstance(defaults, Map)
    config.tree, config.defaults, config.rejected = tree, defaults, merging.rejected
    config.replaced = merging.replaced
    config.validates = "--skip-test" not in request.args
    return program, config, merging


def _run_script(request: Request, program: Program, config: BenchmarkConfig, merging: Merging) -> str | None:
    """Returns the YAML file that the command line names, if it does."""
    machine, live, package = program.machine, config.tree, os.path.basename(config.package or "maskrcnn_benchmark")

    def build(call: Call) -> Symbol:
        if config.used_at is None and isinstance(tree := deep_copy(call.required(0, "cfg")), Map):
            config.tree, config.used_at, config.merges = tree, call.span, list(merging.files)
            config.live = live
        return Symbol(f"{package}.model()", call.span)

    shared_config = dict.fromkeys((f"{package}.config.cfg", f"{package}.config.defaults._C"), live)
    machine.add(Library(models={f"{package}.*.build_detection_model": build}, resolve=shared_config.get))
    program.run(request.args)
    config.script = program.path
    config.merges = config.merges or merging.files
    if not config.merges and config.used_at is None:
        raise Refusal(
            "this script never calls merge_from_file; check the YAML file itself",
            Location(display_path(request.target)),
        )
    config.unread += program.remarks(config.used_at is not None)
    config.own_paths = program.own_paths - {merge.path for merge in config.merges}
    return next((merge.path for merge in config.merges if merge.from_arguments), None)


def _launched(request: Request, package: str | None) -> BenchmarkConfig | None:
    """The target as the checkout's own training script leaves it, if that script can be followed."""
    script, target = os.path.join(os.path.dirname(package or ""), *_LAUNCHER), os.path.abspath(request.target)
    if not package or not os.path.isfile(script):
        return None
    launch = replace(request, target=script, args=("--config-file", target, *request.args))
    with suppress(Refusal):  # reading the target on its own reports what is wrong with it
        program, config, merging = _start(request, script)
        path = _run_script(launch, program, config, merging)
        if config.used_at and path and os.path.normpath(path) == target:
            config.own_paths = set()
            return config
    return None


def read_target(request: Request) -> BenchmarkConfig:
    """The config of a target, merged over the checkout's defaults."""
    program, config, merging = _start(request)
    if not is_yaml(request.target):
        path = _run_script(request, program, config, merging)
    elif launched := _launched(request, config.package):
        path, config = request.target, launched
    else:
        path = request.target
        merge(program.machine, config.tree, read_mapping(request.files, os.path.abspath(path)))
        merge_options(program.machine, config.tree, trailing_options(request.args))
    if path:  # a script that is given its config is a launcher, which every config shares
        config.merges, config.used_at = [], None
        config.document = read_mapping(request.files, os.path.abspath(path))
        config.own_paths.add(os.path.abspath(path))
    return config
