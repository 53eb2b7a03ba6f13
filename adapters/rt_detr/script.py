"""A training script, followed to the config that it hands to the solver."""

from __future__ import annotations

import os
from dataclasses import replace

from ...core.adapter import Request
from ...core.interpreter.modelling import Call, Instance, Library, Native, deep_copy, models_in, path_argument
from ...core.interpreter.program import Program, program_source
from ...core.space import Unread, unread
from ...core.values import Const, Entry, Map, Symbol, Unknown, UnknownValueError, Value
from .config import Config, load, updates_of


class _Run:
    """Models of the checkout's `YAMLConfig`, `parse_cli` and solver."""

    def __init__(self) -> None:
        self.loaded: dict[Value, Config] = {}
        self.solved: Config | None = None
        self.gap: Unknown | None = None

    def yaml_config(self, call: Call) -> Value:
        call.allow_any()
        updates = Map({name: entry for name, entry in call.kwargs.items() if name != "cfg_path"})
        updates.rest = call.rest
        try:
            config = load(call.machine.files, os.path.normpath(path_argument(call, 0, "cfg_path")), updates)
        except UnknownValueError as gap:
            self.gap = gap.unknown
            raise
        made = Instance(None, Map({"yaml_cfg": Entry(config.tree)}), call.span)
        made.members.rest = Symbol("src.YAMLConfig()", call.span)
        self.loaded[made] = config
        return made

    def solver(self, call: Call) -> Value:
        config = self.loaded.get(call.required(0, "cfg"))
        if config and self.solved is None and isinstance(tree := deep_copy(config.tree), Map):
            self.solved = replace(config, tree=tree)
            call.machine.mark_training()
        return Symbol("src.DetSolver()", call.span)

    def resolve(self, name: str) -> Value | None:
        is_table = name.endswith(".TASKS")
        return Map({task: Entry(Native(self.solver)) for task in ("detection", "classification")}) if is_table else None


def _parse_cli(call: Call) -> Value:
    given = call.required(0, "nargs")
    return Map() if isinstance(given, Const) and not given.value else updates_of(call.plain(0, "nargs"))


def read_script(request: Request) -> Config:
    """The config that a script trains with. It has no `path` if the script does not tell which."""
    imported = program_source(request, request.target).imports(with_members=True)
    packages = {"src", *(name.partition(".")[0] for name in imported if name.endswith((".YAMLConfig", ".TASKS")))}
    run = _Run()
    models = models_in(packages, {"YAMLConfig": run.yaml_config, "parse_cli": _parse_cli, "DetSolver": run.solver})
    program = Program(request, [Library(packages, models, run.resolve)])
    program.run(request.args)
    if run.solved is None:
        advice = Unread("no config reaches the solver in this script; check the YAML file, or add `-- -c CONFIG`")
        return Config(Map(), set(), unread=[*([unread("the config's path", run.gap)] if run.gap else []), advice])
    return replace(run.solved, own_paths=run.solved.own_paths | {program.path}, unread=program.remarks(True))
