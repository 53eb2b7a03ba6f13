"""Where the program meets the observer: its loaders' iterators, its backward passes, and its end."""

from __future__ import annotations

import atexit
import copy
import functools
import sys
import time
from typing import Any, Iterator

from .forks import flush_output
from .loops import DIRECTOR, Loop, observing
from .probes import BecameProbe, Probe
from .recording import RECORD
from .samples import Samples
from .user_torch import torch

_BATCHES_PER_EPOCH = 2
_SECONDS_PER_LIBRARY_EPOCH = 1.0
"""A trainer may validate only after an epoch's last batch, so its epochs are cut only if they take longer."""


class Batches:
    """What the program gets for a DataLoader's iterator."""

    def __init__(self, loader: Any) -> None:
        with observing():
            self._samples = Samples(loader, DIRECTOR.real_iterator)
        self._loop: Loop | None = None
        self._real: Iterator[Any] | None = None
        self._served, self._start = 0, 0.0

    def __iter__(self) -> Batches:
        return self

    def __len__(self) -> int:
        return len(self._samples.loader)

    def __next__(self) -> Any:
        if RECORD.is_paused:  # a dataset that has a loader inside it
            return self._real_batch()
        if not Probe.running and (self._loop is None or self._loop.is_outdated):
            self._find_loop()
        if Probe.running and Probe.running.owner is self:
            return Probe.running.next_batch()
        if Probe.running:
            Probe.running.on_another_loader(DIRECTOR.is_back_in_training(self._samples))
        elif self._loop:
            DIRECTOR.on_batch(self._loop)
        return self._real_batch() if self._loop is None or self._loop.batch is None else self._same_batch(self._loop)

    next = __next__

    def _find_loop(self) -> None:
        try:
            with observing():
                self._loop = DIRECTOR.loop_for(self, self._samples)
        except BecameProbe:
            RECORD.is_paused = False
        self._start = time.monotonic()

    def _same_batch(self, loop: Loop) -> Any:
        length = self._samples.batches_per_epoch
        if length is not None and self._served >= length:
            raise StopIteration
        has_time = loop.is_in_library and time.monotonic() - self._start < _SECONDS_PER_LIBRARY_EPOCH
        if self._served >= _BATCHES_PER_EPOCH and loop.samples.has_epochs and not has_time:
            loop.was_cut_short = True
            raise StopIteration
        self._served += 1
        return copy.deepcopy(loop.batch)

    def _real_batch(self) -> Any:
        with RECORD.paused():
            self._real = self._samples.real_batches() if self._real is None else self._real
            return next(self._real)


def _watch_loaders() -> None:
    loader_class = torch.utils.data.DataLoader
    build = loader_class.__init__
    DIRECTOR.real_iterator = getattr(loader_class, "_get_iterator", loader_class.__iter__)

    @functools.wraps(build)  # trainers read its signature
    def build_and_note(self: Any, *args: Any, **kwargs: Any) -> None:
        build(self, *args, **kwargs)
        if not RECORD.is_paused:
            DIRECTOR.on_built(self)

    def iterate(self: Any) -> Batches:
        return Batches(self)

    def get_iterator(self: Any) -> Batches:
        """Some subclasses call only this one."""
        return Batches(self)

    loader_class.__init__, loader_class.__iter__, loader_class._get_iterator = build_and_note, iterate, get_iterator


def _watch_backward() -> None:
    real = torch.autograd.backward

    @functools.wraps(real)
    def backward(tensors: Any, *args: Any, **kwargs: Any) -> None:
        if Probe.running:
            real(tensors, *args, **kwargs)
            Probe.running.on_backward()
        else:  # after a real backward pass, autograd would refuse to run in a fork
            DIRECTOR.on_backward([tensors] if torch.is_tensor(tensors) else list(tensors))

    torch.autograd.backward = backward


def _watch_endings() -> None:
    show = sys.excepthook

    def on_exception(kind: type[BaseException], error: BaseException, trace: Any) -> None:
        if Probe.running:
            Probe.running.finish()
        show(kind, error, trace)
        flush_output()
        DIRECTOR.on_exception(error)

    sys.excepthook = on_exception
    atexit.register(lambda: Probe.running.finish() if Probe.running else DIRECTOR.on_exit())


def install() -> None:
    _watch_loaders()
    _watch_backward()
    _watch_endings()
