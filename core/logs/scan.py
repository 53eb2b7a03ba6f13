"""One pass over a log, which keeps the first sighting of each known message and the text around it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property

from .cleaning import cleaned, distinct_lines, letters
from .frameworks import signs_in
from .signatures import SIGNATURES, Rank, Signature
from .tracebacks import last_traceback
from .windows import LogWindow, Read, windows

_BEFORE, _AFTER = 20_000, 2_000
_HEAD, _TAIL = 300_000, 60_000
_LOST = " \n\t`'\"_*│"
_GAP = f"[{re.escape(_LOST)}]{{0,200}}"
_HOLE = re.compile(r"\{(\w+)(\.\.\.)?\}")
_START = re.compile(r"[\w.]{1,60}\.(?:cu|cuh|c|h):\d+|\b[\w.]{0,60}(?:Error|Exception):|WARNING")
_END = re.compile(r"\n|(?<=failed\.)|(?<=\.) (?=[A-Z\[]|\S*/)|Traceback|terminate called|CUDA kernel errors|File \"")


@dataclass(frozen=True)
class Sighting:
    signature: Signature
    position: tuple[int, int]
    message: str
    quote: str
    values: dict[str, str]
    before: str
    after: str

    def number(self, name: str) -> int | None:
        return int(self.values[name].split(".")[0]) if name in self.values else None


@dataclass
class Log:
    """What is kept of a log. Its size does not grow with the log's."""

    sightings: dict[str, Sighting] = field(default_factory=dict[str, Sighting])
    signs: set[int] = field(default_factory=set[int])
    head: str = ""
    tail: str = ""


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
        return Sighting(signature, position, message, quote, match.groupdict(), before, text[end : end + _AFTER])
    return None


def scan(read: Read) -> Log:
    log = Log()
    wanted = [_Fragment(signature, text) for signature in SIGNATURES for text in signature.fragments]
    for window in windows(read):
        if window.number and not window.is_last:
            skeleton = letters(distinct_lines(window.raw))
            if not any(fragment.may_be_in(skeleton) for fragment in wanted):
                continue
        text = cleaned(window.raw)
        skeleton = letters(text.encode())
        log.signs |= signs_in(text)
        log.head, log.tail = log.head or text[:_HEAD], text[-_TAIL:]
        for fragment in wanted:
            if fragment.may_be_in(skeleton) and (new := _sighting(fragment, text, window)):
                old = log.sightings.setdefault(new.signature.name, new)
                if new.position < old.position:
                    log.sightings[new.signature.name] = new
        wanted = [fragment for fragment in wanted if fragment.signature.name not in log.sightings]
    return log
