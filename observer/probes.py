"""A probe: a fork of the program that is given one batch, runs on to its next, reports what happened and ends."""

from __future__ import annotations

import copy
import os
import signal
import tempfile
from typing import Any, Mapping, NamedTuple, NoReturn, Sequence

from .channel import ORDERS, give_up
from .fields import Field, Layout
from .forks import Link, divert_output, flush_output, fork, leave_queues_alone
from .places import Failure, Place
from .recording import RECORD, Gradient, LossCall
from .tracing import Trace

_MOST_REQUESTS = 130  # a prefetcher, or a grouper of samples, asks several times before the model runs
_MOST_WITHOUT_BACKWARD = 4
_SECONDS_AFTER_LOOP = 2.0
NOTHING: Mapping[Any, Any] = {}


class Trial(NamedTuple):
    """What to give a probe: one of its loop's batches, as it is or with other labels."""

    batch: int
    field: Field | None = None
    value: int = 0
    other: int | None = None
    """The value of every second label."""
    prediction: tuple[int, int] | None = None


class Outcome(NamedTuple):
    """What a probe did."""

    has_stepped: bool = False
    layer_calls: int = 0
    gradients: Mapping[int, Gradient] = NOTHING
    losses: Sequence[LossCall] = ()
    failure: Failure | None = None
    is_swallowed: bool = False
    """The program caught the failure, and went on to its next batch."""
    late_failure: Failure | None = None
    """One that came after the backward pass."""
    read_another_loader: bool = False
    numbers: Mapping[object, float] = NOTHING
    lines: frozenset[Place] = frozenset()
    loss_functions: frozenset[Place] = frozenset()
    is_lost: bool = False
    """Its process died or hung."""


class Probe:
    """The state of a process that is a probe."""

    running: Probe | None = None

    def __init__(self, link: Link, owner: object, batch: Any, has_epochs: bool) -> None:
        self.owner = owner
        """The iterator that it is for."""
        self.read_another_loader = False
        self._link, self._batch, self._has_epochs = link, batch, has_epochs
        self._requests = self._steps_without_backward = 0
        self._has_stepped = self._is_past_loop = False
        self._lines_of_step: set[Place] = set()
        self._trace = Trace(on_escape=self.finish)
        self._output = tempfile.TemporaryFile()  # noqa: SIM115

    def start(self, prediction: tuple[int, int] | None) -> None:
        Probe.running = self
        RECORD.clear()
        RECORD.is_paused, RECORD.prediction = False, prediction
        divert_output(self._output.fileno())
        leave_queues_alone()
        if prediction:
            self._trace.watch_comparisons()
        self._trace.start()

    def next_batch(self) -> Any:
        """The answer to the loop's request for a batch."""
        self._requests += 1
        if self._has_stepped or self._trace.failure or self._requests > _MOST_REQUESTS:
            self.finish(is_swallowed=True)
        self._steps_without_backward += RECORD.layer_calls > 0
        if self._steps_without_backward > (_MOST_WITHOUT_BACKWARD if RECORD.wants_gradient else 0):
            self._end_loop()
        return copy.deepcopy(self._batch)

    def _end_loop(self) -> NoReturn:
        """Scores are worked out after the loop, so the program gets a moment to do that."""
        if self._is_past_loop or not self._has_epochs:
            self.finish()
        self._is_past_loop = True
        signal.signal(signal.SIGALRM, lambda number, frame: self.finish())
        signal.setitimer(signal.ITIMER_REAL, _SECONDS_AFTER_LOOP)
        raise StopIteration

    def on_another_loader(self, is_back_in_training: bool) -> None:
        """A step may draw from two loaders. After the step, another loader means that the program has moved on."""
        has_validated = RECORD.layer_calls and (is_back_in_training or not RECORD.wants_gradient)
        if self._has_stepped or has_validated or self._is_past_loop:
            self.finish()
        self.read_another_loader = True
        self._requests += 1
        if self._requests > _MOST_REQUESTS:
            self.finish()

    def on_backward(self) -> None:
        self._has_stepped, self._trace.failure = True, None
        self._lines_of_step = {Place(os.path.abspath(path), line) for path, line in self._trace.lines}

    def finish(self, is_swallowed: bool = False) -> NoReturn:
        try:
            signal.setitimer(signal.ITIMER_REAL, 0)
            self._link.leave(self._outcome(is_swallowed))
        except BaseException:
            give_up()

    def _outcome(self, is_swallowed: bool) -> Outcome:
        flush_output()
        self._output.seek(0)
        trace = self._trace
        trace.stop(self._output.read(1 << 16).decode(errors="replace"))
        # What fails after the loop has seen one batch of one class says nothing about the labels.
        failure = None if self._is_past_loop else trace.failure
        return Outcome(
            has_stepped=self._has_stepped,
            layer_calls=RECORD.layer_calls,
            gradients=RECORD.gradients,
            losses=RECORD.losses,
            failure=None if self._has_stepped else failure,
            is_swallowed=is_swallowed,
            late_failure=failure if self._has_stepped else None,
            read_another_loader=self.read_another_loader,
            numbers=trace.numbers,
            lines=frozenset(self._lines_of_step),
            loss_functions=frozenset(trace.loss_functions),
        )


class BecameProbe(BaseException):
    """Raised in a new probe, to unwind the observer's own calls back to the program's request for a batch."""


class Bookmark:
    """A copy of the program that waits where a loop asks for a batch. Probes start from it, now or later."""

    def __init__(self, owner: object, layout: Layout, batches: list[Any], has_epochs: bool) -> None:
        self._outcomes: dict[Trial, Outcome] = {}
        self._link = fork()
        if self._link.pid:
            return
        for trial in iter(self._link.receive, None):
            link = fork()
            if not link.pid:
                batch = batches[trial.batch]
                batch = layout.filled(batch, trial.field, trial.value, trial.other) if trial.field else batch
                Probe(link, owner, batch, has_epochs).start(trial.prediction)
                raise BecameProbe
            outcome = link.receive(ORDERS["patience"] / 2)
            link.close()
            self._link.send(outcome)
        os._exit(0)

    def probe(self, trial: Trial) -> Outcome:
        if trial not in self._outcomes:
            self._link.send(trial)
            self._outcomes[trial] = self._link.receive() or Outcome(is_lost=True)
        return self._outcomes[trial]

    def outcomes(self) -> list[Outcome]:
        """Those of all its probes so far."""
        return list(self._outcomes.values())

    def close(self) -> None:
        self._link.close()
