"""Reading and writing attributes."""

from __future__ import annotations

from ...python.source import NodeSpan
from ...values import Cause, Const, Entry, Map, Seq, Symbol, Unknown, Value
from .heap import mutable_among
from .methods import builtin_attribute
from .objects import Bound, Call, Class, Frame, Function, Instance, Module, Native, Record, Super
from .operators import change_item
from .symbolic import Proxy, proxy_of


def get_attribute(frame: Frame, owner: Value, name: str, span: NodeSpan) -> Value:
    """The value of `owner.name`."""
    found = find_attribute(frame, owner, name, span)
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
    if isinstance(owner, Record):
        return _record_attribute(frame, owner, name, span)
    if isinstance(owner, Const | Seq | Map):
        return builtin_attribute(frame, owner, name, span)
    if isinstance(owner, Module):
        return owner.members.get(name) or frame.machine.importer.submodule(owner, name, span)
    if isinstance(owner, Instance):
        return _instance_attribute(frame, owner, name, span)
    if isinstance(owner, Class):
        return Const(owner.name, span) if name == "__name__" else _bind(frame, owner.find(name), owner, name, span)
    if isinstance(owner, Super):
        return _inherited_attribute(frame, owner, name, span)
    return Unknown(f"the attribute {name} is not followed", span, [owner])


def _instance_attribute(frame: Frame, owner: Instance, name: str, span: NodeSpan) -> Value | None:
    if name == "__dict__":
        return owner.members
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
    return member


def _own_members(cls: Class) -> list[Value]:
    classes = (ancestor for ancestor in cls.lineage if isinstance(ancestor, Class))
    return [entry.value for ancestor in classes for entry in ancestor.members.entries.values()]


def change_attribute(frame: Frame, owner: Value, name: str, entry: Entry | None, span: NodeSpan) -> None:
    """Carry out `owner.name = ...`, or `del owner.name` when there is no entry."""
    heap = frame.machine.heap
    if isinstance(owner, Proxy) and entry and owner.assign(frame, Const(name), entry.value, span):
        return
    if isinstance(owner, Instance) and owner.cls and _intercepts(owner.cls, name):
        heap.invalidate_reachable([owner], Unknown("the class intercepts this assignment", span))
    elif isinstance(owner, Instance | Class | Module):
        change_item(frame, owner.members, Const(name), entry, span)
    elif isinstance(owner, Record):
        change_item(frame, owner, Const(name), entry, span)
    elif isinstance(owner, Unknown):
        assigned = mutable_among([entry.value] if entry else [])
        heap.invalidate_key([owner], name, Unknown("it may be assigned here", span, assigned))
    elif not isinstance(owner, Function):
        frame.machine.fail("AttributeError", f"the attribute {name!r} cannot be set on this value", span)


def _intercepts(cls: Class, name: str) -> bool:
    member = cls.find(name)
    is_property = isinstance(member, Function) and member.binding == "property"
    return is_property or isinstance(cls.find("__setattr__"), Function)
