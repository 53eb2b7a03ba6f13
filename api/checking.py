"""`check`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..core.census import Progress
from ..core.examine import Project
from ..core.files import Files
from .results import Report
from .session import PathLike, Session, Targets, target_list


def check(
    targets: Targets,
    *,
    framework: str | None = None,
    python: PathLike | None = None,
    args: Sequence[str] = (),
    config_only: bool = False,
    ignore: Iterable[str] = (),
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Report:
    """Check one target or several, from the working folder. Nothing is run and nothing is changed.

    A target that cannot be checked gives a result with a `failure`. Only a wrong option raises Refusal.
    """
    session = Session(framework, python, args, config_only, ignore, jobs, progress)
    project = Project(Files())
    return Report(tuple(session.check(target, project) for target in target_list(targets)))
