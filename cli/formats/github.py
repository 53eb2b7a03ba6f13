"""The report as GitHub Actions annotations."""

from __future__ import annotations

import os
from collections.abc import Iterator

import click

from ...api import Finding, Location, Report, Result
from ...api.text import explanation, summary
from ...core.workspace.wording import printable


def from_repository_root(path: str) -> str:
    """A step may run in a subfolder, but annotations count from the checkout."""
    root, full = os.path.join(os.environ.get("GITHUB_WORKSPACE") or os.getcwd(), ""), os.path.abspath(path)
    return full.removeprefix(root).replace(os.sep, "/")


def places_of(finding: Finding, result: Result) -> tuple[Location, ...]:
    """A finding's places, or else its target."""
    return finding.locations or (Location(result.target),)


def _escaped(text: str) -> str:
    return "%0A".join(printable(line).replace("%", "%25") for line in text.split("\n"))


def _command(level: str, title: str, message: str, at: Location) -> str:
    # A notebook's lines count within a cell, which GitHub does not know of.
    properties = {"title": title, "file": from_repository_root(at.path), "line": None if at.cell else at.line}
    values = {key: _escaped(str(value)) for key, value in properties.items() if value}
    written = ",".join(f"{key}={value.replace(':', '%3A').replace(',', '%2C')}" for key, value in values.items())
    return f"::{level} {written}::{_escaped(message)}"


def github_lines(report: Report) -> Iterator[str]:
    """A report as GitHub Actions annotations."""
    for result in report.results:
        for finding in result.findings:
            at = places_of(finding, result)[0]
            level = "notice" if finding.severity == "note" else finding.severity
            yield _command(level, f"adapt ({finding.rule})", f"{at}: {explanation(finding)}", at)
        if result.failure:
            yield _command("error", "adapt (could not be checked)", result.failure, Location(result.target))
        verdict = click.unstyle(summary(result))
        # A file's name must not pass for a command to the runner, in its new form or its old one.
        yield "adapt: " + verdict.replace("##[", "## [")
