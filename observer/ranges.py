"""Range checks on what torch's losses are given. Where no loop can be probed, they are all there is."""

from __future__ import annotations

from .channel import report_gap, send
from .places import Place, here
from .recording import BINARY, RECORD, LossCall
from .sweep import Example, Tally


class Ranges:
    """The targets that each loss has been given, with the steps in which they came first."""

    def __init__(self) -> None:
        self._calls: dict[object, LossCall] = {}
        self._targets: dict[object, dict[int, Tally]] = {}
        self._gaps: dict[str, Place | None] = {}
        self.has_misfit = False

    def note_unprobed_step(self, heads: int) -> None:
        """A detector has more heads than such losses, and faults that no range shows."""
        if not 0 < heads <= len(RECORD.losses):
            self._gaps.setdefault(
                "the program uses no DataLoader, so only torch's own class losses are checked", here()
            )

    def take(self, step: int, only_misfits: bool, has_loader: bool) -> None:
        """Add what was recorded, and clear the record."""
        if not has_loader and step > 1 and RECORD.predicted_without_loss:
            self._gaps.setdefault(
                "the model also ran without a loss, as in validation, whose labels were not seen", None
            )
        for call in RECORD.losses:
            # A binary loss takes anything, so the batch that stands in for a probed loop's may well misfit.
            is_wrong = call.weights not in (None, call.outputs) or bool(call.misfits)
            if not only_misfits or (is_wrong and call.kind != BINARY):
                self.has_misfit |= is_wrong
                self._add(call, step)
        RECORD.clear()

    def _add(self, call: LossCall, step: int) -> None:
        self._calls[call.key] = call
        tallies = self._targets.setdefault(call.key, {})
        for target, count in call.targets.items():
            tallies.setdefault(call.index_of(target), Tally()).add(count, 1, [Example(step, None)])

    def report(self) -> None:
        for key, call in self._calls.items():
            targets = [(target, vars(tally)) for target, tally in sorted(self._targets[key].items())]
            facts = {"outputs": call.outputs, "ignore": call.ignore, "weights": call.weights}
            send("loss", kind=call.kind, place=call.place, targets=targets, **facts)
        for message, place in self._gaps.items():
            report_gap(message, place)
