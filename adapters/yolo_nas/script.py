"""A script or notebook, up to its call of `Trainer.train`."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from ...core.adapter import Request
from ...core.interpreter.modelling import (
    Call,
    Instance,
    Interpreter,
    Library,
    Model,
    Native,
    allowing_any,
    deep_copy,
    models_in,
)
from ...core.interpreter.program import Program
from ...core.interpreter.script_config import ScriptConfig, ScriptEditor
from ...core.numbering import CategoryPosition
from ...core.space import Names, Role, Setting, Split, Unread, unread, unread_labels
from ...core.values import Const, Entry, Map, Seq, Symbol, Unknown, Value, child, descend, items_of, plain, traced
from ...core.workspace.location import Location, Refusal, display_path
from ...core.workspace.source import Span
from ...core.yaml.reader import read_mapping
from . import setup as nas
from .recipe import packaged_recipes
from .saved import add_resumed
from .script_checkpoints import add_fine_tuned, add_tested, experiment_folder

_KIND, _GIVEN = "kind of part", "arguments of part"  # no attribute has a space in its name
_LOADER_DEFAULTS = {
    nas.TEXT: "coco_detection_yolo_format_base_dataset_params.yaml",
    nas.COCO_2017: "coco_detection_dataset_params.yaml",
    nas.ROBOFLOW: "roboflow_detection_dataset_params.yaml",
}
_LOADERS = (
    *("coco_detection_yolo_format_{}", "roboflow_{}_yolox", "coco2017_{}"),
    *(f"coco2017_{{}}_{model}" for model in ("yolo_nas", "ppyoloe", "yolox")),
)
_MODEL_OPTIONS = (
    "strict_load checkpoint_path pretrained_weights load_backbone download_required_code checkpoint_num_classes "
    "num_input_channels"
)
_DATASET_OPTIONS = (
    "data_dir input_dim transforms max_num_samples cache cache_dir cache_annotations ignore_empty_annotations "
    "class_inclusion_list all_classes_list class_ids_to_ignore with_crowd tight_box_rotation verbose show_all_warnings "
    "download label_file_ext"
)
_PART_OPTIONS = (
    "use_static_assigner reg_max use_varifocal_loss classification_loss_weight iou_loss_weight dfl_loss_weight "
    "use_batched_assignment use_l1 center_sampling_radius iou_type iou_weight obj_weight cls_weight cls_pos_weight "
    "dynamic_ks_bias sync_num_fgs obj_loss_fix post_prediction_callback normalize_targets iou_thres recall_thres "
    "score_thres top_k_predictions dist_sync_on_step accumulate_on_cpu calc_best_score_thresholds "
    "include_classwise_ap class_names state_dict_prefix"
)
_TRAIN_OPTIONS = "test_loaders additional_configs_to_log"
_BY_HAND = Unknown("the dataset is not one of super-gradients' detection datasets")


_OWN, _KEPT = "a dataset of the user's", ("data_dir", "all_classes_list")


def _part(kind: str, given: Map, span: Span) -> Instance:
    """A library object of which only its kind and arguments are known."""
    members = Map({_KIND: Entry(Const(kind)), _GIVEN: Entry(given)})
    members.rest = Symbol(f"super_gradients.{kind}()", span)
    return Instance(None, members, span)


def _arguments(call: Call, names: tuple[str, ...], harmless: str) -> Map:
    """A call's arguments by name. Those that are neither among `names` nor `harmless` are left over."""
    call.allow(harmless)
    given = Map(
        {**{name: entry for place, name in enumerate(names) if (entry := call.entry(place, name))}, **call.kwargs},
        call.span,
    )
    given.rest = call.rest
    return given


def _unpacked(value: Value | None) -> tuple[str, Map] | None:
    members = value.members if isinstance(value, Instance) else None
    kind, given = child(members, _KIND), child(members, _GIVEN)
    return (str(kind.value), given) if isinstance(kind, Const) and isinstance(given, Map) else None


def _keep_arguments(call: Call) -> Value:
    """The constructor of the base of the user's own dataset."""
    given, dataset = _arguments(call, ("self", "data_dir", "original_target_format"), _DATASET_OPTIONS), call.args[0]
    if isinstance(dataset, Instance):
        kept = {_KIND: Entry(Const(_OWN)), _GIVEN: Entry(given)}
        for name, entry in (kept | {key: given.entries[key] for key in _KEPT if key in given.entries}).items():
            call.machine.put(dataset.members, name, entry)
    return Const(None)


def _loss_parameters(kind: str) -> tuple[str, ...]:
    return ("strides", "num_classes") if kind.startswith("YoloX") else ("num_classes",)


class _Script:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.trainings: list[Map] = []
        self.datasets: list[Value] = []
        self.test_metrics: list[Value | None] = []
        self.tests: list[Map] = []
        self.folder = request.folder
        models: dict[str, Model] = {
            **{kind: partial(self._dataset_call, kind) for kind in nas.POSITIONS},
            **{
                loader.format(split): partial(self._loader_call, loader.format(split))
                for loader in _LOADERS
                for split in ("train", "val")
            },
            **{kind: partial(self._simple, kind, _loss_parameters(kind)) for kind in nas.LOSSES},
            **{kind: partial(self._simple, kind, ("num_cls",)) for kind in nas.METRICS},
            "DetectionDataset().__init__": _keep_arguments,
            "models.get": self._model,
            "dataloaders.get": self._get_loader,
            "Trainer().train": self._train,
            "Trainer().test": self._test,
        }
        models = models_in(["super_gradients"], models)
        models["torch.*.DataLoader"] = self._torch_loader
        self.program = Program(request, [Library(("super_gradients", "roboflow", "hydra", "omegaconf"), models)])

    def empty_setup(self, folder: str) -> nas.NasSetup:
        return nas.NasSetup(ScriptEditor(self.request, _config), request=self.request, folder=folder)

    def _simple(self, kind: str, leading: tuple[str, ...], call: Call) -> Value:
        return _part(kind, _arguments(call, leading, _PART_OPTIONS), call.span)

    def _model(self, call: Call) -> Value:
        given = _arguments(call, ("model_name", "arch_params", "num_classes"), _MODEL_OPTIONS)
        model = _part("models.get", given, call.span)

        def replace_head(later: Call) -> Value:
            if entry := later.entry(0, "new_num_classes"):
                later.machine.put(given, "num_classes", entry)
            return Const(None)

        methods: dict[str, Model] = {
            **dict.fromkeys(("to", "cuda", "cpu", "train", "eval"), allowing_any(lambda call: model)),
            "replace_head": replace_head,
        }
        model.members.entries.update((name, Entry(Native(method))) for name, method in methods.items())
        return model

    def _dataset(self, kind: str, given: Map, call: Call) -> Value:
        """It knows its `classes`, since scripts often count them."""
        dataset, setup = _part(kind, given, call.span), self.empty_setup(call.machine.folder)
        nas.add_dataset(setup, Role.TRAIN, kind, kind, _parameters(ScriptConfig(Map(), set()), kind, given))
        split = setup.splits[0]
        census = self.request.census(split.source) if split.source and not split.names else None
        step = split.step(CategoryPosition)
        names = split.names.values if split.names else [c.name for c in step.kept(census)] if step and census else None
        dataset.members.entries["classes"] = Entry(
            traced(list(names), call.span) if names else Unknown("the classes were not read", call.span)
        )
        self.datasets.append(dataset)
        return dataset

    def _dataset_call(self, kind: str, call: Call) -> Value:
        return self._dataset(kind, _arguments(call, nas.POSITIONS[kind], _DATASET_OPTIONS), call)

    def _loader(self, dataset: Value, call: Call) -> Value:
        loader = _part("DataLoader", Map({"dataset": Entry(dataset)}), call.span)
        loader.members.entries["dataset"] = Entry(dataset)
        return loader

    def _torch_loader(self, call: Call) -> Value:
        call.allow("batch_size shuffle sampler batch_sampler num_workers", 1)
        call.allow("pin_memory drop_last timeout worker_init_fn generator prefetch_factor persistent_workers")
        collate = call.optional(6, "collate_fn")
        if collate and not isinstance(collate, Const) and not _is_stock(collate):
            return self._loader(Unknown("its collate_fn may change them", call.span), call)
        return self._loader(call.required(0, "dataset"), call)

    def _defaults(self, kind: str, name: str) -> Map:
        """A named loader merges the user's keys over those of a packaged file."""
        split = "train" if "train" in name else "val"
        stock = {"classes": [f"COCO class {index}" for index in range(nas.STOCK_CLASSES)]} if kind == nas.TEXT else {}
        stock |= {"json_file": f"instances_{split}2017.json", "split": "train" if split == "train" else "valid"}
        defaults = traced(stock)
        with suppress(Refusal):
            if folder := packaged_recipes(self.request):
                document = read_mapping(
                    self.request.files, os.path.join(folder, "dataset_params", _LOADER_DEFAULTS[kind])
                )
                classes = descend(document, (f"{split}_dataset_params", "classes"))
                defaults = traced(stock | {"classes": plain(classes)}) if classes else defaults
        assert isinstance(defaults, Map)
        return defaults

    def _named_loader(self, name: str, parameters: Value | None, call: Call) -> Value:
        kind, given = (
            nas.dataset_of_loader(name),
            deep_copy(parameters) if isinstance(parameters, Map | Unknown) else Map(None, call.span),
        )
        if kind is None or not isinstance(given, Map):
            return self._loader(given if isinstance(given, Unknown) else _BY_HAND, call)
        given.entries = ({} if given.rest else self._defaults(kind, name).entries) | given.entries
        return self._loader(self._dataset(kind, given, call), call)

    def _loader_call(self, name: str, call: Call) -> Value:
        call.allow("dataloader_params", 1)
        return self._named_loader(name, call.optional(0, "dataset_params"), call)

    def _get_loader(self, call: Call) -> Value:
        dataset, parameters = call.optional(3, "dataset"), call.optional(1, "dataset_params")
        kind = getattr(child(call.optional(2, "dataloader_params"), "dataset"), "value", None)
        if kind in nas.POSITIONS and isinstance(parameters, Map):
            dataset = self._dataset(kind, parameters, call)
        return (
            self._loader(dataset, call) if dataset else self._named_loader(str(call.plain(0, "name")), parameters, call)
        )

    def _test(self, call: Call) -> Value:
        call.allow_any()  # no loss is computed for training
        self.tests.append(_arguments(call, ("model", "test_loader"), ""))
        if self.trainings and "test_metrics_list" in call.kwargs:
            self.test_metrics.append(deep_copy(call.kwargs["test_metrics_list"].value))
        return Symbol("super_gradients.results()", call.span)

    def _train(self, call: Call) -> Value:
        given = deep_copy(
            _arguments(call, ("model", "training_params", "train_loader", "valid_loader"), _TRAIN_OPTIONS)
        )
        call.machine.mark_training()
        assert isinstance(given, Map)
        self.folder = self.folder if self.trainings else call.machine.folder
        self.trainings.append(given)
        return Symbol("super_gradients.results()", call.span)


def _argument(config: ScriptConfig, owner: str, given: Value | None, name: str, default: object = None) -> Setting:
    entry = given.entries.get(name) if isinstance(given, Map) else None
    gap = None if entry else child(given, name)
    holder = given.origin if isinstance(given, Map) and isinstance(given.origin, Span) else None
    return config.argument(owner, name, Entry(gap) if gap else entry, holder, default)


def _parameters(config: ScriptConfig, owner: str, given: Map) -> nas.Parameters:
    return cache(partial(_argument, config, owner, given))


def _count_argument(config: ScriptConfig, given: Map) -> Setting:
    """The `num_classes` of `models.get`, which may also stand among its `arch_params`."""
    in_call, in_arch = descend(given, ("num_classes",)), descend(given, ("arch_params", "num_classes"))
    is_unset = in_call is None or (isinstance(in_call, Const) and in_call.value is None)
    holder = given.get("arch_params") if is_unset and in_arch else given
    setting = _argument(config, "models.get", holder, "num_classes", nas.STOCK_CLASSES)
    return replace(setting, value=nas.STOCK_CLASSES) if setting.value is None and not setting.unknown else setting


def _head(config: ScriptConfig, setup: nas.NasSetup, model: Value | None) -> Setting | None:
    _, given = _unpacked(model) or ("", None)
    if given is None:
        foreign = Unknown("it does not come from models.get", model and model.origin)
        setup.unread.append(unread("the model", model if isinstance(model, Unknown) else foreign))
        return None
    name = given.get("model_name")
    architecture = name.value if isinstance(name, Const) else name.name if isinstance(name, Symbol) else "yolo_nas"
    if not nas.is_detector(architecture):
        setup.unread.append(
            Unread(f"{architecture} is not a YOLO-NAS, PP-YOLOE or YOLOX detector, so it was not checked")
        )
        return None
    return _count_argument(config, given)


def _named_parts(value: Value | None, kinds: tuple[str, ...]) -> list[tuple[str, Value]]:
    """A loss or metric is an object, or a dict from its name to its arguments."""
    parts = value.items if isinstance(value, Seq) and not value.lost else [value]
    found: list[tuple[str, Value]] = [unpacked for part in parts if (unpacked := _unpacked(part))]
    return found + [
        (kind, given) for part in parts if isinstance(part, Map) for kind in kinds if (given := part.get(kind))
    ]


def _loss_counts(config: ScriptConfig, parameters: Value | None) -> list[Setting]:
    """A loss is given as an object, or by name with `criterion_params`."""
    loss = child(parameters, "loss")
    named = [(str(loss.value), child(parameters, "criterion_params") or Map())] if isinstance(loss, Const) else []
    losses = [*named, *_named_parts(loss, nas.LOSSES)]
    return [_argument(config, kind, given, "num_classes") for kind, given in losses if kind in nas.LOSSES]


def _loads_checkpoint_by_count(model: Value | None) -> bool:
    given = (_unpacked(model) or ("", Map()))[1].entries
    is_loaded = "checkpoint_path" in given and getattr(given["checkpoint_path"].value, "value", "?") is not None
    return is_loaded and "checkpoint_num_classes" not in given


def _add_counts(config: ScriptConfig, setup: nas.NasSetup, training: Map, test_metrics: list[Value | None]) -> None:
    head, parameters = _head(config, setup, training.get("model")), training.get("training_params")
    if head is None:
        return
    losses, validation_metrics = _loss_counts(config, parameters), child(parameters, "valid_metrics_list")
    metrics: list[Setting] = []
    for metric_list in (validation_metrics, *test_metrics):
        for kind, given in _named_parts(metric_list, nas.METRICS):
            metrics.append(_argument(config, kind, given, "num_cls"))
            setup.metric_names.append((_argument(config, kind, given, "class_names"), metrics[-1]))
    nas.add_counts(setup, head, losses, metrics)
    if _loads_checkpoint_by_count(training.get("model")):
        advice = (
            f"the checkpoint is loaded with this count: when you change it, add checkpoint_num_classes={head.value}"
        )
        setup.counts[0] = replace(setup.counts[0], fixed_because=advice)
    for name, value in (("the loss", child(parameters, "loss")), ("the metrics", validation_metrics)):
        if isinstance(value, Unknown):
            setup.unread.append(unread(name, value))


def _is_stock(value: Value) -> bool:
    """Whether it is an object of super-gradients' own, or a dict that names one."""
    return isinstance(value, Map) or getattr(value, "name", "").startswith("super_gradients.")


def _doubt_about_transforms(parameters: Map) -> Unknown | None:
    entry = parameters.entries.get("transforms")
    steps = entry.value.items if entry and isinstance(entry.value, Seq) and not entry.value.lost else None
    if entry is None or isinstance(entry.value, Const) or (steps is not None and all(map(_is_stock, steps))):
        return None
    return Unknown("a transform of your own may change them", entry.site or parameters.origin)


def _wrong_target_format(parameters: Map) -> Span | None:
    """The list of transforms, if none of them puts the class first, where the losses read it."""
    steps = parameters.get("transforms")
    if not isinstance(steps, Seq) or not steps.items or not isinstance(steps.origin, Span):
        return None
    names = (str(name) for step in steps.items for name in getattr(step, "entries", [getattr(step, "name", "")]))
    return None if any("TargetsFormat" in name for name in names) else steps.origin


def _add_own(machine: Interpreter, setup: nas.NasSetup, split: Split, dataset: Instance, given: nas.Parameters) -> None:
    from .own_dataset import own_split

    listed = given("all_classes_list")
    names = Names(tuple(map(str, items)), listed, repairable=False) if (items := items_of(listed.value)) else None
    found = own_split(machine, split, dataset, (_unpacked(dataset) or ("", Map()))[1], names)
    if isinstance(found, Unknown):
        setup.unread.append(unread_labels(split.role, f"the labels of {split.key}", found))
    setup.splits.append(found if isinstance(found, Split) else replace(split, names=names))


def _add_training(script: _Script, config: ScriptConfig, setup: nas.NasSetup, training: Map) -> None:
    _add_counts(config, setup, training, script.test_metrics)
    if not setup.counts and not isinstance(training.get("model"), Unknown):
        return
    for key, role in (("train_loader", Role.TRAIN), ("valid_loader", Role.VALIDATION)):
        loader = _unpacked(given := training.get(key))
        dataset = loader[1].get("dataset") if loader else given
        kind, parameters = _unpacked(dataset) or (dataset if isinstance(dataset, Unknown) else _BY_HAND, Map())
        kind = _doubt_about_transforms(parameters) or kind
        if kind == _OWN and isinstance(dataset, Instance):
            _add_own(
                script.program.machine, setup, Split(role, key, None), dataset, _parameters(config, key, parameters)
            )
            continue
        nas.add_dataset(setup, role, key, kind, _parameters(config, key, parameters))
        if isinstance(kind, str) and (place := _wrong_target_format(parameters)):
            setup.wrong_formats.append((key, place))


def _gist(script: _Script, training: Map) -> object:
    """Equal for two runs in which the same counts meet the same labels, as when a frozen model is trained on."""
    setup = script.empty_setup(script.folder)
    _add_training(script, ScriptConfig(Map(), script.program.own_paths), setup, training)
    splits = [(split.source, split.steps, split.names and split.names.values) for split in setup.splits]
    return {count.size for count in setup.counts}, splits


def _model_arguments(config: ScriptConfig, run: Map) -> nas.Parameters:
    return _parameters(config, "models.get", (_unpacked(run.get("model")) or ("", Map()))[1])


def _add_test(script: _Script, config: ScriptConfig, setup: nas.NasSetup, test: Map) -> None:
    """For a script that only tests: its dataset's names, and the checkpoint that must have them too."""
    loader = _unpacked(test.get("test_loader"))
    if dataset := loader and _unpacked(loader[1].get("dataset")):
        nas.add_dataset(setup, Role.TEST, "test_loader", dataset[0], _parameters(config, "test_loader", dataset[1]))
        add_tested(setup, _model_arguments(config, test), script.program.machine)


def _read(request: Request) -> tuple[ScriptConfig, nas.NasSetup]:
    script = _Script(request)
    script.program.run(request.args)
    config, setup = ScriptConfig(Map(), script.program.own_paths), script.empty_setup(script.folder)
    setup.unread += script.program.remarks(bool(script.trainings))
    if not script.trainings:
        for test in script.tests[:1]:
            _add_test(script, config, setup, test)
        setup.unread.append(
            Unread("no call of Trainer.train was found in this program", (Location(display_path(request.target)),))
        )
        return config, setup
    training, *later = script.trainings
    _add_training(script, config, setup, training)
    machine, options = (
        script.program.machine,
        partial(_argument, config, "training_params", training.get("training_params")),
    )
    add_resumed(setup, options, experiment_folder(machine), machine.path)
    add_fine_tuned(setup, _model_arguments(config, training), machine)
    if others := [other.origin for other in later if _gist(script, other) != _gist(script, training)]:
        where = tuple(call.locate() for call in others if isinstance(call, Span))
        setup.unread.append(Unread("the script trains more than once; only the first run was checked", where))
    if setup.splits:
        for kind, parameters in filter(None, map(_unpacked, script.datasets)):
            if not any(
                _is_same(parameters, trained_on) for run in script.trainings for trained_on in _datasets_of(run)
            ):
                nas.add_dataset(setup, Role.TEST, "test set", kind, _parameters(config, "test set", parameters))
    return config, setup


def _datasets_of(training: Map) -> list[Map]:
    loaders = (_unpacked(training.get(key)) for key in ("train_loader", "valid_loader"))
    return [dataset[1] for loader in loaders if loader and (dataset := _unpacked(loader[1].get("dataset")))]


def _is_same(one: Map, other: Map) -> bool:
    return all(one.get(key) is other.get(key) for key in ("labels_dir", "json_annotation_file", "json_file", "split"))


def _config(request: Request) -> ScriptConfig:
    return _read(request)[0]


def read_script(request: Request) -> nas.NasSetup:
    """Read the counts and the datasets of a training script or notebook."""
    return _read(request)[1]
