"""Calling the user's functions and classes, models, and code that cannot be read."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from functools import lru_cache, partial

from ...python.syntax import function_called, keyword_is_true, method_called
from ...values import Const, Entry, Map, Seq, Symbol, Unknown, UnknownValueError, Value
from .escape import call_back, escape
from .file_changes import note_changed_files
from .generators import Generated
from .heap import mutable_among
from .objects import MUTATING_METHODS, Bound, Call, Class, Frame, Function, Instance, Model, Native, Sink
from .symbolic import Part, Proxy

MAX_CALL_DEPTH = 32
_COSTLY_STEPS = 2_000
_RECURSION_COST, _TOO_DEEP_COST = 4, 20
_CHANGES_ITS_ARGUMENT = ("shuffle", "insort", "heappush", "heappop", "heapify", "setitem", "delitem")
_ONLY_INSPECTS = ("functools.wraps", "functools.update_wrapper", "inspect.", "typing.", "builtins.", "logging.")


def dispatch(callee: Value, call: Call) -> Value:
    """Make a call in the way that the kind of the callee asks for."""
    note_changed_files(callee, call)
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
    machine = call.machine
    outer, machine.understood = machine.understood, set()
    trainings = machine.trainings
    try:
        result = model(call)
        left_over = call.left_over()
    except UnknownValueError as gap:
        return _failed(call, gap.unknown)
    finally:
        machine.understood = outer
    return _in_spite_of(left_over, call, result, machine.trainings != trainings) if left_over else result


def _failed(call: Call, gap: Unknown) -> Unknown:
    call.machine.doubts += 1
    doubt = Unknown(gap.reason, gap.origin or call.span, mutable_among(call.values()))
    for value in call.args:
        if isinstance(value, Seq) and value.kind == "iterator":
            call.machine.heap.invalidate(value, doubt)
    return doubt


def _in_spite_of(argument: str, call: Call, result: Value, has_trained: bool) -> Value:
    """The outcome of a call with an argument that its model neither read nor allowed.

    What the call makes is unknown, which matters only if labels pass through it. If it makes nothing, it was
    modelled for what it does, and so the reading as a whole has a gap.
    """
    machine, doubt = call.machine, Unknown(f"{argument} of {function_called(call.span)}() is not followed", call.span)
    machine.doubts += 1
    if call.args and result is call.args[0] and isinstance(result, Instance):
        machine.invalidate(result.members, doubt)
    elif isinstance(result, Proxy) and keyword_is_true(call.span, "inplace"):
        machine.note_gap(doubt)
    if has_trained or isinstance(result, Symbol) or (isinstance(result, Const) and result.value is None):
        machine.note_gap(doubt)
        return result
    return result if type(result) is Unknown else Unknown(doubt.reason, call.span, mutable_among([result]))


def library_call(callee: Symbol, call: Call) -> Value:
    """The result of a call without a model.

    A library that we know leaves its arguments alone, unless it is made to change them, but it calls the functions
    that it is given. Of any other, nothing is assumed.
    """
    machine = call.machine
    machine.doubts += 1
    machine.recorded.append((callee.name, call))
    result = Symbol(f"{callee.name[-200:]}()", call.span, mutable_among([callee, *call.values()]))
    last = callee.name.rpartition(".")[2]
    if callee.name.partition(".")[0] in machine.missing_modules:
        escape(call.frame, call.values(), Unknown(f"it is passed to {callee.name}(), which is not run", call.span))
    elif not callee.name.startswith(_ONLY_INSPECTS):
        call_back(call, last)
    if last in MUTATING_METHODS or last.startswith(_CHANGES_ITS_ARGUMENT):
        is_method = "()" in callee.name
        machine.heap.invalidate_reachable(
            [callee] if is_method else call.args[:1], Unknown(f"{last}() changes it", call.span)
        )
    for value in call.values():
        if isinstance(value, Sink) or (isinstance(value, Seq) and value.kind == "iterator"):
            machine.heap.invalidate(value, result)
    return result


def _unread(callee: Value, call: Call, reason: str) -> Unknown:
    """The result of a call that is not followed."""
    call.machine.recorded.append(("", call))
    methods = filter(None, [method_called(call.span)])
    return escape(call.frame, [callee, *call.values()], Unknown(reason, call.span), methods)


@lru_cache(maxsize=1024)
def _is_generator(node: ast.AST) -> bool:
    return any(isinstance(part, ast.Yield | ast.YieldFrom) for part in ast.walk(node))


def _calls_itself(function: Function, call: Call) -> bool:
    """A method that runs on another object, as in a tree of layers, ends with the objects, unless it makes them."""
    if function not in call.machine.running:
        return False
    receiver = call.args[0] if call.args else None
    if not (function.owner and isinstance(receiver, Instance)) or receiver in call.machine.receivers:
        return True
    is_constructor = function is function.owner.find("__init__")
    made_by = getattr(receiver.origin, "node", None)
    return not is_constructor and any(node is made_by for node in ast.walk(function.node))


def _run_function(function: Function, call: Call) -> Value:
    machine = call.machine
    is_again = function in machine.running
    if len(machine.running) >= MAX_CALL_DEPTH:
        machine.bottomless.update(own for own in machine.running if machine.running.count(own) > 1)
    elif not is_again:
        machine.bottomless.discard(function)
    is_too_deep = len(machine.running) >= MAX_CALL_DEPTH or function in machine.bottomless
    cost = _TOO_DEEP_COST if is_too_deep else _RECURSION_COST if is_again else 1
    if not machine.spend(call.span, cost) or is_too_deep:
        return _unread(function, call, "reading it takes more than the limit of steps or of call depth")
    if _calls_itself(function, call) and any(isinstance(value, Unknown) for value in call.values()):
        return _unread(function, call, "it passes through a function that calls itself on unknown data")
    if _is_generator(function.node):
        return Generated(call, mutable_among([function, *call.values()]), partial(_run_body, function, call))
    return _run_unless_seen(function, call)


def _run_unless_seen(function: Function, call: Call) -> Value:
    """Evaluation code can cost far more to read than training. Once is enough for the same arguments, in all epochs."""
    machine = call.machine
    if not machine.has_trained:
        return _run_body(function, call, None)
    known = (value for value in call.values() if type(value) not in (Unknown, Symbol))
    key = (function, *(repr(value.value) if isinstance(value, Const) else value for value in known))
    if key in machine.costly_calls and machine.in_doubt:
        reason = "it comes from a long function that is called in every epoch"
        return Unknown(reason, call.span, mutable_among(call.values()))
    steps, milestones = machine.steps, machine.milestones
    result = _run_body(function, call, None)
    if machine.steps - steps > _COSTLY_STEPS and machine.milestones == milestones:
        machine.costly_calls.add(key)
    return result


def _run_body(function: Function, call: Call, yielded: list[Part] | None) -> Value:
    machine, frame = call.machine, function.closure.nested()
    frame.yielded = yielded
    if problem := _bind_arguments(function, call, frame):
        return machine.fail("TypeError", problem, call.span)
    if function.owner and call.args:
        frame.method_of = (function.owner, call.args[0])
    machine.running.append(function)
    machine.receivers.append(call.args[0] if call.args else None)
    try:
        return machine.run_body(frame, function.node.body)
    finally:
        machine.running.pop()
        machine.receivers.pop()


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
