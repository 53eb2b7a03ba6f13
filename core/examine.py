"""One pass from a target to its findings: read, scan, judge."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from .adapter import Adapter, Request
from .census import Census, LabelSource
from .changes import Rewrite
from .files import Files
from .findings import Finding
from .rules import diagnose
from .rules.base import Evidence
from .scan import Scanner
from .space import Role, Setup


@dataclass(frozen=True)
class Project:
    """The user's files, with the repairs that are planned so far."""

    files: Files
    rewrites: tuple[Rewrite, ...] = ()


@dataclass(frozen=True)
class Examination:
    project: Project
    setup: Setup
    censuses: Mapping[LabelSource, Census]
    findings: list[Finding]
    unreadable: dict[LabelSource, Census]
    """Sources with missing or malformed files that no finding explains."""
    complete: bool

    @property
    def faults(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity != "note"]


@dataclass(frozen=True)
class Examiner:
    """Without a `scanner`, no dataset is opened."""

    adapter: Adapter
    request: Request
    scanner: Scanner | None
    ignored_rules: Collection[str] = ()

    def examine(self, project: Project) -> Examination:
        setup = self.adapter.read(replace(self.request, files=project.files))
        sources = [split.source for split in setup.splits if split.source and split.role is not Role.TEST]
        scanner = self.scanner
        censuses = {source: scanner.census(source, project.rewrites) for source in sources} if scanner else {}
        evidence = Evidence(setup, censuses)
        findings = diagnose(evidence, self.adapter.rules, self.ignored_rules)
        explained = [source for finding in findings for source in finding.accounts_for]
        unreadable = {s: census for s, census in censuses.items() if not census.complete and s not in explained}
        complete = evidence.all_read and setup.num_classes is not None and not any(u.matters for u in setup.unread)
        return Examination(project, setup, censuses, findings, unreadable, complete)
