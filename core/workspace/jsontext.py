"""Where the parts of a JSON text lie, so that one can be replaced and the rest left as written."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import chain, pairwise, repeat
from operator import add

_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder(object_hook=lambda fields: None)  # only bounds are wanted, so nothing is kept


def skip_space(text: str, position: int) -> int:
    """The first position from here that is not white space."""
    match = _SPACE.match(text, position)
    return match.end() if match else position


def value_end(text: str, position: int) -> int:
    """Where the value that starts here ends. Raises JSONDecodeError."""
    return _DECODER.raw_decode(text, position)[1]


def _next_item(text: str, position: int) -> int:
    position = skip_space(text, position)
    return skip_space(text, position + 1) if text[position] == "," else position


def elements(text: str, start: int = 0) -> Iterator[tuple[int, int]]:
    """The bounds of each element of the valid array at `start`."""
    position = skip_space(text, skip_space(text, start) + 1)
    while text[position] != "]":
        end = value_end(text, position)
        yield position, end
        position = _next_item(text, end)


def members(text: str, start: int = 0) -> dict[str, tuple[int, int]]:
    """The bounds of each value in the valid object at `start`. Of repeated keys the last wins, as in `json`."""
    found: dict[str, tuple[int, int]] = {}
    position = skip_space(text, skip_space(text, start) + 1)
    while text[position] != "}":
        key, end = _DECODER.raw_decode(text, position)
        position = skip_space(text, skip_space(text, end) + 1)
        end = value_end(text, position)
        found[key] = (position, end)
        position = _next_item(text, end)
    return found


def with_elements(array: str, new: list[str]) -> str:
    """The array with other elements, spaced as the old ones were."""
    old = list(elements(array))
    if not old:
        return "[" + ", ".join(new) + "]"
    opening, closing = array[: old[0][0]], array[old[-1][1] :]
    gaps = [array[first[1] : second[0]] for first, second in pairwise(old)] or ["," + (opening[1:] or " ")]
    separators = chain([""], gaps, repeat(gaps[-1]))
    return opening + "".join(map(add, separators, new)) + closing
