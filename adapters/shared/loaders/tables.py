"""Opening CSV files and text lists, through pandas, `csv`, or plain splitting. No row is ever read here."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import Any, TypeVar, cast

from ....core.interpreter.modelling import (
    Call,
    Frame,
    Instance,
    Model,
    Native,
    OpenFile,
    Part,
    Proxy,
    allowing,
    path_argument,
    proxy_of,
)
from ....core.python.source import NodeSpan
from ....core.python.syntax import index_of, is_slice, method_called
from ....core.readers.table import Table
from ....core.values import (
    Cause,
    Const,
    Entry,
    Map,
    Reason,
    Seq,
    Symbol,
    Unknown,
    UnknownValueError,
    Value,
    items_of,
    plain,
)
from ....core.workspace.source import Span
from ..labels.cells import MISSING_WORDS, Pandas, Typing
from ..labels.lookups import MAX_CLASSES, in_order, ranking
from ..labels.selection import Stretch, selected, stretch_of
from ..labels.symbol import Label, categorical, on_labels
from ..labels.unfollowed import Stopped
from .frames import Rows, first_lines, typed

_FILE_NAME = re.compile(
    r"\w\.(jpe?g|png|bmp|tiff?|webp|gif|np[yz]|pt|wav|flac|mp[34]|avi|dcm|nii|gz)\b|\w/\w", re.IGNORECASE
)
_ALL = slice(None)
_DELIMITERS = {"excel": ",", "unix": ",", "excel-tab": "\t"}
_COMPRESSED = (".gz", ".bz2", ".zip", ".xz", ".zst", ".tar")
T = TypeVar("T")


def names_a_file(text: str) -> bool:
    """Whether a text ends like the name of a picture or another sample."""
    return bool(_FILE_NAME.search(text.rpartition("/")[2])) and not text.endswith(".pt")  # as often weights


def is_sample_list(path: str) -> bool:
    """Whether a text file lists samples with their labels.
    By its first lines, so that its length plays no part. A list of class names is read as text.
    """
    return any(_FILE_NAME.search(line) and len(re.split(r"[\s,;]+", line.strip())) > 1 for line in first_lines(path))


def _same(value: Value) -> Native:
    return Native(allowing("key reverse", lambda call: value))


class Line(Proxy):
    """Any line of a list of samples."""

    __slots__ = ("table",)

    def __init__(self, table: Table, origin: Span | None) -> None:
        super().__init__("it is a line of a list of samples", origin)
        self.table = table

    def same(self, other: Value) -> bool:
        return isinstance(other, Line) and other.table == self.table

    def truth(self) -> bool:
        return True

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        is_cut = isinstance(index, Const) and index.value == slice(None, -1) and self.table.strips == "nothing"
        return Line(replace(self.table, strips="line ends"), span) if is_cut else None

    def _stripped(self, call: Call) -> Value:
        characters = call.plain(0)
        if characters is not None and not (isinstance(characters, str) and characters.isspace() and "\n" in characters):
            return Stopped("stripping these characters is not followed", call.span)
        has_spaces = characters is None or " " in characters or self.table.strips == "lines"
        return Line(replace(self.table, strips="lines" if has_spaces else "line ends"), call.span)

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        if name in ("strip", "rstrip"):
            return Native(self._stripped)
        return Native(lambda call: self._split(call, name == "rsplit")) if name in ("split", "rsplit") else None

    def _split(self, call: Call, from_right: bool) -> Value:
        delimiter, most = _option(call, 0, "sep", str, "") or None, call.plain(1, "maxsplit")
        strips = self.table.strips if delimiter else "lines"
        row, frame = Rows(replace(self.table, delimiter=delimiter, strips=strips), call.span, is_row=True), call.frame
        if most == 1:
            other = Unknown("it is the rest of a line", call.span)
            return Seq(
                [other, row.column(frame, -1, call.span)]
                if from_right
                else [row.column(frame, 0, call.span), row.column(frame, 1, call.span)],
                "list",
            )
        return row


class Lines(Proxy):
    """An open list of samples, its text, its lines, or a `csv` reader of it. Reading one line skips a heading."""

    __slots__ = ("cell", "is_csv")

    def __init__(self, table: Table, origin: Span | None, is_csv: bool = False) -> None:
        self.cell, self.is_csv = Map({"table": Entry(Const(table))}), is_csv
        super().__init__(Reason("it is a list of samples", Cause.SAMPLES), origin, [self.cell])

    @property
    def table(self) -> Table:
        return plain(self.cell.entries["table"].value)

    def _one(self, span: Span | None) -> Value:
        return Rows(self.table, span, is_row=True) if self.is_csv else Line(self.table, span)

    def skip(self, call: Call) -> Value:
        call.machine.put(self.cell, "table", Entry(Const(replace(self.table, skipped=self.table.skipped + 1))))
        return Unknown("it is a table's heading", call.span)

    def _pop(self, call: Call) -> Value:
        """`pop()` is how scripts drop the empty text after the last line end, which no scan counts."""
        return self.skip(call) if call.plain(0) == 0 else Unknown("it is a line that is taken out", call.span)

    def _cut(self, call: Call) -> Value:
        if call.plain(0, "sep", "\n") != "\n" or (method_called(call.span) == "split" and not call.values()):
            return Stopped("this way of splitting the file is not followed", call.span)
        return Lines(replace(self.table, strips="line ends"), call.span)

    def parts(self, frame: Frame) -> list[Part] | None:
        known = isinstance(self.cell.entries["table"].value, Const)
        return [Part(self._one(None))] if known else None

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        if not is_slice(index_of(span)):
            return self._one(span)
        key: Any = getattr(index, "value", _ALL)
        if key == slice(1, None) and type(self.table) is Table:
            return Lines(replace(self.table, skipped=self.table.skipped + 1), span, self.is_csv)
        if key == _ALL:  # bounds that are unknown may take any line
            return Lines(self.table, span, self.is_csv)
        stretch = stretch_of(key)
        return (
            Lines(selected(self.table, stretch), span, self.is_csv)
            if stretch
            else Stopped("this slice is not followed", span)
        )

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        if name in ("read", "readlines", "strip", "rstrip", "close", "copy", "sort"):
            return _same(self)
        model = {"readline": self.skip, "pop": self._pop, "splitlines": self._cut, "split": self._cut}.get(name)
        return Native(model) if model else Symbol(f"io.TextIO().{name}", span)


def _can_separate(delimiter: str) -> bool:
    """Whether `csv` takes it, in every version."""
    return len(delimiter) == 1 and delimiter not in '\0\r\n"'


def _not_followed(call: Call) -> UnknownValueError:
    return UnknownValueError(Unknown("the table is read with options that are not followed", call.span))


def _option(call: Call, position: int | None, name: str, kind: type[T], default: T) -> T:
    value = call.plain(position, name)
    if value is not None and not isinstance(value, kind):
        raise _not_followed(call)
    return default if value is None else value


def _headings(call: Call, position: int | None, name: str) -> tuple[str, ...] | None:
    names = call.plain(position, name)
    listed = list(names) if isinstance(names, range) and not names[MAX_CLASSES:] else items_of(names)
    if names is not None and (listed is None or not all(isinstance(listed_name, str | int) for listed_name in listed)):
        raise _not_followed(call)
    return cast("tuple[str, ...]", tuple(listed)) if listed else None


def open_list(path: str, call: Call) -> Lines:
    """The open file of a list of samples."""
    call.allow("errors newline")
    encoding = _option(call, None, "encoding", str, "utf-8")
    return Lines(Table(os.path.normpath(path), None, quoting=False, encoding=encoding, strips="nothing"), call.span)


def _csv_reader(has_heading: bool) -> Model:
    def model(call: Call) -> Value:
        file = call.required(0, "f")
        if isinstance(file, Lines):
            table = file.table
        elif isinstance(file, OpenFile):
            skipped = len(file.source.lines()) - len(file.items)
            table = Table(os.path.normpath(file.source.path), skipped=skipped, encoding=file.source.encoding)
        elif isinstance(path := getattr(file, "path", None), str):
            table = Table(os.path.normpath(path))
        else:
            return file if isinstance(file, Unknown) else Unknown("it is not read from a file", call.span)
        names = _headings(call, 1, "fieldnames") if has_heading else None
        dialect = _option(call, None if has_heading else 1, "dialect", str, "excel")
        delimiter = _option(call, None, "delimiter", str, _DELIMITERS.get(dialect, ""))
        if dialect not in _DELIMITERS or not _can_separate(delimiter) or call.plain(None, "quotechar", '"') != '"':
            raise _not_followed(call)
        table = replace(
            table,
            delimiter=delimiter,
            quoting=True,
            strips="nothing",
            trims=bool(call.plain(None, "skipinitialspace")),
        )
        return Lines(replace(table, has_heading=has_heading and not names, headings=names), call.span, is_csv=True)

    return model


def _is_text_type(kind: Value) -> bool:
    """Raises UnknownValueError for a type that is neither text nor a plain number."""
    name = str(kind.name if isinstance(kind, Symbol) else plain(kind)).rpartition(".")[2]
    if not re.fullmatch(r"str|string|object|int(32|64)?|float(32|64)?", name):
        raise UnknownValueError(Unknown(f"a column of the type {name} is not followed", kind.origin))
    return name in ("str", "string", "object")


def _typing(call: Call) -> Typing:
    version, kinds = call.machine.state(Pandas).version, call.optional(None, "dtype")
    missing = MISSING_WORDS - {"None"} if version and version < (2,) else MISSING_WORDS
    if not call.plain(None, "keep_default_na", True) or not call.plain(None, "na_filter", True):
        missing = frozenset[str]()
    if isinstance(kinds, Map) and not kinds.rest:
        return Typing(missing, True, frozenset(key for key in kinds.entries if _is_text_type(kinds.entries[key].value)))
    return Typing(missing, infers=kinds is None or not _is_text_type(kinds))


def _read_csv(default: str) -> Model:
    def model(call: Call) -> Value:
        call.allow("engine low_memory memory_map")
        delimiter = _option(call, None, "delimiter", str, "") or call.plain(1, "sep", default)
        if not isinstance(delimiter, str) or not delimiter:  # None has pandas guess it
            raise _not_followed(call)
        is_spaced = call.plain(None, "delim_whitespace") or delimiter == r"\s+"
        names, skipped = _headings(call, None, "names"), _option(call, None, "skiprows", int, 0)
        heading = call.plain(None, "header", None if names else 0)
        if not (_can_separate(delimiter) or is_spaced) or heading not in (None, 0, "infer") or not 0 <= skipped < 2**40:
            raise _not_followed(call)
        path, encoding = path_argument(call, 0, "filepath_or_buffer"), _option(call, None, "encoding", str, "utf-8")
        if path.lower().endswith(_COMPRESSED):
            raise UnknownValueError(Unknown("a compressed table is not read", call.span))
        table = Table(os.path.normpath(path), None if is_spaced else delimiter, True, skipped, heading is not None)
        table = replace(table, headings=names, encoding=re.sub("(?i)^utf[-_]?8$", "utf-8-sig", encoding), as_frame=True)
        table = replace(table, strips="nothing", trims=bool(call.plain(None, "skipinitialspace")))
        count = call.plain(None, "nrows")
        table = selected(table, Stretch(0, count)) if isinstance(count, int) else table
        return Rows(table, call.span, typed(table, _typing(call)))

    return model


def _split_at_random(call: Call) -> Value:
    """Either part may get any label."""
    call.allow_any()
    pieces = [
        argument if proxy_of(argument) else Symbol("sklearn.split()", call.span)
        for argument in call.args
        for _ in range(2)
    ]
    return Seq([piece.copied("random") if isinstance(piece, Rows) else piece for piece in pieces], "list", call.span)


def _label_encoder(call: Call) -> Value:
    encoder = Instance(None, Map(), call.span)

    def fit(label: Label, later: Call) -> Value:
        values = in_order(label.distinct(later))
        later.machine.put(encoder.members, "classes_", Entry(Seq([Const(value) for value in values])))
        return encoder

    def transform(label: Label, later: Call) -> Value:
        classes = plain(encoder.members.get("classes_") or Unknown("the encoder was not fitted", later.span))
        return Label(replace(label.route.then(ranking(classes, later.span)), is_single=False), later.span)

    def both(label: Label, later: Call) -> Value:
        fit(label, later)
        return transform(label, later)

    methods = {"fit": fit, "transform": transform, "fit_transform": both}
    encoder.members.entries.update((name, Entry(Native(on_labels(method)))) for name, method in methods.items())
    encoder.members.rest = Symbol("sklearn.LabelEncoder()", call.span)
    return encoder


def _factorize(label: Label, call: Call) -> Value:
    values = in_order(label.present(call)) if call.plain(1, "sort") else label.present(call)
    return Seq([label.then(ranking(values, call.span, -1)), Seq([Const(value) for value in values])], "tuple")


def _categorical(label: Label, call: Call) -> Value:
    call.allow("ordered", 2)
    return categorical(label, call, call.optional(1, "categories"))


MODELS: dict[str, Model] = {
    "csv.reader": _csv_reader(has_heading=False),
    "csv.DictReader": _csv_reader(has_heading=True),
    "pandas.read_csv": _read_csv(","),
    "pandas.read_table": _read_csv("\t"),
    "pandas.factorize": on_labels(_factorize),
    "pandas.Categorical": on_labels(_categorical),
    "sklearn.*.train_test_split": _split_at_random,
    "sklearn.*.LabelEncoder": _label_encoder,
}
