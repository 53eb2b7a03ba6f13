"""`adapt remap`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from ..api import Refusal
from ..api.results import SCHEMA
from ..api.session import CheckOptions
from ..core.repair.tables import grid
from ..core.workspace.wording import listed, printable
from .formats.text import show_diff, show_report
from .options import PATH, TakesTrainingArguments, shared_options, text_or_json, training_arguments
from .terminal import ProgressBar, show

if TYPE_CHECKING:
    from ..api.remapping import ClassRow, RemapReport


def _cells(row: ClassRow) -> tuple[str, ...]:
    """An id that is the name itself is not repeated."""
    old = ", ".join(str(raw) for raw in row.ids[:4] if str(raw) != row.name)
    new = "" if row.new_id in (None, row.new_name) else str(row.new_id)
    return old, row.name or "(added)", "->", new, row.new_name or "(dropped)", f"{row.labels:,}"


def _outcome(report: RemapReport) -> Iterator[str]:
    yield from (f"  = {note}" for note in report.notes)
    yield from (f"to do: {step}" for step in report.to_do)
    if report.diff is not None:
        yield "Nothing was changed. To make these changes, leave --diff out."
    elif report.out:
        yield f"Wrote {report.out}. The sources are as they were."
    elif report.changed_files:
        yield f"Changed {listed(report.changed_files, 4)}. `adapt undo` takes this back."
    else:
        yield "Nothing to change."


def _show(report: RemapReport) -> None:
    show(printable(f"The classes of {listed(report.places, 4)}:"))
    show("\n".join(grid([("id", "class", "", "new id", "new class", report.unit), *map(_cells, report.classes)])))
    show_diff(report.diff or "")
    show("\n".join(map(printable, _outcome(report))))
    if report.results:
        show("")
        show_report(report)


@click.command(cls=TakesTrainingArguments)
@click.argument("sources", nargs=-1, required=True, type=PATH, metavar="SOURCE...")
@click.option("--rename", multiple=True, metavar="OLD=NEW", help="Repeatable. Two classes with one new name merge.")
@click.option("--drop", multiple=True, metavar="NAME", help="Remove a class and its labels. Repeatable.")
@click.option("--to", type=PATH, metavar="FILE", help="Take the order from a class list, config or model.")
@click.option("--out", type=PATH, metavar="DIR", help="Write one new dataset there, and leave the sources alone.")
@click.option("--diff", is_flag=True, help="Show the changes, and make none.")
@text_or_json
@shared_options
def remap(
    sources: tuple[str, ...],
    rename: tuple[str, ...],
    drop: tuple[str, ...],
    to: str | None,
    out: str | None,
    diff: bool,
    output: str,
    strict: bool,
    **options: Any,
) -> int:
    """Rename, merge, drop, reorder and join classes by name, in all splits together.

    SOURCE is a data.yaml, a label file, a dataset's folder or a config or script, which is then edited too.
    Without --out it is changed in place, and `adapt undo` takes that back.

    Exits 2 if nothing could be done, 1 if the config then has an error or needs an edit of yours, else 0.
    """
    from ..api.remapping import Remap

    try:
        with ProgressBar() as progress:
            work = Remap(CheckOptions(args=training_arguments(), progress=progress, **options))
            report = work.run(sources, work.wishes(rename, drop, to, sources[0]), out, diff)
    except Refusal as refusal:
        if output == "json":
            show(json.dumps({"schema": SCHEMA, "failure": str(refusal)}, indent=2))
        raise
    if output == "json":
        show(json.dumps(report.to_dict(), indent=2))
    else:
        _show(report)
    return report.exit_status(strict)
