"""The report as text."""

from __future__ import annotations

from collections import Counter

import click

from ...api import Finding, FixReport, Report
from ...api.text import finding_lines, summary
from ...core.workspace.wording import listed, printable
from ..terminal import show


def _next_step(report: Report) -> str | None:
    findings = {finding for result in report.results for finding in result.findings}
    fixes = Counter(finding.fix.safety for finding in findings if finding.fix)
    steps = [f"`adapt fix` repairs {fixes['safe']}"] if fixes["safe"] else []
    if fixes["unsafe"]:
        more = " more" if steps else ""
        steps.append(f"`adapt fix --unsafe` repairs {fixes['unsafe']}{more} (preview it with --diff)")
    return "; ".join(steps) + "." if steps else None


def show_failure(message: str) -> None:
    """Print why a target could not be checked."""
    first, *rest = map(printable, message.split("\n"))
    show(
        "\n".join([click.style("error", fg="red", bold=True) + f": {first}", *(f"   = {line}" for line in rest)]), True
    )


def show_report(report: Report) -> None:
    """Print each result's findings and its verdict."""
    step = _next_step(report)
    seen: set[Finding] = set()  # a script and its data.yaml share their faults
    for result in report.results:
        for finding in result.findings:
            lines = list(finding_lines(finding))
            show("\n".join([f"{lines[0]} (as above)"] if finding in seen and lines[1:] else lines) + "\n")
        seen.update(result.findings)
        if result.failure:
            show_failure(result.failure)
        if step and result is report.results[-1]:
            show(step)
        show(summary(result))


def show_diff(diff: str) -> None:
    """Print a diff in colour."""
    for line in diff.split("\n")[:-1]:
        colour = {"+": "green", "-": "red", "@": "cyan"}.get(line[:1])
        ending = "\r" if line.endswith("\r") else ""  # kept, so that the diff still applies
        show(click.style(printable(line.removesuffix("\r")), fg=colour) + ending)


def show_repairs(report: FixReport) -> None:
    """Print what `adapt fix` did or would do."""
    for finding in report.repaired:
        assert finding.fix is not None
        verb = "fixed" if report.diff is None else "would fix"
        heading = click.style(f"{verb}[{finding.rule}]", fg="green", bold=True)
        show(f"{heading}: {printable(finding.fix.title)}", to_stderr=report.diff is not None)
    if report.diff:
        show_diff(report.diff)
    elif report.changed_files:
        show(f"Changed {printable(listed(report.changed_files, 4))}. `adapt undo` takes this back.")
    else:
        show("Nothing to change." if report.diff is not None else "Nothing was changed.")
