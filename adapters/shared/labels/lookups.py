"""Steps that look a label up: in the script's own list or dict, or among the sorted values of its column."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from ....core.interpreter.modelling import DefaultMap, Positions
from ....core.python.source import NodeSpan
from ....core.values import Const, Entry, Map, Seq, Value, plain
from .cells import MISSING, is_missing
from .routes import Op

MAX_CLASSES = 20_000
_RAISES = object()


def lookup(table: Map, span: NodeSpan, otherwise: object = _RAISES) -> Op:
    """The step `table[label]`. A label that it lacks gives its default, or else `otherwise`."""
    pairs: dict[object, object] = plain(table)
    default = plain(table.factory) if isinstance(table, DefaultMap) else otherwise

    def look_up(value: Any, raw: object) -> Any:
        key = MISSING if is_missing(value) and value is not None else value
        return pairs[key] if default is _RAISES else pairs.get(key, default)

    return Op(look_up, span, table=table, operand=hash(repr((pairs, default))))


def item_of_list(items: Seq, span: NodeSpan) -> Op:
    """The step `items[label]`, in which a negative label counts from the end."""
    values = list(plain(items))
    table = Map({place: Entry(item) for place, item in enumerate(items.items)})

    def look_up(value: Any, raw: object) -> Any:
        return values[int(value) if value == int(value) else value]

    return Op(look_up, span, table=table, operand=hash(repr(values)))


def ranking(values: Sequence[object], span: NodeSpan, otherwise: object = _RAISES) -> Op:
    """The step that gives each value its place among these."""
    table = Map({value: Entry(Const(rank)) for rank, value in enumerate(values)})
    return replace(lookup(table, span, otherwise), ranks=True)


def in_order(values: Iterable[Any]) -> list[Any]:
    """Numbers, then text, then a missing value."""
    return sorted(values, key=lambda value: (is_missing(value), isinstance(value, str), value))


def names_of(table: Map) -> tuple[Value, dict[str, int]] | None:
    """The list or dict as the user wrote it, if it gives each name an index of its own."""
    pairs: dict[Any, Any] = plain(table)
    is_named = all(
        isinstance(name, str) and type(index) is int and 0 <= index < MAX_CLASSES for name, index in pairs.items()
    )
    if not pairs or not is_named or isinstance(table, DefaultMap) or len(set(pairs.values())) < len(pairs):
        return None
    return table.of if isinstance(table, Positions) else table, pairs
