"""The set-up, with what the rules of this package need to know."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ...core.census import Id
from ...core.space import Setup
from ...core.workspace.source import Span
from .modules import SharedKey


@dataclass
class RtSetup(Setup):
    """A run of RT-DETR, D-FINE or DEIM."""

    count: SharedKey = field(kw_only=True)
    remap: SharedKey = field(kw_only=True)
    table: Mapping[Id, Id] | None = None
    """The index of each id, if the datasets remap them."""
    table_at: Span | None = None
