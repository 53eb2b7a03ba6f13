"""The calls by which a program makes, copies or edits files. What is on disk now is then not what training reads."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import cast

from ...python.source import NodeSpan
from ...python.syntax import method_called, receiver_of
from ...values import Const, Entry, Symbol, Unknown, Value
from ...workspace.file_changes import Extent, FileChange
from .objects import Bound, Call, Frame

_COPIES = ("copy", "copy2", "copyfile", "move")
_FUNCTIONS: dict[str, tuple[int, str, Extent]] = {
    **{f"shutil.{name}": (1, "dst", "file") for name in _COPIES},
    **{f"os.{name}": (1, "dst", "file") for name in ("rename", "replace", "symlink", "link")},
    **dict.fromkeys(("os.remove", "os.unlink"), (0, "path", "removal")),
    "shutil.copytree": (1, "dst", "tree"),
    "shutil.rmtree": (0, "path", "removal"),
    "shutil.unpack_archive": (1, "extract_dir", "archive"),
    "cv2.imwrite": (0, "filename", "file"),
    "numpy.savetxt": (0, "fname", "file"),
    "fileinput.input": (0, "files", "file"),
    "urllib.request.urlretrieve": (1, "filename", "file"),
    **dict.fromkeys(("imageio.imwrite", "imageio.imsave", "skimage.io.imsave"), (0, "uri", "file")),
}
_METHODS: dict[str, tuple[int, str, Extent]] = {
    **dict.fromkeys(("to_csv", "to_json"), (0, "path_or_buf", "file")),
    "save": (0, "fp", "picture"),
    "write": (0, "file_or_filename", "xml"),
    "extractall": (0, "path", "archive"),
}
_ON_A_PATH: dict[str, Extent] = {"write_text": "file", "write_bytes": "file", "unlink": "removal", "symlink_to": "file"}
_OPENERS = ("builtins.open", "io.open", "codecs.open")
_JOINERS = ("join", "Path", "str", "joinpath", "with_suffix", "with_name", "replace", "abspath", "resolve")
_MAX_DEPTH = 8


def _last_part(node: ast.AST) -> tuple[ast.AST | None, str]:
    """The expression that a path ends in, and what is known to come before that."""
    match node:
        case ast.JoinedStr(values=[*_, last]) | ast.FormattedValue(value=last) | ast.BinOp(op=ast.Add(), right=last):
            return last, ""
        case ast.BinOp(op=ast.Div(), right=last):
            return last, "/"
        case ast.BinOp(op=ast.Mod(), left=template) | ast.Call(func=ast.Attribute(attr="format", value=template)):
            return template, ""
        case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name), args=[*others, last]) if name in _JOINERS:
            return last, "/" if others and name == "join" else ""
        case _:
            return None, ""


def _ending(frame: Frame, node: ast.AST | None, depth: int = 0) -> str:
    """The text that a path certainly ends in, such as "/log.txt" or ".png"."""
    if isinstance(node, ast.Constant):
        return re.split(r"[{}]|%\S*?[sd]", str(node.value))[-1]
    if node is None or depth > _MAX_DEPTH:
        return ""
    if isinstance(node, ast.Name):
        entry = next((scope.scope.entries[node.id] for scope in frame.chain() if node.id in scope.scope.entries), None)
        if entry and isinstance(entry.value, Const):
            return str(entry.value.value)
        return _ending(frame, entry.site.node, depth + 1) if entry and isinstance(entry.site, NodeSpan) else ""
    last, before = _last_part(node)
    ending = _ending(frame, last, depth + 1)
    is_whole_name = isinstance(last, ast.Constant) and last.value == ending
    return before + ending if is_whole_name else ending


def _known_path(frame: Frame, node: ast.AST | None) -> str | None:
    """A path that is put together from literals and known variables, with `*` for each file of a listed folder."""
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.Name(id=name):
            value = frame.lookup(name)
            if isinstance(value, Const) and isinstance(value.value, str | PurePath):
                return str(value.value)
            is_unknown = isinstance(value, Unknown) and isinstance(value.origin, NodeSpan)
            return _listed(frame, cast("NodeSpan", value.origin).node) if value and is_unknown else None
        case ast.BinOp(op=ast.Div(), left=left, right=right):
            return _joined(frame, [left, right])
        case ast.Call(func=ast.Attribute(attr="join" | "Path") | ast.Name(id="join" | "Path" | "str"), args=parts):
            return _joined(frame, parts)
        case _:
            return None


def _joined(frame: Frame, nodes: Sequence[ast.AST]) -> str | None:
    parts = [part for node in nodes if (part := _known_path(frame, node)) is not None]
    return os.path.join(*parts) if parts and len(parts) == len(nodes) else None


def _listed(frame: Frame, node: ast.AST) -> str | None:
    """The pattern of the paths that an expression lists."""
    match node:
        case ast.Call(func=ast.Name(id="sorted" | "list" | "tqdm"), args=[inner, *_]):
            return _listed(frame, inner)
        case ast.Call(func=ast.Attribute(attr="listdir") | ast.Name(id="listdir")):
            return "*"
        case ast.Call(func=ast.Name(id="glob") | ast.Attribute(attr="glob", value=ast.Name(id="glob")), args=[only]):
            return _known_path(frame, only) if isinstance(only, ast.Constant | ast.Call) else None
        case ast.Call(func=ast.Attribute(attr="glob" | "rglob" | "iterdir", value=folder), args=pattern):
            is_listed_itself = isinstance(folder, ast.Name) and not isinstance(frame.lookup(folder.id), Const)
            return None if is_listed_itself else _joined(frame, [folder, *(pattern or [ast.Constant("*")])])
        case _:
            return None


def _note(call: Call, entry: Entry | None, extent: Extent, is_followed: bool = False) -> None:
    machine, value = call.machine, entry.value if entry else Const(".")
    if entry is None and extent != "archive":
        return
    if isinstance(value, Const) and isinstance(value.value, str | PurePath):
        # A model may stand for each file of a folder by a name with a mark of private use in it.
        pattern = re.sub("\ue000\\d+\ue001", "*", os.path.normpath(machine.path(str(value.value))))
    elif isinstance(value, Unknown):
        written = entry.site.node if entry and isinstance(entry.site, NodeSpan) else None
        listed = _known_path(call.frame, written) or "*"
        pattern = (
            "*" + _ending(call.frame, written) if listed.startswith("*") else os.path.normpath(machine.path(listed))
        )
    else:
        return
    machine.files.context.note_change(FileChange(pattern, extent, call.span.locate(), is_followed))


def _writes(mode: Entry | None) -> bool:
    return mode is not None and bool(re.search("[wax+]", str(getattr(mode.value, "value", ""))))


def _note_method(callee: Value, call: Call, name: str) -> None:
    path = callee.receiver if isinstance(callee, Bound) else callee
    if not isinstance(path, Const | Unknown):
        return
    if name in _ON_A_PATH or (name == "open" and _writes(call.entry(0, "mode"))):
        _note(call, Entry(path, receiver_of(call.span)), _ON_A_PATH.get(name, "file"), isinstance(path, Const))
    elif name in _METHODS and isinstance(callee, Unknown):
        position, parameter, extent = _METHODS[name]
        if extent != "xml" or "xml." in getattr(callee, "name", ""):  # any open file has a `write` too
            _note(call, call.entry(position, parameter), extent)


def note_changed_files(callee: Value, call: Call) -> None:
    """Note the files that a call changes, unless training has begun."""
    if call.machine.trainings:
        return
    name = callee.name if isinstance(callee, Symbol) else ""
    if name in _OPENERS:
        if _writes(call.entry(1, "mode")):
            _note(call, call.entry(0, "file"), "file", is_followed=True)
    elif name in _FUNCTIONS:
        position, parameter, extent = _FUNCTIONS[name]
        _note(call, call.entry(position, parameter), extent)
    elif (not name or "()" in name) and (method := method_called(call.span)):
        _note_method(callee, call, method)
