"""The tables of a dataset that has no set-up."""

from __future__ import annotations

from collections.abc import Iterator

from ..census import Id, Tally
from ..check.numbered import plain_id
from ..class_space import ClassRow, Mark
from ..numbering import id_order
from ..rules.spelling import is_background
from ..workspace.location import display_path
from ..workspace.wording import counted, listed
from .dataset import BareDataset, DatasetPart
from .dataset_facts import background_entries, placeholders, void_values
from .tables import ClassTable, notes_on


def _names(dataset: BareDataset, part: DatasetPart) -> dict[Id, str]:
    if part.census.categories:
        return {category.id: str(category.name) for category in part.census.categories}
    if words := [raw for raw in dataset.used if isinstance(raw, str) and dataset.kind in ("voc", "table")]:
        return {word: word for word in words}
    return dict[Id, str](dataset.names.items())


def _rows(dataset: BareDataset, part: DatasetPart) -> Iterator[ClassRow]:
    names, voids = _names(dataset, part), void_values(dataset)
    spare = [category.id for category in placeholders(dataset)]
    # Each framework numbers a COCO file's categories in its own way.
    has_indices = dataset.kind not in ("coco", "panoptic")
    for raw in sorted({*names, *part.census.ids}, key=id_order):
        name, tally = names.get(raw), part.census.ids.get(raw, Tally())
        mark: Mark | None = None
        if raw in voids:
            mark = "ignored"
        elif name and is_background(name) and raw in spare:
            mark = "background"
        index = raw if has_indices and isinstance(raw, int) else None
        count = tally.count if part.census.read else None
        yield ClassRow(plain_id(raw), index, name, count, mark, None, tuple(tally.places))


def _notes(dataset: BareDataset, part: DatasetPart) -> Iterator[str]:
    census, first = part.census, dataset.parts[0]
    yield from notes_on(census, part.source)
    declared = {category.id: category.name for category in census.categories}
    if declared and (lacking := sorted(census.ids.keys() - declared.keys(), key=id_order)):
        yield f'no entry in "categories" has id {listed(map(repr, lacking), 3)}; add one, or remove those labels'
    if declared != {category.id: category.name for category in first.census.categories}:
        yield f"its classes differ from those of {display_path(first.source.where)}, which the numbers below are for"
    if dataset.kind == "yolo" and census.traits:
        yield "some rows are malformed; `adapt check` on the data.yaml or script names them"
    if part is first and dataset.kind in ("yolo", "masks"):
        found = f"{counted(len(dataset.names), 'name')} from {display_path(dataset.names_file)}"
        yield found if dataset.names else "no class list was found beside the labels; --names FILE gives one"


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
