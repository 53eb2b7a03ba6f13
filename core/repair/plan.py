"""Tries repairs in memory. One is accepted only if its finding goes and no new fault is left."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from ..census import LabelSource
from ..changes import Repair, Rewrite
from ..check.examine import Examination, Examiner, Project
from ..findings import SEVERITIES, Finding
from ..readers.coco import CocoFile
from ..space import CannotEdit, Setup
from ..workspace.files import real_path
from ..workspace.location import Refusal, display_path
from ..workspace.wording import listed

MAX_FOLLOW_UPS = 4


class Plan(NamedTuple):
    """A repair, followed by those that it makes necessary, and the project after all of them."""

    repairs: tuple[Repair, ...]
    start: Examination
    outcome: Examination

    @property
    def safe(self) -> bool:
        return all(repair.safe for repair in self.repairs)

    @property
    def title(self) -> str:
        before, after = self.start.project.files.edits, self.outcome.project.files.edits
        edited = [display_path(path) for path, content in after.items() if before.get(path) != content]
        steps = "; then ".join(repair.title for repair in self.repairs)
        only_edits = not any(isinstance(change, Rewrite) for repair in self.repairs for change in repair.changes)
        return f"{steps}, in {listed(edited, len(edited))}" if edited and only_edits else steps


class Rejected(Exception):
    """The message says why, in words that follow "not repaired, because"."""


def plan_repair(examiner: Examiner, start: Examination, finding: Finding) -> Plan:
    """The first safe plan for the finding, or else the first unsafe one."""
    return _best(examiner, start, start, finding, MAX_FOLLOW_UPS)


def _best(examiner: Examiner, start: Examination, now: Examination, finding: Finding, depth: int) -> Plan:
    plans: list[Plan] = []
    reasons: list[str] = []
    for repair in finding.repairs:
        if plans and not repair.safe:
            continue
        try:
            plans.append(_follow(examiner, start, _apply(examiner, now, repair), finding, repair, depth))
        except Rejected as reason:
            reasons.append(str(reason))
        if plans and plans[-1].safe:
            return plans[-1]
    if not plans:
        raise Rejected(reasons[0] if reasons else f"it would leave this fault: {finding.message}")
    return plans[0]


def _twins(setup: Setup, source: LabelSource) -> list[LabelSource]:
    """The other sources that reach the same file or folder."""
    sources = dict.fromkeys(split.source for space in (setup, *setup.others) for split in space.splits if split.source)
    twins = [other for other in sources if other != source and real_path(other.where) == real_path(source.where)]
    if twins and not all(isinstance(each, CocoFile) for each in (source, *twins)):
        raise Rejected(f"the splits read {display_path(source.where)} in more than one way")
    return twins


def _once_per_file(setup: Setup, rewrites: list[Rewrite]) -> tuple[Rewrite, ...]:
    """Splits may reach one file by two paths. It must change once, and the change must show in both censuses."""
    kept: list[Rewrite] = []
    for rewrite in rewrites:
        if rewrite.is_shareable or not rewrite.sources:
            kept.append(rewrite)
            continue
        source = rewrite.sources[0]
        twins = _twins(setup, source)
        if not (twins and any(source in earlier.sources for earlier in kept)):
            kept.append(replace(rewrite, sources=(*rewrite.sources, *twins)))
    return tuple(kept)


def _apply(examiner: Examiner, now: Examination, repair: Repair) -> Examination:
    rewrites = _once_per_file(now.setup, [change for change in repair.changes if isinstance(change, Rewrite)])
    if rewrites and now.setup.ids_are_pinned:
        raise Rejected("your own code or options may rely on these labels as they are")
    if rewrites and (gap := next((part for part in now.setup.unread if part.matters), None)):
        raise Rejected(f"label files are only rewritten after a complete reading, and {gap.message}")
    edits = [change for change in repair.changes if not isinstance(change, Rewrite)]
    try:
        files = now.setup.editor.edit(now.project.files, edits) if edits else now.project.files
        deletions = tuple(dict.fromkeys([*now.project.deletions, *now.setup.caches]))
        return examiner.examine(Project(files, now.project.rewrites + rewrites, deletions))
    except (CannotEdit, Refusal) as error:
        raise Rejected(str(error)) from None


def _refuse_lost_sight(start: Examination, after: Examination) -> None:
    """A repair must not make a fault go by hiding the labels that show it."""
    for source, census in after.unreadable.items():
        if source not in start.unreadable:
            raise Rejected(f"the labels would then be unreadable ({census.problems[0].text})")
    gaps = [part for part in after.setup.unread if part.matters]
    if len(gaps) > sum(part.matters for part in start.setup.unread):
        raise Rejected(f"then {gaps[-1].message}")


def new_or_worse(start: Examination, after: Examination) -> list[Finding]:
    """The faults that a change has brought about or made graver."""
    rank = {fault.identity: SEVERITIES.index(fault.severity) for fault in start.faults}
    return [f for f in after.faults if SEVERITIES.index(f.severity) < rank.get(f.identity, len(SEVERITIES))]


def _follow(
    examiner: Examiner, start: Examination, after: Examination, finding: Finding, repair: Repair, depth: int
) -> Plan:
    """The plan that begins with `repair`, and goes on to repair what that brings to light."""
    if any(fault.identity == finding.identity for fault in after.faults):
        raise Rejected("the fault would remain")
    _refuse_lost_sight(start, after)
    new = new_or_worse(start, after)
    if not new:
        return Plan((repair,), start, after)
    if not depth:
        raise Rejected(f"it would leave this fault: {new[0].message}")
    rest = _best(examiner, start, after, new[0], depth - 1)
    if any(fault.identity == finding.identity for fault in rest.outcome.faults):
        raise Rejected(f"it would leave this fault: {new[0].message}")
    return Plan((repair, *rest.repairs), start, rest.outcome)


Veto = Callable[[Finding, Plan], bool]
"""Whether a plan that suits its own target must be left out, for the sake of another."""


def plan_all(examiner: Examiner, start: Examination, unsafe: bool, veto: Veto) -> list[tuple[Finding, Plan]]:
    """Repair one finding after another, each on the outcome of the last. Every step leaves one fault fewer."""
    steps: list[tuple[Finding, Plan]] = []
    now = start
    while step := _next_step(examiner, now, unsafe, veto):
        steps.append(step)
        now = step[1].outcome
    return steps


def _next_step(examiner: Examiner, now: Examination, unsafe: bool, veto: Veto) -> tuple[Finding, Plan] | None:
    for finding in now.faults:
        try:
            plan = plan_repair(examiner, now, finding)
        except Rejected:
            continue
        if (plan.safe or unsafe) and not veto(finding, plan):
            return finding, plan
    return None
