"""Shell lines and magics, turned into the calls that IPython makes of them."""

from __future__ import annotations

import re

from ..workspace.source import Splice

_MAGIC = re.compile(r"^[ \t]*(\w+[ \t]*=[ \t]*)?((?:!(?!=)|%[A-Za-z%]|\?)(?:.*\\[ \t]*\r?\n)*[^\r\n]*)", re.MULTILINE)
_BARE = re.compile(r"^()((?:pip|cd|ls|pwd|conda|mkdir)\b(?![ \t]*[=(.\[,])[^\r\n]*)", re.MULTILINE)
_CONTINUATION = re.compile(r"\\[ \t]*\r?\n")


def system_call(command: str) -> str:
    """The Python code that IPython runs for a `!command` line."""
    return f"get_ipython().system({command!r})"


def _call(line: str) -> str:
    if line.startswith("!"):
        return system_call(line.lstrip("!"))
    name, _, rest = line.lstrip("%").replace("\t", " ").partition(" ")
    return f"get_ipython().run_line_magic({name!r}, {rest.strip()!r})"


def as_calls(code: str) -> list[Splice]:
    """Each keeps its number of lines."""
    return [
        Splice(*match.span(2), _call(_CONTINUATION.sub(" ", match.group(2))) + "\n" * match.group(2).count("\n"))
        for pattern in (_MAGIC, _BARE)
        for match in pattern.finditer(code)
    ]
