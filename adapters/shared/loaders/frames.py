"""A table in memory, such as a DataFrame: its columns, the rows that are chosen from it, and edits to it."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

from ....core.census import Id
from ....core.interpreter.modelling import Call, Frame, Native, Part, Proxy, many
from ....core.python.source import NodeSpan
from ....core.python.syntax import COMPARISONS, Operator, first_of_tuple, index_of, is_slice, operator_of
from ....core.readers.table import Column, Key, Table
from ....core.values import Cause, Const, Entry, Map, Reason, Seq, Unknown, UnknownValueError, Value, one_or_many, plain
from ....core.workspace.files import open_regular
from ....core.workspace.source import Span
from ..labels.cells import Pandas, Typing, is_missing, loader_of
from ..labels.lookups import MAX_CLASSES
from ..labels.routes import Op, Route
from ..labels.selection import Selection, Stretch, Where, column_of, selected, stretch_of, unselected
from ..labels.symbol import A_LABEL, Label, label_in
from ..labels.unfollowed import SAMPLE_NUMBER, Stopped, Unfollowed, is_in_place
from .patterns import MARKER

Order = Literal["file", "random", "other"]
_REORDERING: dict[str, Order | None] = {
    "reset_index": None,
    "copy": None,
    "sample": "random",
    "sort_values": "other",
    "sort_index": "other",
    "drop_duplicates": "other",
}
_HARMLESS = {
    "copy": "deep",
    "sample": "n frac replace weights random_state",
    "sort_values": "by ascending kind na_position",
    "sort_index": "ascending kind",
    "drop_duplicates": "subset keep",
}
_ROW_NUMBERS = "\0row numbers"
_STATE = ("rows",)  # no column has a tuple for its name
_CHOSEN = "the rows are chosen in a way that is not followed"
_SEVERAL_COLUMNS = "a choice of several columns is not followed"
_CHANGED = "the table is changed here in a way that is not followed"


def first_lines(path: str) -> list[str]:
    """The start of a text file, enough to tell its headings."""
    try:
        with open_regular(path) as file:
            return file.read(4096).decode(errors="replace").splitlines()[:3]
    except OSError:
        return []


def _bounds(index: Value) -> slice | None:
    return plain(index) if isinstance(index, Const) and isinstance(index.value, slice) else None


class State(NamedTuple):
    """Which rows a data frame holds, in what order, and how its cells were typed."""

    table: Table
    order: Order = "file"
    typing: Typing = Typing()
    inserted: int = 0
    """The columns that `reset_index` has put in front."""


def typed(table: Table, typing: Typing) -> Map:
    """The changes of a table that was only just read."""
    return Map({_STATE: Entry(Const(State(table, typing=typing)))})


class Unrelated(Stopped):
    """A column that the script fills without a look at the labels, such as a fold. Any part may get any label."""

    __slots__ = ()

    def same(self, other: Value) -> bool:
        return isinstance(other, Unrelated)


def _is_from_cells(index: Value) -> bool:
    """Whether a value was worked out from the table's cells, and not from its row numbers."""
    if not isinstance(index, Unknown):
        return False
    is_row_numbers = (index.reason.cause, index.reason.subject) == (Cause.ATTRIBUTE_NOT_FOLLOWED, "index")
    return index.reason == A_LABEL or (isinstance(index, Stopped) and not is_row_numbers)


def _is_of_one_sample(value: Value) -> bool:
    """Whether a value differs from sample to sample, as a picture's name does."""
    if isinstance(value, Label):
        return value.route.is_single
    if isinstance(value, Unknown):
        return value.reason == SAMPLE_NUMBER
    return isinstance(value, Const) and bool(MARKER.search(str(value.value)))


class RowNumbers(Unfollowed):
    """The `index` of the rows that a test has chosen from a table. `rest` is that table without them."""

    __slots__ = ("of", "rest")
    of: Map
    rest: Rows


class Series(Label):
    """A whole column, which knows its table."""

    __slots__ = ("key", "rows")

    def __init__(self, route: Route, origin: Span | None, rows: Rows, key: Key) -> None:
        super().__init__(route, origin)
        self.rows, self.key = rows, key

    def become(self, frame: Frame, new: Value) -> None:
        super().become(frame, new)
        version = frame.machine.state(Pandas).version
        if version is None:
            new = Stopped(
                "whether this changes the table depends on the version of pandas, which --python tells", new.origin
            )
        if version is None or version < (3,):
            frame.machine.put(self.rows.changed, self.key, Entry(new))

    def operate(self, frame: Frame, op: Operator, other: Value, is_left: bool, span: NodeSpan) -> Value | None:
        """The rows of one picture may be any rows."""
        if op == "==" and _is_of_one_sample(other):
            return Unrelated("it picks the rows of one sample", span)
        return super().operate(frame, op, other, is_left, span)

    def _in(self, rows: Value, span: NodeSpan) -> Value:
        if not isinstance(rows, Rows):
            return rows
        return Series(replace(self.route, source=column_of(rows.table, self._source_key)), span, rows, self.key)

    @property
    def _source_key(self) -> Key:
        return getattr(self.cell.source, "key", self.key)

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value:
        if isinstance(index, Label):
            return self._in(self.rows.filtered(frame, index, span), span)
        if bounds := _bounds(index):
            return self._in(self.rows.sliced(bounds, span), span)
        return Label(replace(self.route, is_single=True), span)


class Rows(Proxy):
    """A table, or any one of its rows. `changed` holds the columns that the script has assigned.

    `indexer` is the attribute through which it is about to be indexed, such as `iloc`.
    """

    __slots__ = ("changed", "chosen_from", "first_table", "indexer", "is_row")

    def __init__(
        self, table: Table, origin: Span | None, changed: Map | None = None, is_row: bool = False, indexer: str = ""
    ) -> None:
        self.changed = changed or typed(table, Typing())
        self.first_table, self.is_row, self.indexer = table, is_row, indexer
        self.chosen_from: tuple[Rows, Where] | None = None
        super().__init__(Reason("it is a row of a table", Cause.SAMPLES), origin, [self.changed])

    @property
    def _state(self) -> State:
        """Raises UnknownValueError."""
        return plain(self.changed.entries[_STATE].value)

    @property
    def table(self) -> Table:
        with suppress(UnknownValueError):
            return self._state.table
        return self.first_table

    def _view(self, is_row: bool = False, indexer: str = "") -> Rows:
        return Rows(self.table, self.origin if isinstance(self.origin, Span) else None, self.changed, is_row, indexer)

    def copied(self, order: Order | None = None, step: Where | Stretch | None = None, inserts: int = 0) -> Rows:
        table = selected(self.table, step) if step else self.table
        copy = self._view(self.is_row, self.indexer if self.indexer == "values" else "")
        changed = Map({key: Entry(_moved(entry.value, table)) for key, entry in self.changed.entries.items()})
        changed.rest = self.changed.rest
        with suppress(UnknownValueError):
            old = self._state
            state = old._replace(table=table, order=order or old.order, inserted=old.inserted + inserts)
            changed.entries[_STATE] = Entry(Const(state))
        copy.changed, copy.aliases = changed, [changed]
        return copy

    def _keys(self) -> list[Key]:
        """The file's columns: by their headings, or else by their places."""
        table = self.table
        lines = [] if table.skipped else first_lines(table.path)
        first = next(Table.split(table, iter(line.lstrip("\ufeff") for line in lines)), (0, list[str]()))[1]
        return list(table.headings or (first if table.has_heading else range(len(first))))

    def column_names(self) -> list[Key]:
        """The file's columns, and those that the script has added."""
        added = [key for key in self.changed.entries if isinstance(key, Key)]
        return list(dict.fromkeys([*self._keys(), *added]))

    def _heading(self, key: Key) -> Key:
        """One name for a column, however the script refers to it."""
        if not isinstance(key, int) or not (self.table.has_heading or self.table.headings or key < 0):
            return key
        keys = self._keys()
        added = [name for name in self.changed.entries if isinstance(name, Key) and name not in keys]
        headings = [*[_ROW_NUMBERS] * self._state.inserted, *keys, *added]
        is_frame = self.table.as_frame or self.table.has_heading or self.table.headings
        return headings[key] if is_frame and -len(headings) <= key < len(headings) else key

    def _route(self, frame: Frame, key: Key) -> Route:
        """The type of a column is that of all its cells in the file, whichever rows are kept."""
        whole = Column(unselected(self.table), key)
        load = loader_of(self._state.typing, key, lambda: frame.machine.census(whole))
        return Route(column_of(self._state.table, key), load=load)

    def column(self, frame: Frame, key: Key, span: Span | None) -> Value:
        try:
            if (key := self._heading(key)) == _ROW_NUMBERS:
                return Unrelated("it is a row's number", span)
            held = self.changed.get(key) or Label(self._route(frame, key), span)
            if not isinstance(held, Label):
                return held
            return held.single() if self.is_row else Series(replace(held.route, is_single=False), span, self, key)
        except UnknownValueError as gap:
            return gap.unknown

    def same(self, other: Value) -> bool:
        return isinstance(other, Rows) and (other.changed, other.is_row) == (self.changed, self.is_row)

    def truth(self) -> bool:
        return True

    def parts(self, frame: Frame) -> list[Part] | None:
        return None if self.is_row else [Part(self._view(is_row=True))]

    def unpack(self, frame: Frame, count: int) -> list[Value] | None:
        return [self.column(frame, place, None) for place in range(count)] if self.is_row else None

    def _where(self, frame: Frame, test: Route) -> Where | None:
        """A test of one column comes down to the cell values that pass it."""
        if not isinstance(test.source, Column) or test.source.table.path != self.table.path:
            return None
        census = frame.machine.census(column_of(self.table, test.source.key))
        if census and len(census.ids) > MAX_CLASSES:
            return None
        passing = {raw: _passes(test, raw) for raw in (census.ids if census else ())}
        return None if None in passing.values() else Where(test.source.key, tuple(filter(passing.get, passing)))

    def filtered(self, frame: Frame, test: Label, span: NodeSpan) -> Value:
        step = self._where(frame, test.route)
        if step is None:
            return Stopped(_CHOSEN, span)
        chosen = self.copied(step=step)
        chosen.chosen_from = self, step
        return chosen

    def _row_numbers(self, whole: Rows, step: Where, span: NodeSpan) -> RowNumbers:
        numbers = RowNumbers("index", span, self._lose)
        numbers.of, numbers.rest = whole.changed, whole.copied(step=replace(step, holds=not step.holds))
        return numbers

    def _without_rows(self, call: Call) -> Value:
        given = call.optional(None, "index") or call.optional(0, "labels")
        if isinstance(given, RowNumbers) and given.of is self.changed:
            return given.rest
        call.allow_any()
        return Stopped("this use of drop() is not followed", call.span)

    def sliced(self, bounds: slice, span: NodeSpan) -> Value:
        if bounds == slice(None) or self._state.order == "random":
            return self.copied()
        if self.indexer == "loc":  # by the index, with both ends
            is_numbered = not isinstance(self.table, Selection) and type(bounds.stop) is int and bounds.stop >= 0
            if not is_numbered:
                return Stopped(_CHOSEN, span)
            bounds = slice(bounds.start, bounds.stop + 1, bounds.step)
        step = stretch_of(bounds)
        return self.copied(step=step) if step and self._state.order == "file" else Stopped(_CHOSEN, span)

    def _chosen(self, frame: Frame, index: Value, written: NodeSpan | None, span: NodeSpan) -> Value | None:
        """The rows that an index takes, unless it may be a single row's number."""
        if isinstance(index, Label):
            return self.filtered(frame, index, span)
        if bounds := _bounds(index):
            return self.sliced(bounds, span)
        if isinstance(index, Unrelated) or is_slice(written):
            return self.copied("random")
        is_test = operator_of(written) in (*COMPARISONS, "~", "&", "|")
        return Stopped(_CHOSEN, span) if is_test or (self.indexer == "loc" and _is_from_cells(index)) else None

    def _cells(self, frame: Frame, row_index: Value, column_index: Value, span: NodeSpan) -> Value:
        """`table[rows, column]`."""
        rows = self._chosen(frame, row_index, first_of_tuple(index_of(span)), span) or self._view(is_row=True)
        key = getattr(column_index, "value", None)
        if isinstance(rows, Rows) and isinstance(key, Key):
            return rows.column(frame, key, span)
        return rows if isinstance(rows, Stopped) or key == slice(None) else Stopped(_SEVERAL_COLUMNS, span)

    def _column_key(self, index: Value) -> Key | None:
        """The column that a single index names, if it names one."""
        key = index.value if isinstance(index, Const) else None
        if isinstance(key, str) and (self.is_row or not self.indexer):
            return key
        by_place = self.is_row or not (self.indexer or self.table.has_heading or self.table.headings)
        return key if isinstance(key, int) and by_place else None

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        match index:
            case Seq(kind="tuple", items=[rows, column]):
                return self._cells(frame, rows, column, span)
            case Seq(lost=None) if not self.indexer:
                return Stopped(_SEVERAL_COLUMNS, span)
            case _ if (key := self._column_key(index)) is not None:
                return self.column(frame, key, span)
            case _ if self.is_row:
                return Stopped(_SEVERAL_COLUMNS, span)
            case _:
                fallback = self._view(is_row=True) if self.indexer else Stopped(_CHOSEN, span)
                return self._chosen(frame, index, index_of(span), span) or fallback

    def _assigned_in_part(self, frame: Frame, key: Key, rows: Value, value: Value, span: NodeSpan) -> Value:
        old = self.column(frame, key, span)
        is_new = isinstance(old, Unrelated) or (key not in self.changed.entries and key not in self._keys())
        if isinstance(rows, Const) and rows.value == slice(None):
            return value
        if is_new and not any(isinstance(operand, Proxy) for operand in (rows, value)):
            return Unrelated("this column is filled by the script", span)
        if isinstance(old, Label) and not is_new:
            with suppress(UnknownValueError):
                return Label(replace(old.where(rows, value, span), site=None), span)
        return Stopped(_CHANGED, span)

    def assign(self, frame: Frame, key: Value, value: Value, span: NodeSpan) -> bool:
        machine, value = frame.machine, label_in(frame, value) or value
        rows, key = key.items if isinstance(key, Seq) and len(key.items) == 2 and self.indexer else (None, key)
        name = key.value if isinstance(key, Const) else None
        if not isinstance(name, Key) or name == "columns" or (self.indexer and rows is None):
            self._lose(frame, Unknown(_CHANGED, span))
            return True
        with suppress(UnknownValueError):
            name = self._heading(name)
        new = self._assigned_in_part(frame, name, rows, value, span) if rows else value
        if isinstance(new, Const):
            new = Unrelated("this column is filled by the script", span)
        if isinstance(new, Unrelated) and name not in self._keys():
            with machine.unconditionally():  # it says nothing of the values, so it holds however often a loop runs
                machine.put(self.changed, name, Entry(new))
        else:
            machine.put(self.changed, name, Entry(Label(new.route, span) if isinstance(new, Series) else new))
        return True

    def _lose(self, frame: Frame, doubt: Unknown) -> None:
        frame.machine.invalidate(self.changed, doubt)

    def _without_blanks(self, call: Call) -> Value:
        subset, rows = call.plain(None, "subset"), self.copied()
        if call.args:
            return Stopped(_CHOSEN, call.span)
        assigned = [key for key in self.changed.entries if isinstance(key, Key)]
        for key in dict.fromkeys([*self._keys(), *assigned]) if subset is None else one_or_many(subset):
            held = self.column(call.frame, key, call.span)
            if not isinstance(held, Label) or not isinstance(source := (route := held.route).source, Column):
                continue
            step = Where(source.key, tuple(sorted(self._state.typing.missing)), holds=False)
            if route.ops:
                step = rows._where(call.frame, route.then(Op(lambda value, raw: not is_missing(value), call.span)))
            if step is None:
                return Stopped(_CHOSEN, call.span)
            rows = rows.copied(step=step)
        return rows

    def _result_of(self, name: str, call: Call) -> Value:
        call.allow("inplace ignore_index " + _HARMLESS.get(name, ""))
        if name == "drop":
            return self._without_rows(call)
        if name == "dropna":
            return self._without_blanks(call)
        if name in ("head", "tail"):
            count = call.plain(0, "n", 5)
            return self.sliced(slice(count) if name == "head" else slice(-int(count), None), call.span)
        inserts = name == "reset_index" and not call.plain(None, "drop")
        if inserts and not (self.table.has_heading or self.table.headings):
            return Stopped(_CHANGED, call.span)
        return self.copied(_REORDERING[name], inserts=int(inserts))

    def _method(self, name: str, call: Call) -> Value:
        result = self._result_of(name, call)
        if argument := call.left_over():  # before the table itself is changed
            call.allow_any()
            result = Stopped(f"{argument} of {name}() is not followed", call.span)
        if is_in_place(call) and isinstance(result, Rows):
            for key, entry in result.changed.entries.items():
                call.machine.put(self.changed, key, entry)
        elif is_in_place(call):
            self._lose(call.frame, Unknown(_CHOSEN, call.span))
        return result

    def _records(self, name: str, call: Call) -> Value:
        """A tuple of `itertuples` begins with the row's number, unless it is told not to."""
        if name == "to_dict" and call.plain(0, "orient") != "records":
            return Stopped("to_dict() in this form is not followed", call.span)
        has_number = name == "itertuples" and call.plain(0, "index", True)
        return (self.copied(inserts=1) if has_number else self)._view(indexer="values")

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        if name in ("iloc", "loc", "iat", "at", "values"):
            # After `iloc[rows]` it is not known whether one row is meant or several.
            return self._view(indexer=name, is_row=self.is_row and name == "values")
        if name in ("to_numpy", "tolist", "to_dict", "itertuples"):
            return Native(partial(self._records, name))
        if name == "index" and self.chosen_from:
            return self._row_numbers(*self.chosen_from, span)
        if name in _REORDERING or name in ("drop", "dropna", "head", "tail"):
            return Native(partial(self._method, name))
        if name == "iterrows":
            pair = Seq([Unknown("it is a row's number"), self._view(is_row=True)], "tuple")
            return Native(lambda call: many([Part(pair)]))
        if name == "get":
            return Native(lambda call: self.column(frame, call.plain(0), call.span))
        # A file that is missing may have any column.
        if name in self._keys() or name in self.changed.entries or not os.path.exists(self.table.path):
            return self.column(frame, name, span)
        return Unfollowed(name, span, self._lose)


def _moved(value: Value, table: Table) -> Value:
    """An assigned column, in some of the rows."""
    with suppress(UnknownValueError):
        if isinstance(value, Label) and isinstance(source := value.route.source, Column):
            is_ours = source.table.path == table.path
            return Label(replace(value.route, source=column_of(table, source.key)), None) if is_ours else value
    return value


def _passes(test: Route, raw: Id) -> bool | None:
    outcome = test.outcome_of(raw)
    return outcome if isinstance(outcome, bool) else None
