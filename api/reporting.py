"""From an examination to the public result."""

from __future__ import annotations

import os

from ..core import findings
from ..core.check.examine import Examination, Examiner
from ..core.repair.plan import Plan, Rejected, plan_repair
from ..core.workspace.files import Files
from ..core.workspace.wording import counted, listed
from .results import NOTHING_READ, ONLY_PREDICTS, Finding, Fix

GUARD = "start training with `adapt run -- COMMAND`, which checks each label as it arrives"
_REHEARSAL = (
    "`adapt rehearse -- COMMAND` starts your training command on the CPU, and checks the labels that reach the loss"
)


def public(finding: findings.Finding, files: Files, plan: Plan | None, obstacle: str | None = None) -> Finding:
    """A rule's finding in its public form. `obstacle` says why it has no repair."""
    details = (*finding.details, *([f"not repaired, because {obstacle}"] if obstacle else []))
    fix = Fix("safe" if plan.safe else "unsafe", plan.title) if plan else None
    locations = tuple(dict.fromkeys(map(files.relocated, finding.locations)))
    return Finding(finding.rule, finding.severity, finding.message, details, locations, fix)


def coverage_of(examination: Examination) -> str:
    """How many of the label files were read, in words."""
    if examination.setup.only_predicts:
        return ONLY_PREDICTS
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


def gap_of(examination: Examination, config_only: bool, advice: str | None) -> str:
    """What an incomplete check left out, where the reading stopped, and the one next step."""
    notes = [note for evidence in examination.evidence for note in evidence.setup.unread if note.matters]
    if examination.setup.missing:
        what, step = f"the config ({examination.setup.missing[0].text.partition(';')[0]})", "pass --python or --map"
    elif examination.setup.only_predicts and notes:
        what, step = notes[0].message, "compare your names with those that `adapt show MODEL` ends with"
    elif config_only:
        what, step = "the labels, which were not opened", "leave --config-only out"
    elif examination.problems:
        what, step = f"the labels ({examination.problems[0].text})", "put the files there, or pass --map OLD=NEW"
    elif notes:
        place = f", at {notes[0].locations[0]}" if notes[0].locations else ""
        what, step = notes[0].message + place, "pass --names FILE" if notes[0].about == "names" else _REHEARSAL
    else:
        what, step = "the labels" if examination.setup.num_classes else "the number of classes", _REHEARSAL
    return f"{what}; next: {advice.splitlines()[0] if advice else step}"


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
