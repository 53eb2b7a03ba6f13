"""What MMDetection's own rules need besides the shared contract."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...core.readers.coco import CocoFile
from ...core.space import Role, Setting
from ..shared.openmmlab.setup import MMSetup


class Evaluator(NamedTuple):
    """A metric whose `ann_file` is not its dataset's. `right` is the dataset's, as a config would spell it."""

    role: Role
    setting: Setting
    source: CocoFile
    dataset_source: CocoFile
    right: str
    left_behind: bool
    """The dataset's file was overridden in a later config than this was set in."""


@dataclass
class DetSetup(MMSetup):
    """An MMDetection set-up, with what its own rules need."""

    evaluators: list[Evaluator] = field(default_factory=list[Evaluator])
    classes_from: Literal["heads", "text", "nowhere"] = "heads"
