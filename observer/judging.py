"""Judges the loops of a program: proves which fields are labels, sweeps each loader, and reports."""

from __future__ import annotations

import os
from typing import Sequence

from .channel import report_gap, send
from .fields import EACH, OBJECTS, Field
from .meanings import Head
from .places import Place
from .proof import ONE_HOT, Proof, prove_fields, targets_at
from .recording import CLASSES
from .reports import TRAINING, VALIDATION, report_head, report_split
from .samples import Samples
from .stand import Glimpse, Stand
from .sweep import Swept, sweep
from .validation import Scoring


def _counterpart(field: Field, glimpse: Glimpse) -> Field | None:
    """The field of another loader that holds the same labels."""
    alike = [own for own in glimpse.fields if own.kind == field.kind and own.column == field.column]
    same_path = [own for own in glimpse.fields if (own.path, own.column) == (field.path, field.column)]
    same_name = [own for own in alike if own.path[-1:] == field.path[-1:] and own.path[-1:] != (EACH,)]
    return next(iter(same_path or same_name), None)


class Judge:
    """Knows the heads of the latest training loop, and judges every other loop against them."""

    def __init__(self) -> None:
        self.heads: dict[int, Head] = {}
        self.has_seen_validation = False
        self._numbered = 0
        self._sweeps: list[tuple[Samples, Swept]] = []
        self._trained: list[Samples] = []
        self._waiting: list[Stand] = []
        """Validation that ran before any training did."""

    def is_known(self, samples: Samples) -> bool:
        return any(samples.has_same_data(known) for known, _ in self._sweeps)

    def trains_on(self, samples: Samples) -> bool:
        return any(samples.dataset is trained.dataset for trained in self._trained)

    def _swept(self, glimpse: Glimpse, fields: Sequence[Field], role: str) -> Swept:
        samples = glimpse.samples
        for known, swept in self._sweeps:
            if set(fields) <= set(swept.values) and samples.has_same_data(known):
                return swept
        swept = sweep(samples, glimpse.layout, fields, f"reading the {role} samples")
        self._sweeps.append((samples, swept))
        return swept

    def training(self, stand: Stand) -> bool:
        """Judge a loop that runs a backward pass. False if none of its fields is a label."""
        proofs = prove_fields(stand)
        if any(proof.kind == ONE_HOT for proof in proofs):
            report_gap("the dataset gives one-hot or multi-hot labels, whose class numbers cannot be seen", stand.place)
        proofs = [proof for proof in proofs if proof.kind != ONE_HOT]
        if not proofs:
            return False
        swept = self._swept(stand.glimpse, [proof.field for proof in proofs], TRAINING)
        stand.samples.has_epochs |= stand.samples.indices is None and swept.is_whole
        first = os.getpid() * 1000 + self._numbered  # a shell script may train more than once
        self._close_training()
        self.heads = {first + at: Head(stand, proof) for at, proof in enumerate(proofs)}
        self._numbered += len(proofs)
        self._trained.append(stand.samples)
        for number, head in self.heads.items():
            report_head(number, head)
            report_split(number, head, TRAINING, stand.samples, stand.place, swept, head.field, head.meaning)
        self._report_step(stand, proofs)
        while self._waiting:
            self.validation(self._waiting.pop(0))
        return True

    def _report_step(self, stand: Stand, proofs: list[Proof]) -> None:
        pairs = [[stand.with_label(proof.field, value) for value in proof.pair] for proof in proofs]
        for call in {call.key: call for call in stand.as_it_is.losses if call.kind == CLASSES}.values():
            follows = any(targets_at(first, call) != targets_at(second, call) for first, second in pairs)
            # A detector also classifies anchors as objects or not, and box sides into bins.
            if not follows and not any(proof.field.kind == OBJECTS for proof in proofs):
                report_gap("it is not clear which part of the batch this loss takes its labels from", call.place)
        outcomes = stand.outcomes()
        lines = sorted({line for outcome in outcomes for line in outcome.lines})
        send("step", lines=lines, loss_functions=sorted({at for one in outcomes for at in one.loss_functions}))

    def validation(self, stand: Stand) -> None:
        """Judge a loop that runs the model without a backward pass."""
        if not self.heads:
            self._waiting.append(stand)
            return
        self.unprobed(stand.glimpse, stand.place, stand)
        stand.close()

    def unprobed(self, glimpse: Glimpse, place: Place | None, stand: Stand | None = None) -> None:
        """Judge a loader's labels. Without a stand, only by what training does with them."""
        fields = {number: _counterpart(head.field, glimpse) for number, head in self.heads.items()}
        found = {number: field for number, field in fields.items() if field}
        if not found:
            has_numbers = bool(glimpse.fields) or not glimpse.singles
            message = "a loader's batches lack the item that holds the labels in training, so its labels were not seen"
            report_gap(message, place, matters=has_numbers, is_about_data=True)
            return
        is_training_data = any(glimpse.samples.has_same_data(trained) for trained in self._trained)
        swept = self._swept(glimpse, list(found.values()), VALIDATION)
        for number, field in found.items():
            head = self.heads[number]
            scoring = Scoring(head, stand, field)
            if is_training_data and not scoring.is_proved:
                continue  # a preview, or a model's summary
            self.has_seen_validation = True
            report_split(number, head, VALIDATION, glimpse.samples, place, swept, field, scoring.meaning)
            if not scoring.is_proved and head.offset != 0:
                message = "training renumbers its labels in the loop, and validation was not seen to do the same"
                report_gap(message, place, is_about_data=True)

    def neither(self, stand: Stand) -> None:
        """Tell of a loop that was shown to be neither training on labels nor validation."""
        outcome = stand.as_it_is
        if outcome.failure:
            report_gap(f"this loop stops with {outcome.failure.kind} whatever its labels are", outcome.failure.place)
        elif outcome.is_lost:
            report_gap(
                "labels could not be tried on this loop: it gave no batch, or the trial crashed or hung", stand.place
            )
        elif outcome.has_stepped:
            report_gap(
                "no labels were found in this loop's batches: no item decides which output is trained", stand.place
            )
        elif self.heads and not self.is_known(stand.samples):
            self.unprobed(stand.glimpse, stand.place)

    def _close_training(self) -> None:
        for stand in {head.stand for head in self.heads.values()}:
            stand.close()

    def close(self) -> None:
        self._close_training()
        for stand in self._waiting:
            stand.close()
