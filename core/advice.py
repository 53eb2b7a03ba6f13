"""What an adapter is told about a dataset that has no set-up yet, and the counts that it suggests in return."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from .census import Category, Id
from .workspace.wording import listed, quoted


class Needed(NamedTuple):
    """A class count and the reason for it, in words that fit a table's cell."""

    value: int
    reason: str


class Suggestion(NamedTuple):
    """A count to set in one framework."""

    value: int
    reason: str
    models: str | None = None
    """Set where the framework's models or tasks count differently."""
    key: str | None = None
    """Set where the count does not go under the framework's usual key."""


@dataclass(frozen=True)
class CocoFacts:
    """A COCO file. Its `placeholders` are categories without a label that an exporter added."""

    classes: tuple[Category, ...]
    placeholders: tuple[Category, ...]

    @property
    def total(self) -> int:
        return len(self.classes) + len(self.placeholders)

    @property
    def placeholder_names(self) -> str:
        return quoted((category.name for category in self.placeholders), 2)

    @property
    def namesakes(self) -> list[Category]:
        """The placeholders that have the name of a real class."""
        return [entry for entry in self.placeholders if any(entry.name == real.name for real in self.classes)]

    @property
    def even_unused(self) -> str:
        """A clause for the frameworks that count the placeholders too."""
        return f", even the unused {self.placeholder_names}" if self.placeholders else ""


@dataclass(frozen=True)
class PanopticFacts:
    """A COCO panoptic file."""

    things: int
    stuff: int


@dataclass(frozen=True)
class VocFacts:
    """VOC files, whose objects carry class names."""

    objects: Needed


@dataclass(frozen=True)
class DotaFacts:
    """DOTA text labels, whose rows carry class names."""

    objects: Needed


@dataclass(frozen=True)
class YoloFacts:
    """YOLO text labels, whose ids are the indices."""

    objects: Needed


@dataclass(frozen=True)
class MaskFacts:
    """Masks, whose values are the indices."""

    pixels: Needed
    voids: frozenset[Id]
    """The values that mean "unlabelled"."""
    classes_from_one: int | None
    """The number of classes, if the values seem to start at 1."""
    has_palette: bool
    has_one_bit: bool = False

    @property
    def reason_if_255_is_ignored(self) -> str:
        return self.pixels.reason + self.void_clause + self.byte_clause

    @property
    def byte_clause(self) -> str:
        """The warning for the frameworks that read each mask as bytes."""
        return "; but masks are read as 8 bits here, so at most 255 classes fit" if self.pixels.value > 255 else ""

    @property
    def void_clause(self) -> str:
        """What to do about the voids where training ignores 255."""
        if not self.voids:
            return ""
        return "; 255 is ignored" if set(self.voids) == {255} else f"; first turn {listed(self.voids)} into 255"


@dataclass(frozen=True)
class FolderFacts:
    """One folder of pictures for each class."""

    classes: Needed


@dataclass(frozen=True)
class TableFacts:
    """A table with one label for each sample."""

    classes: Needed


@dataclass(frozen=True)
class ClassListFacts:
    """A list of names without labels, which may be meant for boxes or for masks."""

    objects: Needed
    pixels: Needed


DatasetFacts = (
    CocoFacts | PanopticFacts | VocFacts | DotaFacts | YoloFacts | MaskFacts | FolderFacts | TableFacts | ClassListFacts
)
