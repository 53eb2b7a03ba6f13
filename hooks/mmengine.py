"""The hook for MMSegmentation and MMDetection."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

from .. import adapters
from ..adapters.mmseg.conventions import mask_steps
from ..adapters.shared.openmmlab.checkpoints import latest_in, loading_of
from ..core.adapter import Request
from ..core.artifacts.loading import add_loading
from ..core.readers.masks import ListedMasks
from ..core.space import MaskOptions, NoEditor, Purpose, Role, Setting, Setup, Split
from ..core.workspace.files import Files
from .isolation import unwrapped
from .live import SAMPLES, LiveLabels, drawn, live_names
from .sentinel import Host, Options, Sentinel

_Hook: Any = import_module("mmengine.hooks").Hook
_FRAMEWORKS = ("mmengine", "mmcv", "mmseg", "mmdet", "mmyolo")


def _is_stock(thing: object) -> bool:
    return str(getattr(thing, "__module__", "")).partition(".")[0] in _FRAMEWORKS


def _labels_in(sample: Any) -> Any:
    if "gt_instances" in sample:
        return sample.gt_instances.labels
    return sample.gt_sem_seg.data if "gt_sem_seg" in sample else []


def _batch_labels(samples: Any) -> Any:
    if hasattr(samples, "get"):  # mmyolo collates its boxes
        return samples["bboxes_labels"][:, 1]
    found = [labels.flatten() for labels in map(_labels_in, samples or ()) if len(labels)]
    return import_module("torch").cat(found) if found else None


def _leaves(dataset: Any) -> Iterator[Any]:
    inner = getattr(dataset, "datasets", None) or ([dataset.dataset] if hasattr(dataset, "dataset") else [])
    for part in inner:
        yield from _leaves(part)
    if not inner:
        yield dataset


def _lists_its_labels(dataset: Any) -> bool:
    """Whether only the framework's own code stands between `get_data_info` and the loss."""
    methods = (getattr(dataset.__class__, name, None) for name in ("__getitem__", "prepare_data"))
    return all(map(_is_stock, [*methods, *getattr(getattr(dataset, "pipeline", None), "transforms", [None])]))


def _box_labels(dataset: Any) -> Iterator[tuple[str, Counter[Any]]]:
    for index in range(len(dataset)):
        info = dataset.get_data_info(index)
        boxes = (box for box in info.get("instances", ()) if not box.get("ignore_flag"))
        yield str(info.get("img_path", index)), Counter(int(box["bbox_label"]) for box in boxes)


def _live_split(framework: str, role: Role, key: str, dataset: Any, samples: int) -> Split:
    split = Split(role, key, live_names(f"the classes of {type(dataset).__name__}", dataset.metainfo.get("classes")))
    if not _lists_its_labels(dataset):
        return replace(
            split, source=drawn(key, dataset, lambda items, at: _labels_in(items[at]["data_samples"]), samples)
        )
    if framework == "mmdet":
        return replace(split, source=LiveLabels(key, partial(_box_labels, dataset)))
    infos = [dataset.get_data_info(index) for index in range(len(dataset))]
    paths = tuple(info["seg_map_path"] for info in infos)
    switch = Setting((key, "reduce_zero_label"), bool(infos[0].get("reduce_zero_label")), by_user=True)
    steps = mask_steps(switch.value, infos[0].get("label_map"))
    return replace(split, source=ListedMasks.of(paths), steps=steps, masks=MaskOptions((switch,)))


def _built_count(model: Any, address: Sequence[object]) -> object:
    """The count that the head at a config's address really has."""
    for key in address[1:]:
        model = model[key] if isinstance(key, int) else getattr(model, str(key), None)
        if model is None:
            break
    return model


def _describes(split: Split, names: tuple[str, ...]) -> bool:
    """Whether the config alone led to the labels, and to the class that is really in use."""
    return split.source is not None and (
        split.names is None or split.names.setting.written or split.names.values == names
    )


def _use_built_counts(setup: Setup, model: Any) -> None:
    for number, count in enumerate(setup.counts):
        built = _built_count(model, count.setting.address)
        if type(built) is int and built != count.size and not count.single_output_is_binary:
            setup.counts[number] = replace(count, setting=replace(count.setting, value=built, unknown=None))


def _replace_splits(setup: Setup, role: Role, live: list[Split]) -> None:
    kept = [split for split in setup.splits if split.role is not role]
    setup.splits[:] = sorted([*kept, *live], key=lambda split: split.role is not Role.TRAIN)
    setup.fills[:] = [fill for fill in setup.fills if fill.split.role is not role]
    setup.unread[:] = [part for part in setup.unread if part.about not in (role, "names")]


def _read(runner: Any, framework: str, samples: int, request: Request) -> Setup:
    """The config says which files to read again, since loading drops the evidence. Live objects fill its gaps."""
    setup = adapters.by_name(framework).read(request)
    _use_built_counts(setup, unwrapped(runner.model))
    loaders = {Role.TRAIN: "train_dataloader"}
    if runner.cfg.get("val_cfg"):
        loaders[Role.VALIDATION] = "val_dataloader"
    for role, key in loaders.items():
        datasets, read = list(_leaves(getattr(runner, key).dataset)), setup.with_role(role)
        names = [tuple(map(str, dataset.metainfo.get("classes") or ())) for dataset in datasets]
        if len(read) != len(datasets) or not all(map(_describes, read, names)):
            live = [_live_split(framework, role, f"{key}.dataset", dataset, samples) for dataset in datasets]
            _replace_splits(setup, role, live)
    setup.loadings.clear()  # the runner knows better than its config
    if runner._resume and (path := runner._load_from or latest_in(runner.work_dir, request.files)):
        _add_checkpoint(setup, framework, path, Purpose.RESUME)
    return setup


def _add_checkpoint(setup: Setup, framework: str, path: object, purpose: Purpose) -> None:
    add_loading(setup, loading_of(str(path), purpose), adapters.by_name(framework).saved_classes or (lambda _: None))


def _framework_of(runner: Any) -> str:
    return "mmseg" if hasattr(unwrapped(runner.model), "decode_head") else "mmdet"


def _evaluation(runner: Any, loader: Any) -> Host:
    """A run that only scores a checkpoint has nothing to check but that the classes are the same."""
    framework, dataset = _framework_of(runner), next(_leaves(loader.dataset))
    names = live_names(f"the classes of {type(dataset).__name__}", dataset.metainfo.get("classes"))
    setup = Setup(NoEditor(), splits=[Split(Role.TRAIN, "dataset", names)], only_predicts=True)
    _add_checkpoint(setup, framework, runner._load_from, Purpose.EVALUATE)
    return Host(framework, str(runner._load_from), lambda request: setup)


def _host(runner: Any, samples: int) -> Host:
    """The config is read under the name that the runner saves it by, so that a finding's line can be looked up."""
    framework = _framework_of(runner)
    name = os.path.basename(runner.cfg.filename or f"{runner.timestamp}.py")
    path = os.path.join(runner.work_dir, os.path.splitext(name)[0] + ".py")
    files = Files().edited(path, runner.cfg.pretty_text.encode())
    return Host(
        framework, path, partial(_read, runner, framework, samples), adapters.by_name(framework).rules, (), files
    )


class ClassSpaceHook(_Hook):
    """Checks the live model and data of an mmengine run.
    `custom_hooks = [dict(type="ClassSpaceHook")]`, with this module in `custom_imports`.
    """

    def __init__(
        self, warn: bool = False, batches: int = 5, samples: int = SAMPLES, ignore: Sequence[str] = ()
    ) -> None:
        self._options = Options(warn, batches, samples, ignore)
        self._sentinel: Sentinel | None = None

    def before_train(self, runner: Any) -> None:
        self._sentinel = Sentinel(self._options, runner.logger)
        self._sentinel.before_training("mmengine", lambda: _host(runner, self._options.samples))

    def _before_evaluation(self, runner: Any, loader: Any) -> None:
        if self._sentinel is None and runner._load_from:  # after training, the weights are no longer that file's
            Sentinel(self._options, runner.logger).before_training("mmengine", lambda: _evaluation(runner, loader))

    def before_val(self, runner: Any) -> None:
        self._before_evaluation(runner, runner.val_dataloader)

    def before_test(self, runner: Any) -> None:
        self._before_evaluation(runner, runner.test_dataloader)

    def before_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None) -> None:
        if self._sentinel:
            self._sentinel.see_batch(lambda: _batch_labels(data_batch.get("data_samples")))


import_module("mmengine.registry").HOOKS.register_module(module=ClassSpaceHook, force=True)
