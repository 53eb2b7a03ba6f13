"""Paths, and reads of small files. Nothing is ever written."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import PurePath

from ...values import Const, Seq, Symbol, Unknown, UnknownValueError, Value, plain
from ...workspace.location import Refusal, display_path
from ...workspace.source import LINE_END, Source, TextSpan
from ..machine.methods import pure
from ..machine.objects import BinaryFile, Call, Model, OpenFile, Sink, allowing, allowing_any
from ..machine.operators import MAX_ITEMS, members_of, too_large

DATA_SIZE = 1_000_000


def path_argument(call: Call, position: int = 0, name: str = "path") -> str:
    """A call's argument as a path from the program's working folder."""
    path = call.plain(position, name, ".")
    if not isinstance(path, str | PurePath) or "\0" in str(path):
        raise UnknownValueError(Unknown("this is not a path", call.span))
    return call.machine.path(str(path))


def written_text(call: Call, path: str) -> str | None:
    """What the program itself has put in the file by now, if anything."""
    pieces = call.machine.written.get(os.path.normpath(path))
    return None if pieces is None or call.machine.files.is_staged(path) else "".join(map(str, plain(pieces)))


def read_source(call: Call, path: str) -> Source:
    """A file that is missing here may exist where training runs, so it is Unknown and not an error."""
    if (text := written_text(call, path)) is not None:
        return Source(path, text.encode(errors="replace"))
    try:
        encoding = call.plain(None, "encoding") or "utf-8"
        source = Source(path, call.machine.files.read(path), encoding)
    except Refusal as refusal:
        call.machine.files.context.missed.append(path)
        raise UnknownValueError(Unknown(str(refusal), call.span)) from None
    except (LookupError, UnicodeError, TypeError):
        raise UnknownValueError(Unknown(f"{display_path(path)} cannot be decoded", call.span)) from None
    call.machine.opened.add(path)
    if len(source.starts) > 5 * MAX_ITEMS:
        raise too_large(call.span)
    return source


def _open(call: Call) -> Value:
    mode = str(call.plain(1, "mode", "r"))
    call.allow("buffering encoding errors newline", 2)
    path = path_argument(call, 0, "file")
    if mode in ("rb", "br"):
        return BinaryFile(path, call.span)
    if not re.search("[wax+]", mode):
        # A file of this size is data, which is for a scan to read.
        is_large = os.path.isfile(path) and os.path.getsize(path) > DATA_SIZE
        return BinaryFile(path, call.span) if is_large else OpenFile(read_source(call, path), call.span)
    pieces = call.machine.written[os.path.normpath(path)] = Sink([])
    if mode not in ("w", "wt"):
        pieces.lost = Unknown(f"the program itself writes {display_path(path)}", call.span)
    return pieces


def _write(call: Call) -> Value:
    sink, text = call.args[0], call.required(1)
    if isinstance(sink, Sink):
        call.machine.heap.touch(sink)
        sink.items = [*sink.items, text]
    return Symbol("io.TextIO.write()", call.span)


def _read_text(call: Call) -> Value:
    call.allow("errors")
    source = read_source(call, path_argument(call))
    return Const(LINE_END.sub("\n", source.text), TextSpan(source, 0, len(source.text)))


def _read_lines(call: Call) -> Seq:
    file = call.args[0]
    if not isinstance(file, OpenFile):
        raise UnknownValueError(Unknown("the file is open for writing", call.span))
    if len(call.args) > 1:
        call.machine.heap.invalidate(file, Unknown("partial reads are not followed", call.span))
    return Seq(members_of(call.frame, file), "list", TextSpan(file.source, 0, len(file.source.text)))


def _read(call: Call) -> Value:
    lines = _read_lines(call)
    return Const("".join(plain(lines)), lines.origin)


def _write_text(call: Call) -> Value:
    call.allow("encoding errors newline", 2)
    call.machine.written[os.path.normpath(path_argument(call))] = Sink([call.required(1, "data")])
    return Symbol("pathlib.Path.write_text()", call.span)


def _test(check: Callable[[str], bool]) -> Model:
    def model(call: Call) -> Value:
        if check(path_argument(call)):
            return Const(True, call.span)
        return Unknown(f"{display_path(path_argument(call))} may exist where training runs", call.span)

    return model


def _listing(wrap: Callable[[Call, str], object]) -> Model:
    def model(call: Call) -> Value:
        folder = path_argument(call)
        try:
            names = os.listdir(folder)
        except OSError:
            call.machine.files.context.missed.append(folder)
            return Unknown(f"{display_path(folder)} cannot be listed", call.span)
        if len(names) > 2_000:  # a dataset, which is the scanner's to read
            raise too_large(call.span)
        return Seq([Const(wrap(call, name), call.span) for name in names], "list", call.span, ordered=False)

    return model


def _absolute(wrap: Callable[[str], object], resolve: Callable[[str], str] = os.path.normpath) -> Model:
    """Not through `--map`, since the result may end up in a repair."""

    def model(call: Call) -> Value:
        path_argument(call)
        return Const(wrap(resolve(os.path.join(call.machine.folder, call.plain(0, "path", ".")))), call.span)

    return model


def _chdir(call: Call) -> Value:
    call.machine.folder = os.path.normpath(path_argument(call))
    return Const(None)


def _extend_search_path(call: Call) -> Value:
    call.machine.roots.append(path_argument(call, max(len(call.args) - 1, 0)))
    return Const(None)


def _expand_user(path: PurePath) -> PurePath:
    return PurePath(os.path.expanduser(path))


_PURE_PATH_FUNCTIONS = ("join", "dirname", "basename", "splitext", "split", "normpath", "isabs", "expanduser")

MODELS: dict[str, Model] = {
    **{f"os.path.{name}": pure(getattr(os.path, name)) for name in _PURE_PATH_FUNCTIONS},
    "builtins.open": _open,
    "io.open": _open,
    "io.TextIO.read": allowing_any(_read),
    "io.TextIO.readlines": allowing_any(_read_lines),
    "io.TextIO.write": _write,
    "io.TextIO.close": lambda call: Const(None),
    "os.fspath": pure(os.fspath),
    "os.getcwd": _absolute(str),
    "os.chdir": _chdir,
    "os.listdir": _listing(lambda call, name: name),
    "os.path.abspath": _absolute(str),
    "os.path.realpath": _absolute(str, os.path.realpath),
    "os.path.exists": _test(os.path.exists),
    "os.path.isfile": _test(os.path.isfile),
    "os.path.isdir": _test(os.path.isdir),
    "sys.path.append": _extend_search_path,
    "sys.path.insert": _extend_search_path,
    "pathlib.Path": pure(PurePath),
    "pathlib.PurePath": pure(PurePath),
    "pathlib.Path.cwd": _absolute(PurePath),
    "pathlib.Path.home": lambda call: Const(_expand_user(PurePath("~")), call.span),
    "pathlib.Path.absolute": _absolute(PurePath),
    "pathlib.Path.resolve": allowing("strict", _absolute(PurePath, os.path.realpath)),
    "pathlib.Path.expanduser": pure(_expand_user),
    "pathlib.Path.exists": _test(os.path.exists),
    "pathlib.Path.is_file": _test(os.path.isfile),
    "pathlib.Path.is_dir": _test(os.path.isdir),
    "pathlib.Path.iterdir": _listing(lambda call, name: call.plain(0) / name),
    "pathlib.Path.open": _open,
    "pathlib.Path.read_text": _read_text,
    "pathlib.Path.write_text": _write_text,
}
