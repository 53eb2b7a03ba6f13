"""The hook for Detectron2."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

from ..adapters.detectron2.conventions import COUNTING, ends_in_background, stuff_counts, thing_counts
from ..adapters.detectron2.saved import add_file
from ..core.readers.masks import ListedMasks
from ..core.space import MaskOptions, NoEditor, Purpose, Role, Setup, Split, Unread
from .isolation import unwrapped
from .live import SAMPLES, LiveLabels, drawn, live_names, live_setting
from .sentinel import BatchWatch, Host, Options, Sentinel

_data: Any = import_module("detectron2.data")
_HookBase: Any = import_module("detectron2.engine").HookBase


def _spaces(model: Any) -> dict[str, Setup]:
    """The things first, under the word that the metadata has for each."""
    spaces: dict[str, Setup] = {}
    if hasattr(getattr(model, "roi_heads", None), "num_classes"):
        size = live_setting("model.roi_heads.num_classes", model.roi_heads.num_classes)
        spaces["thing"] = Setup(NoEditor(), thing_counts([size], is_dense=False), background=COUNTING.background)
    elif hasattr(model, "num_classes"):
        size = live_setting("model.num_classes", model.num_classes)
        spaces["thing"] = Setup(NoEditor(), thing_counts([size], is_dense=True), background=COUNTING.background)
    head = getattr(model, "sem_seg_head", None)
    if head is not None and hasattr(getattr(head, "predictor", None), "out_channels"):
        size = live_setting("model.sem_seg_head.num_classes", head.predictor.out_channels)
        ignore = live_setting("model.sem_seg_head.ignore_value", head.ignore_value)
        spaces["stuff"] = Setup(NoEditor(), stuff_counts([size], ignore))
    return spaces


def _mapped_dataset(loader: Any) -> Any:
    """The part of a training loader that applies the mapper to the records."""
    while loader is not None and not isinstance(loader, _data.MapDataset):
        loader = getattr(loader, "dataset", None)
    return loader


def _labels_in(record: Any, kind: str) -> Any:
    if kind == "stuff":
        return record.get("sem_seg", [])
    return record["instances"].gt_classes if "instances" in record else []


def _listed(split: Split, kind: str, records: Callable[[], Sequence[Any]]) -> Split:
    def boxes() -> Iterator[tuple[str, Counter[Any]]]:
        for record in records():
            objects = (annotation for annotation in record.get("annotations", ()) if not annotation.get("iscrowd"))
            yield str(record.get("file_name")), Counter(int(annotation["category_id"]) for annotation in objects)

    if kind == "thing":
        return replace(split, source=LiveLabels(split.key, boxes))
    paths = tuple(record["sem_seg_file_name"] for record in records() if "sem_seg_file_name" in record)
    return replace(split, source=ListedMasks.of(paths, as_grey=True) if paths else None)


def _named(setup: Setup, role: Role, name: str, kind: str) -> Split:
    metadata = _data.MetadataCatalog.get(name)
    values = list(metadata.get(f"{kind}_classes") or ())
    values = values[:-1] if kind == "thing" and ends_in_background(setup, values) else values
    void = metadata.get("ignore_label") if kind == "stuff" else None
    names = live_names(f"the {kind}_classes of {name}", values)
    return Split(
        role, name, names, masks=MaskOptions(void=None if void is None else live_setting("ignore_label", void))
    )


def _add_splits(setup: Setup, kind: str, trainer: Any, samples: int, reads_labels: bool) -> None:
    named = trainer.cfg.DATASETS if hasattr(trainer, "cfg") else None
    mapped = _mapped_dataset(trainer.data_loader)
    mapper = getattr(getattr(mapped, "_map_func", None), "_obj", None)
    is_stock = type(mapper) is _data.DatasetMapper
    training = (
        _named(setup, Role.TRAIN, named.TRAIN[0], kind) if named and named.TRAIN else Split(Role.TRAIN, "dataset", None)
    )
    if mapped is None:
        setup.unread.append(Unread("the training loader is not Detectron2's, so only its first batches are checked"))
    elif is_stock and reads_labels:
        training = _listed(training, kind, lambda: mapped._dataset)
    else:  # the mapper may change the labels
        training = replace(
            training, source=drawn(training.key, mapped, lambda items, at: _labels_in(items[at], kind), samples)
        )
    setup.splits.append(training)
    if not (named and is_stock and reads_labels):
        return
    for name in named.TEST:
        records = _data.DatasetCatalog.get(name)  # this also fills in the names
        setup.splits.append(_listed(_named(setup, Role.VALIDATION, name, kind), kind, lambda records=records: records))


class ClassSpaceHook(_HookBase):
    """Checks the live model and data of a Detectron2 run: `trainer.register_hooks([ClassSpaceHook()])`."""

    def __init__(
        self, warn: bool = False, batches: int = 5, samples: int = SAMPLES, ignore: Sequence[str] = ()
    ) -> None:
        self._sentinel = Sentinel(Options(warn, batches, samples, ignore), logging.getLogger("detectron2.classadapt"))
        self._watch: BatchWatch | None = None

    def _read(self, spaces: dict[str, Setup]) -> Setup:
        if not spaces:
            return Setup(NoEditor(), unread=[Unread("this model has none of Detectron2's own heads")])
        is_first = import_module("detectron2.utils.comm").is_main_process()
        for kind, setup in spaces.items():
            _add_splits(setup, kind, self.trainer, self._sentinel.options.samples, is_first)
        main, *others = spaces.values()
        main.others = tuple(others)
        checkpointer = getattr(self.trainer, "checkpointer", None)
        if self.trainer.start_iter and checkpointer and checkpointer.has_checkpoint():
            add_file(main, checkpointer.get_checkpoint_file(), Purpose.RESUME)
        return main

    def before_train(self) -> None:
        model, sentinel = unwrapped(self.trainer.model), self._sentinel
        spaces: dict[str, Setup] = {}

        def describe() -> Host:
            spaces.update(_spaces(model))  # in here, a head of an unexpected shape cannot end the training
            return Host("detectron2", "training", lambda request: self._read(spaces))

        sentinel.before_training("detectron2", describe)

        def labels(batch: Sequence[Any]) -> Any:
            found = [_labels_in(record, kind) for kind in list(spaces)[:1] for record in batch]
            found = [tensor.flatten() for tensor in found if len(tensor)]
            return import_module("torch").cat(found) if found else None

        self._watch = BatchWatch(sentinel, model, lambda args: sentinel.see_batch(lambda: labels(args[0])))

    def after_train(self) -> None:
        if self._watch:
            self._watch.remove()
