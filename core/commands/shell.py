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
_QUOTED_OR_COMMENT = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)(#)""")
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?\s*['"]?(\w+)['"]?""")
_PREFIXES = frozenset({"env", "export", "time", "nohup", "sudo", "exec", "then", "do", "srun", "set"})


class Command(NamedTuple):
    """One simple command, with its variables expanded, and the folder that it runs in."""

    words: tuple[str, ...]
    folder: str
    outputs: tuple[str, ...] = ()
    """The files that its output is sent to."""


def _without_comment(line: str) -> str:
    """A `#` begins a comment only at the start of a word, and outside quotes."""
    found = next((match for match in _QUOTED_OR_COMMENT.finditer(line) if match.group(1)), None)
    return line[: found.start()] if found else line


def _lines(text: str) -> Iterator[str]:
    """The lines that hold commands: joined where they are continued, and without the text of here-documents."""
    lines = iter(re.sub(r"\\[ \t]*\r?\n", " ", text).splitlines())
    for line in map(_without_comment, lines):
        if document := _HERE_DOCUMENT.search(line):
            next((later for later in lines if later.strip() == document.group(1)), None)
        yield _HERE_DOCUMENT.sub("", line)


def _tokens(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|<>")
    lexer.whitespace_split, lexer.commenters = True, ""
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


def _simple_commands(line: str) -> Iterator[list[str]]:
    """The tokens between `;`, `&&`, `|` and the like. Redirections stay in."""
    tokens: list[str] = []
    remaining = iter(_tokens(line))
    for token in remaining:
        if token.strip(";&|<>"):
            tokens.append(token)
        elif ">" in token or "<" in token:
            tokens += [token, next(remaining, ";")]
        else:
            yield tokens
            tokens = []
    yield tokens


def _words_and_outputs(
    tokens: list[str], variables: dict[str, str], arguments: Sequence[str]
) -> tuple[list[str], list[str]]:
    words: list[str] = []
    outputs: list[str] = []
    remaining = iter(tokens)
    for token in remaining:
        if token.strip(";&|<>"):
            words += _expanded(token, variables, arguments)
            continue
        if words[-1:] in (["1"], ["2"]):  # the number of the stream
            words.pop()
        file = next(remaining, "")
        if ">" in token:
            outputs.append(file)
    return words, outputs


def _drop_prefixes(words: list[str], variables: dict[str, str]) -> None:
    """Take `sudo`, `NAME=value` and the like off the front, and keep the assignments."""
    while words and ((assignment := _ASSIGNMENT.fullmatch(words[0])) or words[0] in _PREFIXES):
        if assignment:
            variables[assignment[1]] = assignment[2]
        words.pop(0)


def commands_in(text: str, folder: str, files: Files, arguments: Sequence[str] = ()) -> Iterator[Command]:
    """The commands of a shell text. Conditions are passed over, so every one counts. `arguments` are a script's."""
    variables = {str(number): word for number, word in enumerate(arguments, 1)}
    for line in _lines(text):
        for tokens in _simple_commands(line):
            words, outputs = _words_and_outputs(tokens, variables, arguments)
            _drop_prefixes(words, variables)
            if words[:1] == ["cd"] and words[1:]:
                folder = os.path.normpath(files.path(os.path.expanduser(words[1]), folder))
            elif words:
                yield Command(tuple(words), folder, tuple(outputs))
