"""Tests by which a loop passes over samples, such as `if name not in CLASSES: continue`."""

from __future__ import annotations

import ast
from functools import lru_cache

from ..python.source import NodeSpan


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


@lru_cache(maxsize=16)
def _quantified(tree: ast.AST) -> set[ast.AST]:
    asserted = {part for node in ast.walk(tree) if isinstance(node, ast.Assert) for part in ast.walk(node)}
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call) and node not in asserted)
    return {part for call in calls if getattr(call.func, "id", "") in ("any", "all") for part in ast.walk(call)}


def chooses_images(test: NodeSpan) -> bool:
    """Whether it is inside `any(...)` or `all(...)`, by which a loader keeps or leaves out an image with its boxes."""
    return test.node in _quantified(test.source.tree)


def _is_only_skip(body: list[ast.stmt]) -> bool:
    return all(isinstance(step, ast.Continue | ast.Pass | ast.Raise) or _is_message(step) for step in body)


def _adds_sample(body: list[ast.stmt]) -> bool:
    calls = (node for step in body for node in ast.walk(step) if isinstance(node, ast.Attribute))
    return any(node.attr == "append" for node in calls)


def _filters_of(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.If):
        keeps = _adds_sample(node.body) and _is_only_skip(node.orelse)
        return [node.test] if keeps or _is_only_skip(node.body) else []
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("any", "all"):
        return [node]
    return node.ifs if isinstance(node, ast.comprehension) else [node.test] if isinstance(node, ast.Assert) else []


@lru_cache(maxsize=16)
def _filtering(tree: ast.AST) -> set[ast.AST]:
    return {part for node in ast.walk(tree) for test in _filters_of(node) for part in ast.walk(test)}


def only_filters(test: NodeSpan) -> bool:
    """Whether all that depends on a test is whether a sample is kept."""
    return test.node in _filtering(test.source.tree)
