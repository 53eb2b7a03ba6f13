"""The class settings of a script that has no config: they are arguments of its calls."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ..changes import Assign
from ..editor import ConfigEditor
from ..python import splices
from ..python.source import NodeSpan
from ..space import Setting
from ..tree import TracedConfig
from ..values import Address, Entry, descend, walk
from ..workspace.source import Edit, Span

_ABOUT_CLASSES = re.compile(r"clas|cls|label|categor|out|\bnc\b|ignore|void", re.IGNORECASE)


@dataclass
class ScriptConfig(TracedConfig):
    """The arguments of a script's calls, laid out as a config."""

    omitted: dict[Address, Span] = field(default_factory=dict[Address, Span])
    """For each argument that was left out, the call or dict that it could be added to."""

    def argument(
        self, owner: str, name: str, entry: Entry | None, holder: Span | None, default: object = None
    ) -> Setting:
        """Names it `owner.name`, with a number if there are several."""
        labels = (owner if number == 1 else f"{owner} #{number}" for number in range(1, 10_000))
        address = next(
            (label, name)
            for label in labels
            if not descend(self.tree, (label, name)) and (label, name) not in self.omitted
        )
        if entry:
            setting = self.put(address, entry)
            return setting if setting.span else replace(setting, span=None if setting.outside else holder)
        self.omitted |= {address: holder} if holder else {}
        return Setting(address, default, written=False, span=holder)


def _has_other_uses(config: ScriptConfig, entry: Entry, variable: str) -> bool:
    origin = entry.value.origin
    if _ABOUT_CLASSES.search(variable) or not isinstance(origin, NodeSpan):
        return False
    reads = [node for node in ast.walk(origin.source.tree) if isinstance(node, ast.Name) and node.id == variable]
    settings = [node for _, node in walk(config.tree) if node is entry.value]
    return sum(isinstance(node.ctx, ast.Load) for node in reads) > len(settings)


@dataclass(frozen=True)
class ScriptEditor(ConfigEditor[ScriptConfig]):
    """Makes a repair's changes in a script."""

    def to_assign(self, config: ScriptConfig, change: Assign) -> Iterator[Edit]:
        entry = config.entry(change.address)
        variable = entry.value.variable if entry and isinstance(change.value, int) else None
        # Such a variable may feed things that this reading does not watch, so its use is changed and not its value.
        if entry and variable and isinstance(entry.site, NodeSpan) and _has_other_uses(config, entry, variable):
            yield splices.replace(entry.site, change.value)
        yield from super().to_assign(config, change)
        yield from splices.additions(config.omitted.get(change.address), change.address[-1], change.value)

    def may_change(self, config: ScriptConfig, address: Address, meant: list[Address]) -> bool:
        """It holds nothing but class settings, and the next check judges them all."""
        return True
