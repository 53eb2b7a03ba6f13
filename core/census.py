"""What a scan found in one label source. Its size depends on the number of classes, not of labels."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, NamedTuple, TypeVar

from .workspace.location import Location, Problem, display_path

if TYPE_CHECKING:
    from .changes import Relabelling, Rewrite
    from .scan.batches import BatchRunner

Id = int | float | str | None
"""A class as the file writes it: a pixel value, a category id, a name. Not yet the index that the loss sees."""

Colour = tuple[int, ...]
Size = tuple[int, int]
Key = TypeVar("Key")

TALLIES = ("ids", "traits", "colours", "palette", "by_highest")
"""The fields of a Census that map something to its Tally."""
EXAMPLES = 3
MAX_DISTINCT = 70_000
"""Of ids, colours and sizes. All 16-bit values fit; a source with more holds no class labels."""


class Place(NamedTuple):
    """The place of one label, as an example for a message."""

    path: str
    line: int | None = None
    item: str = ""  # such as "annotation 12"

    def __str__(self) -> str:
        where = str(self.locate())
        return f"{self.item} of {where}" if self.item else where

    def locate(self) -> Location:
        return Location(display_path(self.path), self.line)


@dataclass
class Tally:
    """How often something occurs. `holders` counts the files or records that have it; `places` are the first few."""

    count: int = 0
    holders: int = 0
    places: list[Place] = field(default_factory=list[Place])

    def add(self, count: int, place: Place) -> None:
        self.count += count
        self.holders += 1
        if len(self.places) < EXAMPLES:
            self.places.append(place)


def combined(tallies: Iterable[Tally]) -> Tally:
    """The sum of tallies. Its `holders` is a lower bound, since one file may be behind several of them."""
    total = Tally()
    for tally in tallies:
        total.count += tally.count
        total.places = list(dict.fromkeys([*total.places, *tally.places]))[:EXAMPLES]
        total.holders = max(total.holders, tally.holders, len(total.places))
    return total


def record(tallies: dict[Key, Tally], key: Key, count: int, place: Place) -> None:
    """Count `key` in one more file or record. New keys past MAX_DISTINCT are left out."""
    if key not in tallies and len(tallies) < MAX_DISTINCT:
        tallies[key] = Tally()
    if key in tallies:
        tallies[key].add(count, place)


def regrouped(tallies: Iterable[tuple[Id, Tally]], mapping: Mapping[Id, Id]) -> dict[Id, Tally]:
    """The tallies as they would be once `mapping` has given the ids other values. None drops one."""
    groups: dict[Id, list[Tally]] = {}
    for old, tally in tallies:
        if old is None or mapping.get(old, old) is not None:
            groups.setdefault(mapping.get(old, old), []).append(tally)
    return {new: combined(group) for new, group in groups.items()}


class _NumberAsName(str):
    """A name such as 0, which reads as "0" in a message but, as in the frameworks, does not equal it."""

    value: object

    def __eq__(self, other: object) -> bool:
        return self.value == (other.value if isinstance(other, _NumberAsName) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        return repr(self.value)


def class_name(written: object) -> str:
    """A class's name as a config or file writes it. A number reads as its digits, but does not equal them."""
    if not isinstance(written, int | float):
        return str(written)
    name = _NumberAsName(written)
    name.value = written
    return name


class Category(NamedTuple):
    """A class that an annotation file declares. `text` is the declaration as written."""

    id: Id
    name: str
    is_thing: bool = True
    text: str = ""


@dataclass
class Census:
    """What a scan found in one label source: each id in use, the declared classes, and anything odd."""

    ids: dict[Id, Tally] = field(default_factory=dict[Id, Tally])
    categories: tuple[Category, ...] = ()
    traits: dict[str, Tally] = field(default_factory=dict[str, Tally])
    """Oddities of the files, such as JPEG masks or malformed rows, under keys that the reader's module names."""
    colours: dict[Colour, Tally] = field(default_factory=dict[Colour, Tally])
    palette: dict[Colour, Tally] = field(default_factory=dict[Colour, Tally])
    """The palette entries that masks use, each as its index followed by its colour."""
    sizes: set[Size] = field(default_factory=set[Size])
    by_highest: dict[Id, Tally] = field(default_factory=dict[Id, Tally])
    """Files and their labels, by the highest id in each. It tells what is lost when whole files are dropped."""
    listed: int = 0
    read: int = 0
    """Of the `listed` files, those that could be read."""
    problems: list[Problem] = field(default_factory=list[Problem])
    is_sampled: bool = False
    """Only some samples were looked at, on purpose."""
    lacks_pictures: bool = False
    """The split has no pictures to say which label files it uses, so all in their folder were read."""
    is_missing: bool = False
    """The one file that the source consists of is not there."""
    rewritten_lists: dict[str, tuple[str, ...]] = field(default_factory=dict[str, tuple[str, ...]])
    """The class lists beside the labels that a planned repair changes, by their real paths."""
    alternative: LabelSource | None = None
    """A source much like this one, whose files do exist."""

    @property
    def complete(self) -> bool:
        return not (self.problems or self.is_sampled or self.lacks_pictures)

    def absorb(self, later: Census) -> None:
        """Add the census of other files."""
        for name in TALLIES:
            ours: dict[object, Tally] = getattr(self, name)
            for key, theirs in getattr(later, name).items():
                if key in ours or len(ours) < MAX_DISTINCT:
                    tally = ours.setdefault(key, Tally())
                    tally.count += theirs.count
                    tally.holders += theirs.holders
                    tally.places += theirs.places[: EXAMPLES - len(tally.places)]
        if len(self.sizes) < MAX_DISTINCT:
            self.sizes |= later.sizes
        self.listed += later.listed
        self.read += later.read
        for problem in later.problems:
            self.note_problem(problem)

    def note_problem(self, problem: str | Problem) -> None:
        """Keep the first few reasons why files could not be read."""
        if len(self.problems) < EXAMPLES:
            self.problems.append(Problem(problem) if isinstance(problem, str) else problem)


Progress = Callable[[str, int, int], None]
"""Called with a description of the work, how much of it is done, and the total."""


class LabelSource:
    """The files that hold one split's labels. Each kind is a frozen dataclass, so equal ones are scanned once."""

    label_noun: ClassVar[str]
    holder_noun: ClassVar[str] = "file"
    file_noun: ClassVar[str] = "file"
    id_noun: ClassVar[str]
    declares_names: ClassVar[bool] = False
    is_on_disk: ClassVar[bool] = True
    holds_masks: ClassVar[bool] = False

    @property
    def where(self) -> str:
        """The file or folder to name in a message."""
        raise NotImplementedError

    @property
    def places(self) -> tuple[str, ...]:
        """Every file or folder that it consists of, where `where` is only the first."""
        return (self.where,)

    @property
    def picture_folders(self) -> tuple[str, ...]:
        """The folders whose pictures say which label files belong to it."""
        return ()

    @property
    def names_in(self) -> str:
        """The file or folder that declares the census's categories."""
        return self.where

    def scan(self, work: BatchRunner) -> Census:
        """Read every label, and count them. Trouble with a file goes into the census, and is not raised."""
        raise NotImplementedError

    def parts(self) -> list[LabelSource]:
        """One source for each dataset that it joins, to be shown apart."""
        return [self]

    def unlisted(self) -> list[str]:
        """The label files that lie among its own, and are no part of it."""
        return []

    def renumbering(self, census: Census, mapping: Mapping[Id, int]) -> list[Rewrite]:
        """The changes that give the files other ids. Empty if the format, or these files, cannot be rewritten."""
        return []

    def relabelling(self, census: Census, change: Relabelling) -> list[Rewrite]:
        """The changes that rename, merge, drop and renumber its classes. Empty if the format cannot be rewritten."""
        return []

    def with_pictures(self) -> Iterable[tuple[str, str | None]]:
        """Of a format with a file for each picture: each such file, which may be absent, and its picture if known."""
        return ()
