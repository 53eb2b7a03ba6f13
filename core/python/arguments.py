"""The class settings of a script that has no config: they are arguments of its calls."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ..changes import Assign
from ..editor import ConfigEditor
from ..source import Edit, Span
from ..space import Setting
from ..tree import TracedConfig
from ..values import Address, Entry, descend
from . import splices
from .source import NodeSpan

_ABOUT_CLASSES = re.compile(r"clas|cls|label|categor|out|\b[nkc]c?\b|ignore|void", re.IGNORECASE)


@dataclass
class ScriptConfig(TracedConfig):
    omitted: dict[Address, Span] = field(default_factory=dict[Address, Span])
    """For each argument that was left out, the call or dict that it could be added to."""

    def argument(
        self, owner: str, name: str, entry: Entry | None, holder: Span | None, default: object = None
    ) -> Setting:
        """Names it `owner.name`, with a number if there are several."""
        labels = (owner if number == 1 else f"{owner} #{number}" for number in range(1, 10_000))
        address = next(
            (own, name) for own in labels if not descend(self.tree, (own, name)) and (own, name) not in self.omitted
        )
        if entry:
            setting = self.put(address, entry)
            return setting if setting.span else replace(setting, span=None if setting.outside else holder)
        self.omitted |= {address: holder} if holder else {}
        return Setting(address, default, written=False, span=holder)


@dataclass(frozen=True)
class ScriptEditor(ConfigEditor[ScriptConfig]):
    def to_assign(self, config: ScriptConfig, change: Assign) -> Iterator[Edit]:
        entry = config.entry(change.address)
        variable = entry.value.variable if entry and isinstance(change.value, int) else None
        # Such a variable may feed things that this reading does not watch, so its use is changed and not its value.
        if entry and variable and not _ABOUT_CLASSES.search(variable) and isinstance(entry.site, NodeSpan):
            yield splices.replace(entry.site, change.value)
        yield from super().to_assign(config, change)
        yield from splices.additions(config.omitted.get(change.address), change.address[-1], change.value)

    def may_change(self, config: ScriptConfig, address: Address, meant: list[Address]) -> bool:
        """It holds nothing but class settings, and the next check judges them all."""
        return True
