"""Faults peculiar to hand-written training scripts."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from ...core.evidence import Evidence, ScannedSplit, Stage, found_in, rule
from ...core.findings import Finding, Trust
from ...core.readers.folders import ClassFolders
from ...core.readers.masks import PALETTE, MaskFiles
from ...core.readers.table import DECIMAL_CELL
from ...core.rules.ids import class_limit
from ...core.rules.ignore import USUAL_VOID
from ...core.workspace.location import Location, display_path
from ...core.workspace.wording import listed, quoted
from .labels.routes import Route
from .setup import TorchSetup


@rule(Stage.CONFIG)
def head_not_replaced(evidence: Evidence[TorchSetup]) -> Iterator[Finding]:
    """The script sets a new head under a name that this model never calls, or only changes `out_features`.

    Either is accepted and does nothing, so the stock head is trained, with its 1,000 outputs.

    There is no repair: assign a new layer to the attribute that the finding names.
    """
    for width, count in evidence.setup.widths:
        if width.unused:
            name, place, real = width.unused
            advice = (
                "assign a new nn.Linear in its place" if name == "out_features" else f"assign the new layer to {real}"
            )
            yield Finding(
                "warning",
                f"setting {name} does not change the head of {width.owner}, which keeps {count.size} outputs",
                [f"training runs without a message, but uses {real}", advice],
                [place.locate()] if place else count.setting.locate(),
                spoils=Trust.COUNTS,
            )
            return


@rule(Stage.CONFIG)
def count_with_pretrained_weights(evidence: Evidence[TorchSetup]) -> Iterator[Finding]:
    """A torchvision builder is given both pretrained weights and a `num_classes` that they were not trained with.

    It stops with "The parameter 'num_classes' expected value ...".

    There is no repair: build the model with its weights, and then replace its last layer.
    """
    for width, count in evidence.setup.widths:
        if width.pretrained and count.size not in (None, width.pretrained):
            yield Finding(
                "error",
                f"{count.setting} is {count.size}, but the weights that are asked for have {width.pretrained} classes",
                [
                    "building the model stops with a ValueError",
                    "leave num_classes out, and replace the last layer afterwards",
                ],
                count.setting.locate(),
                spoils=Trust.COUNTS,
            )
            return


@rule(Stage.FILES)
def label_not_convertible(evidence: Evidence[TorchSetup]) -> Iterator[Finding]:
    """The script's own code cannot turn a label into an index: a lookup lacks it, or it is no number.

    Training stops when that sample is drawn. A heading that is read as a row is a common cause, and so is
    `int("1.0")`.

    There is no repair: correct the row, or the lookup.
    """
    for split, ids, error, span in evidence.setup.failures:
        if reading := evidence.reading_of(split):
            tally = reading.tally(ids)
            yield Finding(
                "error",
                f"the script cannot make an index of the label {quoted(ids)}",
                [
                    f"it is in {found_in(tally, reading.source)}",
                    f"training stops with a {error} when that sample is drawn",
                ],
                [*([span.locate()] if span else []), *(place.locate() for place in tally.places)],
                subject=split.key,
                spoils=Trust.COVERAGE,
            )
    for reading in evidence.readings:
        span, tally = evidence.setup.parsed_at.get(reading.source), reading.census.traits.get(DECIMAL_CELL)
        if span and tally:
            yield Finding(
                "error",
                f"{tally.places[0]} writes its label as a decimal, which int() does not take",
                [
                    f"such rows: {found_in(tally, reading.source)}",
                    "training stops with a ValueError when that sample is drawn",
                    "write whole numbers, or convert with int(float(...))",
                ],
                [span.locate(), tally.places[0].locate()],
                subject=f"{reading.split.key} row",
            )


def _pixel_values(reading: ScannedSplit) -> list[int]:
    return sorted(value for value in reading.census.ids if isinstance(value, int))


def _scaled_away(route: Route, reading: ScannedSplit, limit: int | None) -> Finding | None:
    classes = [value for value in _pixel_values(reading) if value < (limit or 255)]
    scaling = next((op for op in route.ops if op.shift is None), None)
    if len(classes) < 2 or not scaling or len({reading.indices[value] for value in classes}) > 1:
        return None
    return Finding(
        "error",
        f"the loader turns the mask values {listed(classes)} all into {reading.indices[classes[0]]}",
        [
            "training runs without a message, and learns one class",
            "read masks with np.array or PILToTensor, which do not divide by 255",
        ],
        [scaling.span.locate()],
        spoils=Trust.IDS,
    )


def _is_mixed_by_resizing(route: Route, reading: ScannedSplit) -> bool:
    may_be_palette = PALETTE in reading.census.traits or not isinstance(reading.source, MaskFiles)
    if may_be_palette and route.smoothed_on_picture:
        return False  # Pillow never mixes those
    values = _pixel_values(reading)
    return bool(values) and values[-1] - values[0] > 1 and all(op.shift is not None for op in route.ops)


def _mixed(route: Route, reading: ScannedSplit, limit: int | None) -> Finding | None:
    if not route.smoothed_at or not _is_mixed_by_resizing(route, reading):
        return None
    values = _pixel_values(reading)
    is_stray = values[-1] >= (limit or 256)
    return Finding(
        "error" if is_stray else "warning",
        f"this resize mixes the mask values {listed(values)}, and invents others between them",
        [
            "training stops on them" if is_stray else "training runs, but edges are learnt as the classes in between",
            "resize masks by the nearest neighbour",
        ],
        [route.smoothed_at.locate()],
    )


@rule(Stage.VALUES, needs=Trust.IDS)
def mask_values_changed(evidence: Evidence[TorchSetup]) -> Iterator[Finding]:
    """The loader treats a mask as a picture, and so changes its class indices.

    `ToTensor` divides by 255, so that after `.long()` every class is 0. A resize by any method but the nearest
    neighbour's invents values between those of two classes, along every edge.

    There is no repair: use `PILToTensor` or `np.array`, and `InterpolationMode.NEAREST`.
    """
    limit = class_limit(evidence)
    for route, split in evidence.setup.routes:
        reading = evidence.reading_of(split)
        if (
            reading
            and route.is_mask
            and (finding := _scaled_away(route, reading, limit) or _mixed(route, reading, limit))
        ):
            yield finding
            return


@rule(Stage.IGNORE, needs=Trust.IDS)
def ignored_label_encoded(evidence: Evidence[TorchSetup]) -> Iterator[Finding]:
    """The value for "unlabelled" reaches `one_hot`, usually in a Dice loss beside the cross-entropy.

    `ignore_index` applies to its own loss alone. `one_hot` has no such option, and stops.

    There is no repair: replace the value by a class before encoding, and leave those pixels out of the sums.
    """
    limit, voids = class_limit(evidence), evidence.ignored | {USUAL_VOID}
    if not limit:
        return
    for tie, reading in product(evidence.setup.encodings, evidence.readings):
        route, width = tie.route, tie.width.value if type(tie.width.value) is int else limit
        if not isinstance(route, Route) or route.source != reading.source or not width:
            continue
        for raw, index in reading.indices.items():
            if index in voids and index not in range(width) and route.gives(raw, index):
                yield Finding(
                    "error",
                    f"{index} marks what is unlabelled, but it reaches one_hot, which ignores nothing",
                    [
                        f"it is in {found_in(reading.tally([raw]), reading.source)}",
                        "training stops in one_hot, whatever the loss's ignore_index is",
                        f"encode labels.masked_fill(labels == {index}, 0), and multiply that by labels != {index}",
                    ],
                    [tie.width.holder.locate()],
                )
                return


@rule(Stage.NAMES, needs=Trust.NAMES)
def numbered_folders(evidence: Evidence[TorchSetup]) -> Iterator[Finding]:
    """Class folders are named by numbers, and the script reads a predicted index as that number.

    Folders are sorted as text, so 10 comes before 2. Training is consistent, but the number that is shown is wrong.

    There is no repair: look the index up in `dataset.classes`, or pad the names with zeros.
    """
    place = evidence.setup.index_read_at
    if not place:
        return
    for reading in evidence.training[:1]:
        names = {index: category.name for index, category in sorted(reading.declared.items())}
        if not isinstance(reading.source, ClassFolders) or not all(name.isdecimal() for name in names.values()):
            continue
        if sorted(names.values(), key=int) != list(names.values()) and place:
            index = next(index for index, name in names.items() if name != sorted(names.values(), key=int)[index])
            yield Finding(
                "warning",
                f"the folder {names[index]!r} has the index {index}, but the script takes an index for the name",
                [
                    f"the folders sort as {quoted(names.values())}",
                    "look the index up in dataset.classes, or pad the names with zeros",
                ],
                [place.locate(), Location(display_path(reading.source.root))],
            )


@rule(Stage.LOSSES, needs=Trust.NAMES | Trust.SPLITS)
def folder_order_differs(evidence: Evidence[TorchSetup]) -> Iterator[Finding]:
    """The script numbers the classes in another order than their folders are numbered in.

    `ImageFolder` gives each folder its place among the sorted names, as the dataset is built. Training is consistent,
    but a list in another order shows predictions under the wrong names. Assigning `class_to_idx` afterwards changes
    no label.

    There is no repair: look predictions up in `dataset.classes`, or renumber the labels with `target_transform`.
    """
    for reading in evidence.training[:1]:
        real = [category.name for _, category in sorted(reading.declared.items())]
        ours = [name.casefold() for name in real]
        if not isinstance(reading.source, ClassFolders):
            continue
        for order in evidence.setup.orders:
            theirs = [name.casefold() for name in order.names]
            if theirs == ours or sorted(theirs) != sorted(ours):
                continue
            index = next(index for index, name in enumerate(theirs) if name != ours[index])
            effect = "predictions are shown under the wrong names"
            advice = "look predictions up in dataset.classes, or write the list in that order"
            if order.is_assigned:
                effect = "assigning class_to_idx changes no label"
                advice = "renumber the labels with target_transform, or remove the assignment"
            yield Finding(
                "warning",
                f"{order.variable} has {order.names[index]!r} at index {index}, which is learnt as {real[index]!r}",
                [f"the folders are numbered in the order {quoted(real)}", f"training runs, but {effect}", advice],
                [*([order.span.locate()] if order.span else []), Location(display_path(reading.source.where))],
            )
            return


RULES = (
    head_not_replaced,
    count_with_pretrained_weights,
    label_not_convertible,
    mask_values_changed,
    ignored_label_encoded,
    numbered_folders,
    folder_order_differs,
)
