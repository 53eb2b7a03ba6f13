"""The hook for Ultralytics YOLO."""

from __future__ import annotations

import os
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from ..adapters.ultralytics import ADAPTER
from .sentinel import Host, Options, Sentinel, is_distributed


def _host(trainer: Any) -> Host:
    """The files are read again, since the live datasets have already dropped every image with a bad label."""
    options = trainer.args
    args = (f"task={options.task}", f"single_cls={bool(options.single_cls)}")
    resumed = [f"resume={options.resume}"] if trainer.resume else []
    return Host("ultralytics", str(options.data), ADAPTER.read, ADAPTER.rules, (*args, *resumed))


class _Callbacks:
    """An object, and no closure, since the callbacks are pickled when several GPUs train."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.sentinel: Sentinel | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return _Callbacks, (self.options,)

    def _check(self, trainer: Any) -> Sentinel:
        self.sentinel = Sentinel(self.options, import_module("ultralytics.utils").LOGGER)
        self.sentinel.before_training("ultralytics", lambda: _host(trainer))
        return self.sentinel

    def before_loading(self, trainer: Any) -> None:
        """The last moment to explain a fault that stops the loading. A dataset may not be downloaded yet."""
        is_worker = int(os.environ.get("RANK", -1)) >= 0 and not is_distributed()
        self.sentinel = None
        if not is_worker and os.path.exists(str(trainer.args.data)):
            self._check(trainer)

    def before_training(self, trainer: Any) -> None:
        earlier = self.sentinel and self.sentinel.result
        sentinel = self.sentinel if self.sentinel and earlier and not earlier.failure else self._check(trainer)
        prepare = trainer.preprocess_batch

        def watched(batch: Any) -> Any:
            sentinel.see_batch(lambda: _labels_in(batch, trainer))
            if sentinel.batches_left <= 0:
                trainer.preprocess_batch = prepare
            return prepare(batch)

        trainer.preprocess_batch = watched


def _labels_in(batch: Any, trainer: Any) -> Any:
    if "semantic_mask" not in batch:
        return batch.get("cls")
    names, mask = trainer.data["names"], batch["semantic_mask"]
    is_drawn = len(names) > 1 and names[len(names) - 1] == "background"  # the trainer adds it for polygons
    return mask[mask != len(names) - 1] if is_drawn else mask


def attach(model: Any, *, warn: bool = False, batches: int = 5, ignore: Sequence[str] = ()) -> None:
    """Call it on a `YOLO` object, before `train`."""
    callbacks = _Callbacks(Options(warn, batches, ignore=ignore))
    model.add_callback("on_pretrain_routine_start", callbacks.before_loading)
    model.add_callback("on_train_start", callbacks.before_training)
