"""One pass over a log, which keeps the first sighting of each known message and the text around it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from .cleaning import cleaned, distinct_lines, letters
from .common import COMMON_SIGNATURES
from .diagnosis import Rank
from .signatures import Sighting, Signature
from .signs import LoggedFramework
from .tracebacks import last_traceback
from .windows import LogWindow, Read, windows

_BEFORE, _AFTER = 20_000, 2_000
_HEAD, _TAIL = 300_000, 60_000
_LOST = " \n\t`'\"_*│"
_GAP = f"[{re.escape(_LOST)}]{{0,200}}"
_HOLE = re.compile(r"\{(\w+)(\.\.\.)?\}")
_START = re.compile(r"[\w.]{1,60}\.(?:cu|cuh|c|h):\d+|\b[\w.]{0,60}(?:Error|Exception):|WARNING")
_END = re.compile(r"\n|(?<=failed\.)|(?<=\.) (?=[A-Z\[]|\S*/)|Traceback|terminate called|CUDA kernel errors|File \"")

# An environment is often named after one framework and used for another.
_ENVIRONMENT = re.compile(r"envs/[^/\s]{1,80}/")


@dataclass
class Log:
    """What is kept of a log. Its size does not grow with the log's."""

    sightings: dict[Signature, Sighting] = field(default_factory=dict[Signature, Sighting])
    in_frames: set[str] = field(default_factory=set[str])
    """The frameworks whose code shows in a traceback."""
    mentioned: set[str] = field(default_factory=set[str])
    head: str = ""
    tail: str = ""

    def note_frameworks(self, text: str, frameworks: Sequence[LoggedFramework]) -> None:
        text = _ENVIRONMENT.sub("", text)
        for name, signs, *_ in frameworks:
            if signs.frames and re.search(signs.frames, text):
                self.in_frames.add(name)
            if signs.mentions and re.search(signs.mentions, text):
                self.mentioned.add(name)

    def keep_if_first(self, seen: Sighting) -> None:
        earlier = self.sightings.setdefault(seen.signature, seen)
        if seen.position < earlier.position:
            self.sightings[seen.signature] = seen


class _Fragment:
    def __init__(self, signature: Signature, text: str) -> None:
        self.signature, self._text = signature, text
        pieces = (letters(piece.encode()) for piece in _HOLE.split(text)[::3])
        self._needles = sorted(pieces, key=len, reverse=True)

    def may_be_in(self, skeleton: bytes) -> bool:
        return all(needle in skeleton for needle in self._needles)

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        parts: list[str] = []
        for token in re.finditer(f"{_HOLE.pattern}|.", self._text):
            if token[1]:
                parts.append(f"(?P<{token[1]}>" + (r".{0,200}?)" if token[2] else r"-?\d{1,20}(?:\.0)?)"))
            elif token[0] not in _LOST:
                parts.append(re.escape(token[0]))
        return re.compile(_GAP.join(parts), re.IGNORECASE | re.DOTALL)


def _quote(text: str, start: int, end: int) -> str:
    """The message's line; where newlines were lost, the part that belongs to the message."""
    lead = text[max(start - 400, 0) : start].rpartition("\n")[2]
    if starts := list(_START.finditer(lead)):
        lead = lead[starts[-1].start() :]
    elif len(lead) > 100:
        lead = "... " + lead[-60:].partition(" ")[2]
    if len(lead) > 170:  # a kernel's C++ signature
        lead = f"{lead[:60].rpartition(' ')[0]} ... {lead[-50:].partition(' ')[2]}"
    rest = text[end : end + 120]
    stop = _END.search(rest)
    return " ".join((lead + text[start:end] + rest[: stop.start() if stop else None]).split())


def _sighting(fragment: _Fragment, text: str, window: LogWindow) -> Sighting | None:
    signature = fragment.signature
    if signature.within and not re.search(signature.within, text.replace("\n", "")):
        return None
    for match in fragment.pattern.finditer(text):
        start, end = match.span()
        if not window.is_last and end > len(text) - _AFTER:
            break  # the next window has it, with what follows
        before = text[max(start - _BEFORE, 0) : start]
        if signature.within and not re.search(signature.within, last_traceback(before)[-1200:].replace("\n", "")):
            continue
        # By its end, so that a known assertion comes before the catch-all that encloses it.
        position = window.number, end if signature.rank is Rank.KERNEL else start
        message, quote = " ".join(match[0].split()), _quote(text, start, end)
        seen = Sighting(signature, position, message, quote, match.groupdict(), before, text[end : end + _AFTER])
        if signature.only_if is None or signature.only_if(seen):
            return seen
    return None


def _may_have_any(window: LogWindow, fragments: list[_Fragment]) -> bool:
    """A quick look that spares cleaning most windows of a long log. The first and the last are always read."""
    if window.number == 0 or window.is_last:
        return True
    skeleton = letters(distinct_lines(window.raw))
    return any(fragment.may_be_in(skeleton) for fragment in fragments)


def _fragments(frameworks: Sequence[LoggedFramework]) -> list[_Fragment]:
    signatures = chain(*(framework.signs.signatures for framework in frameworks), COMMON_SIGNATURES)
    return [_Fragment(signature, text) for signature in signatures for text in signature.fragments]


def scan(read: Read, frameworks: Sequence[LoggedFramework]) -> Log:
    """Read a log to its end, looking for the messages and signs of these frameworks."""
    log, wanted = Log(), _fragments(frameworks)
    for window in windows(read):
        if not _may_have_any(window, wanted):
            continue
        text = cleaned(window.raw)
        skeleton = letters(text.encode())
        log.note_frameworks(text, frameworks)
        log.head, log.tail = log.head or text[:_HEAD], text[-_TAIL:]
        for fragment in wanted:
            if fragment.may_be_in(skeleton) and (seen := _sighting(fragment, text, window)):
                log.keep_if_first(seen)
        wanted = [fragment for fragment in wanted if fragment.signature not in log.sightings]
    return log
