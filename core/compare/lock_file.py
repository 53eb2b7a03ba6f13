"""`classes.lock`: the stored format. docs/checkpoints.md describes it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..roster import Roster
from ..workspace.files import Files, describe_os_error
from ..workspace.location import Location, Refusal, display_path, path_from
from ..workspace.wording import counted

NAME = "classes.lock"
FORMAT = 1
_HEADING = "# The number of each class. `adapt lock` writes this file, and `adapt check` compares with it."
_TEXT = r'"(?:[^"\\]|\\.)*"'
_TARGET = re.compile(
    rf"target ({_TEXT})((?: with {_TEXT})*)(?: part ([1-9]\d?))? has (\d{{1,9}}) (class|classes|unnamed class(?:es)?)"
)
_CLASS = re.compile(rf"(\d{{1,9}}) ({_TEXT}|null)")
_MERGE_MARKERS = ("<<<<<<<", "=======", ">>>>>>>", "|||||||")
_CONFIG_SUFFIXES = (".py", ".yaml", ".yml", ".json", ".toml")
_CURE = "restore it from version control, or delete it and run `adapt lock` for each target"


class Key(NamedTuple):
    """Which set-up an entry is for. Paths start from the lock's folder."""

    target: str
    configs: tuple[str, ...] = ()
    """The config files among the target's arguments, since one script may train several set-ups."""
    part: int = 1
    """Above 1 for a set-up's further class spaces, such as a panoptic model's stuff."""


class Entry(NamedTuple):
    """The classes that a lock records for one key, and the line where they begin."""

    roster: Roster
    location: Location


def _from(folder: str, path: str) -> str:
    parent, name = os.path.split(os.path.abspath(path))
    return path_from(os.path.realpath(folder), os.path.join(os.path.realpath(parent), name))


def key_of(lock_folder: str, target: str, args: Sequence[str], run_folder: str) -> Key:
    """The key of a target that is trained in `run_folder` with these arguments."""
    paths = (os.path.join(run_folder, word.rpartition("=")[2]) for word in args if word.endswith(_CONFIG_SUFFIXES))
    return Key(_from(lock_folder, target), tuple(_from(lock_folder, path) for path in paths if os.path.isfile(path)))


def entries_for(entries: Mapping[Key, Entry], key: Key) -> dict[int, Entry]:
    """By part. An entry also serves if it is the target's only one, and just one of the two names a config."""
    known = {other.configs for other in entries if other.target == key.target}
    configs = next(iter(known)) if len(known) == 1 and (not key.configs or known == {()}) else key.configs
    return {other.part: entry for other, entry in entries.items() if other[:2] == (key.target, configs)}


class _Reader:
    """The lines of a lock that say something, with their numbers."""

    def __init__(self, path: str) -> None:
        self._path, self._number = display_path(path), 1
        lines = [line.strip() for line in Files().text(path).text.lstrip("\ufeff").split("\n")]
        for self._number, line in enumerate(lines, 1):
            if line.startswith(_MERGE_MARKERS):
                raise Refusal(f"a merge conflict is left in this file\nsettle it, or else {_CURE}", self.location)
        self._lines = iter([(at, line) for at, line in enumerate(lines, 1) if line and not line.startswith("#")])

    @property
    def location(self) -> Location:
        return Location(self._path, self._number)

    def next(self) -> str:
        """Empty at the end."""
        self._number, line = next(self._lines, (self._number, ""))
        return line

    def damaged(self, problem: str) -> Refusal:
        return Refusal(f"this lock is damaged: {problem}\n{_CURE}", self.location)

    def text(self, written: str) -> str:
        try:
            return json.loads(written) or ""
        except ValueError:
            raise self.damaged("a name here is not properly quoted") from None

    def names(self, count: int) -> Iterator[str]:
        for number in range(count):
            match = _CLASS.fullmatch(self.next())
            if not match or int(match[1]) != number:
                raise self.damaged(f"the line for class {number} should come here")
            yield self.text(match[2])

    def entry(self, line: str) -> tuple[Key, Entry]:
        match, location = _TARGET.fullmatch(line), self.location
        if not match:
            raise self.damaged("a target, or `end`, should come here" if line else "it ends too early")
        key = Key(self.text(match[1]), tuple(map(self.text, re.findall(_TEXT, match[2]))), int(match[3] or 1))
        if match[5].startswith("unnamed"):
            return key, Entry(Roster({}, int(match[4]), ("stores the number of its classes, but no names",)), location)
        return key, Entry(Roster.of(self.names(int(match[4]))), location)


def read_lock(path: str) -> dict[Key, Entry]:
    """The entries of a lock. Raises Refusal unless all of it is understood."""
    reader = _Reader(path)
    version = re.fullmatch(r"format ([1-9]\d{0,8})", reader.next())
    if not version:
        raise reader.damaged("it does not begin with a line such as `format 1`")
    if int(version[1]) > FORMAT:
        message = f"this lock has format {version[1]}, and this adapt reads up to {FORMAT}\nupgrade classadapt"
        raise Refusal(message, reader.location)
    entries: dict[Key, Entry] = {}
    while (line := reader.next()) != "end":
        key, entry = reader.entry(line)
        if entries.setdefault(key, entry) is not entry:
            raise Refusal(f"this lock is damaged: it has {key.target} twice\n{_CURE}", entry.location)
    if reader.next():
        raise reader.damaged("there is more after `end`")
    return entries


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _lines(key: Key, roster: Roster) -> Iterator[str]:
    names = roster.in_order()
    count = counted(len(names), "class") if names else counted(roster.count or 0, "unnamed class")
    configs = "".join(f" with {_quoted(config)}" for config in key.configs)
    yield ""
    yield f"target {_quoted(key.target)}{configs}{f' part {key.part}' * (key.part > 1)} has {count.replace(',', '')}"
    yield from (f"{number} {_quoted(name) if name else 'null'}" for number, name in enumerate(names))


def write_lock(path: str, rosters: Mapping[Key, Roster]) -> None:
    """Replace the file in one step. Raises Refusal."""
    body = [line for key in sorted(rosters) for line in _lines(key, rosters[key])]
    scratch = f"{os.path.realpath(path)}.{os.getpid()}.new"
    try:
        with open(scratch, "w", encoding="utf-8", newline="\n") as file:
            file.write("\n".join([_HEADING, f"format {FORMAT}", *body, "", "end", ""]))
        os.replace(scratch, os.path.realpath(path))
    except OSError as error:
        raise Refusal(f"cannot write {display_path(path)}: {describe_os_error(error)}") from None
