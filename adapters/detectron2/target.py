"""From a target, which is a YAML file, a LazyConfig or a program, to the config that training would use."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from ...core.adapter import Request
from ...core.interpreter.program import imports, program_source
from ...core.python.source import NodeSpan
from ...core.space import Unread
from ...core.values import Address, Const, Map, Outside, Unknown, descend, walk
from ...core.workspace.location import Location, Refusal, display_path
from ...core.workspace.source import Span
from ...core.yaml.reader import is_yaml, read_mapping
from ..shared.yacs.config import YacsConfig
from ..shared.yacs.detection import folders_around
from ..shared.yacs.node import merge, merge_options, trailing_options
from .handovers import ConfigSnapshot
from .lazy import apply_overrides
from .session import D2Run, stock_defaults

_MAX_SCRIPTS = 6
_LOADS_A_CONFIG = ("merge_from_file", "LazyConfig", "default_argument_parser")
_TWO_STAGE = ("GeneralizedRCNN", "PanopticFPN", "SemanticSegmentor")


@dataclass
class D2Config(YacsConfig):
    """The config that training gets, whether it is yacs or lazy, and the run that built it."""

    run: D2Run = field(kw_only=True)
    training: ConfigSnapshot | None = None
    predictors: dict[str, NodeSpan] = field(default_factory=dict[str, NodeSpan])
    """The keys under which the tree holds their configs."""

    @property
    def is_lazy(self) -> bool:
        return "MODEL" not in self.tree.entries

    @property
    def lazy_model(self) -> str:
        """The dotted name of a LazyConfig's model class."""
        target = self.get("model", "_target_")
        return str(target.value if isinstance(target, Const) else getattr(target, "name", ""))

    def _is_surplus_argument(self, address: Address) -> bool:
        """These models leave the count to their heads."""
        if address != ("model", "num_classes") or not self.is_lazy:
            return False
        target = self.get("model", "_target_")
        is_from_table = isinstance(target, Const) and target.origin is None
        return (is_from_table or self.lazy_model.startswith("detectron2.")) and self.lazy_model.endswith(_TWO_STAGE)

    def is_slip_for(self, address: Address, meant: Address) -> bool:
        is_surplus = self._is_surplus_argument(address) and meant[-1] == "num_classes" and meant != address
        return is_surplus or super().is_slip_for(address, meant)

    def crash_of(self, address: Address) -> str | None:
        if self._is_surplus_argument(address):
            return 'building the model stops with "unexpected keyword argument"'
        return super().crash_of(address)


def _uses_any(request: Request, path: str, names: tuple[str, ...]) -> bool:
    content = request.files.read(path)
    return any(name.encode() in content for name in names) and program_source(request, path).uses_any(names)


def _scripts_for(request: Request) -> list[str]:
    """The programs around a config that might train it: the usual names first, and of those the nearest."""
    around = sorted(folders_around(request), key=len, reverse=True)
    folders = [candidate for folder in around for candidate in (folder, os.path.join(folder, "tools"))]
    paths = [path for folder in folders for path in sorted(glob.glob(os.path.join(glob.escape(folder), "*.py")))]
    found: list[str] = []
    for path in sorted(paths, key=lambda path: [word not in os.path.basename(path) for word in ("train_net", "train")]):
        with suppress(Refusal):
            loads = _uses_any(request, path, _LOADS_A_CONFIG)
            if loads and path != os.path.abspath(request.target) and imports(request, "detectron2", path):
                found.append(path)
    return found[:_MAX_SCRIPTS]


def _launches(request: Request) -> Iterator[tuple[D2Run, ConfigSnapshot]]:
    """Each script that, given the target, trains it."""
    target = os.path.abspath(request.target)
    for script in _scripts_for(request):
        run = D2Run(request, script)
        with suppress(Refusal):  # reading the target on its own reports what is wrong with it
            run.program.run(["--config-file", target, *request.args])
            ours = (
                t
                for t in run.handovers.trainings()
                if any(os.path.normpath(merge.path) == target for merge in t.merges)
            )
            if training := next(ours, None):
                yield run, training


def _distance(launch: tuple[list[str], D2Run, ConfigSnapshot]) -> tuple[int, int]:
    """A script whose training set cannot be told is no nearer than one that lacks it."""
    lacking, run, training = launch
    return len(lacking) if training.dataset_names() else 1, len(run.merging.rejected)


def _best_launch(request: Request) -> tuple[D2Run, ConfigSnapshot] | None:
    """The first script that knows the config's keys and datasets, or else the one that comes nearest."""
    ranked: list[tuple[list[str], D2Run, ConfigSnapshot]] = []
    for run, training in _launches(request):
        lacking = [name for name in training.dataset_names() if run.datasets.entry_of(name) is None]
        ranked.append((lacking, run, training))
        if training.dataset_names() and not lacking and not run.merging.rejected:
            break
    if not ranked:
        return None
    lacking, run, training = min(ranked, key=_distance)
    _note_other_registration(request, run, lacking)
    return run, training


def _note_other_registration(request: Request, run: D2Run, names: list[str]) -> None:
    """Another script may be the one that trains the config, once the config's path is written into it."""
    for script in _scripts_for(request) if names else ():
        text = request.files.text(script).text
        if script != run.program.path and any(quote + name + quote in text for name in names for quote in "'\""):
            run.datasets.rest = Unknown(f"{display_path(script)} names this dataset, but does not load this config")


def _config(run: D2Run, tree: Map, training: ConfigSnapshot | None, user_paths: set[str]) -> D2Config:
    config = D2Config(tree, user_paths, stock_defaults(run.request), run=run, training=training)
    config.rejected, config.replaced = run.merging.rejected, run.merging.replaced
    config.missing = run.yaml.missing
    config.live = training.live if training else None
    handed = ((name, call) for name, call in run.machine.recorded if not name.startswith(("detectron2", "builtins")))
    config.may_be_extended = (
        training is None or run.rejects_other_keys or any(v in run.made for _, call in handed for v in call.values())
    )
    config.unread += [
        Unread(f"{path} does not exist here, so the model zoo's {name} was read in its place", (), matters=False)
        for path, name in run.yaml.stand_ins.items()
    ]
    return config


def _overridden_in(config: D2Config, path: str) -> D2Config:
    path = os.path.normpath(path)
    config.own_paths.add(path)
    if is_yaml(path):
        config.document = read_mapping(config.run.request.files, path)
    else:
        config.module = config.run.lazy.sources.get(path)
    return config


def _read_config(request: Request, alone: D2Run, tree: Map) -> D2Config:
    if launch := _best_launch(request):
        run, training = launch
        return _overridden_in(_config(run, training.tree, training, set()), os.path.abspath(request.target))
    if "MODEL" in tree.entries:
        merge_options(alone.machine, tree, trailing_options(request.args))
    else:
        apply_overrides(tree, ((word, Outside("the command line")) for word in request.args))
    return _overridden_in(_config(alone, tree, None, set()), os.path.abspath(request.target))


def _without_training(run: D2Run) -> D2Config:
    """The last config that a program makes, where it is seen to train none."""
    if lost := run.handovers.lost_config:
        where = lost.origin.locate() if isinstance(lost.origin, Span) else None
        raise Refusal(f"cannot tell which config is trained: {lost.reason}", where)
    made = [] if run.handovers.predicts else [*run.made, *(tree for _, tree in run.lazy_loads)]
    config = _config(run, made[-1], None, run.program.own_paths) if made else _config(run, Map(), None, set())
    if not made:
        config.unread.append(
            Unread("no training was found in this program", (Location(display_path(run.request.target)),))
        )
    config.unread += run.program.remarks(has_trained=False)
    config.merges = run.merging.files
    return config


def _as_trained(run: D2Run, training: ConfigSnapshot, later: list[ConfigSnapshot]) -> D2Config:
    config = _config(run, training.tree, training, run.program.own_paths)
    config.unread += run.program.remarks(has_trained=True)
    config.merges, config.used_at = training.merges, training.call
    if others := [other.call.locate() for other in later if not other.repeats(training)]:
        config.unread.append(Unread("the script trains more than once; only the first run was checked", tuple(others)))
    if not config.is_lazy:
        _add_predictors(config, training)
    return config


def _project_defaults(config: D2Config) -> set[str]:
    """The modules in which a project adds its own sections. All its configs share them, as they do detectron2's."""
    model = config.get("MODEL")
    sections = model.entries.items() if isinstance(model, Map) and not config.is_lazy else ()
    added = (
        entry.key
        for key, entry in sections
        if isinstance(entry.value, Map) and not descend(config.defaults, ("MODEL", key))
    )
    return {key.source.path for key in added if isinstance(key, NodeSpan)} - {config.run.program.path}


def _read_script(request: Request) -> D2Config:
    run = D2Run(request, request.target)
    run.program.run(request.args)
    trainings = run.handovers.trainings()
    config = _as_trained(run, trainings[0], trainings[1:]) if trainings else _without_training(run)
    config.own_paths -= {merged.path for merged in config.merges} | _project_defaults(config)
    if launched := [merged for merged in config.merges if merged.from_arguments]:  # a launcher, which all configs share
        config.merges, config.used_at = [], None
        return _overridden_in(config, launched[-1].path)
    return config


def _add_predictors(config: D2Config, training: ConfigSnapshot) -> None:
    """The models of the predictors that load this training's weights join the tree, so that they can be repaired."""
    folder = config.setting(("OUTPUT_DIR",)).value
    if not isinstance(folder, str):
        return
    for predictor in config.run.handovers.predictors_after(training):
        weights, model = descend(predictor.tree, ("MODEL", "WEIGHTS")), predictor.tree.entries["MODEL"]
        path = weights.value if isinstance(weights, Const) else None
        is_result = isinstance(path, str) and os.path.abspath(os.path.dirname(path)) == os.path.abspath(folder)
        if is_result and path != config.setting(("MODEL", "WEIGHTS")).value:
            name = f"predictor{len(config.predictors) + 1 if config.predictors else ''}"
            config.put((name, "MODEL"), model)
            config.predictors[name] = predictor.call


def _is_script(request: Request, path: str) -> bool:
    source = program_source(request, path)
    engines = (name for name in source.imports(with_members=True) if name.startswith("detectron2.engine"))
    return any(engines) or source.uses_any(("get_cfg",))


def read_target(request: Request) -> D2Config:
    """The config of a YAML file, a LazyConfig or a script."""
    path = os.path.abspath(request.target)
    alone = D2Run(request, path)
    if is_yaml(path):
        if any("_target_" in address[-1:] for address, _ in walk(read_mapping(request.files, path))):
            return _read_config(request, alone, alone.lazy.load(path))
        tree = alone.new_config()
        merge(alone.machine, tree, alone.yaml.load(path))
        return _read_config(request, alone, tree)
    if path.endswith(".py") and not _is_script(request, path):
        tree = alone.lazy.load(path)
        if not alone.made and not alone.handovers.trainings() and tree.entries.keys() & {"model", "dataloader"}:
            return _read_config(request, alone, tree)
    return _read_script(request)
