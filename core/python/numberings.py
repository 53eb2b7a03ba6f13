"""The places in a program's text that pair numbers with names, whether or not they run."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ..values import Origin, Value, traced
from .source import NodeSpan, PythonSource


class NamedNumber(NamedTuple):
    """One number, the name that goes with it, and where that is written."""

    span: NodeSpan
    number: int
    name: str


def _whole_number(node: ast.AST) -> int | None:
    return node.value if isinstance(node, ast.Constant) and type(node.value) is int else None


def is_class(origin: Origin) -> bool:
    """Whether it is a `class` statement."""
    return isinstance(origin, NodeSpan) and isinstance(origin.node, ast.ClassDef)


def enum_members(origin: Origin) -> dict[int, str]:
    """The names in a class, by number. Empty unless each has a plain number, or `auto()`, which counts from 1."""
    names: dict[int, str] = {}
    definition = origin.node if isinstance(origin, NodeSpan) else None
    for line in definition.body if isinstance(definition, ast.ClassDef) else ():
        if isinstance(line, ast.Assign):
            is_next = ast.unparse(line.value) in ("auto()", "enum.auto()")
            if (number := max(names, default=0) + 1 if is_next else _whole_number(line.value)) is None:
                return {}
            names.setdefault(number, ast.unparse(line.targets[0]))
    return names


def constants(source: PythonSource) -> Iterator[NamedNumber]:
    """Lines of a module or a class such as `HELMET_ID = 0`."""
    bodies = (node.body for node in ast.walk(source.tree) if isinstance(node, ast.Module | ast.ClassDef))
    for line in (line for body in bodies for line in body if isinstance(line, ast.Assign)):
        if isinstance(line.targets[0], ast.Name) and (number := _whole_number(line.value)) is not None:
            yield NamedNumber(NodeSpan(source, line), number, line.targets[0].id)


def branches(source: PythonSource) -> Iterator[NamedNumber]:
    """Tests such as `if index == 0: label = "helmet"`."""
    for node in ast.walk(source.tree):
        if isinstance(node, ast.If) and isinstance(node.test, ast.Compare) and isinstance(node.test.ops[0], ast.Eq):
            parts = (part for line in node.body for part in ast.walk(line))
            texts = [part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)]
            if (number := _whole_number(node.test.comparators[0])) is not None and len(texts) == 1:
                yield NamedNumber(NodeSpan(source, node.test), number, texts[0])


def only_searched(source: PythonSource) -> set[Hashable]:
    """The variables, and keys of spans, that are only ever on the right of `in`, so that their order plays no part."""
    comparisons = (node for node in ast.walk(source.tree) if isinstance(node, ast.Compare))
    searched = {node.comparators[0] for node in comparisons if isinstance(node.ops[0], ast.In | ast.NotIn)}
    uses = [node for node in ast.walk(source.tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)]
    return {*searched, *{use.id for use in uses} - {use.id for use in uses if use not in searched}}


def literal_containers(source: PythonSource) -> Iterator[tuple[NodeSpan, str | None, Value]]:
    """Each list, tuple and dict that is written out, with its variable. Not one that is sorted at once."""
    variables: dict[ast.AST, str] = {}
    resorted: set[ast.AST] = set()
    for node in ast.walk(source.tree):
        if isinstance(node, ast.Assign):
            variables[node.value] = ast.unparse(node.targets[0])
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("sorted", "set"):
            resorted.update(node.args)
        elif isinstance(node, ast.List | ast.Tuple | ast.Dict) and node not in resorted:
            with suppress(ValueError, TypeError, RecursionError):
                yield NodeSpan(source, node), variables.get(node), traced(ast.literal_eval(node))
