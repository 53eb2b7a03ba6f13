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
from .space import Setup


@dataclass(frozen=True)
class Project:
    """The user's files, with the repairs that are planned so far."""

    files: Files
    rewrites: tuple[Rewrite, ...] = ()
    deletions: tuple[str, ...] = ()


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
        def census_of(source: LabelSource) -> Census | None:
            return self.scanner.census(source, project.rewrites) if self.scanner else None

        setup = self.adapter.read(replace(self.request, files=project.files, census=census_of))
        spaces = [Evidence(space, census_of) for space in (setup, *setup.others)]
        censuses = {source: census for evidence in spaces for source, census in evidence.censuses.items()}
        findings = diagnose(spaces, self.adapter.rules, self.ignored_rules)
        explained = [source for finding in findings for source in finding.accounts_for]
        unreadable = {s: census for s, census in censuses.items() if not census.complete and s not in explained}
        complete = all(evidence.is_complete for evidence in spaces)
        return Examination(project, setup, censuses, findings, unreadable, complete)
