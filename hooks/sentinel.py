"""What all hooks do: judge a set-up before the first step, then its first batches, on all ranks together."""

from __future__ import annotations

import logging
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..api.reporting import coverage_of, failure_of, public
from ..api.results import Report, Result, unchecked
from ..api.rulebook import describe_rule
from ..core.adapter import Adapter, Fit, Request
from ..core.check.examine import Examination, Examiner, Project
from ..core.evidence import Rule
from ..core.scan.scanner import Scanner
from ..core.space import NoEditor, Role, Setup, Split
from ..core.workspace.environment import Environment
from ..core.workspace.files import Files
from .isolation import random_state_kept
from .live import SAMPLES, LiveLabels, tallied

_EXPLAIN_STRAYS = frozenset({"head-too-small", "ids-start-at-one"})
"""One batch shows too few labels for these rules, and would report the same labels again as strays."""


class ClassSpaceError(RuntimeError):
    """The error with which a hook stops training.
    Its message is the whole report, and `report` is what `classadapt.api.check` would return.
    """

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return f"labels would not reach the loss as the classes that you meant\n\n{self.report}"


@dataclass(frozen=True)
class Options:
    """The arguments that every hook takes."""

    warn: bool = False
    batches: int = 5
    samples: int = SAMPLES
    ignore: Sequence[str] = ()


@dataclass(frozen=True)
class Host:
    """The running trainer, as a hook describes it. `read` builds the Setup, and must be quick: it scans no labels."""

    framework: str
    target: str
    read: Callable[[Request], Setup]
    rules: Iterable[Rule] = ()
    args: tuple[str, ...] = ()
    files: Files | None = None


class _Printer:
    """For a script that has not set up logging."""

    def info(self, pattern: str, *values: object) -> None:
        print(pattern % values, file=sys.stderr)

    warning = info


def own_logger() -> Any:
    """Where a hook writes if its framework has no log of the run."""
    logger = logging.getLogger("classadapt")
    return logger if logger.hasHandlers() else _Printer()


def _group() -> Any:
    distributed = sys.modules.get("torch.distributed")
    return distributed if distributed and distributed.is_available() and distributed.is_initialized() else None


def is_distributed() -> bool:
    """Whether this process is one of several ranks."""
    return _group() is not None


def _from_all_ranks(of_this_rank: Result | None) -> Result | None:
    """The first rank's result that there is. Every rank must call it, and gets the same."""
    if (group := _group()) is None:
        return of_this_rank
    results: list[Result | None] = [None] * group.get_world_size()
    group.all_gather_object(results, of_this_rank)
    return next(filter(None, results), None)


def _result(host: Host, examination: Examination) -> Result:
    findings = tuple(
        public(
            replace(
                finding,
                details=[*finding.details, *(f"to repair it, {repair.title}" for repair in finding.repairs[:1])],
            ),
            examination.project.files,
            None,
        )
        for finding in examination.findings
    )
    failure = failure_of(examination, None).splitlines()[0] if examination.problems else None
    count = examination.setup.num_classes
    return Result(host.target, host.framework, count, examination.complete, failure, findings, coverage_of(examination))


@dataclass
class Sentinel:
    """The check inside one training run, which raises or logs what it finds."""

    options: Options
    logger: Any
    batches_left: int = 0
    result: Result | None = None
    _host: Host | None = None
    _setup: Setup | None = None
    _reported: set[str] = field(default_factory=set[str])

    def __post_init__(self) -> None:
        for name in self.options.ignore:
            describe_rule(name)

    def _examine(self, host: Host, scanner: Scanner | None) -> Examination:
        files = host.files or Files()
        request = Request(host.target, host.args, Environment(sys.executable), files)
        adapter = Adapter(host.framework, lambda request: Fit.YES, host.read, host.rules)
        return Examiner(adapter, request, scanner, self.options.ignore).examine(Project(files))

    def _safely(self, framework: str, work: Callable[[], Result | None]) -> Result | None:
        """A check that fails must neither end the training nor leave the other ranks waiting."""
        try:
            with random_state_kept():
                return work()
        except Exception as error:
            reason = traceback.format_exc() if os.environ.get("ADAPT_DEBUG") else f"{type(error).__name__}: {error}"
            return unchecked("training", framework, reason)

    def before_training(self, framework: str, describe: Callable[[], Host]) -> None:
        """Judge the whole set-up. One rank reads the labels; the others only learn the counts, for their batches."""
        group = _group()
        is_first = group is None or group.get_rank() == 0

        def work() -> Result | None:
            self._host = host = describe()
            examination = self._examine(host, Scanner() if is_first else None)
            self._setup = examination.setup
            return _result(host, examination) if is_first else None

        self.batches_left = self.options.batches
        self.result = _from_all_ranks(self._safely(framework, work))
        assert self.result is not None
        self._conclude(self.result)

    def see_batch(self, labels: Callable[[], Any], adjust: Callable[[Setup], Setup] = lambda setup: setup) -> None:
        """Judge one of the first batches. `labels` gives its indices as the loss gets them."""
        if self.batches_left <= 0:
            return
        self.batches_left -= 1
        name = f"batch {self.options.batches - self.batches_left}"

        def work() -> Result | None:
            if self._host is None or self._setup is None or (found := labels()) is None:
                return None
            setup = adjust(self._setup)
            names = next((split.names for split in setup.with_role(Role.TRAIN)), None)
            source = LiveLabels(name, lambda: [(name, tallied(found))], total=sys.maxsize)
            batch = Setup(NoEditor(), setup.counts, splits=[Split(Role.TRAIN, name, names, source)])
            batch.background, batch.labels_tell_count = setup.background, setup.labels_tell_count
            host = Host(self._host.framework, self._host.target, lambda request: batch, files=self._host.files)
            result = _result(host, self._examine(host, Scanner()))
            errors = tuple(f for f in result.findings if f.severity == "error" and f.rule not in self._reported)
            return replace(result, findings=errors, coverage=f"in {name}") if errors else None

        if result := _from_all_ranks(self._safely(self._host.framework if self._host else "torch", work)):
            self.batches_left = 0
            self._conclude(result)

    def _conclude(self, result: Result) -> None:
        from ..api.text import plain_text

        faults = [finding for finding in result.findings if finding.severity != "note"]
        self._reported.update(finding.rule for finding in faults)
        if self._reported & _EXPLAIN_STRAYS:
            self._reported.add("stray-label")
        if not self.options.warn and any(finding.severity == "error" for finding in faults):
            raise ClassSpaceError(Report((result,)))
        if (group := _group()) and group.get_rank():
            return
        if faults or result.failure:
            self.logger.warning("classadapt: %s", plain_text(result))
        else:
            self.logger.info("classadapt: %s", plain_text(replace(result, findings=())))


class BatchWatch:
    """A forward pre-hook that passes a module's first batches to a sentinel, and then removes itself.

    `see` gets the positional arguments of each call or, `by_keyword`, the others. That needs torch 2.
    """

    def __init__(self, sentinel: Sentinel, module: Any, see: Callable[[Any], None], by_keyword: bool = False) -> None:
        self._sentinel, self._see = sentinel, see
        options = {"with_kwargs": True} if by_keyword else {}
        self._handle = module.register_forward_pre_hook(self, **options) if sentinel.batches_left > 0 else None

    def __call__(self, module: Any, *arguments: Any) -> None:
        if module.training and sys.modules["torch"].is_grad_enabled():
            self._see(arguments[-1])
        if self._sentinel.batches_left <= 0:
            self.remove()

    def remove(self) -> None:
        if self._handle:
            self._handle.remove()

    def __reduce__(self) -> tuple[object, ...]:
        """A model that is saved or copied meanwhile gets a hook that does nothing."""
        return _Idle, ()


class _Idle:
    def __call__(self, module: Any, *arguments: Any) -> None:
        return None
