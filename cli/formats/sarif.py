"""The report as SARIF 2.1.0, for code scanning."""

from __future__ import annotations

import os
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click

from ...api import Finding, Location, Report, Result, rules
from ...api.text import explanation, summary
from .github import from_repository_root, places_of

Json = dict[str, Any]
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def _place(at: Location) -> Json:
    path = from_repository_root(at.path)
    uri = Path(path).as_uri() if os.path.isabs(path) else quote(os.fsencode(path))
    region = {"region": {"startLine": at.line}} if at.line and not at.cell else {}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, **region}}


def _result(finding: Finding, result: Result) -> Json:
    first, *others = places_of(finding, result)
    return {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": {"text": (f"{first}: " if first.cell else "") + explanation(finding)},
        "locations": [_place(first)],
        "relatedLocations": [{"id": number, **_place(at)} for number, at in enumerate(others)],
    }


def _notifications(result: Result) -> list[Json]:
    """How much was read: no result alone would look like a clean check."""
    texts = {"error": result.failure, "note" if result.complete else "warning": click.unstyle(summary(result))}
    return [{"level": level, "message": {"text": text}} for level, text in texts.items() if text]


def sarif(report: Report) -> Json:
    """A report as a SARIF document."""
    results = [_result(finding, result) for result in report.results for finding in result.findings]
    used = {result["ruleId"] for result in results}
    described = [
        {"id": name, "shortDescription": {"text": text.splitlines()[0]}, "fullDescription": {"text": text}}
        for name, text in rules().items()
        if name in used
    ]
    invocation = {
        "executionSuccessful": not any(result.failure for result in report.results),
        "toolExecutionNotifications": [note for result in report.results for note in _notifications(result)],
    }
    driver = {"name": "classadapt", "version": version("classadapt"), "rules": described}
    run = {"tool": {"driver": driver}, "invocations": [invocation], "results": results}
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
