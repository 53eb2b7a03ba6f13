"""The class settings of a script that has no config: they are arguments of its calls."""

from __future__ import annotations

import ast
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..changes import Assign
from ..editor import ConfigEditor
from ..python import splices
from ..python.source import NodeSpan
from ..python.syntax import function_called
from ..space import Setting
from ..tree import TracedConfig
from ..values import Address, Entry, Seq, Value, descend, plain, walk
from ..workspace.source import Edit, Span
from .machine.library import Dispatch
from .machine.objects import Bound, Call, Class, Function

_ABOUT_CLASSES = re.compile(r"clas|cls|label|categor|(?<![a-z])out|\bnc\b|ignore|void", re.IGNORECASE)
_PLAIN_PYTHON = tuple(f"builtins.{name}" for name in ("print", "str", "int", "dict", "len", "isinstance"))


class _Argument(NamedTuple):
    """The whole numbers that one argument of a library's call has had, and where it is written."""

    values: set[int]
    site: NodeSpan
    is_about_classes: bool


class NumberArguments(dict[Hashable, _Argument]):
    """An observer of the whole numbers that a script hands to libraries, by which an edit's side effects show."""

    def around(self, dispatch: Dispatch) -> Dispatch:
        def observed(callee: Value, call: Call) -> Value:
            is_users = isinstance(callee, Function | Bound) or (isinstance(callee, Class) and callee.origin)
            if not is_users and not getattr(callee, "name", "").startswith(_PLAIN_PYTHON):
                self._note(call)
            return dispatch(callee, call)

        return observed

    def _note(self, call: Call) -> None:
        written = call.span.node.args if isinstance(call.span.node, ast.Call) else []
        entries = [Entry(value, call.span.part(node)) for value, node in zip(call.args, written, strict=False)]
        for place, (value, site, _) in [*enumerate(entries), *call.kwargs.items()]:
            for number in value.items[:4] if isinstance(value, Seq) else [value]:
                if type(getattr(number, "value", None)) is int and isinstance(site, NodeSpan):
                    self._add(call.span, place, number, site)

    def _add(self, call: NodeSpan, place: object, number: Value, site: NodeSpan) -> None:
        if isinstance(site.node, ast.Constant):
            return  # a number that is written right there changes only if it is the one that is meant
        key = (call.source.path, call.node.lineno, function_called(call), place)
        if key not in self:
            self[key] = _Argument(set(), site, bool(_ABOUT_CLASSES.search(f"{number.variable} {site.text}")))
        self[key].values.add(plain(number))


@dataclass
class ScriptConfig(TracedConfig):
    """The arguments of a script's calls, laid out as a config."""

    omitted: dict[Address, Span] = field(default_factory=dict[Address, Span])
    """For each argument that was left out, the call or dict that it could be added to."""
    numbers: NumberArguments = field(default_factory=NumberArguments)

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

    def harms_other_uses(self, before: ScriptConfig, after: ScriptConfig) -> bool:
        """Whether a number changed on its way to a call that is no class setting, under a name that is no count's."""
        entries = (before.entry(address) for address, _ in walk(before.tree))
        settings = {getattr(entry.site, "key", None) for entry in entries if entry}
        return any(
            key in after.numbers and after.numbers[key].values != argument.values
            for key, argument in before.numbers.items()
            if not argument.is_about_classes and argument.site.key not in settings
        )

    def may_change(self, config: ScriptConfig, address: Address, meant: list[Address]) -> bool:
        """It holds nothing but class settings, and the next check judges them all."""
        return True
