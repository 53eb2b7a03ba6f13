"""The tables of a dataset that has no set-up."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from ..census import Id, Tally
from ..check.numbered import plain_id
from ..class_space import ClassRow, Mark
from ..numbering import id_order
from ..readers.labelme import OWN_LIST
from ..readers.name_lists import NOTES
from ..readers.yolo_counting import BAD_ROW
from ..rules.spelling import is_background
from ..workspace.location import display_path
from ..workspace.wording import counted, listed
from .dataset import BareDataset, DatasetPart, lists_beside
from .dataset_facts import background_entries, placeholders, void_values
from .tables import ClassTable, notes_on


def _names(dataset: BareDataset, part: DatasetPart) -> dict[Id, str]:
    if part.census.categories:
        return {category.id: str(category.name) for category in part.census.categories}
    has_words = dataset.kind in ("voc", "dota", "labelme", "table")
    if words := [raw for raw in dataset.used if isinstance(raw, str) and has_words]:
        return {word: word for word in words}
    return {} if dataset.is_numbered_apart else dict[Id, str](dataset.names.items())


def _rows(dataset: BareDataset, part: DatasetPart) -> Iterator[ClassRow]:
    names, voids = _names(dataset, part), void_values(dataset)
    colours = {name: colour for colour, name in dataset.colours.items()} if part.census.colours else {}
    spare = [category.id for category in placeholders(dataset)]
    # Each framework numbers a COCO file's categories in its own way.
    has_indices = dataset.kind not in ("coco", "panoptic")
    for raw in sorted({*names, *part.census.ids}, key=id_order):
        name, tally = names.get(raw), part.census.ids.get(raw, Tally())
        if name in colours:  # the files have no number, only this colour
            pixels = part.census.colours.get((*colours[name], 255), Tally())
            yield ClassRow(
                ",".join(map(str, colours[name])), None, name, pixels.count, None, None, tuple(pixels.places)
            )
            continue
        mark: Mark | None = None
        if raw in voids:
            mark = "ignored"
        elif name and is_background(name) and raw in spare:
            mark = "background"
        index = raw if has_indices and isinstance(raw, int) else None
        count = tally.count if part.census.read else None
        yield ClassRow(plain_id(raw), index, name, count, mark, None, tuple(tally.places))


def _lists_disagree(dataset: BareDataset) -> bool:
    """Label Studio writes both, and the labels follow notes.json."""
    others = (
        one for one in lists_beside(os.path.dirname(dataset.names_file)) if one.names_file.endswith("classes.txt")
    )
    return any(other.names != dataset.names for other in islice(others, 1))


def _notes(dataset: BareDataset, part: DatasetPart) -> Iterator[str]:
    census, first = part.census, dataset.parts[0]
    is_mapped = census.colours and all(colour[:3] in dataset.colours for colour in census.colours)
    yield from notes_on(replace(census, colours={}) if is_mapped else census, part.source)
    if is_mapped or dataset.is_numbered_apart:
        fault = "hold colours, which training cannot use" if is_mapped else f"are each numbered by their own {OWN_LIST}"
        yield f"the masks {fault}; `adapt remap` on this folder gives them the indices of the list below"
    elif os.path.basename(dataset.names_file) == NOTES and _lists_disagree(dataset):
        yield f"classes.txt is not in the order of the ids, which {NOTES} has; do not train with its order"
    declared = {category.id: category.name for category in census.categories}
    if declared and (lacking := sorted(census.ids.keys() - declared.keys(), key=id_order)):
        yield f'no entry in "categories" has id {listed(map(repr, lacking), 3)}; add one, or remove those labels'
    if declared != {category.id: category.name for category in first.census.categories}:
        yield f"its classes differ from those of {display_path(first.source.where)}, which the numbers below are for"
    if dataset.kind == "yolo" and census.traits:
        yield "some rows are malformed; `adapt check` on the data.yaml or script names them"
    if dataset.kind == "dota":
        yield from (f"{tally.places[0]} {trait.removeprefix(BAD_ROW)}" for trait, tally in census.traits.items())
    if part is first and dataset.kind in ("yolo", "masks") and (dataset.names_file or not dataset.names):
        found = f"{counted(len(dataset.names), 'name')} from {display_path(dataset.names_file)}"
        yield found if dataset.names else "no class list was found beside the labels; pass one with --names FILE"


def bare_tables(dataset: BareDataset) -> list[ClassTable]:
    """The tables of a dataset that has no set-up."""
    if not dataset.parts:
        extra = background_entries(dataset)
        rows = [
            ClassRow(n, None, name, None, "background" if n in extra else None) for n, name in dataset.names.items()
        ]
        return [ClassTable(None, None, tuple(rows))]
    return [
        ClassTable(part.role, part.source, tuple(_rows(dataset, part)), tuple(_notes(dataset, part)))
        for part in dataset.parts
    ]
