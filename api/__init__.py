"""The public functions and their results. docs/api.md lists what stays stable."""

from ..core.location import Location, Refusal
from .checking import check
from .fixing import fix, undo
from .results import Finding, Fix, FixReport, Report, Result
from .rulebook import rules

__all__ = ["Finding", "Fix", "FixReport", "Location", "Refusal", "Report", "Result", "check", "fix", "rules", "undo"]
