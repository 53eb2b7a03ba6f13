"""What a script was seen to do with its labels and predictions, apart from giving them to a loss."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from ....core.census import LabelSource
from ....core.values import Unknown, Value
from ....core.workspace.source import Span


@dataclass
class Usage:
    """The notes that the models of one reading share, through `machine.state(Usage)`."""

    tested: set[LabelSource] = field(default_factory=set[LabelSource])
    """Labels that the script has compared with a value, perhaps to keep only some classes."""
    scored: set[LabelSource] = field(default_factory=set[LabelSource])
    """Labels that it has compared with something unknown, such as a prediction."""
    filtered: dict[str, Unknown] = field(default_factory=dict[str, Unknown])
    """For each label file whose samples it chooses among, the place at which it does."""
    class_outputs: set[Hashable] = field(default_factory=set[Hashable])
    """The layers whose outputs went through a softmax or an argmax, by their spans' keys."""
    indexed_by_prediction: list[Value] = field(default_factory=list[Value])
    """The lists in which a predicted index was looked up."""
    prediction_read_at: Span | None = None
    """Where a predicted index was first taken as a number."""

    def note_filter(self, source: LabelSource, span: Span) -> None:
        self.filtered[source.where] = Unknown("the samples are chosen here", span)
