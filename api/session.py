"""What one call of `check` or `fix` shares between its targets."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from .. import adapters
from ..core import findings
from ..core.adapter import Fit, Request
from ..core.census import Progress
from ..core.environment import Environment
from ..core.examine import Examination, Examiner, Project
from ..core.files import Files
from ..core.location import Refusal
from ..core.repair.plan import Plan, Rejected, plan_repair
from ..core.scan import Scanner
from ..core.wording import counted, listed
from .results import Finding, Fix, Result
from .rulebook import describe_rule

PathLike = str | os.PathLike[str]
Targets = PathLike | Iterable[PathLike]


def target_list(targets: Targets) -> list[str]:
    return [os.fspath(target) for target in ([targets] if isinstance(targets, str | os.PathLike) else targets)]


def public(finding: findings.Finding, plan: Plan | None, obstacle: str | None = None) -> Finding:
    details = (*finding.details, *([f"not repaired, because {obstacle}"] if obstacle else []))
    fix = Fix("safe" if plan.safe else "unsafe", plan.title) if plan else None
    return Finding(
        finding.rule, finding.severity, finding.message, details, tuple(dict.fromkeys(finding.locations)), fix
    )


def _coverage(examination: Examination) -> str:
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


def _failure(examination: Examination) -> str | None:
    if not examination.unreadable:
        return None
    lines: list[str] = []
    for source, census in examination.unreadable.items():
        more = census.listed - census.read - len(census.problems)
        lines += [*census.problems, *([f"and {counted(more, 'more ' + source.file_noun)}"] if more > 0 else [])]
    advice = "to check the config without its labels, pass --config-only"
    if not all(os.path.exists(source.where) for source in examination.unreadable):
        advice = f"paths start from the working folder, as in training; {advice}"
    return "\n".join([*dict.fromkeys(lines), advice])


class Session:
    def __init__(
        self,
        framework: str | None,
        python: PathLike | None,
        args: Sequence[str],
        config_only: bool,
        ignore: Iterable[str],
        jobs: int | None,
        progress: Progress | None,
    ) -> None:
        self._adapter = adapters.by_name(framework) if framework else None
        self._environment = Environment(os.fspath(python) if python else None)
        self._args = tuple(args)
        self._ignored = frozenset(ignore)
        self._config_only = config_only
        self.scanner = Scanner(progress, jobs)
        for name in sorted(self._ignored):
            describe_rule(name)

    def open(self, target: str, files: Files) -> tuple[Examiner, str | None]:
        """The examiner, and the framework's name if anything shows which it is."""
        request = Request(target, self._args, self._environment, files)
        adapter, fit = (self._adapter, Fit.YES) if self._adapter else adapters.detect(request)
        examiner = Examiner(adapter, request, None if self._config_only else self.scanner, self._ignored)
        return examiner, adapter.name if fit > Fit.FRAGMENT else None

    def check(self, target: str, project: Project) -> Result:
        framework = self._adapter.name if self._adapter else None
        try:
            examiner, framework = self.open(target, project.files)
            examination = examiner.examine(project)
            found = tuple(_with_fix(examiner, examination, finding) for finding in examination.findings)
        except Refusal as refusal:
            return Result(target, framework, None, False, str(refusal), (), "no label was read")
        count, failure = examination.setup.num_classes, _failure(examination)
        return Result(target, framework, count, examination.complete, failure, found, _coverage(examination))


def _with_fix(examiner: Examiner, examination: Examination, finding: findings.Finding) -> Finding:
    """A repair is offered only once it has been tried."""
    if not finding.repairs:
        return public(finding, None)
    try:
        if examination.unreadable:
            raise Rejected("some labels could not be read")
        return public(finding, plan_repair(examiner, examination, finding))
    except Rejected as reason:
        return public(finding, None, f"{reason} (the repair would be: {finding.repairs[0].title})")
