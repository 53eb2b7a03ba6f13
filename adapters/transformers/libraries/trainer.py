"""The Trainer, which draws batches from its datasets and gives them to the model, and its arguments."""

from __future__ import annotations

import glob
from contextlib import suppress

from ....core.interpreter.modelling import (
    Call,
    FieldTuple,
    Function,
    Instance,
    Native,
    get_attribute,
    options_of,
    parts_of,
    shallow_copy,
    special_method,
)
from ....core.space import Purpose
from ....core.values import Const, Entry, Map, Seq, Symbol, Unknown, UnknownValueError, Value, path_of, plain
from ...shared.loaders.stand_ins import put, stock_class
from ...shared.torch_reader.libraries.checkpoints import Continuations
from .batches import collated

_KEPT = "model args data_collator train_dataset eval_dataset".split()
_KEPT_BY_NAME = "model_init compute_loss_func compute_metrics tokenizer processing_class".split()
_UNFOLLOWED = "training_step prediction_step _prepare_inputs _prepare_input get_batch_samples evaluation_loop".split()


class Runs:
    """What the trainers of one reading were asked to do. It is a reading's `state`."""

    has_trained = has_evaluated = False


def _given(value: Value | None) -> Value | None:
    return None if isinstance(value, Const) and value.value is None else value


def _member(trainer: Instance, name: str) -> Value | None:
    return _given(trainer.members.get(name))


def _initialise(trainer: Instance, call: Call) -> None:
    call.allow("optimizers optimizer_cls_and_kwargs preprocess_logits_for_metrics")
    put(call, trainer, **{name: call.optional(place, name) or Const(None) for place, name in enumerate(_KEPT)})
    put(call, trainer, **{name: call.optional(None, name) or Const(None) for name in _KEPT_BY_NAME})
    if build := _member(trainer, "model_init"):
        put(call, trainer, model=call.invoke(build, *[Const(None)] * len(_parameters(build))))
    if callbacks := _given(call.optional(None, "callbacks")):
        call.invoke(Symbol("transformers.CallbackHandler"), callbacks)  # which follows the script's own


def _parameters(function: Value | None) -> list[str]:
    return function.parameters() if isinstance(function, Function) else []


def _loader(trainer: Instance, call: Call, dataset: Value, shuffles: bool) -> Value:
    collate = _member(trainer, "data_collator") or Native(collated)
    options = {"shuffle": Entry(Const(shuffles)), "collate_fn": Entry(collate)}
    span = trainer.origin if isinstance(trainer.origin, type(call.span)) else call.span
    return call.machine.call(Symbol("torch.utils.data.DataLoader"), Call(call.frame, span, [dataset], options))


def _training_loader(trainer: Instance, call: Call) -> Value:
    return _loader(
        trainer, call, _member(trainer, "train_dataset") or Unknown("the trainer has no train_dataset", call.span), True
    )


def _evaluation_loader(trainer: Instance, call: Call) -> Value:
    dataset = _given(call.optional(0, "eval_dataset")) or _member(trainer, "eval_dataset")
    return _loader(trainer, call, dataset or Unknown("the trainer has no eval_dataset", call.span), False)


def _compute_loss(trainer: Instance, call: Call) -> Value:
    model, inputs = call.required(0, "model"), call.required(1, "inputs")
    call.allow("num_items_in_batch", 3)
    arguments = {str(name): entry for name, entry in inputs.entries.items()} if isinstance(inputs, Map) else {}
    rest = inputs.rest if isinstance(inputs, Map) else inputs if isinstance(inputs, Unknown) else None
    forward = special_method(model, "forward")
    if forward and isinstance(forward.function, Function) and not forward.function.keywords_parameter:
        # The trainer removes the columns that the script's own model has no parameter for.
        arguments = {
            name: entry for name, entry in arguments.items() if name in (*_parameters(forward.function), "labels")
        }
    own_loss = _member(trainer, "compute_loss_func")
    labels = arguments.pop("labels", None) if own_loss else None
    outputs = call.machine.call(model, Call(call.frame, call.span, [], arguments, rest))
    if own_loss:
        given = [outputs, labels.value if labels else rest or Const(None)]
        call.machine.call(own_loss, Call(call.frame, call.span, given, {"num_items_in_batch": Entry(Const(None))}))
    loss = Symbol("torch.loss()", call.span)
    return Seq([loss, outputs], "tuple") if call.plain(2, "return_outputs") else loss


def _run_epoch(trainer: Instance, call: Call, loader: Value) -> list[Value]:
    """Give each kind of batch to `compute_loss`, which may be the script's own. Returns the batches."""
    for name in (name for name in _UNFOLLOWED if special_method(trainer, name)):
        call.machine.note_gap(Unknown(f"your trainer's own {name} is not followed", trainer.origin))
    batches = [part.item for part in parts_of(call.frame, loader) or ()] or [loader]
    compute, model = get_attribute(call.frame, trainer, "compute_loss", call.span), _member(trainer, "model")
    takes_count = "num_items_in_batch" in _parameters(trainer.cls and trainer.cls.find("compute_loss"))
    for batch in batches:
        given = [
            model or Unknown("the trainer has no model", call.span),
            shallow_copy(batch) if isinstance(batch, Map) else batch,
        ]
        call.machine.call(
            compute,
            Call(call.frame, call.span, given, {"num_items_in_batch": Entry(Const(None))} if takes_count else {}),
        )
    return batches


def _measure(trainer: Instance, call: Call, batch: Value) -> None:
    """A metric in `compute_metrics` gets the labels that the loss got."""
    measure, labels = _member(trainer, "compute_metrics"), batch.get("labels") if isinstance(batch, Map) else None
    if measure and labels and not isinstance(measure, Unknown):
        predictions = Symbol("transformers.predictions()", call.span)
        call.machine.tentatively(
            lambda: call.invoke(measure, FieldTuple.of(call.span, predictions=predictions, label_ids=labels))
        )


def _evaluate_on(trainer: Instance, call: Call, dataset: Value) -> Value:
    """A plain dict holds several datasets."""
    call.machine.state(Runs).has_evaluated = True
    several = [entry.value for entry in dataset.entries.values()] if isinstance(dataset, Map) else [dataset]
    for one in (one for given in several for one in options_of(call.frame, given) or [given]):
        loader = call.invoke(get_attribute(call.frame, trainer, "get_eval_dataloader", call.span), one)
        for batch in _run_epoch(trainer, call, loader):
            _measure(trainer, call, batch)
    return Symbol("transformers.results()", call.span)


def _evaluate(trainer: Instance, call: Call) -> Value:
    call.allow("ignore_keys metric_key_prefix", 1)
    dataset = _given(call.optional(0, "eval_dataset") or call.optional(None, "test_dataset"))
    dataset = dataset or _member(trainer, "eval_dataset")
    return _evaluate_on(trainer, call, dataset) if dataset else Symbol("transformers.results()", call.span)


def _resumed_folder(trainer: Instance, call: Call) -> str | None:
    """True means the latest checkpoint in `output_dir`. Raises UnknownValueError."""
    given, arguments = call.plain(0, "resume_from_checkpoint"), _member(trainer, "args")
    if given is not True:
        return call.machine.path(str(given)) if given else None
    folder = path_of(plain(get_attribute(call.frame, arguments, "output_dir", call.span))) if arguments else None
    found = glob.glob(glob.escape(call.machine.path(folder)) + "/checkpoint-*") if folder else []
    return max(found, key=lambda path: (len(path), path), default=None)


def _train(trainer: Instance, call: Call) -> Value:
    call.allow("resume_from_checkpoint trial ignore_keys_for_eval", 0)
    call.machine.state(Runs).has_trained = True
    with suppress(UnknownValueError):
        if folder := _resumed_folder(trainer, call):
            call.machine.state(Continuations).append((folder, Purpose.RESUME, call))
    _run_epoch(trainer, call, call.invoke(get_attribute(call.frame, trainer, "get_train_dataloader", call.span)))
    if dataset := _member(trainer, "eval_dataset"):
        _evaluate_on(trainer, call, dataset)
    return Symbol("transformers.results()", call.span)


TRAINER = stock_class(
    "Trainer",
    "transformers.Trainer",
    {
        "__init__": _initialise,
        "train": _train,
        "evaluate": _evaluate,
        "predict": _evaluate,
        "compute_loss": _compute_loss,
        "get_train_dataloader": _training_loader,
        "get_eval_dataloader": _evaluation_loader,
    },
)
