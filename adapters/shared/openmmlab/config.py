"""The config that training would use, and its values as Settings."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from ....core.interpreter.modelling import Interpreter
from ....core.python.source import NodeSpan, PythonSource
from ....core.space import Unread
from ....core.tree import TracedConfig
from ....core.values import Address, Map, Seq, walk
from ....core.workspace.location import Problem
from ....core.workspace.source import Span
from .configdict import ListOverride
from .registry import Registry, type_name
from .zoo import is_recorded

LOADERS = ("train_dataloader", "val_dataloader", "test_dataloader")
_CURRENT_KEYS, _OLD_KEYS = (*LOADERS, "default_scope"), ("data", "lr_config", "optimizer_config", "checkpoint_config")
# Others, such as SOLOv2's mask_feature_head, are plain arguments and have no type.
_TYPED_HEADS = frozenset(
    f"{kind}_head" for kind in "decode auxiliary bbox mask roi rpn point semantic panoptic mask_iou".split()
)


@dataclass(frozen=True)
class Handle:
    """How a script holds the config: its variable, and the calls that load it and hand it to training."""

    variable: str
    loaded_at: NodeSpan
    used_at: NodeSpan | None
    variables: Map
    """The script's own top-level variables."""


@dataclass
class Config(TracedConfig):
    """An OpenMMLab config with its bases and options merged in."""

    machine: Interpreter
    registry: Registry
    paths: list[str]
    """Every file that was merged, bases first."""
    source: PythonSource | None = None
    """The config file in which inherited values are overridden, unless a script does that."""
    handle: Handle | None = None
    lazy: bool = False
    overrides: list[ListOverride] = field(default_factory=list[ListOverride])
    scopes: set[str] = field(default_factory=set[str])
    missing: list[Problem] = field(default_factory=list[Problem])
    unread: list[Unread] = field(default_factory=list[Unread])
    is_from_script: bool = False
    """A program loaded it, and has applied the command's options itself."""

    @property
    def old(self) -> bool:
        """Whether this is the layout of mmseg 0.x and mmdet 2.x."""
        keys = self.tree.entries.keys()
        return keys.isdisjoint(_CURRENT_KEYS) and not keys.isdisjoint(_OLD_KEYS)

    @property
    def variables(self) -> Map:
        """The top-level variables of the file that the user works in."""
        return self.handle.variables if self.handle else self.tree

    def type_of(self, *address: object) -> str | None:
        return type_name(self.get(*address, "type"))

    def has(self, address: Address, key: str) -> bool:
        """Whether the key is written there. One that an absent base might supply is not."""
        holder = self.get(*address)
        return isinstance(holder, Map) and key in holder.entries

    def each(self, *address: object) -> Iterator[Address]:
        """The address itself, or for a list that of each item. Nothing for None."""
        value = self.get(*address)
        if isinstance(value, Seq) and not value.lost:
            yield from ((*address, index) for index in range(len(value.items)) if self.get(*address, index))
        elif value is not None:
            yield address

    def rank(self, address: Address) -> int:
        """How late the value was set: a child's rank is above its bases'."""
        entry = self.entry(address)
        if entry is None:
            return -1
        span = entry.site or entry.value.origin
        path = span.source.path if isinstance(span, Span) else None
        return self.paths.index(path) if path in self.paths and path else len(self.paths)

    @cached_property
    def stray_heads(self) -> list[Address]:
        """Heads without a type, which a child added to a model that it inherits."""
        replaced = [override.address for override in self.overrides]
        return [
            address
            for address, node in walk(self.get("model") or Map(), ("model",))
            if address[-1] in _TYPED_HEADS and isinstance(node, Map) and address not in replaced
            if node.get("type") is None and self.type_of(*address[:-1])
            if self.rank(address) > self.rank((*address[:-1], "type")) or is_recorded(node)
        ]

    def is_stray(self, address: Address) -> bool:
        return any(address[: len(stray)] == stray for stray in self.stray_heads)

    def place_for(self, address: Address) -> Span | None:
        parent = self.entry((*address[:-1], "type")) or self.entry(address[:-1])
        return parent.site if parent else None

    def path(self, *parts: object) -> str:
        """Joined as training joins them, from the folder that training runs in."""
        return self.machine.path(os.path.join("", *(str(part) for part in parts if part)))
