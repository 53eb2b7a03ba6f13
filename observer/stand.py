"""A stand: one loop of the program, with some of its batches, made ready to be probed."""

from __future__ import annotations

import itertools
from collections import Counter
from typing import Any

from .channel import report_progress
from .fields import Field, Layout, count_values
from .places import here
from .probes import Bookmark, Outcome, Trial
from .samples import Samples

USUAL_VOIDS = (255, -1, -100)
_LOOKED_AT = 12
_MOST_FIELDS = 10


class Glimpse:
    """A few samples of a loader, each as a batch of its own: enough to know its fields and some of their values."""

    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        self.singles: dict[int, Any] = {}
        self._loaded: dict[int, Any] = {}
        stream: Any = iter(samples.dataset) if samples.indices is None else None
        for index in range(_LOOKED_AT) if stream else samples.spread(_LOOKED_AT):
            try:
                self._loaded[index] = next(stream) if stream else samples.dataset[index]
                self.singles[index] = samples.collate([self._loaded[index]])
            except Exception:  # the sweep names the sample
                continue
        first = next(iter(self.singles.values()), None)
        self.layout = Layout(first, is_of_one_sample=True)
        self.fields = list(
            dict.fromkeys(field for batch in self.singles.values() for field in self.layout.fields(batch))
        )
        self.fields = [field for field in self.fields if self._is_whole(field)][:_MOST_FIELDS]

    def _is_whole(self, field: Field) -> bool:
        return all(count_values(self.layout.labels(batch, field)) is not None for batch in self.singles.values())

    def values(self, field: Field) -> list[int]:
        """The values of a field, those that are most likely classes first."""
        found = (count_values(self.layout.labels(batch, field)) or () for batch in self.singles.values())
        holders = Counter(value for values in found for value in values)
        return sorted(holders, key=lambda value: (value in USUAL_VOIDS, value == 0, -holders[value], value))

    def batch(self, size: int) -> Any:
        """A batch of the samples that have most fields filled. None if none can be made."""
        fullest = sorted(self.singles, key=lambda index: -len(self.layout.fields(self.singles[index])))
        chosen = list(itertools.islice(itertools.cycle(fullest), size))
        try:
            if self.samples.indices is None:
                return self.samples.collate([self._loaded[index] for index in chosen])
            return self.samples.batch_of(chosen)  # loaded anew, since a collate function may change its samples
        except Exception:
            return None


class Stand:
    """Raises BecameProbe in each of its probes."""

    def __init__(self, owner: object, glimpse: Glimpse) -> None:
        self.glimpse, self.samples, self.place = glimpse, glimpse.samples, here()
        # Two samples make a probe cheap. Some programs need their own batch size, or their own sampler.
        self._batches = [glimpse.batch(min(2, self.samples.batch_size)), self._first_real_batch()]
        self._batches = [batch for batch in self._batches if batch is not None]
        has_epochs = self.samples.has_epochs or self.samples.indices is None
        self._bookmark = Bookmark(owner, glimpse.layout, self._batches, has_epochs)
        self.base = Trial(0)
        """A trial that the program survives, if one was found."""
        self._probes = 0
        self.as_it_is = self._find_base() if self._batches else Outcome(is_lost=True)

    def _first_real_batch(self) -> Any:
        if self.samples.batch_size > 2 and self.glimpse.singles:
            return self.glimpse.batch(self.samples.batch_size)
        try:
            return next(self.samples.real_batches())
        except Exception:
            return None

    def _find_base(self) -> Outcome:
        """The samples that were drawn may hold a bad label themselves, so other labels are tried too."""
        plain = [Trial(number) for number in range(len(self._batches))]
        others = [
            trial._replace(field=field, value=value)
            for trial in plain
            for field in self.glimpse.fields[:4]
            for value in dict.fromkeys([*self.glimpse.values(field)[:2], 1, 0])
        ]
        for trial in [*plain, *others]:
            outcome = self.probe(trial)
            if not outcome.failure:
                self.base = trial
                return outcome
        return self.probe(plain[-1])

    def probe(self, trial: Trial) -> Outcome:
        self._probes += 1
        report_progress("trying labels on the loss", self._probes, self._probes + 8)
        return self._bookmark.probe(trial)

    def with_label(
        self, field: Field, value: int, other: int | None = None, prediction: tuple[int, int] | None = None
    ) -> Outcome:
        """The outcome of a batch in which every label is `value`, or every second one."""
        return self.probe(Trial(self.base.batch, field, value, other, prediction))

    def safe_batch(self) -> Any:
        """A batch that the program can go on with."""
        batch, base = self._batches[self.base.batch], self.base
        return self.glimpse.layout.filled(batch, base.field, base.value) if base.field else batch

    def numbers_the_samples(self, field: Field) -> bool:
        """Whether the field says which sample of the batch each object belongs to."""
        in_batch = count_values(self.glimpse.layout.labels(self._batches[0], field)) or {}
        return self.glimpse.values(field) == [0] and len(in_batch) > 1

    def shapes(self, field: Field) -> list[tuple[int, ...]]:
        return [tuple(labels.shape) for labels, _ in self.glimpse.layout.parts(self._batches[self.base.batch], field)]

    def can_hold(self, field: Field, value: int) -> bool:
        layout = self.glimpse.layout
        arrays = layout.arrays(self._batches[self.base.batch]).get(field.path, [])
        return 0 <= value <= 255 or not any("int8" in str(getattr(array, "dtype", "")) for array in arrays)

    def outcomes(self) -> list[Outcome]:
        return self._bookmark.outcomes()

    def close(self) -> None:
        self._bookmark.close()
