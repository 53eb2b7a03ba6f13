"""The points at which a framework that builds on PyTorch adds to the reading of a script."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....core.artifacts.artifact import Artifact
from ....core.interpreter.modelling import Library
from ....core.interpreter.script_config import ScriptConfig, ScriptEditor
from ....core.roster import Roster
from ....core.space import Count, Split
from ..labels.routes import Route
from .libraries.losses import LossCall
from .libraries.scores import Width
from .saved import saved_classes
from .torch_setup import TorchSetup

if TYPE_CHECKING:
    from .tracing.trace import Trace


class Extension:
    """A framework's part in one reading. This class adds nothing, and is that of plain PyTorch."""

    editor_type: type[ScriptEditor] = ScriptEditor
    setup_type: type[TorchSetup] = TorchSetup

    def __init__(self, trace: Trace) -> None:
        self.trace = trace

    def libraries(self) -> list[Library]:
        """Models of its libraries. They are asked for before the script is read."""
        return []

    def finish_trace(self) -> None:
        """Add to the trace once the whole script has been read."""

    def count(self, config: ScriptConfig, setup: TorchSetup, use: LossCall, width: Width, count: Count) -> Count:
        """The count of a layer that reaches a loss, with what the framework knows of that layer."""
        return count

    def split(self, config: ScriptConfig, setup: TorchSetup, route: Route, split: Split) -> Split:
        """The split of labels that were followed, with what the framework does to them."""
        return split

    def name_classes(self, setup: TorchSetup) -> None:
        """Give the splits the names that the framework keeps, before the script's own lists are looked for."""

    def saved_classes(self, artifact: Artifact) -> Roster | None:
        """The classes of a saved model that the script resumes or evaluates."""
        return saved_classes(artifact)
