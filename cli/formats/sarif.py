"""The report as SARIF 2.1.0, for code scanning."""

from __future__ import annotations

import os
from importlib.metadata import version
from pathlib import Path
from textwrap import shorten
from typing import Any
from urllib.parse import quote

import click

from ...api import Finding, Location, Report, Result, rules
from ...api.text import explanation, summary
from .github import from_repository_root, places_of

Json = dict[str, Any]
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LONGEST_DESCRIPTION = 1024  # that GitHub takes


def _region(at: Location) -> Json:
    """GitHub needs all four numbers. A whole file stands at its first line, as does a cell of a notebook."""
    line = at.line if at.line and not at.cell else 1
    start = end = 1
    if at.excerpt and not at.cell:
        text, first, last = at.excerpt.text, at.excerpt.start, at.excerpt.end
        start, end = (len(text[:count].encode("utf-16-le", "surrogatepass")) // 2 + 1 for count in (first, last))
    return {"startLine": line, "startColumn": start, "endLine": line, "endColumn": max(start, end)}


def _place(at: Location) -> Json:
    path = from_repository_root(at.path)
    uri = Path(path).as_uri() if os.path.isabs(path) else quote(os.fsencode(path))
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": _region(at)}}


def _message(text: str) -> Json:
    """In SARIF, `[words](address)` is a link, and a name from the user's files must not become one."""
    return {"text": text.replace("](", "] (")}


def _rule(name: str, description: str) -> Json:
    paragraphs = [" ".join(paragraph.split()) for paragraph in description.split("\n\n")]
    return {
        "id": name,
        "shortDescription": {"text": paragraphs[0]},
        "fullDescription": {"text": shorten(" ".join(paragraphs[:2]), _LONGEST_DESCRIPTION)},
        "help": {"text": "\n\n".join(paragraphs), "markdown": "\n\n".join(paragraphs)},
    }


def _result(finding: Finding, result: Result) -> Json:
    first, *others = places_of(finding, result)
    return {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": _message((f"{first}: " if first.cell else "") + explanation(finding)),
        "locations": [_place(first)],
        "relatedLocations": [{"id": number, **_place(at)} for number, at in enumerate(others)],
    }


def _notifications(result: Result) -> list[Json]:
    """How much was read: no result alone would look like a clean check."""
    texts = {"error": result.failure, "note" if result.complete else "warning": click.unstyle(summary(result))}
    return [{"level": level, "message": _message(text)} for level, text in texts.items() if text]


def sarif(report: Report) -> Json:
    """A report as a SARIF document."""
    results = [_result(finding, result) for result in report.results for finding in result.findings]
    used = {result["ruleId"] for result in results}
    described = [_rule(name, text) for name, text in rules().items() if name in used]
    invocation = {
        "executionSuccessful": not any(result.failure for result in report.results),
        "toolExecutionNotifications": [note for result in report.results for note in _notifications(result)],
    }
    driver = {"name": "classadapt", "version": version("classadapt"), "rules": described}
    run = {"tool": {"driver": driver}, "invocations": [invocation], "columnKind": "utf16CodeUnits", "results": results}
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
