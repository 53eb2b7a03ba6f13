"""How training was going: its losses, and how far it had come."""

from __future__ import annotations

import math
import re
from statistics import median
from typing import NamedTuple

_NUMBER = r"-?(?:nan|inf|\d{1,40}\.\d{1,20}(?:e[+-]?\d{1,3})?|\de[+-]?\d{1,3}|0(?![\d./])|\d{3,40}(?![\d/]))(?![a-z])"
_LOSS = re.compile(
    rf"(?<![\w./])([\w./]{{0,40}}?(?:loss|cross.entropy)[\w./]{{0,40}})['\"]?"
    rf"(?: ?[:=] *| +is +| +)(?:tensor\()?({_NUMBER})",
    re.IGNORECASE,
)
_NOT_A_LOSS = re.compile(r"weight|scale|best|min|gain|coef|lambda|ratio|\.py|\.cu", re.IGNORECASE)
_YOLO_ROW = re.compile(rf"\d/\d+ +[\d.]+G +({_NUMBER}) +({_NUMBER}) +({_NUMBER})")
_EPOCH = re.compile(r"\bepoch(?:\(\w+\))?[ :=\[]{1,6}(\d{1,9})|\b(\d{1,9})/\d+ +[\d.]+G\b", re.IGNORECASE)
_STEP = re.compile(
    r"\b(?:iter(?:ation)?|step|batch)(?:\(\w+\))?[ :\[]{1,8}(\d{1,9})|\b(\d{1,9})/ ?\d+(?: \[\d|\])", re.IGNORECASE
)
_STARTED = re.compile(
    r"start(?:ing|ed)? training|training start|first (?:batch|step|iteration)|Checkpoints will be saved|workflow: ",
    re.IGNORECASE,
)
_FIRST_STEPS = 50


class ProgressLine(NamedTuple):
    """One value of a loss, and where the log prints it."""

    name: str
    value: float
    start: int
    end: int


def losses_in(text: str) -> dict[str, list[ProgressLine]]:
    """The values that a text prints, by the name of the loss."""
    series: dict[str, list[ProgressLine]] = {}
    for match in _LOSS.finditer(text):
        if not _NOT_A_LOSS.search(match[1]):
            series.setdefault(match[1], []).append(ProgressLine(match[1], float(match[2]), *match.span()))
    for match in _YOLO_ROW.finditer(text):
        for column, value in enumerate(match.groups()):
            series.setdefault(f"column {column}", []).append(ProgressLine("loss", float(value), *match.span()))
    return series


def line_of(text: str, reading: ProgressLine) -> str:
    """The log's line around a value, to quote it."""
    lead = text[max(reading.start - 130, 0) : reading.start].rpartition("\n")[2]
    return " ".join((lead + text[reading.start : reading.end + 50].partition("\n")[0]).split())


def divergence(text: str) -> str | None:
    """The line that shows that training diverged, if it did. Only the latest values count, since a spike may pass."""
    for readings in losses_in(text).values():
        last, earlier = readings[-1], [line.value for line in readings[:-1] if math.isfinite(line.value)]
        usual = median(earlier[: len(earlier) // 2 + 1]) if earlier else 1e5
        is_stale = "val" in last.name.lower()  # an empty validation set also gives nan
        if not is_stale and (not math.isfinite(last.value) or last.value > max(20, 10 * usual)):
            return line_of(text, last)
    return None


def _last(pattern: re.Pattern[str], text: str) -> int | None:
    found = pattern.findall(text)
    return int("".join(found[-1])) if found else None


def is_early(text: str) -> bool | None:
    """Whether `text` ends within the first batches of training; None if it does not say."""
    epoch, step = _last(_EPOCH, text), _last(_STEP, text)
    if (epoch or 0) > 1 or (step or 0) > _FIRST_STEPS:
        return False
    is_training = re.search(r"train|loss", text, re.IGNORECASE)
    return True if epoch is not None or (step is not None and is_training) or _STARTED.search(text) else None
