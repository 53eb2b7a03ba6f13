"""The public functions and their results. docs/api.md lists what stays stable."""

from importlib import import_module
from typing import TYPE_CHECKING

from ..core.workspace.location import Location, Refusal
from .checking import check
from .results import Finding, Fix, FixReport, Report, Result
from .rulebook import rules

if TYPE_CHECKING:
    from .diffing import ClassChange, Difference, diff
    from .explaining import Explanation, explain
    from .fixing import fix, undo
    from .locking import Locked, LockReport, lock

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


def __getattr__(name: str) -> object:
    """What a check does not need is imported on first use, which keeps its start-up short."""
    for module in (".fixing", ".diffing", ".explaining", ".locking") if name in __all__ else ():
        if name in (members := vars(import_module(module, __name__))):
            return members[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
