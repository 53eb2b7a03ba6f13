"""Labels that are in the files, and are lost on their way to the loss without a message."""

from __future__ import annotations

from collections.abc import Iterator

from ..census import Tally, combined
from ..evidence import Evidence, ScannedSplit, Stage, found_in, rule
from ..findings import Finding, Trust
from ..readers.coco import CROWD, REPEATED_ID, TOO_SMALL
from ..readers.dota import TINY
from ..readers.yolo import MISSED, YoloLabels
from ..readers.yolo_counting import BAD_ROW
from ..space import Role, Setup
from ..workspace.location import Location, display_path
from ..workspace.wording import counted, quoted

_ADVICE = {
    CROWD: 'write "iscrowd": 0 as a number for an ordinary object; the text "0" counts as true',
    TOO_SMALL: "a box is [x, y, width, height] in pixels, and its area must be above 0",
    TINY: "write the corners in pixels, not in fractions of the picture",
}


@rule(Stage.FILES)
def repeated_annotation_id(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """Two annotations of a COCO file have the same `id`, as when an export starts again from 1 in each image.

    pycocotools keeps one annotation for each id. Some loaders stop on that; others give an image the boxes and labels
    of another.

    There is no repair: number the annotations through the whole file.
    """
    for reading in {reading.source: reading for reading in evidence.readings}.values():
        if (tally := reading.census.traits.get(REPEATED_ID)) and (effect := reading.split.on.repeated_ids):
            path, example = display_path(reading.source.where), tally.places[0].item
            yield Finding(
                "error",
                f"in {path}, {counted(tally.count, 'annotation')} repeat the id of another",
                [*([f"{example} is one"] if example else []), effect.text, "give every annotation an id of its own"],
                [Location(path)],
                subject=path,
            )


@rule(Stage.FILES)
def label_file_not_found(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A picture's label file is there, but not under the name or in the folder that the loader looks for.

    The picture is trained as if it showed nothing, or is left out. Usual causes are `a.jpg.txt`, another letter case,
    and a folder that is not called `labels`. A spare label file that belongs to no picture of a split is no fault.

    There is no repair: rename the files or the folder.
    """
    for reading in {reading.source: reading for reading in evidence.readings}.values():
        if tally := reading.census.traits.get(MISSED):
            first = tally.places[0]
            yield Finding(
                "error",
                f"the labels of {counted(tally.count, 'picture')} in {reading.split} are never opened",
                [
                    f"the loader looks for {display_path(first.item)}, but the file is {first.locate()}",
                    "training runs, and takes these pictures for background or leaves them out",
                    "rename the files or their folder to what the loader looks for",
                ],
                [place.locate() for place in tally.places],
                subject=reading.split.key,
                accounts_for=[reading.source],
                spoils=Trust.IDS,
            )


def _is_untaught(evidence: Evidence[Setup], reading: ScannedSplit) -> bool:
    """Whether all its labels are lost, and no rule about rows or categories has a better word for why."""
    census, declared = reading.census, {category.id for category in reading.census.categories}
    has_bad_rows = any(trait.startswith(BAD_ROW) for trait in census.traits)
    is_explained = has_bad_rows or (declared and census.ids.keys() - declared)
    return census.complete and not is_explained and evidence.ignored.issuperset(reading.used_indices)


def _losses_of(reading: ScannedSplit) -> dict[str, Tally]:
    """Why a split's labels are lost, with those that are lost that way."""
    traits = reading.census.traits
    losses = {trait: traits[trait] for trait in _ADVICE if trait in traits}
    return losses | ({"dropped or ignored by the config": reading.tally(reading.indices)} if reading.indices else {})


def _nothing_left(reading: ScannedSplit, is_only_training_set: bool) -> Finding:
    losses, is_trained = _losses_of(reading), reading.split.role is Role.TRAIN
    noun = reading.source.label_noun
    details = [f"{why}: {counted(t.count, noun)} in {found_in(t, reading.source)}" for why, t in losses.items()]
    advice = [_ADVICE[why] for why in losses if why in _ADVICE] or ["check that these are the labels that you meant"]
    effect = "training learns nothing from it, or stops on an empty dataset" if is_trained else "it scores nothing"
    return Finding(
        "error" if is_only_training_set else "warning",
        f"no label of {reading.split} reaches the {'loss' if is_trained else 'metric'}",
        [*(details or ["its files hold no label at all"]), effect, *advice],
        [place.locate() for place in combined(losses.values()).places]
        or [Location(display_path(reading.source.where))],
        subject=reading.split.key,
    )


@rule(Stage.LOSSES, needs=Trust.NAMES | Trust.IDS | Trust.COVERAGE | Trust.SPLITS)
def no_label_reaches_loss(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """Every label of a split is dropped or ignored.

    Usual causes are `"iscrowd": "0"` as text, which counts as true, and boxes in fractions of the picture, which are
    less than a pixel wide. A set of pictures without objects beside another training set is no fault.

    There is no repair.
    """
    untaught = [reading for reading in evidence.readings if _is_untaught(evidence, reading)]
    is_hopeless = evidence.all_read and all(reading in untaught for reading in evidence.training)
    for reading in untaught:
        is_needed = is_hopeless and reading.split.role is Role.TRAIN
        if not reading.census.colours and (is_needed or _losses_of(reading)):
            yield _nothing_left(reading, is_needed)
            return


@rule(Stage.NOTES)
def boxes_without_area(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """Some boxes have no area, or a side of less than a pixel, and the loader drops them without a message.

    A few are common in any dataset, so it is a note. It is a warning if they are most of a split.
    """
    for reading in evidence.training:
        small, kept = reading.census.traits.get(TOO_SMALL), reading.tally(reading.indices).count
        if small and kept:
            yield Finding(
                "warning" if small.count > kept else "note",
                f"{reading.split} has {counted(small.count, 'box')} without area, which training drops",
                [f"they are {found_in(small, reading.source)}", _ADVICE[TOO_SMALL]],
                [place.locate() for place in small.places],
                subject=reading.split.key,
            )


@rule(Stage.LOSSES, needs=Trust.NAMES | Trust.IDS | Trust.COVERAGE | Trust.COUNTS)
def one_id_for_all(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """There are several names, but every row of every YOLO label file has the same id.

    It happens when exports of one class each are poured into one dataset: each numbers its class 0. Training runs, and
    learns all objects under one name. A stock list of names, of which you use one, is no fault.

    There is no repair: give each export's rows the id of its class before you join them, or remove the other names.
    """
    names, readings = evidence.names, evidence.with_tests
    if not names or names.stock or not 1 < len(names.values) < 80 or not evidence.all_read:
        return
    ids = {raw for reading in readings for raw in reading.census.ids}
    rows = sum(reading.tally(reading.indices).count for reading in evidence.training)
    if len(ids) != 1 or rows < len(names.values) or not all(isinstance(r.source, YoloLabels) for r in readings):
        return
    for index in evidence.training[0].used_indices:
        others = [name for place, name in enumerate(names.values) if place != index]
        yield Finding(
            "warning",
            f"{names.setting} has {counted(len(names.values), 'name')}, but every label row has the id {index}",
            [
                f"training runs, learns every object as {names.values[index]!r}, and never sees {quoted(others)}",
                "if you joined exports of one class each, renumber each first; otherwise remove the other names",
            ],
            names.setting.locate(),
        )
