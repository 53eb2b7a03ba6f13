"""The pickle that training reads, held against the annotations that it should have been made from."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, BinaryIO, NamedTuple

from ...core.census import Census, Id, LabelSource, Place, record, regrouped
from ...core.changes import Rewrite
from ...core.readers.listing import missing_file
from ...core.readers.pickle_rewrites import with_arrays_changed
from ...core.readers.pickles import Array, Inert, as_array, guarded, load_inert
from ...core.scan.batches import BatchRunner
from ...core.values import items_of, pairs_of
from ...core.workspace.files import open_regular
from ...core.workspace.location import Problem, Refusal, display_path
from .annotations import Annotated, Annotations, Segment, Thumos

# Traits. MISLABELLED is followed by the label in the pickle and the one in the annotations; LEFT_OUT by a label.
MISLABELLED, LEFT_OUT, NOT_ARRAYS, UNREAD = "mislabelled ", "left out ", "not arrays", "annotations unread: "
_GLOBALS = frozenset(
    "numpy.core.multiarray._reconstruct numpy.core.multiarray.scalar numpy.core.numeric._frombuffer numpy.ndarray "
    "numpy.dtype _codecs.encode builtins.bytes builtins.bytearray collections.OrderedDict".split()
)
_TOLERANCE = 1.0  # frames
_SHORTEST = 4  # frames; shorter segments never reach the pickle


class Window(NamedTuple):
    """One stretch of a video in the pickle. `spans` are the segments' first and last frames in the video."""

    video: str
    first: float
    last: float
    labels: list[Id]
    spans: list[tuple[float, float]]
    is_array: bool


def _numbers(value: Any) -> list[float]:
    if array := as_array(value):
        return array.numbers()
    items = items_of(value)
    return [float(value)] if items is None else [number for item in items for number in _numbers(item)]


def _entries(content: object) -> Iterator[dict[Any, Any]]:
    items = items_of(content)
    if items is None:
        raise ValueError("it is not a list of video windows, as a roidb is")
    return (item.entries if isinstance(item, Inert) else pairs_of(item) or {} for item in items)


def _window(entry: dict[Any, Any]) -> Window:
    labels: list[Id] = [int(n) if float(n).is_integer() else n for n in _numbers(entry["gt_classes"])]
    _, first, last, stride = _numbers(entry.get("frames", (0, 0, 0, 1)))[:4]
    frames = [first + number * stride for number in _numbers(entry.get("wins", ()))]
    video = re.split(r"[\\/]", str(entry.get("fg_name", "")).rstrip("\\/"))[-1]
    return Window(
        video,
        first,
        last,
        labels,
        list(zip(frames[::2], frames[1::2], strict=False)),
        bool(as_array(entry["gt_classes"])),
    )


def _is_same(span: tuple[float, float], window: Window, segment: Segment, fps: float) -> bool:
    start, end = max(segment.start * fps, window.first), segment.end * fps
    ends = (end, min(end, window.last))
    return abs(span[0] - start) <= _TOLERANCE and any(abs(span[1] - end) <= _TOLERANCE for end in ends)


def _differences(census: Census, window: Window, segments: list[Segment], fps: float) -> Iterator[tuple[str, Place]]:
    """The trait and place of each annotated segment that the window has under another label, or lacks."""
    for label, span in zip(window.labels, window.spans, strict=False):
        same = [segment for segment in segments if _is_same(span, window, segment, fps)]
        if same and all(segment.label != label for segment in same):
            yield f"{MISLABELLED}{label} {same[0].label}", same[0].place
    for segment in segments:
        is_inside = window.first <= segment.start * fps <= segment.end * fps - _SHORTEST <= window.last - _SHORTEST
        if is_inside and segment.label not in census.ids:
            yield f"{LEFT_OUT}{segment.label}", segment.place


def _compare(census: Census, windows: list[Window], annotated: Annotated, fps: float) -> None:
    """Note how the pickle differs from the annotations, by video and times: a copied file's date says nothing."""
    found = (pair for w in windows for pair in _differences(census, w, annotated.videos.get(w.video, []), fps))
    for trait, place in dict.fromkeys(found):
        record(census.traits, trait, 1, place)


@dataclass(frozen=True)
class Roidb(LabelSource):
    """The pickle that training reads its labels from."""

    path: str
    annotations: Annotations | None
    fps: float | None

    label_noun = "segment"
    holder_noun = "video"
    id_noun = "label"

    @property
    def where(self) -> str:
        return self.path

    @property
    def names_in(self) -> str:
        return self.annotations.where if self.annotations and os.path.exists(self.annotations.where) else self.path

    def scan(self, work: BatchRunner) -> Census:
        try:
            with open_regular(self.path) as file:
                content = load_inert(file, _GLOBALS.__contains__)
            windows: list[Window] = guarded(lambda: [_window(entry) for entry in _entries(content)])
        except OSError as error:
            advice = "; run generate_roidb_training.py to make it" if isinstance(error, FileNotFoundError) else ""
            return self._as_it_would_be(Problem(missing_file(self.path, error, None).text + advice))
        except ValueError as error:
            return Census(listed=1, problems=[Problem(f"cannot read {display_path(self.path)}: {error}")])
        census = Census(listed=1, read=1)
        for (video, label), count in Counter((w.video, label) for w in windows for label in w.labels).items():
            record(census.ids, label, count, Place(self.path, None, video or "a window"))
        if not all(window.is_array for window in windows):
            record(census.traits, NOT_ARRAYS, 1, Place(self.path))
        if self.annotations and os.path.exists(self.annotations.where):
            self._add_annotations(census, windows, self.annotations)
        return census

    def _as_it_would_be(self, problem: Problem) -> Census:
        """Before the pickle is made, its source can already be judged."""
        try:
            annotated = self.annotations.read() if self.annotations else None
        except Refusal:
            annotated = None
        if annotated is None:
            return Census(listed=1, problems=[problem])
        census = Census(categories=tuple(annotated.categories), listed=2, read=1, problems=[problem])
        for segments in annotated.videos.values():
            for label, count in Counter(segment.label for segment in segments).items():
                record(census.ids, label, count, next(segment.place for segment in segments if segment.label == label))
        return census

    def _add_annotations(self, census: Census, windows: list[Window], annotations: Annotations) -> None:
        try:
            annotated = annotations.read()
        except Refusal as refusal:  # training does not open them
            record(census.traits, f"{UNREAD}{refusal}", 1, Place(annotations.where))
            return
        census.categories = tuple(annotated.categories)
        if self.fps:
            _compare(census, windows, annotated, self.fps)

    def renumbering(self, census: Census, mapping: Mapping[Id, int]) -> list[Rewrite]:
        """The lists must change with the pickle, or the next preprocessing would bring the fault back."""
        lists = self.annotations
        if not isinstance(lists, Thumos) or not census.categories or census.traits:
            return []
        by_name = {c.name: mapping[c.id] - lists.offset for c in census.categories if c.id in mapping}
        paths = tuple(filter(os.path.isfile, (lists.where, lists.test_list)))
        return [RelabelPickle((self,), mapping), RenumberLists((), paths, by_name)]


@dataclass(frozen=True)
class RelabelPickle(Rewrite):
    """The rewrite that changes the labels in a pickle."""

    mapping: Mapping[Id, int]

    def predict(self, census: Census) -> Census:
        categories = tuple(c._replace(id=self.mapping.get(c.id, c.id)) for c in census.categories)
        return replace(census, ids=regrouped(census.ids.items(), self.mapping), categories=categories)

    def paths(self) -> list[str]:
        return [source.where for source in self.sources]

    def _changes(self, content: object) -> Iterator[tuple[Array, list[int]]]:
        for entry in _entries(content):
            for array in filter(None, map(as_array, (entry.get("gt_classes"), entry.get("max_classes")))):
                yield array, [self.mapping.get(number, int(number)) for number in array.numbers()]

    def convert(self, old: BinaryIO, new: BinaryIO) -> bool:
        before = old.read()
        after = with_arrays_changed(before, _GLOBALS.__contains__, self._changes)
        new.write(after)
        return after != before


@dataclass(frozen=True)
class RenumberLists(Rewrite):
    """The rewrite that changes the numbers in the class lists."""

    files: tuple[str, ...]
    numbers: Mapping[str, int]

    is_shareable = False

    def paths(self) -> tuple[str, ...]:
        return self.files

    def convert(self, old: BinaryIO, new: BinaryIO) -> bool:
        def renumbered(line: bytes) -> bytes:
            name = b"".join(line.split()[-1:]).decode(errors="surrogateescape")
            return re.sub(rb"[-+]?\d+", b"%d" % self.numbers[name], line, count=1) if name in self.numbers else line

        before = old.read()
        after = b"".join(map(renumbered, before.splitlines(keepends=True)))
        new.write(after)
        return after != before
