"""The files that a shell command changes, as far as its words tell."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from itertools import product

from ..workspace.file_changes import Extent
from .shell import Command

_UNKNOWN_PART = re.compile(r"\$\{?\w+\}?|\{[^{}]*\}")
_EDITORS = ("sed", "perl", "dos2unix", "mogrify", "rename")
_FILE: tuple[Extent] = ("file",)
_REMOVAL: tuple[Extent] = ("removal",)
_FOLDER_OPTIONS = {"unzip": ("-d",), "tar": ("-C", "--directory"), "7z": (), "unrar": ()}


def _operands(words: Sequence[str]) -> list[str]:
    return [word for word in words[1:] if not word.startswith("-")]


def _value_of(words: Sequence[str], options: Sequence[str]) -> str | None:
    return next((words[at + 1] for at, word in enumerate(words[:-1]) if word in options), None)


def _copied(words: Sequence[str], folder: str) -> Iterator[tuple[str, Extent]]:
    *sources, target = _operands(words) or [""]
    if not os.path.isdir(os.path.join(folder, target)):
        yield target, "file"
        yield target, "tree"
        return
    for source in sources:
        copy = os.path.join(target, os.path.basename(source))
        yield copy, "file"
        yield copy, "tree"


def _unpacks(words: Sequence[str]) -> bool:
    return words[0] != "tar" or any(re.fullmatch(r"-?[a-z]*x[a-z]*|--extract", word) for word in words[1:3])


def _targets(words: Sequence[str], folder: str) -> Iterator[tuple[str, Extent]]:
    program = os.path.basename(words[0])
    if program in ("cp", "mv", "rsync", "ln", "scp"):
        yield from _copied(words, folder)
    elif program == "rm":
        yield from product(_operands(words), _REMOVAL)
    elif program == "tee" or (program in _EDITORS and _edits_in_place(program, words)):
        yield from product(_operands(words), _FILE)
    elif program in _FOLDER_OPTIONS and _unpacks([program, *words[1:]]):
        yield _value_of(words, _FOLDER_OPTIONS[program]) or ".", "archive"
    elif program in ("wget", "curl", "gdown") and (path := _value_of(words, ("-O", "-o", "--output"))):
        yield path, "file"
    elif program in ("find", "xargs") and {"-delete", "rm", "mv", "cp", *_EDITORS}.intersection(words):
        yield (words[1] if program == "find" else "."), "archive"


def _edits_in_place(program: str, words: Sequence[str]) -> bool:
    return program not in ("sed", "perl") or any(re.match(r"-[a-zE]*i|--in-place", word) for word in words)


def changed_files(command: Command) -> Iterator[tuple[str, Extent]]:
    """Each change as a pattern of full paths, with how far it goes."""
    outputs: list[tuple[str, Extent]] = [(path, "file") for path in command.outputs]
    for path, extent in (*outputs, *_targets(command.words, command.folder)):
        pattern = _UNKNOWN_PART.sub("*", path)
        is_anywhere = bool(_UNKNOWN_PART.match(path))
        yield (pattern if is_anywhere else os.path.normpath(os.path.join(command.folder, pattern))), extent
