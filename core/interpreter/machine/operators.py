"""Arithmetic, comparison, indexing and iteration on traced values."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Hashable, Iterable, Sized
from typing import Any, cast

from ...python.source import NodeSpan
from ...python.syntax import OPERATORS
from ...values import (
    MAX_BITS,
    Const,
    Entry,
    Length,
    Map,
    Origin,
    Outside,
    Seq,
    Sum,
    Symbol,
    Unknown,
    UnknownValueError,
    Value,
    one_or_many,
    plain,
    traced,
    unknown_part,
)
from ...workspace.source import Span
from .escape import escape
from .heap import mutable_among
from .objects import Class, Frame, Function, Instance, Module, Native, Record, special_method
from .symbolic import Proxy, proxy_of

MAX_ITEMS = 100_000
MAX_CHARACTERS = 10_000_000
_HUGE_WIDTH = re.compile(r"(?:%[-+ #0]*|[:.][^{}\d]{0,4})(?:\d{7}|\*|\{)")

_OPERATOR_NAMES: dict[type[ast.AST], str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod",
    ast.Pow: "pow", ast.LShift: "lshift", ast.RShift: "rshift", ast.BitOr: "or_", ast.BitAnd: "and_",
    ast.BitXor: "xor", ast.MatMult: "matmul", ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert", ast.Eq: "eq",
    ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge",
}  # fmt: skip
_ARITHMETIC = {node: getattr(operator, name) for node, name in _OPERATOR_NAMES.items()}


def method_name(op: ast.AST) -> str:
    """An operator's name as in its special method, such as "add"."""
    return _OPERATOR_NAMES[type(op)].rstrip("_")


def too_large(span: Span) -> UnknownValueError:
    """The error for a value that passes the limit on size."""
    return UnknownValueError(Unknown("it is larger than the limit on a value's size", span))


def refuse_huge_format(template: str, span: Span) -> None:
    """Raise UnknownValueError for a format whose width would fill the memory."""
    if _HUGE_WIDTH.search(template):
        raise too_large(span)


def derived_origin(span: Span, inputs: Iterable[Value]) -> Origin:
    """What is computed from a command-line value can only be changed on the command line."""
    return next((value.origin for value in inputs if isinstance(value.origin, Outside)), span)


def _size(data: object) -> int:
    """In items, of which a text has one for about every 64 characters."""
    if isinstance(data, str | bytes):
        return len(data) // 64
    return len(cast("Sized", data)) if isinstance(data, list | tuple | set | dict) else 0


def fold(frame: Frame, span: Span, function: Callable[..., Any], *inputs: Value) -> Value:
    """Apply a pure function to known values."""
    arguments = [plain(value) for value in inputs]
    frame.machine.heap.visits += sum(map(_size, arguments))
    try:
        result = function(*arguments)
    except (ArithmeticError, LookupError, TypeError, ValueError, AttributeError) as error:
        return frame.machine.fail(type(error).__name__, str(error), span)
    except MemoryError:
        raise too_large(span) from None
    if isinstance(result, str | bytes) and len(result) > MAX_CHARACTERS:
        raise too_large(span)
    if isinstance(result, int) and result.bit_length() > MAX_BITS:
        raise too_large(span)
    frame.machine.heap.work += _size(result)
    return traced(result, derived_origin(span, inputs))


def _defines_truth(cls: Class | None) -> bool:
    methods = (cls.find(name) for name in ("__len__", "__bool__")) if cls else ()
    return any(method and not isinstance(method, Symbol) for method in methods)


def truth(value: Value) -> bool | None:
    """Whether a value counts as true, or None if that cannot be told."""
    if isinstance(value, Const):
        return bool(value.value)
    if proxy := proxy_of(value):
        return proxy.truth()
    if isinstance(value, Seq):
        return True if value.kind == "iterator" else None if value.lost else bool(value.items)
    if isinstance(value, Map):
        return None if value.rest else bool(value.entries)
    if isinstance(value, Instance) and _defines_truth(value.cls):
        return None
    return True if isinstance(value, Function | Class | Module | Instance | Native) else None


def key_of(value: Value) -> Hashable:
    """A value as a dict's key. Raises UnknownValueError."""
    key = plain(value)
    try:
        hash(key)
    except TypeError:
        raise UnknownValueError(Unknown("it cannot be a key", value.origin)) from None
    if any(isinstance(part, slice) for part in one_or_many(key)):  # hashable since Python 3.12, but many places at once
        raise UnknownValueError(Unknown("it cannot be a key", value.origin))
    return key


def members_of(frame: Frame, value: Value, any_order: bool = False) -> list[Value]:
    """What a loop over the value yields. An iterator is used up."""
    if gap := unknown_part(value):
        raise UnknownValueError(Unknown(gap.reason, gap.origin, mutable_among([value])))
    if isinstance(value, Seq) and (value.ordered or any_order or len(value.items) < 2):
        items = list(value.items)
        frame.machine.heap.visits += len(items)
        if value.kind == "iterator":
            frame.machine.heap.touch(value)
            value.items = []
        return items
    if isinstance(value, Map):
        frame.machine.heap.work += len(value.entries)
        return [traced(key, entry.key or value.origin) for key, entry in value.entries.items()]
    if isinstance(value, Const) and isinstance(value.value, str | bytes | range) and not value.value[MAX_ITEMS:]:
        frame.machine.heap.work += len(value.value)
        return [Const(item, value.origin) for item in value.value]
    if special_method(value, "__iter__"):
        doubt = Unknown("its own __iter__ is not followed", value.origin)
        raise UnknownValueError(escape(frame, [value], doubt, ["__iter__", "__next__"]))
    reason = "the order of its items is not fixed" if isinstance(value, Seq) else "its items cannot be listed"
    raise UnknownValueError(Unknown(reason, value.origin, mutable_among([value])))


def is_listed(value: Seq) -> bool:
    """Whether its items can be used as they stand, without the copy that `members_of` makes."""
    return _is_sequence(value) and value.ordered and not value.lost


def as_set(items: Iterable[Value], origin: Origin) -> Seq:
    """A set of the items, without repeats."""
    distinct: dict[Hashable, Value] = {}
    for item in items:
        distinct.setdefault(key_of(item), item)
    return Seq(list(distinct.values()), "set", origin)


def _is_sequence(value: Value) -> bool:
    return isinstance(value, Seq) and value.kind in ("list", "tuple")


def _refuse_huge_result(op: ast.operator, left: object, right: object, span: Span) -> None:
    if isinstance(op, ast.Pow | ast.LShift) and isinstance(left, int) and isinstance(right, int):
        if right > MAX_BITS or (isinstance(op, ast.Pow) and left.bit_length() * right > 2 * MAX_BITS):
            raise too_large(span)
    elif isinstance(op, ast.Mod) and isinstance(left, str | bytes):
        refuse_huge_format(str(left), span)
    elif isinstance(op, ast.Mult):
        for text, times in ((left, right), (right, left)):
            if isinstance(text, str | bytes) and isinstance(times, int) and len(text) * times > MAX_CHARACTERS:
                raise too_large(span)


def _by_proxy(frame: Frame, op: ast.AST, left: Value, right: Value, span: Span) -> Value | None:
    for operand, other, is_left in ((left, right, True), (right, left, False)):
        proxy = proxy_of(operand)
        if (
            proxy
            and isinstance(span, NodeSpan)
            and (result := proxy.operate(frame, OPERATORS[type(op)], other, is_left, span))
        ):
            return result
    return None


def _concatenated(frame: Frame, left: Seq, right: Seq, span: Span) -> Value:
    if left.kind != right.kind:
        return frame.machine.fail("TypeError", f"cannot add a {right.kind} to a {left.kind}", span)
    if len(left.items) + len(right.items) > MAX_ITEMS:
        raise too_large(span)
    return Seq(members_of(frame, left) + members_of(frame, right), left.kind, span)


def _repeated(frame: Frame, items: Seq, count: Value, span: Span) -> Value:
    times = plain(count)
    if not isinstance(times, int):
        return frame.machine.fail("TypeError", "a list can only be multiplied by an integer", span)
    if max(len(items.items), 1) * abs(times) > MAX_ITEMS:
        raise too_large(span)
    frame.machine.heap.visits += len(items.items) * max(times, 0)
    return Seq(members_of(frame, items) * times, items.kind, derived_origin(span, [count]))


def _united(left: Map, right: Map, span: Span) -> Value:
    if gap := left.rest or right.rest:
        raise UnknownValueError(gap)
    return Map({**left.entries, **right.entries}, span)


def _on_containers(frame: Frame, op: ast.operator, left: Value, right: Value, span: Span) -> Value | None:
    """Containers are combined item by item, so that each item keeps its origin."""
    match op, left, right:
        case ast.Add(), Seq(kind="list" | "tuple"), Seq():
            return _concatenated(frame, left, right, span)
        case ast.Mult(), Seq(kind="list" | "tuple"), _:
            return _repeated(frame, left, right, span)
        case ast.Mult(), _, Seq(kind="list" | "tuple"):
            return _repeated(frame, right, left, span)
        case ast.BitOr(), Map(), Map():
            return _united(left, right, span)
        case _:
            return None


def binary(frame: Frame, op: ast.operator, left: Value, right: Value, span: Span) -> Value:
    """The result of arithmetic. Raises UnknownValueError."""
    if result := _by_proxy(frame, op, left, right, span) or _on_containers(frame, op, left, right, span):
        return result
    _refuse_huge_result(op, plain(left), plain(right), span)
    result = fold(frame, span, _ARITHMETIC[type(op)], left, right)
    if isinstance(op, ast.Add) and isinstance(result, Const) and type(result.value) is int:
        terms = [term if isinstance(term, Length) else Const(plain(term), term.origin) for term in (left, right)]
        return Sum(result.value, result.origin, terms)
    return result


def unary(frame: Frame, op: ast.unaryop, operand: Value, span: Span) -> Value:
    """The result of `-x`, `+x`, `~x` or `not x`."""
    if not isinstance(op, ast.Not):
        return fold(frame, span, _ARITHMETIC[type(op)], operand)
    holds = truth(operand)
    return doubt_about(operand, span) if holds is None else Const(not holds, derived_origin(span, [operand]))


def doubt_about(value: Value, span: Span) -> Unknown:
    """The Unknown that stands for a test of this value."""
    gap = unknown_part(value)
    if gap:
        return Unknown(gap.reason, gap.origin or span)
    return Unknown("only running the program tells whether this condition holds", span)


def _identical(left: Value, right: Value, span: Span) -> bool:
    if any(isinstance(one, Proxy) and isinstance(other, Const) for one, other in ((left, right), (right, left))):
        return False
    for value in (left, right):
        if isinstance(value, Unknown):
            raise UnknownValueError(value)
    if isinstance(left, Const) and isinstance(right, Const):
        if isinstance(left.value, bool | None) or isinstance(right.value, bool | None):
            return left.value is right.value
    elif not (isinstance(left, Seq) and isinstance(right, Seq) and left.kind == "tuple"):
        return left is right
    raise UnknownValueError(Unknown("the identity of equal values is not defined", span))


def _contains(frame: Frame, container: Value, item: Value, span: Span) -> Value:
    if isinstance(container, Map):
        found = container.get(key_of(item))
        if container.rest and isinstance(found, Unknown):
            raise UnknownValueError(container.rest)
        return Const(found is not None, span)
    if isinstance(container, Seq) and container.kind != "iterator":
        container = Seq(members_of(frame, container, any_order=True))
    elif isinstance(container, Const) and isinstance(container.value, range) and not isinstance(plain(item), int):
        container = Seq(members_of(frame, container))
    return fold(frame, span, operator.contains, container, item)


def compare(frame: Frame, op: ast.cmpop, left: Value, right: Value, span: Span) -> Value:
    """The result of one comparison."""
    if isinstance(op, ast.Is | ast.IsNot):
        return Const(_identical(left, right, span) == isinstance(op, ast.Is), span)
    if result := _by_proxy(frame, op, left, right, span):
        return result
    if isinstance(op, ast.In | ast.NotIn):
        found = _contains(frame, right, left, span)
        return found if isinstance(op, ast.In) else unary(frame, ast.Not(), found, span)
    return fold(frame, span, _ARITHMETIC[type(op)], left, right)


def _missing_key(key: object, container: Map) -> str:
    """A key that is only spelled otherwise, as a heading often is, is named too."""
    spelling = key.casefold() if isinstance(key, str) else None
    alike = (other for other in container.entries if isinstance(other, str) and other.strip().casefold() == spelling)
    return next((f"{key!r}, though there is a key {other!r}" for other in alike), repr(key))


def get_item(frame: Frame, container: Value, index: Value, span: Span) -> Value:
    """The value of `container[index]`."""
    if isinstance(container, Map):
        key = key_of(index)
        return container.get(key) or frame.machine.fail("KeyError", _missing_key(key, container), span)
    if isinstance(container, Seq) and _is_sequence(container):
        items, position = container.items if is_listed(container) else members_of(frame, container), plain(index)
        try:
            if isinstance(position, slice):
                frame.machine.heap.visits += len(range(len(items))[position])
                return Seq(items[position], container.kind, span)
            return items[operator.index(position)]
        except (IndexError, TypeError, ValueError) as error:
            return frame.machine.fail(type(error).__name__, str(error), span)
    return fold(frame, span, operator.getitem, container, index)


def store(frame: Frame, target: Map, key: Hashable, entry: Entry) -> None:
    """Set a key as the user's code would, so that a Record can convert the value."""
    frame.machine.heap.put(target, key, target.adopt(key, entry) if isinstance(target, Record) else entry)


def change_item(frame: Frame, container: Value, index: Value, entry: Entry | None, span: Span) -> None:
    """Carry out `container[index] = ...`, or `del container[index]` when there is no entry."""
    heap = frame.machine.heap
    assigned = mutable_among([entry.value] if entry else [])
    frame.machine.doubts += bool(unknown_part(container) or unknown_part(index))
    try:
        key = plain(index) if isinstance(container, Seq) else key_of(index)
        if isinstance(container, Map):
            if entry:
                store(frame, container, key, entry)
            elif container.get(key) is None:
                frame.machine.fail("KeyError", repr(key), span)
            else:
                heap.remove(container, key)
        elif isinstance(container, Seq) and container.kind == "list":
            _change_list(frame, container, key, entry, span)
        elif isinstance(container, Unknown | Instance):
            heap.invalidate_key([container], key, Unknown("it may be assigned here", span, assigned))
        else:
            frame.machine.fail("TypeError", "this value does not support item assignment", span)
    except UnknownValueError as gap:
        frame.machine.doubts += 1
        doubt = Unknown(gap.unknown.reason, gap.unknown.origin or span, assigned)
        if isinstance(container, Map | Seq):
            heap.invalidate(container, doubt)
        else:
            heap.invalidate_reachable([container], doubt)


def _change_list(frame: Frame, target: Seq, position: Any, entry: Entry | None, span: Span) -> None:
    if entry and is_listed(target) and type(position) is int and 0 <= position < len(target.items):
        frame.machine.heap.touch(target)
        target.items[position] = entry.value
        return
    items = members_of(frame, target)
    try:
        if entry is None:
            del items[position]
        elif isinstance(position, slice):
            items[position] = members_of(frame, entry.value)
        else:
            items[position] = entry.value
    except (IndexError, TypeError, ValueError) as error:
        frame.machine.fail(type(error).__name__, str(error), span)
    frame.machine.heap.touch(target)
    target.items = items
