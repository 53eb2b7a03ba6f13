"""The public `check` function."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from ..core.census import Progress
from .results import Report
from .session import CheckOptions, PathLike, Session, Targets

if TYPE_CHECKING:
    from concurrent.futures import Executor


def check(
    targets: Targets | None = None,
    *,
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
) -> Report:
    """Check one target or several, from the working folder. Nothing is run and nothing is changed.

    Without `targets`, those under `[tool.adapt]` in pyproject.toml are checked.
    A target that cannot be checked gives a result with a `failure`. Only a wrong option raises Refusal.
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
    return Report(session.check_all(list(session.jobs(targets))))
