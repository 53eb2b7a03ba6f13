"""A `datasets.Dataset`: named columns, each with one value that stands for all its rows."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import ClassVar

from ....core.interpreter.modelling import (
    Call,
    Frame,
    Instance,
    Model,
    Native,
    Part,
    Positions,
    Proxy,
    Record,
    get_attribute,
    many,
    parts_of,
    reachable,
)
from ....core.python.source import NodeSpan
from ....core.values import (
    Cause,
    Const,
    Entry,
    Length,
    Map,
    Reason,
    Seq,
    Symbol,
    Unknown,
    UnknownValueError,
    Value,
    one_or_many,
    plain,
    traced,
)
from ....core.workspace.source import Span
from ...shared.labels.lookups import lookup, ranking
from ...shared.labels.symbol import Label, as_text
from ...shared.labels.unfollowed import SAMPLE_NUMBER, Stopped
from ...shared.labels.usage import Usage
from .batches import one_item

Columns = dict[Hashable, Value]
_HOW_IT_IS_RUN = (
    "batch_size drop_last_batch keep_in_memory load_from_cache_file cache_file_name cache_file_names writer_batch_size "
    "num_proc desc new_fingerprint"
)
_SOME_ROWS = "shuffle select shard take skip sort flatten_indices to_iterable_dataset".split()


def _fresh(frame: Frame, value: Value) -> Value:
    """A copy, since each row is decoded anew and a transform may change it in place."""
    if isinstance(value, Label):
        return Label(value.route, value.origin if isinstance(value.origin, Span) else None)
    if isinstance(value, Map) and not value.rest:
        entries = {key: Entry(_fresh(frame, entry.value)) for key, entry in value.entries.items()}
        return type(value)(entries, value.origin)
    parts = parts_of(frame, value) if isinstance(value, Seq) else None
    return many([Part(_fresh(frame, item), tag) for item, tag in parts], value.origin) if parts else value


def _columns_in(call: Call, result: Value, is_batch: bool) -> Columns:
    """What a function of the script's has made of a row or a batch. Raises UnknownValueError."""
    if not isinstance(result, Map) or result.rest:
        gap = result.rest if isinstance(result, Map) else result
        raise UnknownValueError(gap if isinstance(gap, Unknown) else Unknown("this function gives no dict", call.span))
    return {name: one_item(call, value) if is_batch else value for name, (value, _, _) in result.entries.items()}


def class_label(names: Value, span: Span) -> Instance:
    """A ClassLabel with these names."""

    def number(call: Call) -> Value:
        given = call.required(0, "values")
        table = traced({name: index for index, name in enumerate(plain(names))})
        if isinstance(given, Proxy):
            return given.as_key(call.frame, table, call.span) or given
        return call.invoke(get_attribute(call.frame, table, "get", call.span), given)

    def name(call: Call) -> Value:
        index = getattr(call.required(0, "values"), "value", None)
        is_listed = isinstance(names, Seq) and index in range(len(names.items))
        return names.items[int(index or 0)] if isinstance(names, Seq) and is_listed else Symbol("builtins.str()", span)

    size = Length(len(names.items), span, names) if isinstance(names, Seq) and not names.lost else names
    members = {"names": names, "num_classes": size, "str2int": Native(number), "int2str": Native(name)}
    return Instance(None, Map({key: Entry(value) for key, value in members.items()}), span)


class Dataset(Proxy):
    """One split. Its transform lies in a cell, since `set_transform` changes it in place."""

    __slots__ = ("cell", "columns", "features")

    def __init__(self, columns: Columns, features: Columns, span: Span, transform: Value | None = None) -> None:
        self.columns, self.features = columns, features
        self.cell = Map({"transform": Entry(transform or Const(None))})
        super().__init__(Reason("it is a dataset", Cause.SAMPLES), span, [self.cell])

    @property
    def transform(self) -> Value:
        return self.cell.entries["transform"].value

    def derived(self, call: Call, columns: Columns | None = None, features: Columns | None = None) -> Dataset:
        columns = self.columns if columns is None else columns
        features = {name: feature for name, feature in (features or self.features).items() if name in columns}
        return Dataset(columns, features, call.span, self.transform)

    def stored(self, call: Call, as_batch: bool) -> Map:
        """One row, or a batch of rows, before the transform."""
        values = {name: _fresh(call.frame, value) for name, value in self.columns.items()}
        return Map(
            {name: Entry(many([Part(value)], call.span) if as_batch else value) for name, value in values.items()}
        )

    def rows(self, call: Call, as_batch: bool) -> Value:
        """One row, or a batch of rows, as the script gets it."""
        try:
            if isinstance(self.transform, Const):
                return self.stored(call, as_batch)
            batch = call.invoke(self.transform, self.stored(call, as_batch=True))
            row = _columns_in(call, batch, is_batch=True)
        except UnknownValueError as gap:
            return Stopped(gap.unknown.reason, gap.unknown.origin or call.span)
        return batch if as_batch else Map({name: Entry(value) for name, value in row.items()}, call.span)

    def truth(self) -> bool:
        return True

    def same(self, other: Value) -> bool:
        return isinstance(other, Dataset) and other.columns is self.columns and other.transform is self.transform

    def parts(self, frame: Frame) -> list[Part]:
        span = self.origin if isinstance(self.origin, NodeSpan) else frame.machine.outside_call().span
        return [Part(self.rows(Call(frame, span), as_batch=False))]

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        key = getattr(index, "value", None)
        if isinstance(key, str):
            return self.stored(Call(frame, span), as_batch=True).get(key)
        return self.rows(Call(frame, span), as_batch=isinstance(key, slice) or isinstance(index, Seq))

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        if name == "features":
            other = Symbol("datasets.feature()", span)
            return Map({column: Entry(self.features.get(column, other)) for column in self.columns}, span)
        if name == "column_names":
            return traced(list(self.columns))
        if name in _METHODS:
            return Native(partial(_METHODS[name], self))
        return Stopped(f"{name} of a dataset is not followed", span)


def _call_on_rows(dataset: Dataset, call: Call) -> tuple[Value, Value, bool]:
    """What `map` or `filter` gives its function, what that returns, and whether these are batches."""
    call.allow(_HOW_IT_IS_RUN)
    if not isinstance(dataset.transform, Const):
        raise UnknownValueError(Unknown("this step comes after a transform is set, which is not followed", call.span))
    is_batch, keywords = bool(call.plain(None, "batched")), call.optional(None, "fn_kwargs")
    rows = dataset.rows(call, is_batch)
    given = [rows, *[Unknown(SAMPLE_NUMBER, call.span)] * bool(call.plain(None, "with_indices"))]
    extra = {str(name): entry for name, entry in keywords.entries.items()} if isinstance(keywords, Map) else {}
    later = Call(call.frame, call.span, given, extra, keywords if isinstance(keywords, Unknown) else None)
    return rows, call.machine.call(call.required(0, "function"), later), is_batch


def _map(dataset: Dataset, call: Call) -> Value:
    rows, result, is_batch = _call_on_rows(dataset, call)
    if isinstance(result, Const):  # it returns nothing, so nothing is stored
        return dataset.derived(call)
    removed, changed = one_or_many(call.plain(None, "remove_columns") or []), _columns_in(call, result, is_batch)
    kept = {name: value for name, value in _columns_in(call, rows, is_batch).items() if name not in removed}
    return dataset.derived(call, kept | changed)


def _filter(dataset: Dataset, call: Call) -> Value:
    """A choice by anything but the labels leaves every class possible."""
    usage = call.machine.state(Usage)
    earlier, usage.tested = usage.tested, set()
    _call_on_rows(dataset, call)
    tested, usage.tested = usage.tested, earlier | usage.tested
    lost = Stopped("the samples are chosen by their labels here", call.span)

    def holds_tested(value: Value) -> bool:
        return any(getattr(held, "source", None) in tested for held in reachable([value]))

    return dataset.derived(
        call, {name: lost if holds_tested(value) else value for name, value in dataset.columns.items()}
    )


def _set_transform(dataset: Dataset, call: Call) -> Value:
    call.allow("output_all_columns")
    call.machine.put(dataset.cell, "transform", Entry(call.required(0, "transform")))
    return Const(None)


def _set_format(dataset: Dataset, call: Call) -> Value:
    """A format takes the place of a transform, and changes no value."""
    call.allow("type columns output_all_columns device", 0)
    call.machine.put(dataset.cell, "transform", Entry(Const(None)))
    return Const(None)


def _on_a_copy(change: Callable[[Dataset, Call], Value], dataset: Dataset, call: Call) -> Value:
    copy = dataset.derived(call)
    change(copy, call)
    return copy


def _renamed(dataset: Dataset, call: Call, names: Mapping[Hashable, Hashable]) -> Value:
    columns, features = (
        {names.get(name, name): value for name, value in old.items()} for old in (dataset.columns, dataset.features)
    )
    return dataset.derived(call, columns, features)


def _chosen_columns(keeps: bool, dataset: Dataset, call: Call) -> Value:
    names = one_or_many(call.plain(0, "column_names"))
    return dataset.derived(call, {name: value for name, value in dataset.columns.items() if (name in names) == keeps})


def _label_column(dataset: Dataset, call: Call) -> tuple[Hashable, Label]:
    name = call.plain(0, "column")
    column = dataset.columns.get(name)
    if not isinstance(column, Label):
        raise UnknownValueError(
            column if isinstance(column, Unknown) else Unknown("this column is not followed", call.span)
        )
    return name, column


def _numbered(dataset: Dataset, call: Call, name: Hashable, column: Label, names: Value) -> Value:
    """The dataset in which a column is a ClassLabel. Text is looked up in the names, and a number stays."""
    if any(isinstance(value, str) for value in column.distinct(call)):
        table = Positions({text: Entry(Const(index)) for index, text in enumerate(plain(names))}, names.origin)
        table.of = names if isinstance(names, Seq) else Seq([])
        column = column.then(lookup(table, call.span))
    return dataset.derived(
        call, dataset.columns | {name: column}, dataset.features | {name: class_label(names, call.span)}
    )


def _class_encode(dataset: Dataset, call: Call) -> Value:
    """It sorts the values as text, within this split alone."""
    name, column = _label_column(dataset, call)
    column = as_text(column, call.span)
    names = sorted(column.present(call))
    numbered = dataset.columns | {name: column.then(ranking(names, call.span))}
    return dataset.derived(call, numbered, dataset.features | {name: class_label(traced(names), call.span)})


def _cast(dataset: Dataset, call: Call) -> Value:
    feature = call.required(1, "feature")
    if isinstance(feature, Instance) and (names := feature.members.get("names")):
        return _numbered(dataset, call, *_label_column(dataset, call), names)
    name = call.plain(0, "column")
    is_picture = isinstance(feature, Symbol) and feature.name.endswith("Image()") and not feature.aliases
    old = dataset.columns.get(name) or Unknown("there is no such column", call.span)
    new = call.invoke(Symbol("PIL.Image.open"), old) if is_picture else Stopped("this cast is not followed", call.span)
    return dataset.derived(call, dataset.columns | {name: new})


def _split_in_two(dataset: Dataset, call: Call) -> Value:
    call.allow_any()
    return Splits({name: Entry(dataset.derived(call)) for name in ("train", "test")}, call.span)


def _some_rows(dataset: Dataset, call: Call) -> Value:
    call.allow_any()
    is_by_label = any(
        value.cell.source in call.machine.state(Usage).tested
        for value in dataset.columns.values()
        if isinstance(value, Label)
    )
    return (
        Stopped("its samples may be chosen by their labels", call.span)
        if is_by_label and call.args
        else dataset.derived(call)
    )


_METHODS: dict[str, Callable[[Dataset, Call], Value]] = {
    **dict.fromkeys(_SOME_ROWS, _some_rows),
    "map": _map,
    "filter": _filter,
    "set_transform": _set_transform,
    "set_format": _set_format,
    "with_transform": partial(_on_a_copy, _set_transform),
    "with_format": partial(_on_a_copy, _set_format),
    "rename_column": lambda dataset, call: _renamed(
        dataset, call, {call.plain(0, "original_column_name"): call.plain(1, "new_column_name")}
    ),
    "rename_columns": lambda dataset, call: _renamed(dataset, call, call.plain(0, "column_mapping")),
    "remove_columns": partial(_chosen_columns, False),
    "select_columns": partial(_chosen_columns, True),
    "class_encode_column": _class_encode,
    "cast_column": _cast,
    "train_test_split": _split_in_two,
    "unique": lambda dataset, call: traced(_label_column(dataset, call)[1].distinct(call), call.span),
}


def _on_each_split(name: str, call: Call) -> Value:
    splits = call.args[0]
    assert isinstance(splits, Map)
    call.allow_any()  # each split's own method answers for them
    later = Call(call.frame, call.span, call.args[1:], call.kwargs, call.rest)
    results = Splits(None, call.span)
    for split, (dataset, _, _) in splits.entries.items():
        results.entries[split] = Entry(call.machine.call(get_attribute(call.frame, dataset, name, call.span), later))
    results.rest = splits.rest
    return results


class Splits(Record):
    """A DatasetDict."""

    __slots__ = ()
    methods: ClassVar[Mapping[str, Model]] = {name: partial(_on_each_split, name) for name in _METHODS}
