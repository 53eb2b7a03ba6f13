"""The report in the formats that programs read."""

from __future__ import annotations

import json

from ...api import Report
from ..terminal import show, write_for_a_program
from .text import show_failure


def _rendered(report: Report, output: str) -> str:
    if output == "json":
        return json.dumps(report.to_dict(), indent=2)
    from .github import github_lines
    from .sarif import sarif

    return json.dumps(sarif(report), indent=2) if output == "sarif" else "\n".join(github_lines(report))


def show_for_programs(report: Report, output: str) -> None:
    """Print the report, and its failures once more on stderr, for whoever reads the log."""
    write_for_a_program()
    show(_rendered(report, output))
    for failure in dict.fromkeys(result.failure for result in report.results if result.failure):
        show_failure(failure)
