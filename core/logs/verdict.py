"""Choosing the evidence among all that a log shows."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from .command import check_command
from .diagnosis import CLASSES, OTHER, UNKNOWN, Diagnosis, Rank
from .scan import Log
from .signatures import IndexHints, Scene, Sighting
from .signs import LoggedFramework
from .symptoms import symptoms
from .tracebacks import CrashSite, frames_in, last_traceback, place_of

_EXCEPTION = re.compile(r"\b[A-Z]\w{0,60}(?:Error|Exception): [^\n]{1,160}")
_HEADINGS = {
    CLASSES: "A class index is the leading suspect",
    OTHER: "Classes are not the cause",
    UNKNOWN: "This log does not show whether classes are the cause",
}


class Verdict(NamedTuple):
    """What a log shows, field for field as the public Explanation has it."""

    framework: str | None
    class_index: bool
    summary: str
    quotes: tuple[str, ...]
    reasons: tuple[str, ...]
    next_steps: tuple[str, ...]
    command: str | None


def _traceback_of(seen: Sighting, echo: Sighting | None) -> str:
    """A kernel's assertion has no frames. The nearest thing is those of the exception that it causes."""
    if seen.signature.rank is not Rank.KERNEL:
        return last_traceback(seen.before)
    if echo and frames_in(of_echo := last_traceback(echo.before)):
        return of_echo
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


class _Evidence(NamedTuple):
    """A diagnosis, with the traceback and the text around the message that it rests on."""

    found: Diagnosis
    traceback: str = ""
    around: str = ""


def _framework_of(log: Log, sightings: list[Sighting], known: Sequence[LoggedFramework]) -> LoggedFramework | None:
    """Frames count most, then mentions, then messages. A framework gives way to one that builds on it."""
    shown = [framework for names in (log.in_frames, log.mentioned) for framework in known if framework.name in names]
    for seen in sightings:
        if seen.signature.is_telling:
            shown += [framework for framework in known if seen.signature in framework.signs.signatures]
    refined = set[str]().union(*(framework.builds_on for framework in shown))
    return min(shown, key=lambda framework: framework.name in refined, default=None)


def _evidence(
    seen: Sighting, echo: Sighting | None, framework: LoggedFramework | None, sites: Sequence[CrashSite]
) -> _Evidence:
    traceback = _traceback_of(seen, echo)
    frames = frames_in(traceback)
    name, hints = (framework.name, framework.signs.index_hints) if framework else (None, IndexHints())
    found = Scene(seen, frames, place_of(frames, sites), name, hints).diagnose()
    return _Evidence(found, traceback, seen.before + seen.quote + seen.after)


def _strongest(log: Log, candidates: list[_Evidence], echo: Sighting | None) -> _Evidence:
    if not candidates:
        return _Evidence(_unknown(log, None))
    best = min(candidates, key=lambda evidence: _priority(evidence.found))
    if best.found.rank is Rank.HARMLESS:
        return best._replace(found=_unknown(log, best.found))
    if best.found.rank is Rank.KERNEL and echo and echo.quote not in best.found.quotes:
        return best._replace(found=best.found.because(_misleading(echo)))
    return best


def _verdict(log: Log, evidence: _Evidence, framework: LoggedFramework | None, asides: list[str]) -> Verdict:
    found, command = evidence.found, None
    is_classes = found.suspect is CLASSES
    if is_classes or asides or (found.suspect is UNKNOWN and framework):
        command = check_command(framework, evidence.traceback, "\n".join([evidence.around, log.head, log.tail]))
    rule = framework.counting_rule if framework and is_classes else None
    heading = "Nothing here points to classes" if found.rank is Rank.HARMLESS else _HEADINGS[found.suspect]
    return Verdict(
        framework.name if framework else None,
        is_classes,
        f"{heading}: {found.meaning}.",
        found.quotes,
        found.reasons if is_classes else (*found.reasons, *asides),
        tuple(filter(None, [found.advice, rule, command])),
        command,
    )


def verdict_on(log: Log, known: Sequence[LoggedFramework]) -> Verdict:
    """Weigh the messages and symptoms of a scanned log, and say what to do next."""
    sightings = sorted(log.sightings.values(), key=lambda seen: seen.position)
    framework = _framework_of(log, sightings, known)
    echo = next((seen for seen in sightings if seen.signature.is_echo and "Plan failed" not in seen.quote), None)
    sites = [site for other in known for site in other.signs.crash_sites]
    candidates = [*(_evidence(seen, echo, framework, sites) for seen in sightings), *map(_Evidence, symptoms(log))]
    asides = [f'Apart from that, {seen.signature.aside}: "{seen.quote}"' for seen in sightings if seen.signature.aside]
    return _verdict(log, _strongest(log, candidates, echo), framework, asides)
