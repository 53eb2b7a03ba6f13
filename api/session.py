"""What one call of `check` or `fix` shares between its targets."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from .. import adapters
from ..adapters.detection import Choice, detect, named
from ..core.adapter import Fit, Request
from ..core.census import Progress
from ..core.check.examine import Examination, Examiner, Project
from ..core.check.overrides import Overrides
from ..core.compare import lock_file
from ..core.interpreter.program import is_program
from ..core.scan.scanner import Scanner
from ..core.space import Unread
from ..core.workspace.environment import Environment
from ..core.workspace.files import Files, RunContext
from ..core.workspace.location import Problem, Refusal
from ..core.workspace.missing_paths import Nearby
from ..core.workspace.paths import PathMap
from .reporting import coverage_of, failure_of, gap_of, with_fix
from .results import Finding, Result, unchecked
from .rulebook import describe_rule
from .settings import Settings, TargetSettings, find_settings
from .targets.entry import EntryPoint
from .targets.folders import Found, likeliest_folder
from .targets.predicting import target_entry

if TYPE_CHECKING:
    from concurrent.futures import Executor

PathLike = str | os.PathLike[str]
Targets = PathLike | Iterable[PathLike]


def target_list(targets: Targets) -> list[str]:
    """One target or several, as a list of strings."""
    return [os.fspath(target) for target in ([targets] if isinstance(targets, str | os.PathLike) else targets)]


class Job(NamedTuple):
    """One set-up to check, and the folder that it trains in. What is None is as for all the others."""

    target: str
    context: RunContext
    args: tuple[str, ...] | None = None
    python: str | None = None
    remark: Unread | None = None
    """On how it was found."""
    is_stock_only: bool = False
    """It is a checkout of a framework, in which nothing is its owner's."""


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
    python = None if options.python or not settings.python else settings.environment(settings.python)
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

    def __init__(self, options: CheckOptions, uses_lock: bool = True) -> None:
        """Raises Refusal for a wrong option."""
        self._uses_lock = uses_lock
        self._settings = find_settings()
        self._has_python = bool(options.python)
        options = _with_defaults(options, self._settings)
        self._adapter = adapters.by_name(options.framework) if options.framework else None
        environment = Environment(os.fspath(options.python) if options.python else None)
        self._environments: dict[str | None, Environment] = {None: environment}
        self._args, self._config_only = tuple(options.args), options.config_only
        self.ignored = frozenset(options.ignore)
        self._given = Overrides.read(target_list(options.labels), os.fspath(options.names) if options.names else None)
        places = {old: os.fspath(new) for old, new in (options.path_map or {}).items()}
        self.context = RunContext(paths=PathMap(places))
        self._contexts, self._nearby = {self.context.folder: self.context}, Nearby()
        self.scanner = Scanner(options.progress, options.jobs, options.cache, options.executor)
        for old, new in places.items():
            if not old or not os.path.exists(os.path.expanduser(new)):
                raise Refusal(f"--map {old}={new}: OLD is the path as the project writes it, and NEW must exist here")
        for name in sorted(self.ignored):
            describe_rule(name)

    def choose(self, request: Request) -> Choice:
        """The framework that the user named, or else the one that is detected."""
        return named(self._adapter, request) if self._adapter else detect(request)

    def jobs(self, targets: Targets | None) -> Iterator[Job]:
        """A project's folder stands for the set-ups in it.

        None stands for the targets in the settings, as run from the folder of their pyproject.toml.
        """
        settings = self._settings
        entries = settings.listed_targets() if targets is None else map(settings.for_target, target_list(targets))
        for entry in entries:
            homes = [settings.folder if targets is None else self.context.folder]
            homes += [os.path.dirname(os.path.abspath(entry.path))] * entry.path.lower().endswith(".ipynb")
            itself = self._job(Found(entry.path, likeliest_folder(entry.path, homes, Files())), entry)
            yield from self._jobs_in(itself) if os.path.isdir(entry.path) else [itself]

    def _jobs_in(self, folder: Job) -> list[Job]:
        from .targets.discovery import Search

        context = replace(self.context, folder=os.path.abspath(folder.target))
        request = self.request(folder._replace(context=context), Files(context=context))
        search = Search(request, self._in_folder, self._settings.excludes)
        jobs = [self._job(found, self._settings.for_target(found.target)) for found in search.set_ups()]
        return jobs or [folder._replace(is_stock_only=search.checkouts.stock_files > 0)]

    def _job(self, found: Found, own: TargetSettings) -> Job:
        """The command line comes before a target's own settings, and those before what was found out."""
        settings = self._settings
        folder = os.path.normpath(os.path.join(settings.folder, own.folder)) if own.folder else found.folder
        if folder not in self._contexts:
            self._contexts[folder] = replace(self.context, folder=folder)
        python = settings.environment(own.python) if own.python and not self._has_python else None
        args = found.args if own.args is None else own.args
        return Job(found.target, self._contexts[folder], self._args or args, python, None if own.args else found.remark)

    def _environment_of(self, job: Job) -> Environment:
        if job.python not in self._environments:
            self._environments[job.python] = Environment(job.python, given_as="python")
        return self._environments[job.python]

    def _in_folder(self, request: Request) -> Choice:
        choice = detect(request)
        if self._adapter and self._adapter.name not in (choice.adapter.name, choice.adapter.extends):
            raise Refusal("it belongs to another framework")
        return choice

    def request(self, job: Job, files: Files) -> Request:
        path, _, function = job.target.rpartition(":")
        has_function = is_program(path) and function.isidentifier() and not os.path.exists(job.target)
        if job.is_stock_only:
            raise Refusal(
                f"{job.target} has only the configs that come with its framework, so it is not known which one you "
                "train\nname that config, or list it under [tool.adapt] in pyproject.toml"
            )
        job.context.missed.clear()
        job.context.changes.clear()
        args = self._args if job.args is None else job.args
        request = Request(job.target, args, self._environment_of(job), files.seen_from(job.context))
        return replace(request, target=path, function=function) if has_function else request

    @cached_property
    def _lock(self) -> tuple[str, dict[lock_file.Key, lock_file.Entry]]:
        """The folder and the entries of the lock: the working folder's, or else the one beside the settings."""
        for folder in (self.context.folder, self._settings.folder) if self._uses_lock else ():
            if os.path.lexists(path := os.path.join(folder, lock_file.NAME)):
                return folder, lock_file.read_lock(path)
        return "", {}

    def examiner(self, entry: EntryPoint, named: Request) -> Examiner:
        """`named` is the target as the user gave it, which may only start that of the `entry`."""
        scanner, (folder, entries) = None if self._config_only else self.scanner, self._lock
        target = ":".join(filter(None, [named.target, named.function]))
        locked = (
            lock_file.entries_for(entries, lock_file.key_of(folder, target, named.args, named.folder))
            if entries
            else {}
        )
        return Examiner(entry.adapter, entry.request, scanner, self.ignored, self._given, entry.remarks, locked)

    def check_all(self, jobs: Sequence[Job]) -> tuple[Result, ...]:
        """Set-ups that train in one folder share what was read, such as their bases."""
        projects = {job.context: Project(Files(context=job.context)) for job in jobs}
        return tuple(self.check(job, projects[job.context]).result for job in jobs)

    def check(self, job: Job, project: Project, request: Request | None = None) -> Outcome:
        """`request` is for a target that a command names, with its own arguments and folder."""
        framework, context = self._adapter.name if self._adapter else None, job.context
        try:
            request = request or self.request(job, project.files)
            entry = target_entry(request, self.choose)
            framework, context = entry.adapter.name if entry.fit > Fit.FRAGMENT else None, entry.request.files.context
            examiner = self.examiner(entry._replace(remarks=(*entry.remarks, *filter(None, [job.remark]))), request)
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
        gap = None if examination.complete else gap_of(examination, self._config_only, advice)
        result = Result(job.target, framework, count, examination.complete, failure, tuple(found), coverage, gap)
        return Outcome(result, examination)

    def _advice(self, problems: Iterable[Problem], context: RunContext, target: str) -> str | None:
        missing = [problem.missing_path for problem in problems if problem.missing_path is not None]
        return self._nearby.advice_for([*missing, *context.missed], context.folder, target)
