"""Reads a script with all the models in place, and notes each time that scores and labels meet in a loss."""

from __future__ import annotations

import os
from contextlib import suppress

from .....core.adapter import Request
from .....core.census import LabelSource
from .....core.interpreter.modelling import (
    Call,
    Library,
    Model,
    Module,
    Raised,
    allowing,
    allowing_any,
    any_of,
    parts_of,
    reachable,
)
from .....core.interpreter.program import Program
from .....core.interpreter.script_config import NumberArguments
from .....core.python.syntax import function_called
from .....core.values import Const, Entry, Map, Seq, Symbol, Unknown, UnknownValueError, Value, child, walk
from ...labels.cells import Pandas
from ...labels.routes import Route
from ...labels.symbol import Cell, Label, label_in
from ...labels.usage import Usage
from ...labels.vectors import SizedArrays
from ...loaders import loading_libraries
from ...loaders.albumentations import Albumentations
from ...loaders.datasets import Datasets, Loader
from ..extension import Extension
from ..libraries import layers
from ..libraries.checkpoints import Checkpoints
from ..libraries.lightning import lightning_models
from ..libraries.losses import INDEX_CRASH, LossCall, Losses, TiedCount, route_of
from ..libraries.scores import Width
from ..libraries.segmentation_models import segmentation_models
from ..libraries.torchvision_datasets import well_known_classes
from ..libraries.zoo import Zoo
from .watch import Watch

LIBRARIES = frozenset(
    "timm lxml apex accelerate lightning pytorch_lightning ml_collections einops tensorboardX torchsummary torchinfo "
    "torchmetrics seaborn segmentation_models_pytorch easydict yacs hydra omegaconf thop "
    "safetensors".split()
)


def _spawn(call: Call) -> Value:
    return call.invoke(call.required(0, "fn"), Const(0), *getattr(call.optional(1, "args"), "items", ()))


_LAUNCHERS: dict[str, Model] = {
    "torch.*.spawn": allowing("nprocs join daemon start_method", _spawn, 2),
    "accelerate.*.Accelerator().prepare": allowing_any(
        lambda call: Seq(call.args, "tuple") if call.args[1:] else call.required(0)
    ),
}


class Trace:
    """One reading of a script, with all that the models of its libraries saw."""

    def __init__(self, request: Request, extension: type[Extension]) -> None:
        self.request = request
        self.losses, self.checkpoints = Losses(), Checkpoints()
        self.uses: list[LossCall] = self.losses.uses
        self.datasets = Datasets(request.environment.version("torchvision"))
        self.datasets.classes.update(well_known_classes())
        self._classes = layers.layer_classes() | self.losses.classes
        self.zoo = Zoo(self._classes, self.losses.detects)
        self.extension = extension(self)
        self.watch, self.numbers = Watch(self.zoo), NumberArguments()
        self.program = Program(request, self._libraries())
        self.usage = self.program.machine.state(Usage)
        self.program.machine.state(Pandas).version = request.environment.version("pandas")
        self.program.machine.state(Albumentations).version = request.environment.version("albumentations")
        self.program.run(request.args)
        self._tie_indexed_arrays()
        if not any(isinstance(use.route, Route) for use in self.uses):
            self._pair_detector()
        self.extension.finish_trace()

    def _libraries(self) -> list[Library]:
        return [
            Library(LIBRARIES, stand_in=self._missing_engine, observe=self.watch.around),
            Library(observe=self.numbers.around),
            *loading_libraries(self.datasets),
            Library(models=layers.MODELS, resolve=self._layer_class),
            Library(models=self.zoo.models, resolve=self._model_builder),
            Library(models=segmentation_models(self.zoo)),
            Library(models=self.losses.models, resolve=self._metric),
            Library(models=self.checkpoints.models),
            Library(models=lightning_models(layers.MODELS | self.checkpoints.models)),
            Library(models=_LAUNCHERS),
            *self.extension.libraries(),
        ]

    def _layer_class(self, name: str) -> Value | None:
        return self._classes.get(name.rpartition(".")[2]) if name.startswith("torch.nn.") else None

    def _metric(self, name: str) -> Value | None:
        return self.losses.metric(name.rpartition(".")[2]) if name.startswith("torchmetrics.") else None

    def _model_builder(self, name: str) -> Value | None:
        is_builder = name.startswith("torchvision.models.") and not self.program.machine.model_for(name)
        return self.zoo.builder(name.rpartition(".")[2]) if is_builder and "_Weights" not in name else None

    def _missing_engine(self, name: str) -> Value | None:
        """torchvision's tutorial has its training engine downloaded. That leaves the model as it is."""
        paths = (
            os.path.join(root, file_name) for root in self.program.machine.roots for file_name in (name, f"{name}.py")
        )
        if name != "engine" or any(map(os.path.exists, paths)):
            return None
        members = Map({function: Entry(Symbol(f"engine.{function}")) for function in ("train_one_epoch", "evaluate")})
        members.rest = Unknown("the module engine was not found")
        return Module(name, members, None)

    def _tie_indexed_arrays(self) -> None:
        """An array that labels index, such as a confusion matrix, needs a place for each class."""
        call = self.program.machine.outside_call()
        for vector in self.program.machine.state(SizedArrays):
            for label in (index for index in vector.indexed_by if isinstance(index, Label)):
                width = Width(function_called(vector.made_at), "size", vector.written, vector.made_at)
                self.losses.ties.append(TiedCount(width, INDEX_CRASH, route_of(call, label)))

    def _pair_detector(self) -> None:
        """torchvision's training engine is often missing, or is a generator. It passes targets on as they are."""
        call = self.program.machine.outside_call()
        if len(self.zoo.detectors) != 1:
            return
        for loader in (loader for loader in self.datasets.loaders if loader.handed_at or not loader.batches):
            with suppress(UnknownValueError, Raised):
                for batch in (part.item for part in loader.parts(call.frame) or ()):
                    self.zoo.detect(
                        self.zoo.detectors[0], Call(call.frame, loader.making.span), child(batch, 1) or batch
                    )

    def is_scored(self, source: LabelSource) -> bool:
        """Whether the script compares these labels with something, or gives them to code that may."""
        machine = self.program.machine
        given = (value for name, call in machine.recorded if name != "builtins.print" for value in call.values())
        is_given = (isinstance(reached, Cell) and reached.source == source for reached in reachable(given))
        return source in self.usage.scored or any(is_given)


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
