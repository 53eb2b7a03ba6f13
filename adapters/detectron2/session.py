"""One reading of a script or config, with models of the calls that make a config and start training."""

from __future__ import annotations

import argparse
import os
from collections.abc import Hashable
from contextlib import suppress

from ...core.adapter import Request
from ...core.interpreter.modelling import (
    Call,
    Interpreter,
    Library,
    Model,
    Raised,
    allowing,
    deep_copy,
    members_of,
    models_in,
    parser_with,
)
from ...core.interpreter.program import Program
from ...core.python.source import PythonSource
from ...core.values import (
    Const,
    Map,
    Outside,
    Symbol,
    Unknown,
    Value,
    descend,
    traced,
)
from ...core.workspace.location import Refusal
from ..shared.yacs.node import Merge, add_yacs, as_node, merge, new_node
from . import builtin, catalog
from .handovers import ConfigSnapshot, Handovers
from .lazy import LazyLoader
from .package import LIBRARIES, YamlLoader, package_file, table, zoo_path
from .projects import configured

_ARGUMENTS: dict[str, dict[str, object]] = {
    "--config-file": {"default": ""},
    "--resume": {"action": "store_true"},
    "--eval-only": {"action": "store_true"},
    **{flag: {"default": 1} for flag in ("--num-gpus", "--num-machines", "--machine-rank", "--dist-url")},
    "opts": {"nargs": argparse.REMAINDER},
}
_DEEPLAB_HEAD = (
    "LOSS_TYPE PROJECT_FEATURES PROJECT_CHANNELS ASPP_CHANNELS ASPP_DILATIONS ASPP_DROPOUT USE_DEPTHWISE_SEPARABLE_CONV"
)
_EXTENSIONS: dict[str, dict[str, object]] = {
    "add_pointrend_config": {"MODEL": {"POINT_HEAD": {"NUM_CLASSES": 80}, "ROI_MASK_HEAD": {"POINT_HEAD_ON": False}}},
    "add_tensormask_config": {"MODEL": {"TENSOR_MASK": {"NUM_CLASSES": 80}}},
    "add_deeplab_config": {  # the MaskFormer family starts from these keys, none of which bears on classes
        "INPUT": {"CROP": {"SINGLE_CATEGORY_MAX_AREA": None}},
        "SOLVER": dict.fromkeys(("POLY_LR_POWER", "POLY_LR_CONSTANT_ENDING")),
        "MODEL": {
            "SEM_SEG_HEAD": dict.fromkeys(_DEEPLAB_HEAD.split()),
            "RESNETS": dict.fromkeys(("RES4_DILATION", "RES5_MULTI_GRID", "STEM_TYPE")),
        },
    },
}


def stock_defaults(request: Request) -> Map:
    """The tree that `get_cfg()` gives."""
    key: Hashable = ("detectron2", "defaults")
    if key not in request.files.memo:
        scope = Map()
        if path := package_file(request, "config", "defaults.py"):
            machine = Interpreter(request.files, [LIBRARIES, Library(models={"detectron2.*.CfgNode": new_node})])
            with suppress(Raised, Refusal):
                machine.run(PythonSource(path, request.files.read(path)), scope, "detectron2.config.defaults")
        tree = scope.get("_C")
        is_read = isinstance(descend(tree, ("MODEL", "ROI_HEADS", "NUM_CLASSES")), Const)
        request.files.memo[key] = tree if is_read else as_node(traced(table()["defaults"]))
    return request.files.memo[key]


class D2Run:
    """One reading of a program or config, with all the models of detectron2 in place."""

    def __init__(self, request: Request, path: str) -> None:
        self.request = request
        self.program = Program(request, [LIBRARIES], path)
        self.machine = machine = self.program.machine
        self.yaml = YamlLoader(request)
        self.merging = add_yacs(machine, self.yaml.load)
        self.lazy = LazyLoader(machine, self.yaml, self._lazy_loaded)
        self.datasets = machine.state(catalog.Catalog)
        builtin.register_all(request, machine, self.datasets)
        self.defaults = deep_copy(stock_defaults(request))
        self.made: list[Map] = []
        self.lazy_loads: list[tuple[Merge, Map]] = []
        self.handovers = Handovers(self.program, self.merging, self.datasets)
        self.evaluated: list[str] = []
        datasets = catalog.library(machine, lambda: builtin.voc_names(request))
        machine.add(
            self.lazy.library, datasets, self.handovers.library, self._config_library(), Library(observe=configured)
        )

    def _config_library(self) -> Library:
        models: dict[str, Model] = {
            "get_cfg": lambda call: self.new_config(),
            "CfgNode": new_node,
            "get_config_file": lambda call: Const(zoo_path(self.request, call.plain(0, "config_path")), call.span),
            "model_zoo.get_config": allowing("trained", self._zoo_config, 1),
            "default_argument_parser": allowing("epilog", lambda call: parser_with(call, _ARGUMENTS)),
            "launch": self._launch,
            "build_detection_test_loader": lambda call: self._evaluate(call, 1),
            "COCOEvaluator": lambda call: self._evaluate(call, 0),
            "instantiate": self._instantiate,
        }
        extensions: dict[str, Model] = {
            name: lambda call, keys=keys: self._extend(call.required(0), keys) for name, keys in _EXTENSIONS.items()
        }
        models = models_in(["detectron2"], models) | models_in(("detectron2", "point_rend", "tensormask"), extensions)
        models["adet.*.get_cfg"] = lambda call: self._extend(
            self.new_config(), {"MODEL": {"FCOS": {"NUM_CLASSES": 80}}}
        )
        return Library(models=models, resolve={"detectron2.config.defaults._C": self.defaults}.get)

    def new_config(self) -> Map:
        config = deep_copy(self.defaults)
        assert isinstance(config, Map)
        config.variable = None
        self.made.append(config)
        return config

    def _extend(self, config: Value, keys: dict[str, object]) -> Value:
        if isinstance(config, Map) and isinstance(added := traced(keys), Map):
            rejected = list(self.merging.rejected)
            merge(self.machine, config, added)
            self.merging.rejected = rejected
        return config

    def _zoo_config(self, call: Call) -> Value:
        path = zoo_path(self.request, call.plain(0, "config_path"))
        if path.endswith(".py"):
            tree = self.lazy.load(path)
            self.lazy_loads.append((Merge(path, call.span, False), tree))
            return tree
        config = self.new_config()
        merge(self.machine, config, self.yaml.load(path))
        return config

    def _lazy_loaded(self, call: Call, path: str, tree: Map) -> None:
        self.lazy_loads.append((Merge(path, call.span, isinstance(call.required(0, "filename").origin, Outside)), tree))

    def _launch(self, call: Call) -> Value:
        call.allow("num_gpus_per_machine num_machines machine_rank dist_url args timeout", 1)
        given = call.optional(5, "args")
        return call.invoke(call.required(0, "main_func"), *(members_of(call.frame, given) if given else ()))

    def _instantiate(self, call: Call) -> Value:
        given, self.datasets.may_all_be_loaded = call.required(0, "cfg"), True
        for loaded, tree in reversed(self.lazy_loads):
            if not self.handovers.trainers and descend(tree, ("dataloader", "train")) is given:
                self.handovers.trainers.append(ConfigSnapshot(tree, call.span, [loaded]))
                call.machine.mark_training()
        return Symbol("detectron2.instance()", call.span)

    def _evaluate(self, call: Call, position: int) -> Value:
        call.allow_any()  # only the dataset's name is of concern, since no loss is computed
        self.datasets.may_all_be_loaded = True
        if isinstance(name := call.optional(position, "dataset_name"), Const) and isinstance(name.value, str):
            self.evaluated.append(name.value)
        return Symbol("detectron2.evaluation()", call.span)

    @property
    def rejects_other_keys(self) -> bool:
        """A script that rejects keys which are not about classes is not the one that the config is meant for."""
        return any("CLASS" not in str(address[-1]).upper() for address in self.merging.rejected)

    @property
    def registration_doubt(self) -> Unknown | None:
        """Why there may be datasets that this reading has not seen being registered."""
        is_guessed = self.program.path != os.path.abspath(self.request.target)
        if self.program.source is None or not self.handovers.trainings() or (is_guessed and self.rejects_other_keys):
            return Unknown(
                "no training script that registers it was found; check the script, with -- --config-file FILE"
            )
        if missing := sorted(self.machine.missing_modules):
            return Unknown(f"it may be registered by the module {missing[0]}, which was not read")
        return self.datasets.rest
