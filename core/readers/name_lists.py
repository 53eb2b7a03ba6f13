"""Lists of class names: text with one on each line, or a YAML, JSON or Python file that holds one."""

from __future__ import annotations

import ast
import os
import re
from contextlib import suppress

from ..census import Colour
from ..python.source import parse
from ..roster import MOST_CLASSES, Roster
from ..values import items_of, pairs_of
from ..workspace.files import Files
from ..workspace.location import Location, Refusal, display_path
from ..yaml.plain import parse_data

_KEYS = ("names", "classes", "class_names", "labels", "categories", "id2label")
_NUMBER = re.compile(r"-?\d{1,9}")
_LABEL_MAP_LINE = re.compile(r"^([^:#\n][^:\n]*): ?(\d{1,3}), ?(\d{1,3}), ?(\d{1,3}) ?:[^:\n]*:", re.MULTILINE)
PIXEL_HEADING = re.compile(r"\s*Pixel Value\s*[,;\t]\s*Class\b", re.IGNORECASE)
"""The first line of Roboflow's _classes.csv."""
NUMBERED_LINE = re.compile(r"(\d{1,9})([\s:,;]+)(\S.*)")
LABEL_MAP, NOTES = "labelmap.txt", "notes.json"
USUAL_LISTS = (
    NOTES,
    *"classes.txt data.yaml data.yml dataset.yaml obj.names classes.names class_names.txt _classes.csv".split(),
    LABEL_MAP,
)
"""What labelling tools and exports call their class lists. The earlier ones are trusted more."""

Entries = list[tuple[int, object]]


def _of_items(items: list[object]) -> Entries:
    """Names, or categories, which have their own ids."""
    records = [pairs_of(item) or {"name": item} for item in items]
    names = [record.get("name", record) for record in records]
    ids = [str(record.get("id")) for record in records]
    return list(zip(map(int, ids), names, strict=True) if all(map(_NUMBER.fullmatch, ids)) else enumerate(names))


def _in_order(data: object) -> Entries | None:
    """A list of names or of COCO categories, or a mapping between names and numbers."""
    if pairs := pairs_of(data):
        if all(_NUMBER.fullmatch(str(key)) for key in pairs):
            return [(int(key), pairs[key]) for key in sorted(pairs, key=int)]
        if all(type(number) is int for number in pairs.values()):
            return [(pairs[name], name) for name in sorted(pairs, key=lambda name: pairs[name])]
        return next((_in_order(pairs[key]) for key in _KEYS if key in pairs), None)
    return _of_items(items_of(data) or [])


def is_label_map(text: str) -> bool:
    """Whether a text is CVAT's labelmap.txt, whose lines are a name, a colour, and two more fields."""
    return bool(_LABEL_MAP_LINE.search(text))


def label_colours(path: str) -> dict[Colour, str]:
    """The name of each colour in a label map. Empty for another kind of file, or if two names share a colour."""
    with suppress(Refusal):
        lines = _LABEL_MAP_LINE.findall(Files().text(path).text.lstrip("\ufeff"))
        colours = {tuple(map(int, levels)): str(name).strip() for name, *levels in lines}
        return colours if len(colours) == len(lines) else {}
    return {}


def _in_text(text: str) -> Entries:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if PIXEL_HEADING.match(text):
        return [(int(row[1]), row[3].strip('"')) for row in map(NUMBERED_LINE.fullmatch, lines[1:]) if row]
    if is_label_map(text):
        return list(enumerate(line.partition(":")[0].strip() for line in lines if not line.startswith("#")))
    return list(enumerate(lines[1:] if lines[:1] == ["__ignore__"] else lines))  # labelme gives that line the id -1


def _in_python(text: str) -> Entries | None:
    """The one list of texts at the top of a module, or the one that is named for classes."""
    found: dict[str, Entries] = {}
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        for node in parse(text).body:
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                with suppress(ValueError, TypeError):
                    names = _in_order(ast.literal_eval(node.value))
                    if names and all(isinstance(name, str) for _, name in names):
                        found[ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)] = names
    lists = [names for variable, names in found.items() if re.search("clas|label|categor|names", variable.lower())]
    lists = lists or list(found.values())
    return lists[0] if lists and lists.count(lists[0]) == len(lists) else None


def read_entries(path: str) -> list[tuple[int, str]]:
    """The class names in a file, each with the number that the file gives it, or else its place. Raises Refusal."""
    source = Files().text(path)
    text, suffix = source.text.lstrip("\ufeff"), path.rpartition(".")[2].lower()
    if suffix in ("yaml", "yml", "json"):
        names = _in_order(parse_data(text, "json" if suffix == "json" else "yaml", path))
    elif suffix == "py":
        names = _in_python(text)
    else:
        source.refuse_if_long()
        names = _in_text(text)
    if not names or any(isinstance(name, dict | list) for _, name in names):
        raise Refusal("no single list of class names was found in this file", Location(display_path(path)))
    return [(number, str(name)) for number, name in names]


def read_names(path: str) -> tuple[str, ...]:
    """The class names in a file. Raises Refusal."""
    entries = read_entries(path)
    if os.path.basename(path) in (NOTES, "_classes.csv") and 0 <= min(entries)[0] <= max(entries)[0] < MOST_CLASSES:
        return tuple(Roster(dict(entries), None).in_order())  # their numbers are the labels', and may have gaps
    return tuple(name for _, name in entries)
