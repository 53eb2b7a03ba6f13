"""`fix` and `undo`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ..core.census import Progress
from ..core.examine import Project
from ..core.files import Files
from ..core.location import Refusal
from ..core.repair import journal
from ..core.repair.plan import plan_all
from ..core.repair.writes import preview, writes_of
from ..core.work import silent
from .entry import entry_of
from .reporting import public
from .results import Finding, FixReport
from .session import Options, PathLike, Session, Targets

if TYPE_CHECKING:
    from concurrent.futures import Executor


def fix(
    targets: Targets,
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
    session = Session(
        Options(framework, python, args, config_only, path_map, labels, names, ignore, jobs, progress, cache, executor)
    )
    set_ups = list(session.jobs(targets))
    project = Project(Files())
    repaired: list[Finding] = []
    for job in set_ups:
        with suppress(Refusal):  # the check below reports it
            examiner = session.examiner(entry_of(session.request(job, project.files), session.choose))
            examination = examiner.examine(project)
            for finding, plan in [] if examination.problems else plan_all(examiner, examination, unsafe):
                repaired.append(public(finding, examination.project.files, plan))
                project = plan.outcome.project
    writes = writes_of(project)
    changed = [] if diff else journal.apply(writes, progress or silent)
    if changed and project.rewrites:
        session.scanner.forget()
    results = session.check_all(set_ups)
    return FixReport(results, tuple(repaired), tuple(changed), "".join(preview(writes)) if diff else None)


def undo(*, progress: Progress | None = None) -> tuple[str, ...]:
    """Take back the last fix made from the working folder, and return the files restored.

    Raises Refusal if there is none, or if one of its files was edited since.
    """
    return tuple(journal.undo(progress or silent))
