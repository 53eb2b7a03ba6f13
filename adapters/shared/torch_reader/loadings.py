"""The saved models that a plain script resumes or evaluates."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from ....core.artifacts.loading import add_loading
from ....core.artifacts.opening import is_artifact
from ....core.interpreter.modelling import Call
from ....core.space import Loading, Purpose, Setup
from ....core.values import UnknownValueError
from .libraries.checkpoints import Continuations, Saved
from .tracing.trace import Trace

_STOPS = 'loading it stops with "size mismatch"'
_TO_FINE_TUNE = "load the weights without their last layer, and without the optimizer's state"
_TRAINING = ("backward", "step", "fit", "train_one_epoch", "TrainingArguments")


def trains(trace: Trace) -> bool:
    """Whether the script trains. That is judged by its text too, since a loop that was not followed may train."""
    sources = [*filter(None, [trace.program.source]), *trace.program.machine.sources]
    return any(source.uses_any(_TRAINING) for source in sources)


def _by_library_calls(trace: Trace) -> Iterator[tuple[str, Purpose, Call]]:
    for name, call in trace.program.machine.recorded:
        with suppress(UnknownValueError):
            if name.endswith(".load_from_checkpoint") and not trains(trace):
                yield call.machine.path(str(call.plain(0, "checkpoint_path"))), Purpose.EVALUATE, call
            elif name.startswith("torch.optim.") and name.endswith(".load_state_dict"):
                # To take the optimizer's state too is to resume.
                state = call.optional(0, "state_dict")
                if isinstance(state, Saved) and state.path and trace.checkpoints.loads_head_from(state.path):
                    yield state.path, Purpose.RESUME, call


def _continued(trace: Trace) -> Iterator[tuple[str, Purpose, Call]]:
    yield from _by_library_calls(trace)
    for path, purpose, call in trace.program.machine.state(Continuations):
        if purpose is Purpose.RESUME or not trains(trace):
            yield path, purpose, call


def add_loadings(setup: Setup, trace: Trace) -> None:
    """Add each file once. One that the script has yet to write is no concern, nor one whose count is reported."""
    reported = {os.path.abspath(checkpoint.name) for checkpoint in setup.checkpoints}
    for path, purpose, call in _continued(trace):
        if os.path.exists(path) and is_artifact(path) and os.path.abspath(path) not in reported:
            reported.add(os.path.abspath(path))
            loading = Loading(path, purpose, _STOPS, (call.span.locate(),), _TO_FINE_TUNE)
            add_loading(setup, loading, trace.extension.saved_classes)
