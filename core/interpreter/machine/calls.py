"""Calling the user's functions and classes, models, and code that cannot be read."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from functools import lru_cache

from ...python.syntax import method_called
from ...values import Const, Entry, Map, Seq, Symbol, Unknown, UnknownValueError, Value
from .heap import held_by, mutable_among
from .objects import MUTATING_METHODS, Bound, Call, Class, Frame, Function, Instance, Model, Native, Sink
from .symbolic import Proxy

MAX_CALL_DEPTH = 32
_CHANGES_ITS_ARGUMENT = ("shuffle", "insort", "heappush", "heappop", "heapify", "setitem", "delitem")


def dispatch(callee: Value, call: Call) -> Value:
    """Make a call in the way that the kind of the callee asks for."""
    if isinstance(callee, Symbol):
        model = call.machine.model_for(callee.name)
        return _run_model(model, call) if model else library_call(callee, call)
    if isinstance(callee, Proxy) and (result := callee.call(call)):
        return result
    if isinstance(callee, Native):
        return _run_model(callee.run, call)
    if isinstance(callee, Bound):
        return dispatch(callee.function, _with_receiver(call, callee.receiver))
    if isinstance(callee, Function):
        return _run_function(callee, call)
    if isinstance(callee, Class):
        return _instantiate(callee, call)
    return _call_object(callee, call)


def _call_object(callee: Value, call: Call) -> Value:
    if isinstance(callee, Instance) and callee.cls and (method := callee.cls.find("__call__")):
        if isinstance(method, Symbol) and (model := call.machine.model_for(f"{method.name}().__call__")):
            method = Native(model)
        return dispatch(method, _with_receiver(call, callee))
    if isinstance(callee, Const | Seq | Map):
        return call.machine.fail("TypeError", "this value cannot be called", call.span)
    return _unread(callee, call, "it is passed to code that could not be read")


def _with_receiver(call: Call, receiver: Value) -> Call:
    return Call(call.frame, call.span, [receiver, *call.args], call.kwargs, call.rest)


def _run_model(model: Model, call: Call) -> Value:
    try:
        return model(call)
    except UnknownValueError as gap:
        call.machine.doubts += 1
        doubt = Unknown(gap.unknown.reason, gap.unknown.origin or call.span, mutable_among(call.values()))
        for value in call.args:
            if isinstance(value, Seq) and value.kind == "iterator":
                call.machine.heap.invalidate(value, doubt)
        return doubt


def library_call(callee: Symbol, call: Call) -> Value:
    """The result of a call without a model.

    It is taken to leave its arguments alone, unless it is made to change them.
    """
    machine = call.machine
    machine.doubts += 1
    machine.recorded.append((callee.name, call))
    result = Symbol(f"{callee.name[-200:]}()", call.span, mutable_among([callee, *call.values()]))
    last = callee.name.rpartition(".")[2]
    if last in MUTATING_METHODS or last.startswith(_CHANGES_ITS_ARGUMENT):
        is_method = "()" in callee.name
        machine.heap.invalidate_reachable(
            [callee] if is_method else call.args[:1], Unknown(f"{last}() changes it", call.span)
        )
    for value in call.values():
        if isinstance(value, Sink) or (isinstance(value, Seq) and value.kind == "iterator"):
            machine.heap.invalidate(value, result)
    return result


class _Reach:
    """What code that is not read could change: the values that it is given, and all that its functions name."""

    def __init__(self, callee: Value, call: Call) -> None:
        self.values = mutable_among([callee, *call.values()])
        self.rebound: list[tuple[Map, str]] = []  # by `global` and `nonlocal`
        held = list(held_by(self.values))
        self._functions = [value for value in held if isinstance(value, Function)]
        self._classes = {value.cls: None for value in held if isinstance(value, Instance) and value.cls}
        if method := method_called(call.span):
            self._add_methods(method)
        for function in self._functions:  # grows as further functions are found
            self._add_body(function)

    def _add_function(self, value: Value | None) -> None:
        if isinstance(value, Function) and value not in self._functions:
            self._functions.append(value)

    def _add_methods(self, name: str) -> None:
        for cls in self._classes:
            self._add_function(cls.find(name))

    def _add_rebound(self, function: Function, names: list[str]) -> None:
        for frame in function.closure.chain():
            self.rebound += [
                (frame.scope, name) for name in names if frame.parent is None or name in frame.scope.entries
            ]

    def _add_body(self, function: Function) -> None:
        self.values += function.defaults.values()
        for node in ast.walk(function.node):
            if isinstance(node, ast.Attribute):
                self._add_methods(node.attr)
            elif isinstance(node, ast.Global | ast.Nonlocal):
                self._add_rebound(function, node.names)
            elif isinstance(node, ast.Name) and (value := function.closure.lookup(node.id)):
                self.values.append(value)
                self._add_function(value)


def _unread(callee: Value, call: Call, reason: str) -> Unknown:
    """The result of a call that is not followed. All that it can reach becomes unknown."""
    machine, reach = call.machine, _Reach(callee, call)
    machine.doubts += 1
    machine.recorded.append(("", call))
    for scope, name in reach.rebound:  # it may also keep its value
        machine.put(scope, name, Entry(Unknown(reason, call.span, mutable_among([scope.get(name), *reach.values]))))
    machine.invalidate_reachable(reach.values, Unknown(reason, call.span))
    return Unknown(reason, call.span, mutable_among(reach.values))


@lru_cache(maxsize=1024)
def _is_generator(node: ast.AST) -> bool:
    return any(isinstance(part, ast.Yield | ast.YieldFrom) for part in ast.walk(node))


def _run_function(function: Function, call: Call) -> Value:
    machine = call.machine
    if not machine.spend(call.span) or len(machine.running) >= MAX_CALL_DEPTH:
        return _unread(function, call, "reading it takes more than the limit of steps or of call depth")
    if function in machine.running and any(isinstance(value, Unknown) for value in call.values()):
        return _unread(function, call, "it passes through a function that calls itself on unknown data")
    if _is_generator(function.node):
        return _unread(function, call, "it passes through a generator function, which is not followed")
    frame = function.closure.nested()
    if problem := _bind_arguments(function, call, frame):
        return machine.fail("TypeError", problem, call.span)
    if function.owner and call.args:
        frame.method_of = (function.owner, call.args[0])
    machine.running.append(function)
    try:
        return machine.run_body(frame, function.node.body)
    finally:
        machine.running.pop()


def _bind_arguments(function: Function, call: Call, frame: Frame) -> str | None:
    """Fill the new scope, or say why the call does not fit."""
    signature, scope = function.node.args, frame.scope.entries
    positional = [argument.arg for argument in (*signature.posonlyargs, *signature.args)]
    by_keyword = {argument.arg for argument in (*signature.args, *signature.kwonlyargs)}
    scope.update((name, Entry(value)) for name, value in zip(positional, call.args, strict=False))
    extra, spare = Seq(call.args[len(positional) :], "tuple", call.span), Map(None, call.span)
    extra.lost = spare.rest = call.rest
    for name, entry in call.kwargs.items():
        if name not in by_keyword:
            spare.entries[name] = entry
        elif scope.setdefault(name, entry) is not entry:
            return f"multiple values for argument {name!r}"
    for name in function.parameters():
        if name not in scope:
            default = call.rest or function.defaults.get(name)
            if default is None:
                return f"missing argument {name!r}"
            scope[name] = Entry(default)
    return _bind_leftovers(signature, scope, extra, spare)


def _bind_leftovers(signature: ast.arguments, scope: dict[Hashable, Entry], extra: Seq, spare: Map) -> str | None:
    """Give `*args` and `**kwargs` what no parameter took, or say that there is nowhere to put it."""
    if signature.vararg:
        scope[signature.vararg.arg] = Entry(extra)
    elif extra.items:
        return "too many positional arguments"
    if signature.kwarg:
        scope[signature.kwarg.arg] = Entry(spare)
    elif spare.entries:
        return f"unexpected keyword argument {next(iter(spare.entries))!r}"
    return None


def _instantiate(cls: Class, call: Call) -> Value:
    if isinstance(cls.find("__new__"), Function):
        return _unread(cls, call, "its class has a __new__, which is not followed")
    instance = Instance(cls, Map(), call.span)
    initialiser = cls.find("__init__")
    if isinstance(initialiser, Symbol) and (model := call.machine.model_for(f"{initialiser.name}().__init__")):
        initialiser = Native(model)
    if isinstance(initialiser, Function | Native):
        dispatch(initialiser, _with_receiver(call, instance))
    elif initialiser is not None:
        return Symbol(f"{cls.name}()", call.span, mutable_among(call.values()))  # a NamedTuple, an Enum, a dict...
    return instance
