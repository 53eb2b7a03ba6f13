"""The methods of strings, paths, lists, sets and dicts. Each model takes its receiver as first argument."""

from __future__ import annotations

import re
import string
from collections.abc import Callable, Hashable
from pathlib import PurePath
from typing import Any

from ...values import Const, Entry, Map, Seq, Unknown, UnknownValueError, Value, plain, traced
from ...workspace.source import Span
from .groups import group_at
from .heap import mutable_among
from .objects import (
    MUTATING_METHODS,
    Bound,
    Call,
    DefaultMap,
    Frame,
    Lazy,
    Model,
    Native,
    OpenFile,
    Positions,
    Sink,
    allowing_any,
)
from .operators import (
    MAX_CHARACTERS,
    MAX_ITEMS,
    as_set,
    fold,
    is_listed,
    key_of,
    members_of,
    refuse_huge_format,
    store,
    too_large,
)
from .symbolic import Many, Part, Proxy, many, parts_in, parts_of

_PLAIN_TYPES: dict[str, type] = {"list": list, "tuple": tuple, "set": set, "iterator": type(iter(()))}
_PATH_PROPERTIES = frozenset({"name", "stem", "suffix", "suffixes", "parent", "parts"})
_ARRAY_METHODS = frozenset({"tolist", "to", "cuda", "float"})
_PADDING = frozenset({"ljust", "rjust", "center", "zfill", "expandtabs", "to_bytes"})


def pure(function: Callable[..., Any]) -> Model:
    """A model that calls the real function, which must have no side effect, on known arguments."""

    def model(call: Call) -> Value:
        call.allow_any()
        if call.rest:
            return call.rest
        count = len(call.args)

        def apply(*values: object) -> object:
            return function(*values[:count], **dict(zip(call.kwargs, values[count:], strict=True)))

        inputs = [_listed(call, value) for value in call.values()]
        return fold(call.frame, call.span, apply, *inputs)

    return model


def _listed(call: Call, value: Value) -> Value:
    is_iterator = isinstance(value, Seq) and value.kind == "iterator"
    return Seq(members_of(call.frame, value)) if is_iterator else value


def _reaches_inside(template: str) -> bool:
    """A field such as `{0.cwd.__globals__}` would be looked up on our own objects."""
    try:
        fields = [(name or "", spec or "") for _, name, spec, _ in string.Formatter().parse(template)]
    except ValueError:
        return False  # formatting it raises the same
    attributes = {attribute for name, _ in fields for attribute in re.findall(r"\.([^.\[]*)", name)}
    return bool(attributes - _PATH_PROPERTIES) or any(_reaches_inside(spec) for _, spec in fields if spec)


def _constant_method(name: str) -> Model:
    def model(call: Call) -> Value:
        if name == "join" and len(call.args) == 2:
            call.args[1] = Seq(members_of(call.frame, call.args[1]))
        receiver, *arguments = (plain(value) for value in call.args)
        if name in ("format", "format_map"):
            refuse_huge_format(receiver, call.span)
            if _reaches_inside(receiver):
                raise UnknownValueError(Unknown("this format string looks inside its argument", call.span))
        if name in _PADDING and any(isinstance(width, int) and width > MAX_ITEMS for width in arguments):
            raise too_large(call.span)
        if name in ("join", "replace", "format") and len(str(receiver)) * len(str(arguments)) > 10 * MAX_CHARACTERS:
            raise too_large(call.span)
        return pure(getattr(receiver.__class__, name))(call)

    return model


def sort_items(call: Call, items: list[Value]) -> list[Value]:
    """The items in the order that this call of `sort` or `sorted` gives."""
    key = call.optional(None, "key")
    call.machine.heap.visits += 5 * len(items)
    if key is None or (isinstance(key, Const) and key.value is None):
        ranks = [plain(item) for item in items]
    else:
        ranks = [plain(call.invoke(key, item)) for item in items]
    try:
        order = sorted(range(len(items)), key=ranks.__getitem__, reverse=bool(call.plain(None, "reverse")))
    except TypeError as error:
        raise UnknownValueError(call.machine.fail("TypeError", str(error), call.span)) from None
    return [items[index] for index in order]


def _edit_sequence(call: Call, target: Seq, name: str, items: list[Value]) -> Value | None:
    if name == "append":
        items.append(call.required(1))
    elif name == "extend":
        items += members_of(call.frame, call.required(1))
    elif name == "insert":
        items.insert(call.plain(1), call.required(2))
    elif name == "pop" and target.kind == "list":
        return items.pop(call.plain(1, default=-1))
    elif name == "remove" and target.kind == "list":
        del items[[plain(item) for item in items].index(call.plain(1))]
    elif name == "clear":
        items.clear()
    elif name == "reverse":
        items.reverse()
    elif name == "sort":
        items[:] = sort_items(call, items)
    elif name == "add":
        items[:] = as_set([*items, call.required(1)], None).items
    else:
        raise UnknownValueError(Unknown(f"{name}() is not followed", call.span))
    return None


def _symbolic_method(call: Call, target: Seq, name: str) -> Value | None:
    """A list with one item for each sample keeps that structure when it is sorted, copied or added to."""
    given = call.optional(1)
    more = parts_of(call.frame, given) if given and name == "extend" else None
    if not (target.lost or more) or (ours := parts_in(target.items, target.lost)) is None:
        return None
    if name in ("sort", "reverse", "copy"):
        return many(ours, call.span) if name == "copy" else Const(None)
    if name == "append" and given:
        more = [Part(given)]
    if more is None:
        return None
    call.machine.heap.touch(target)
    target.lost = Many([*ours, *more], call.span)
    return Const(None)


def _sequence_method(name: str) -> Model:
    def model(call: Call) -> Value:
        call.allow_any()
        target = call.args[0]
        assert isinstance(target, Seq)
        if (result := _symbolic_method(call, target, name)) is not None:
            return result
        if name == "index" and isinstance(key := call.required(1), Proxy):
            places = reversed(list(enumerate(members_of(call.frame, target))))
            positions = Positions({key_of(item): Entry(Const(place)) for place, item in places}, target.origin)
            positions.of = target
            return key.as_key(call.frame, positions, call.span) or Unknown(key.reason, call.span)
        if name == "copy":
            return Seq(members_of(call.frame, target, any_order=True), target.kind, call.span, target.ordered)
        if name not in MUTATING_METHODS and not name.endswith("_update"):
            return pure(getattr(_PLAIN_TYPES[target.kind], name))(call)
        is_append = name == "append" and len(call.args) == 2 and target.kind == "list"
        if is_append and is_listed(target) and len(target.items) < MAX_ITEMS:
            call.machine.heap.touch(target)
            target.items.append(call.args[1])
            return Const(None, call.span)
        try:
            items = members_of(call.frame, target, any_order=target.kind == "set" or name == "sort")
            result = _edit_sequence(call, target, name, items)
            if len(items) > MAX_ITEMS:
                raise too_large(call.span)
        except UnknownValueError as gap:
            doubt = Unknown(gap.unknown.reason, gap.unknown.origin, mutable_among(call.values()))
            call.machine.heap.invalidate(target, doubt)
            call.machine.doubts += 1
            return doubt
        except (IndexError, ValueError, TypeError, OverflowError) as error:
            return call.machine.fail(type(error).__name__, str(error), call.span)
        call.machine.heap.touch(target)
        call.machine.spend(call.span, len(items) // 200)
        target.items = items
        target.ordered = target.ordered or name == "sort"
        return result or Const(None, call.span)

    return model


def entries_of(call: Call, first: int) -> dict[Hashable, Entry]:
    """The arguments of `dict(...)` or `.update(...)`, from position `first` on."""
    if call.rest:
        raise UnknownValueError(call.rest)
    entries: dict[Hashable, Entry] = {}
    for source in call.args[first:]:
        if isinstance(source, Map) and not source.rest:
            entries.update(source.entries)
            continue
        for pair in members_of(call.frame, source):
            parts = members_of(call.frame, pair)
            if len(parts) != 2:
                raise UnknownValueError(call.machine.fail("ValueError", "a dict is made of pairs", call.span))
            entries[key_of(parts[0])] = Entry(parts[1])
    return {**entries, **call.kwargs}


def map_mutator(change: Callable[[Call, Map], Value | None]) -> Model:
    """A method whose receiver becomes unknown if its arguments are."""

    def model(call: Call) -> Value:
        call.allow_any()
        target = call.args[0]
        assert isinstance(target, Map)
        try:
            return change(call, target) or Const(None, call.span)
        except UnknownValueError as gap:
            doubt = Unknown(gap.unknown.reason, gap.unknown.origin or call.span, mutable_among(call.values()))
            call.machine.heap.invalidate(target, doubt)
            call.machine.doubts += 1
            return doubt

    return model


def _update(call: Call, target: Map) -> None:
    for key, entry in entries_of(call, 1).items():
        store(call.frame, target, key, entry)


def _pop(call: Call, target: Map) -> Value:
    key = key_of(call.required(1))
    found = target.get(key)
    call.machine.heap.remove(target, key)
    return found or call.optional(2) or call.machine.fail("KeyError", repr(key), call.span)


def _setdefault(call: Call, target: Map) -> Value | None:
    if group := group_at(target, call.required(1), call.optional(2)):
        return group
    key = key_of(call.required(1))
    if target.get(key) is None:
        store(call.frame, target, key, Entry(call.optional(2) or Const(None)))
    return target.get(key)


def _clear(call: Call, target: Map) -> None:
    call.machine.heap.touch(target)
    target.entries, target.rest = {}, None


def _unfollowed(call: Call, target: Map) -> None:
    raise UnknownValueError(Unknown("this method is not followed", call.span))


def _get(call: Call) -> Value:
    target = call.args[0]
    assert isinstance(target, Map)
    if target.rest and (group := group_at(target, call.required(1))):
        return group
    if isinstance(key := call.required(1), Proxy):
        table = DefaultMap(target.entries, target.origin)
        table.rest, table.factory = target.rest, call.optional(2, "default") or Const(None)
        return key.as_key(call.frame, table, call.span) or Unknown(key.reason, call.span)
    return target.get(key_of(call.required(1))) or call.optional(2, "default") or Const(None, call.span)


def shallow_copy(value: Map) -> Map:
    """A dict of the same class with the same entries."""
    copy = type(value)(dict(value.entries), value.origin)
    copy.rest = value.rest
    return copy


def _copy(call: Call) -> Value:
    assert isinstance(call.args[0], Map)
    return shallow_copy(call.args[0])


def _view(pick: Callable[[Value, Value], Value]) -> Model:
    def model(call: Call) -> Value:
        target = call.args[0]
        assert isinstance(target, Map)
        pairs = zip(members_of(call.frame, target), target.entries.values(), strict=True)
        return Lazy([pick(key, entry.value) for key, entry in pairs], "list", call.span).watch(
            [target], False, call.frame
        )

    return model


_MAP_METHODS: dict[str, Model] = {
    "get": allowing_any(_get),
    "copy": _copy,
    "keys": _view(lambda key, _: key),
    "values": _view(lambda _, value: value),
    "items": _view(lambda key, value: Seq([key, value], "tuple")),
    "update": map_mutator(_update),
    "pop": map_mutator(_pop),
    "setdefault": map_mutator(_setdefault),
    "clear": map_mutator(_clear),
}


def _path_attribute(frame: Frame, owner: Const, name: str, span: Span) -> Value | None:
    if name in _PATH_PROPERTIES:
        return traced(getattr(owner.value, name), span)
    if name == "parents":
        return traced(tuple(owner.value.parents), span)
    if model := frame.machine.models.get(f"pathlib.Path.{name}"):
        return Bound(Native(model), owner)
    return _method_of(owner, name, span) or Unknown(f"Path.{name} is not followed", span)


def _method_of(owner: Const | Seq, name: str, span: Span) -> Value | None:
    kind: type = _PLAIN_TYPES[owner.kind] if isinstance(owner, Seq) else type(plain(owner))
    if not hasattr(kind, name):
        return None
    if name not in MUTATING_METHODS and (name.startswith("_") or not callable(getattr(kind, name))):
        return Unknown(f"the attribute {name} is not followed", span, mutable_among([owner]))
    return Bound(Native(_sequence_method(name) if isinstance(owner, Seq) else _constant_method(name)), owner)


def builtin_attribute(frame: Frame, owner: Const | Seq | Map, name: str, span: Span) -> Value | None:
    """An attribute of one of Python's own types, or None if it has none of that name."""
    if isinstance(owner, Map):
        return Bound(Native(_MAP_METHODS.get(name) or map_mutator(_unfollowed)), owner) if hasattr(dict, name) else None
    if isinstance(owner, OpenFile | Sink):
        model = frame.machine.models.get(f"io.TextIO.{name}")
        return Bound(Native(model), owner) if model else Unknown(f"{name}() is not followed", span, [owner])
    if isinstance(owner, Seq):
        # A model may give a list where the library has an array.
        return Native(allowing_any(lambda call: owner)) if name in _ARRAY_METHODS else _method_of(owner, name, span)
    return (
        _path_attribute(frame, owner, name, span)
        if isinstance(owner.value, PurePath)
        else _method_of(owner, name, span)
    )
