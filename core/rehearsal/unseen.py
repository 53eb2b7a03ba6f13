"""Code that a rehearsal has not seen run, and that may bear on labels: a late loss, a loader still ahead."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from ..python.source import PythonSource
from ..workspace.files import Files
from ..workspace.location import Refusal
from .events import Ended, Ending, Line, Step

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.In)
_BUILDS_A_LOADER = re.compile(r"(data|val|test|valid)_?loaders?$", re.IGNORECASE)
_COUNTER = re.compile(r"(^|_)(epoch|step|iter|iteration|itr|it)(_(idx|index|num|no|count|id))?$", re.IGNORECASE)


def _trees(paths: Iterable[str], files: Files) -> dict[str, ast.Module]:
    trees: dict[str, ast.Module] = {}
    for path in sorted(set(paths)):
        with suppress(Refusal):  # what Python ran, it could parse; but it may have been made by the run
            trees[path] = PythonSource(path, files.read(path)).tree
    return trees


def _names_in(*nodes: ast.AST) -> set[str]:
    """Variables and attributes alike, by their last name."""
    parts = (part for node in nodes for part in ast.walk(node))
    named = (
        part.id if isinstance(part, ast.Name) else part.attr if isinstance(part, ast.Attribute) else ""
        for part in parts
    )
    return set(named) - {"", "self"}


def _lines_of(*nodes: ast.stmt | ast.expr) -> range:
    return range(nodes[0].lineno, (nodes[-1].end_lineno or nodes[-1].lineno) + 1)


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a function or a module, without those of the functions in it."""
    for child in ast.iter_child_nodes(scope):
        if not isinstance(child, _FUNCTIONS):
            yield child
            yield from _own_nodes(child)


def _assignment(node: ast.AST) -> tuple[set[str], set[str]]:
    """The names that a statement gives a value or adds to, and those that it reads for that."""
    if isinstance(node, ast.Assign):
        return _names_in(*node.targets), _names_in(node.value)
    if isinstance(node, ast.AugAssign | ast.AnnAssign) and node.value:
        return _names_in(node.target), _names_in(node.value)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in ("append", "update"):
        return _names_in(node.func.value), _names_in(*node.args, *node.keywords)
    return set(), set()


def _feeding_the_loss(scope: ast.AST, returns_loss: bool) -> set[str]:
    """The names whose values may end up in a backward pass."""
    nodes, names = list(_own_nodes(scope)), set[str]()
    for node in nodes:
        if (isinstance(node, ast.Call) and getattr(node.func, "attr", "").endswith("backward")) or (
            returns_loss and isinstance(node, ast.Return)
        ):
            names |= _names_in(node)
    assignments = [_assignment(node) for node in nodes]
    while more := {name for given, read in assignments if given & names for name in read} - names:
        names |= more
    return names


def _counters(tree: ast.Module) -> set[str]:
    """The names that count steps or epochs."""
    found = {name for name in _names_in(tree) if _COUNTER.search(name)}
    for node in ast.walk(tree):
        if isinstance(node, ast.For) and (counting := _names_in(node.iter) & {"range", "trange", "enumerate", "count"}):
            is_pair = "enumerate" in counting and isinstance(node.target, ast.Tuple)
            found |= _names_in(next(ast.iter_child_nodes(node.target)) if is_pair else node.target)
        elif isinstance(node, ast.AugAssign) and isinstance(node.value, ast.Constant):
            found |= _names_in(node.target)
    return found


def _waits_for_a_counter(test: ast.expr, counters: set[str]) -> bool:
    comparisons = (node for node in ast.walk(test) if isinstance(node, ast.Compare))
    return any(isinstance(node.ops[0], _ORDERINGS) and _names_in(node) & counters for node in comparisons)


def _skipped_change(node: ast.If, ran: set[int], feeding: set[str], returns_loss: bool) -> bool:
    for branch in filter(None, (node.body, node.orelse)):
        if ran.isdisjoint(_lines_of(*branch)):
            parts = [part for statement in branch for part in ast.walk(statement)]
            changes = any(_assignment(part)[0] & feeding for part in parts)
            if changes or (returns_loss and any(isinstance(part, ast.Return) for part in parts)):
                return True
    return False


def _late_in(scope: ast.AST, ran: set[int], counters: set[str], returns_loss: bool) -> Iterator[int]:
    feeding = _feeding_the_loss(scope, returns_loss)
    for node in _own_nodes(scope):
        if isinstance(node, ast.If) and node.lineno in ran and _waits_for_a_counter(node.test, counters):
            if _skipped_change(node, ran, feeding, returns_loss):
                yield node.lineno
        elif _assignment(node)[0] & feeding:
            yield from _late_choices(node, ran, counters)


def late_losses(steps: Sequence[Step], files: Files) -> Iterator[Line]:
    """The conditions on a step's or an epoch's number under which the loss is another than the one that was probed."""
    lines = {line for step in steps for line in step.lines}
    loss_functions = {line for step in steps for line in step.loss_functions}
    for path, tree in _trees((line.path for line in lines), files).items():
        ran, counters = {line.number for line in lines if line.path == path}, _counters(tree)
        for scope in [tree, *(node for node in ast.walk(tree) if isinstance(node, _FUNCTIONS))]:
            starts = [] if isinstance(scope, ast.Module) else [scope, *scope.decorator_list]
            returns_loss = any(Line(path, start.lineno) in loss_functions for start in starts)
            yield from (Line(path, number) for number in _late_in(scope, ran, counters, returns_loss))


def _late_choices(statement: ast.AST, ran: set[int], counters: set[str]) -> Iterator[int]:
    """`a(y) if step > 100 else 0` shows in no trace of lines."""
    for node in (node for node in ast.walk(statement) if isinstance(node, ast.IfExp) and node.lineno in ran):
        if _waits_for_a_counter(node.test, counters) and any(isinstance(part, ast.Call) for part in ast.walk(node)):
            yield node.lineno


def _still_to_run(tree: ast.Module, number: int, has_ended: bool) -> Iterator[ast.Call]:
    """The calls of a running function in the loops around this line, and after them unless it has got there."""
    around = [node for node in ast.walk(tree) if isinstance(node, _FUNCTIONS) and number in _lines_of(node)]
    nodes = list(_own_nodes(around[-1] if around else tree))
    loops = [_lines_of(node) for node in nodes if isinstance(node, ast.For | ast.While) and number in _lines_of(node)]
    outermost = max(loops, key=len, default=range(number, number))
    for node in nodes:
        if isinstance(node, ast.Call) and (node.lineno in outermost or (node.lineno >= number and not has_ended)):
            yield node


def _switched_off(tree: ast.Module, switches: Collection[str]) -> set[int]:
    """The lines that run only with a command-line option that is off."""
    lines: set[int] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.If):
            test = node.test
            needed = test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]
            if any(ast.unparse(part) in switches for part in needed):
                lines.update(_lines_of(*node.body))
    return lines


def _never_set(switches: Iterable[str], trees: Iterable[ast.Module]) -> set[str]:
    attributes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Attribute))
    assigned = {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    return {switch for switch in switches if switch.rpartition(".")[2] not in assigned}


def loaders_ahead(ending: Ending, files: Files) -> Iterator[Line]:
    """The lines that build a DataLoader, have not run, and would in a full run."""
    trees = _trees((line.path for line in (*ending.stack, *ending.building_lines)), files)
    functions = [(path, node) for path in trees for node in ast.walk(trees[path]) if isinstance(node, _FUNCTIONS)]
    running, has_ended = [line for line in ending.stack if line.path in trees], isinstance(ending, Ended)
    calls = [(path, call) for path, number in running for call in _still_to_run(trees[path], number, has_ended)]
    switches = _never_set(ending.switches_off, trees.values())
    skipped = {path: _switched_off(tree, switches) for path, tree in trees.items()}
    followed: set[str] = set()
    for path, call in calls:  # grows as functions are followed
        if call.lineno in skipped[path]:
            continue
        name: str = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
        has_run = any(Line(path, number) in ending.building_lines for number in _lines_of(call))
        if _BUILDS_A_LOADER.search(name) and not has_run:
            yield Line(path, call.lineno)
        elif name not in followed:
            followed.add(name)
            for home, function in functions:
                inner = ast.walk(function) if function.name == name else ()
                calls += [(home, node) for node in inner if isinstance(node, ast.Call)]
