"""Small pieces of English that messages share."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Iterable

_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text with control characters escaped, so that a name from the user's files cannot drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], text)


def as_typed(*words: str) -> str:
    """Words of a command, quoted so that they can be pasted into this system's shell."""
    return " ".join(map(_quoted_word, words))


def _quoted_word(word: str) -> str:
    """The Command Prompt knows only double quotes. What either shell would expand in those gets PowerShell's."""
    if sys.platform != "win32":
        return shlex.quote(word)
    if re.fullmatch(r"[\w+=:./\\-]+", word):
        return word
    if re.search(r'["\u201c-\u201e$`%!]|\\$', word):
        return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"
    return f'"{word}"'


def counted(count: int, noun: str) -> str:
    """A number with its noun.

    >>> counted(1, "class"), counted(1200, "box")
    ('1 class', '1,200 boxes')
    """
    if count == 1:
        return f"1 {noun}"
    if noun.endswith("ry"):
        return f"{count:,} {noun[:-1]}ies"
    return f"{count:,} {noun}{'es' if noun.endswith(('s', 'x')) else 's'}"


def listed(items: Iterable[object], most: int = 6) -> str:
    """The distinct items as a phrase, cut short after `most`.

    >>> listed("abc"), listed(range(9), most=2)
    ('a, b and c', '0, 1 and 7 more')
    """
    words = list(dict.fromkeys(map(str, items)))
    if len(words) > most + 1:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]])) or "none"


def quoted(items: Iterable[object], most: int = 6) -> str:
    """The items as a phrase, each written as Python would."""
    return listed(map(repr, items), most)
