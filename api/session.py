"""What one call of `check` or `fix` shares between its targets."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from .. import adapters
from ..adapters.detection import Choice, detect
from ..core.adapter import Fit, Request
from ..core.census import Progress
from ..core.check.examine import Examination, Examiner, Project
from ..core.check.overrides import Overrides
from ..core.interpreter.program import is_program
from ..core.scan.scanner import Scanner
from ..core.workspace.environment import Environment
from ..core.workspace.files import Files, RunContext
from ..core.workspace.location import Problem, Refusal
from ..core.workspace.missing_paths import Nearby
from ..core.workspace.paths import PathMap
from .reporting import coverage_of, failure_of, with_fix
from .results import Finding, Result, unchecked
from .rulebook import describe_rule
from .settings import Settings, find_settings
from .targets.discovery import set_ups_in
from .targets.entry import EntryPoint, entry_of

if TYPE_CHECKING:
    from concurrent.futures import Executor

PathLike = str | os.PathLike[str]
Targets = PathLike | Iterable[PathLike]


def target_list(targets: Targets) -> list[str]:
    """One target or several, as a list of strings."""
    return [os.fspath(target) for target in ([targets] if isinstance(targets, str | os.PathLike) else targets)]


class Job(NamedTuple):
    """One set-up to check, and the folder that it trains in."""

    target: str
    context: RunContext


class Outcome(NamedTuple):
    """A target's result, with the examination behind it for a repair or a table to start from."""

    result: Result
    examination: Examination | None
    """None if the target could not be read."""


@dataclass(frozen=True)
class CheckOptions:
    """The options that `check`, `fix` and `show` share."""

    framework: str | None = None
    python: PathLike | None = None
    args: Sequence[str] = ()
    config_only: bool = False
    path_map: Mapping[str, PathLike] | None = None
    labels: Iterable[PathLike] = ()
    names: PathLike | None = None
    ignore: Iterable[str] = ()
    jobs: int | None = None
    progress: Progress | None = None
    cache: bool = True
    executor: Executor | None = None


def _with_defaults(options: CheckOptions, settings: Settings) -> CheckOptions:
    framework = None if options.framework else settings.framework
    python = None if options.python else settings.environment()
    try:  # here, so that a wrong setting is not blamed on the command line
        if framework:
            adapters.by_name(framework)
        if python:
            Environment(python, given_as="python")
        for name in settings.ignore:
            describe_rule(name)
    except Refusal as refusal:
        raise settings.refusal(refusal) from None
    ignore = [*options.ignore, *settings.ignore]
    return replace(options, framework=framework or options.framework, python=python or options.python, ignore=ignore)


def _is_missing(target: str, refusal: Refusal) -> bool:
    path = refusal.problem.missing_path
    return path is not None and os.path.abspath(path) == os.path.abspath(target)


class Session:
    """One call of the API: its options, its environment, and the scanner that all its targets share."""

    def __init__(self, options: CheckOptions) -> None:
        """Raises Refusal for a wrong option."""
        self._settings = find_settings()
        options = _with_defaults(options, self._settings)
        self._adapter = adapters.by_name(options.framework) if options.framework else None
        self._environment = Environment(os.fspath(options.python) if options.python else None)
        self._args, self._config_only = tuple(options.args), options.config_only
        self._ignored = frozenset(options.ignore)
        self._given = Overrides.read(target_list(options.labels), os.fspath(options.names) if options.names else None)
        places = {old: os.fspath(new) for old, new in (options.path_map or {}).items()}
        self.context = RunContext(paths=PathMap(places))
        self._nearby = Nearby()
        self.scanner = Scanner(options.progress, options.jobs, options.cache, options.executor)
        for old, new in places.items():
            if not old or not os.path.exists(os.path.expanduser(new)):
                raise Refusal(f"--map {old}={new}: OLD is the path as the project writes it, and NEW must exist here")
        for name in sorted(self._ignored):
            describe_rule(name)

    def choose(self, request: Request) -> Choice:
        """The framework that the user named, or else the one that is detected."""
        return Choice(self._adapter, Fit.YES) if self._adapter else detect(request)

    def jobs(self, targets: Targets | None) -> Iterator[Job]:
        """A project's folder stands for the set-ups in it, each as run from that folder.

        None stands for the targets in the settings, as run from the folder of their pyproject.toml.
        """
        paths = self._settings.target_paths() if targets is None else target_list(targets)
        home = replace(self.context, folder=self._settings.folder) if targets is None else self.context
        for target in paths:
            context = replace(self.context, folder=os.path.abspath(target))
            found = (
                set_ups_in(self.request(Job(target, context), Files(context=context)), self._in_folder)
                if os.path.isdir(target)
                else []
            )
            yield from [Job(path, context) for path in found] or [Job(target, home)]

    def _in_folder(self, request: Request) -> Choice:
        choice = detect(request)
        if self._adapter and self._adapter is not choice.adapter:
            raise Refusal("it belongs to another framework")
        return choice

    def request(self, job: Job, files: Files) -> Request:
        path, _, function = job.target.rpartition(":")
        has_function = is_program(path) and function.isidentifier() and not os.path.exists(job.target)
        job.context.missed.clear()
        job.context.changes.clear()
        request = Request(job.target, self._args, self._environment, files.seen_from(job.context))
        return replace(request, target=path, function=function) if has_function else request

    def examiner(self, entry: EntryPoint) -> Examiner:
        scanner = None if self._config_only else self.scanner
        return Examiner(entry.adapter, entry.request, scanner, self._ignored, self._given, entry.remarks)

    def check_all(self, jobs: Sequence[Job]) -> tuple[Result, ...]:
        """Set-ups that train in one folder share what was read, such as their bases."""
        projects = {job.context: Project(Files(context=job.context)) for job in jobs}
        return tuple(self.check(job, projects[job.context]).result for job in jobs)

    def check(self, job: Job, project: Project, request: Request | None = None) -> Outcome:
        """`request` is for a target that a command names, with its own arguments and folder."""
        framework, context = self._adapter.name if self._adapter else None, job.context
        try:
            entry = entry_of(request or self.request(job, project.files), self.choose)
            framework, context = entry.adapter.name if entry.fit > Fit.FRAGMENT else None, entry.request.files.context
            examiner = self.examiner(entry)
            examination = examiner.examine(project)
            found = [with_fix(examiner, examination, finding) for finding in examination.findings]
        except Refusal as refusal:
            advice = None if _is_missing(job.target, refusal) else self._advice([refusal.problem], context, job.target)
            return Outcome(unchecked(job.target, framework, "\n".join(filter(None, [str(refusal), advice]))), None)
        advice = None if examination.complete else self._advice(examination.problems, context, job.target)
        failure = failure_of(examination, advice) if examination.problems else None
        if advice and not failure:
            message = f"files that the program opens are missing; {advice}"
            found.append(Finding("not-read", "note", message, (), (), None))
        count, coverage = examination.setup.num_classes, coverage_of(examination)
        result = Result(job.target, framework, count, examination.complete, failure, tuple(found), coverage)
        return Outcome(result, examination)

    def _advice(self, problems: Iterable[Problem], context: RunContext, target: str) -> str | None:
        missing = [problem.missing_path for problem in problems if problem.missing_path is not None]
        return self._nearby.advice_for([*missing, *context.missed], context.folder, target)
