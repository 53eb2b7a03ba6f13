"""The phrases that the text and the page of `adapt show` share."""

from __future__ import annotations

from collections import Counter

from ...api.showing import Overview
from ...core.class_space import ClassRow
from ...core.rules.spelling import is_background
from ...core.show.advice import Advice
from ...core.show.tables import ClassTable
from ...core.workspace.location import display_path
from ...core.workspace.wording import counted, printable

NOTHING = "-"


def cell(value: object) -> str:
    """Spaces at the ends of a name are a common fault, so they are made visible."""
    text = NOTHING if value is None else printable(str(value)).replace("\t", "\\t").replace("\ufeff", "\\ufeff")
    return f"'{text}'" if text != text.strip() or not text else text


def id_of(row: ClassRow) -> str:
    """An id written as "1" is not the id 1."""
    return f'"{cell(row.id)}"' if isinstance(row.id, str) and row.id.isdigit() else cell(row.id)


def name_of(row: ClassRow) -> str:
    """The cell for a row's name."""
    return cell(row.name if row.name is not None else row.name_in_file)


def is_misnamed(row: ClassRow) -> bool:
    """Whether training and the label file call a row's id differently."""
    return row.name is not None and row.name_in_file is not None


def mark_of(row: ClassRow) -> str:
    """A row's mark in words."""
    return (row.mark or "").replace("-", " ")


def is_fault(row: ClassRow) -> bool:
    """Whether labels are lost or misnamed. To ignore a value is a choice."""
    is_meant = row.mark in (None, "ignored") or (row.mark == "background" and is_background(name_of(row)))
    return row.count != 0 and (not is_meant or is_misnamed(row))


def title_of(table: ClassTable) -> str:
    """The heading of one split's table."""
    role = f"{table.role.value.capitalize()} set" if table.role else "Labels" if table.source else "Classes"
    return f"{role}: {printable(display_path(table.source.where))}" if table.source else role


def unit_of(table: ClassTable) -> str:
    """What a table's counts are counts of, such as "pixels"."""
    return counted(2, table.source.label_noun).removeprefix("2 ") if table.source else "labels"


def totals_of(table: ClassTable) -> str:
    """What a reader of a long table would otherwise have to count."""
    if not table.source or all(row.count is None for row in table.rows):
        return counted(len(table.rows), "entry")
    total, used = sum(row.count or 0 for row in table.rows), [row for row in table.rows if row.count]
    marks = Counter(mark_of(row).replace("background", "taken as background") for row in used if row.mark)
    marks["named otherwise in the file"] = sum(map(is_misnamed, used))
    marks["without a label"] = sum(not row.count and not row.mark for row in table.rows)
    parts = [f"{counted(total, table.source.label_noun)} with {counted(len(used), 'id')}"]
    return "; ".join([*parts, *(f"{counted(number, 'id')} {words}" for words, number in marks.items() if number)])


def heading_of(overview: Overview) -> str:
    """The line that says what was read."""
    result = overview.result
    return "; ".join(filter(None, [overview.dataset_kind or result.framework, result.coverage]))


def audience_of(advice: Advice) -> str:
    """The framework, and its models, that a piece of advice is for."""
    return f"{advice.framework} ({advice.models})" if advice.models else advice.framework


def further_failures(overview: Overview) -> list[str]:
    """The lines of the failure that no table has already given."""
    said = {note for table in overview.tables for note in table.notes}
    return [line for line in (overview.result.failure or "").split("\n") if line and line not in said]
