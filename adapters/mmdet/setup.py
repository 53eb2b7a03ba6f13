"""What MMDetection's own rules need besides the shared contract."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...core.census import Census, LabelSource
from ...core.evidence import ScannedSplit
from ...core.readers.coco import CocoFile
from ...core.space import Names, Role, Setting, Split
from ..shared.openmmlab.datasets import Dataset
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


ClassList = tuple[Dataset, Names | None, LabelSource | None]
"""In MMDetection 1.x: a dataset, the CLASSES of its class, and its labels."""


@dataclass
class DetSetup(MMSetup):
    """An MMDetection set-up, with what its own rules need."""

    evaluators: list[Evaluator] = field(default_factory=list[Evaluator])
    classes_from: Literal["heads", "text", "nowhere"] = "heads"
    census: Callable[[LabelSource], Census | None] = lambda source: None
    is_first_release: bool = False
    is_rotated: bool = False
    class_lists: list[ClassList] = field(default_factory=list[ClassList])
    needs_prompts: bool = False
    """The model is known to take its prompt from each sample's `text`."""
    prompted: list[tuple[Dataset, Split]] = field(default_factory=list[tuple[Dataset, Split]])
    """Every dataset of a model whose classes come from text."""
    apart: list[ScannedSplit] = field(default_factory=list[ScannedSplit])
    """Those of them that have other classes than the main training set, and so are not among the splits."""

    def is_read(self, source: LabelSource) -> bool:
        census = self.census(source)
        return bool(census and census.read)
