"""Turns a planned project into the new content of each file."""

from __future__ import annotations

import difflib
import io
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from typing import BinaryIO

from ..changes import Rewrite
from ..check.examine import Project
from ..workspace.files import MEGABYTE, open_regular
from ..workspace.location import Refusal, display_path

MAX_DIFFS = 20
_BINARY_PROBE = 1024
_LONGEST_LINE = 500  # of a longer one, such as a whole JSON file, a diff shows nothing


@dataclass(frozen=True)
class Write:
    """The change to one file.
    `produce` reads the old content and writes the new; False means that the file needs no change.
    """

    path: str
    produce: Callable[[BinaryIO, BinaryIO], bool]
    deletes: bool = False


def _edit(path: str, expected: bytes, content: bytes) -> Write:
    def produce(old: BinaryIO, new: BinaryIO) -> bool:
        if old.read() != expected:
            raise ValueError("it was edited while the repair was being planned")
        new.write(content)
        return content != expected

    return Write(path, produce)


def _chain(path: str, rewrites: Sequence[Rewrite]) -> Write:
    def produce(old: BinaryIO, new: BinaryIO) -> bool:
        current = old
        with ExitStack() as stack:
            for rewrite in rewrites:
                result = stack.enter_context(tempfile.TemporaryFile())
                current.seek(0)
                current = result if rewrite.convert(current, result) else current
            if current is not old:
                current.seek(0)
                shutil.copyfileobj(current, new)
        return current is not old

    return Write(path, rewrites[0].convert if len(rewrites) == 1 else produce)


def file_keys(paths: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each real path with its hash. A million of those fit where a million paths would not."""
    real_folder = cache(os.path.realpath)
    for path in paths:
        folder, name = os.path.split(path)
        real = os.path.realpath(path) if os.path.islink(path) else os.path.join(real_folder(folder), name)
        yield hash(os.path.normcase(real)), real


def writes_of(project: Project, chains: bool = True) -> Iterator[Write]:
    """A project's planned changes: one for each file, however many splits or links lead to it.

    With `chains`, each rewrite starts from the outcome of those before it. Without, only the first applies to a file.
    """
    files, rewrites = project.files, project.rewrites
    yield from (_edit(path, files.originals[path], content) for path, content in files.edits.items())
    yield from (Write(path, lambda old, new: True, deletes=True) for path in project.deletions if os.path.isfile(path))
    later: dict[int, list[int]] = {}
    for number, rewrite in enumerate(rewrites[1:] if chains else (), 1):
        for key in {key for key, _ in file_keys(rewrite.paths())}:
            later.setdefault(key, []).append(number)
    seen: set[int] = set()
    for number, rewrite in enumerate(rewrites):
        for key, path in file_keys(rewrite.paths()):
            if key not in seen:
                seen.add(key)
                yield _chain(path, [rewrite, *(rewrites[other] for other in later.get(key, ()) if other > number)])


def preview(writes: Iterable[Write]) -> Iterator[str]:
    """Unified diffs for the first text files, and a line for each of the others."""
    changed = 0
    for write in writes:
        name = display_path(write.path)
        if write.deletes:
            yield f"Would delete the stale cache {name}\n"
            continue
        try:
            with open_regular(write.path) as old, tempfile.TemporaryFile() as new:
                if not write.produce(old, new):
                    continue
                changed += 1
                if changed <= MAX_DIFFS:
                    yield from _diff(name, old, new)
        except (OSError, ValueError) as error:
            raise Refusal(f"cannot rewrite {name}: {error}") from None
    if changed > MAX_DIFFS:
        yield f"... and {changed - MAX_DIFFS:,} more files\n"


def _diff(name: str, old: BinaryIO, new: BinaryIO) -> Iterator[str]:
    sizes = [file.seek(0, io.SEEK_END) for file in (old, new)]
    old.seek(0)
    new.seek(0)
    if max(sizes) > 10 * MEGABYTE or b"\0" in old.read(_BINARY_PROBE):
        yield f"Would rewrite {name}\n"
        return
    old.seek(0)
    before, after = ([line.decode("utf-8", "replace") for line in file] for file in (old, new))
    lines = list(difflib.unified_diff(before, after, f"a/{name}", f"b/{name}"))
    if any(len(line) > _LONGEST_LINE for line in lines):
        yield f"Would rewrite {name}\n"
        return
    yield from (line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
