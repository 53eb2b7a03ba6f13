"""A source of `adapt remap`: its label files, and the class that each id in them means."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ..census import Category, Census, Colour, Id, LabelSource
from ..numbering import id_order
from ..readers.coco import CocoFile
from ..readers.folders import ClassFolders
from ..readers.masks import JPEG, MANY_COLOURS
from ..readers.table import SHORT_ROW
from ..readers.yolo import YoloLabels
from ..readers.yolo_counting import BAD_ROW
from ..space import Role
from ..workspace.location import Refusal, display_path
from ..workspace.wording import counted


@dataclass(frozen=True)
class Part:
    """Label files that share one numbering: a split, as a rule."""

    role: Role | None
    source: LabelSource
    census: Census
    names: Mapping[Id, str]
    """The class of each id, used or not. A class folder's id is its name."""
    voids: frozenset[Id] = frozenset()
    """The ids that mean "unlabelled"."""
    spare: tuple[Category, ...] = ()
    """The categories that an exporter added, and that label nothing."""
    colours: Mapping[Colour, str] = field(default_factory=dict[Colour, str])

    def counts(self) -> Iterator[tuple[str, int]]:
        """The labels of each class. A class may come more than once."""
        folders = {one.id: one.name for one in self.census.categories} if isinstance(self.source, ClassFolders) else {}
        for raw, tally in self.census.ids.items():
            if (name := self.names.get(folders.get(raw, raw))) is not None:
                yield name, tally.count
        yield from ((self.colours[colour[:3]], tally.count) for colour, tally in self.census.colours.items())

    def refuse_unless_whole(self) -> None:
        """A label that is not understood would keep its old id, and so change its class."""
        where, census = display_path(self.source.where), self.census
        if census.problems or census.is_sampled:
            problems = [problem.text for problem in census.problems]
            raise Refusal("\n".join([f"{where} cannot be read in full, so nothing was changed", *problems]))
        for trait, tally in census.traits.items():
            if (isinstance(self.source, YoloLabels) and trait.startswith(BAD_ROW)) or trait == SHORT_ROW:
                raise Refusal(f"{tally.places[0]}: {trait}\nmend that first; nothing was changed")
            if trait in (JPEG, MANY_COLOURS):
                raise Refusal(f"{tally.places[0]} is a JPEG or is blurred, so its classes are lost; export it as PNG")
        unnamed = (
            set[Id]() if isinstance(self.source, ClassFolders) else census.ids.keys() - self.names.keys() - self.voids
        )
        for raw in sorted(unnamed, key=id_order)[:1]:
            lacks = 'an entry in "categories"' if isinstance(self.source, CocoFile) else "a name"
            raise Refusal(
                f"{self.source.id_noun} {raw!r} has no name, as in {census.ids[raw].places[0]} "
                f"({counted(census.ids[raw].count, self.source.label_noun)}); nothing was changed\n"
                f"give it {lacks}, or remove those labels; `adapt show` lists every id"
            )
        for colour in sorted(colour for colour in census.colours if colour[:3] not in self.colours or colour[3] < 255)[
            :1
        ]:
            raise Refusal(
                f"the colour {colour[:3]} has no name, as in {census.colours[colour].places[0]}; nothing was changed\n"
                "colour masks need a labelmap.txt with every colour, beside them or as --names FILE"
            )


@dataclass(frozen=True)
class Dataset:
    """All splits of one source."""

    label: str
    kind: str
    parts: tuple[Part, ...]
    classes: tuple[str, ...]
    """In the order of their numbers, where they have any."""
    first_id: int | None = None
    """The id of the first class, where ids are places in a list. None where the files name their classes."""
    void: int | None = None
    """The value that masks can be given for "unlabelled"."""
    lists: tuple[str, ...] = ()
    """The files that the names came from, beside those that lie in the usual places."""
