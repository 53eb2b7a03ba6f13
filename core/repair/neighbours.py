"""A repair for one target, held against the other targets of the same command."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from ..changes import Rewrite
from ..check.examine import Examination, Examiner
from ..findings import Finding
from ..workspace.location import Refusal
from .plan import Plan, new_or_worse
from .writes import file_keys


def reads_rewritten(examination: Examination, rewrites: Sequence[Rewrite]) -> bool:
    """Whether the rewrites reach label files that an examination has read."""
    tallies = (tally for census in examination.censuses.values() for tally in census.ids.values())
    keys = {key for key, _ in file_keys({place.path for tally in tallies for place in tally.places})}
    return any(key in keys for rewrite in rewrites for key, _ in file_keys(rewrite.paths()))


def harm_to(neighbour: Examiner, finding: Finding, plan: Plan) -> str | None:
    """What a plan would do to another target, in words that follow "not repaired, because"."""
    rewrites = plan.outcome.project.rewrites[len(plan.start.project.rewrites) :]
    with suppress(Refusal):  # a target that cannot be read is reported by the check afterwards
        before, target = neighbour.examine(plan.start.project), neighbour.request.target
        has_same_fault = any(fault.rule == finding.rule for fault in before.faults)
        if rewrites and not has_same_fault and reads_rewritten(before, rewrites):
            return f"{target} reads the same labels, and needs them as they are"
        if faults := new_or_worse(before, neighbour.examine(plan.outcome.project)):
            return f"{target} would then have this fault: {faults[0].message}"
    return None
