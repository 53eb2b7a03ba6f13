"""`# adapt: ignore[rule]` on a line that a finding points at."""

from __future__ import annotations

import re
from dataclasses import replace

from ..findings import Finding

_QUOTED_OR_COMMENT = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(#.*)""")
_WAIVER = re.compile(r"#\s*adapt:\s*ignore\b\s*(?:\[([^\]]*)\])?")


def _waived_on(line: str) -> list[str]:
    """A waiver that names no rule gives an empty name."""
    comments = _QUOTED_OR_COMMENT.findall(line) if "adapt:" in line else []
    return [name.strip() for comment in comments for names in _WAIVER.findall(comment) for name in names.split(",")]


def unless_waived(finding: Finding) -> Finding | None:
    """The finding, or None if a comment waives it. A waiver that names another rule gets a hint."""
    waived = [name for at in finding.locations if at.excerpt for name in _waived_on(at.excerpt.text)]
    if finding.rule in waived:
        return None
    hint = f"the comment on this line does not name this rule; that would be `# adapt: ignore[{finding.rule}]`"
    return replace(finding, details=[*finding.details, hint]) if waived else finding
