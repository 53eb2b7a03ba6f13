"""Evaluating expressions, and assigning to their targets."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable, Hashable
from functools import partial, reduce
from typing import Any

from ...python.source import NodeSpan
from ...python.syntax import method_called
from ...values import (
    MAX_BITS,
    Const,
    Entry,
    Map,
    MaybeAbsent,
    Seq,
    Symbol,
    Unknown,
    UnknownValueError,
    Value,
    plain,
    unknown_part,
)
from .attributes import change_attribute, get_attribute
from .generators import yield_value
from .groups import empty_groups, group_at, is_empty_list
from .heap import mutable_among, one_of
from .objects import MUTATING_METHODS, Call, DefaultMap, Frame, Function, Instance, Lazy, Native, Raised
from .operators import (
    MAX_ITEMS,
    as_set,
    binary,
    change_item,
    compare,
    derived_origin,
    doubt_about,
    fold,
    get_item,
    key_of,
    members_of,
    method_name,
    refuse_huge_format,
    too_large,
    truth,
    unary,
)
from .options import on_each_option, options_of
from .symbolic import Part, Proxy, doubt_of_branch, many, parts_of, proxy_of

_NOTEBOOK_BUILTINS = ("get_ipython", "display", "exit", "quit", "xrange", "unicode")

_LONG_TABLE = 16  # class names and palettes are most of what a dataset's module costs to read


def evaluate(frame: Frame, node: ast.expr) -> Value:
    """The value of an expression, which is Unknown if it cannot be worked out."""
    if type(node) is ast.Constant:
        return _constant(frame, node)
    evaluator = _EVALUATORS.get(type(node))
    try:
        value = evaluator(frame, node) if evaluator else Unknown("this syntax is not followed", frame.span(node))
    except UnknownValueError as gap:
        value = Unknown(gap.unknown.reason, gap.unknown.origin or frame.span(node), gap.unknown.aliases)
    if isinstance(value, Unknown) and not isinstance(node, ast.Name) and _may_have_raised(frame, value):
        frame.machine.doubts += 1
    return value


def _may_have_raised(frame: Frame, value: Unknown) -> bool:
    if isinstance(value, Symbol):
        return "()" in value.name or frame.machine.model_for(value.name) is None
    return not isinstance(value, Proxy) or value.may_have_raised()


def _constant(frame: Frame, node: ast.Constant) -> Value:
    if type(node.value) is int and node.value.bit_length() > MAX_BITS:
        return too_large(frame.span(node)).unknown
    return Const(node.value, frame.span(node))


def _name(frame: Frame, node: ast.Name) -> Value:
    if value := frame.lookup(node.id):
        if isinstance(value, Lazy) and value.is_stale():
            return Unknown("it loops over a list that was changed in the meantime", frame.span(node), [value])
        return value
    if hasattr(builtins, node.id) or node.id in _NOTEBOOK_BUILTINS:
        return Symbol(f"builtins.{node.id}", frame.span(node))
    for scope in (outer.scope for outer in frame.chain()):
        if isinstance(scope.rest, Symbol):  # from library import *
            return frame.machine.library(f"{scope.rest.name}.{node.id}", frame.span(node))
        if scope.rest and not isinstance(scope.rest, MaybeAbsent):
            return Unknown(scope.rest.reason, scope.rest.origin, scope.rest.aliases)
    return frame.machine.fail("NameError", f"name {node.id!r} is not defined", frame.span(node))


def _spread(frame: Frame, nodes: list[ast.expr]) -> tuple[list[Value], Unknown | None]:
    """The values up to the first `*unknown`, and an Unknown for those from there on."""
    known: list[Value] = []
    gap: Unknown | None = None
    for node in nodes:
        value = evaluate(frame, node.value if isinstance(node, ast.Starred) else node)
        if gap:
            gap = Unknown(gap.reason, gap.origin, mutable_among([gap, value]))
            continue
        try:
            known += members_of(frame, value) if isinstance(node, ast.Starred) else [value]
            if len(known) > MAX_ITEMS:
                raise too_large(frame.span(node))
        except UnknownValueError as missing:
            gap = missing.unknown
    return known, gap


def _is_table_row(node: ast.expr) -> bool:
    cells = node.elts if isinstance(node, ast.List | ast.Tuple) else [node]
    return all(type(cell) is ast.Constant for cell in cells)


def _renewed(row: Value) -> Value:
    return Seq(list(row.items), row.kind, row.origin) if isinstance(row, Seq) else row


def _display(frame: Frame, node: ast.List | ast.Tuple | ast.Set) -> Value:
    if known := frame.source.constants.get(node):
        return Seq(list(map(_renewed, known)), "list" if isinstance(node, ast.List) else "tuple", frame.span(node))
    constants = [_constant(frame, element) for element in node.elts if type(element) is ast.Constant]
    items, gap = (constants, None) if len(constants) == len(node.elts) <= MAX_ITEMS else _spread(frame, node.elts)
    if len(items) >= _LONG_TABLE and not gap and not isinstance(node, ast.Set) and all(map(_is_table_row, node.elts)):
        frame.source.constants[node] = list(map(_renewed, items))
    if gap:
        return Unknown(gap.reason, gap.origin, mutable_among([*items, gap]))
    if isinstance(node, ast.Set):
        return as_set(items, frame.span(node))
    return Seq(items, "list" if isinstance(node, ast.List) else "tuple", frame.span(node))


def _dict(frame: Frame, node: ast.Dict) -> Value:
    result = Map(None, frame.span(node))
    for key_node, value_node in zip(node.keys, node.values, strict=True):
        key = evaluate(frame, key_node) if key_node else None
        value = evaluate(frame, value_node)
        try:
            if key and key_node:
                result.entries[key_of(key)] = Entry(value, frame.span(value_node), frame.span(key_node))
            elif isinstance(value, Map) and not value.rest:
                result.entries.update(value.entries)
            else:
                raise UnknownValueError(doubt_about(value, frame.span(value_node)))
        except UnknownValueError as gap:
            frame.machine.heap.invalidate(
                result, Unknown(gap.unknown.reason, gap.unknown.origin, mutable_among([value]))
            )
    return result


def _positional(frame: Frame, node: ast.Call, callee: Value) -> tuple[list[Value], Unknown | None]:
    stops_early = isinstance(callee, Symbol) and callee.name in _STOP_EARLY
    if not (stops_early and any(isinstance(argument, ast.GeneratorExp) for argument in node.args)):
        return _spread(frame, node.args)
    outcome, world = frame.machine.heap.attempt(lambda: _spread(frame, node.args))
    frame.machine.heap.invalidate_partial_run(world, Unknown("the generator may not run to its end", frame.span(node)))
    if isinstance(outcome, Raised):
        raise outcome
    return outcome


def _as_one_dict(value: Value) -> Value:
    """For `{...} if test else {}`, a dict with the keys of either. What they differ on is unknown."""
    options = [option for option in getattr(value, "options", ()) if isinstance(option, Map) and not option.rest]
    if not isinstance(value, Unknown) or not options or len(options) < len(value.options):
        return value
    keys = dict.fromkeys(key for option in options for key in option.entries)
    return Map({key: Entry(one_of([option.get(key) for option in options], value)) for key in keys})


def _spread_keywords(call: Call, given: Value) -> Hashable:
    """Add `**given` to a call. Returns a name that is given twice, if any."""
    value = _as_one_dict(given)
    if isinstance(value, Map):
        is_certain = value is given and not value.rest
        if is_certain and (repeated := next((name for name in value.entries if name in call.kwargs), None)):
            return repeated
        call.kwargs.update((str(key), entry) for key, entry in value.entries.items())
    if not isinstance(value, Map) or (value.rest and not isinstance(value.rest, MaybeAbsent)):
        call.rest = unknown_part(value) or doubt_about(value, call.span)
    return None


def _call(frame: Frame, node: ast.Call) -> Value:
    callee = evaluate(frame, node.func)
    args, rest = _positional(frame, node, callee)
    call = Call(frame, frame.span(node), args, {}, rest)
    for keyword in node.keywords:
        value = evaluate(frame, keyword.value)
        if keyword.arg and keyword.arg not in call.kwargs:
            call.kwargs[keyword.arg] = Entry(value, frame.span(keyword.value), frame.span(keyword))
        elif repeated := keyword.arg or _spread_keywords(call, value):
            return frame.machine.fail("TypeError", f"multiple values for argument {repeated!r}", call.span)
    only_reads = method_called(call.span) in _READ_ONLY_METHODS and not _is_callable_among(args)
    if type(callee) is Unknown and only_reads and not options_of(frame, callee):
        return Unknown(callee.reason, callee.origin, mutable_among([callee, *call.values()]))
    return frame.machine.call(callee, call)


_STOP_EARLY = ("builtins.any", "builtins.all", "builtins.next")
_READ_ONLY_METHODS = frozenset({*dir(str), *dir(dict), *dir(list), "info", "debug", "warning"}) - MUTATING_METHODS


def _is_callable_among(values: list[Value]) -> bool:
    return any(isinstance(value, Function) for value in values)


def _depending_on(operands: list[Value], compute: Callable[[], Value]) -> Value:
    """An unknown result may still be, or hold, part of an operand."""
    try:
        return compute()
    except UnknownValueError as gap:
        raise UnknownValueError(Unknown(gap.unknown.reason, gap.unknown.origin, mutable_among(operands))) from None


def _contents(container: Value, index: Value) -> list[Value]:
    """What an item may be. It is never the container itself."""
    if isinstance(container, Const) or not isinstance(index, Unknown) or unknown_part(container):
        return [container]
    if isinstance(container, Map) and not isinstance(container, DefaultMap):
        return [entry.value for entry in container.entries.values()]
    return container.items if isinstance(container, Seq) else [container]


def _item_or_unknown(frame: Frame, index: Value, span: NodeSpan, container: Value) -> Value:
    try:
        return _item(frame, index, span, container)
    except UnknownValueError as gap:
        return gap.unknown


def _subscript(frame: Frame, node: ast.Subscript) -> Value:
    container, index, span = evaluate(frame, node.value), evaluate(frame, node.slice), frame.span(node)
    return _item(frame, index, span, container)


def _item(frame: Frame, index: Value, span: NodeSpan, container: Value) -> Value:
    if found := on_each_option(frame, container, lambda option: _item_or_unknown(frame, index, span, option)):
        return found
    if (proxy := proxy_of(container)) and (found := proxy.item(frame, index, span)):
        return found
    if isinstance(index, Proxy) and (found := index.as_key(frame, container, span)):
        return found
    if found := group_at(container, index):
        return found
    if isinstance(container, Symbol):
        return frame.machine.subscripted(container, index) or Symbol(f"{container.name}()", span, container.aliases)
    if isinstance(container, Instance) and container.cls and (method := container.cls.find("__getitem__")):
        return Call(frame, span).invoke(method, container, index)
    if isinstance(container, DefaultMap) and isinstance(index, Const) and container.get(key_of(index)) is None:
        change_item(frame, container, index, Entry(Call(frame, span).invoke(container.factory)), span)
    return _depending_on(_contents(container, index), lambda: get_item(frame, container, index, span))


def _slice(frame: Frame, node: ast.Slice) -> Value:
    bounds = [evaluate(frame, part) if part else Const(None) for part in (node.lower, node.upper, node.step)]
    return Const(slice(*map(plain, bounds)))


def _binary(frame: Frame, node: ast.BinOp) -> Value:
    left, right = evaluate(frame, node.left), evaluate(frame, node.right)
    for operand, other, name in ((left, right, "__{}__"), (right, left, "__r{}__")):
        method = isinstance(operand, Instance) and operand.cls and operand.cls.find(name.format(method_name(node.op)))
        if isinstance(method, Function):
            return Call(frame, frame.span(node)).invoke(method, operand, other)
    return _depending_on([left, right], lambda: binary(frame, node.op, left, right, frame.span(node)))


def _boolean(frame: Frame, node: ast.BoolOp, first: int = 0) -> Value:
    value = evaluate(frame, node.values[first])
    holds = truth(value)
    if first == len(node.values) - 1 or holds == isinstance(node.op, ast.Or):
        return value
    if holds is not None:
        return _boolean(frame, node, first + 1)
    doubt = doubt_about(value, frame.span(node))
    return one_of(frame.machine.either(doubt, lambda: value, lambda: _boolean(frame, node, first + 1)), doubt)


def _compare(frame: Frame, node: ast.Compare) -> Value:
    def chain(left: Value, index: int) -> Value:
        right = evaluate(frame, node.comparators[index])
        try:
            result = compare(frame, node.ops[index], left, right, frame.span(node))
        except UnknownValueError as gap:
            result = Unknown(gap.unknown.reason, gap.unknown.origin or frame.span(node), gap.unknown.aliases)
        if index == len(node.ops) - 1 or (holds := truth(result)) is False:
            return result
        if holds:
            return chain(right, index + 1)
        frame.machine.either(doubt_about(result, frame.span(node)), lambda: result, lambda: chain(right, index + 1))
        return result

    return chain(evaluate(frame, node.left), 0)


def _conditional(frame: Frame, node: ast.IfExp) -> Value:
    test = evaluate(frame, node.test)
    if (holds := truth(test)) is not None:
        return evaluate(frame, node.body if holds else node.orelse)
    doubt = doubt_about(test, frame.span(node.test))
    doubt = doubt_of_branch(doubt.reason, frame.span(node.test), test) if isinstance(test, Proxy) else doubt
    results = frame.machine.either(doubt, lambda: evaluate(frame, node.body), lambda: evaluate(frame, node.orelse))
    return one_of(results, doubt)


def _formatted(frame: Frame, node: ast.FormattedValue) -> Value:
    convert: Callable[[Any], Any] = {115: str, 114: repr, 97: ascii}.get(node.conversion, lambda value: value)
    value = evaluate(frame, node.value)
    if isinstance(value, Proxy) and node.format_spec is None and node.conversion in (-1, ord("s")):
        return Call(frame, frame.span(node)).invoke(Symbol("builtins.str"), value)
    spec = evaluate(frame, node.format_spec) if node.format_spec else Const("")
    refuse_huge_format(f":{plain(spec)}", frame.span(node))

    def render(item: object, pattern: str) -> str:
        return format(convert(item), pattern)

    return fold(frame, frame.span(node), render, value, spec)


def _joined(frame: Frame, node: ast.JoinedStr) -> Value:
    parts = [evaluate(frame, part) for part in node.values]
    if sum(isinstance(part, Unknown) for part in parts) == 1 and any(isinstance(part, Proxy) for part in parts):
        return reduce(lambda text, part: binary(frame, ast.Add(), text, part, frame.span(node)), parts)

    def join(*texts: str) -> str:
        return "".join(texts)

    return fold(frame, frame.span(node), join, *parts)


Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class _ComprehensionRun:
    """One evaluation of a comprehension: the rows that it makes, and what was not known on the way."""

    def __init__(self, outer: Frame, node: Comprehension) -> None:
        self.outer, self.node, self.frame, self.span = outer, node, outer.nested(), outer.span(node)
        self.frame.outer_names = {
            part.target.id: outer.outer_names.get(part.target.id, outer.scope)
            for part in ast.walk(node)
            if isinstance(part, ast.NamedExpr)
        }
        self.rows: list[list[Value]] = []
        self.gaps: list[Unknown] = []
        self.inputs: list[Value] = []
        self.is_ordered = True
        self.tags: list[Hashable] = []  # of the parts that stand for whole datasets, while they are being visited
        self.parts: list[Part] = []
        self.is_symbolic = False

    def generate(self, level: int) -> None:
        """Run the `for` clause at that depth, or past the last one, make a row."""
        node = self.node
        if level == len(node.generators):
            written = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
            self.rows.append([evaluate(self.frame, expression) for expression in written])
            self.parts.append(Part(self.rows[-1][0], self.tags[-1] if self.tags else None))
            return
        source = evaluate(self.frame if level else self.outer, node.generators[level].iter)
        self.inputs.append(source)
        if not isinstance(node, ast.DictComp) and (known := parts_of(self.frame, source)) is not None:
            self._visit_samples(level, known)
        else:
            self._visit_items(level, source)

    def _visit_samples(self, level: int, parts: list[Part]) -> None:
        self.is_symbolic = True
        for item, tag in parts:
            self.tags.append(tag)
            self._visit(level, item)
            self.tags.pop()

    def _visit_items(self, level: int, source: Value) -> None:
        machine = self.frame.machine
        if isinstance(source, Seq) and not source.ordered and len(source.items) > 1:
            self.is_ordered = False
        try:
            for item in members_of(self.frame, source, any_order=not isinstance(self.node, ast.DictComp)):
                if not machine.spend(self.span) or len(self.rows) > MAX_ITEMS:
                    raise too_large(self.span)
                self._visit(level, item)
        except UnknownValueError as gap:
            unknown = Unknown(gap.unknown.reason, gap.unknown.origin, mutable_among([source]))
            self.gaps.append(unknown)
            machine.repeat(unknown, self.span, lambda: self._visit(level, unknown))

    def _visit(self, level: int, item: Value) -> None:
        frame, clause = self.frame, self.node.generators[level]
        assign(frame, clause.target, Entry(item))
        for condition in clause.ifs:
            holds = truth(test := evaluate(frame, condition))
            if holds is None:
                self.gaps.append(doubt_about(test, frame.span(condition)))
                frame.machine.either(self.gaps[-1], lambda: self.generate(level + 1), lambda: None)
            if not holds:
                return
        self.generate(level + 1)

    def unknown_result(self) -> Value:
        node, gap = self.node, self.gaps[0]
        if isinstance(node, ast.DictComp) and isinstance(node.value, ast.List) and not node.value.elts:
            return empty_groups(gap, self.span)
        return Unknown(gap.reason, gap.origin, mutable_among(value for row in self.rows for value in row))

    def known_result(self) -> Value:
        origin, rows = derived_origin(self.span, self.inputs), self.rows
        if isinstance(self.node, ast.DictComp):
            values = [value for _, value in rows]
            return _depending_on(values, lambda: Map({key_of(key): Entry(value) for key, value in rows}, origin))
        items = [row[0] for row in rows]
        if isinstance(self.node, ast.GeneratorExp):
            names = {part.id for part in ast.walk(self.node) if isinstance(part, ast.Name)}
            outer_names = sorted(names - self.frame.scope.entries.keys())
            return Lazy(items, "iterator", origin, self.is_ordered).watch(self.inputs, False, self.outer, outer_names)
        return (
            Seq(items, "list", origin, self.is_ordered)
            if isinstance(self.node, ast.ListComp)
            else as_set(items, origin)
        )


def _comprehension(outer: Frame, node: Comprehension) -> Value:
    run = _ComprehensionRun(outer, node)
    run.generate(0)
    if run.gaps:
        return run.unknown_result()
    if not run.is_symbolic:
        return run.known_result()
    result = many(run.parts, run.span)
    return Call(run.frame, run.span).invoke(Symbol("builtins.set"), result) if isinstance(node, ast.SetComp) else result


def make_function(frame: Frame, node: ast.FunctionDef | ast.Lambda) -> Function:
    """The function object of a `def` or a lambda, with its defaults evaluated."""
    signature = node.args
    positional = [*signature.posonlyargs, *signature.args]
    pairs = [
        *zip(positional[len(positional) - len(signature.defaults) :], signature.defaults, strict=True),
        *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
    ]
    return Function(node, frame, {name.arg: evaluate(frame, default) for name, default in pairs if default})


def _walrus(frame: Frame, node: ast.NamedExpr) -> Value:
    value = evaluate(frame, node.value)
    assign(frame, node.target, Entry(value))
    return value


def _yield(frame: Frame, node: ast.Yield | ast.YieldFrom) -> Value:
    return yield_value(frame, node, evaluate(frame, node.value) if node.value else Const(None))


def _attribute(frame: Frame, node: ast.Attribute) -> Value:
    return get_attribute(frame, evaluate(frame, node.value), node.attr, frame.span(node))


def _unary(frame: Frame, node: ast.UnaryOp) -> Value:
    return unary(frame, node.op, evaluate(frame, node.operand), frame.span(node))


_EVALUATORS: dict[type, Callable[[Frame, Any], Value]] = {
    ast.Name: _name, ast.List: _display, ast.Tuple: _display, ast.Set: _display, ast.Dict: _dict, ast.Call: _call,
    ast.Attribute: _attribute, ast.Subscript: _subscript, ast.Slice: _slice, ast.BinOp: _binary, ast.UnaryOp: _unary,
    ast.BoolOp: _boolean, ast.Compare: _compare, ast.IfExp: _conditional, ast.JoinedStr: _joined,
    ast.FormattedValue: _formatted, ast.Lambda: make_function, ast.NamedExpr: _walrus, ast.ListComp: _comprehension,
    ast.SetComp: _comprehension, ast.DictComp: _comprehension, ast.GeneratorExp: _comprehension,
    ast.Yield: _yield, ast.YieldFrom: _yield,
}  # fmt: skip


def assign_item(frame: Frame, container: Value, index: Value, entry: Entry, span: NodeSpan) -> None:
    """Carry out `container[index] = ...`, through `__setitem__` if the class has one."""
    setter = container.cls.find("__setitem__") if isinstance(container, Instance) and container.cls else None
    if isinstance(setter, Function | Native):
        Call(frame, span).invoke(setter, container, index, entry.value)
    elif is_empty_list(entry.value) and group_at(container, index, entry.value):
        return
    elif not (isinstance(container, Proxy) and container.assign(frame, index, entry.value, span)):
        change_item(frame, container, index, entry, span)


def assign(frame: Frame, target: ast.expr, entry: Entry) -> None:
    """Bind a value to the target of an assignment or a loop."""
    span = frame.span(target)
    entry = Entry(entry.value, entry.site, span)
    if isinstance(target, ast.Name):
        frame.bind(target.id, entry)
    elif isinstance(target, ast.Attribute):
        change_attribute(frame, evaluate(frame, target.value), target.attr, entry, span)
    elif isinstance(target, ast.Subscript):
        assign_item(frame, evaluate(frame, target.value), evaluate(frame, target.slice), entry, span)
    elif isinstance(target, ast.Tuple | ast.List):
        for part, value in zip(target.elts, _unpack(frame, target, entry.value), strict=True):
            assign(frame, part.value if isinstance(part, ast.Starred) else part, Entry(value))


def _unpack(frame: Frame, target: ast.Tuple | ast.List, value: Value) -> list[Value]:
    count = len(target.elts)
    if isinstance(value, Unknown) and (options := options_of(frame, value)):
        doubt = Unknown(value.reason, value.origin)
        rows = frame.machine.either(doubt, *(partial(_unpack, frame, target, option) for option in options))
        return [one_of(column, doubt) for column in zip(*rows, strict=True)]
    if isinstance(value, Symbol):
        return [value] * count
    if (proxy := proxy_of(value)) and (fields := proxy.unpack(frame, count)):
        return fields
    try:
        items = members_of(frame, value)
    except UnknownValueError as gap:
        frame.machine.doubts += 1
        return [gap.unknown] * count
    star = next((index for index, part in enumerate(target.elts) if isinstance(part, ast.Starred)), None)
    if star is not None and len(items) >= count - 1:
        end = len(items) - (count - 1 - star)
        return [*items[:star], Seq(items[star:end], "list", frame.span(target)), *items[end:]]
    if len(items) != count:
        return [frame.machine.fail("ValueError", "wrong number of values to unpack", frame.span(target))] * count
    return items
