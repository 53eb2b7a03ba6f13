"""The ways in which a program writes down which class has which number."""

from __future__ import annotations

import ast
import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ....core.interpreter.modelling import Class
from ....core.python.source import NodeSpan, PythonSource
from ....core.values import Const, Map, Origin, Seq, Symbol, Value, traced

Names = dict[int, str]
_ARRAYS = ("numpy.array()", "numpy.asarray()")
_FOR_A_NUMBER = re.compile(r"^(class|cls|id|idx)_|(_(class|cls|id|idx|index))+$", re.IGNORECASE)


class NameList(NamedTuple):
    """Numbered texts, as they were at one moment. A list of records has a column for each field."""

    variable: str | None
    columns: list[Names]
    origin: Origin


def _number(key: object) -> int | None:
    """JSON writes its keys as text."""
    if isinstance(key, str) and re.fullmatch(r"[0-9]{1,9}", key):
        return int(key)
    return key if type(key) is int else None


def _entries(container: Value) -> dict[Hashable, Value]:
    """Empty unless all of them are known."""
    if isinstance(container, Seq) and container.ordered and not container.lost:
        return dict(enumerate(container.items))
    if isinstance(container, Map) and not container.rest:
        return {key: entry.value for key, entry in container.entries.items()}
    return {}


def _text(value: Value) -> str | None:
    return value.value if isinstance(value, Const) and isinstance(value.value, str) else None


def _numbers_by_name(container: Value) -> Names:
    entries = _entries(container)
    numbers = {key: item.value for key, item in entries.items() if isinstance(item, Const) and type(item.value) is int}
    names = {number: key for key, number in numbers.items() if isinstance(key, str)}
    return names if len(names) == len(entries) else {}


def contents(container: Value) -> Value:
    """The list that an array was made from, or else the value itself."""
    if isinstance(container, Symbol) and container.name in _ARRAYS:
        return next((held for held in container.aliases if isinstance(held, Seq)), container)
    return container


def holds_no_text(container: Value) -> bool:
    """Whether it is known to be a table of something else, such as thresholds, or to be filled later."""
    items = _entries(container).values()
    is_empty = isinstance(container, Map) and not container.entries and not container.rest
    return is_empty or (bool(items) and all(isinstance(item, Const) and _text(item) is None for item in items))


def _members(enum: object) -> Names:
    """Empty unless each has a plain number, or `auto()`, which counts from 1."""
    names: Names = {}
    for line in enum.body if isinstance(enum, ast.ClassDef) else ():
        if isinstance(line, ast.Assign):
            is_next = ast.unparse(line.value) in ("auto()", "enum.auto()")
            if (number := max(names, default=0) + 1 if is_next else _whole_number(line.value)) is None:
                return {}
            names.setdefault(number, ast.unparse(line.targets[0]))
    return names


def name_list(container: Value) -> NameList:
    """Of a list, an array, a dict by number or an Enum. It has no columns if its texts cannot be read."""
    if isinstance(container, Class):
        members = _members(getattr(container.origin, "node", None))
        return NameList(container.name, [members] if members else [], container.origin)
    entries, columns = _entries(contents(container)), dict[Hashable, Names]()
    for key, item in entries.items():
        if (number := _number(key)) is None:
            break
        for field, part in (_entries(item) or {None: item}).items():
            if (text := _text(part)) is not None:
                columns.setdefault(field, {})[number] = text.strip()
    whole = [column for column in columns.values() if len(column) == len(entries)]
    return NameList(container.variable, whole, container.origin)


def any_numbering(container: Value) -> NameList:
    """As `name_list`, but also of a dict from names to numbers."""
    found, inverse = name_list(container), _numbers_by_name(container)
    return found._replace(columns=[inverse]) if inverse and not found.columns else found


def _whole_number(node: ast.AST) -> int | None:
    return node.value if isinstance(node, ast.Constant) and type(node.value) is int else None


def _constants(body: list[ast.stmt]) -> Iterator[tuple[ast.stmt, Names]]:
    """Such as `HELMET_ID = 0`, or an Enum's members."""
    for line in body:
        if isinstance(line, ast.Assign) and isinstance(line.targets[0], ast.Name):
            number = _whole_number(line.value)
            yield from [] if number is None else [(line, {number: _FOR_A_NUMBER.sub("", line.targets[0].id)})]


def _branch(node: ast.If) -> Names:
    """Such as `if index == 0: label = "helmet"`."""
    test = node.test
    is_equality = isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Eq)
    number = _whole_number(test.comparators[0]) if isinstance(test, ast.Compare) and is_equality else None
    if number is None:
        return {}
    parts = (part for line in node.body for part in ast.walk(line))
    texts = [part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)]
    return {number: texts[0]} if len(texts) == 1 else {}


def single_numbers(source: PythonSource) -> Iterator[NameList]:
    """Each place in the text that may give one class a number."""
    for node in ast.walk(source.tree):
        if isinstance(node, ast.Module | ast.ClassDef):
            for line, names in _constants(node.body):
                yield NameList("a constant", [names], NodeSpan(source, line))
        elif isinstance(node, ast.If) and (names := _branch(node)):
            yield NameList("a branch", [names], NodeSpan(source, node.test))


def only_searched(source: PythonSource) -> set[str | ast.AST]:
    """The variables and expressions that are only ever on the right of `in`, so that their order plays no part."""
    comparisons = (node for node in ast.walk(source.tree) if isinstance(node, ast.Compare))
    searched = {node.comparators[0] for node in comparisons if isinstance(node.ops[0], ast.In | ast.NotIn)}
    uses = [node for node in ast.walk(source.tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)]
    return {*searched, *{use.id for use in uses} - {use.id for use in uses if use not in searched}}


def literal_lists(source: PythonSource) -> Iterator[NameList]:
    """The lists and dicts in the text, whether or not a reading came to them. Not one that is sorted at once."""
    variables: dict[ast.AST, str] = {}
    resorted: set[ast.AST] = set()
    for node in ast.walk(source.tree):
        if isinstance(node, ast.Assign):
            variables[node.value] = ast.unparse(node.targets[0])
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("sorted", "set"):
            resorted.update(node.args)
        elif isinstance(node, ast.List | ast.Tuple | ast.Dict) and node not in resorted:
            with suppress(ValueError, TypeError, RecursionError):
                found = any_numbering(traced(ast.literal_eval(node)))
                yield NameList(variables.get(node), found.columns, NodeSpan(source, node))
