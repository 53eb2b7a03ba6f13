"""Which edits an OpenMMLab config allows, and what else they may change."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ....core.changes import Assign, ConfigChange, Remove
from ....core.editor import ConfigEditor, within
from ....core.python import splices
from ....core.values import Address, Map, walk
from ....core.workspace.source import Edit
from . import proposals
from .config import Config

_CLASS_KEY = re.compile("class|loss_cls|palette|metainfo|label|ignore_index|seg_pad", re.IGNORECASE)
_RUNNER_KEY = re.compile(
    r"(model|data|data_preprocessor|optim_wrapper|optimizer|param_scheduler|\w+_(hooks|cfg|config|dataloader|evaluator)"
    r"|runner|evaluation|randomness|load_from|work_dir|auto_scale_lr|visualizer)"
)


def _split_free(address: Address) -> Address:
    """`test_dataloader = val_dataloader` is the rule, so what is meant for one may reach the other."""
    text = [re.sub("^test(?=$|_)", "val", key) if isinstance(key, str) else key for key in address[:2]]
    return (*text, *address[2:])


def _holds_more(config: Config, block: Address, goal: Address) -> bool:
    """Whether the user wrote other keys in the block, such as those that an earlier step of the repair moved there."""
    others = (address for address, _ in walk(config.get(*block) or Map(), block) if not within(goal, address))
    entries = (config.entry(address) for address in others if not within(address, goal))
    return any(entry and config.is_own(entry.key) for entry in entries)


@dataclass(frozen=True)
class MMEditor(ConfigEditor[Config]):
    """Makes a repair's changes in an OpenMMLab config.
    `unrelated` are keys that look like class counts and must never change.
    """

    unrelated: Collection[Address] = ()

    def to_assign(self, config: Config, change: Assign) -> Iterator[Edit]:
        return proposals.to_assign(config, change)

    def to_remove(self, config: Config, change: Remove) -> Iterator[Edit]:
        # Outermost first, so that no empty block is left behind.
        for depth in range(1, len(change.address) + 1):
            block = change.address[:depth]
            if (entry := config.entry(block)) and not _holds_more(config, block, change.address):
                yield from splices.removals(entry)
        yield from proposals.to_remove(config, change)

    def is_done(self, config: Config, change: ConfigChange) -> bool:
        if isinstance(change, Remove) and change.leaving == "the inherited value":
            return all(override.address != change.address for override in config.overrides)
        return super().is_done(config, change)

    def may_change(self, config: Config, address: Address, meant: list[Address]) -> bool:
        """Besides what was asked for: helper variables, and class settings that the user tied to the same variable."""
        if any(within(address, parent) for parent in self.unrelated):
            return False
        if any(within(_split_free(address), _split_free(goal)) or within(goal, address) for goal in meant):
            return True
        is_helper = not _RUNNER_KEY.fullmatch(str(address[0]))
        return is_helper or any(_CLASS_KEY.search(str(key)) for key in address)
