"""The public functions and their results. docs/api.md lists what stays stable."""

from ..core.workspace.location import Location, Refusal
from .checking import check
from .diffing import ClassChange, Difference, diff
from .explaining import Explanation, explain
from .fixing import fix, undo
from .locking import Locked, LockReport, lock
from .results import Finding, Fix, FixReport, Report, Result
from .rulebook import rules

__all__ = [
    "ClassChange",
    "Difference",
    "Explanation",
    "Finding",
    "Fix",
    "FixReport",
    "Location",
    "LockReport",
    "Locked",
    "Refusal",
    "Report",
    "Result",
    "check",
    "diff",
    "explain",
    "fix",
    "lock",
    "rules",
    "undo",
]
