"""The lists of class names that a project keeps in its code, its settings or files of their own."""

from __future__ import annotations

import ast
import csv
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ..python.source import NodeSpan, PythonSource
from ..values import Map, UnknownValueError, items_of, pairs_of, plain, walk
from ..workspace.files import Files
from ..workspace.location import Location, Refusal, display_path
from ..workspace.source import Span
from ..yaml.reader import read_mapping
from .listing import entries_in

_VARIABLE = re.compile(
    r"(\w+_)?(classes|class_?(names?|list|labels|dict|map(ping)?)|cls_names|categories|label_?(names?|list|map)|labels"
    r"|colou?r_encoding|(class|cls|label|name)s?(_to_|2)(idx|id|index|label)|(idx|id|index)(_to_|2)(class|label|name))",
    re.IGNORECASE,
)
_FILE = re.compile(r"\w*(class(es|_?names|_?list|_?dict)?|label_?(names|list|map)|labels)\.(txt|csv)|.*\.names", re.I)


_MAY_LIST = re.compile(rb"(?i)(class|label|categor|name)\w* *= *(\w+\.\w+\()?[(\[{]")
_NO_CLASS_NAMES = re.compile(r"train(ing)?|val(id(ation)?)?|(\w+ )?loss|.*\.(jpe?g|png)\b.*", re.IGNORECASE)
_MAX_FOLDERS, _MAX_SIZE = 200, 100_000


class KeptList(NamedTuple):
    """A list of class names, what the project calls it, and its place."""

    title: str
    names: tuple[str, ...]
    place: Location


def _names_in(data: object) -> tuple[str, ...] | None:
    """From a list, a dict in either direction, or a list of pairs that start with a name."""
    pairs = pairs_of(data) or {}
    listed = items_of(data) or (list(pairs.values()) if all(type(key) is int for key in pairs) else None) or list(pairs)
    firsts = [(items_of(item) or [item])[0] for item in listed]
    names = tuple(name for name in firsts if isinstance(name, str))
    is_list = len(set(names)) == len(listed) > 1 and sum(bool(_NO_CLASS_NAMES.fullmatch(name)) for name in names) < 2
    return names if is_list else None


def _lists_to_pick_from(source: PythonSource) -> Iterator[ast.stmt]:
    """The body of each class that is told its classes when it is built."""
    for body in (node.body for node in source.statements() if isinstance(node, ast.ClassDef)):
        methods = (member for member in body if isinstance(member, ast.FunctionDef) and member.name == "__init__")
        if any(_VARIABLE.fullmatch(part.arg) and "num" not in part.arg for one in methods for part in one.args.args):
            yield from body


def lists_in_code(source: PythonSource) -> Iterator[KeptList]:
    """Each literal that is assigned to a name such as `CLASSES`, at any depth."""
    left_out = set(_lists_to_pick_from(source))
    for node in source.statements():
        if isinstance(node, ast.Assign | ast.AnnAssign) and node not in left_out and (value := node.value):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            title = getattr(target, "id", None) or getattr(target, "attr", "")
            literal = value.args[0] if isinstance(value, ast.Call) and len(value.args) == 1 else value
            with suppress(ValueError, TypeError, RecursionError):
                if _VARIABLE.fullmatch(title) and (names := _names_in(ast.literal_eval(literal))):
                    yield KeptList(title, names, NodeSpan(source, target).locate())


def _lists_in_settings(settings: Map) -> Iterator[KeptList]:
    for address, value in walk(settings):
        with suppress(UnknownValueError):
            title = str(address[-1]) if address else ""
            is_named = title == "names" or _VARIABLE.fullmatch(title)
            if is_named and isinstance(value.origin, Span) and (names := _names_in(plain(value))):
                yield KeptList(title, names, value.origin.locate())


def lists_in_file(files: Files, path: str) -> list[KeptList]:
    """Those in a Python, YAML or JSON file, or the one that a file such as classes.txt is."""
    with suppress(Refusal, OSError, csv.Error):
        if os.path.getsize(path) > _MAX_SIZE:
            return []
        if path.endswith(".py"):
            content = files.read(path)
            return list(lists_in_code(PythonSource(path, content))) if _MAY_LIST.search(content) else []
        if path.lower().endswith((".yaml", ".yml", ".json")):
            return list(_lists_in_settings(read_mapping(files, path)))
        lines = [line.strip() for line in files.text(path).text.splitlines() if line.strip()]
        has_heading = path.lower().endswith(".csv") and lines and re.search("(?i)name|class|label", lines[0])
        if _FILE.fullmatch(os.path.basename(path)) and (names := _names_in(lines[bool(has_heading) :])):
            names = tuple(name.split(",")[0] for name in names)
            return [KeptList(display_path(path), names, Location(display_path(path)))]
    return []


def files_that_may_list(folder: str) -> Iterator[str]:
    """The files such as classes.txt in a folder and the two levels below it, and the scripts of all but the lowest."""
    pending = [(folder, 0)]
    for current, depth in pending:  # grows as folders are found
        with suppress(Refusal):
            for name, is_folder in entries_in(current):
                if is_folder and depth < 2 and len(pending) < _MAX_FOLDERS and not name.startswith("."):
                    pending.append((os.path.join(current, name), depth + 1))
                elif not is_folder and (_FILE.fullmatch(name) or (depth < 2 and name.endswith(".py"))):
                    yield os.path.join(current, name)
