"""Directs the rehearsal from inside the program's own loops.

When a loop first asks a DataLoader for a batch, it is probed, and its loader is swept. The program then runs on with
short epochs and no backward pass, so that loaders which it builds later are met too.
"""

from __future__ import annotations

import contextlib
import os
import threading
import time
import weakref
from typing import Any, Callable, Generator, NamedTuple, NoReturn

from .channel import ORDERS, give_up, report_gap, report_progress, send
from .hollow import head_widths
from .judging import Judge
from .places import Failure, Place, callers, failure_of, here, is_users, place_of, switches_off, user_stack
from .ranges import Ranges
from .recording import RECORD
from .samples import Samples
from .stand import Glimpse, Stand

_MOST_JUDGEMENTS = 12
"""Of one loop, which is judged anew when its data or its losses change."""
_IDLE_SECONDS, _IDLE_SECONDS_AFTER_VALIDATION = 10, 4
_UNPROBED_SHARE = 0.2
"""How long a program that cannot be probed is watched, as a share of the patience."""


@contextlib.contextmanager
def observing() -> Generator[None, None, None]:
    """Around the observer's own work, whose exceptions must not reach the program."""
    with RECORD.paused():
        try:
            yield
        except Exception:
            give_up()


class _StepKind(NamedTuple):
    """What a training step is made of."""

    widths: frozenset[int]
    losses: frozenset[object]


class Loop:
    """One place in the program that reads one loader. With a `batch`, that is all it is served."""

    def __init__(self, samples: Samples, batch: Any = None, is_training: bool = False) -> None:
        self.samples, self.batch, self.is_training = samples, batch, is_training
        self.is_in_library = not is_users(next(callers()).f_code.co_filename)
        self.steps: list[_StepKind] = []
        self.is_outdated = False
        """It has made a kind of step that was not probed."""
        self.was_cut_short = False

    def note_step(self, step: _StepKind) -> None:
        if not any(step.widths <= known.widths and step.losses <= known.losses for known in self.steps):
            self.is_outdated |= bool(self.steps)
            self.steps.append(step)


class Director:
    """The state of the process in which the program itself runs."""

    def __init__(self) -> None:
        self.real_iterator: Callable[[Any], Any] = iter
        self._judge, self._ranges = Judge(), Ranges()
        self._unread: list[tuple[Any, Place | None]] = []
        """The loaders that no loop has asked yet, each with the line that built it."""
        self._building_lines: set[Place] = set()
        self._loops: dict[tuple[Place, ...], list[Loop]] = {}
        self._latest: Loop | None = None
        self._training: Loop | None = None
        self._probed: Samples | None = None
        self._stack: tuple[Place, ...] = ()
        """The user's running lines when training last asked for a batch."""
        self._switches_off: set[str] = set()
        self._steps, self._last_news = 0, time.monotonic()
        self._pid: int | None = None
        """Set once there is something to report, and not true of a worker that the program forks."""

    def on_built(self, loader: Any) -> None:
        self._unread.append((loader, here()))
        self._building_lines.update(user_stack())

    def loop_for(self, owner: object, samples: Samples) -> Loop:
        """The loop that is asking for a batch. It is judged if it is new."""
        self._pid = os.getpid()
        self._unread = [(loader, place) for loader, place in self._unread if loader is not samples.loader]
        known = self._loops.setdefault(tuple(map(place_of, callers())), [])
        for loop in reversed(known):
            if not loop.is_outdated and samples.has_same_data(loop.samples):
                return loop
        if len(known) >= _MOST_JUDGEMENTS:
            report_gap(f"this loop's data or losses kept changing after {_MOST_JUDGEMENTS} rounds", here())
            self.stop()
        if threading.current_thread() is threading.main_thread():
            self._probed = samples
            loop = self._judged(Stand(owner, Glimpse(samples)))
        else:
            report_gap("this loader is read in a thread, where labels cannot be tried", here())
            loop = Loop(samples)
        loop.steps = known[-1].steps if known and known[-1].is_outdated else []
        known.append(loop)
        self._last_news = time.monotonic()
        return loop

    def _judged(self, stand: Stand) -> Loop:
        outcome, samples = stand.as_it_is, stand.samples
        is_alone = not outcome.read_another_loader
        if outcome.has_stepped and self._judge.training(stand):
            self._training = Loop(samples, stand.safe_batch(), is_training=True)
            self._switches_off = switches_off()
            self._forget_dropped_loaders()
            return self._training
        if outcome.layer_calls and is_alone and not (outcome.has_stepped or outcome.failure):
            # What is computed before any other loader is built may be the training data itself.
            batch = stand.safe_batch() if self._judge.heads or self._unread else None
            self._judge.validation(stand)
            return Loop(samples, batch)
        if is_alone:
            self._judge.neither(stand)
        stand.close()
        # Range checks need the real labels. Without a loss to check, the loop is only something to get past.
        return Loop(samples, stand.safe_batch() if outcome.has_stepped and is_alone and not outcome.losses else None)

    def _forget_dropped_loaders(self) -> None:
        """One that the program let go of before any epoch was cut short would never have been read."""
        if self._steps:
            return
        held = [(weakref.ref(loader), place) for loader, place in self._unread]
        self._unread.clear()
        self._unread += [(loader(), place) for loader, place in held if loader() is not None]

    def is_back_in_training(self, samples: Samples) -> bool:
        """Whether the probe of a loader that was never trained on has come to one that was."""
        return self._judge.trains_on(samples) and not (self._probed and self._judge.trains_on(self._probed))

    def on_batch(self, loop: Loop) -> None:
        if loop.is_training or not self._training:
            self._stack = user_stack()
        self._latest = loop
        self._take_losses()
        self._stop_if_idle()

    def on_backward(self, losses: list[Any]) -> None:
        self._pid, widths = os.getpid(), head_widths(losses)
        if self._latest and self._latest.is_training:
            self._latest.note_step(_StepKind(frozenset(widths), frozenset(call.key for call in RECORD.losses)))
        elif not self._latest:
            self._stack = user_stack()
            self._ranges.note_unprobed_step(len(widths))
        if not self._steps and not self._judge.heads:
            self._last_news = time.monotonic()
        self._take_losses()
        self._steps += 1
        self._stop_if_idle()

    def _take_losses(self) -> None:
        self._ranges.take(self._steps + 1, only_misfits=bool(self._judge.heads), has_loader=bool(self._loops))
        if self._ranges.has_misfit:
            self.stop()

    def _stop_if_idle(self) -> None:
        limit = _IDLE_SECONDS_AFTER_VALIDATION if self._judge.has_seen_validation else _IDLE_SECONDS
        if self._latest is None or self._latest.batch is None:
            limit = ORDERS["patience"] * _UNPROBED_SHARE
        idle = time.monotonic() - self._last_news
        report_progress("running on, to meet any further loader", int(idle * 10), int(limit * 10))
        if idle > limit and self._steps:
            self.stop()

    def _wind_up(self, event: str, failure: Failure | None = None) -> None:
        """The loaders that were built and never read are judged too: short epochs may have skipped their turn."""
        self._pid = None
        with observing():
            self._ranges.take(self._steps + 1, only_misfits=bool(self._judge.heads), has_loader=bool(self._loops))
            self._ranges.report()
            for loader, place in self._unread if self._judge.heads else ():
                samples = Samples(loader, self.real_iterator)
                if not self._judge.is_known(samples):
                    self._judge.unprobed(Glimpse(samples), place)
            self._judge.close()
            training = self._training
            is_whole = event == "ended" and not (training and training.was_cut_short)
            may_validate = training and training.is_in_library and not (is_whole or self._judge.has_seen_validation)
            facts = {"stack": () if is_whole else self._stack, "building_lines": sorted(self._building_lines)}
            facts = {**facts, "switches_off": sorted(self._switches_off)}
            send(event, steps=self._steps, failure=failure, may_validate=bool(may_validate), **facts)

    def stop(self, failure: Failure | None = None) -> NoReturn:
        """End the program early."""
        self._wind_up("stopped", failure)
        os._exit(0)

    def on_exception(self, error: BaseException) -> None:
        if self._pid == os.getpid() or RECORD.losses:
            self.stop(failure_of(error))

    def on_exit(self) -> None:
        if self._pid == os.getpid():
            self._wind_up("ended")


DIRECTOR = Director()
