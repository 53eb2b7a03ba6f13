"""The public `fix` and `undo` functions."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from ..core.census import Progress
from ..core.changes import Rewrite
from ..core.check.examine import Examination, Project
from ..core.repair import journal
from ..core.repair.plan import plan_all
from ..core.repair.writes import file_keys, preview, writes_of
from ..core.scan.batches import silent
from ..core.workspace.files import Files
from ..core.workspace.location import Refusal
from .reporting import public
from .results import Finding, FixReport
from .session import CheckOptions, Job, PathLike, Session, Targets
from .targets.entry import entry_of

if TYPE_CHECKING:
    from concurrent.futures import Executor


def _meets_earlier_rewrite(examination: Examination, project: Project) -> bool:
    """Whether an earlier target's repair rewrites these labels in a way that this one's censuses do not show."""
    foreseen = {source for rewrite in project.rewrites for source in rewrite.sources}
    censuses = [census for source, census in examination.censuses.items() if source not in foreseen]
    if not project.rewrites or not censuses:
        return False
    places = {place.path for census in censuses for tally in census.ids.values() for place in tally.places}
    return _share_a_file(places, project.rewrites)


def _share_a_file(paths: Iterable[str], rewrites: Iterable[Rewrite]) -> bool:
    keys = {key for key, _ in file_keys(paths)}
    return any(key in keys for rewrite in rewrites for key, _ in file_keys(rewrite.paths()))


def _planned(session: Session, jobs: Sequence[Job], unsafe: bool) -> tuple[Project, list[Finding]]:
    """No label file is rewritten for two targets, which could shift its ids twice."""
    project, repaired = Project(Files()), list[Finding]()
    for job in jobs:
        with suppress(Refusal):  # the check afterwards reports it
            examiner = session.examiner(entry_of(session.request(job, project.files), session.choose))
            examination = examiner.examine(project)
            if examination.problems or _meets_earlier_rewrite(examination, project):
                continue
            steps = plan_all(examiner, examination, unsafe)
            outcome = steps[-1][1].outcome.project if steps else project
            new = (path for rewrite in outcome.rewrites[len(project.rewrites) :] for path in rewrite.paths())
            if not (project.rewrites and _share_a_file(new, project.rewrites)):
                repaired += [public(finding, examination.project.files, plan) for finding, plan in steps]
                project = outcome
    return project, repaired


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
    project, repaired = _planned(session, set_ups, unsafe)
    changed = [] if diff else journal.apply(partial(writes_of, project), started, progress or silent)
    if changed and project.rewrites:
        session.scanner.forget()
    results = session.check_all(set_ups)
    return FixReport(results, tuple(repaired), tuple(changed), "".join(preview(writes_of(project))) if diff else None)


def undo(*, progress: Progress | None = None) -> tuple[str, ...]:
    """Take back the last fix made from the working folder, and return the files restored.

    Raises Refusal if there is none, or if one of its files was edited since.
    """
    return tuple(journal.undo(progress or silent))
