"""Whether a data loader's mapper leaves the labels alone."""

from __future__ import annotations

from ...core.interpreter.machine.objects import Class, Function, Instance
from ...core.interpreter.program import Program
from ...core.values import Const, Symbol, Value

_LABEL_WORDS = frozenset({"category_id", "gt_classes", "sem_seg"})


def keeps_labels(program: Program, mapper: Value | None) -> bool:
    """A mapper may call any of the user's code, so none of that may name a label."""
    if mapper is None or (isinstance(mapper, Const) and mapper.value is None):
        return True
    if isinstance(mapper, Symbol) and mapper.name.startswith("detectron2."):
        return True
    scopes = [program.scope, *(module.members for module in program.machine.importer.modules.values())]
    values = [mapper, *(entry.value for scope in scopes for entry in scope.entries.values())]
    classes = [own for own in (*values, getattr(mapper, "cls", None)) if isinstance(own, Class)]
    is_own = isinstance(mapper, Function | Instance) or (
        isinstance(mapper, Symbol) and any(mapper.name == f"{cls.name}()" for cls in classes)
    )
    values += [entry.value for cls in classes for entry in cls.members.entries.values()]
    return is_own and not any(isinstance(own, Function) and own.words() & _LABEL_WORDS for own in values)
