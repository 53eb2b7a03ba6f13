"""Class lists that a labelling tool or an export left beside the labels. Training never reads them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice, zip_longest

from ..census import Colour, LabelSource
from ..evidence import Evidence, ScannedSplit, Stage, rule
from ..findings import Finding, Trust
from ..readers.masks import MaskFiles
from ..readers.name_lists import LABEL_MAP, NOTES, label_colours, read_names
from ..readers.yolo import YoloLabels
from ..space import Names, Setup
from ..workspace.location import Location, Refusal, display_path
from .spelling import is_background, is_near

TEXT_LISTS = ("classes.txt", "classes.names", "obj.names", "class_names.txt")
_USUAL_FILES = (NOTES, *TEXT_LISTS, "data.yaml", "dataset.yaml", "_classes.csv")
_PLACEHOLDER = re.compile(r"(class)?\d*")


def _lists_in(reading: ScannedSplit, paths: list[str]) -> Iterator[tuple[str, tuple[str, ...]]]:
    written_at = reading.split.names and reading.split.names.setting.span
    for path in filter(os.path.isfile, dict.fromkeys(paths)):
        if not (written_at and os.path.realpath(written_at.source.path) == os.path.realpath(path)):
            try:
                yield path, reading.census.rewritten_lists.get(os.path.realpath(path)) or read_names(path)
            except Refusal:
                continue


def nearest_lists(reading: ScannedSplit) -> Iterator[tuple[str, tuple[str, ...]]]:
    """For each folder of a split's labels, the class list that goes with it, and its path."""
    source = reading.source
    for number, place in enumerate(source.places):
        paths = list(reading.split.name_files) if number == 0 else []
        yield from islice(_lists_in(reading, paths + _usual_paths(source, place)), 1)


def label_map_beside(source: LabelSource) -> tuple[str, dict[Colour, str]] | None:
    """The path of CVAT's label map near some masks, and the name of each colour in it."""
    found = ((path, label_colours(path)) for path in _usual_paths(source, source.where, (LABEL_MAP,)))
    return next((pair for pair in found if pair[1]), None)


def _usual_paths(source: LabelSource, place: str, names: tuple[str, ...] = _USUAL_FILES) -> list[str]:
    parent = os.path.dirname(place)
    folders = (place, parent, os.path.dirname(parent)) if isinstance(source, YoloLabels | MaskFiles) else ()
    return [os.path.join(folder, name) for folder in folders for name in names]


def lists_beside(reading: ScannedSplit) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The class lists near a split's labels, with their paths, the nearest first."""
    usual = [path for place in reading.source.places for path in _usual_paths(reading.source, place)]
    return _lists_in(reading, [*reading.split.name_files, *usual])


def longer_list(evidence: Evidence[Setup], names: Names, needed: int) -> tuple[str, list[str]] | None:
    """A list beside the labels that begins with the names and has `needed` entries: its path, and what it adds."""
    total = len(names.values)
    found = (
        name_list
        for reading in evidence.readings
        if isinstance(reading.source, YoloLabels)
        for name_list in lists_beside(reading)
    )
    return next(
        (
            (display_path(path), list(in_file[total:]))
            for path, in_file in found
            if len(in_file) >= needed and in_file[:total] == names.values
        ),
        None,
    )


def bare(name: str) -> str:
    """A name without case, spaces and punctuation, in which tools differ."""
    return re.sub(r"[\W_]+", "", name).casefold()


def _paired(
    reading: ScannedSplit, ours: tuple[str, ...], theirs: tuple[str, ...], is_given: bool
) -> list[tuple[str, str]]:
    """The two lists' names for each class that they can be compared on."""
    if isinstance(reading.source, YoloLabels) and not is_given:
        shared = range(min(len(ours), len(theirs)))
        return [(ours[index], theirs[index]) for index in shared if reading.indices.get(index) == index]
    mine, other = ([name for name in names if not is_background(name)] for names in (ours, theirs))
    if is_given:
        return list(zip_longest(mine, other, fillvalue="nothing"))
    # A list that merely lies near masks may be for something else, so only another order is evidence.
    return list(zip(mine, other, strict=True)) if sorted(mine) == sorted(other) else []


def _clashes(pairs: list[tuple[str, str]], ours: tuple[str, ...]) -> list[tuple[str, str]]:
    return [
        (one, two)
        for one, two in pairs
        if bare(one) != bare(two) and not any(_PLACEHOLDER.fullmatch(bare(name)) for name in (one, two))
        if two in ours or not is_near(one, two)
    ]


@rule(Stage.LOSSES, needs=Trust.NAMES | Trust.SPLITS | Trust.IDS)
def names_differ_beside_labels(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A `classes.txt` or `data.yaml` beside the labels names the classes differently from your list.

    That file is usually the labelling tool's own record of what each id means. Training never reads it, so it runs
    and gives predictions your names. The same holds for a file given with `--names`.

    There is no repair: look at a few labelled pictures to see which list is right.
    """
    for reading in evidence.readings:
        names = reading.split.names
        given = reading.split.given_names
        if names is None or (not given and (names.stock or not names.repairable)):
            continue
        for path, theirs in [given] if given else nearest_lists(reading):
            if clashes := _clashes(_paired(reading, names.values, theirs, bool(given)), names.values):
                shown = path if given else display_path(path)
                yield Finding(
                    "warning",
                    f"the classes in {names.setting} are not those of {shown}",
                    [
                        *(f"the class that is {one!r} here is {two!r} there" for one, two in clashes[:3]),
                        "training runs, but if that file is right, predictions carry the wrong names",
                        "correct the list that is wrong, or delete the file if it is out of date",
                    ],
                    [*names.setting.locate(), Location(shown)],
                )
                return
