"""Faults peculiar to super-gradients' dataset and metric arguments."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...core.changes import Repair
from ...core.evidence import Evidence, ScannedSplit, Stage, found_in, rule
from ...core.findings import Finding, Trust
from ...core.numbering import CategoryPosition
from ...core.space import Setting, Split
from ...core.values import items_of, pairs_of
from ...core.workspace.location import Location, display_path
from ...core.workspace.wording import counted, listed, quoted
from .setup import NasSetup


def _ignored_id_fault(reading: ScannedSplit, ignored: Setting) -> tuple[str, list[str]] | None:
    """The message and details for ids that must not be in `class_ids_to_ignore`."""
    census, ids, path = reading.census, items_of(ignored.value) or [], display_path(reading.source.where)
    declared = [category.id for category in census.categories]
    if used := [value for value in ids if value in census.ids and value in declared]:
        return f"{ignored.key} has {listed(used)}, which annotations of {path} use", [
            f"it is in {found_in(census.ids[used[0]], reading.source)}",
            str(reading.split.on.unlisted_label or ""),
            "name the classes to keep in class_inclusion_list instead",
        ]
    if absent := [value for value in ids if value not in declared]:
        details = ["loading stops with a ValueError", "remove it from the list"]
        return f"{ignored.key} has {listed(absent)}, which {path} does not declare", details
    return None


def _scanned(evidence: Evidence[NasSetup], split: Split) -> ScannedSplit | None:
    """Unlike `Evidence.reading_of`, it also gives a test set that shares its file with another split."""
    census = evidence.censuses.get(split.source) if split.source else None
    return ScannedSplit(split, split.source, census) if split.source and census and census.read else None


@rule(Stage.NAMES_GIVEN)
def ignored_id_in_use(evidence: Evidence[NasSetup]) -> Iterator[Finding]:
    """`class_ids_to_ignore` names a category that has annotations, or one that the file does not declare.

    It is right only for an unused category, such as the parent in a Roboflow export. With annotations it silently
    gives later boxes the wrong labels, and an undeclared id stops the loader.

    There is no repair: leave a used class out with `class_inclusion_list`.
    """
    for split, ignored, _ in evidence.setup.coco:
        if (reading := _scanned(evidence, split)) and (fault := _ignored_id_fault(reading, ignored)):
            path = display_path(reading.source.where)
            yield Finding("error", *fault, [*ignored.locate(), Location(path)], subject=path, spoils=Trust.NAMES)


def _list_against_file(given: Setting, names: list[Any], reading: ScannedSplit) -> Iterator[Finding]:
    ours, path = [category.name for category in reading.kept], display_path(reading.source.where)
    if len(names) != len(ours):
        message = f"{given} has {counted(len(names), 'name')}, but {path} has {counted(len(ours), 'category')}"
        details = [
            f"loading the dataset stops; the file has {quoted(ours)}",
            "list them all; to train on fewer, use class_inclusion_list",
        ]
        yield Finding("error", message, details, given.locate(), subject=path, spoils=Trust.NAMES)
    elif names != ours and sorted(map(str, names)) == sorted(ours):
        details = [
            f"in the order of their ids, the file has {quoted(ours)}",
            "training runs, but predictions carry the wrong names",
        ]
        repair = Repair("list the names in the order of their ids", (given.assign(ours),))
        yield Finding("error", f"{given} is in another order than {path}", details, given.locate(), [repair], path)


@rule(Stage.NAMES_GIVEN)
def class_list_differs_from_file(evidence: Evidence[NasSetup]) -> Iterator[Finding]:
    """`all_classes_list` is not the annotation file's list, or `class_inclusion_list` names a class that is not there.

    A list of another length, or an unknown name, stops the loader. A list of the same length renames the categories
    by their place, so the same names in another order put every name on the wrong class.

    Safe repair, for another order: write the file's.
    """
    for split, _, given in evidence.setup.coco:
        names, reading = items_of(given.value), _scanned(evidence, split)
        if names and reading and split.step(CategoryPosition):
            yield from _list_against_file(given, names, reading)
    for chosen, available in evidence.setup.inclusions:
        if unknown := [name for name in items_of(chosen.value) or () if name not in available]:
            details = [
                f"the classes are {quoted(available)}",
                "loading stops with a DatasetValidationException",
                "correct the name, or remove it",
            ]
            yield Finding(
                "error",
                f"{chosen} has {quoted(unknown)}, which the dataset has no class for",
                details,
                chosen.locate(),
                spoils=Trust.NAMES,
            )
            return


@rule(Stage.NAMES_GIVEN)
def names_as_mapping(evidence: Evidence[NasSetup]) -> Iterator[Finding]:
    """The class names are a mapping, as Ultralytics writes them, and here its keys become the names.

    Training runs, and predictions are named 0, 1, 2. Safe repair, for keys from 0: write the names as a list.
    """
    setting = evidence.names.setting if evidence.names else None
    if setting and (pairs := pairs_of(setting.value)) and all(isinstance(key, int) for key in pairs):
        is_clear = sorted(pairs) == list(range(len(pairs)))
        yield Finding(
            "warning",
            f"{setting} is a mapping, so the classes are named {listed(pairs)}",
            ["training runs, but predictions carry these numbers as their names"],
            setting.locate(),
            (
                [Repair("write the names as a list", (setting.assign([pairs[key] for key in sorted(pairs)]),))]
                if is_clear
                else []
            ),
        )


@rule(Stage.LOSSES, needs=Trust.COUNTS)
def metric_names_length(evidence: Evidence[NasSetup]) -> Iterator[Finding]:
    """A metric's `class_names` has another length than its `num_cls`.

    The metric stops when it is made. There is no repair: pass the dataset's own class list.
    """
    for names, count in evidence.setup.metric_names:
        if (items := items_of(names.value)) and isinstance(count.value, int) and len(items) != count.value:
            message = f"{names} has {counted(len(items), 'name')}, but {count.key} is {count.value}"
            yield Finding(
                "error",
                message,
                ["the script stops when it builds the metric", "give one name per class"],
                names.locate(),
                subject=names.key,
            )


@rule(Stage.CONFIG)
def class_in_wrong_column(evidence: Evidence[NasSetup]) -> Iterator[Finding]:
    """A dataset's transforms leave each target as x1, y1, x2, y2, class, and the loss reads the first as the class.

    Training stops on a coordinate that is no class index, or learns coordinates as classes.

    There is no repair: end the list with `DetectionTargetsFormatTransform(output_format="LABEL_CXCYWH")`.
    """
    for key, place in evidence.setup.wrong_formats[:1]:
        yield Finding(
            "error",
            f"the transforms of {key} leave the class in the last column, and the loss takes x1 for it",
            [
                'training stops with "index ... is out of bounds"',
                'end the list with DetectionTargetsFormatTransform(output_format="LABEL_CXCYWH")',
            ],
            [place.locate()],
        )


RULES = (class_in_wrong_column, ignored_id_in_use, class_list_differs_from_file, names_as_mapping, metric_names_length)
