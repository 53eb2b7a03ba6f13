"""Lists of class names: text with one on each line, or a YAML, JSON or Python file that holds one."""

from __future__ import annotations

import ast
import re
from contextlib import suppress

from ..values import items_of, pairs_of
from ..workspace.files import Files
from ..workspace.location import Location, Refusal, display_path
from ..yaml.plain import parse_data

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


def _in_python(text: str) -> list[object] | None:
    """The one list of texts at the top of a module, or the one that is named for classes."""
    found: dict[str, list[object]] = {}
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        for node in ast.parse(text).body:
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                with suppress(ValueError, TypeError):
                    names = _in_order(ast.literal_eval(node.value))
                    if names and all(isinstance(name, str) for name in names):
                        found[ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)] = names
    lists = [names for variable, names in found.items() if re.search("clas|label|categor|names", variable.lower())]
    lists = lists or list(found.values())
    return lists[0] if lists and lists.count(lists[0]) == len(lists) else None


def read_names(path: str) -> tuple[str, ...]:
    """The class names in a file. Raises Refusal."""
    text, suffix = Files().text(path).text.lstrip("\ufeff"), path.rpartition(".")[2].lower()
    if suffix in ("yaml", "yml", "json"):
        names = _in_order(parse_data(text, "json" if suffix == "json" else "yaml", path))
    elif suffix == "py":
        names = _in_python(text)
    else:
        names = [line.strip() for line in text.splitlines() if line.strip()]
    if not names or any(isinstance(name, dict | list) for name in names):
        raise Refusal("no single list of class names was found in this file", Location(display_path(path)))
    return tuple(map(str, names))
