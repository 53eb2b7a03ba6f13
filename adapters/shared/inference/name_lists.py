"""The ways in which a program writes down which class has which number."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from ....core.interpreter.modelling import Class
from ....core.python import numberings
from ....core.python.source import PythonSource
from ....core.values import Const, Map, Origin, Seq, Symbol, Value

Names = dict[int, str]
_ARRAYS = ("numpy.array()", "numpy.asarray()")
_FOR_A_NUMBER = re.compile(r"^(class|cls|id|idx)_|(_(class|cls|id|idx|index))+$", re.IGNORECASE)


class NameList(NamedTuple):
    """Numbered texts, as they were at one moment. A list of records has a column for each field."""

    variable: str | None
    columns: list[Names]
    origin: Origin


def _number(key: object) -> int | None:
    """JSON writes its keys as text."""
    if isinstance(key, str) and re.fullmatch(r"[0-9]{1,9}", key):
        return int(key)
    return key if type(key) is int else None


def _entries(container: Value) -> dict[Hashable, Value]:
    """Empty unless all of them are known."""
    if isinstance(container, Seq) and container.ordered and not container.lost:
        return dict(enumerate(container.items))
    if isinstance(container, Map) and not container.rest:
        return {key: entry.value for key, entry in container.entries.items()}
    return {}


def _text(value: Value) -> str | None:
    return value.value if isinstance(value, Const) and isinstance(value.value, str) else None


def _numbers_by_name(container: Value) -> Names:
    entries = _entries(container)
    numbers = {key: item.value for key, item in entries.items() if isinstance(item, Const) and type(item.value) is int}
    names = {number: key for key, number in numbers.items() if isinstance(key, str)}
    return names if len(names) == len(entries) else {}


def contents(container: Value) -> Value:
    """The list that an array was made from, or else the value itself."""
    if isinstance(container, Symbol) and container.name in _ARRAYS:
        return next((held for held in container.aliases if isinstance(held, Seq)), container)
    return container


def holds_no_text(container: Value) -> bool:
    """Whether it is known to be a table of something else, such as thresholds, or to be filled later."""
    items = _entries(container).values()
    is_empty = isinstance(container, Map) and not container.entries and not container.rest
    return is_empty or (bool(items) and all(isinstance(item, Const) and _text(item) is None for item in items))


def name_list(container: Value) -> NameList:
    """Of a list, an array, a dict by number or an Enum. It has no columns if its texts cannot be read."""
    if isinstance(container, Class):
        members = numberings.enum_members(container.origin)
        return NameList(container.name, [members] if members else [], container.origin)
    entries, columns = _entries(contents(container)), dict[Hashable, Names]()
    for key, item in entries.items():
        if (number := _number(key)) is None:
            break
        for field, part in (_entries(item) or {None: item}).items():
            if (text := _text(part)) is not None:
                columns.setdefault(field, {})[number] = text.strip()
    whole = [column for column in columns.values() if len(column) == len(entries)]
    return NameList(container.variable, whole, container.origin)


def any_numbering(container: Value) -> NameList:
    """As `name_list`, but also of a dict from names to numbers."""
    found, inverse = name_list(container), _numbers_by_name(container)
    return found._replace(columns=[inverse]) if inverse and not found.columns else found


def single_numbers(source: PythonSource) -> Iterator[NameList]:
    """Each place in the text that may give one class a number."""
    for span, number, name in numberings.constants(source):
        yield NameList("a constant", [{number: _FOR_A_NUMBER.sub("", name)}], span)
    for span, number, name in numberings.branches(source):
        yield NameList("a branch", [{number: name}], span)


def literal_lists(source: PythonSource) -> Iterator[NameList]:
    """The lists and dicts in the text, whether or not a reading came to them."""
    for span, variable, value in numberings.literal_containers(source):
        yield NameList(variable, any_numbering(value).columns, span)
