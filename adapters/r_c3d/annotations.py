"""The annotation files that a roidb pickle is made from: THUMOS14's, ActivityNet's and Charades'."""

from __future__ import annotations

import csv
import io
import json
import os
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...core.census import Category, Place
from ...core.workspace.files import describe_os_error, open_regular
from ...core.workspace.location import Location, Refusal, display_path
from ...core.workspace.source import Source

CLASS_LIST = "detclasslist.txt"
AMBIGUOUS = "Ambiguous"


class Segment(NamedTuple):
    """Times are in seconds."""

    start: float
    end: float
    label: int
    place: Place


@dataclass
class Annotated:
    """The classes, and each video's segments, as the annotation files have them."""

    categories: list[Category] = field(default_factory=list[Category])
    videos: dict[str, list[Segment]] = field(default_factory=dict[str, list[Segment]])


class Annotations:
    """The annotation files that a pickle was made from."""

    @property
    def where(self) -> str:
        raise NotImplementedError

    def read(self) -> Annotated:
        """Raises Refusal, with file and line, where the preprocessing would stop."""
        raise NotImplementedError


def read_text(path: str) -> Source:
    try:
        with open_regular(path) as file:
            return Source(path, file.read())
    except OSError as error:
        raise Refusal(f"cannot read {display_path(path)}: {describe_os_error(error)}") from None


def class_list(path: str) -> list[tuple[int, str]]:
    """The first word of a line is the number and the last the name. Of a repeated name the last line counts."""
    numbers: dict[str, int] = {}
    for line in read_text(path).lines():
        words = line.text.split()
        try:
            numbers[words[-1]] = int(words[0])
        except (IndexError, ValueError):
            problem = "is blank" if not words else "has a byte order mark" if "\ufeff" in words[0] else "has no number"
            raise Refusal(
                f"this line {problem}, which stops the preprocessing; write NUMBER NAME", line.locate()
            ) from None
    return [(number, name) for name, number in numbers.items()]


@dataclass(frozen=True)
class Thumos(Annotations):
    """THUMOS14's text files, one for each class. `offset` is what the user's parser adds to each number."""

    folder: str
    split: str
    offset: int = 0

    @property
    def where(self) -> str:
        return os.path.join(self.folder, CLASS_LIST)

    @property
    def test_list(self) -> str:
        """The scoring scripts name predictions by this one."""
        return os.path.join(os.path.dirname(self.folder), "annotation_test", CLASS_LIST)

    def read(self) -> Annotated:
        found = Annotated([Category(number + self.offset, name) for number, name in class_list(self.where)])
        for category in found.categories:
            path = os.path.join(self.folder, f"{category.name}_{self.split}.txt")
            for number, line in enumerate(read_text(path).lines(), 1):
                try:
                    video, start, end = line.text.split()[:3]
                    segment = Segment(float(start), float(end), int(category.id or 0), Place(path, number))
                except ValueError:
                    raise Refusal("this line stops the preprocessing; write VIDEO START END", line.locate()) from None
                found.videos.setdefault(video, []).append(segment)
        return found


@dataclass(frozen=True)
class ActivityNet(Annotations):
    """ActivityNet's JSON file."""

    path: str
    subset: str

    @property
    def where(self) -> str:
        return self.path

    def read(self) -> Annotated:
        """The names of all subsets are numbered, from 1 and in sorted order."""
        try:
            videos: dict[str, Any] = json.loads(read_text(self.path).text)["database"]
            names = sorted({note["label"] for video in videos.values() for note in video["annotations"]})
            labels = {name: number for number, name in enumerate(names, 1)}
            found = Annotated([Category(number, str(name)) for name, number in labels.items()])
            for key, video in videos.items():
                notes: list[Any] = video["annotations"] if video["subset"] == self.subset else []
                place = Place(self.path, None, f"video {key}")
                found.videos[key] = [
                    Segment(float(n["segment"][0]), float(n["segment"][1]), labels[n["label"]], place) for n in notes
                ]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            where = Location(display_path(self.path), getattr(error, "lineno", None))
            raise Refusal(f"this is not an ActivityNet annotation file ({error})", where) from None
        return found


@dataclass(frozen=True)
class Charades(Annotations):
    """The CSV file of Charades."""

    path: str

    @property
    def where(self) -> str:
        return self.path

    def read(self) -> Annotated:
        """The action `c012` is label 13. No list names the classes, so all up to the highest count."""
        found, rows = Annotated(), csv.DictReader(io.StringIO(read_text(self.path).text, newline=""))
        try:
            for row in rows:
                actions = [action.split() for action in row["actions"].split(";") if row["actions"]]
                place = Place(self.path, rows.line_num)
                found.videos[row["id"]] = [Segment(float(a[1]), float(a[2]), int(a[0][1:]) + 1, place) for a in actions]
        except (ValueError, LookupError, AttributeError, csv.Error):
            raise Refusal(
                "this row has no actions of the form c012 START END", Location(display_path(self.path), rows.line_num)
            ) from None
        top = max((segment.label for segments in found.videos.values() for segment in segments), default=0)
        found.categories = [Category(label, f"c{label - 1:03}") for label in range(1, min(top, 100_000) + 1)]
        return found
