"""The `copy` module."""

from __future__ import annotations

from ...values import Entry, Map, Seq, Unknown, Value
from ..machine.methods import shallow_copy
from ..machine.objects import Call, Instance, Model


def deep_copy(value: Value, copies: dict[Value, Value] | None = None) -> Value:
    """Copies keep their origins, and parts that were shared stay shared."""
    copies = {} if copies is None else copies
    if value in copies:
        return copies[value]
    if isinstance(value, Map):
        result = copies[value] = shallow_copy(value)
        for key, (item, site, key_span) in value.entries.items():
            result.entries[key] = Entry(deep_copy(item, copies), site, key_span)
    elif isinstance(value, Seq):
        result = copies[value] = Seq([], value.kind, value.origin, value.ordered)
        result.items, result.lost = [deep_copy(item, copies) for item in value.items], value.lost
    elif isinstance(value, Instance):
        result = copies[value] = Instance(value.cls, Map(), value.origin)
        members = deep_copy(value.members, copies)
        assert isinstance(members, Map)
        result.members = members
    else:
        return Unknown(value.reason, value.origin) if type(value) is Unknown and value.aliases else value
    result.variable = value.variable
    return result


def _deepcopy(call: Call) -> Value:
    original = call.required(0)
    result = deep_copy(original)
    if result is not original:
        result.variable = None  # it is about to get a name of its own
    return result


def _copy(call: Call) -> Value:
    value = call.required(0)
    if isinstance(value, Seq):
        result = Seq(list(value.items), value.kind, value.origin, value.ordered)
        result.lost = value.lost
        return result
    if isinstance(value, Instance):
        return Instance(value.cls, shallow_copy(value.members), value.origin)
    return shallow_copy(value) if isinstance(value, Map) else value


MODELS: dict[str, Model] = {"copy.copy": _copy, "copy.deepcopy": _deepcopy}
