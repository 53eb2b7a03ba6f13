"""Lightning's Trainer, which calls the steps and the data hooks of the user's classes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from .....core.interpreter.modelling import Call, Function, Instance, Model, Native, Record, parts_of
from .....core.space import Purpose
from .....core.values import Const, Entry, Map, Seq, Symbol, Unknown, UnknownValueError, Value
from ...loaders.stand_ins import method, put
from .checkpoints import Continuations

_TRAINER_OPTIONS = (
    "accelerator strategy devices num_nodes precision logger fast_dev_run max_epochs min_epochs max_steps min_steps "
    "max_time limit_train_batches limit_val_batches limit_test_batches limit_predict_batches overfit_batches "
    "val_check_interval check_val_every_n_epoch num_sanity_val_steps log_every_n_steps enable_checkpointing "
    "enable_progress_bar enable_model_summary accumulate_grad_batches gradient_clip_val gradient_clip_algorithm "
    "deterministic benchmark inference_mode use_distributed_sampler profiler detect_anomaly barebones sync_batchnorm "
    "reload_dataloaders_every_n_epochs default_root_dir gpus tpu_cores auto_lr_find auto_scale_batch_size amp_level "
    "amp_backend progress_bar_refresh_rate checkpoint_callback weights_summary resume_from_checkpoint"
)
_TRANSFERS = ("on_before_batch_transfer", "transfer_batch_to_device", "on_after_batch_transfer")
_LIBRARY_OBJECTS = ("lightning.", "pytorch_lightning.", "torch.")


def _hook(call: Call, owner: Value | None, name: str, *args: Value) -> Value | None:
    """Only one that the user wrote, with as many of the arguments as it takes."""
    function = owner.cls.find(name) if isinstance(owner, Instance) and owner.cls else None
    if owner is None or not isinstance(function, Function):
        return None
    return call.invoke(function, owner, *args[: None if function.takes_varargs else len(function.parameters()) - 1])


def _batches(call: Call, loader: Value) -> list[Value]:
    if parts := parts_of(call.frame, loader):
        return [part.item for part in parts]
    if isinstance(loader, Const):
        return []
    return [loader if isinstance(loader, Unknown) else Unknown("this loader is not followed", call.span)]


@dataclass(frozen=True)
class _Run:
    """One call of a trainer, with the objects whose hooks it calls."""

    call: Call
    model: Value
    data: Value | None
    callbacks: list[Value]

    def _object(self) -> Value:
        return Symbol("lightning.object()", self.call.span)

    def announce(self, event: str, *args: Value) -> None:
        for callback in self.callbacks:
            _hook(self.call, callback, event, self._object(), self.model, *args)
        _hook(self.call, self.model, event, *args)

    def set_up(self, stage: str) -> None:
        for owner in (self.data, self.model):
            _hook(self.call, owner, "prepare_data")
            _hook(self.call, owner, "setup", Const(stage))
        _hook(self.call, self.model, "configure_model")

    def _transferred(self, batch: Value) -> Value:
        """The data module's hook takes the place of the model's."""
        for name in _TRANSFERS:
            args = (batch, self._object(), Const(0)) if name == "transfer_batch_to_device" else (batch, Const(0))
            batch = _hook(self.call, self.data, name, *args) or _hook(self.call, self.model, name, *args) or batch
        return batch

    def epoch(self, phase: str, step: str, loaders: Value) -> None:
        self.announce(f"on_{phase}_start")
        self.announce(f"on_{phase}_epoch_start")
        number = Unknown("it depends on the rounds of the training loop", self.call.span)
        for loader in loaders.items if isinstance(loaders, Seq) and phase != "train" else [loaders]:
            for batch in map(self._transferred, _batches(self.call, loader)):
                self.announce(f"on_{phase}_batch_start", batch, number, Const(0))
                _hook(self.call, self.model, step, batch, number, Const(0))
                self.announce(f"on_{phase}_batch_end", self._object(), batch, number, Const(0))
        self.announce(f"on_{phase}_epoch_end", self._object())

    def loaders(self, hook: str, position: int, parameter: str) -> Value | None:
        given = self.call.optional(position, parameter)
        given = None if isinstance(given, Const) else given
        return _hook(self.call, self.data, hook) or given or _hook(self.call, self.model, hook)


def _run_of(call: Call, callbacks: list[Value], position: int, first_loaders: str) -> _Run:
    call.allow("ckpt_path verbose weights_only")
    first = call.optional(1, first_loaders)
    data = call.optional(position, "datamodule") or (first if isinstance(first, Instance) else None)
    return _Run(call, call.required(0, "model"), data, callbacks)


def _fit(callbacks: list[Value], call: Call) -> Value:
    call.machine.state(Continuations).note(call, Purpose.RESUME, None, "ckpt_path")
    run = _run_of(call, callbacks, 3, "train_dataloaders")
    run.set_up("fit")
    run.announce("on_fit_start")
    training = run.loaders("train_dataloader", 1, "train_dataloaders")
    validation = run.loaders("val_dataloader", 2, "val_dataloaders")
    for _ in range(2):  # a hook may change what a later epoch gets
        for phase, step, loaders in (
            ("train", "training_step", training),
            ("validation", "validation_step", validation),
        ):
            if loaders:
                run.epoch(phase, step, loaders)
    return Const(None)


def _evaluate(callbacks: list[Value], phase: str, call: Call) -> Value:
    if call.optional(0, "model") is None:
        raise UnknownValueError(Unknown("it is not known which model is meant", call.span))
    call.machine.state(Continuations).note(call, Purpose.EVALUATE, None, "ckpt_path")
    run = _run_of(call, callbacks, 4, "dataloaders")
    run.set_up("test" if phase == "test" else "validate")
    if loaders := run.loaders("test_dataloader" if phase == "test" else "val_dataloader", 1, "dataloaders"):
        run.epoch(phase, f"{phase}_step", loaders)
    return Symbol("lightning.results()", call.span)


def _callbacks(call: Call) -> list[Value]:
    """The user's own. Lightning's leave batches alone."""
    given = call.optional(None, "callbacks") or Seq([])
    listed = [*given.items, *filter(None, [given.lost])] if isinstance(given, Seq) else [given]
    possible = [part for value in listed for part in (value.aliases if type(value) is Unknown else ()) or [value]]
    for value in possible:
        if isinstance(value, Unknown) and not getattr(value, "name", "").startswith(_LIBRARY_OBJECTS):
            call.machine.note_gap(Unknown("a callback of the trainer could not be read", call.span))
    return [value for value in possible if isinstance(value, Instance)]


def _trainer(call: Call) -> Value:
    call.allow(_TRAINER_OPTIONS)
    call.machine.state(Continuations).note(call, Purpose.RESUME, None, "resume_from_checkpoint")
    callbacks = _callbacks(call)
    if argument := call.left_over():  # it still trains, and what it then does is worth checking
        call.allow_any()
        call.machine.note_gap(Unknown(f"{argument} of Trainer() is not followed", call.span))
    methods = {
        "fit": partial(_fit, callbacks),
        "validate": partial(_evaluate, callbacks, "validation"),
        "test": partial(_evaluate, callbacks, "test"),
    }
    members = Map({name: Entry(Native(model)) for name, model in methods.items()})
    members.rest = Symbol("lightning.Trainer()", call.span)
    return Instance(None, members, call.span)


def _save_hyperparameters(module: Instance, call: Call) -> None:
    call.allow_any()
    saved, scope = Record(), call.frame.scope.entries
    running = call.machine.running[-1] if call.machine.running else None
    arguments: dict[object, Entry] = (
        {name: scope[name] for name in running.parameters()[1:] if name in scope} if running else {}
    )
    spare = running and running.keywords_parameter and call.frame.lookup(running.keywords_parameter)
    arguments.update(spare.entries if isinstance(spare, Map) else {})
    given = call.optional(0)
    holder = given.members if isinstance(given, Instance) else given
    saved.entries.update(holder.entries if isinstance(holder, Map) else arguments)
    saved.rest = Unknown("it is not among the saved hyperparameters", call.span)
    put(call, module, hparams=saved)


def lightning_models(of_modules: Mapping[str, Model]) -> dict[str, Model]:
    """Models of Lightning's modules and of its trainer, by dotted name."""
    models: dict[str, Model] = {}
    for package in ("lightning", "pytorch_lightning"):
        models[f"{package}.*.Trainer"] = _trainer
        models[f"{package}.*.Trainer().fit"] = partial(_fit, [])  # of a subclass
        models[f"{package}.*.LightningDataModule().__init__"] = lambda call: Const(None)
        for kind in ("Module", "DataModule"):
            models[f"{package}.*.Lightning{kind}().save_hyperparameters"] = method(_save_hyperparameters)
        for name, model in of_modules.items():
            if name.startswith("torch.*.Module()"):
                models[name.replace("torch.*.", f"{package}.*.Lightning")] = model
    return models
