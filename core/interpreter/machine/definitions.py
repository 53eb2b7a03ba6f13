"""`def` and `class` statements, with their decorators."""

from __future__ import annotations

import ast

from ...values import Const, Entry, Map, Symbol, Unknown, Value, traced
from .escape import escape
from .expressions import evaluate, make_function
from .objects import Call, Class, Frame, Function, Instance, Native, allowing_any

_BINDINGS = {
    "builtins.staticmethod": "staticmethod",
    "builtins.classmethod": "classmethod",
    "builtins.property": "property",
    "functools.cached_property": "property",
}


def define_function(frame: Frame, node: ast.FunctionDef) -> None:
    """Carry out a `def` statement."""
    frame.bind(node.name, Entry(_decorate(frame, node, make_function(frame, node))))


def define_class(frame: Frame, node: ast.ClassDef) -> None:
    """Carry out a `class` statement."""
    bases = [evaluate(frame, base) for base in node.bases]
    bases = [base for base in bases if not (isinstance(base, Symbol) and base.name in ("builtins.object", "abc.ABC"))]
    body = frame.nested()
    body.is_class = True
    frame.machine.run_body(body, node.body)
    cls = Class(node.name, bases, body.scope, frame.span(node))
    for name, entry in body.scope.entries.items():
        if isinstance(entry.value, Function):
            entry.value.owner = entry.value.owner or cls
        elif any(isinstance(base, Symbol) and base.name.startswith("enum.") for base in bases):
            body.scope.entries[name] = Entry(Unknown("enumerations are not followed", entry.site))
    _announce(frame, node, cls)
    frame.bind(node.name, Entry(_decorate(frame, node, cls)))


def _announce(frame: Frame, node: ast.ClassDef, cls: Class) -> None:
    """A base's `__init_subclass__` and a metaclass both hear of each new class, and often keep a list of them."""
    call = Call(frame, frame.span(node), [cls])
    call.kwargs = {keyword.arg: Entry(evaluate(frame, keyword.value)) for keyword in node.keywords if keyword.arg}
    metaclass = call.kwargs.pop("metaclass", None)
    if metaclass and isinstance(metaclass.value, Class):
        methods = metaclass.value.methods().values()
        escape(frame, methods, Unknown("a metaclass may change it", call.span))
        if isinstance(maker := metaclass.value.find("__call__"), Function):  # it makes the instances, as __new__ would
            cls.members.entries["__new__"] = Entry(maker)
    if isinstance(hook := cls.find("__init_subclass__", after=cls), Function):
        hook.owner = hook.owner or cls
        frame.machine.call(hook, call)


def _decorate(frame: Frame, node: ast.FunctionDef | ast.ClassDef, value: Value) -> Value:
    for expression in reversed(node.decorator_list):
        decorator = evaluate(frame, expression)
        if not isinstance(decorator, Unknown) or (
            isinstance(decorator, Symbol) and frame.machine.model_for(decorator.name)
        ):
            value = Call(frame, frame.span(expression)).invoke(decorator, value)
        elif isinstance(decorator, Symbol) and not _may_replace(frame, decorator):
            # A known library's other decorators (a registry, no_grad) keep the definition as it is.
            binding = _BINDINGS.get(decorator.name)
            if isinstance(value, Function) and binding in ("staticmethod", "classmethod", "property"):
                value.binding = binding
            elif isinstance(value, Class) and isinstance(node, ast.ClassDef) and "dataclass" in decorator.name:
                _add_initialiser(value, node)
        elif isinstance(value, Function):
            value = Unknown("its decorator could not be read", frame.span(expression), [value])
    return value


def _may_replace(frame: Frame, decorator: Symbol) -> bool:
    is_of_unknown_library = decorator.name.partition(".")[0] in frame.machine.missing_modules
    return is_of_unknown_library or decorator.name.startswith("functools.singledispatch")


def _add_initialiser(cls: Class, node: ast.ClassDef) -> None:
    annotated = (line for line in node.body if isinstance(line, ast.AnnAssign))
    types = {line.target.id: ast.unparse(line.annotation) for line in annotated if isinstance(line.target, ast.Name)}
    fields, inherits = list(types), len(cls.lineage) > 1
    cls.members.entries["__annotations__"] = Entry(traced(types))

    def initialise(call: Call) -> Value:
        instance, *given = call.args
        assert isinstance(instance, Instance)
        members = Map({**dict(zip(fields, map(Entry, given), strict=False)), **call.kwargs})
        instance.members = members
        if call.rest or (inherits and given):
            call.machine.heap.invalidate(members, call.rest or Unknown("inherited fields are not followed", call.span))
        if isinstance(finish := cls.find("__post_init__"), Function):
            call.invoke(finish, instance)
        return Const(None)

    cls.members.entries.setdefault("__init__", Entry(Native(allowing_any(initialise), is_method=True)))
