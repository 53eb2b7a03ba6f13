"""The public functions and their results. docs/api.md lists what stays stable."""

from ..core.workspace.location import Location, Refusal
from .checking import check
from .explaining import Explanation, explain
from .fixing import fix, undo
from .results import Finding, Fix, FixReport, Report, Result
from .rulebook import rules

__all__ = [
    "Explanation",
    "Finding",
    "Fix",
    "FixReport",
    "Location",
    "Refusal",
    "Report",
    "Result",
    "check",
    "explain",
    "fix",
    "rules",
    "undo",
]
