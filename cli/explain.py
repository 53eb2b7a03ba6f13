"""The `explain` command."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from textwrap import fill

import click

from .. import api
from ..core.workspace.wording import printable
from .terminal import show, show_broken_plugins

_WIDTH = 110


def _wrapped(text: str, lead: str = "") -> str:
    return fill(printable(text), _WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False)


def _lines(found: api.Explanation) -> Iterator[str]:
    yield click.style(_wrapped(found.summary), fg="red" if found.class_index else None, bold=True)
    yield f"Framework: {found.framework or 'none shows in this log'}"
    if found.evidence:
        yield ""
    for quote in found.quotes:
        yield click.style("   | ", fg="blue", bold=True) + printable(quote)
    for reason in found.reasons:
        yield _wrapped(reason, "   = ")
    for step in found.next_steps:
        yield ""
        if step == found.command:
            yield "To compare your labels, names and heads, run this from the folder that you train from:"
            yield click.style(f"    {printable(step)}", bold=True)
        else:
            yield _wrapped(step)


@click.command()
@click.argument("log", metavar="LOG|-")
@click.option("--format", "output", type=click.Choice(["text", "json"]), default="text", help="Default: text.")
def explain(log: str, output: str) -> None:
    """Say whether a class index is behind the failure in a log.

    LOG is a training log or a pasted error; - reads standard input. Exits 2 if it cannot be read, else 0.
    """
    if log == "-" and not sys.stdin:
        raise api.Refusal("cannot read the log: standard input is closed")
    if log == "-" and sys.stdin.isatty():
        show("Paste the output, then press Ctrl-D on a new line (on Windows, Ctrl-Z and Enter).", to_stderr=True)
    show_broken_plugins()
    found = api.explain(sys.stdin.buffer if log == "-" else log)
    show(json.dumps(found.to_dict(), indent=2) if output == "json" else "\n".join(_lines(found)))
