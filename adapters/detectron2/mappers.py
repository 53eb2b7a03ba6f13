"""Whether a data loader's mapper leaves the labels alone."""

from __future__ import annotations

from typing import NamedTuple

from ...core.interpreter.modelling import (
    Class,
    Function,
    Instance,
    strings_in,
)
from ...core.interpreter.program import Program
from ...core.values import Const, Map, Symbol, Unknown, Value, child, descend

LABEL_WORDS = frozenset({"category_id", "gt_classes", "sem_seg"})


class Mapped(NamedTuple):
    """What a mapper of the user's does to the labels of boxes or, with `of_masks`, to masks: it adds `shift`."""

    shift: int
    of_masks: bool = False
    reads_grey: bool = False
    void: Value | None = None
    """The mask value of which it makes no target."""


def _user_code(program: Program, mapper: Value) -> tuple[list[Class], list[Function]]:
    """The classes and functions that a mapper could call."""
    scopes = [program.scope, *(module.members for module in program.machine.modules.values())]
    values = [mapper, *(entry.value for scope in scopes for entry in scope.entries.values())]
    classes = [value for value in (*values, getattr(mapper, "cls", None)) if isinstance(value, Class)]
    values += [entry.value for cls in classes for entry in cls.members.entries.values()]
    beside = (value.closure.scope.entries.values() for value in values if isinstance(value, Function))
    values += [entry.value for entries in list(beside)[:1] for entry in entries]  # a config's own functions
    return classes, [value for value in values if isinstance(value, Function)]


def keeps_labels(program: Program, mapper: Value | None) -> bool:
    """Whether a mapper certainly leaves the labels alone. It may call any of the user's code, so none may name one."""
    if mapper is None or (isinstance(mapper, Const) and mapper.value is None):
        return True
    name = mapper.name if isinstance(mapper, Symbol) else ""
    if name.startswith("detectron2."):
        return True
    classes, functions = _user_code(program, mapper)
    is_users = isinstance(mapper, Function | Instance | Class) or any(name == f"{cls.name}()" for cls in classes)
    own_first = [*(mapper.cls.methods().values() if isinstance(mapper, Instance) and mapper.cls else ()), *functions]
    is_silent = LABEL_WORDS.isdisjoint(strings_in(mapper))
    return is_users and is_silent and all(LABEL_WORDS.isdisjoint(function.words()) for function in own_first)


def lazy_mapper_doubt(program: Program, tree: Map) -> Unknown | None:
    """Why the training loader of a LazyConfig may change the labels, if it may."""
    loader = descend(tree, ("dataloader", "train"))
    mapper = child(loader, "mapper")
    mapper = None if isinstance(mapper, Map) and "_target_" not in mapper.entries else mapper
    target = child(mapper, "_target_") if isinstance(mapper, Map) else mapper
    if isinstance(target, Const) and isinstance(target.value, str):
        target = Symbol(target.value) if target.origin else None  # without an origin, it is from the table of the zoo
    if not isinstance(loader, Map) or "mapper" not in loader.entries or keeps_labels(program, target):
        return None
    return Unknown("your own mapper may change them", mapper and mapper.origin)
