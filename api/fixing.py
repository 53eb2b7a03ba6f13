"""The public `fix` and `undo` functions."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ..core import findings
from ..core.census import Progress
from ..core.changes import Rewrite
from ..core.check.examine import Examination, Examiner, Project
from ..core.readers.name_list_rewrites import ReplaceNames
from ..core.repair import journal
from ..core.repair.neighbours import harm_to, reads_rewritten
from ..core.repair.plan import Plan, plan_all
from ..core.repair.tables import rewrite_table
from ..core.repair.writes import file_keys, preview, writes_of
from ..core.scan.batches import silent
from ..core.workspace.files import Files
from ..core.workspace.location import Refusal
from .reporting import public
from .results import Finding, FixReport, Result
from .session import CheckOptions, Job, PathLike, Session, Targets
from .targets.predicting import target_entry

if TYPE_CHECKING:
    from concurrent.futures import Executor


def _meets_earlier_rewrite(examination: Examination, project: Project) -> bool:
    """Whether an earlier target's repair rewrites these labels in a way that this one's censuses do not show."""
    foreseen = {source for rewrite in project.rewrites for source in rewrite.sources}
    censuses = {source: census for source, census in examination.censuses.items() if source not in foreseen}
    return bool(censuses) and reads_rewritten(replace(examination, censuses=censuses), project.rewrites)


def _share_a_file(paths: Iterable[str], rewrites: Iterable[Rewrite]) -> bool:
    keys = {key for key, _ in file_keys(paths)}
    return any(key in keys for rewrite in rewrites for key, _ in file_keys(rewrite.paths()))


class _Planner:
    """Plans the repairs of all targets, each on the outcome of those before it."""

    def __init__(self, session: Session, jobs: Sequence[Job], unsafe: bool) -> None:
        self._session, self._jobs, self._unsafe = session, jobs, unsafe
        self._files_read: dict[Job, set[str]] = {}
        self.project, self.repaired = Project(Files()), list[Finding]()
        self.obstacles: dict[tuple[str, str], str] = {}
        """Why a finding was left for another target's sake, by its own target and rule."""

    def _examiner(self, job: Job, files: Files) -> Examiner:
        request = self._session.request(job, files)
        return self._session.examiner(target_entry(request, self._session.choose), request)

    def _reads(self, job: Job) -> set[str]:
        """The configs and scripts that a target is made of."""
        if job not in self._files_read:
            files = Files()
            with suppress(Refusal):
                self._examiner(job, files).examine(Project(files))
            self._files_read[job] = set(files.originals)
        return self._files_read[job]

    def _vetoes(self, job: Job, finding: findings.Finding, plan: Plan) -> bool:
        before, after = plan.start.project, plan.outcome.project
        edited = {path for path, content in after.files.edits.items() if before.files.edits.get(path) != content}
        for other in self._jobs:
            if other != job and (after.rewrites != before.rewrites or edited & self._reads(other)):
                with suppress(Refusal):
                    if harm := harm_to(self._examiner(other, before.files), finding, plan):
                        self.obstacles[job.target, finding.rule] = harm
                        return True
        return False

    def _plan(self, job: Job) -> None:
        """No label file is rewritten for two targets, which could shift its ids twice."""
        project = self.project
        examiner = self._examiner(job, project.files)
        examination = examiner.examine(project)
        if examination.problems or _meets_earlier_rewrite(examination, project):
            return
        steps = plan_all(examiner, examination, self._unsafe, partial(self._vetoes, job))
        outcome = steps[-1][1].outcome.project if steps else project
        new = (path for rewrite in outcome.rewrites[len(project.rewrites) :] for path in rewrite.paths())
        if not (project.rewrites and _share_a_file(new, project.rewrites)):
            self.repaired += [public(finding, examination.project.files, plan) for finding, plan in steps]
            self.project = outcome

    def run(self) -> None:
        for job in self._jobs:
            with suppress(Refusal):  # the check afterwards reports it
                self._plan(job)

    def explained(self, result: Result) -> Result:
        """The result without the offer of a repair that another target rules out."""

        def withdrawn(finding: Finding) -> Finding:
            if obstacle := self.obstacles.get((result.target, finding.rule)):
                return replace(finding, fix=None, details=(*finding.details, f"not repaired, because {obstacle}"))
            return finding

        return replace(result, findings=tuple(map(withdrawn, result.findings)))


def _with_tables(project: Project, session: Session) -> str:
    """The diffs of configs and class lists, and for each rewrite of labels a table."""
    lists = tuple(rewrite for rewrite in project.rewrites if isinstance(rewrite, ReplaceNames))
    lines = list(preview(writes_of(replace(project, rewrites=lists))))
    for number, rewrite in enumerate(project.rewrites):
        censuses = {source: session.scanner.census(source, project.rewrites[:number]) for source in rewrite.sources}
        lines += () if rewrite in lists else (f"{line}\n" for line in rewrite_table(rewrite, censuses))
    return "".join(lines)


def fix(
    targets: Targets | None = None,
    *,
    unsafe: bool = False,
    diff: bool = False,
    framework: str | None = None,
    python: PathLike | None = None,
    args: Sequence[str] = (),
    config_only: bool = False,
    path_map: Mapping[str, PathLike] | None = None,
    labels: Iterable[PathLike] = (),
    names: PathLike | None = None,
    ignore: Iterable[str] = (),
    jobs: int | None = None,
    cache: bool = True,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> FixReport:
    """Apply the safe repairs, or with `unsafe` all of them, as one step that `undo` takes back.

    With `diff`, only say what would change. Raises Refusal if the files cannot be written.
    """
    options = CheckOptions(
        framework=framework,
        python=python,
        args=args,
        config_only=config_only,
        path_map=path_map,
        labels=labels,
        names=names,
        ignore=ignore,
        jobs=jobs,
        cache=cache,
        executor=executor,
        progress=progress,
    )
    session = Session(options)
    started = time.time_ns()
    set_ups = list(session.jobs(targets))
    planner = _Planner(session, set_ups, unsafe)
    planner.run()
    project, repaired = planner.project, planner.repaired
    changed = [] if diff else journal.apply(partial(writes_of, project), started, progress or silent)
    if changed and project.rewrites:
        session.scanner.forget()
    results = tuple(map(planner.explained, session.check_all(set_ups)))
    shown = "".join(preview(writes_of(project))) if diff else None
    return FixReport(results, tuple(repaired), tuple(changed), shown, partial(_with_tables, project, session))


def undo(*, progress: Progress | None = None) -> tuple[str, ...]:
    """Take back the last fix made from the working folder, and return the files restored.

    Raises Refusal if there is none, or if one of its files was edited or moved since.
    """
    return tuple(journal.undo(progress or silent).restored)
