"""One pass from a target to its findings: read, scan, judge."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from ..adapter import Adapter, Request
from ..census import Census, LabelSource
from ..changes import Rewrite
from ..evidence import Evidence
from ..findings import Finding
from ..roster import Roster
from ..rules import diagnose
from ..scan.scanner import Scanner
from ..space import Setup, Unread
from ..workspace.files import Files
from ..workspace.location import Location, Problem
from .overrides import Overrides
from .pictures import pictures_unread
from .remade import note_remade_files


@dataclass(frozen=True)
class Project:
    """The user's files, with the repairs that are planned so far."""

    files: Files
    rewrites: tuple[Rewrite, ...] = ()
    deletions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Examination:
    """What one pass found."""

    project: Project
    setup: Setup
    censuses: Mapping[LabelSource, Census]
    findings: list[Finding]
    unreadable: dict[LabelSource, Census]
    """Sources with missing or malformed files that no finding explains."""
    complete: bool
    evidence: tuple[Evidence[Setup], ...]
    """One for each class space of the set-up, the main one first."""

    @property
    def problems(self) -> list[Problem]:
        """What training needs and cannot read. While there is any, a repair would rest on part of the evidence."""
        return [*self.setup.missing, *(problem for census in self.unreadable.values() for problem in census.problems)]

    @property
    def faults(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity != "note"]


@dataclass(frozen=True)
class Examiner:
    """Reads, scans and judges one target, as often as a repair needs. Without a `scanner`, no dataset is opened."""

    adapter: Adapter
    request: Request
    scanner: Scanner | None
    ignored_rules: Collection[str] = ()
    given: Overrides = field(default_factory=Overrides)
    remarks: tuple[Unread, ...] = ()
    """On how the target was found."""
    locked: Mapping[int, tuple[Roster, Location]] = field(default_factory=dict[int, tuple[Roster, Location]])
    """What `classes.lock` records for each class space, counting from 1."""

    def examine(self, project: Project) -> Examination:
        def census_of(source: LabelSource) -> Census | None:
            return self.scanner.census(source, project.rewrites) if self.scanner else None

        project = replace(project, files=project.files.seen_from(self.request.files.context))
        request = replace(self.request, files=project.files, census=census_of, deleted=project.deletions)
        setup = self.adapter.read(request)
        setup.command = (request.target, *request.args) if os.path.exists(request.target) else ()
        note_remade_files(setup, project.files, census_of)
        self.given.apply(setup, census_of)
        setup.unread += pictures_unread(setup, census_of)
        setup.unread += self.remarks
        spaces = [Evidence(space, census_of) for space in (setup, *setup.others)]
        self._add_locked(spaces)
        censuses = {source: census for evidence in spaces for source, census in evidence.censuses.items()}
        findings = diagnose(spaces, self.adapter.rules, self.ignored_rules)
        explained = [source for finding in findings for source in finding.accounts_for]
        unreadable = {s: census for s, census in censuses.items() if census.problems and s not in explained}
        complete = not setup.missing and all(evidence.is_complete for evidence in spaces)
        return Examination(project, setup, censuses, findings, unreadable, complete, tuple(spaces))

    def _add_locked(self, spaces: list[Evidence[Setup]]) -> None:
        for part, (roster, location) in self.locked.items():
            evidence = spaces[min(part, len(spaces)) - 1]
            if part <= len(spaces):
                evidence.setup.locked = roster, location
            if part > len(spaces) or not (evidence.roster.names if roster.names else evidence.roster.count):
                message = (
                    f"the classes in {location.path} could not be compared, since the present ones could not be read"
                )
                evidence.setup.unread.append(Unread(message, (location,)))
