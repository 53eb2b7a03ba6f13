"""Overviews as one self-contained page. Every text from the user's files passes through `_text`."""

from __future__ import annotations

import math
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape

from ...api.results import Finding
from ...api.showing import Overview
from ...core.census import Id, Progress
from ...core.class_space import ClassRow
from ...core.show.pictures import Picture, pictures_of
from ...core.show.tables import ClassTable
from ...core.workspace.wording import printable
from . import show_words as words

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_MOST_NAMED_BARS, _MOST_OPEN_ROWS = 30, 100
_STYLE = """
:root { color-scheme: light dark; --ink: #1c2330; --soft: #5b6576; --line: #d9dee6; --paper: #fff; --card: #f5f7fa;
  --bar: #3a72c4; --error: #c22f2f; --warning: #9a6400; --note: #3a72c4 }
@media (prefers-color-scheme: dark) { :root { --ink: #e4e8ef; --soft: #9aa5b6; --line: #343c49; --paper: #14181f;
  --card: #1d232c; --bar: #6ba1ee; --error: #ff8078; --warning: #e5b04c; --note: #6ba1ee } }
* { box-sizing: border-box }
body { margin: 0 auto; padding: 24px; max-width: 1200px; font: 15px/1.45 system-ui, sans-serif; color: var(--ink);
  background: var(--paper); overflow-wrap: anywhere }
h1 { margin: 0; font-size: 24px } h2 { margin: 32px 0 8px; font-size: 18px } h3 { margin: 0; font-size: 16px }
p { margin: 4px 0 } ul { margin: 4px 0; padding-left: 20px } code { font: 13px ui-monospace, monospace }
article + article { margin-top: 48px } summary { cursor: pointer; color: var(--soft) }
.soft, th, figcaption { color: var(--soft) }
.finding { margin: 8px 0; padding: 10px 14px; background: var(--card); border-left: 4px solid var(--tone) }
.error { --tone: var(--error) } .warning { --tone: var(--warning) } .note { --tone: var(--note) }
.finding > p > b { color: var(--tone) }
table { border-collapse: collapse; font-variant-numeric: tabular-nums } .split table { width: 100% }
th, td { padding: 3px 16px 3px 0; text-align: left; vertical-align: top; border-bottom: 1px solid var(--line) }
th { font-weight: 500; position: sticky; top: 0; background: var(--paper); overflow-wrap: normal }
.number { text-align: right } td.number { white-space: nowrap }
.split .number { width: 14% }
.mark { color: var(--warning); font-weight: 600 } .fault .mark { color: var(--error) }
.splits { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(440px, 100%), 1fr)); gap: 24px 40px }
.split { min-width: 0; max-width: 760px }
svg { width: 100%; overflow: visible; margin: 8px 0; font-size: 11px } svg text { fill: var(--soft) }
svg line { stroke: var(--line) } rect { fill: var(--bar) } rect.marked { fill: var(--warning) }
rect.fault { fill: var(--error) }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(var(--card-width), 100%), 1fr)); gap: 12px;
  margin-top: 10px }
.card { padding: 10px; background: var(--card); border: 1px solid var(--line); border-radius: 6px }
.card.fault { border-color: var(--error) } .card p { margin: 0; font-size: 13px }
figure { margin: 6px 0 0 } figcaption { font-size: 12px }
.index { font-size: 13px; font-weight: 400; display: inline-block }
img { width: 108px; height: 108px; margin: 0 3px 3px 0; object-fit: contain; background: #0002; vertical-align: top }
"""


def _text(value: object) -> str:
    return escape(printable(str(value)))


def _tag(name: str, content: str, kind: str = "") -> str:
    """`content` is already HTML."""
    return f'<{name} class="{kind}">{content}</{name}>' if kind else f"<{name}>{content}</{name}>"


def _list(lines: Sequence[str], kind: str = "") -> str:
    return _tag("ul", "".join(_tag("li", _text(line)) for line in lines), kind) if lines else ""


def _grid(headings: Sequence[str], rows: Sequence[tuple[str, Sequence[str]]], numbers: Sequence[int]) -> str:
    def cells(name: str, contents: Sequence[str]) -> str:
        return "".join(_tag(name, content, "number" if at in numbers else "") for at, content in enumerate(contents))

    body = "\n".join(_tag("tr", cells("td", contents), kind) for kind, contents in rows)
    return _tag("table", _tag("tr", cells("th", headings)) + body)


def _finding(finding: Finding) -> str:
    parts = [_tag("p", f"<b>{finding.severity}[{_text(finding.rule)}]</b> {_text(finding.message)}")]
    for at in finding.locations[:3]:
        code = " " + _tag("code", _text(at.excerpt.text.strip()[:160])) if at.excerpt else ""
        parts.append(_tag("p", _tag("span", _text(at), "soft") + code))
    fix = [f"fix ({finding.fix.safety}): {finding.fix.title}"] if finding.fix else []
    return _tag("div", "".join(parts) + _list([*finding.details, *fix]), f"finding {finding.severity}")


def _findings(overview: Overview) -> Iterator[str]:
    result, failures = overview.result, words.further_failures(overview)
    if result.findings or failures or not overview.dataset_kind:
        yield "<h2>Findings</h2>"
        yield from map(_finding, result.findings)
        if failures:
            yield _tag("div", "<p><b>Not read</b></p>" + _list(failures), "finding warning")
        if all(finding.severity == "note" for finding in result.findings):
            yield _tag("p", "No fault found in all labels." if result.complete else f"Not fully checked: {result.gap}.")


def _settings(overview: Overview) -> Iterator[str]:
    if overview.settings:
        rows = [
            [
                _tag("code", _text(setting.key)),
                _text(words.cell(setting.value)),
                _text(setting.location or ""),
                _text(setting.remark),
            ]
            for setting in overview.settings
        ]
        yield "<h2>Settings for the number of classes</h2>" + _grid(
            ["key", "value", "where", ""], [("", row) for row in rows], [1]
        )
    if overview.advice:
        rows = [
            [
                _text(words.audience_of(advice)),
                _tag("code", _text(advice.key)),
                f"<b>{advice.value}</b>",
                _text(advice.reason),
            ]
            for advice in overview.advice
        ]
        yield "<h2>What to set</h2>" + _grid(["framework", "key", "value", "why"], [("", row) for row in rows], [2])


def _remark(row: ClassRow) -> str:
    other = f"the file calls it {words.cell(row.name_in_file)}" if words.is_misnamed(row) else ""
    return "; ".join(filter(None, [words.mark_of(row), other]))


def _name(row: ClassRow) -> str:
    # <bdi> keeps a right-to-left name from reordering its neighbours.
    return _tag("bdi", _text(words.name_of(row)))


def _label(row: ClassRow) -> str:
    return f"id {words.id_of(row)}" if row.name is None and row.name_in_file is None else words.name_of(row)


class _BarChart:
    """The counts of a table's rows as SVG. A long tail of rare classes gets a logarithmic scale."""

    TOP, HEIGHT, WIDTH = 22, 120, 540

    def __init__(self, rows: list[ClassRow]) -> None:
        self._rows = rows
        counts = [row.count for row in rows if row.count]
        self._most, self._is_long_tailed = max(counts), max(counts) >= 100 * min(counts)
        self._scale = math.log1p if self._is_long_tailed else float
        self._left = 16 + 7 * max(len(f"{self._most:,}"), 8)
        self._step = min((self.WIDTH - self._left) / len(rows), 64)

    def svg(self, title: str) -> str:
        parts = [*self._axis(), *(part for at, row in enumerate(self._rows) for part in self._bar(at, row))]
        below = 16 + 4 * min(max(len(_label(row)) for row in self._rows), 14)
        size = f"{self.WIDTH} {self.TOP + self.HEIGHT + below}"
        return f'<svg viewBox="0 0 {size}" role="img" aria-label="{_text(title)}">{"".join(parts)}</svg>'

    def _axis(self) -> Iterator[str]:
        ticks = [self._most, 0]
        if self._is_long_tailed:
            ticks.append(10 ** (len(str(self._most)) // 2))
            yield f'<text x="{self.WIDTH}" y="{self.TOP - 8}" text-anchor="end">logarithmic scale</text>'
        for value in ticks:
            y = round(self.TOP + self.HEIGHT * (1 - self._scale(value) / self._scale(self._most)))
            yield f'<line x1="{self._left}" x2="{self.WIDTH}" y1="{y}" y2="{y}"/>'
            yield f'<text x="{self._left - 6}" y="{y + 4}" text-anchor="end">{value:,}</text>'

    def _bar(self, at: int, row: ClassRow) -> Iterator[str]:
        x, base, label = self._left + at * self._step, self.TOP + self.HEIGHT, _label(row)
        kind = "fault" if words.is_fault(row) else "marked" if row.mark else ""
        tall = max(self.HEIGHT * self._scale(row.count) / self._scale(self._most), 1.5) if row.count else 0
        wide = self._step * 0.8 if self._step > 4 else max(self._step, 1.5 if kind else 0)
        yield (
            f'<rect class="{kind}" x="{x:.2f}" y="{base - tall:.1f}" width="{wide:.2f}" height="{tall:.1f}">'
            f"<title>{_text(label)}: {row.count:,}</title></rect>"
        )
        if len(self._rows) <= _MOST_NAMED_BARS or at % math.ceil(len(self._rows) / 12) == 0:
            short = label if len(label) <= 14 else f"{label[:6]}…{label[-7:]}"
            place = f"translate({x + wide / 2 + 3:.1f} {base + 11}) rotate(-40)"
            yield f'<text transform="{place}" text-anchor="end">{_text(short)}</text>'


def _plot(table: ClassTable) -> str:
    rows = [row for row in table.rows if row.count is not None and (row.id is not None or not row.mark)]
    if not any(row.count for row in rows):
        return ""
    return _BarChart(rows).svg(f"{words.unit_of(table)} of each class")


def _split(table: ClassTable) -> str:
    def cells(row: ClassRow) -> tuple[str, list[str]]:
        name = _name(row) + " " + _tag("span", _text(_remark(row)), "mark")
        count = words.NOTHING if row.count is None else f"{row.count:,}"
        return ("fault" if words.is_fault(row) else ""), [_text(words.id_of(row)), words.cell(row.index), name, count]

    numbers = [1, 3] if any(isinstance(row.id, str) for row in table.rows) else [0, 1, 3]
    headings = ["id in the file", "index at the loss", "name", words.unit_of(table)]
    grid = _grid(headings, list(map(cells, table.rows)), numbers) if table.rows else ""
    if len(table.rows) > _MOST_OPEN_ROWS:
        marked = [cells(row) for row in table.rows if _remark(row) and row.count != 0][:_MOST_NAMED_BARS]
        folded = _tag("details", _tag("summary", f"All {len(table.rows):,} rows") + grid)
        grid = (_grid(headings, marked, numbers) if marked else "") + folded
    heading = _tag("h3", _text(words.title_of(table))) + _tag("p", _text(words.totals_of(table)), "soft")
    return _tag("section", heading + _plot(table) + grid + _list(table.notes, "soft"), "split")


def _figure(table: ClassTable, row: ClassRow, pictures: Sequence[Picture]) -> str:
    images = "".join(
        f'<img alt="{_text(picture.path)}" title="{_text(picture.path)}" '
        f'src="data:image/jpeg;base64,{b64encode(picture.jpeg).decode()}">'
        for picture in pictures
    )
    caption = _text(", ".join([*([table.role.value] if table.role else []), f"id {words.id_of(row)}"]))
    remark = " " + _tag("span", _text(_remark(row)), "mark") if _remark(row) else ""
    return _tag("figure", _tag("figcaption", caption + remark) + images, "fault" if words.is_fault(row) else "")


@dataclass
class _Card:
    """The pictures of one index. Splits share a card, so that one whose ids mean other classes stands out."""

    space: int
    index: int | None
    entries: list[tuple[ClassTable, ClassRow, list[Picture]]]

    @property
    def is_faulty(self) -> bool:
        return any(words.is_fault(row) for _, row, _ in self.entries)

    def html(self) -> str:
        first = self.entries[0][1]
        heading = _name(first) if first.name or first.index is None else words.mark_of(first) or "no name"
        if first.index is not None:
            heading += " " + _tag("span", f"index {first.index}", "soft index")
        figures = "".join(_figure(*entry) for entry in self.entries)
        return _tag("div", _tag("h3", heading) + figures, "card fault" if self.is_faulty else "card")


def _cards(tables: Sequence[ClassTable], found: Sequence[Mapping[Id, list[Picture]]]) -> list[_Card]:
    cards: dict[tuple[int, int | None, Id], _Card] = {}
    for table, pictures in zip(tables, found, strict=True):
        for row in table.rows:
            if row.id in pictures and row.count:
                key = table.space, row.index, _label(row) if row.index is None else None
                cards.setdefault(key, _Card(table.space, row.index, [])).entries.append((table, row, pictures[row.id]))
    ordered = sorted(cards.values(), key=lambda card: (card.space, card.index is None, card.index or 0))
    if len(ordered) > _MOST_NAMED_BARS:  # in a long gallery the faulty ones would never be seen
        ordered.sort(key=lambda card: not card.is_faulty)
    return ordered


def _examples(overview: Overview, progress: Progress) -> Iterator[str]:
    found = pictures_of(overview.tables, overview.folder, progress)
    cards = _cards(overview.tables, found)
    if not cards:
        if any(row.count for table in overview.tables for row in table.rows):
            yield _tag("p", "There are no examples to show: no image was found near these labels.", "soft")
        return
    giver = "the dataset" if overview.dataset_kind else "training"
    yield "<h2>Examples</h2>" + _tag("p", f"Each heading is the name that {giver} gives the labels below it.", "soft")
    widest = max(len(examples) for pictures in found for examples in pictures.values())
    yield f'<div class="cards" style="--card-width: {max(111 * widest + 24, 170)}px">'
    yield from map(_Card.html, cards)
    yield "</div>"


def _article(overview: Overview, progress: Progress) -> Iterator[str]:
    yield _tag("h1", _text(overview.result.target)) + _tag("p", _text(words.heading_of(overview)), "soft")
    yield from _findings(overview)
    yield from _settings(overview)
    sections = ["\n".join(_examples(overview, progress))]
    if overview.tables:
        sections.append("<h2>Ids and counts</h2>" + _tag("div", "\n".join(map(_split, overview.tables)), "splits"))
    # Many classes make a long gallery, which would bury the tables.
    yield from sections[::-1] if any(len(table.rows) > _MOST_NAMED_BARS for table in overview.tables) else sections


def page(overviews: Sequence[Overview], progress: Progress) -> str:
    """The overviews as one HTML page that needs no other file."""
    articles = "\n".join(_tag("article", "\n".join(_article(overview, progress))) for overview in overviews)
    return f"""<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Classes of {_text(overviews[0].result.target)}</title>
<style>{_STYLE}</style>
<body>
{articles}
</body>
</html>
"""
