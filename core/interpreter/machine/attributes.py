"""Reading and writing attributes."""

from __future__ import annotations

import copy

from ...python.source import NodeSpan
from ...values import Cause, Const, Entry, Map, Seq, Symbol, Unknown, Value
from .escape import escape
from .heap import mutable_among
from .methods import builtin_attribute
from .objects import (
    Bound,
    Call,
    Class,
    FieldTuple,
    Frame,
    Function,
    Instance,
    Module,
    Native,
    Record,
    Super,
    allowing_any,
    special_method,
)
from .operators import change_item
from .options import on_each_option
from .symbolic import Proxy, proxy_of


def get_attribute(frame: Frame, owner: Value, name: str, span: NodeSpan) -> Value:
    """The value of `owner.name`."""
    chosen = on_each_option(frame, owner, lambda option: get_attribute(frame, option, name, span))
    found = chosen or find_attribute(frame, owner, name, span)
    return found or frame.machine.fail(
        "AttributeError", f"there is no attribute {name!r}", span, Cause.NO_SUCH_ATTRIBUTE, name
    )


def _unknown_attribute(frame: Frame, owner: Unknown, name: str, span: NodeSpan) -> Value:
    if not isinstance(owner, Symbol):
        return Unknown(owner.reason, owner.origin, owner.aliases)
    dotted = f"{owner.name}.{name}"
    return Symbol(dotted, owner.origin, owner.aliases) if "()" in dotted else frame.machine.library(dotted, span)


def _record_attribute(frame: Frame, owner: Record, name: str, span: NodeSpan) -> Value | None:
    if name in owner.methods:
        return Bound(Native(owner.methods[name]), owner)
    return builtin_attribute(frame, owner, name, span) or owner.get(name)


def _inherited_attribute(frame: Frame, owner: Super, name: str, span: NodeSpan) -> Value | None:
    cls = owner.receiver.cls if isinstance(owner.receiver, Instance) else owner.receiver
    member = cls.find(name, owner.after) if isinstance(cls, Class) else None
    return _bind(frame, member or Symbol("builtins.object"), owner.receiver, name, span)


def find_attribute(frame: Frame, owner: Value, name: str, span: NodeSpan) -> Value | None:
    """The value of `owner.name`, or None if there is certainly no such attribute."""
    if (proxy := proxy_of(owner)) and (found := proxy.attribute(frame, name, span)):
        return found
    if isinstance(owner, Unknown):
        return _unknown_attribute(frame, owner, name, span)
    if isinstance(owner, FieldTuple) and name in owner.fields:
        return owner.items[owner.fields.index(name)]
    if isinstance(owner, Record):
        return _record_attribute(frame, owner, name, span)
    if isinstance(owner, Const | Seq | Map):
        return builtin_attribute(frame, owner, name, span)
    if isinstance(owner, Module):
        held = owner.members if name == "__dict__" else owner.members.get(name)
        return held or frame.machine.importer.submodule(owner, name, span)
    if isinstance(owner, Instance):
        return _instance_attribute(frame, owner, name, span)
    if isinstance(owner, Class):
        return Const(owner.name, span) if name == "__name__" else _bind(frame, owner.find(name), owner, name, span)
    if isinstance(owner, Super):
        return _inherited_attribute(frame, owner, name, span)
    return _other_attribute(owner, name, span)


def _other_attribute(owner: Value, name: str, span: NodeSpan) -> Value:
    if not (isinstance(owner, Function) and owner.binding == "property" and name == "setter"):
        return Unknown(f"the attribute {name} is not followed", span, [owner])

    def with_setter(call: Call) -> Value:
        both = copy.copy(owner)
        both.setter = call.required(0)
        return both

    return Native(with_setter)


def _instance_attribute(frame: Frame, owner: Instance, name: str, span: NodeSpan) -> Value | None:
    if name == "__dict__":
        return owner.members
    if special_method(owner, "__getattribute__"):
        return Unknown("its class has a __getattribute__, which is not followed", span, [owner])
    if (held := owner.members.get(name)) or owner.cls is None:
        return held
    if name == "__class__":
        return owner.cls
    member = _bind(frame, owner.cls.find(name), owner, name, span)
    if member is None and (fallback := owner.cls.find("__getattr__")):
        return Call(frame, span).invoke(fallback, owner, Const(name))
    return member


def _bind_function(call: Call, function: Function, receiver: Value, cls: Value | None) -> Value:
    if function.binding == "classmethod" and cls:
        return Bound(function, cls)
    if function.binding == "staticmethod" or not isinstance(receiver, Instance):
        return function
    return call.invoke(function, receiver) if function.binding == "property" else Bound(function, receiver)


def _bind(frame: Frame, member: Value | None, receiver: Value, name: str, span: NodeSpan) -> Value | None:
    cls = receiver.cls if isinstance(receiver, Instance) else receiver
    if isinstance(member, Symbol) and isinstance(cls, Class) and member not in _own_members(cls):
        inherited = f"{member.name}().{name}"  # from a library's class
        model = frame.machine.model_for(inherited)
        return Bound(Native(model), receiver) if model else Symbol(inherited, span)
    if isinstance(member, Function):
        return _bind_function(Call(frame, span), member, receiver, cls)
    if isinstance(member, Native) and member.is_method and isinstance(receiver, Instance):
        return Bound(member, receiver)
    if getter := special_method(member, "__get__"):
        return Call(frame, span).invoke(getter, receiver if isinstance(receiver, Instance) else Const(None), receiver)
    return member


def _own_members(cls: Class) -> list[Value]:
    classes = (ancestor for ancestor in cls.lineage if isinstance(ancestor, Class))
    return [entry.value for ancestor in classes for entry in ancestor.members.entries.values()]


def change_attribute(frame: Frame, owner: Value, name: str, entry: Entry | None, span: NodeSpan) -> None:
    """Carry out `owner.name = ...`, or `del owner.name` when there is no entry."""
    value = entry.value if entry else None
    if isinstance(owner, Proxy) and value and owner.assign(frame, Const(name), value, span):
        return
    if isinstance(owner, Instance) and _is_intercepted(Call(frame, span), owner, name, entry):
        return
    if isinstance(owner, Instance | Class | Module | Record):
        change_item(frame, owner if isinstance(owner, Record) else owner.members, Const(name), entry, span)
    elif isinstance(owner, Unknown):
        _note_patch(frame, owner, name, value, span)
        frame.machine.heap.invalidate_key(
            [owner], name, Unknown("it may be assigned here", span, mutable_among([value]))
        )
    elif not isinstance(owner, Function):
        frame.machine.fail("AttributeError", f"the attribute {name!r} cannot be set on this value", span)
    elif name in ("__defaults__", "__kwdefaults__"):
        owner.defaults.update(dict.fromkeys(owner.parameters(), Unknown("its default is replaced here", span)))


def _is_intercepted(call: Call, owner: Instance, name: str, entry: Entry | None) -> bool:
    """Deal with an assignment that does more than set a member, if it is one."""
    hook, value = _assignment_hook(owner.cls, name) if owner.cls else None, entry.value if entry else None
    if entry and isinstance(hook, Native):  # a model of a library's `__setattr__`
        call.machine.call(hook, Call(call.frame, call.span, [owner, Const(name)], {"value": entry}))
    elif value and isinstance(hook, Function) and hook.setter:
        call.invoke(hook.setter, owner, value)
    elif hook or name in ("__class__", "__dict__"):
        escape(
            call.frame, [owner, hook, value], Unknown("the class intercepts this assignment", call.span), ["__set__"]
        )
    else:
        return False
    return True


def _note_patch(frame: Frame, owner: Unknown, name: str, value: Value | None, span: NodeSpan) -> None:
    """The user's code in place of a library's makes our description of that library untrue."""
    if not isinstance(owner, Symbol) or "()" in owner.name or not isinstance(value, Function | Class):
        return
    machine, dotted = frame.machine, f"{owner.name}.{name}"
    doubt = Unknown(f"{dotted} is replaced by your own code here", span)
    is_modelled = machine.model_for(dotted) is not None
    if is_modelled or any(dotted.partition(".")[0] in library.packages for library in machine.libraries):
        machine.note_gap(doubt)
    if is_modelled:
        machine.models = {**machine.models, dotted: allowing_any(lambda call: escape(call.frame, call.values(), doubt))}


def _assignment_hook(cls: Class, name: str) -> Value | None:
    """The property, descriptor or `__setattr__` that an assignment to an instance goes through."""
    member, for_all = cls.find(name), cls.find("__setattr__")
    if isinstance(for_all, Function | Native):
        return for_all
    is_property = isinstance(member, Function) and member.binding == "property"
    may_be_property = isinstance(member, Unknown) and any(isinstance(held, Function) for held in member.aliases)
    return member if is_property or may_be_property or special_method(member, "__set__") else None
