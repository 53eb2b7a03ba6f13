"""Lightning's Trainer, which calls the steps and the data hooks of the user's classes."""

from __future__ import annotations

from collections.abc import Mapping

from ....core.interpreter.modelling import Call, Function, Instance, Model, Record, parts_of
from ....core.values import Const, Entry, Map, Seq, Unknown, Value
from .stand_ins import method, put

_PHASES = (
    (1, "train_dataloaders", "train_dataloader", "training_step"),
    (2, "val_dataloaders", "val_dataloader", "validation_step"),
)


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


def _run_steps(call: Call, model: Value, step: str, given: Value) -> None:
    for loader in given.items if isinstance(given, Seq) and step == "validation_step" else [given]:
        for batch in _batches(call, loader):
            _hook(call, model, step, batch, Const(0), Const(0))


def _fit(call: Call) -> Value:
    model, first = call.required(0, "model"), call.optional(1, "train_dataloaders")
    data = call.optional(3, "datamodule") or (first if isinstance(first, Instance) else None)
    for owner in (data, model):
        _hook(call, owner, "prepare_data")
        _hook(call, owner, "setup", Const("fit"))
    for position, parameter, hook, step in _PHASES:
        if given := _hook(call, data, hook) or call.optional(position, parameter) or _hook(call, model, hook):
            _run_steps(call, model, step, given)
    return Const(None)


def _save_hyperparameters(module: Instance, call: Call) -> None:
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
        models[f"{package}.*.Trainer().fit"] = _fit
        models[f"{package}.*.LightningDataModule().__init__"] = lambda call: Const(None)
        for kind in ("Module", "DataModule"):
            models[f"{package}.*.Lightning{kind}().save_hyperparameters"] = method(_save_hyperparameters)
        for name, model in of_modules.items():
            if name.startswith("torch.*.Module()"):
                models[name.replace("torch.*.", f"{package}.*.Lightning")] = model
    return models
