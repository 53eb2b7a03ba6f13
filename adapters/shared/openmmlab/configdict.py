"""mmengine's ConfigDict and its two ways of merging, on traced values (mmengine/config/config.py)."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Hashable, Mapping
from typing import ClassVar, NamedTuple

from ....core.interpreter.modelling import (
    Call,
    Frame,
    Model,
    Proxy,
    Record,
    entries_of,
    map_mutator,
    path_argument,
    shallow_copy,
)
from ....core.python.source import NodeSpan
from ....core.values import (
    Address,
    Const,
    Entry,
    Map,
    MaybeAbsent,
    Seq,
    Unknown,
    UnknownValueError,
    Value,
    dotted,
    size_guard,
)
from ....core.workspace.location import Refusal
from ....core.workspace.source import Span

DELETE = "_delete_"


class AbsentBase(Unknown):
    """What a config that is not there would supply."""

    __slots__ = ()


class _Inherited(Proxy):
    """A part of an absent base. Assigning inside it makes the dicts that lead there, so that the value is kept."""

    __slots__ = ("holder", "key")

    def __init__(self, holder: Map | _Inherited, key: Hashable, gap: Unknown) -> None:
        super().__init__(gap.reason, gap.origin)
        self.holder, self.key = holder, key

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value:
        return _Inherited(self, name, self)

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        return (
            _Inherited(self, index.value, self) if isinstance(index, Const) and isinstance(index.value, str) else None
        )

    def made(self, frame: Frame) -> Map:
        holder = self.holder if isinstance(self.holder, Map) else self.holder.made(frame)
        if not isinstance(node := holder.get(self.key), Map):
            node = ConfigDict()
            node.rest = AbsentBase(self.reason, self.origin)
            frame.machine.put(holder, self.key, Entry(node))
        return node

    def assign(self, frame: Frame, key: Value, value: Value, span: NodeSpan) -> bool:
        if isinstance(key, Const):
            site = value.origin if isinstance(value.origin, Span) else None
            frame.machine.put(self.made(frame), key.value, Entry(config_tree(value, share=True), site, span))
        return isinstance(key, Const)


def is_from_absent_base(value: Value | None) -> bool:
    """Whether a value is unknown only because a base config is not there."""
    return isinstance(value, AbsentBase | _Inherited)


class ConfigDict(Record):
    """The model of mmengine's `ConfigDict`, whose keys are also attributes."""

    __slots__ = ()
    methods: ClassVar[Mapping[str, Model]] = {}

    def get(self, key: Hashable) -> Value | None:
        entry = self.entries.get(key)  # nearly every look-up ends here
        found = entry.value if entry else super().get(key)
        return _Inherited(self, key, found) if isinstance(found, AbsentBase) else found

    def adopt(self, key: Hashable, entry: Entry) -> Entry:
        """Plain dicts and lists are copied on the way in; a ConfigDict is shared."""
        return entry._replace(value=config_tree(entry.value, share=True))


def config_tree(value: Value, leaf: Callable[[Const], Value] | None = None, share: bool = False) -> Value:
    """A copy in which every dict is a ConfigDict and no part occurs twice."""
    count = size_guard(value.origin, value)

    def copy(node: Value) -> Value:
        if isinstance(node, Const):
            return leaf(node) if leaf else node
        count()
        if isinstance(node, Map) and not (share and isinstance(node, ConfigDict)):
            result = ConfigDict({key: Entry(copy(e[0]), e[1], e[2]) for key, e in node.entries.items()}, node.origin)
            result.rest = node.rest
        elif isinstance(node, Seq) and node.kind in ("list", "tuple"):
            result = Seq([copy(item) for item in node.items], node.kind, node.origin, node.ordered)
            result.lost = node.lost
        else:
            return node
        result.variable = node.variable
        return result

    try:
        return copy(value)
    except UnknownValueError as gap:
        return gap.unknown
    except RecursionError:
        return Unknown("it contains itself, or is nested too deeply", value.origin)


def config_dict(value: Map, leaf: Callable[[Const], Value] | None = None) -> ConfigDict:
    """Entry by entry, so that one oversized variable does not hide the others."""
    entries = {
        key: Entry(config_tree(entry.value, leaf), entry.site, entry.key) for key, entry in value.entries.items()
    }
    result = ConfigDict(entries, value.origin)
    result.rest = value.rest
    return result


class ListOverride(NamedTuple):
    """A child config wrote a dict, or a list of partial dicts, over its base's list of heads."""

    address: Address
    entry: Entry
    inherited: Seq


def _is_true(entry: Entry | None) -> bool:
    return entry is not None and not (isinstance(entry.value, Const) and not entry.value.value)


def _without_delete(value: Map) -> Map:
    result = shallow_copy(value)
    result.entries.pop(DELETE, None)
    return result


def _breaks_head_list(key: object, new: Value, old: Seq) -> bool:
    if not str(key).endswith("head") or not old.items:
        return False
    parts = new.items if isinstance(new, Seq) else [new]
    untyped = [part for part in parts if isinstance(part, Map) and part.get("type") is None]
    return (isinstance(new, Map) or bool(untyped)) and all(isinstance(item, Map) for item in old.items)


def _as_rest(gap: Unknown) -> Unknown:
    return AbsentBase(gap.reason, gap.origin) if isinstance(gap, _Inherited) else gap


def inherit(child: Map, base: Value, overrides: list[ListOverride] | None, address: Address = ()) -> Value:
    """A child's keys over its base's. Without `overrides`, they are options, whose digit keys index lists."""
    if isinstance(base, Seq) and overrides is None:
        return _inherit_items(child, base, address)
    result = _inherited_entries(child, base, address)
    for key, entry in child.entries.items():
        old = result.get(key) if key in result.entries or not child.rest else None
        value = entry.value if old is None else _over(entry, old, overrides, (*address, key))
        keeps_site = entry.site is None and key in result.entries and isinstance(value, Map | Seq)
        placed = result.entries[key] if keeps_site else entry
        result.entries[key] = Entry(value, placed.site, placed.key)
    return result


def _inherited_entries(child: Map, base: Value, address: Address) -> ConfigDict:
    """A copy of the base, in which whatever the child's unknown keys may replace is unknown too."""
    if not isinstance(base, Map | Unknown):
        where = child.origin.locate() if isinstance(child.origin, Span) else None
        raise Refusal(f"{dotted(address)} is a dict here, but not in the base; add {DELETE}=True to replace it", where)
    entries, rest = (dict(base.entries), base.rest) if isinstance(base, Map) else ({}, _as_rest(base))
    result = ConfigDict(entries, child.origin or base.origin)
    result.rest, result.variable = child.rest or rest, child.variable
    if child.rest and not isinstance(child.rest, MaybeAbsent):
        result.entries = {key: Entry(child.rest) for key in result.entries}
    return result


def _over(entry: Entry, old: Value, overrides: list[ListOverride] | None, address: Address) -> Value:
    """The value of a key that both the child and the base have."""
    value = entry.value
    if isinstance(value, Map) and _is_true(value.entries.get(DELETE)):
        return _without_delete(value)
    if overrides is not None and isinstance(old, Seq) and _breaks_head_list(address[-1], value, old):
        overrides.append(ListOverride(address, entry, old))
        return value
    return inherit(_without_delete(value), old, overrides, address) if isinstance(value, Map) else value


def _inherit_items(options: Map, base: Seq, address: Address) -> Seq:
    result = Seq(list(base.items), base.kind, base.origin)
    result.lost = base.lost
    if not base.lost:
        for key, entry in options.entries.items():
            is_place = re.fullmatch("[0-9]{1,18}", str(key)) and int(str(key)) < len(base.items)
            if not is_place or not isinstance(entry.value, Map):
                example = dotted(address) + ".0.KEY=VALUE"
                raise Refusal(
                    f"{dotted(address)} is a list of {len(base.items)}; set a key of one item, as in {example}"
                )
            index = int(str(key))
            result.items[index] = inherit(entry.value, result.items[index], None, (*address, index))
    return result


def with_options(config: Map, options: Mapping[Hashable, Entry]) -> ConfigDict:
    """The config with keys such as "model.decode_head.num_classes" set, as `Config.merge_from_dict` does."""
    nested = Map()
    for full_key, entry in options.items():
        *parents, last = str(full_key).split(".")
        holder = nested
        for key in parents:
            inner = holder.entries.setdefault(key, Entry(Map())).value
            if not isinstance(inner, Map):
                raise Refusal(
                    f"the option {full_key} sets a key inside a value that another option sets; keep one of them"
                )
            holder = inner
        holder.entries[last] = Entry(entry.value, entry.site)
    merged = inherit(config_dict(nested), config, None)
    assert isinstance(merged, ConfigDict)
    return merged


def _update(call: Call, target: Map, entries: Mapping[Hashable, Entry] | None = None) -> None:
    """Unlike dict.update, this descends into dicts that both sides have."""
    for key, entry in (entries_of(call, 1) if entries is None else entries).items():
        old = target.get(key)
        if isinstance(old, Map) and isinstance(entry.value, Map) and not entry.value.rest:
            _update(call, old, dict(entry.value.entries))
        elif isinstance(entry.value, Map) and (entry.value.rest or isinstance(old, Unknown)) and old is not None:
            gap = entry.value.rest or old
            assert isinstance(gap, Unknown)
            call.machine.put(target, key, Entry(Unknown(gap.reason, gap.origin)))
        else:
            call.machine.put(target, key, entry._replace(value=config_tree(entry.value, share=True)))


def _merged(new: Value, old: Value | None) -> Value:
    if not isinstance(new, Map):
        return new
    if not isinstance(old, Map | Unknown) or _is_true(new.entries.get(DELETE)):
        return _without_delete(new)
    if gap := new.rest or (old if isinstance(old, Unknown) else None):
        return Unknown(gap.reason, gap.origin)
    assert isinstance(old, Map)
    result = shallow_copy(old)
    result.origin = new.origin
    for key, entry in _without_delete(new).entries.items():
        result.entries[key] = entry._replace(value=_merged(entry.value, old.get(key)))
    return result


def _become(call: Call, target: Map, content: Value) -> None:
    if not isinstance(content, Map):
        raise UnknownValueError(content if isinstance(content, Unknown) else Unknown("this is not a dict", call.span))
    call.machine.touch(target)
    target.entries, target.rest = config_dict(content).entries, content.rest


def _merge(call: Call, target: Map) -> None:
    _become(call, target, _merged(call.required(1), target))


def _merge_from_dict(call: Call, target: Map) -> None:
    options = call.required(1, "options")
    if isinstance(options, Map):
        options = options.rest or with_options(target, options.entries)
    _become(call, target, options)


def _pop(call: Call, target: Map) -> Value:
    key = call.plain(1)
    found = target.get(key)
    call.machine.remove(target, key)
    return found or call.optional(2, "default") or Const(None)


def _tree_copy(call: Call) -> Value:
    copy = config_tree(call.args[0])
    copy.variable = None
    return copy


def _dump(call: Call) -> Value:
    """A script may dump its config and load it again."""
    if call.optional(1, "file"):
        path = os.path.normpath(path_argument(call, 1, "file"))
        call.machine.state(DumpedConfigs)[path] = config_tree(call.args[0])
    return Unknown("it comes from the config as text, which is not worked out", call.span)


class DumpedConfigs(dict[str, Value]):
    """The configs that a script has dumped, by their normalised paths."""


ConfigDict.methods = {
    "update": map_mutator(_update),
    "merge": map_mutator(_merge),
    "merge_from_dict": map_mutator(_merge_from_dict),
    "pop": map_mutator(_pop),
    "to_dict": _tree_copy,
    "deepcopy": _tree_copy,
    "dump": _dump,
}
