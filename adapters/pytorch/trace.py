"""Reads a script with all the models in place, and notes each time that scores and labels meet in a loss."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal

from ...core.adapter import Request
from ...core.python.attributes import get_attribute
from ...core.python.objects import Call, Instance, Model, Raised
from ...core.python.program import Program
from ...core.python.source import NodeSpan
from ...core.python.symbolic import any_of, parts_of
from ...core.values import Const, NotKnown, Seq, Symbol, Unknown, Value, child, walk
from . import arrays, layers, tables, transforms
from .datasets import Datasets, Loader, coco_json
from .files import Files, join_class_folders
from .labels import Label, Route, label_in
from .layers import Scores, Width, module_class
from .stock import put
from .zoo import Family, Zoo

LIBRARIES = frozenset(
    "timm lxml apex accelerate lightning pytorch_lightning ml_collections einops tensorboardX torchsummary torchinfo "
    "torchmetrics seaborn transformers segmentation_models_pytorch easydict yacs hydra omegaconf thop".split()
)
_LOSSES = {"CrossEntropyLoss": "cross_entropy", "NLLLoss": "nll_loss"}
_BINARY_LOSSES = {"BCEWithLogitsLoss": "binary_cross_entropy_with_logits", "BCELoss": "binary_cross_entropy"}
_MAKING = "making of loss"


@dataclass(frozen=True)
class Use:
    """`making` is the call that was given the loss's options."""

    kind: Literal["classes", "binary"] | Family
    widths: tuple[Width | Unknown, ...]
    route: Route | Unknown
    span: NodeSpan
    making: Call | None = None
    first_option: int = 0


def _route(call: Call, labels: Value | None) -> Route | Unknown:
    try:
        label = labels and label_in(call.frame, labels)
        if label:
            return label.route
    except NotKnown as gap:
        return gap.unknown
    if isinstance(labels, Unknown):
        return Unknown(labels.reason, labels.origin or call.span)
    return Unknown("they are not read from a file in a way that is followed", (labels and labels.origin) or call.span)


def detection_labels(call: Call, targets: Value) -> Value | None:
    parts = parts_of(call.frame, targets)
    one = (
        any_of(call.frame, parts)
        if parts
        else targets.items[0]
        if isinstance(targets, Seq) and targets.items
        else targets
    )
    return child(one, "labels")


class Trace:
    def __init__(self, request: Request) -> None:
        self.program = Program(request, LIBRARIES)
        self.uses: list[Use] = []
        self.datasets = Datasets(request.environment.version("torchvision"))
        self._classes = layers.layer_classes()
        self.zoo = Zoo(self._classes, self._detects)
        machine = self.program.machine
        for models in (
            arrays.MODELS,
            tables.MODELS,
            transforms.MODELS,
            layers.MODELS,
            Files().models,
            self.datasets.models,
            self.zoo.models,
        ):
            machine.models.update(models)
        machine.models.update(self._loss_models())
        machine.resolvers.append(self._resolve)
        machine.annotations, machine.join = coco_json, join_class_folders
        self.program.run(request.args)
        if not any(isinstance(use.route, Route) for use in self.uses):
            self._pair_detector()

    def _resolve(self, name: str) -> Value | None:
        last = name.rpartition(".")[2]
        if name.startswith("torch.nn.") and last in self._classes:
            return self._classes[last]
        if name.startswith(("torchvision.datasets.", "torch.utils.data.")):
            return self.datasets.classes.get(last)
        is_builder = name.startswith("torchvision.models.") and not self.program.machine.model_for(name)
        return self.zoo.builder(last) if is_builder and "_Weights" not in name else None

    def _loss_models(self) -> dict[str, Model]:
        models: dict[str, Model] = {}
        for name, function in (_LOSSES | _BINARY_LOSSES).items():
            kind = "classes" if name in _LOSSES else "binary"
            models[f"torch.*.{function}"] = lambda call, kind=kind: self._loss(kind, call, call, 2)
            self._classes[name] = module_class(
                name,
                partial(self._loss_forward, kind),
                __init__=lambda own, call: put(call, own, **{_MAKING: Const(call)}),
            )
        for package in ("lightning", "pytorch_lightning"):
            models[f"{package}.*.Trainer().fit"] = self._fit
            for name, model in layers.MODELS.items():
                if name.startswith("torch.*.Module()"):
                    models[name.replace("torch.*.", f"{package}.*.Lightning")] = model
        models["torch.*.spawn"] = lambda call: call.invoke(
            call.required(0, "fn"), Const(0), *getattr(call.optional(1, "args"), "items", ())
        )
        models["accelerate.*.Accelerator().prepare"] = lambda call: (
            Seq(call.args, "tuple") if call.args[1:] else call.required(0)
        )
        return models

    def _note(self, call: Call, use: Use) -> Value:
        call.machine.milestones += 1
        self.uses.append(use)
        return Symbol("torch.loss()", call.span)

    def _loss(self, kind: Literal["classes", "binary"], call: Call, making: Call | None, first: int) -> Value:
        scores = call.required(0, "input")
        origin = scores.origin if isinstance(scores, Unknown) else None
        width = (
            scores.width
            if isinstance(scores, Scores)
            else Unknown(getattr(scores, "reason", "it is no layer's output"), origin or call.span)
        )
        return self._note(call, Use(kind, (width,), _route(call, call.optional(1, "target")), call.span, making, first))

    def _loss_forward(self, kind: Literal["classes", "binary"], loss: Instance, call: Call) -> Value:
        return self._loss(kind, call, getattr(loss.members.get(_MAKING), "value", None), 0)

    def _detects(self, call: Call, family: Family, widths: list[Width | Unknown], targets: Value) -> Value:
        return self._note(call, Use(family, tuple(widths), _route(call, detection_labels(call, targets)), call.span))

    def _fit(self, call: Call) -> Value:
        model = call.required(0, "model")
        for position, name, step in (
            (1, "train_dataloaders", "training_step"),
            (2, "val_dataloaders", "validation_step"),
        ):
            for part in parts_of(call.frame, call.optional(position, name) or Const(None)) or ():
                call.invoke(get_attribute(call.frame, model, step, call.span), part.item, Const(0))
        return Const(None)

    def _pair_detector(self) -> None:
        """torchvision's training engine is often missing, or is a generator. It passes targets on as they are."""
        call = self.program.machine.outside_call()
        if len(self.zoo.detectors) != 1:
            return
        for loader in self.datasets.loaders:
            with suppress(NotKnown, Raised):
                for batch in (part.item for part in loader.parts(call.frame) or ()):
                    self.zoo.detect(
                        self.zoo.detectors[0], Call(call.frame, loader.making.span), child(batch, 1) or batch
                    )


def labels_of(call: Call, loader: Loader) -> dict[tuple[object, ...], Route]:
    """The labels in a loader's batches, by their place in a batch."""
    found: dict[tuple[object, ...], Route] = {}
    for number, batch in enumerate(loader.batches):
        for address, node in walk(batch):
            parts = None if isinstance(node, Label) else parts_of(call.frame, node)
            inner = walk(any_of(call.frame, parts), address) if parts else [(address, node)]
            for place, leaf in inner:
                with suppress(NotKnown):
                    if (
                        isinstance(leaf, Label | Seq)
                        and (label := label_in(call.frame, leaf))
                        and (isinstance(leaf, Label) or parts_of(call.frame, leaf))
                    ):
                        found[(number, *place)] = label.route
    return found
