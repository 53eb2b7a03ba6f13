"""The calls that take a config: trainers, models, data loaders and predictors. Together they say what is trained."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace

from ...core.interpreter.modelling import (
    Call,
    Function,
    Instance,
    Library,
    Model,
    allowing,
    allowing_any,
    deep_copy,
    get_attribute,
    models_in,
)
from ...core.interpreter.program import Program
from ...core.python.source import NodeSpan
from ...core.values import Const, Entry, Map, Symbol, Unknown, UnknownValueError, Value, descend, one_or_many, plain
from ..shared.yacs.node import Merge, Merging
from . import catalog
from .catalog import Catalog, Labels, Records
from .mappers import LABEL_WORDS, Mapped, keeps_labels

_TRAINING_SETS = (("DATASETS", "TRAIN"), ("dataloader", "train", "dataset", "names"))
_LOADER = "detectron2.data.loader()"


@dataclass(eq=False)
class ConfigSnapshot:
    """The config as it stood at one call, and what its datasets' functions gave at that moment."""

    tree: Map
    call: NodeSpan
    merges: list[Merge]
    live: Map | None = None
    """The config itself, which the script may go on changing."""
    labels: dict[str, Labels | Unknown] = field(default_factory=dict[str, Labels | Unknown])
    unregistered: list[str] = field(default_factory=list[str])
    mapper_doubt: Unknown | None = None
    mapping: Mapped | None = None
    """What such a mapper does to the labels, if it could be followed."""
    has_trainer: bool = False

    def dataset_names(self) -> list[str]:
        values = (descend(self.tree, address) for address in _TRAINING_SETS)
        with suppress(UnknownValueError):
            return [str(name) for value in values if value for name in one_or_many(plain(value))]
        return []

    def train_on(self, entry: Entry) -> None:
        if isinstance(datasets := self.tree.get("DATASETS"), Map):
            datasets.entries["TRAIN"] = entry

    def fed_by(self, loader: ConfigSnapshot) -> ConfigSnapshot:
        """This call's model, with that loader's data."""
        joined = replace(self, labels=loader.labels, unregistered=loader.unregistered, mapper_doubt=loader.mapper_doubt)
        joined.mapping = loader.mapping
        if isinstance(datasets := loader.tree.get("DATASETS"), Map) and "TRAIN" in datasets.entries:
            joined.train_on(datasets.entries["TRAIN"])
        return joined

    def repeats(self, other: ConfigSnapshot) -> bool:
        """Whether the same model meets the same labels, as when a run is resumed."""

        def gist(snapshot: ConfigSnapshot) -> object:
            tree = plain(snapshot.tree, lambda unknown: unknown.reason)
            model = {**tree["MODEL"], "WEIGHTS": None} if isinstance(snapshot.tree.get("MODEL"), Map) else tree
            labels = [getattr(found, "reason", found) for found in snapshot.labels.values()]
            return model, tree.get("DATASETS"), labels, snapshot.mapper_doubt is None

        with suppress(UnknownValueError):
            return gist(self) == gist(other)
        return False


class _NamedRecords(Records):
    """What `get_detection_dataset_dicts` gives for `names`."""

    __slots__ = ("names",)
    names: Value


def _note_own_steps(call: Call) -> None:
    """A trainer's own step has each batch before the model does."""
    trainer = call.optional(0)
    methods = trainer.cls.methods() if isinstance(trainer, Instance) and trainer.cls else {}
    for name in ("run_step", "before_step"):
        if name in methods and methods[name].words() & LABEL_WORDS:
            call.machine.note_gap(Unknown(f"your own {name} may change them", methods[name].origin))


def _same_config(call: Call) -> Value:
    """A trainer with a constructor of its own starts by scaling the batch size, which leaves the classes alone."""
    return next((value for value in call.values() if isinstance(value, Map)), None) or call.required(0, "cfg")


class Handovers:
    """The calls that were given a config, in their order. Its `library` models them."""

    def __init__(self, program: Program, merging: Merging, datasets: Catalog) -> None:
        self._program, self._merging, self._datasets = program, merging, datasets
        self.trainers: list[ConfigSnapshot] = []
        self._models: list[ConfigSnapshot] = []
        self._loaders: list[ConfigSnapshot] = []
        self._loaders_before: dict[ConfigSnapshot, int] = {}
        self._predictors: list[tuple[int, ConfigSnapshot]] = []
        self.predicts = False
        self.lost_config: Unknown | None = None
        models: dict[str, Model] = {
            "DefaultTrainer": self._trainer,
            "DefaultTrainer().__init__": allowing("self cfg", self._trainer, 0),
            "build_model": self._model,
            "build_detection_train_loader": self._loader,
            "build_train_loader": self._loader,
            "get_detection_dataset_dicts": self._records,
            "DefaultPredictor": self._predictor,
            "auto_scale_workers": allowing_any(_same_config),
        }
        self.library = Library(models=models_in(["detectron2"], models))

    def _taken(self, call: Call) -> ConfigSnapshot | None:
        """A method has its receiver before the config."""
        given = (call.optional(None, "cfg"), *call.args[:2])
        live = next((argument for argument in given if isinstance(argument, Map) and "MODEL" in argument.entries), None)
        if live and isinstance(tree := deep_copy(live), Map):
            return ConfigSnapshot(tree, call.span, list(self._merging.files), live)
        return None

    def _note_lost(self, call: Call) -> None:
        if gap := next((value for value in call.values()[:2] if isinstance(value, Unknown)), None):
            self.lost_config = self.lost_config or Unknown(gap.reason, call.span)

    def _load(self, handover: ConfigSnapshot) -> ConfigSnapshot:
        self._datasets.may_all_be_loaded = True
        for name in handover.dataset_names():
            if entry := self._datasets.entry_of(name):
                handover.labels[name] = catalog.labels_of(self._program.machine, entry)
            else:
                handover.unregistered.append(name)
        return handover

    def _trainer(self, call: Call) -> Value:
        if handover := self._taken(call):
            handover.has_trainer = True
            call.machine.mark_training()
            _note_own_steps(call)
            loader = self._own_loader(call, handover)
            self.trainers.append(handover.fed_by(loader) if loader else self._load(handover))
        else:
            self._note_lost(call)
        return Symbol("detectron2.engine.DefaultTrainer()", call.span)

    def _own_loader(self, call: Call, handover: ConfigSnapshot) -> ConfigSnapshot | None:
        """Follows a subclass's `build_train_loader`, as the trainer's `__init__` does."""
        trainer, known = call.optional(0), len(self._loaders)
        method = trainer.cls.find("build_train_loader") if isinstance(trainer, Instance) and trainer.cls else None
        if trainer is None or not isinstance(method, Function):
            return None
        bound = get_attribute(call.frame, trainer, "build_train_loader", call.span)
        result = call.invoke(bound, deep_copy(handover.tree))
        made = self._loaders[known:]
        del self._loaders[known:]
        is_plain = isinstance(result, Symbol) and result.name == _LOADER
        if is_plain and made and all(made_later.repeats(made[0]) for made_later in made[1:]):
            return made[0]
        self._datasets.may_all_be_loaded = True
        handover.train_on(Entry(Unknown("your own build_train_loader decides what is trained", method.origin)))
        return handover

    def _model(self, call: Call) -> Value:
        if handover := self._taken(call):
            self._loaders_before[handover] = len(self._loaders)
            self._models.append(handover)
        return Symbol("detectron2.modeling.build_model()", call.span)

    def _loader(self, call: Call) -> Value:
        call.allow("sampler total_batch_size aspect_ratio_grouping num_workers prefetch_factor persistent_workers")
        call.allow("pin_memory drop_last single_gpu_batch_size seed")
        call.machine.mark_training()
        handover, dataset = self._taken(call), call.optional(None, "dataset")
        if handover is None:
            self._note_lost(call)
            # Without a config, its first argument is the dataset, and the model says what the config is.
            handover, dataset = (
                ConfigSnapshot(Map({"DATASETS": Entry(Map())}), call.span, []),
                call.optional(0, "dataset"),
            )
        if isinstance(dataset, _NamedRecords) and dataset.is_untouched:
            handover.train_on(Entry(dataset.names))
        elif dataset and not (isinstance(dataset, Const) and dataset.value is None):
            handover.train_on(Entry(Unknown("the loader is given a dataset of your own in its place", call.span)))
        mapper = call.optional(1 if handover.live else None, "mapper")
        self._loaders.append(self._load(handover))
        if mapper and mapper is not handover.live and not keeps_labels(self._program, mapper):
            from .mapper_routes import follow_mapper

            handover.mapper_doubt = Unknown("your own mapper may change them", call.span)
            has_masks = [isinstance(one, Labels) and one.masks and not one.boxes for one in handover.labels.values()]
            handover.mapping = follow_mapper(self._program, mapper, bool(has_masks) and all(has_masks))
        return Symbol(_LOADER, call.span)

    def _records(self, call: Call) -> Value:
        self._datasets.may_all_be_loaded = True
        call.allow("filter_empty min_keypoints proposal_files check_consistency", 1)
        records = _NamedRecords(Labels(), call.span)
        records.names = call.required(0, "names")
        return records

    def _predictor(self, call: Call) -> Value:
        self.predicts = True
        if handover := self._taken(call):
            self._predictors.append((len(self.trainers or self._loaders), handover))
        return Symbol("detectron2.engine.DefaultPredictor()", call.span)

    def trainings(self) -> list[ConfigSnapshot]:
        """Beside a trainer, a loader only previews the data or feeds a hook."""
        if self.trainers or not self._loaders:
            return self.trainers
        if not self._models:
            return [loader for loader in self._loaders if loader.live][:1]
        fed: dict[ConfigSnapshot, ConfigSnapshot] = {}
        for model in self._models:
            made = self._loaders_before[model]
            nearest = [*self._loaders[made:], *reversed(self._loaders[:made])]
            same = (loader for loader in nearest if loader.dataset_names() == model.dataset_names())
            if (loader := next(same, None)) and loader not in fed:  # a later model on it is one for evaluation
                fed[loader] = model
        return [model.fed_by(loader) for loader, model in (fed or {self._loaders[0]: self._models[0]}).items()]

    def predictors_after(self, training: ConfigSnapshot) -> list[ConfigSnapshot]:
        """Those made after the first training, and before any that differs from it."""
        others = (number for number, trainer in enumerate(self.trainers) if not trainer.repeats(training))
        last = next(others, len(self.trainers or self._loaders))
        return [predictor for trained, predictor in self._predictors if 0 < trained <= last]
