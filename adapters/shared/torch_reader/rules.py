"""Faults peculiar to hand-written training scripts."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import compress

from ....core.evidence import Evidence, Stage, rule
from ....core.findings import Finding, Trust
from ....core.readers.folders import ClassFolders
from ....core.workspace.location import Location, display_path
from ....core.workspace.wording import quoted
from .kept_names import Expectation
from .mask_rules import MASK_RULES
from .table_rules import TABLE_RULES
from .torch_setup import TorchSetup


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


@rule(Stage.LOSSES, needs=Trust.COUNTS)
def count_differs_from_head(evidence: Evidence[TorchSetup]) -> Iterator[Finding]:
    """A metric, or a model's own loss, is set for one number of classes and gets the scores of a head with another.

    It stops at the first batch, whatever the labels are.

    There is no repair, since nothing shows which number is meant: write the same one in both places.
    """
    for tie in evidence.setup.conflicts[:1]:
        assert tie.layer is not None
        width, head = tie.width, tie.layer
        yield Finding(
            "error",
            f"{width.owner}.{width.parameter} is {width.value}, but it gets the {head.value} outputs of {head.owner}",
            [tie.on_overflow.text, "write the same number in both places"],
            [width.holder.locate(), head.holder.locate()],
        )


def _doubted(expected: list[Expectation], size: int, written_in: str | None) -> Expectation | None:
    """A list that is much longer is more likely the classes before some are merged, or those of another dataset."""
    if any(size in one.counts for one in expected):
        return None
    is_near = (0 < min(one.counts) - size <= 1 + (one.kept.place.path == written_in) for one in expected)
    return next(compress(expected, is_near), None)


@rule(Stage.LOSSES, needs=Trust.COUNTS)
def count_differs_from_names(evidence: Evidence[TorchSetup]) -> Iterator[Finding]:
    """The labels could not be read, and the project lists one or two classes more than its head has outputs.

    The list is looked for in the script, its modules and settings, and files such as classes.txt. There is no finding
    if any such list explains the count, with or without a background or a void entry.

    There is no repair, since nothing shows which of the two is right.
    """
    stated = evidence.setup.stated_count
    count, is_read = stated or evidence.setup.main_count, any(reading.census.read for reading in evidence.training)
    if count is None or not count.size or count.size == 1 or (is_read and not stated):
        return
    places = count.setting.locate()
    if one := _doubted(evidence.setup.expectations(), count.size, places[0].path if places else None):
        kept, needed = one.kept, min(one.counts)
        effect = count.effect_of([needed - 1], count.size).text
        yield Finding(
            "warning",
            f"{kept.title} lists {len(kept.names)} classes, but {count.setting} is {count.size}",
            [
                f"the classes are {quoted(kept.names)}",
                f"the labels were not read; if they use the last class, {effect}",
                f"set the count to {needed}{', with the background' * (needed > len(kept.names))}, or correct the list",
            ],
            [*places, kept.place],
        )


RULES = (
    head_not_replaced,
    count_with_pretrained_weights,
    *TABLE_RULES,
    *MASK_RULES,
    numbered_folders,
    folder_order_differs,
    count_differs_from_head,
    count_differs_from_names,
)
