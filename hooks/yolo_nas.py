"""The callback for super-gradients."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

from ..adapters.yolo_nas import setup as nas
from ..adapters.yolo_nas.conventions import VALIDATION_STOPS
from ..adapters.yolo_nas.rules import RULES
from ..adapters.yolo_nas.saved import LATEST, add_resumed_file
from ..core.adapter import Request
from ..core.effects import SplitEffects
from ..core.space import NoEditor, Role, Setting, Split, Unread
from .isolation import unwrapped
from .live import SAMPLES, drawn, live_names, live_setting
from .sentinel import Host, Options, Sentinel

_Callback: Any = import_module("super_gradients.training.utils.callbacks").Callback
_LOADING = ("_load_annotation", "_setup_data_source", "get_sample")
_CLASS_COLUMN = 4


def _stock_kind(dataset: Any) -> str | None:
    """The dataset class whose files can be read again, if no code of the user's loads them."""
    owners = (getattr(getattr(dataset.__class__, name, None), "__module__", "") for name in _LOADING)
    kinds = [cls.__name__ for cls in type(dataset).__mro__ if cls.__name__ in (nas.TEXT, nas.COCO)]
    return kinds[0] if kinds and all(owner.startswith("super_gradients.") for owner in owners) else None


def _add_dataset(setup: nas.NasSetup, role: Role, key: str, dataset: Any, samples: int) -> None:
    def parameter(name: str) -> Setting:
        # `classes` has been cut down to the inclusion list by now, and a COCO file's own names have been filled in.
        is_text = _stock_kind(dataset) == nas.TEXT
        attribute = {"classes": "all_classes_list", "all_classes_list": name if is_text else ""}.get(name, name)
        value = getattr(dataset, attribute, None)
        return live_setting(f"{key}.{name}", list(value) if name.startswith("class") and value else value)

    if kind := _stock_kind(dataset):  # dropped rows and shifted labels show only in the files
        nas.add_dataset(setup, role, key, kind, parameter)
        return
    split = Split(role, key, live_names(f"{key}.classes", getattr(dataset, "classes", None)))
    if hasattr(dataset, "get_sample"):
        source = drawn(key, dataset, lambda items, at: items.get_sample(at)["target"][:, _CLASS_COLUMN], samples)
        split = replace(split, source=source, on=SplitEffects(extra_class=VALIDATION_STOPS))
    else:
        setup.unread.append(Unread(f"{key} is no DetectionDataset, so only the first batches are checked"))
    setup.splits.append(split)


def _read(context: Any, samples: int, request: Request) -> nas.NasSetup:
    setup, model = nas.NasSetup(NoEditor(), request=request), unwrapped(context.net)
    holders: list[Any] = [getattr(model, name, None) for name in ("heads", "head")] + [model]
    size = next((holder.num_classes for holder in holders if hasattr(holder, "num_classes")), None)
    if size is None or not hasattr(context.criterion, "num_classes"):
        setup.unread.append(Unread("this is no YOLO-NAS, PP-YOLOE or YOLOX detector"))
        return setup
    metrics: list[Any] = [value for value in context.valid_metrics.values() if hasattr(value, "num_cls")]
    nas.add_counts(
        setup,
        live_setting("model.num_classes", size),
        [live_setting(f"{type(context.criterion).__name__}.num_classes", context.criterion.num_classes)],
        [live_setting(f"{type(metric).__name__}.num_cls", metric.num_cls) for metric in metrics],
    )
    for role, key in ((Role.TRAIN, "train_loader"), (Role.VALIDATION, "valid_loader")):
        if (loader := getattr(context, key, None)) is not None:
            _add_dataset(setup, role, key, loader.dataset, samples)
    _add_resumed(setup, context)
    return setup


def _add_resumed(setup: nas.NasSetup, context: Any) -> None:
    """`ckpt_dir` is already the folder of the run that is resumed."""

    def option(name: str) -> Any:
        return getattr(context.training_params, name, None)

    if option("resume_path") or option("resume") or option("run_id"):
        add_resumed_file(
            setup, str(option("resume_path") or os.path.join(context.ckpt_dir, option("ckpt_name") or LATEST))
        )


class ClassSpaceCallback(_Callback):
    """List it in `training_params["phase_callbacks"]`."""

    def __init__(
        self, warn: bool = False, batches: int = 5, samples: int = SAMPLES, ignore: Sequence[str] = ()
    ) -> None:
        self._options = Options(warn, batches, samples, list(ignore))
        self._sentinel: Sentinel | None = None

    def on_training_start(self, context: Any) -> None:
        host = Host("yolo-nas", "training", lambda request: _read(context, self._options.samples, request), RULES)
        logger: logging.Logger = import_module("super_gradients.common.abstractions.abstract_logger").get_logger(
            __name__
        )
        self._sentinel = Sentinel(self._options, logger)
        self._sentinel.before_training("yolo-nas", lambda: host)

    def on_train_batch_start(self, context: Any) -> None:
        if self._sentinel:
            # Each row is an image's place in the batch, a class and a box.
            self._sentinel.see_batch(lambda: context.target[:, 1] if context.target.ndim == 2 else None)
