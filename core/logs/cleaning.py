"""Undoing what terminals, launchers, notebooks and web pages do to a log."""

from __future__ import annotations

import html
import re
import string

_DIGITS = string.digits.encode()
_NOT_LETTERS = bytes(set(range(256)) - set(string.ascii_letters.encode()))
_COLOUR_BYTES = re.compile(rb"\x1b\[[\d;]*m")
_COLOUR = re.compile(r"(?:\x1b|\\u001b|\\x1b|\\033|\^\[|[\ufffd\u241b\u2190])\[[\d;?]*[A-Za-z]|\[\d\d?(?:;\d+)*m")
_ENTITY = re.compile(r"&(?:amp;)*(?:[a-z]{2,6}|#\d{1,6}|#x[\da-fA-F]{1,5});")
_TAG = re.compile(r"</?(?:span|code|pre|b|em|strong|font)\b[^<>]{0,200}>")
_QUOTING = re.compile(r"^(?: {0,3}>(?!=) ?){1,20}", re.MULTILINE)
_RANK = re.compile(r"\[(?:rank|default)\d+\]: ?")
_ESCAPED_LINES = re.compile(r'\\n(?: +File|",|Traceback|[A-Z]\w+Error)')
_ESCAPE = re.compile(r"""\\([_*\[\]<>=&`#()"'|\n])""")
_WRAP_WIDTHS = range(40, 201)
_USUAL_WIDTHS = (80, 100, 120)


def letters(raw: bytes) -> bytes:
    """A message's letters in lower case: what is left of it however it was wrapped or quoted."""
    raw = _COLOUR_BYTES.sub(b"", raw)
    if b"&" in raw:
        for entity in (b"amp;", b"&gt;", b"&lt;", b"&quot;", b"&#x"):
            raw = raw.replace(entity, b"")
    return raw.translate(None, _NOT_LETTERS).lower()


def distinct_lines(raw: bytes) -> bytes:
    """Each line once, without its digits. The lines of a long run are nearly all alike, so little is left to search."""
    return b"".join(dict.fromkeys(raw.translate(None, _DIGITS).splitlines()))


def _unwrapped(text: str) -> str:
    """A console breaks lines at its width, even inside a word. Lines that are merely alike in length are kept."""
    lines = text.split("\n")
    width = max(map(len, lines))
    if width not in _WRAP_WIDTHS:
        return text
    full = [line for line in lines if len(line) == width]
    kinds = len({letters(line.encode())[:8] for line in full})
    if kinds < (1 if len(full) == 1 and width in _USUAL_WIDTHS else max(2, len(full) // 20)) or full[0][0] in "+|│╭":
        return text
    return "".join(line if len(line) == width else line + "\n" for line in lines)


def cleaned(raw: bytes) -> str:
    """A piece of a log as plain text: without colours, markup, rank prefixes, escapes and a console's line breaks."""
    text = raw.decode("utf-8", "replace").replace("\r\n", "\n").replace("\r", "\n")
    text = _TAG.sub("", re.sub(r"<br ?/?>", "\n", text))
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0].replace("amp;", "", entity[0][:-1].count("amp;"))), text)
    text = _RANK.sub("", _unwrapped(_QUOTING.sub("", _COLOUR.sub("", text))))
    if _ESCAPED_LINES.search(text):  # a notebook's JSON, or the repr of a worker's error
        text = re.sub(r"(?<!\\)\\n", "\n", text)
    text = re.sub(r"\\+", "/", _ESCAPE.sub(r"\1", text))
    return text.translate({0x2018: "'", 0x2019: "'", 0x201C: '"', 0x201D: '"', 0xA0: " ", 0xFEFF: None})
