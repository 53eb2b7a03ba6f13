"""From an examination to the public result."""

from __future__ import annotations

import os

from ..core import findings
from ..core.check.examine import Examination, Examiner
from ..core.repair.plan import Plan, Rejected, plan_repair
from ..core.workspace.files import Files
from ..core.workspace.wording import counted, listed
from .results import NOTHING_READ, Finding, Fix


def public(finding: findings.Finding, files: Files, plan: Plan | None, obstacle: str | None = None) -> Finding:
    """A rule's finding in its public form. `obstacle` says why it has no repair."""
    details = (*finding.details, *([f"not repaired, because {obstacle}"] if obstacle else []))
    fix = Fix("safe" if plan.safe else "unsafe", plan.title) if plan else None
    locations = tuple(dict.fromkeys(map(files.relocated, finding.locations)))
    return Finding(finding.rule, finding.severity, finding.message, details, locations, fix)


def coverage_of(examination: Examination) -> str:
    """How many of the label files were read, in words."""
    totals: dict[str, tuple[int, int]] = {}
    for source, census in examination.censuses.items():
        read, listed_files = totals.get(source.file_noun, (0, 0))
        totals[source.file_noun] = (read + census.read, listed_files + census.listed)
    parts = [
        ("" if read == total else f"{read:,} of ") + counted(total, noun)
        for noun, (read, total) in totals.items()
        if read
    ]
    return f"read {listed(parts)}" if parts else NOTHING_READ


def failure_of(examination: Examination, advice: str | None) -> str:
    """Why the check could not read what training needs, and what to try, one thing on each line."""
    lines = [problem.text for problem in examination.setup.missing]
    for source, census in examination.unreadable.items():
        lines += [problem.text for problem in census.problems]
        if (more := census.listed - census.read - len(census.problems)) > 0:
            lines.append(f"and {counted(more, 'more ' + source.file_noun)}")
    if advice is None and not all(os.path.exists(source.where) for source in examination.unreadable):
        advice = "paths start from the working folder, as in training; if the data is elsewhere, pass --map OLD=NEW"
    lines += filter(None, [advice])
    if examination.unreadable:
        lines.append("to check the config without its labels, pass --config-only")
    return "\n".join(dict.fromkeys(lines))


def with_fix(examiner: Examiner, examination: Examination, finding: findings.Finding) -> Finding:
    """The public finding, with its repair if that works when it is tried."""
    files = examination.project.files
    if not finding.repairs:
        return public(finding, files, None)
    try:
        if examination.problems:
            raise Rejected("some of the files that training needs could not be read")
        return public(finding, files, plan_repair(examiner, examination, finding))
    except Rejected as reason:
        return public(finding, files, None, f"{reason} (the repair would be: {finding.repairs[0].title})")
