"""A config as a tree of traced values, and its parts as Settings."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .space import Setting
from .values import Address, Const, Entry, Map, Outside, Seq, UnknownValueError, Value, descend, plain, unknown_part
from .workspace.source import Span


@dataclass
class TracedConfig:
    """A config whose values know where they were written, so that a finding can point there and a repair edit it."""

    tree: Map
    own_paths: set[str]
    """The files that a repair may change."""

    def get(self, *address: object) -> Value | None:
        """The value at an address. None if there is none, or if the value is None."""
        value = descend(self.tree, address)
        return None if isinstance(value, Const) and value.value is None else value

    def entry(self, address: Address) -> Entry | None:
        """The value at an address, with the places of its key and its expression."""
        parent = descend(self.tree, address[:-1]) if address else None
        if isinstance(parent, Map):
            return parent.entries.get(address[-1])
        value = descend(parent, address[-1:]) if isinstance(parent, Seq) and not parent.lost else None
        return Entry(value, value.origin if isinstance(value.origin, Span) else None) if value else None

    def is_own(self, span: object) -> bool:
        """Whether a place is in the user's own files, and not in a base or a package."""
        return isinstance(span, Span) and span.source.path in self.own_paths

    def place_for(self, address: Address) -> Span | None:
        """Where to point for a key that is not set."""
        parent = self.entry(address[:-1])
        return parent.site if parent else None

    def setting(self, address: Address, default: object = None) -> Setting:
        """The Setting at an address, with the framework's `default` if the key is not set."""
        value = descend(self.tree, address)
        if value is None:
            return Setting(address, default, written=False, span=self.place_for(address))
        entry = self.entry(address)
        return self.describe(address, value, entry.site if entry else None)

    def describe(self, address: Address, value: Value, site: Span | None = None, written: bool = True) -> Setting:
        """A traced value as a Setting. `site` is the expression at its key."""
        origin = value.origin
        if isinstance(origin, Outside):
            setting = Setting(address, None, written, None, origin.name, by_user=True, outside=True)
        else:
            by_user = self.is_own(site) or self.is_own(origin)
            setting = Setting(address, None, written, origin or site, value.variable, by_user)
        if (setting.supplier,) == address:
            setting = replace(setting, supplier=None)
        try:
            return replace(setting, value=plain(value))
        except UnknownValueError as gap:
            unknown = unknown_part(value) or gap.unknown
            return replace(setting, span=site or setting.span, unknown=unknown, outside=False)

    def put(self, address: Address, entry: Entry, default: object = None) -> Setting:
        """Give a name to a value that a script holds outside any config, such as a call's argument."""
        holder = self.tree
        for key in address[:-1]:
            inner = holder.entries.setdefault(key, Entry(Map())).value
            assert isinstance(inner, Map)
            holder = inner
        holder.entries[address[-1]] = entry
        return self.setting(address, default)
