"""One reading of an Exp file or a script, with models of the calls that load an Exp and train it."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from ...core.adapter import Request
from ...core.interpreter.modelling import (
    Bound,
    Call,
    Class,
    Dispatch,
    Function,
    Instance,
    Library,
    Model,
    allowing_any,
    get_attribute,
    members_of,
    models_in,
)
from ...core.interpreter.program import Program
from ...core.python.source import NodeSpan
from ...core.python.syntax import method_called
from ...core.space import Role
from ...core.values import Const, Entry, Map, Outside, Seq, Symbol, Unknown, Value, plain
from ...core.workspace.location import Location, Refusal, display_path
from .command import converted, parse_command
from .datasets import DATASETS, Feed, datasets_in
from .label_code import classes_of
from .package import Package, is_in_base, is_stand_in, vendored

_BESIDE_CLASSES = (
    "depth width act data_num_workers input_size test_size multiscale_range mosaic_prob mixup_prob hsv_prob flip_prob "
    "degrees translate scale mscale mosaic_scale mixup_scale enable_mixup shear perspective warmup_epochs max_epoch "
    "warmup_lr min_lr_ratio basic_lr_per_img scheduler no_aug_epochs ema weight_decay momentum print_interval "
    "eval_interval save_history_ckpt test_conf nmsthre eval preprocess random_resize get_optimizer get_lr_scheduler"
).split()


@dataclass
class Training:
    """An Exp as it stood when it was used, and what its methods then gave."""

    exp: Instance
    attributes: Map
    head: Entry | None = None
    """The count that YOLOXHead was given."""
    evaluator: Entry | None = None
    feeds: dict[Role, Value] = field(default_factory=dict[Role, Value])


def is_exp(value: Value | None) -> bool:
    """Whether a value is an Exp class, or an object of one."""
    cls = value.cls if isinstance(value, Instance) else value
    return isinstance(cls, Class) and any(is_stand_in(one.origin) and one.name == "BaseExp" for one in classes_of(cls))


class ExpRun:
    """One reading of a target, with all the models of YOLOX in place."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.program = Program(request, [DATASETS])
        self.machine = self.program.machine
        self.package = Package(request, self.machine)
        self.exp_path: str | None = None
        self.trainings: list[Training] = []
        self.last_made: Instance | None = None
        self.in_vain: list[tuple[str, Entry]] = []
        """What was set before the defaults, or under a key that the command line cannot set."""
        self.super_calls: list[NodeSpan] = []
        self._current: Training | None = None
        models: dict[str, Model] = {
            "get_exp": self._get_exp,
            "get_exp_by_file": lambda call: self._load(call, call.required(0, "exp_file")),
            "get_exp_by_name": lambda call: self._packaged(call, call.required(0, "exp_name")),
            "merge_pairs": self._merge,
            "other_setting": _other_setting,
            "get_yolox_datadir": self.package.data_folder,
            "launch": _launch,
            "Trainer": lambda call: self._trainer(call, 0),
            "Trainer().__init__": lambda call: self._trainer(call, 1),
            "YOLOXHead": self._head,
            "COCOEvaluator": self._evaluator,
            "VOCEvaluator": self._evaluator,
        }
        models = models_in(["yolox"], {name: allowing_any(model) for name, model in models.items()})
        library = Library({"yolox", "thop", "tabulate"}, models, self.package.resolve, vendored, observe=self._observe)
        self.machine.add(library)

    def _observe(self, dispatch: Dispatch) -> Dispatch:
        def observed(callee: Value, call: Call) -> Value:
            exp = callee.receiver if isinstance(callee, Bound) else call.args[0] if call.args else None
            if isinstance(exp, Instance) and is_exp(exp) and self._current is None:
                self._note_method(callee, exp, call)
            result = dispatch(callee, call)
            if isinstance(result, Instance) and isinstance(callee, Class) and is_exp(callee):
                self.last_made = result
            return result

        return observed

    def _note_method(self, callee: Value, exp: Instance, call: Call) -> None:
        method = method_called(call.span)
        if method == "__init__" and not is_in_base(call.span):
            self.super_calls.append(call.span)
            if is_in_base(callee.origin):
                self.in_vain += [(str(name), entry) for name, entry in exp.members.entries.items()]
        elif method == "get_data_loader" and not self.trainings:
            self.machine.note_gap(Unknown("your own training loop may change them", call.span))
            self.use(exp, call)
        elif method in ("get_evaluator", "get_eval_loader") and not self.trainings:
            self.use(exp, call, trains=False)

    def _get_exp(self, call: Call) -> Value:
        for given, load in ((call.optional(0, "exp_file"), self._load), (call.optional(1, "exp_name"), self._packaged)):
            if given and not (isinstance(given, Const) and given.value is None):
                return load(call, given)
        raise Refusal("the script needs an Exp: add -- -f FILE, or check that file itself", call.span.locate())

    def _load(self, call: Call, given: Value) -> Value:
        if isinstance(given, Unknown):
            raise Refusal(f"cannot tell which Exp is loaded: {given.reason}", call.span.locate())
        folder, name = os.path.split(os.path.normpath(self.machine.path(str(plain(given)))))
        stem = name.partition(".")[0]  # all that YOLOX imports, whatever follows the first dot
        self.exp_path = os.path.join(folder, f"{stem}.py")
        self.request.files.read(self.exp_path)
        self.machine.roots.append(folder)
        module = self.machine.import_path(os.path.join(folder, stem), stem, call.span)
        return self._instance(call, module and module.members.get("Exp"))

    def _packaged(self, call: Call, name: Value) -> Value:
        module = str(name.value).replace("-", "_") if isinstance(name, Const) else "yolox_s"
        return call.invoke(self.machine.library(f"yolox.exp.default.{module}.Exp"))

    def _instance(self, call: Call, cls: Value | None) -> Value:
        if cls is None:
            problem = "YOLOX stops with \"doesn't contains class named 'Exp'\"; give your class that name"
            raise Refusal(problem, Location(display_path(self.exp_path or self.program.path)))
        return call.invoke(cls)

    def _merge(self, call: Call) -> Value:
        exp, given = call.required(0), call.required(1)
        assert isinstance(exp, Instance)
        words = given.items if isinstance(given, Seq) and not given.lost else None
        if words is None or not all(isinstance(key, Const) for key in words[::2]):
            self.machine.invalidate(exp.members, Unknown("it is not known what is merged into the Exp", given.origin))
            return Const(None)
        if len(words) % 2:
            left_over = getattr(words[-1], "value", "the last")
            raise Refusal(f"the options at the end come in pairs of KEY VALUE, but {left_over} is left over")
        for key, word in zip(map(plain, words[::2]), words[1::2], strict=True):
            old = exp.members.get(key) or (exp.cls and exp.cls.find(key))
            if old is None:
                self.in_vain.append((str(key), Entry(converted(word, Const(0)))))
            else:
                self.machine.put(exp.members, key, Entry(converted(word, old)))
        return Const(None)

    def _trainer(self, call: Call, position: int) -> Value:
        trainer, exp = call.optional(0), call.required(position, "exp")
        methods = trainer.cls.methods() if position and isinstance(trainer, Instance) and trainer.cls else {}
        if step := methods.get("train_one_iter"):
            self.machine.note_gap(Unknown("your own train_one_iter may change them", step.origin))
        if isinstance(exp, Instance) and is_exp(exp):
            self.use(exp, call)
        return Symbol("yolox.core.Trainer()", call.span)

    def _head(self, call: Call) -> Value:
        if self._current:
            self._current.head = call.entry(0, "num_classes")
        return Symbol("yolox.models.YOLOXHead()", call.span)

    def _evaluator(self, call: Call) -> Value:
        if self._current:
            self._current.evaluator = call.entry(4, "num_classes")
        return Feed(datasets_in(call.required(0, "dataloader"), call.span), call.span)

    def use(self, exp: Instance, call: Call, trains: bool = True) -> None:
        """Ask an Exp for its model, its data and its evaluator, as the trainer does."""

        def ask(method: str, *args: object) -> Value:
            return call.invoke(get_attribute(call.frame, exp, method, call.span), *map(Const, args))

        training = self._current = Training(exp, Map(dict(exp.members.entries)))
        training.attributes.rest = exp.members.rest

        def follow() -> None:
            ask("get_model")
            if trains:
                training.feeds[Role.TRAIN] = Feed(datasets_in(ask("get_data_loader", 8, False)), call.span)
            training.feeds[Role.VALIDATION] = Feed(datasets_in(ask("get_evaluator", 8, False)), call.span)
            training.feeds[Role.TEST] = Feed(datasets_in(ask("get_evaluator", 8, False, True)), call.span)

        self.machine.tentatively(follow)
        self._current = None
        self.trainings.append(training)
        self.machine.mark_training()

    def read(self) -> None:
        """Read the target. If it only defines an Exp, do with that what `tools/train.py` would."""
        self.program.run(self.request.args)
        cls = self.program.scope.entries.get("Exp")
        is_own = cls and isinstance(cls.value, Class) and not is_in_base(cls.value.origin)
        if self.trainings or self.exp_path or not (cls and is_own):
            return
        self.exp_path, call = self.program.path, self.machine.outside_call()
        self.super_calls, self.in_vain = [], []
        exp = call.invoke(cls.value)
        if isinstance(exp, Instance) and is_exp(exp):
            self._start(exp, call)

    def _start(self, exp: Instance, call: Call) -> None:
        command = parse_command(self.request.args)
        words: Value = Seq([Const(word, Outside("the command line")) for word in command.pairs])
        if command.unknown:
            doubt = f"YOLOX's own script has no option {command.unknown[0]}; check the script that has it"
            self.machine.note_gap(Unknown(doubt))
            words = words if len(command.pairs) % 2 == 0 else Seq([])
        call.invoke(get_attribute(call.frame, exp, "merge", call.span), words)
        if exp.cls and isinstance(maker := exp.cls.find("get_trainer"), Function):
            trainer = call.invoke(maker, exp, Symbol("yolox.arguments()"))
            if not self.trainings:
                self.machine.note_gap(Unknown("your own trainer may change them", maker.origin or trainer.origin))
        if not self.trainings:
            self.use(exp, call)


def _other_setting(call: Call) -> Value:
    """An attribute that the stand-in's Exp leaves out."""
    name = str(call.plain(0))
    if name in _BESIDE_CLASSES:
        return Symbol(f"yolox.exp.Exp().{name}")
    return Unknown(f"the Exp has no attribute {name}")


def _launch(call: Call) -> Value:
    given = call.optional(6, "args")
    return call.invoke(call.required(0, "main_func"), *(members_of(call.frame, given) if given else ()))
