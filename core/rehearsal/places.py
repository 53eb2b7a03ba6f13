"""The observer's lines and samples, as the places that a report points at."""

from __future__ import annotations

from contextlib import suppress

from ..census import Place, Tally
from ..workspace.files import Files
from ..workspace.location import Location, Refusal, display_path
from ..workspace.source import Span, TextSpan
from .events import Line, Occurrences


def span_of(line: Line | None, files: Files) -> Span | None:
    """The code on a line of the program."""
    with suppress(Refusal, IndexError):
        if line:
            source = files.text(line.path)
            start, end = source.line_bounds(source.starts[line.number - 1])
            return TextSpan(source, end - len(source.text[start:end].lstrip()), end)
    return None


def plain_location(line: Line) -> Location:
    return Location(display_path(line.path), line.number)


def locate(line: Line | None, files: Files) -> tuple[Location, ...]:
    """A line with its code, if that can be read."""
    span = span_of(line, files)
    return (span.locate(),) if span else (plain_location(line),) if line else ()


def tally_of(found: Occurrences, loop: Line | None, noun: str = "sample") -> Tally:
    """A sample without a file of its own goes by its number from 0, and by the line that reads it."""
    path, line = loop or ("the program", None)
    places = [Place(file) if file else Place(path, line, f"{noun} {number}") for number, file in found.examples]
    if len(places) > len(set(places)):  # they share a file, so it takes their numbers to tell them apart
        places = [Place(file or path, None, f"{noun} {number}") for number, file in found.examples]
    return Tally(found.count, max(found.holders, len(places)), places)
