"""The report as text."""

from __future__ import annotations

import sys
from collections import Counter

import click

from ...api import Finding, FixReport, Report
from ...api.text import finding_lines, summary, total
from ...core.workspace.wording import listed, printable
from ..terminal import show, write_for_a_program

_FEW_TARGETS = 3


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


def _shown_findings(report: Report) -> dict[Finding, list[str]]:
    """Each finding with the targets that have it. Among many targets, their last lines stand for the notes."""
    targets: dict[Finding, list[str]] = {}
    for result in report.results:
        for finding in result.findings:
            if finding.severity != "note" or len(report.results) <= _FEW_TARGETS:
                targets.setdefault(finding, []).append(result.target)
    return targets


def show_report(report: Report) -> None:
    """Print each finding and each failure once, then a line for each target, and a total if there are several."""
    results = report.results
    for finding, targets in _shown_findings(report).items():
        owners = [f"   = found for {printable(listed(dict.fromkeys(targets)))}"] if results[1:] else []
        show("\n".join([*finding_lines(finding), *owners]) + "\n")
    told_in_full = results if len(results) <= _FEW_TARGETS else [result for result in results if not result.gap]
    for failure in dict.fromkeys(result.failure for result in told_in_full if result.failure):
        show_failure(failure)
    if step := _next_step(report):
        show(step)
    for result in results:
        show(summary(result))
    if results[1:]:
        show(total(results))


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
        write_for_a_program()
        show_diff(report.for_terminal() if report.for_terminal and sys.stdout.isatty() else report.diff)
    elif report.changed_files:
        show(f"Changed {printable(listed(report.changed_files, 4))}. `adapt undo` takes this back.")
    else:
        show("Nothing to change." if report.diff is not None else "Nothing was changed.")
