"""A script that builds a model of rfdetr and calls its `train`."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

from ...core.adapter import Request
from ...core.interpreter.modelling import (
    Call,
    Instance,
    Library,
    Model,
    Native,
    allowing_any,
    deep_copy,
    models_in,
    path_argument,
)
from ...core.interpreter.program import Program
from ...core.interpreter.script_config import ScriptConfig
from ...core.space import Setting, Unread
from ...core.values import Entry, Map, Symbol, Unknown, UnknownValueError, Value
from .conventions import PACKAGES

_SIZES = ("Nano", "Small", "Medium", "Base", "Large", "XLarge", "2XLarge", "Preview", "LargeDeprecated")
_MODELS = [f"RFDETR{task}{size}" for task in ("", "Seg", "Keypoint") for size in _SIZES]
_LIBRARIES = ("supervision",)


@dataclass(frozen=True)
class Training:
    """One call of `train`, with the arguments that bear on classes. The library has no other that does."""

    model: str
    folder: str | Unknown
    count: Setting
    count_in_train: Setting
    class_names: Setting
    layout: Setting
    run_test: Setting
    resume: Setting


@dataclass
class Script(ScriptConfig):
    """The trainings of a script."""

    trainings: list[Training] = field(default_factory=list[Training])
    remarks: list[Unread] = field(default_factory=list[Unread])

    def option(self, owner: str, call: Call, name: str, default: object = None) -> Setting:
        entry = call.entry(None, name)
        return self.argument(owner, name, entry and entry._replace(value=deep_copy(entry.value)), call.span, default)


def _train(script: Script, kind: str, count: Setting, call: Call) -> Value:
    try:
        call.required(len(call.args), "dataset_dir")
        folder = path_argument(call, len(call.args), "dataset_dir")
    except UnknownValueError as gap:
        folder = gap.unknown
    option = partial(script.option, "train", call)
    options = (option(name) for name in ("num_classes", "class_names", "dataset_file", "run_test", "resume"))
    script.trainings.append(Training(kind, folder, count, *options))
    call.machine.mark_training()
    return Symbol("rfdetr.result()", call.span)


def _build(script: Script, kind: str, call: Call) -> Value:
    count = script.option(kind, call, "num_classes")
    train = Native(allowing_any(partial(_train, script, kind, count)))
    model = Instance(None, Map({"train": Entry(train)}), call.span)
    model.members.rest = Symbol(f"rfdetr.{kind}()", call.span)
    return model


def read_script(request: Request) -> Script:
    """Follow the target to its calls of `train`."""
    script = Script(Map(), set())
    models: dict[str, Model] = {
        name: allowing_any(partial(_build, script, name.replace("from_checkpoint", "RFDETR")))
        for name in (*_MODELS, "from_checkpoint")
    }
    program = Program(request, [Library((*PACKAGES, *_LIBRARIES), models_in(PACKAGES, models))])
    program.run(request.args)
    script.own_paths, script.remarks = program.own_paths, program.remarks(bool(script.trainings))
    return script
