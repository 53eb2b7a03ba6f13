"""What the public functions return."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from ..core.findings import Severity
from ..core.workspace.location import Location

SCHEMA = 1
NOTHING_READ = "no label was read"
"""The coverage of a result for which no label file was opened."""
ONLY_PREDICTS = "it predicts, and has no labels"


@dataclass(frozen=True)
class Fix:
    """A repair that `fix` would make. An unsafe one is a guess, or rewrites label files."""

    safety: Literal["safe", "unsafe"]
    title: str


@dataclass(frozen=True)
class Finding:
    """A fault or a note, under the name of the rule that found it."""

    rule: str
    severity: Severity
    message: str
    details: tuple[str, ...]
    locations: tuple[Location, ...]
    fix: Fix | None

    def to_dict(self) -> dict[str, Any]:
        return {
            "rule": self.rule,
            "severity": self.severity,
            "message": self.message,
            "details": list(self.details),
            "locations": [{"path": at.path, "line": at.line, "cell": at.cell} for at in self.locations],
            "fix": {"safety": self.fix.safety, "title": self.fix.title} if self.fix else None,
        }


@dataclass(frozen=True)
class Result:
    """What was found in one target. `coverage` says in words how much of its labels was read."""

    target: str
    framework: str | None
    num_classes: int | None
    complete: bool
    failure: str | None
    findings: tuple[Finding, ...]
    coverage: str
    gap: str | None = None
    """Of a result that is not complete: what was not checked, where the reading stopped, and the next step."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "framework": self.framework,
            "num_classes": self.num_classes,
            "complete": self.complete,
            "failure": self.failure,
            "coverage": self.coverage,
            "findings": [finding.to_dict() for finding in self.findings],
        }


def unchecked(target: str, framework: str | None, failure: str) -> Result:
    """The result for a target that could not be read."""
    return Result(target, framework, None, False, failure, (), NOTHING_READ)


@dataclass(frozen=True)
class Report:
    """The results of one call, one for each target."""

    results: tuple[Result, ...]

    def __str__(self) -> str:
        from .text import plain_text

        return "\n".join(map(plain_text, self.results))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """How a notebook shows it."""
        printer.text(str(self))

    def exit_status(self, strict: bool = False) -> int:
        severities = {finding.severity for result in self.results for finding in result.findings}
        if "error" in severities or (strict and "warning" in severities):
            return 1
        if any(result.failure for result in self.results):
            return 2
        return int(strict and not all(result.complete for result in self.results))

    def to_dict(self) -> dict[str, Any]:
        return {"schema": SCHEMA, "results": [result.to_dict() for result in self.results]}


@dataclass(frozen=True)
class FixReport(Report):
    """A Report of a check after the repairs, with what was repaired. With `diff=True` nothing was changed."""

    repaired: tuple[Finding, ...] = ()
    changed_files: tuple[str, ...] = ()
    diff: str | None = None
    for_terminal: Callable[[], str] | None = field(default=None, repr=False, compare=False)
    """Gives the diff with tables in place of label files."""

    def to_dict(self) -> dict[str, Any]:
        repaired = [finding.to_dict() for finding in self.repaired]
        return {**super().to_dict(), "repaired": repaired, "changed_files": list(self.changed_files), "diff": self.diff}
