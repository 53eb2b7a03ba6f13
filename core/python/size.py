"""How much Python may be parsed. CPython needs some 500 bytes for each token, so a file's size is no guide."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import islice

MOST_TOKENS = 400_000
TOO_MANY_TOKENS = (
    f"this has more code than the limit of {MOST_TOKENS:,} names, values, signs and lines; "
    "move long tables to a data file, such as JSON"
)

_TEXT = "|".join([*(rf"{q * 3}.*?(?:{q * 3}|\Z)" for q in "'\""), *(rf"{q}[^{q}\r\n]*{q}?" for q in "'\"")])
_TOKEN = re.compile(rf"(?:#[^\r\n]*)?(?:\r\n?|\n|\Z)|((?i:fr?|rf))?(?:{_TEXT})|\d[\w.]*|\w+|\S", re.DOTALL)


def _weight(token: re.Match[str]) -> int:
    """An f-string may hold code, and before Python 3.12 its parsing takes the square of its number of fields."""
    return len(token[0]) + token[0].count("{") ** 2 // 100 if token[1] else 1


@lru_cache(maxsize=1)  # every adapter asks
def is_too_long(code: str) -> bool:
    """Whether code has more than about MOST_TOKENS."""
    if len(code) <= MOST_TOKENS // 10:
        return False
    for escape in ("\\\\", "\\'", '\\"'):
        code = code.replace(escape, "_")
    return sum(map(_weight, islice(_TOKEN.finditer(code), MOST_TOKENS + 1))) > MOST_TOKENS
