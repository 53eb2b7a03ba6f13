"""Reads a script with all the models in place, and notes each time that scores and labels meet in a loss."""

from __future__ import annotations

import os
from contextlib import suppress

from ....core.adapter import Request
from ....core.census import LabelSource
from ....core.interpreter.machine.heap import reachable
from ....core.interpreter.machine.objects import Call, Model, Module, Raised
from ....core.interpreter.machine.symbolic import any_of, parts_of
from ....core.interpreter.program import Program
from ....core.values import Const, Entry, Map, Seq, Symbol, Unknown, UnknownValueError, Value, child, walk
from ..labels.routes import Route
from ..labels.symbol import Cell, Label, label_in
from ..libraries import arrays, layers, tables, transforms
from ..libraries.checkpoints import Checkpoints
from ..libraries.datasets import Datasets, Loader, coco_json
from ..libraries.files import FileModels, join_class_folders
from ..libraries.frames import PANDAS_VERSION
from ..libraries.lightning import lightning_models
from ..libraries.losses import LossCall, Losses
from ..libraries.other_zoos import OtherZoos
from ..libraries.torchvision_datasets import well_known_classes
from ..libraries.zoo import Zoo
from .watch import Watch

LIBRARIES = frozenset(
    "timm lxml apex accelerate lightning pytorch_lightning ml_collections einops tensorboardX torchsummary torchinfo "
    "torchmetrics seaborn transformers segmentation_models_pytorch easydict yacs hydra omegaconf thop "
    "safetensors".split()
)
_LAUNCHERS: dict[str, Model] = {
    "torch.*.spawn": lambda call: call.invoke(
        call.required(0, "fn"), Const(0), *getattr(call.optional(1, "args"), "items", ())
    ),
    "accelerate.*.Accelerator().prepare": lambda call: Seq(call.args, "tuple") if call.args[1:] else call.required(0),
}


class Trace:
    def __init__(self, request: Request) -> None:
        self.program = Program(request, LIBRARIES)
        self.losses, self.checkpoints = Losses(), Checkpoints()
        self.uses: list[LossCall] = self.losses.uses
        self.datasets = Datasets(request.environment.version("torchvision"))
        self.datasets.classes.update(well_known_classes())
        self._classes = layers.layer_classes() | self.losses.classes
        self.zoo = Zoo(self._classes, self.losses.detects)
        self._others = OtherZoos(self.zoo, self.losses)
        machine = self.program.machine
        for models in (
            arrays.MODELS,
            tables.MODELS,
            transforms.MODELS,
            layers.MODELS,
            FileModels().models,
            self.datasets.models,
            self.zoo.models,
            self._others.models,
            self.losses.models,
            self.checkpoints.models,
            lightning_models(layers.MODELS | self.checkpoints.models),
            _LAUNCHERS,
        ):
            machine.models.update(models)
        machine.resolvers.append(self._resolve)
        machine.annotations, machine.join = coco_json, join_class_folders
        machine.importer.stand_ins = self._missing_engine
        machine.shared[PANDAS_VERSION] = Const(request.environment.version("pandas"))
        self.watch = Watch(machine.call, self.zoo)
        machine.call = self.watch.call
        self.program.run(request.args)
        if not any(isinstance(use.route, Route) for use in self.uses):
            self._pair_detector()

    def _resolve(self, name: str) -> Value | None:
        last = name.rpartition(".")[2]
        if name.startswith("torch.nn.") and last in self._classes:
            return self._classes[last]
        if name.startswith(("torchvision.datasets.", "torch.utils.data.")):
            return self.datasets.classes.get(last)
        if name.startswith("torchmetrics."):
            return self.losses.metric(last)
        if name.startswith("transformers."):
            return self._others.transformer(name)
        is_builder = name.startswith("torchvision.models.") and not self.program.machine.model_for(name)
        return self.zoo.builder(last) if is_builder and "_Weights" not in name else None

    def _missing_engine(self, name: str) -> Value | None:
        """torchvision's tutorial has its training engine downloaded. That leaves the model as it is."""
        paths = (
            os.path.join(root, own) for root in self.program.machine.importer.roots for own in (name, f"{name}.py")
        )
        if name != "engine" or any(map(os.path.exists, paths)):
            return None
        members = Map({own: Entry(Symbol(f"engine.{own}")) for own in ("train_one_epoch", "evaluate")})
        members.rest = Unknown("the module engine was not found")
        return Module(name, members, None)

    def _pair_detector(self) -> None:
        """torchvision's training engine is often missing, or is a generator. It passes targets on as they are."""
        call = self.program.machine.outside_call()
        if len(self.zoo.detectors) != 1:
            return
        for loader in (own for own in self.datasets.loaders if own.handed_at or not own.batches):
            with suppress(UnknownValueError, Raised):
                for batch in (part.item for part in loader.parts(call.frame) or ()):
                    self.zoo.detect(
                        self.zoo.detectors[0], Call(call.frame, loader.making.span), child(batch, 1) or batch
                    )

    def is_scored(self, source: LabelSource) -> bool:
        """Whether the script compares these labels with something, or gives them to code that may."""
        machine = self.program.machine
        given = (value for name, call in machine.recorded if name != "builtins.print" for value in call.values())
        is_given = (isinstance(own, Cell) and own.source == source for own in reachable(given))
        return f"scored {source}" in machine.shared or any(is_given)


def labels_of(call: Call, loader: Loader) -> dict[tuple[object, ...], Route]:
    """The labels in a loader's batches, by their place in a batch."""
    found: dict[tuple[object, ...], Route] = {}
    for number, batch in enumerate(loader.batches):
        for address, node in walk(batch):
            parts = None if isinstance(node, Label) else parts_of(call.frame, node)
            inner = walk(any_of(call.frame, parts), address) if parts else [(address, node)]
            for place, leaf in inner:
                with suppress(UnknownValueError):
                    if (
                        isinstance(leaf, Label | Seq)
                        and (label := label_in(call.frame, leaf))
                        and (isinstance(leaf, Label) or parts_of(call.frame, leaf))
                    ):
                        found[(number, *place)] = label.route
    return found
