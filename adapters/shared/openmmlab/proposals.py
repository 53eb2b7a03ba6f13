"""The edits that might make one change to a config, from the most natural to the most general."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import reduce
from operator import getitem
from typing import Any

from ....core.changes import Assign, Remove
from ....core.python import splices
from ....core.python.render import render
from ....core.python.source import NodeSpan, PythonSource
from ....core.python.syntax import indentation
from ....core.values import Address, Code, Map, Seq, UnknownValueError, as_lists, descend, plain, walk
from ....core.workspace.source import Edit
from .config import Config
from .loader import BASE


def _spellings(config: Config, key: object, value: object) -> Iterator[object]:
    """The value by way of one of the user's own variables, if one holds it; then as a literal."""
    for name, entry in config.variables.entries.items():
        if not entry.site or not config.is_own(entry.site):
            continue
        try:
            held = plain(entry.value)
        except UnknownValueError:
            continue
        # A number that happens to be equal says nothing, unless the variable's name does.
        is_telling = name == key or (key == "num_classes" and "class" in str(name).lower())
        if as_lists(held) == as_lists(value) and (is_telling or isinstance(held, list | tuple | dict)):
            yield Code(str(name))
        elif name == "data_root" and isinstance(value, str) and isinstance(held, str) and value.startswith(held):
            yield Code(f"data_root + {render(value[len(held) :], entry.site.source)}")
    yield value


def _nested(config: Config, keys: Address, value: object) -> Iterator[object]:
    """What to write under `keys[0]` so that `value` ends up under `keys[-1]`."""
    if len(keys) == 1:
        yield from _spellings(config, keys[0], value)
        return
    whole = value
    for key in reversed(keys[1:]):
        whole = {key: whole}
    yield from (option for option in _spellings(config, keys[0], whole) if isinstance(option, Code))
    yield from ({keys[1]: inner} for inner in _nested(config, keys[1:], value))


def _existing_depth(config: Config, address: Address) -> int:
    """How many keys of the address lead through dicts and lists that are there."""
    depth = 0
    while depth < len(address) - 1 and isinstance(descend(config.tree, address[: depth + 1]), Map | Seq):
        depth += 1
    return depth


def _whole_list(config: Config, address: Address, value: object) -> Iterator[Edit]:
    """A list is replaced whole, so without `_base_.x` an inherited item changes only by repeating the list."""
    first = next((depth for depth, key in enumerate(address) if isinstance(key, int)), None)
    inherited = descend(config.tree, address[:first])
    if first is None or inherited is None:
        return
    try:
        whole: Any = plain(inherited)
        reduce(getitem, address[first:-1], whole)[address[-1]] = value
    except (UnknownValueError, LookupError, TypeError):
        return
    yield from _as_dicts(config, address[:first], whole)


def _as_dicts(config: Config, address: Address, value: object) -> Iterator[Edit]:
    """Extend the dict that the user wrote nearest to the address, or start one."""
    for depth in range(len(address) - 1, 0, -1):
        if _is_all_keys(address[depth:]):
            yield from _into_dict(config, address[:depth], address[depth:], value)
    source, variable = config.source, str(address[0])
    if source and not config.lazy and not source.assignments(variable) and _is_all_keys(address):
        for spelling in _nested(config, address, value):
            yield splices.statement_at_end(source, f"{variable} = {render(spelling, source, column=len(variable) + 3)}")


def _is_all_keys(address: Address) -> bool:
    """Whether nested dicts can spell it, which they cannot if it holds a list index."""
    return not any(isinstance(key, int) for key in address)


def _into_dict(config: Config, parent: Address, keys: Address, value: object) -> Iterator[Edit]:
    holder, entry = descend(config.tree, parent), config.entry(parent)
    if not isinstance(holder, Map):
        return
    for spelling in _nested(config, keys, value):
        if config.is_own(holder.origin):
            yield from splices.additions(holder.origin, keys[0], spelling)
        if entry and config.is_own(entry.site) and holder.get(keys[0]) is None:
            yield from splices.extension(entry.site, keys[0], spelling)


def _statements(config: Config, parent: Address, ending: Callable[[str, PythonSource, bool], str]) -> Iterator[Edit]:
    """A statement that works on `parent`. `ending` gives its text from the path and the style of access."""
    if config.handle:
        for anchor, before in _anchors(config, parent):
            path = splices.subscripts(config.handle.variable, parent, anchor.source, as_attributes=True)
            yield splices.statement_beside(anchor, ending(path, anchor.source, True), before)
    elif source := config.source:
        if source.assignments(BASE) and not config.old:
            path = splices.subscripts(BASE, parent, source, as_attributes=True)
            yield splices.statement_at_end(source, ending(path, source, True))
        if parent:
            path = splices.subscripts(str(parent[0]), parent[1:], source, as_attributes=False)
            yield splices.statement_at_end(source, ending(path, source, False))


def _anchors(config: Config, parent: Address) -> Iterator[tuple[NodeSpan, bool]]:
    """Where a script's new line may go: after its neighbours, else before training, else after loading."""
    assert config.handle is not None
    section = descend(config.tree, parent[:1]) or Map()
    keys = [entry.key for _, node in walk(section) if isinstance(node, Map) for entry in node.entries.values()]
    users_keys = [key for key in keys if isinstance(key, NodeSpan) and config.is_own(key)]
    last = max(users_keys, key=lambda key: key.bounds, default=None)
    loaded_at, used_at = config.handle.loaded_at, config.handle.used_at
    level = indentation(loaded_at.enclosing_statements()[0])
    for span, before in ((last, False), (loaded_at, False), (used_at, True)):
        statements = span.enclosing_statements() if span else []
        yield from ((statement, before) for statement in statements if before or indentation(statement) <= level)


def _as_statements(config: Config, address: Address, value: object) -> Iterator[Edit]:
    depth = _existing_depth(config, address)
    for spelling in _nested(config, address[depth:], value):

        def assignment(path: str, source: PythonSource, as_attributes: bool, spelling: object = spelling) -> str:
            target = splices.subscripts(path, address[depth : depth + 1], source, as_attributes)
            return f"{target} = {render(spelling, source, column=len(target) + 3)}"

        yield from _statements(config, address[:depth], assignment)


def to_assign(config: Config, change: Assign) -> Iterator[Edit]:
    """Edits that may give a key its value, from the most natural to the most general."""
    address, value = change.address, change.value
    old, entry = descend(config.tree, address), config.entry(address)
    if old is not None:
        yield from splices.rewrites(old, value)
    if entry and isinstance(entry.site, NodeSpan):
        yield from (splices.replace(entry.site, spelling) for spelling in _spellings(config, address[-1], value))
    yield from _as_dicts(config, address, value)
    yield from _as_statements(config, address, value)
    yield from _whole_list(config, address, value)


def to_remove(config: Config, change: Remove) -> Iterator[Edit]:
    """Edits that may remove a key, from the most natural to the most general."""
    address = change.address
    if change.leaving == "nothing or None":
        yield from to_assign(config, Assign(address, None))

    def pop(path: str, source: PythonSource, as_attributes: bool) -> str:
        return f"{path}.pop({render(address[-1], source)})"

    yield from _statements(config, address[:-1], pop)
