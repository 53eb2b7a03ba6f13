"""Whether some code can single out a target's labels. Code that never names that key treats them like its boxes."""

from __future__ import annotations

import re

from ...core.adapter import Request
from ...core.interpreter.program import own_sources

_KEY = r"""["']labels["']"""
READS = re.compile(rf"\[{_KEY}\]|\.(?:get|pop)\({_KEY}|{_KEY} *[:=]|= *{_KEY}|\blabels=|\.labels\b")
WRITES = re.compile(rf"\[{_KEY}\](?:\[[^\n]*\])?(?: *[-+*/%]*=(?!=)|\.\w+_\()|{_KEY} *[:=]|= *{_KEY}|\blabels=")


def has_mention(request: Request, path: str, pattern: re.Pattern[str]) -> bool:
    """Whether a module, or one of the user's that it imports, has the pattern."""
    key = ("mentions", path, pattern)
    if key not in request.files.memo:
        sources = (source for level in own_sources(request, path) for source in level)
        request.files.memo[key] = any(pattern.search(source.code) for source in sources)
    return request.files.memo[key]
