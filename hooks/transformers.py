"""The hook for Transformers' Trainer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from ..adapters.shared.torch_reader.conventions import SURPLUS
from ..adapters.transformers.conventions import IGNORED_BY_CLASSIFIERS, VOID, HeadKind, Task, kind_of, task_of
from ..adapters.transformers.name_rules import id2label_misnames
from ..adapters.transformers.settings import HeadSettings, TransformersSetup
from ..core.space import Count, Names, NoEditor, Role, Split, Unread
from .isolation import detached, unwrapped
from .live import SAMPLES, drawn, live_names, live_setting, tallied
from .sentinel import BatchWatch, Host, Options, Sentinel, own_logger

torch: Any = import_module("torch")
_Callback: Any = import_module("transformers").TrainerCallback
_COMPARED = 50
"""How many samples must keep their stored label for the dataset's own names to count."""


def _kind(model: Any) -> HeadKind | None:
    task = next(filter(None, (task_of(cls.__name__) for cls in type(model).__mro__)), None)
    is_one_class_each = getattr(model.config, "problem_type", None) in (None, "single_label_classification")
    return kind_of(task, model.config.model_type) if task and is_one_class_each else None


def _labels_in(batch: Mapping[str, Any]) -> Any:
    """One tensor of all of a batch's labels. None if it has none, or they are no whole numbers."""
    labels = batch.get("class_labels", batch.get("labels"))
    if labels is not None and not torch.is_tensor(labels):
        labels = torch.cat([one if torch.is_tensor(one) else one["class_labels"] for one in labels])
    return None if labels is None or labels.is_floating_point() else labels


def _count(model: Any, kind: HeadKind) -> Count:
    """A script may have replaced the last layer, so that is asked before the config."""
    layer = getattr(getattr(model, "decode_head", model), "classifier", None)
    layers = [one for one in layer.modules() if hasattr(one, "weight")] if layer is not None else []
    size = len(layers[-1].weight) if layers and kind.family is None else model.config.num_labels
    void = getattr(model.config, kind.ignore_key, VOID) if kind.ignore_key else IGNORED_BY_CLASSIFIERS
    return Count(
        live_setting("the model's num_labels", size),
        kind.overflow,
        SURPLUS,
        single_output_is_binary=kind.one_output_is_binary,
        may_be_larger=True,
        by_highest_id=kind.task is Task.BOXES,
        ignore=None if kind.family else live_setting(f"the model's {kind.ignore_key or 'ignore_index'}", void),
    )


def _stored_names(dataset: Any, collate: Any, size: int) -> Names | None:
    """Those of a `datasets.Dataset`'s one column of classes, if its labels reach the model as they are stored."""
    features: Mapping[str, Any] = getattr(dataset, "features", None) or {}
    columns = [name for name, feature in features.items() if hasattr(feature, "names")]
    if len(columns) != 1 or len(features[columns[0]].names) > size:
        return None
    stored, copy = dataset.with_format(None).select_columns(columns), detached(dataset)
    for index in range(0, len(dataset), len(dataset) // _COMPARED + 1):
        if list(tallied(_labels_in(collate([copy[index]])))) != [stored[index][columns[0]]]:
            return None
    return live_names(f"the dataset's features[{columns[0]!r}]", features[columns[0]].names)


def _read(model: Any, loader: Any, samples: int) -> TransformersSetup:
    setup, kind = TransformersSetup(NoEditor(), labels_tell_count=True), _kind(model)
    if kind is None:
        setup.unread.append(Unread(f"it is not known how the loss of {type(model).__name__} counts classes"))
        return setup
    count, dataset, collate = _count(model, kind), loader.dataset, loader.collate_fn
    setup.counts, setup.background = [count], kind.background
    setup.head = HeadSettings(count.size, live_setting("model.config.id2label", model.config.id2label))
    if isinstance(dataset, torch.utils.data.IterableDataset):
        setup.unread.append(Unread("an IterableDataset is not read, since that could use it up"))
    elif _labels_in(collate([detached(dataset)[0]])) is None:
        setup.unread.append(Unread("the batches hold no whole numbers under labels or class_labels"))
    else:
        labels = drawn("train_dataset", dataset, lambda items, index: _labels_in(collate([items[index]])), samples)
        setup.splits.append(
            Split(Role.TRAIN, "train_dataset", _stored_names(dataset, collate, count.size or 0), labels)
        )
    return setup


class ClassSpaceCallback(_Callback):
    """List it in the Trainer's `callbacks`."""

    def __init__(
        self, warn: bool = False, batches: int = 5, samples: int = SAMPLES, ignore: Sequence[str] = ()
    ) -> None:
        self._options = Options(warn, batches, samples, list(ignore))

    def on_train_begin(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        model, loader = unwrapped(given["model"]), given["train_dataloader"]
        inner = model.get_base_model() if hasattr(model, "peft_config") and hasattr(model, "get_base_model") else model
        host = Host(
            "transformers", "training", lambda _: _read(inner, loader, self._options.samples), [id2label_misnames]
        )
        sentinel = Sentinel(self._options, own_logger())
        sentinel.before_training("transformers", lambda: host)
        BatchWatch(sentinel, model, lambda batch: sentinel.see_batch(lambda: _labels_in(batch)), by_keyword=True)
