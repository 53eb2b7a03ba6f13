"""From an examination to the public result."""

from __future__ import annotations

import os

from ..core import findings
from ..core.check.examine import Examination, Examiner
from ..core.repair.plan import Plan, Rejected, plan_repair
from ..core.workspace.files import Files
from ..core.workspace.wording import counted, listed
from .results import Finding, Fix


def public(finding: findings.Finding, files: Files, plan: Plan | None, obstacle: str | None = None) -> Finding:
    details = (*finding.details, *([f"not repaired, because {obstacle}"] if obstacle else []))
    fix = Fix("safe" if plan.safe else "unsafe", plan.title) if plan else None
    locations = tuple(dict.fromkeys(map(files.relocated, finding.locations)))
    return Finding(finding.rule, finding.severity, finding.message, details, locations, fix)


def coverage_of(examination: Examination) -> str:
    totals: dict[str, tuple[int, int]] = {}
    for source, census in examination.censuses.items():
        read, listed_files = totals.get(source.file_noun, (0, 0))
        totals[source.file_noun] = (read + census.read, listed_files + census.listed)
    parts = [
        ("" if read == total else f"{read:,} of ") + counted(total, noun)
        for noun, (read, total) in totals.items()
        if read
    ]
    return f"read {listed(parts)}" if parts else "no label was read"


def failure_of(examination: Examination, advice: str | None) -> str:
    lines = list(examination.setup.missing)
    for source, census in examination.unreadable.items():
        more = census.listed - census.read - len(census.problems)
        lines += [*census.problems, *([f"and {counted(more, 'more ' + source.file_noun)}"] if more > 0 else [])]
    if advice is None and not all(os.path.exists(source.where) for source in examination.unreadable):
        advice = "paths start from the working folder, as in training; if the data is elsewhere, pass --map OLD=NEW"
    lines += filter(None, [advice])
    lines += ["to check the config without its labels, pass --config-only"] * bool(examination.unreadable)
    return "\n".join(dict.fromkeys(lines))


def with_fix(examiner: Examiner, examination: Examination, finding: findings.Finding) -> Finding:
    """A repair is offered only once it has been tried."""
    files = examination.project.files
    if not finding.repairs:
        return public(finding, files, None)
    try:
        if examination.problems:
            raise Rejected("some of the files that training needs could not be read")
        return public(finding, files, plan_repair(examiner, examination, finding))
    except Rejected as reason:
        return public(finding, files, None, f"{reason} (the repair would be: {finding.repairs[0].title})")
