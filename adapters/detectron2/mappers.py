"""Whether a data loader's mapper leaves the labels alone."""

from __future__ import annotations

from ...core.interpreter.modelling import Class, Function, Instance
from ...core.interpreter.program import Program
from ...core.values import Const, Symbol, Value

_LABEL_WORDS = frozenset({"category_id", "gt_classes", "sem_seg"})


def _user_code(program: Program, mapper: Value) -> tuple[list[Class], list[Function]]:
    """The classes and functions that a mapper could call."""
    scopes = [program.scope, *(module.members for module in program.machine.modules.values())]
    values = [mapper, *(entry.value for scope in scopes for entry in scope.entries.values())]
    classes = [value for value in (*values, getattr(mapper, "cls", None)) if isinstance(value, Class)]
    values += [entry.value for cls in classes for entry in cls.members.entries.values()]
    return classes, [value for value in values if isinstance(value, Function)]


def keeps_labels(program: Program, mapper: Value | None) -> bool:
    """Whether a mapper certainly leaves the labels alone. It may call any of the user's code, so none may name one."""
    if mapper is None or (isinstance(mapper, Const) and mapper.value is None):
        return True
    name = mapper.name if isinstance(mapper, Symbol) else ""
    if name.startswith("detectron2."):
        return True
    classes, functions = _user_code(program, mapper)
    is_users = isinstance(mapper, Function | Instance) or any(name == f"{cls.name}()" for cls in classes)
    return is_users and not any(function.words() & _LABEL_WORDS for function in functions)
