"""What the text around a lookup says about it."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from .source import NodeSpan

_LOOPS = (ast.For, ast.ListComp, ast.DictComp, ast.SetComp, ast.GeneratorExp)


def _enclosing(span: NodeSpan) -> list[ast.AST]:
    """The nodes that hold a span, from the inside out."""
    pending: list[list[ast.AST]] = [[span.source.tree]]
    line = getattr(span.node, "lineno", 0)
    while pending:
        path = pending.pop()
        if path[0] is span.node:
            return path[1:]
        children = ast.iter_child_nodes(path[0])
        pending += [[one, *path] for one in children if line <= (getattr(one, "end_lineno", None) or line)]
    return []


def allows_for_a_miss(span: NodeSpan) -> bool:
    """Whether a lookup has a default, as with `get`, or stands in a `try` that expects it to fail."""
    if isinstance(span.node, ast.Call) and getattr(span.node.func, "attr", "") == "get":
        return True
    caught = (handler.type for node in _enclosing(span) if isinstance(node, ast.Try) for handler in node.handlers)
    return any(kind and word in ast.unparse(kind) for kind in caught for word in ("KeyError", "IndexError"))


def written_container(span: NodeSpan) -> str | None:
    """The text of what is being indexed."""
    return ast.unparse(span.node.value) if isinstance(span.node, ast.Subscript) else None


def _last_index(node: ast.AST) -> str | None:
    index = node.slice if isinstance(node, ast.Subscript) else None
    last = index.elts[-1] if isinstance(index, ast.Tuple) and index.elts else index
    return last.id if isinstance(last, ast.Name) else None


def walked_in_step(span: NodeSpan) -> Iterator[str]:
    """The variables whose items a loop takes at the same place as this subscript, as `NAMES[i]` beside `scores[i]`."""
    index = _last_index(span.node)
    loop = next((node for node in _enclosing(span) if isinstance(node, _LOOPS)), None) if index else None
    for node in ast.walk(loop) if loop else ():
        if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name) and _last_index(node) == index:
            yield node.value.id
        elif isinstance(node, ast.For | ast.comprehension) and isinstance(node.target, ast.Tuple):
            given, counter = node.iter, next(map(ast.unparse, node.target.elts), None)
            if isinstance(given, ast.Call) and ast.unparse(given.func) == "enumerate" and counter == index:
                yield from map(ast.unparse, given.args if len(given.args) + len(given.keywords) == 1 else [])
