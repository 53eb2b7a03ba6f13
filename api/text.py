"""A result as text, with colour codes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import click

from ..core.workspace.location import Location
from ..core.workspace.wording import counted, listed, printable
from .results import NOTHING_READ, ONLY_PREDICTS, Finding, Result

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


def _one_for_each_line(locations: Iterable[Location]) -> list[Location]:
    firsts: dict[object, Location] = {}
    for at in locations:
        firsts.setdefault((at.path, at.cell, at.line), at)
    return list(firsts.values())


def finding_lines(finding: Finding) -> Iterator[str]:
    """A finding as text, with its source lines."""
    colour = _COLOURS[finding.severity]
    heading = click.style(f"{finding.severity}[{finding.rule}]", fg=colour, bold=True)
    yield heading + click.style(f": {printable(finding.message)}", bold=True)
    excerpts = _one_for_each_line(at for at in finding.locations if at.excerpt)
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


def explanation(finding: Finding) -> str:
    """A finding's text without its source lines, for a viewer that shows the place itself."""
    fix = [f"fix ({finding.fix.safety}): {finding.fix.title}"] if finding.fix else []
    return "\n".join([finding.message, *finding.details, *fix])


def _verdict(result: Result) -> str:
    faults = Counter(finding.severity for finding in result.findings if finding.severity != "note")
    if faults:
        return listed(counted(faults[severity], severity) for severity in ("error", "warning") if faults[severity])
    if result.failure and result.num_classes is None and result.coverage == NOTHING_READ:
        return "could not be checked"
    if not result.complete:
        return "not fully checked"
    return "no fault found in its class names" if result.coverage == ONLY_PREDICTS else "no fault found in all labels"


def summary(result: Result) -> str:
    """The line that gives a target's verdict."""
    facts = [
        result.framework,
        None if result.num_classes is None else f"num_classes {result.num_classes}",
        result.coverage,
    ]
    has_faults = any(finding.severity != "note" for finding in result.findings)
    colour = None if has_faults else "green" if result.complete else "yellow"
    verdict = click.style(_verdict(result), fg=colour, bold=True)
    gap = f"{'; not checked' * has_faults}: {printable(result.gap)}" if result.gap else ""
    return f"{printable(result.target)}: {verdict} ({'; '.join(fact for fact in facts if fact)}){gap}"


def total(results: Sequence[Result]) -> str:
    """The line that sums up several targets."""

    def kind(result: Result) -> str:
        severities = {finding.severity for finding in result.findings}
        worst = next((f"with {severity}s" for severity in ("error", "warning") if severity in severities), None)
        return worst or ("sound" if result.complete else "not fully checked")

    kinds = Counter(map(kind, results))
    order = ("with errors", "with warnings", "not fully checked", "sound")
    return f"{counted(len(results), 'target')}: {listed((f'{kinds[one]} {one}' for one in order if kinds[one]), 4)}"


def plain_text(result: Result) -> str:
    """A result as text without colours."""
    findings = ["\n".join(finding_lines(finding)) + "\n" for finding in result.findings]
    failure = [printable(line) for line in (result.failure or "").splitlines()]
    return click.unstyle("\n".join([*findings, *failure, summary(result)]))
