"""The merged config, and the edits that override one of its keys."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ....core.changes import Assign, ConfigChange, Move, Remove
from ....core.editor import ConfigEditor
from ....core.python import splices
from ....core.python.source import NodeSpan, PythonSource
from ....core.rules.spelling import is_near
from ....core.space import Setting, Unread
from ....core.tree import TracedConfig
from ....core.values import Address, Entry, Map, Unknown, Value, descend, dotted, walk
from ....core.workspace.location import Problem
from ....core.workspace.source import Edit
from ....core.yaml import splices as yaml_splices
from ....core.yaml.reader import YamlMap
from .node import Merge, MisspeltHead, present

_COUNT = re.compile(r"(NUM(BER)?|NB?)_?(OF_)?CLAS+E?S*|CLAS+E?S?_?(NUM|COUNT)", re.IGNORECASE)
_OTHER_SPELLINGS = {"IGNORE_VALUE": ("IGNORE_INDEX", "IGNORE_LABEL")}
_CLASS_KEY = re.compile("CLASS|KEYPOINT|IGNORE", re.IGNORECASE)


def is_count_key(key: object) -> bool:
    """Whether a key's name says that it is a number of classes."""
    return isinstance(key, str) and bool(_COUNT.fullmatch(key))


def _written(node: Value | None, address: Address) -> Iterator[Entry]:
    """Every entry that a tree has for an address, those in YAML blocks that a later block replaces included."""
    if isinstance(node, Map):
        for key, entry in [*(node.overwritten if isinstance(node, YamlMap) else ()), *node.entries.items()]:
            if key == address[0]:
                yield from _written(entry.value, address[1:]) if address[1:] else [entry]


@dataclass
class YacsConfig(TracedConfig):
    """A yacs config, with its defaults and the merges that made it."""

    defaults: Map = field(default_factory=Map)
    """The framework's own keys."""
    document: Map | None = None
    """The YAML file in which inherited values are overridden."""
    module: PythonSource | None = None
    """The Python config in which they are."""
    merges: list[Merge] = field(default_factory=list[Merge])
    used_at: NodeSpan | None = None
    """The call that hands the config to training."""
    rejected: list[Address] = field(default_factory=list[Address])
    replaced: list[tuple[Address, Entry]] = field(default_factory=list[tuple[Address, Entry]])
    live: Map | None = None
    """The config as the script leaves it, which may be changed after training has taken it."""
    may_be_extended: bool = False
    """Code that was not read may have added keys."""
    missing: list[Problem] = field(default_factory=list[Problem])
    unread: list[Unread] = field(default_factory=list[Unread])

    def overridden(self, address: Address) -> list[Setting]:
        """The user's own values for a key that are replaced before training takes it, or are set too late."""
        entries = [entry for replaced_at, entry in self.replaced if replaced_at == address]
        entries += [*_written(self.document, address), *_written(self.live, address)]
        settings = (self.describe(address, entry.value, entry.site) for entry in entries)
        actual = self.setting(address)
        return [
            setting
            for setting in settings
            if setting.by_user
            and (setting.span is not actual.span if setting.unknown else str(setting.value) != str(actual.value))
        ]

    def crash_of(self, address: Address) -> str | None:
        """What happens if a key that does not exist is not passed over."""
        if isinstance(descend(self.tree, address[:-1]), MisspeltHead):
            return f'the script stops with "AttributeError: {address[-2]}"'
        return 'training stops with "Non-existent config key"' if address in self.rejected else None

    def is_slip_for(self, address: Address, meant: Address) -> bool:
        """Whether a key that the framework lacks looks like an attempt at one that it reads."""
        last, wanted, value = str(address[-1]), str(meant[-1]), descend(self.tree, address)
        if address == meant or present(descend(self.defaults, address)) or isinstance(value, Map):
            return False
        if dotted(address) == dotted(meant):
            return True  # dots in a YAML key do not nest
        if value is descend(self.tree, meant):
            return False  # a key of the user's own, which they pass on
        is_alike = last == wanted or is_near(last, wanted) or last in _OTHER_SPELLINGS.get(wanted, ())
        if wanted != "NUM_CLASSES":
            return is_alike and address[:-1] == meant[:-1]
        is_number = isinstance(value, Unknown) or type(getattr(value, "value", None)) is int
        return is_number and bool(is_alike or _COUNT.fullmatch(last)) and self._is_placed_like(address, meant)

    def _is_placed_like(self, address: Address, meant: Address) -> bool:
        """Whether a stray count stands near the real one, or anywhere that cannot be a section of the user's."""
        sections = zip(address[:-1], meant, strict=False)
        if len(address) == len(meant) and all(a == b or is_near(str(a), str(b)) for a, b in sections):
            return True
        if address in self.rejected:
            return not self.may_be_extended
        return isinstance(descend(self.defaults, address[:-1]), Map)

    def slips_for(self, meant: Address) -> list[Setting]:
        return [self.setting(address) for address, _ in walk(self.tree) if address and self.is_slip_for(address, meant)]


@dataclass(frozen=True)
class YacsEditor(ConfigEditor[YacsConfig]):
    """Makes a repair's changes in a yacs YAML file or in the script that builds the config."""

    def to_assign(self, config: YacsConfig, change: Assign) -> Iterator[Edit]:
        if " " in str(change.address[0]):
            return  # no key, but words for a value outside the config, such as a dataset's metadata
        yield from super().to_assign(config, change)
        for slip in config.slips_for(change.address):
            yield from self._corrected(config, slip, change)
        if config.document:
            yield from yaml_splices.additions(config.document, change.address, change.value)
        yield from self.beside_neighbours(config, change)
        if source := config.module:
            target = splices.subscripts(str(change.address[0]), change.address[1:], source, as_attributes=True)
            yield splices.statement_at_end(source, f"{target} = {change.value!r}")
        for merge in config.merges[-1:]:
            yield from splices.assignments_beside(
                merge.call, splices.owner_of(merge.call, 1), change.address, change.value
            )
        if call := config.used_at:
            yield from splices.assignments_beside(call, splices.argument_text(call), change.address, change.value, True)

    def _corrected(self, config: YacsConfig, slip: Setting, change: Assign) -> Iterator[Edit]:
        """The user's own line, with the right key."""
        entry = config.entry(slip.address)
        if entry and entry.key and (owner := splices.owner_of(entry.key, len(slip.address))):
            target = splices.subscripts(owner, change.address, entry.key.source, as_attributes=True)
            yield Edit(entry.key.source, [entry.key.replaced_by(target)])

    def to_move(self, config: YacsConfig, move: Move) -> Iterator[Edit]:
        yield from super().to_move(config, move)
        # A key that is alone in the wrong section takes the section with it.
        old, new = move.address[:-1], move.destination[:-1]
        if old and old[:-1] == new[:-1] and move.address[-1] == move.destination[-1]:
            for entry in _written(config.document, old):
                if isinstance(entry.value, Map) and len(entry.value.entries) == 1 and not descend(config.document, new):
                    yield from yaml_splices.renamings(entry, new[-1])

    def to_remove(self, config: YacsConfig, change: Remove) -> Iterator[Edit]:
        # The merged tree knows a section by its place in the defaults, so the file's own is looked up here.
        for depth in range(1, len(change.address)):
            for entry in _written(config.document, change.address[:depth]):
                if sum(not isinstance(leaf, Map) for _, leaf in walk(entry.value)) == 1:
                    yield from yaml_splices.removals(entry)
        yield from super().to_remove(config, change)

    def is_done(self, config: YacsConfig, change: ConfigChange) -> bool:
        entry = config.entry(change.address)
        is_gone = isinstance(change, Remove) and present(entry and entry.value) is None
        return is_gone or super().is_done(config, change)

    def may_change(self, config: YacsConfig, address: Address, meant: list[Address]) -> bool:
        """Besides what was asked for: class settings that the user tied to the same variable."""
        return super().may_change(config, address, meant) or bool(_CLASS_KEY.search(str(address[-1])))
