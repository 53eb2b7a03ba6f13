"""`trainval_net.py` and `test_net.py`: the count that each ends up with, and the files that it loads."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from ...core.adapter import Request
from ...core.changes import Assign
from ...core.editor import ConfigEditor
from ...core.interpreter.modelling import (
    BinaryFile,
    Call,
    Instance,
    Library,
    Model,
    Module,
    Native,
    OpenFile,
    Raised,
    path_argument,
)
from ...core.interpreter.program import Program
from ...core.python.source import PythonSource
from ...core.space import Unread
from ...core.tree import TracedConfig
from ...core.values import Address, Const, Entry, Map, Symbol, Unknown, UnknownValueError, Value, plain
from ...core.workspace.location import Location, Refusal, display_path
from ...core.workspace.source import Edit
from ...core.yaml import splices as yaml_splices
from ...core.yaml.reader import is_yaml, read_mapping
from ..shared.yacs.node import CfgNode, add_yacs, merge, merge_file, merge_list, new_node

TRAINING, TESTING = "trainval_net.py", "test_net.py"
KEY = "NUM_CLASSES"
TRAIN_COUNT, TEST_COUNTS = (KEY,), ((f"{KEY} of {TESTING}",), (f"args.num_classes of {TESTING}",))
_LIBRARIES = ("easydict", "roi_data_layer", "model", "cPickle", "h5py")
_SHARED_OPTIONS = ("dataset", "net", "roidb_dir")


def _path_of(file: Value) -> str | None:
    if isinstance(file, OpenFile):
        return file.source.path
    return file.path if isinstance(file, BinaryFile) else None


class Script:
    """One of R-C3D's scripts, read up to the model.
    `cfg_from_file` and `cfg_from_list` lean on NumPy's types, so they are modelled. The defaults are read.
    """

    def __init__(self, request: Request, path: str, args: Sequence[str]) -> None:
        models: dict[str, Model] = {"easydict.EasyDict": new_node, "torch.load": self._load_weights}
        models |= dict.fromkeys(("pickle.load", "cPickle.load"), self._load_pickle)
        self.program = Program(request, [Library(_LIBRARIES, models)], path)
        machine = self.program.machine
        self.merging = add_yacs(machine, lambda path: read_mapping(request.files, os.path.normpath(path)))
        self.roidb: str | Unknown = Unknown("no call of pickle.load was found in the script")
        self.loaded_weights: list[str] = []
        self.unread: list[Unread] = []
        self.in_file: Entry | None = None

        self.cfg = self._defaults(
            os.path.join(os.path.dirname(self.program.path), "lib", "model", "utils", "config.py")
        )
        members = {"cfg": self.cfg, "cfg_from_file": Native(self._from_file), "cfg_from_list": Native(self._from_list)}
        module = Module("model.utils.config", Map({name: Entry(value) for name, value in members.items()}), None)
        module.members.rest = Symbol("model.utils.config")
        machine.add(Library(stand_in={module.name: module}.get))
        self.program.run(args)

    def _defaults(self, path: str) -> Map:
        scope, machine = Map(), self.program.machine
        with suppress(Raised, Refusal):
            machine.run(PythonSource(path, machine.files.read(path)), scope, "model.utils.config")
        cfg = scope.get("cfg")
        return cfg if isinstance(cfg, Map) else CfgNode({KEY: Entry(Unknown(f"{display_path(path)} was not read"))})

    def _from_file(self, call: Call) -> Value:
        try:
            merge_file(call, self.cfg, 0)
            self.in_file = self.merging.load(self.merging.files[-1].path).entries.get(KEY)
        except (Refusal, UnknownValueError) as error:
            reason = str(error.unknown.reason) if isinstance(error, UnknownValueError) else str(error)
            merge(call.machine, self.cfg, Map({KEY: Entry(Unknown(reason, call.span))}))
            self.unread.append(Unread(reason, (call.span.locate(),), matters=False))
        return Const(None)

    def _from_list(self, call: Call) -> Value:
        try:
            merge_list(call, self.cfg, 0)
        except UnknownValueError as gap:
            merge(call.machine, self.cfg, Map({KEY: Entry(gap.unknown)}))
        return Const(None)

    def _load_pickle(self, call: Call) -> Value:
        file = call.required(0, "file")
        call.allow("encoding errors fix_imports")
        if isinstance(self.roidb, Unknown):
            self.roidb = _path_of(file) or Unknown(getattr(file, "reason", "its path is not known"), call.span)
        return Symbol("pickle.load()", call.span)

    def _load_weights(self, call: Call) -> Value:
        if not call.machine.in_doubt:
            self.loaded_weights.append(path_argument(call, 0, "f"))
        return Symbol("torch.load()", call.span)

    def argument(self, name: str) -> Entry | None:
        """Of the parsed command line, wherever the script keeps it."""
        args = self.program.machine.parsed
        return args.members.entries.get(name) if isinstance(args, Instance) else None

    @property
    def loads_strictly(self) -> bool:
        calls = (call for name, call in self.program.machine.recorded if name.endswith(".load_state_dict"))
        return any(call.optional(1, "strict") is None for call in calls)

    @property
    def own_paths(self) -> set[str]:
        return {self.program.path, *(os.path.normpath(file.path) for file in self.merging.files)}


@dataclass
class Scripts(TracedConfig):
    """The config of the training script, with the test script's beside it."""

    training: Script = field(kw_only=True)
    unread: list[Unread] = field(default_factory=list[Unread])
    document: Map | None = None


def _training_command(request: Request) -> tuple[str, list[str]]:
    """A yml file or the test script stands for the training run that it belongs to."""
    folder, name = os.path.split(os.path.abspath(request.target))
    request.files.read(request.target)
    if not is_yaml(name):
        return os.path.join(folder, TRAINING if name == TESTING else name), list(request.args)
    if not os.path.isfile(script := os.path.join(os.path.dirname(folder), TRAINING)):
        raise Refusal(
            f"{TRAINING} sets the count, but is not in the folder above; check that script",
            Location(display_path(request.target)),
        )
    net, _, dataset = re.sub(r"\.\w+$", "", name).partition("_")
    return script, ["--net", net, *(["--dataset", dataset] if dataset else []), *request.args]


def _add_testing(request: Request, config: Scripts) -> None:
    path = os.path.join(os.path.dirname(config.training.program.path), TESTING)
    given = {name: entry.value for name in _SHARED_OPTIONS if (entry := config.training.argument(name))}
    try:
        testing = Script(request, path, [word for n, value in given.items() for word in (f"--{n}", str(plain(value)))])
    except (Refusal, UnknownValueError) as error:
        reason = str(error.unknown.reason) if isinstance(error, UnknownValueError) else error
        if os.path.exists(path):
            config.unread.append(Unread(f"the count in {TESTING} was not checked: {reason}", (), matters=False))
        return
    config.own_paths |= testing.own_paths
    for address, entry in zip(
        TEST_COUNTS, (testing.cfg.entries.get(KEY), testing.argument("num_classes")), strict=True
    ):
        if entry and testing.argument("set_cfgs"):  # else it has no branch for this dataset
            config.put(address, entry)


def read_scripts(request: Request) -> Scripts:
    """Read the training script, and the test script if there is one."""
    training = Script(request, *_training_command(request))
    config = Scripts(Map(), training.own_paths, training=training)
    config.unread = training.unread + training.program.remarks(isinstance(training.roidb, str))
    count = training.cfg.entries.get(KEY) or Entry(Unknown(f"{KEY} is not set anywhere"))
    if (argument := training.argument("num_classes")) and argument.value is count.value:
        count.value.variable = count.value.variable or "args.num_classes"
    config.put(TRAIN_COUNT, count)
    config.document = next((training.merging.load(file.path) for file in training.merging.files), None)
    _add_testing(request, config)
    return config


@dataclass(frozen=True)
class RoidbScriptEditor(ConfigEditor[Scripts]):
    """Makes a repair's changes in R-C3D's scripts."""

    def to_assign(self, config: Scripts, change: Assign) -> Iterator[Edit]:
        yield from super().to_assign(config, change)
        if config.document and change.address == TRAIN_COUNT:
            yield from yaml_splices.additions(config.document, (KEY,), change.value)

    def may_change(self, config: Scripts, address: Address, meant: list[Address]) -> bool:
        """All of its keys are the one count."""
        return True
