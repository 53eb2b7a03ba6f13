"""The public `explain` function."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO

from ..adapters import every_adapter
from ..core.adapter import Adapter, foundations
from ..core.workspace.location import Refusal
from .results import SCHEMA

if TYPE_CHECKING:
    from ..core.logs.signs import LoggedFramework, LogSigns


@dataclass(frozen=True)
class Explanation:
    """What a log shows. `quotes` are lines of the log, and `reasons` say how to read them."""

    framework: str | None
    class_index: bool
    summary: str
    quotes: tuple[str, ...]
    reasons: tuple[str, ...]
    next_steps: tuple[str, ...]
    command: str | None = None
    """The `adapt check` command for this log's set-up. If there is one, it is also the last of `next_steps`."""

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


def _in_logs(adapter: Adapter, signs: LogSigns, known: list[Adapter]) -> LoggedFramework:
    from ..core.logs.signs import LoggedFramework

    rule = adapter.counting.rule if adapter.counting else None
    return LoggedFramework(adapter.name, signs, rule, frozenset(foundations(adapter, known)))


def explain(log: str | os.PathLike[str] | BinaryIO) -> Explanation:
    """Say whether a class index is behind the failure in a log: a path, or a file opened for bytes.

    Only a log that cannot be read raises Refusal.
    """
    from ..core.logs.scan import scan
    from ..core.logs.verdict import verdict_on

    known = every_adapter()
    frameworks = [_in_logs(adapter, adapter.logs(), known) for adapter in known if adapter.logs]
    try:
        if isinstance(log, str | os.PathLike):
            with open(log, "rb") as file:
                scanned = scan(file.read, frameworks)
        else:
            scanned = scan(log.read, frameworks)
    except OSError as error:
        name = os.fspath(log) if isinstance(log, str | os.PathLike) else "the log"
        raise Refusal(f"cannot read {name}: {error.strerror or error}") from None
    return Explanation(*verdict_on(scanned, frameworks))
