"""Choosing the evidence among all that a log shows."""

from __future__ import annotations

import re
from typing import NamedTuple

from .causes import Scene, diagnose
from .command import check_command
from .diagnosis import Diagnosis
from .frameworks import COUNTING, framework_of
from .scan import Log, Sighting
from .signatures import CLASSES, OTHER, UNKNOWN, Rank
from .symptoms import symptoms
from .tracebacks import frames_in, last_traceback

_ECHOES = ("echo", "library", "illegal-access")
_EXCEPTION = re.compile(r"\b[A-Z]\w{0,60}(?:Error|Exception): [^\n]{1,160}")
_HEADINGS = {
    CLASSES: "A class index is the leading suspect",
    OTHER: "Classes are not the cause",
    UNKNOWN: "This log does not show whether classes are the cause",
}


class Verdict(NamedTuple):
    framework: str | None
    class_index: bool
    summary: str
    quotes: tuple[str, ...]
    reasons: tuple[str, ...]
    next_steps: tuple[str, ...]


def _traceback_of(seen: Sighting, echo: Sighting | None) -> str:
    """A kernel's assertion has no frames. The nearest thing is those of the exception that it causes."""
    if seen.signature.rank is not Rank.KERNEL:
        return last_traceback(seen.before)
    if echo and frames_in(own := last_traceback(echo.before)):
        return own
    return last_traceback(seen.after if "Traceback (most" in seen.after else seen.before)


def _misleading(echo: Sighting) -> str:
    message = echo.message.rstrip("_")
    return (
        f'The traceback and its "{message}" mislead: the GPU runs behind Python, so the error is raised by '
        "whichever call uses the GPU next. The first assertion is the evidence."
    )


def _unknown(log: Log, harmless: Diagnosis | None) -> Diagnosis:
    errors = _EXCEPTION.findall(log.tail)[-1:]
    meaning = (
        "this error is not one that class faults are known to give" if errors else "no known failure is in the log"
    )
    found = Diagnosis(Rank.HARMLESS, UNKNOWN, meaning, tuple(errors))
    return found.because(f'"{harmless.quotes[0]}" is not the failure. {harmless.meaning}') if harmless else found


def _priority(found: Diagnosis) -> tuple[Rank, bool]:
    """Among exceptions, a class fault comes first: programs catch others, such as lack of memory, and go on."""
    return found.rank, found.rank is Rank.FATAL and found.suspect is not CLASSES


def verdict_on(log: Log) -> Verdict:
    sightings = sorted(log.sightings.values(), key=lambda seen: seen.position)
    framework = framework_of(log.signs, [seen.signature.origin for seen in sightings if seen.signature.origin])
    echo = next(
        (seen for seen in sightings if seen.signature.name in _ECHOES and "Plan failed" not in seen.quote), None
    )
    tracebacks = [_traceback_of(seen, echo) for seen in sightings]
    candidates = [
        (diagnose(Scene(seen, frames_in(traceback), framework)), traceback, seen.before + seen.quote + seen.after)
        for seen, traceback in zip(sightings, tracebacks, strict=True)
    ]
    candidates += [(found, "", "") for found in symptoms(log)]
    found, traceback, around = min(candidates, key=lambda own: _priority(own[0]), default=(None, "", ""))
    if found is None or found.rank is Rank.HARMLESS:
        found = _unknown(log, found)
    if found.rank is Rank.KERNEL and echo and echo.quote not in found.quotes:
        found = found.because(_misleading(echo))
    dropped = log.sightings.get("dropped")
    if dropped and found.suspect is not CLASSES:
        found = found.because(f'Apart from that, images are dropped for their class ids: "{dropped.quote}"')

    steps = [found.advice] if found.advice else []
    if found.suspect is CLASSES and framework:
        steps.append(COUNTING[framework])
    if found.suspect is CLASSES or dropped or (found.suspect is UNKNOWN and framework):
        steps.append(check_command(framework, traceback, "\n".join([around, log.head, log.tail])))
    heading = "Nothing here points to classes" if found.rank is Rank.HARMLESS else _HEADINGS[found.suspect]
    summary = f"{heading}: {found.meaning}."
    return Verdict(framework, found.suspect is CLASSES, summary, found.quotes, found.reasons, tuple(steps))
