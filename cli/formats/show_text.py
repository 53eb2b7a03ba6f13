"""An overview as text, in 80 columns."""

from __future__ import annotations

import json
import sys
import textwrap
from collections.abc import Iterator, Sequence

import click
from rich.cells import cell_len

from ...api.showing import Overview
from ...core.class_space import ClassRow
from ...core.show.tables import ClassTable
from ...core.workspace.wording import printable
from . import show_words as words

_WIDTH = 80
_MOST_ID, _LEAST_BAR, _MOST_BAR = 20, 12, 24
_HEADING_EVERY = 50
_EIGHTHS = " ▏▎▍▌▋▊▉"
_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


def _wrapped(text: str, first: str = "", rest: str = "  ") -> list[str]:
    # A long path stays whole, so that it can be copied.
    return textwrap.wrap(
        printable(text),
        _WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _bold(text: str) -> Iterator[str]:
    return (click.style(line, bold=True) for line in _wrapped(text))


def _fitted(text: str, width: int, to_right: bool = False) -> str:
    """A long name loses its middle, since names often differ only at the end."""
    if cell_len(text) > width:
        start, end = text[: width // 2], text[-(width // 2) :]
        while cell_len(text := f"{start}..{end}") > width:
            start, end = (start[:-1], end) if len(start) > len(end) else (start, end[1:])
    padding = " " * (width - cell_len(text))
    return padding + text if to_right else text + padding


def _bar(count: int, most: int, width: int) -> str:
    """A class with any label at all has a visible bar."""
    eighths = max(round(8 * width * min(count / most, 1)), 1) if count else 0
    if not (sys.stdout.encoding or "utf-8").lower().startswith("utf"):
        return "#" * -(-eighths // 8)
    return ("█" * (eighths // 8) + _EIGHTHS[eighths % 8]).rstrip()


def _count(row: ClassRow) -> str:
    return words.NOTHING if row.count is None else f"{row.count:,}"


def _columns(table: ClassTable) -> dict[str, list[str]]:
    """The cells under each heading, without the columns that would say nothing."""
    rows = table.rows
    columns = {
        "id": list(map(words.id_of, rows)),
        "index": [words.cell(row.index) for row in rows],
        "name": list(map(words.name_of, rows)),
        words.unit_of(table): list(map(_count, rows)),
    }
    columns = {head: cells for head, cells in columns.items() if any(cell != words.NOTHING for cell in cells)}
    if columns.get("id") == columns.get("name") and "index" not in columns:
        columns.pop("id", None)
    return columns


class _Layout:
    """The width of each column, and the room that is `spare` for a bar."""

    def __init__(self, columns: dict[str, list[str]], has_worded_ids: bool) -> None:
        self._widths = widths = {head: max(map(cell_len, [head, *cells])) for head, cells in columns.items()}
        self._left_aligned = ("name", "id") if has_worded_ids else ("name",)
        if "id" in widths:
            widths["id"] = min(widths["id"], _MOST_ID)
        self.spare = _WIDTH - 2 - sum(width + 2 for width in widths.values())
        if "name" in widths and self.spare < _LEAST_BAR:
            widths["name"], self.spare = max(widths["name"] + self.spare - _LEAST_BAR, 8), _LEAST_BAR

    def line(self, cells: Sequence[str]) -> str:
        pairs = zip(self._widths.items(), cells, strict=True)
        return "  " + "  ".join(_fitted(text, width, head not in self._left_aligned) for (head, width), text in pairs)

    def under_name(self, remark: str, colour: str) -> str:
        indent = " " * (2 + sum(self._widths[head] + 2 for head in ("id", "index") if head in self._widths))
        return indent + click.style(_fitted(remark, _WIDTH - len(indent)).rstrip(), fg=colour)


def _row_lines(row: ClassRow, cells: Sequence[str], layout: _Layout, most: int) -> Iterator[str]:
    colour = "red" if words.is_fault(row) else "yellow"
    if tail := words.mark_of(row) or _bar(row.count or 0, most, min(layout.spare, _MOST_BAR)):
        yield f"{layout.line(cells)}  {click.style(tail, fg=colour if row.mark else 'cyan')}"
    else:
        yield layout.line(cells).rstrip()
    if words.is_misnamed(row):
        yield layout.under_name(f"^ but the file calls it {words.cell(row.name_in_file)}", colour)


def _grid(table: ClassTable) -> Iterator[str]:
    columns = _columns(table)
    layout = _Layout(columns, has_worded_ids=any(isinstance(row.id, str) for row in table.rows))
    most = max((row.count or 0 for row in table.rows if not row.mark), default=0) or 1
    for number, (row, *cells) in enumerate(zip(table.rows, *columns.values(), strict=True)):
        if number % _HEADING_EVERY == 0:
            yield click.style(layout.line(list(columns)).rstrip(), dim=True)
        yield from _row_lines(row, cells, layout, most)


def _table_lines(table: ClassTable) -> Iterator[str]:
    yield from _bold(words.title_of(table))
    if table.rows:
        yield from _grid(table)
    for note in [*([words.totals_of(table)] if len(table.rows) > 20 else []), *table.notes]:
        yield from _wrapped(note, "  = ", "    ")


def _settings(overview: Overview) -> Iterator[str]:
    yield from _bold("Settings for the number of classes")
    for setting in overview.settings:
        first = f"  {printable(setting.key)} = {'?' if setting.value is None else setting.value}"
        where = "; ".join(filter(None, [str(setting.location or ""), setting.remark]))
        line = f"{first}  ({printable(where)})" if where else first
        yield from [line] if cell_len(line) <= _WIDTH else [first, *_wrapped(where, "      ", "      ")]
    if not overview.settings:
        yield "  none was found"


def _advice(overview: Overview) -> Iterator[str]:
    yield from _bold("What to set")
    width = max(len(words.audience_of(advice)) for advice in overview.advice)
    for advice in overview.advice:
        yield f"  {words.audience_of(advice):{width}}  {advice.key} = {click.style(str(advice.value), bold=True)}"
        indent = " " * (width + 6)
        yield from (click.style(line, dim=True) for line in _wrapped(advice.reason, indent, indent))


def _findings(overview: Overview) -> Iterator[str]:
    yield from _bold("Findings (`adapt check` has the details)")
    for finding in overview.result.findings:
        heading = f"{finding.severity}[{finding.rule}]"
        first, *rest = _wrapped(f"{heading}: {finding.message}", "  ", "    ")
        yield first.replace(heading, click.style(heading, fg=_COLOURS[finding.severity], bold=True), 1)
        yield from rest


def _names(overview: Overview) -> Iterator[str]:
    """A list that is valid in Python, YAML and JSON."""
    yield from _bold("Names in index order")
    line = "["
    for name in overview.names:
        word = json.dumps(name, ensure_ascii=not name.isprintable()) + ", "
        if len(line) > 1 and cell_len(line + word) > _WIDTH:
            yield line.rstrip()
            line = " "
        line += word
    yield line.removesuffix(", ") + "]"


def overview_lines(overview: Overview) -> Iterator[str]:
    """The conclusions come last, where they are still on the screen after a long table."""
    yield from _wrapped(f"{overview.result.target} ({words.heading_of(overview)})")
    sections = [_table_lines(table) for table in overview.tables]
    if failures := words.further_failures(overview):
        sections.append(
            iter([*_bold("Not read"), *(piece for line in failures for piece in _wrapped(line, "  ", "    "))])
        )
    if not overview.dataset_kind:
        sections.append(_settings(overview))
    if overview.result.findings:
        sections.append(_findings(overview))
    if overview.advice:
        sections.append(_advice(overview))
    if overview.notes:
        sections.append(line for note in overview.notes for line in _wrapped(note, rest=""))
    if overview.names:
        sections.append(_names(overview))
    for section in sections:
        yield ""
        yield from section
