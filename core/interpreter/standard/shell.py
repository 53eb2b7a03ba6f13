"""What a program or a notebook asks of the shell. Commands are noted, and never run."""

from __future__ import annotations

import ast
import os
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from ...commands.changed_files import changed_files
from ...commands.shell import commands_in
from ...python.source import NodeSpan, PythonSource
from ...values import Const, Entry, Map, Symbol, Unknown, UnknownValueError, Value, items_of, plain
from ...workspace.file_changes import FileChange
from ...workspace.location import Refusal
from ...workspace.source import Span
from ..machine.objects import Call, Instance, Model, Raised, Sink, allowing
from .documents import dumped_document

_VARIABLE = re.compile(r"\{([^{}]+)\}|\$(\w[\w.]*\w|\w)")
_DOWNLOAD = "{download}"


class Written(NamedTuple):
    """A file's text, and the `%%writefile` cell that is all of it, if one is."""

    text: str
    cell: int | None


class ShellCommand(NamedTuple):
    """A command that a script or notebook hands to the shell, with the files that the program has changed before."""

    text: str
    folder: str
    span: Span
    written: Mapping[str, Written]
    changes: tuple[FileChange, ...] = ()


class _CellBodies(dict[str, Value]):
    """The text of each `%%writefile` cell, by the path that it writes."""


def written_files(call: Call) -> dict[str, Written]:
    """What the program has written so far, as far as that is known."""
    machine, found = call.machine, dict[str, Written]()
    for path, pieces in machine.written.items():
        with suppress(UnknownValueError):
            if document := dumped_document(call, path):
                import yaml

                found[path] = Written(yaml.dump(plain(document), sort_keys=False), None)
            else:
                cell = machine.state(_CellBodies).get(path)
                origin = cell.origin if cell and pieces.items == [cell] else None
                number = origin.locate().cell if isinstance(origin, Span) else None
                found[path] = Written("".join(map(str, plain(pieces))), number)
    return found


def _expanded(call: Call, text: str) -> str:
    """`{expression}` and `$name`. One that is unknown stays, so that `--map` can say what it stands for."""

    def value_of(match: re.Match[str]) -> str:
        with suppress(UnknownValueError, Raised, Refusal):
            source = PythonSource("<shell>", f"({match.group(1) or match.group(2)})".encode(errors="replace"))
            if isinstance(statement := source.tree.body[0], ast.Expr):
                return str(plain(call.machine.evaluate(NodeSpan(source, statement.value), call.frame.scope)))
        return match.group()

    return _VARIABLE.sub(value_of, text)


def _note(call: Call, text: str, folder: str | None = None) -> Value:
    machine, context = call.machine, call.machine.files.context
    folder = folder or machine.folder
    machine.commands.append(ShellCommand(text, folder, call.span, written_files(call), tuple(context.changes.values())))
    if not machine.trainings:
        for command in commands_in(text, folder, machine.files):
            for pattern, extent in changed_files(command):
                context.note_change(FileChange(pattern, extent, call.span.locate()))
    return Symbol("subprocess.result()", call.span)


def _line_magic(call: Call) -> Value:
    machine, name, rest = call.machine, call.plain(0), str(call.plain(1, "line", ""))
    name, _, rest = (name, "", rest) if rest else str(name).partition(" ")  # the older magic("cd x")
    rest = _expanded(call, rest)
    if name == "cd":
        folder = re.sub(r"^-q\s+", "", rest).strip("'\"").replace("\\ ", " ")
        machine.folder = os.path.normpath(machine.path(os.path.expanduser(folder or "~")))
        machine.roots.append(machine.folder)
    elif name == "env" and "=" in rest and isinstance(variables := machine.library("os.environ"), Map):
        key, _, value = rest.partition("=")
        machine.heap.put(variables, key.strip(), Entry(Const(value.strip(), call.span)))
    elif name == "run":
        return _note(call, f"python {rest}")
    return Symbol("IPython.result()", call.span)


def _cell_magic(call: Call) -> Value:
    machine, line, body = call.machine, _expanded(call, call.plain(1)).strip(), call.required(2)
    if call.plain(0) in ("writefile", "file"):
        name = re.sub(r"^(-a|--append)\s+", "", line)
        path = os.path.normpath(machine.path(name.strip("'\"")))
        before = machine.written.get(path) if name != line else Sink([])
        machine.written[path] = Sink([*(before.items if before else ()), body])
        machine.state(_CellBodies)[path] = body
        if not machine.trainings:
            machine.files.context.note_change(FileChange(path, "file", call.span.locate(), is_followed=True))
        if before is None or before.lost:
            machine.written[path].lost = Unknown("the notebook adds to this file", call.span)
    return Symbol("IPython.result()", call.span)


def _subprocess(call: Call) -> Value:
    command = call.required(0, "args")
    given = plain(
        command, lambda unknown: "python" if getattr(unknown, "name", "") == "sys.executable" else "{unknown}"
    )
    words = items_of(given)
    folder = call.plain(None, "cwd")
    call.allow("shell check stdin stdout stderr capture_output text universal_newlines encoding errors timeout bufsize")
    call.allow("env executable input close_fds start_new_session")
    text = str(given) if words is None else shlex.join(map(str, words))
    return _note(call, text, folder and os.path.normpath(call.machine.path(str(folder))))


def _download(call: Call) -> Value:
    """Roboflow's server names the folder, so a placeholder stands for it, which `--map` can replace."""
    members = Map({"location": Entry(call.optional(1, "location") or Const(_DOWNLOAD, call.span))})
    members.rest = Symbol("roboflow.Dataset()", call.span)
    return Instance(None, members, call.span)


MODELS: dict[str, Model] = {
    "builtins.get_ipython().system": lambda call: _note(call, _expanded(call, str(call.plain(0)))),
    "builtins.get_ipython().run_line_magic": _line_magic,
    "builtins.get_ipython().magic": _line_magic,
    "builtins.get_ipython().run_cell_magic": _cell_magic,
    "os.system": _subprocess,
    **{f"subprocess.{name}": _subprocess for name in ("run", "call", "check_call", "check_output", "Popen")},
    "roboflow.*.download": allowing("model_format location overwrite", _download, 0),
}
