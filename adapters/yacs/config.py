"""The merged config, and the edits that override one of its keys."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...core.changes import Assign
from ...core.editor import ConfigEditor
from ...core.python import splices
from ...core.python.source import NodeSpan, PythonSource
from ...core.rules.spelling import is_misspelling
from ...core.source import Edit
from ...core.space import Setting, Unread
from ...core.tree import TracedConfig
from ...core.values import Address, Const, Map, descend, walk
from ...core.yaml import splices as yaml_splices
from .node import Merge

_COUNT = re.compile(r"(NUM(BER)?|NB?)_?(OF_)?CLAS+E?S*|CLAS+E?S?_?(NUM|COUNT)", re.IGNORECASE)
_OTHER_SPELLINGS = {"IGNORE_VALUE": ("IGNORE_INDEX", "IGNORE_LABEL")}
_CLASS_KEY = re.compile("CLASS|KEYPOINT|IGNORE", re.IGNORECASE)


@dataclass
class YacsConfig(TracedConfig):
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
    may_be_extended: bool = False
    """Code that was not read may have added keys."""
    unread: list[Unread] = field(default_factory=list[Unread])

    def is_slip_for(self, address: Address, meant: Address) -> bool:
        """Whether a key that the framework lacks looks like an attempt at one that it reads."""
        last, wanted, value = str(address[-1]), str(meant[-1]), descend(self.tree, address)
        if address == meant or descend(self.defaults, address) or isinstance(value, Map):
            return False
        if value is descend(self.tree, meant):
            return False  # a key of the user's own, which they pass on
        is_alike = last == wanted or is_misspelling(last, wanted) or last in _OTHER_SPELLINGS.get(wanted, ())
        if wanted != "NUM_CLASSES":
            return is_alike and address[:-1] == meant[:-1]
        if not (is_alike or _COUNT.fullmatch(last)) or not isinstance(value, Const) or type(value.value) is not int:
            return False
        is_near = len(address) == len(meant) and all(
            own == other or is_misspelling(str(own), str(other))
            for own, other in zip(address[:-1], meant, strict=False)
        )
        if address in self.rejected:
            return is_near or not self.may_be_extended
        return is_near or isinstance(descend(self.defaults, address[:-1]), Map)

    def slips_for(self, meant: Address) -> list[Setting]:
        return [self.setting(address) for address, _ in walk(self.tree) if address and self.is_slip_for(address, meant)]


@dataclass(frozen=True)
class YacsEditor(ConfigEditor[YacsConfig]):
    def to_assign(self, config: YacsConfig, change: Assign) -> Iterator[Edit]:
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

    def may_change(self, config: YacsConfig, address: Address, meant: list[Address]) -> bool:
        """Besides what was asked for: class settings that the user tied to the same variable."""
        return super().may_change(config, address, meant) or bool(_CLASS_KEY.search(str(address[-1])))
