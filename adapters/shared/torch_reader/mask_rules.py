"""Faults in how a script decodes, resizes, pads and scores its masks."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from ....core.census import Tally
from ....core.evidence import Evidence, ScannedSplit, Stage, found_in, rule
from ....core.findings import Finding, Trust
from ....core.readers.mask_decoders import HIGH_BYTE
from ....core.readers.masks import PALETTE, MaskFiles
from ....core.rules.ids import class_limit
from ....core.rules.ignore import USUAL_VOID
from ....core.workspace.wording import listed
from ..labels.routes import Filling, Route
from .libraries.losses import TiedCount
from .table_rules import followed
from .torch_setup import TorchSetup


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


def _cut_to_high_byte(route: Route, reading: ScannedSplit) -> Finding | None:
    tally = reading.census.traits.get(HIGH_BYTE)
    if not tally or reading.census.ids.get(0, Tally()).holders < tally.holders or len(reading.census.ids) > 1:
        return None
    return Finding(
        "error",
        "OpenCV reads 16-bit masks as 8-bit grey, which turns every value below 256 into 0",
        [
            f"16-bit masks: {found_in(tally, reading.source)}",
            "training runs without a message, and learns one class",
            "read them with cv2.IMREAD_UNCHANGED",
        ],
        [*([route.opened_at.locate()] if route.opened_at else []), tally.places[0].locate()],
        spoils=Trust.IDS,
    )


@rule(Stage.VALUES, needs=Trust.IDS)
def mask_values_changed(evidence: Evidence[TorchSetup]) -> Iterator[Finding]:
    """The loader treats a mask as a picture, and so changes its class indices.

    `ToTensor` divides by 255, so that after `.long()` every class is 0. OpenCV's grey keeps only the high byte of a
    16-bit mask. A resize by any method but the nearest neighbour's invents values between those of two classes, along
    every edge.

    There is no repair: use `PILToTensor` or `np.array`, `cv2.IMREAD_UNCHANGED`, and `InterpolationMode.NEAREST`.
    """
    limit = class_limit(evidence)
    for route, reading in followed(evidence):
        if not route.is_mask:
            continue
        if finding := _cut_to_high_byte(route, reading) or _scaled_away(route, reading, limit):
            yield finding
            return
        if finding := _mixed(route, reading, limit):
            yield finding
            return


def _happens(filling: Filling, reading: ScannedSplit) -> bool | None:
    """Whether the value is written into some mask, or None if it may be."""
    if not filling.is_size_known:
        return None
    if filling.below_size is None:
        return True
    width, height = filling.below_size
    return any(size[0] < width or size[1] < height for size in reading.census.sizes)


def _fillings(route: Route, reading: ScannedSplit) -> Iterator[tuple[Filling, int]]:
    """Each value that may be written into the masks, with the index that it ends as."""
    for filling in (op.filling for op in route.ops if op.filling):
        outcome = route.outcome_of(filling)
        if isinstance(outcome, int | float) and _happens(filling, reading) is not False:
            yield filling, int(outcome)


@rule(Stage.IGNORE, needs=Trust.IDS)
def fill_value_is_no_class(evidence: Evidence[TorchSetup]) -> Iterator[Finding]:
    """A transform pads, rotates or warps masks, and the new pixels end as neither a class nor the ignore value.

    The loss stops on them. It is an error when the sizes show that it will happen, and a warning when it may.

    There is no repair: give the loss that value as `ignore_index`, or fill with the value that it has.
    """
    limit = class_limit(evidence) or 0
    for (route, reading), count in product(followed(evidence), evidence.setup.counts[:1]):
        for filling, index in _fillings(route, reading):
            if limit and index not in range(limit) and index not in evidence.ignored:
                becomes = "" if index == filling.value else f", which becomes {index}"
                effect, is_certain = count.effect_of([index], limit).text, _happens(filling, reading)
                yield Finding(
                    "error" if is_certain else "warning",
                    f"this transform fills masks with {filling.value}{becomes}, and the loss does not ignore {index}",
                    [
                        effect if is_certain else f"as soon as a mask is filled, {effect}",
                        f"pass ignore_index={index} to the loss, or fill with the value that it ignores",
                    ],
                    [filling.span.locate()],
                )
                return


def _voids_reaching(evidence: Evidence[TorchSetup], tie: TiedCount) -> Iterator[tuple[int, str]]:
    """The values for "unlabelled" that a count outside the model is given, each with where it comes from."""
    route, voids = tie.route, evidence.ignored | {USUAL_VOID}
    width = tie.width.value if type(tie.width.value) is int else class_limit(evidence)
    for reading in evidence.readings:
        if not isinstance(route, Route) or route.source != reading.source or not width:
            continue
        found = [
            (index, f"{filling.span.locate()} fills masks with it") for filling, index in _fillings(route, reading)
        ]
        for raw, index in reading.indices.items():
            if index is not None and route.outcome_of(raw) == index:
                found.append((index, f"it is in {found_in(reading.tally([raw]), reading.source)}"))
        yield from (pair for pair in found if pair[0] in voids - {tie.ignored} and pair[0] not in range(width))


@rule(Stage.IGNORE, needs=Trust.IDS)
def ignored_label_encoded(evidence: Evidence[TorchSetup]) -> Iterator[Finding]:
    """The value for "unlabelled" reaches `one_hot`, usually in a Dice loss beside the cross-entropy.

    `ignore_index` applies to its own loss alone. `one_hot` has no such option, and stops.

    There is no repair: replace the value by a class before encoding, and leave those pixels out of the sums.
    """
    for tie in evidence.setup.encodings:
        for index, place in _voids_reaching(evidence, tie):
            yield Finding(
                "error",
                f"{index} marks what is unlabelled, but it reaches one_hot, which ignores nothing",
                [
                    place,
                    "training stops in one_hot, whatever the loss's ignore_index is",
                    f"encode labels.masked_fill(labels == {index}, 0), and multiply that by labels != {index}",
                ],
                [tie.width.holder.locate()],
            )
            return


@rule(Stage.IGNORE, needs=Trust.IDS)
def ignored_label_measured(evidence: Evidence[TorchSetup]) -> Iterator[Finding]:
    """The loss ignores the value for "unlabelled", but a metric of torchmetrics does not.

    Each metric has an `ignore_index` of its own. Without it, most stop on that value, and others count it as a miss.

    There is no repair: give the metric the same `ignore_index`.
    """
    for tie in evidence.setup.measured:
        for index, place in _voids_reaching(evidence, tie):
            yield Finding(
                "error",
                f"{index} marks what is unlabelled, but {tie.width.owner} does not ignore it",
                [place, "the metric stops on it, or scores it as a miss", f"pass ignore_index={index} to the metric"],
                [tie.width.holder.locate()],
            )
            return


MASK_RULES = (mask_values_changed, fill_value_is_no_class, ignored_label_encoded, ignored_label_measured)
