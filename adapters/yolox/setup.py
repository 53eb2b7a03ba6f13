"""What YOLOX's own rules need besides the shared contract."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...core.space import Setting, Setup
from .config import ExpConfig


@dataclass
class YoloxSetup(Setup):
    """A YOLOX set-up, with what its own rules need."""

    config: ExpConfig = field(kw_only=True)
    drawn_names: Setting | None = None
    """The package's COCO_CLASSES, with which the demos name what they draw."""
    stale_copies: list[tuple[str, str]] = field(default_factory=list[tuple[str, str]])
    """Each file of the checkout that was read, with its installed copy, where the two differ."""
