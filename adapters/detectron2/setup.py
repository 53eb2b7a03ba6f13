"""What Detectron2's own rules need besides the shared contract."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ...core.space import Setting
from ...core.workspace.source import Span
from ..shared.yacs.setup import YacsSetup
from .session import D2Run


class Preset(NamedTuple):
    """Names in a dataset's metadata, and the different ones that it is then given."""

    dataset: str
    setting: Setting
    later: object
    giver: str
    is_built_in: bool


class Keypoints(NamedTuple):
    """The settings that must agree on the number of keypoints."""

    head: Setting
    names: Setting
    sigmas: Setting | None


class Predictor(NamedTuple):
    """A head's count in training, and in a predictor that loads the trained weights."""

    trained: Setting
    own: Setting
    call: Span


@dataclass
class D2Setup(YacsSetup):
    """A Detectron2 set-up, with what its own rules need."""

    run: D2Run = field(kw_only=True)
    presets: list[Preset] = field(default_factory=list[Preset])
    predictors: list[Predictor] = field(default_factory=list[Predictor])
    keypoints: Keypoints | None = None
    has_own_model: bool = False
    """Whether the model is a project's, and has none of detectron2's heads."""
