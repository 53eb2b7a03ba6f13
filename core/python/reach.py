"""The names that running a program may come to use. It goes by spelling alone, and so needs no interpreting."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence

from .source import PythonSource

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_CALLED_UNSEEN = ("__", "forward", "run", "on_")  # by Python itself, or by a library
_COMMANDS = ("main", "command", "automain")  # decorators after which a library calls the function


def _is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "__name__" in ast.unparse(node.test)


def _is_command(node: ast.stmt) -> bool:
    decorators = (getattr(decorator, "func", decorator) for decorator in getattr(node, "decorator_list", ()))
    return any(getattr(decorator, "attr", None) in _COMMANDS for decorator in decorators)


class _Reach:
    """A search from the statements that run, through the definitions that they name."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.pending: list[ast.AST] = []
        self._waiting: dict[str, list[ast.AST]] = defaultdict(list)

    def define(self, name: str, node: ast.AST) -> None:
        (self.pending if name in self.names else self._waiting[name]).append(node)

    def add_module(self, source: PythonSource, is_program: bool) -> None:
        for node in source.statements():
            for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
                if alias.asname:
                    self.define(alias.asname, ast.Name(alias.name))
        for node in source.tree.body:
            if isinstance(node, _DEFINITIONS) and not (is_program and _is_command(node)):
                self.define(node.name, node)
            elif is_program or not _is_main_guard(node):
                self.pending.append(node)

    def _inside_class(self, node: ast.ClassDef) -> Iterator[ast.AST]:
        yield from node.bases
        for member in node.body:
            if isinstance(member, _DEFINITIONS) and not member.name.startswith(_CALLED_UNSEEN):
                self.names.add(f"def {member.name}")
                self.define(member.name, member)
            else:
                yield member

    def visit(self, node: ast.AST) -> None:
        if isinstance(node, ast.ClassDef):
            self.pending += self._inside_class(node)
            return
        for part in ast.walk(node):
            name = part.id if isinstance(part, ast.Name) else part.attr if isinstance(part, ast.Attribute) else None
            if name and name not in self.names:
                self.names.add(name)
                self.pending += self._waiting.pop(name, ())


def names_reached(program: PythonSource, modules: Sequence[PythonSource]) -> set[str]:
    """The variables and attributes in all code that may run. Each method of a class in use is there as "def NAME"."""
    reach = _Reach()
    for source in (program, *modules):
        reach.add_module(source, source is program)
    while reach.pending:
        reach.visit(reach.pending.pop())
    return reach.names


def does_something(source: PythonSource) -> bool:
    """Whether a file calls anything for its effect when it is run, unlike a module of definitions and constants."""
    others = (node for node in source.tree.body if not isinstance(node, (*_DEFINITIONS, ast.Import, ast.ImportFrom)))
    calls = (part for node in others for part in ast.walk(node) if isinstance(part, ast.Call))
    return any(calls) or any(map(_is_command, source.tree.body))
