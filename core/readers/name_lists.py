"""Lists of class names: text with one on each line, or a YAML or JSON file that holds one."""

from __future__ import annotations

import re

from ..datafiles import parse_data
from ..files import Files
from ..location import Location, Refusal, shown
from ..values import items_of, pairs_of

_KEYS = ("names", "classes", "class_names", "labels", "categories")


def _in_order(data: object) -> list[object] | None:
    """A list of names or of COCO categories, or a mapping between names and numbers."""
    if pairs := pairs_of(data):
        if all(re.fullmatch(r"-?\d+", str(key)) for key in pairs):
            return [pairs[key] for key in sorted(pairs, key=int)]
        if all(type(number) is int for number in pairs.values()):
            return sorted(pairs, key=lambda name: pairs[name])
        return next((_in_order(pairs[key]) for key in _KEYS if key in pairs), None)
    items = items_of(data)
    return items and [(pairs_of(item) or {}).get("name", item) for item in items]


def read_names(path: str) -> tuple[str, ...]:
    """Raises Refusal."""
    text, suffix = Files().text(path).text.lstrip("\ufeff"), path.rpartition(".")[2].lower()
    if suffix in ("yaml", "yml", "json"):
        names = _in_order(parse_data(text, "json" if suffix == "json" else "yaml", path))
    else:
        names = [line.strip() for line in text.splitlines() if line.strip()]
    if not names or any(isinstance(name, dict | list) for name in names):
        raise Refusal("no list of class names was found in this file", Location(shown(path)))
    return tuple(map(str, names))
