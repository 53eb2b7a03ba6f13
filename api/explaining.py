"""`explain`."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any, BinaryIO

from ..core.workspace.location import Refusal
from .results import SCHEMA


@dataclass(frozen=True)
class Explanation:
    """`quotes` are lines of the log, and `reasons` say how to read them."""

    framework: str | None
    class_index: bool
    summary: str
    quotes: tuple[str, ...]
    reasons: tuple[str, ...]
    next_steps: tuple[str, ...]

    @property
    def evidence(self) -> tuple[str, ...]:
        return (*self.quotes, self.summary, *self.reasons) if self.quotes or self.reasons else ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            "framework": self.framework,
            "class_index": self.class_index,
            "evidence": list(self.evidence),
            "next_steps": list(self.next_steps),
        }


def explain(log: str | os.PathLike[str] | BinaryIO) -> Explanation:
    """Say whether a class index is behind the failure in a log: a path, or a file opened for bytes.

    Only a log that cannot be read raises Refusal.
    """
    from ..core.logs.scan import scan
    from ..core.logs.verdict import verdict_on

    try:
        if isinstance(log, str | os.PathLike):
            with open(log, "rb") as file:
                scanned = scan(file.read)
        else:
            scanned = scan(log.read)
    except OSError as error:
        name = os.fspath(log) if isinstance(log, str | os.PathLike) else "the log"
        raise Refusal(f"cannot read {name}: {error.strerror or error}") from None
    return Explanation(*verdict_on(scanned))
