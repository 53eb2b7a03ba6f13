"""The sweep: one pass over every sample of a loader, without the model, spread over forks."""

from __future__ import annotations

import functools
import itertools
import time
from typing import Any, Dict, Iterable, Iterator, NamedTuple, Optional, Sequence, Tuple, TypeVar

from .channel import ORDERS, report_progress
from .fields import LABELS, MASKS, OBJECTS, Field, Layout, count_values
from .files import Decoded, Opened, watching
from .forks import in_forks
from .places import Failure, failure_of
from .samples import Samples
from .stored import MOST_VALUES, MaskSource, Slot, Stored, form_of, stored_values

EXAMPLES = 3
MOST_LABELS = 70_000
STREAM_SECONDS = 0.4
"""How long a stream of unknown length is read, as a share of the patience."""
_PICTURES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
_DRAWN_ONCE = "crops its labels at random, and each sample was drawn only once"
Key = TypeVar("Key")


class Example(NamedTuple):
    """A sample by its number, with the file that its labels most likely came from."""

    sample: int
    path: str | None


class Tally:
    """How often something occurs, in how many samples, and in which first."""

    def __init__(self) -> None:
        self.count = self.holders = 0
        self.examples: list[Example] = []

    def add(self, count: int, holders: int, examples: Sequence[Example] = ()) -> None:
        self.count, self.holders = self.count + count, self.holders + holders
        if examples:
            self.examples = sorted({*self.examples, *examples})[:EXAMPLES]


def _absorb(ours: dict[Key, Tally], theirs: dict[Key, Tally]) -> None:
    for key, tally in theirs.items():
        ours.setdefault(key, Tally()).add(tally.count, tally.holders, tally.examples)


class Swept:
    """What a sweep found. Its size depends on the number of values, not of samples."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self.values: dict[Field, dict[int, Tally]] = {field: {} for field in fields}
        self.stored: dict[Field, dict[Stored, Tally]] = {field: {} for field in fields}
        self.delivered: dict[Field, dict[Stored, int | None]] = {}
        self.failures: dict[Failure, Tally] = {}
        self.unlisted: list[int] = []
        """Some samples whose masks, unlike the others', came through no decoder that is watched."""
        self.samples = 0
        self.gaps: set[str] = set()
        """Why some labels may have been missed."""
        self.is_whole = True

    def absorb(self, other: Swept) -> None:
        for field in self.values:
            _absorb(self.values[field], other.values[field])
            _absorb(self.stored[field], other.stored[field])
        _absorb(self.failures, other.failures)
        self.unlisted += other.unlisted
        self.samples += other.samples
        self.gaps |= other.gaps
        self.is_whole &= other.is_whole


_Loaded = Tuple[Any, int, Optional[str]]
"""A sample, its number and its file. A named tuple would cost a good part of what loading a table's row does."""
Slots = Dict[Field, Slot]


class _Worker:
    """Reads its share of the samples."""

    def __init__(self, samples: Samples, layout: Layout, fields: Sequence[Field], slots: Slots, what: str) -> None:
        self._samples, self._layout, self._slots, self._what = samples, layout, slots, what
        self._swept = Swept(fields)
        self._last_slot = max((slot.number for slot in slots.values()), default=0)
        self._index = 0
        self._mask_path: str | None = None

    def _on_decoded(self, number: int, decoded: Decoded) -> Any:
        for field, slot in self._slots.items():
            if number == slot.number:
                self._mask_path, tallies = decoded.path or None, self._swept.stored[field]
                values = stored_values(decoded.content) if form_of(decoded.content) == slot.form else None
                if values is None or len(tallies) > MOST_VALUES:
                    self._swept.gaps.add("has masks whose stored values cannot be listed, so a crop may hide some")
                    continue
                for value, count in values.items():
                    tallies.setdefault(value, Tally()).add(count, 1, [Example(self._index, self._mask_path)])
        return decoded.content

    def _load(self, opened: Opened, index: int, stream: Iterator[Any] | None = None) -> _Loaded | None:
        self._index, self._mask_path = index, self._mask_path if stream else None
        opened.clear()
        try:
            sample = next(stream) if stream else self._samples.dataset[index]
        except Exception as error:
            if not (stream and isinstance(error, StopIteration)):
                self._fail(failure_of(error), Example(index, self._label_file(opened, bool(stream))))
            return None
        if opened.decodings < self._last_slot and len(self._swept.unlisted) < EXAMPLES:
            self._swept.unlisted.append(index)
        self._swept.samples += 1
        return sample, index, self._label_file(opened, bool(stream)) if opened.paths else self._mask_path

    def _label_file(self, opened: Opened, is_stream: bool) -> str | None:
        if opened.paths and (is_stream or not self._mask_path):
            self._mask_path = ([one for one in opened.paths if not one.lower().endswith(_PICTURES)] or opened.paths)[-1]
        return self._mask_path

    def _load_all(self, indices: Iterable[int], stream: Iterator[Any] | None = None) -> list[_Loaded]:
        """The samples that can be loaded. A stream is over at its first that cannot."""
        with watching(self._on_decoded if self._slots else None) as opened:
            loaded = (self._load(opened, index, stream) for index in indices)
            return list(filter(None, itertools.takewhile(bool, loaded) if stream else loaded))

    def _fail(self, failure: Failure, example: Example) -> None:
        """Failures of one kind at one line count as one."""
        failures = self._swept.failures
        same = (known for known in failures if (known.kind, known.place) == (failure.kind, failure.place))
        failures.setdefault(next(same, failure), Tally()).add(1, 1, [example])

    def _counts(self, batch: Any, field: Field, size: int) -> list[dict[int, int]]:
        """The values of each sample where the batch keeps them apart, else of all together."""
        parts = self._layout.labels(batch, field)
        is_stacked = field.kind == MASKS and len(parts) == 1 and parts[0].dim() > 2 and len(parts[0]) == size
        counted = [count_values([part]) for part in (parts[0] if is_stacked else parts)]
        if None in counted:
            self._swept.gaps.add("has labels that are not whole numbers")
        return [counts for counts in counted if counts]

    def _tally(self, loaded: list[_Loaded]) -> None:
        try:
            batch = self._samples.collate([sample for sample, _, _ in loaded])
        except Exception as error:
            for one in loaded if len(loaded) > 1 else ():  # samples of different sizes are no fault of their labels
                self._tally([one])
            if len(loaded) == 1:
                self._fail(failure_of(error), Example(*loaded[0][1:]))
            return
        for field, tallies in self._swept.values.items():
            lacking: set[int] = set()
            most_holders = len(loaded) if field.kind == LABELS else 1
            for counts in self._counts(batch, field, len(loaded)):
                for value, count in counts.items() if len(tallies) < MOST_LABELS else ():
                    tally = tallies.get(value) or tallies.setdefault(value, Tally())
                    tally.count += count
                    tally.holders += min(count, most_holders)
                    if len(tally.examples) < EXAMPLES:
                        lacking.add(value)
            if len(tallies) >= MOST_LABELS:
                self._swept.gaps.add(f"has more than {MOST_LABELS:,} different labels")
            if lacking:
                self._find_examples(loaded, batch, field, lacking)

    def _find_examples(self, loaded: list[_Loaded], batch: Any, field: Field, values: set[int]) -> None:
        for sample, index, path in loaded:
            try:
                own = batch if len(loaded) == 1 else self._samples.collate([sample])
            except Exception:
                own = batch
            for value in values.intersection(count_values(self._layout.labels(own, field)) or ()):
                self._swept.values[field][value].add(0, 0, [Example(index, path)])

    def read_share(self, share: int, shares: int) -> Swept:
        indices, size = self._samples.indices or (), self._samples.batch_size
        for start in range(share * size, len(indices), shares * size):
            loaded = self._load_all(indices[start : start + size])
            if loaded:
                self._tally(loaded)
            report_progress(self._what, start, len(indices))
        return self._swept

    def read_stream(self) -> Swept:
        dataset = self._samples.dataset
        deadline, numbers = time.monotonic() + ORDERS["patience"] * STREAM_SECONDS, itertools.count()
        if iter(dataset) is iter(dataset) is not dataset:
            self._swept.gaps.add("is a stream that cannot start again, so its first samples were not counted")
        stream: Iterator[Any] = (sample for sample in dataset)
        for batch in iter(lambda: self._load_all(itertools.islice(numbers, self._samples.batch_size), stream), []):
            self._tally(batch)
            report_progress(self._what, self._swept.samples, self._swept.samples + 1000)
            if time.monotonic() > deadline and not (self._samples.has_epochs and self._swept.samples <= len(dataset)):
                self._swept.gaps.add(f"is a stream that had not ended after {self._swept.samples:,} samples")
                self._swept.is_whole = False
                break
        return self._swept


def _survey(source: MaskSource, field: Field) -> tuple[Slot | None, bool]:
    """The mask's slot, or else whether draws vary."""
    if field.kind == LABELS and not (source.has_many_labels() and source.varies()):
        return None, False
    slot = None if field.kind == OBJECTS else source.find_slot()
    return slot, not slot and source.varies()


def _send_through(source: MaskSource, slot: Slot, stored: dict[Stored, Tally]) -> dict[Stored, int | None]:
    delivered: dict[Stored, int | None] = {}
    for value, tally in stored.items():
        report_progress("sending each mask value through the dataset", len(delivered), len(stored))
        delivered[value] = source.delivered(tally.examples[0].sample, slot, value)
    return delivered


def _find_refusal(source: MaskSource, field: Field, swept: Swept) -> None:
    """Draw a sample that holds a value which did not get through, until it fails of itself."""
    lost = [value for value, label in swept.delivered[field].items() if label is None]
    if lost and not swept.failures:
        example = swept.stored[field][lost[0]].examples[0]
        failure = in_forks([functools.partial(source.failure, example.sample)])[0]
        if failure:
            swept.failures.setdefault(failure, Tally()).add(1, 1, [example])


def sweep(samples: Samples, layout: Layout, fields: Sequence[Field], what: str) -> Swept:
    """Count the fields' values in every sample. The program's own state stays as it is."""
    swept = Swept(fields)
    slots: Slots = {}
    sources = {field: MaskSource(samples, layout, field) for field in fields}
    for field, source in sources.items() if samples.indices else ():
        slot, varies = in_forks([functools.partial(_survey, source, field)])[0] or (None, True)
        slots.update({field: slot} if slot else {})
        swept.gaps.update([_DRAWN_ONCE] * varies)
    worker = _Worker(samples, layout, fields, slots, what)
    shares = max(1, min(ORDERS["jobs"], len(samples.indices or ()) // samples.batch_size))
    jobs = [functools.partial(worker.read_share, share, shares) for share in range(shares)]
    for part in in_forks([worker.read_stream] if samples.indices is None else list(jobs)):
        if part is None:
            swept.gaps.add("ended the process that was reading it")
        else:
            swept.absorb(part)
    for field, slot in slots.items():
        job = functools.partial(_send_through, sources[field], slot, swept.stored[field])
        swept.delivered[field] = in_forks([job])[0] or {}
        _find_refusal(sources[field], field, swept)
        if swept.unlisted and in_forks([functools.partial(sources[field].varies, swept.unlisted)]) != [False]:
            swept.gaps.add(_DRAWN_ONCE)
    return swept
