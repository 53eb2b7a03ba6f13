"""A change to labels as a table of old and new, with counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ..census import Census, LabelSource
from ..changes import Rewrite
from ..workspace.location import display_path
from ..workspace.wording import counted, listed, printable

_MOST_ROWS = 60


def grid(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Indented columns under the first row. The last one, a count, is aligned to the right."""
    shown = [[printable(cell) for cell in row] for row in rows[: _MOST_ROWS + 1]]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    for *cells, count in shown:
        yield "  " + "  ".join([*map(str.ljust, cells, widths), count.rjust(widths[-1])])
    if more := len(rows) - len(shown):
        yield f"  and {counted(more, 'more row')}"


def rewrite_table(rewrite: Rewrite, censuses: Mapping[LabelSource, Census]) -> Iterator[str]:
    """What a repair's rewrite does to the labels. `censuses` are from before it."""
    counts: Counter[object] = Counter()
    for census in filter(None, map(censuses.get, rewrite.sources)):
        counts.update({old: tally.count for tallies in (census.ids, census.colours) for old, tally in tallies.items()})
    if rewrite.sources:
        yield printable(f"Would rewrite {listed(display_path(source.where) for source in rewrite.sources)}")
    changed = [(old, new) for old, new in rewrite.replacements().items() if old != new and counts[old]]
    if changed:
        unit = counted(2, rewrite.sources[0].label_noun).removeprefix("2 ")
        yield from grid([("old", "new", unit), *((str(old), str(new), f"{counts[old]:,}") for old, new in changed)])
