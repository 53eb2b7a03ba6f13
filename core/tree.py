"""A config as a tree of traced values, and its parts as Settings."""

from __future__ import annotations

from dataclasses import dataclass

from .space import Setting
from .values import Address, Const, Entry, Map, Outside, Seq, UnknownValueError, Value, descend, plain, unknown_part
from .workspace.source import Span


@dataclass
class TracedConfig:
    tree: Map
    own_paths: set[str]
    """The files that a repair may change."""

    def get(self, *address: object) -> Value | None:
        """None also for a value that is None."""
        value = descend(self.tree, address)
        return None if isinstance(value, Const) and value.value is None else value

    def entry(self, address: Address) -> Entry | None:
        parent = descend(self.tree, address[:-1]) if address else None
        if isinstance(parent, Map):
            return parent.entries.get(address[-1])
        value = descend(parent, address[-1:]) if isinstance(parent, Seq) and not parent.lost else None
        return Entry(value, value.origin if isinstance(value.origin, Span) else None) if value else None

    def is_own(self, span: object) -> bool:
        return isinstance(span, Span) and span.source.path in self.own_paths

    def place_for(self, address: Address) -> Span | None:
        """Where to point for a key that is not set."""
        parent = self.entry(address[:-1])
        return parent.site if parent else None

    def setting(self, address: Address, default: object = None) -> Setting:
        value = descend(self.tree, address)
        if value is None:
            return Setting(address, default, written=False, span=self.place_for(address))
        entry = self.entry(address)
        return self.describe(address, value, entry.site if entry else None)

    def describe(self, address: Address, value: Value, site: Span | None = None, written: bool = True) -> Setting:
        origin = value.origin
        outside = origin if isinstance(origin, Outside) else None
        span = origin if isinstance(origin, Span) else None if outside else site
        own = bool(outside) or self.is_own(site) or self.is_own(origin)
        supplier = outside.name if outside else value.variable
        supplier = None if supplier == address[-1] and len(address) == 1 else supplier
        try:
            return Setting(address, plain(value), written, span, supplier, own, outside=bool(outside))
        except UnknownValueError as gap:
            return Setting(address, None, written, site or span, supplier, own, unknown_part(value) or gap.unknown)

    def put(self, address: Address, entry: Entry, default: object = None) -> Setting:
        """Give a name to a value that a script holds outside any config, such as a call's argument."""
        holder = self.tree
        for key in address[:-1]:
            inner = holder.entries.setdefault(key, Entry(Map())).value
            assert isinstance(inner, Map)
            holder = inner
        holder.entries[address[-1]] = entry
        return self.setting(address, default)
