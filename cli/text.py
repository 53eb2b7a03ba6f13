"""The report as text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import click

from ..api import Finding, FixReport, Location, Report, Result
from ..core.wording import counted, listed
from .terminal import printable, show

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_MAX_EXCERPTS = 3
_MAX_COLUMNS = 110


def _frame(text: str) -> str:
    return click.style(text, fg="blue", bold=True)


def _excerpt(location: Location, gutter: int, colour: str) -> Iterator[str]:
    assert location.excerpt is not None
    text, start, end = location.excerpt.text, location.excerpt.start, location.excerpt.end
    skip = max(start - 40, 0) if end > _MAX_COLUMNS else 0
    before, marked = (printable(part).replace("\t", "    ") for part in (text[skip:start], text[start:end]))
    line = (before + marked + printable(text[end:]))[:_MAX_COLUMNS]
    carets = "^" * max(min(len(marked), len(line) - len(before)), 1)
    yield _frame(f"{'':{gutter}}--> ") + printable(str(location))
    yield _frame(f"{'':{gutter}} |")
    yield _frame(f"{location.line:>{gutter}} | ") + line
    yield (
        _frame(f"{'':{gutter}} | ")
        + " " * len(before)
        + click.style(f"{carets} {printable(location.label)}".rstrip(), fg=colour)
    )


def finding_lines(finding: Finding) -> Iterator[str]:
    colour = _COLOURS[finding.severity]
    heading = click.style(f"{finding.severity}[{finding.rule}]", fg=colour, bold=True)
    yield heading + click.style(f": {printable(finding.message)}", bold=True)
    excerpts = list({(at.path, at.cell, at.line): at for at in reversed(finding.locations) if at.excerpt}.values())[
        ::-1
    ]
    gutter = max([2, *(len(str(at.line)) for at in excerpts)])
    for location in excerpts[:_MAX_EXCERPTS]:
        yield from _excerpt(location, gutter, colour)
    for location in excerpts[_MAX_EXCERPTS:] or ([] if excerpts else finding.locations[:1]):
        yield _frame(f"{'':{gutter}}--> ") + printable(str(location))
    for detail in finding.details:
        yield _frame(f"{'':{gutter}} = ") + printable(detail)
    if finding.fix:
        label = click.style(f"fix ({finding.fix.safety}):", fg="green", bold=True)
        yield _frame(f"{'':{gutter}} = ") + f"{label} {printable(finding.fix.title)}"


def _verdict(result: Result) -> str:
    faults = Counter(finding.severity for finding in result.findings if finding.severity != "note")
    if faults:
        return listed(counted(faults[severity], severity) for severity in ("error", "warning") if faults[severity])
    if result.failure and result.num_classes is None and not result.coverage.startswith("read"):
        return "could not be checked"
    return "no fault found in all labels" if result.complete else "no fault found in what could be read"


def _summary(result: Result) -> str:
    facts = [
        result.framework,
        None if result.num_classes is None else f"num_classes {result.num_classes}",
        result.coverage,
    ]
    colour = "green" if result.complete and all(finding.severity == "note" for finding in result.findings) else None
    verdict = click.style(_verdict(result), fg=colour, bold=True)
    return f"{printable(result.target)}: {verdict} ({'; '.join(fact for fact in facts if fact)})"


def _next_step(report: Report) -> str | None:
    fixes = Counter(finding.fix.safety for result in report.results for finding in result.findings if finding.fix)
    steps = [f"`adapt fix` repairs {fixes['safe']}"] if fixes["safe"] else []
    if fixes["unsafe"]:
        more = " more" if steps else ""
        steps.append(f"`adapt fix --unsafe` repairs {fixes['unsafe']}{more} (preview it with --diff)")
    return "; ".join(steps) + "." if steps else None


def show_failure(message: str) -> None:
    first, *rest = map(printable, message.split("\n"))
    show(
        "\n".join([click.style("error", fg="red", bold=True) + f": {first}", *(f"   = {line}" for line in rest)]), True
    )


def show_report(report: Report) -> None:
    step = _next_step(report)
    for result in report.results:
        for finding in result.findings:
            show("\n".join(finding_lines(finding)) + "\n")
        if result.failure:
            show_failure(result.failure)
        if step and result is report.results[-1]:
            show(step)
        show(_summary(result))


def show_diff(diff: str) -> None:
    for line in diff.split("\n")[:-1]:
        colour = {"+": "green", "-": "red", "@": "cyan"}.get(line[:1])
        ending = "\r" if line.endswith("\r") else ""  # kept, so that the diff still applies
        show(click.style(printable(line.removesuffix("\r")), fg=colour) + ending)


def show_repairs(report: FixReport) -> None:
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
