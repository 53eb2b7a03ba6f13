"""Range checks on what torch's losses are given. Where no loop can be probed, they are all there is."""

from __future__ import annotations

from .channel import send
from .recording import BINARY, LossCall
from .sweep import Example, Tally


class Ranges:
    """The targets that each loss has been given, with the steps in which they came first."""

    def __init__(self) -> None:
        self._calls: dict[object, LossCall] = {}
        self._targets: dict[object, dict[int, Tally]] = {}
        self.has_misfit = False

    def add(self, call: LossCall, step: int, only_misfits: bool) -> None:
        has_wrong_weights = call.weights not in (None, call.outputs)
        # A binary loss takes anything, so the batch that stands in for a probed loop's may well misfit.
        if only_misfits and (not call.misfits or call.kind == BINARY) and not has_wrong_weights:
            return
        self.has_misfit |= bool(call.misfits) or has_wrong_weights
        self._calls[call.key] = call
        tallies = self._targets.setdefault(call.key, {})
        for target, count in call.targets.items():
            whole = round(target) if target not in call.misfits or target % 1 == 0 else 2 if target > 0 else -1
            tallies.setdefault(whole, Tally()).add(count, 1, [Example(step, None)])

    def report(self) -> None:
        for key, call in self._calls.items():
            targets = [(target, vars(tally)) for target, tally in sorted(self._targets[key].items())]
            facts = {"outputs": call.outputs, "ignore": call.ignore, "weights": call.weights}
            send("loss", kind=call.kind, place=call.place, targets=targets, **facts)
