"""Makes a set-up and its censuses out of the observer's events, for the same rules as any other."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

from ..census import Census, Id, LabelSource, Tally
from ..effects import Effect, Outcome, Overflow, SplitEffects, crash, unused_outputs
from ..numbering import Lookup
from ..space import Background, Count, Names, NoEditor, Role, Setting, Setup, Split, Weights
from ..workspace.files import Files
from ..workspace.location import Location
from . import events
from .events import LabelValue
from .harms import ON_GPU, effect_of, mishaps_of
from .places import locate, span_of, tally_of


@dataclass(frozen=True)
class Delivered(LabelSource):
    """The labels that one loader delivered to one head."""

    head: int
    number: int
    program: str
    label_noun: ClassVar[str] = "label"
    holder_noun: ClassVar[str] = "sample"
    file_noun: ClassVar[str] = "sample"
    id_noun: ClassVar[str] = "label"
    is_on_disk: ClassVar[bool] = False

    @property
    def where(self) -> str:
        return self.program


@dataclass(frozen=True)
class DeliveredMasks(Delivered):
    label_noun: ClassVar[str] = "pixel"
    holds_masks: ClassVar[bool] = True


@dataclass(frozen=True)
class GivenToLoss(Delivered):
    """The targets that a loss was given, step by step."""

    holder_noun: ClassVar[str] = "step"


@dataclass(frozen=True)
class ObservedCount(Count):
    """A head's count, with what each index beyond it was seen to do."""

    seen: Mapping[int, Effect] = field(default_factory=dict[int, Effect])

    def effect_of(self, indices: Sequence[int], size: int) -> Effect:
        effects = [self.seen[index] for index in indices if index in self.seen]
        worst = next((effect for effect in effects if effect.outcome is Outcome.CRASH), None)
        return worst or next(iter(effects), None) or super().effect_of(indices, size)


def _ignored_index(head: events.Head, ignored: Sequence[LabelValue]) -> int | None:
    """The one index that stands for all ignored values: the loss's own, or else one of theirs that is no class's."""
    if not ignored or any(label.index == head.ignore is not None for label in ignored):
        return head.ignore
    values = sorted((label.value for label in ignored), key=lambda value: value != 255)
    return next(value for value in (*values, -100) if value not in range(max(head.size, 2)))


def _names(head: events.Head, told: events.Split, training: events.Split) -> Names | None:
    """The dataset's own names, if its labels reach the loss as they are."""
    is_plain = all(label.index == label.value for label in training.values if label.meaning == "class")
    if not told.names or not is_plain or head.background != "none" or head.size == 1:
        return None
    return Names(told.names, Setting((f"the classes of {told.dataset}",), told.names), repairable=False)


class Observations:
    """The class spaces that a rehearsal saw, one for each head."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self.setups: list[Setup] = []
        self.censuses: dict[LabelSource, Census] = {}
        self.lines: list[tuple[Location, ...]] = []
        """For each set-up, the user's line to show beside its faults."""

    def _add_setup(self, head: events.Head, ignore: int | None, seen: Mapping[int, Effect]) -> Setup:
        span = span_of(head.place, self.files)
        count = ObservedCount(
            Setting(("the head's number of classes",), head.size, span=span, by_user=True),
            Overflow(crash('training stops with "Target {index} is out of bounds"' + ON_GPU)),
            unused_outputs("training runs, with outputs that no label uses"),
            single_output_is_binary=head.is_binary,
            ignore=None if ignore is None else Setting(("ignore_index",), ignore, ignore != -100, span),
            seen=seen,
        )
        self.setups.append(Setup(NoEditor(), [count], background=Background(head.background), labels_tell_count=True))
        self.lines.append(locate(head.place, self.files))
        return self.setups[-1]

    def add_head(self, head: events.Head, splits: Sequence[events.Split]) -> None:
        """Add the class space of a head that was probed. Its training split comes first."""
        labels = [(label, Role(split.role)) for split in splits for label in split.values]
        ignore = _ignored_index(head, [label for label, _ in labels if label.meaning == "ignored"])
        effects = ((label.index, effect_of(label, role)) for label, role in reversed(labels))
        setup = self._add_setup(
            head, ignore, {index: effect for index, effect in effects if index is not None and effect}
        )
        if failure := next((label.failure for label, _ in labels if label.failure), None):
            self.lines[-1] = locate(failure.line, self.files)
        setup.splits += [self._split(head, ignore, split, splits[0], number) for number, split in enumerate(splits)]
        if any(split.names for split in setup.splits):  # a head that was pretrained on more classes is common
            setup.counts[0] = replace(setup.counts[0], may_be_larger=True)

    def _split(
        self, head: events.Head, ignore: int | None, told: events.Split, training: events.Split, number: int
    ) -> Split:
        kind = DeliveredMasks if head.labels == "masks" else Delivered
        source, role = kind(head.number, number, told.place.path if told.place else "the program"), Role(told.role)
        ids: dict[Id, Tally] = {label.value: tally_of(label.tally, told.place) for label in told.values}
        self.censuses[source] = Census(ids, listed=told.samples, read=told.samples, is_sampled=not told.is_whole)
        table: dict[Id, Id] = {v.value: ignore if v.meaning == "ignored" else v.index for v in told.values}
        names = _names(head, told, training)
        if names and training.names and len(names.values) > len(training.names):  # one cause, one finding
            table |= dict.fromkeys(range(len(training.names), len(names.values)))
        crashes = (effect_of(label, role) for label in told.values if label.failure)
        return Split(
            role,
            told.dataset,
            names,
            source,
            (Lookup(table),),
            SplitEffects(extra_class=next(crashes, None)),
            mishaps=mishaps_of(head, told, training, self.files),
        )

    def add_loss(self, loss: events.Loss, is_whole: bool) -> None:
        """Add the class space of a loss whose targets were only watched."""
        is_binary = loss.kind == "binary"
        head = events.Head(-1 - len(self.setups), "labels", loss.outputs, "none", loss.ignore, is_binary, loss.place)
        not_binary = Effect(Outcome.MISLEARNT, "a binary loss takes targets from 0 to 1, and mislearns any other")
        setup = self._add_setup(head, loss.ignore, {target: not_binary for target, _ in loss.targets if is_binary})
        source = GivenToLoss(head.number, 0, loss.place.path if loss.place else "the program")
        ids: dict[Id, Tally] = {target: tally_of(found, loss.place, "step") for target, found in loss.targets}
        total = sum(tally.count for tally in ids.values())
        self.censuses[source] = Census(ids, listed=total, read=total, is_sampled=not is_whole)
        setup.splits.append(Split(Role.TRAIN, "the targets of the loss", None, source))
        if loss.weights is not None:
            setting = Setting(("the loss's weight",), None, span=span_of(loss.place, self.files))
            effect = crash("the loss stops at the first step")
            setup.weights.append(Weights(setting, loss.weights, (setup.counts[0],), effect))
