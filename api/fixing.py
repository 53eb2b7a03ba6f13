"""`fix` and `undo`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress

from ..core.census import Progress
from ..core.examine import Project
from ..core.files import Files
from ..core.location import Refusal
from ..core.repair import journal
from ..core.repair.plan import plan_all
from ..core.repair.writes import preview, writes_of
from ..core.scan import silent
from .results import Finding, FixReport
from .session import PathLike, Session, Targets, public, target_list


def fix(
    targets: Targets,
    *,
    unsafe: bool = False,
    diff: bool = False,
    framework: str | None = None,
    python: PathLike | None = None,
    args: Sequence[str] = (),
    config_only: bool = False,
    ignore: Iterable[str] = (),
    jobs: int | None = None,
    progress: Progress | None = None,
) -> FixReport:
    """Apply the safe repairs, or with `unsafe` all of them, as one step that `undo` takes back.

    With `diff`, only say what would change. Raises Refusal if the files cannot be written.
    """
    session = Session(framework, python, args, config_only, ignore, jobs, progress)
    paths = target_list(targets)
    project = Project(Files())
    repaired: list[Finding] = []
    for target in paths:
        with suppress(Refusal):  # the check below reports it
            examiner, _ = session.open(target, project.files)
            examination = examiner.examine(project)
            # With labels missing or damaged, a repair would rest on part of the evidence.
            for finding, plan in [] if examination.unreadable else plan_all(examiner, examination, unsafe):
                repaired.append(public(finding, plan))
                project = plan.outcome.project
    writes = writes_of(project)
    changed = [] if diff else journal.apply(writes, progress or silent)
    if changed and project.rewrites:
        session.scanner.forget()
    now = Project(Files())
    results = tuple(session.check(target, now) for target in paths)
    return FixReport(results, tuple(repaired), tuple(changed), "".join(preview(writes)) if diff else None)


def undo(*, progress: Progress | None = None) -> tuple[str, ...]:
    """Take back the last fix made from the working folder, and return the files restored.

    Raises Refusal if there is none, or if one of its files was edited since.
    """
    return tuple(journal.undo(progress or silent))
