"""What a script was seen to do with its labels and predictions, apart from giving them to a loss."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from ....core.census import LabelSource
from ....core.values import Entry, Unknown, Value
from ....core.workspace.source import Span
from .routes import Route


class Meeting(NamedTuple):
    """A place where labels meet scores, or index a tensor, in code that is no loss that we know."""

    gap: Unknown
    route: Route | None = None
    layer: Hashable = None
    """With `route`, it is set if the labels need no more than to fit this layer, as they must in its loss."""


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
    scored_by: dict[LabelSource, set[Hashable]] = field(default_factory=dict[LabelSource, set[Hashable]])
    """For labels that were compared with a prediction, the keys of the layers that made it."""
    by_value: list[Route] = field(default_factory=list[Route])
    """Each lookup of a label, and each test for one value, as the route that ends with it."""
    fetched_by_id: set[str] = field(default_factory=set[str])
    """The COCO files whose annotations it gets through pycocotools' index of their ids."""
    colours: dict[LabelSource, set[str]] = field(default_factory=dict[LabelSource, set[str]])
    """The colours that it looks for in masks."""
    meetings: list[Meeting] = field(default_factory=list[Meeting])
    relied_on: dict[Hashable, Span] = field(default_factory=dict[Hashable, Span])
    """The layers whose outputs are used in a way that may need their present width, and where."""
    least_widths: dict[Hashable, tuple[int, Span]] = field(default_factory=dict[Hashable, tuple[int, Span]])
    """The width that some use of a layer's output certainly needs."""
    next_inputs: list[tuple[Hashable, Entry, Span]] = field(default_factory=list[tuple[Hashable, Entry, Span]])
    """For each layer that feeds another, that one's argument for the width of its input."""

    def note_filter(self, source: LabelSource, span: Span) -> None:
        self.filtered[source.where] = Unknown("the samples are chosen here", span)
