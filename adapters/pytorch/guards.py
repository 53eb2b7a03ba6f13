"""Tests by which a loop passes over samples, such as `if name not in CLASSES: continue`."""

from __future__ import annotations

import ast
from functools import lru_cache

from ...core.python.source import NodeSpan


@lru_cache(maxsize=16)
def _guards(tree: ast.AST) -> dict[ast.AST, bool]:
    found: dict[ast.AST, bool] = {}
    for loop in (node for node in ast.walk(tree) if isinstance(node, ast.For)):
        for step in loop.body:
            if not isinstance(step, ast.If) or step.orelse or not isinstance(step.test, ast.Compare):
                continue
            *before, last = step.body
            if isinstance(last, ast.Continue) and all(map(_is_message, before)):
                found[step.test] = False
            elif step is loop.body[-1] and isinstance(step.test.ops[0], ast.In):
                found[step.test] = True
    return found


def _is_message(step: ast.stmt) -> bool:
    is_call = isinstance(step, ast.Expr) and isinstance(step.value, ast.Call)
    return is_call and not any(getattr(node, "attr", "") in ("append", "extend", "add") for node in ast.walk(step))


def guarded_variable(test: NodeSpan) -> tuple[str, bool] | None:
    """The variable that such a test looks at, and the outcome for the samples that are kept."""
    node = test.node
    if not isinstance(node, ast.Compare) or len(node.ops) > 1 or not isinstance(node.left, ast.Name):
        return None
    outcome = _guards(test.source.tree).get(node)
    return None if outcome is None else (node.left.id, outcome)
