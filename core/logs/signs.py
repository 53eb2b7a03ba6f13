"""How a framework shows in a log."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .signatures import IndexHints, Signature
from .tracebacks import CrashSite

_PATH = r"""(?<![^\s"'=(\[,`])([^\s"'=(\[,`]{1,300}\.(?:%s))\b"""
PYTHON_PATH, YAML_PATH, CONFIG_PATH = (_PATH % suffixes for suffixes in ("py", "ya?ml", "ya?ml|py"))
DATA_FILE_PATTERNS = (
    rf"\bdata['\"]?(?:[ =]|: | = )['\"]?{YAML_PATH}",
    rf"exceeds nc=\d+ in {YAML_PATH}",
    rf"{YAML_PATH}:? 'names' length",
)
"""How trainers name the data.yaml of a dataset in YOLO format."""


@dataclass(frozen=True)
class LogSigns:
    """A framework's part in `adapt explain`. The patterns are regular expressions."""

    frames: str | None = None
    """Matches the paths in its tracebacks."""
    mentions: str | None = None
    """Matches its loggers and modules. It counts for less than another framework's `frames`."""
    signatures: tuple[Signature, ...] = ()
    crash_sites: tuple[CrashSite, ...] = ()
    config_patterns: tuple[str, ...] = ()
    """Each finds the config that was trained, as its first group."""
    needs_config: bool = False
    """Whether its scripts are the framework's own, and so say nothing without the config."""
    training_arguments: Callable[[str], Sequence[str]] | None = None
    """Finds the arguments in a log that `adapt check` needs after `--`."""
    index_hints: IndexHints = field(default_factory=IndexHints)


class LoggedFramework(NamedTuple):
    """The part of a framework's record that reading a log takes."""

    name: str
    signs: LogSigns
    counting_rule: str | None
    builds_on: frozenset[str]
