"""Models of Python's built-ins and of the parts of its standard library that configs and scripts use."""

from __future__ import annotations

import math
import os
from typing import TYPE_CHECKING

from ...values import Const, Entry, Map, Outside, Seq, Symbol, Value
from ...workspace.source import Span
from ..machine.objects import Model
from . import arguments, builtins, copying, documents, entry_points, filesystem, reflection, shell

if TYPE_CHECKING:
    from ..machine.interpreter import Interpreter

STANDARD_MODELS: dict[str, Model] = {
    **builtins.MODELS,
    **copying.MODELS,
    **documents.MODELS,
    **filesystem.MODELS,
    **arguments.MODELS,
    **entry_points.MODELS,
    **reflection.MODELS,
    **shell.MODELS,
}
_CONSTANTS = {"os.sep": os.sep, "os.path.sep": os.sep, "math.pi": math.pi, "math.inf": math.inf}


class _Process:
    """What a program can change about its own process. Each is made when it is first used."""

    environ: Map | None = None
    argv: Seq | None = None


def standard_value(machine: Interpreter, name: str, span: Span | None) -> Value | None:
    """The value of a dotted name in the standard library that is no function."""
    if name == "os.environ":
        process = machine.state(_Process)
        process.environ = process.environ or Map(
            {key: Entry(Const(text, Outside(f"${key}"))) for key, text in os.environ.items()}
        )
        return process.environ
    if name == "sys.modules":
        loaded = Map({module.name: Entry(module) for module in (*machine.modules.values(), *machine.programs)})
        loaded.rest = Symbol("sys.modules()", span)
        return loaded
    if name == "sys.argv":
        process = machine.state(_Process)
        process.argv = process.argv or Seq([Const(word, Outside("the command line")) for word in machine.argv])
        return process.argv
    return Const(_CONSTANTS[name], span) if name in _CONSTANTS else None
