"""Shell text, as the simple commands that it would run. Nothing is run."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..workspace.files import Files

_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$(?:(\w+|@)|\{(\w+|@)(?::?-([^}]*)|:(\d+))?\})")
_PREFIXES = frozenset({"env", "export", "time", "nohup", "sudo", "exec", "then", "do", "srun", "set"})


class Command(NamedTuple):
    words: tuple[str, ...]
    folder: str
    outputs: tuple[str, ...] = ()
    """The files that its output is sent to."""


def _tokens(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|<>")
    lexer.whitespace_split = True
    lexer.escape = "" if re.search(r"\w\\\w|:\\", line) else lexer.escape  # Windows paths
    try:
        return list(lexer)
    except ValueError:
        return line.split()


def _expanded(word: str, variables: dict[str, str], arguments: Sequence[str]) -> list[str]:
    """A variable that is not set stays as it is written."""
    whole = _VARIABLE.fullmatch(word)
    if whole and "@" in whole.groups()[:2]:
        return list(arguments[int(whole.group(4) or 1) - 1 :])

    def value_of(match: re.Match[str]) -> str:
        return variables.get(
            match.group(1) or match.group(2), match.group() if match.group(3) is None else match.group(3)
        )

    return [_VARIABLE.sub(value_of, word)]


def commands_in(text: str, folder: str, files: Files, arguments: Sequence[str] = ()) -> Iterator[Command]:
    """Conditions are passed over, so every command counts. `arguments` are those of a script."""
    variables = {str(number): word for number, word in enumerate(arguments, 1)}
    for line in re.sub(r"\\[ \t]*\r?\n", " ", text).splitlines():
        words: list[str] = []
        outputs: list[str] = []
        tokens = iter([*_tokens(line), ";"])
        for token in tokens:
            if token.strip(";&|<>"):
                words += _expanded(token, variables, arguments)
                continue
            if ">" in token or "<" in token:
                words = words[:-1] if words[-1:] in (["1"], ["2"]) else words
                outputs += [next(tokens, "")] * (">" in token)
                continue
            while words and ((assignment := _ASSIGNMENT.fullmatch(words[0])) or words[0] in _PREFIXES):
                variables.update([(assignment.group(1), assignment.group(2))] if assignment else [])
                words.pop(0)
            if words[:1] == ["cd"] and words[1:]:
                folder = os.path.normpath(files.path(os.path.expanduser(words[1]), folder))
            elif words:
                yield Command(tuple(words), folder, tuple(outputs))
            words, outputs = [], []
