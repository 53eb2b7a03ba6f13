"""Directs the rehearsal from inside the program's own loops.

When a loop first asks a DataLoader for a batch, it is probed, and its loader is swept. The program then runs on with
epochs of two batches and no backward pass, so that loaders which it builds later are met too.
"""

from __future__ import annotations

import atexit
import contextlib
import copy
import functools
import os
import sys
import threading
import time
import weakref
from typing import Any, Callable, Generator, Iterator, NoReturn

from .channel import ORDERS, give_up, report_gap, report_progress, send
from .forks import flush_output
from .hollow import head_widths
from .judging import Judge
from .places import Failure, Place, callers, failure_of, here, is_users, place_of, user_stack
from .probes import BecameProbe, Probe
from .ranges import Ranges
from .recording import RECORD
from .samples import Samples
from .stand import Glimpse, Stand
from .user_torch import torch

_BATCHES_PER_EPOCH = 2
_MOST_JUDGEMENTS = 12
"""Of one loop, which is judged anew when its data or its losses change."""
_IDLE_SECONDS, _IDLE_SECONDS_AFTER_VALIDATION = 15, 4
_UNPROBED_SHARE = 0.2
"""How long a program that cannot be probed is watched, as a share of the patience."""


class Loop:
    """One place in the program that reads one loader. With a `batch`, that is all it is served."""

    def __init__(self, samples: Samples, batch: Any = None, is_training: bool = False) -> None:
        self.samples, self.batch, self.is_training = samples, batch, is_training
        self.steps: set[object] = set()
        """The kinds of step that were judged, each by its heads and its losses."""
        self.is_outdated = False


class Director:
    """The state of the process in which the program itself runs."""

    def __init__(self) -> None:
        self.built: list[tuple[Any, Place | None]] = []
        """Each loader that has not been read, by a weak reference, with the line that built it."""
        self.building_lines: set[Place] = set()
        self.real_iterator: Callable[[Any], Any] = iter
        self._judge, self._ranges = Judge(), Ranges()
        self._loops: dict[object, list[Loop]] = {}
        self._latest: Loop | None = None
        self._stands: list[Stand] = []
        self._steps, self._last_news, self._pid = 0, time.monotonic(), None
        self._pid: int | None
        self._stack: tuple[Place, ...] = ()
        self._is_in_library = False
        self._unchecked: dict[str, Place | None] = {}

    def loop_for(self, owner: object, samples: Samples) -> Loop:
        """The loop that is asking for a batch. It is judged if it is new."""
        self._pid = os.getpid()
        self.built = [(loader, place) for loader, place in self.built if loader() not in (None, samples.loader)]
        known = self._loops.setdefault(tuple(map(place_of, callers())), [])
        same = [loop for loop in known if not loop.is_outdated and samples.has_same_data(loop.samples)]
        if same:
            return same[-1]
        if len(known) >= _MOST_JUDGEMENTS:
            report_gap(f"this loop's data or losses kept changing after {_MOST_JUDGEMENTS} rounds", here())
            self.stop()
        if threading.current_thread() is not threading.main_thread():
            report_gap("this loader is read in a thread, which cannot be probed", here())
            known.append(Loop(samples))
            return known[-1]
        loop = self._judged(Stand(owner, Glimpse(samples)))
        if known and known[-1].is_outdated:
            loop.steps = known[-1].steps
        known.append(loop)
        self._last_news = time.monotonic()
        return loop

    def _judged(self, stand: Stand) -> Loop:
        outcome, samples = stand.as_it_is, stand.samples
        if outcome.has_stepped and self._judge.training(stand):
            self._close_stands()
            self._stands = [stand]
            return Loop(samples, stand.safe_batch(), is_training=True)
        if outcome.layer_calls and not (outcome.has_stepped or outcome.failure or outcome.read_another_loader):
            # What is computed before any other loader is built may be the training data itself.
            batch = stand.safe_batch() if self._judge.heads or self.built else None
            self._judge.validation(stand)
            return Loop(samples, batch)
        stand.close()
        if not outcome.read_another_loader:
            self._report_unjudged(stand)
        has_no_class_loss = outcome.has_stepped and not outcome.losses and not outcome.read_another_loader
        return Loop(samples, stand.safe_batch() if has_no_class_loss else None)

    def _report_unjudged(self, stand: Stand) -> None:
        outcome = stand.as_it_is
        if outcome.failure:
            report_gap(f"this loop stops with {outcome.failure.kind} whatever its labels are", outcome.failure.place)
        elif outcome.is_lost:
            report_gap("this loop could not be probed: it gave no batch, or its probe died or hung", stand.place)
        elif outcome.has_stepped:
            report_gap("no field of this loop's batches was found to decide which output is trained", stand.place)
        elif self._judge.heads and not self._judge.is_known(stand.samples):
            self._judge.unprobed(stand.glimpse, stand.place)

    def on_batch(self, loop: Loop) -> None:
        self._latest, self._stack = loop, user_stack()
        self._is_in_library = not is_users(next(callers()).f_code.co_filename)
        self._take_losses()
        self._stop_if_idle()

    def _take_losses(self) -> None:
        if RECORD.layer_calls and not RECORD.losses and not RECORD.wants_gradient and self._steps and not self._loops:
            self._unchecked.setdefault("the model was run without a loss, as in validation, on labels not seen", None)
        for call in RECORD.losses:
            self._ranges.add(call, self._steps + 1, only_misfits=bool(self._judge.heads))
        RECORD.clear()
        if self._ranges.has_misfit:
            self.stop()

    def on_backward(self, losses: list[Any]) -> None:
        self._pid = os.getpid()
        widths, loop = head_widths(losses), self._latest
        if loop and loop.is_training:
            step = (tuple(widths), frozenset(call.key for call in RECORD.losses))
            is_new = not any(set(step[0]) <= set(old[0]) and step[1] <= old[1] for old in _steps_of(loop))
            loop.is_outdated |= is_new and bool(loop.steps)
            loop.steps.add(step)
        elif len(widths) > len(RECORD.losses) or not RECORD.losses:
            self._unchecked.setdefault("without a DataLoader to probe, only torch's own losses are checked", here())
        if not self._steps and not self._judge.heads:
            self._last_news = time.monotonic()
        self._stack = self._stack or user_stack()
        self._take_losses()
        self._steps += 1
        self._stop_if_idle()

    def _stop_if_idle(self) -> None:
        limit = _IDLE_SECONDS_AFTER_VALIDATION if self._judge.has_seen_validation else _IDLE_SECONDS
        is_cut_short = self._latest is not None and self._latest.batch is not None
        limit = limit if is_cut_short else ORDERS["patience"] * _UNPROBED_SHARE
        idle = time.monotonic() - self._last_news
        report_progress("running on, to meet any further loader", int(idle * 10), int(limit * 10))
        if idle > limit and self._steps:
            self.stop()

    def _close_stands(self) -> None:
        while self._stands:
            self._stands.pop().close()

    def _wind_up(self) -> None:
        self._pid = None
        for call in RECORD.losses:
            self._ranges.add(call, self._steps + 1, only_misfits=bool(self._judge.heads))
        self._ranges.report()
        for message, place in self._unchecked.items():
            report_gap(message, place)
        self._judge.close()
        self._close_stands()

    def stop(self, failure: Failure | None = None) -> NoReturn:
        """End the program early. The loaders that it has built and not yet read are judged first."""
        with observing():
            for loader, place in self.built if self._judge.heads else ():
                samples = loader() is not None and Samples(loader(), self.real_iterator)
                if samples and not self._judge.is_known(samples):
                    self._judge.unprobed(Glimpse(samples), place)
            may_validate = self._is_in_library and not self._judge.has_seen_validation
            self._wind_up()
            facts = {"stack": self._stack, "building_lines": sorted(self.building_lines), "may_validate": may_validate}
            send("stopped", steps=self._steps, failure=failure, **facts)
        os._exit(0)

    def on_exception(self, error: BaseException) -> None:
        if self._pid == os.getpid() or RECORD.losses:
            self.stop(failure_of(error))

    def on_exit(self) -> None:
        if self._pid == os.getpid():
            self._take_losses()
            with observing():
                self._wind_up()
                send("ended", steps=self._steps)


def _steps_of(loop: Loop) -> list[Any]:
    return list(loop.steps)


DIRECTOR = Director()


@contextlib.contextmanager
def observing() -> Generator[None, None, None]:
    """Around the observer's own work, whose exceptions must not reach the program."""
    with RECORD.paused():
        try:
            yield
        except Exception:
            give_up()


class Batches:
    """What the program gets for a DataLoader's iterator."""

    def __init__(self, loader: Any) -> None:
        with observing():
            self._samples = Samples(loader, DIRECTOR.real_iterator)
        self._loop: Loop | None = None
        self._real: Iterator[Any] | None = None
        self._served = 0

    def __iter__(self) -> Batches:
        return self

    def __len__(self) -> int:
        return len(self._samples.loader)

    def __next__(self) -> Any:
        if not Probe.running and not RECORD.is_paused and (self._loop is None or self._loop.is_outdated):
            try:
                with observing():
                    self._loop, self._served = DIRECTOR.loop_for(self, self._samples), 0
            except BecameProbe:
                RECORD.is_paused = False
        if RECORD.is_paused:
            return self._real_batch()
        if Probe.running and Probe.running.owner is self:
            return Probe.running.next_batch()
        if Probe.running:
            Probe.running.on_another_loader()
        elif self._loop:
            DIRECTOR.on_batch(self._loop)
        return self._real_batch() if self._loop is None or self._loop.batch is None else self._same_batch(self._loop)

    next = __next__

    def _same_batch(self, loop: Loop) -> Any:
        self._served += 1
        if self._served > _BATCHES_PER_EPOCH and loop.samples.has_epochs:
            raise StopIteration
        return copy.deepcopy(loop.batch)

    def _real_batch(self) -> Any:
        with RECORD.paused():
            self._real = self._samples.real_batches() if self._real is None else self._real
            return next(self._real)


def _watch_loaders() -> None:
    loader_class = torch.utils.data.DataLoader
    build = loader_class.__init__
    DIRECTOR.real_iterator = getattr(loader_class, "_get_iterator", loader_class.__iter__)

    @functools.wraps(build)
    def build_and_note(self: Any, *args: Any, **kwargs: Any) -> None:
        build(self, *args, **kwargs)
        if not RECORD.is_paused:
            DIRECTOR.built.append((weakref.ref(self), here()))
            DIRECTOR.building_lines.update(user_stack())

    def iterate(self: Any) -> Batches:
        return Batches(self)

    def get_iterator(self: Any) -> Batches:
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
