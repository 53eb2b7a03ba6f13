"""The public `diff` function and its result."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from ..core.census import Progress
from ..core.workspace.location import Refusal
from ..core.workspace.wording import counted, printable
from .results import SCHEMA
from .session import CheckOptions, PathLike, Session

_MOST_ROWS, _WIDEST_NAME = 40, 40
_IN_WORDS = {"went": "gone", "came": "new"}


@dataclass(frozen=True)
class ClassChange:
    """A class that is not the same on both sides. `before` and `after` are its numbers in A and in B."""

    kind: Literal["moved", "went", "came", "renamed"]
    name: str
    before: int | None
    after: int | None
    new_name: str | None = None


@dataclass(frozen=True)
class Difference:
    """What became of the classes of `a` in `b`. It is `complete` unless the notes say what could not be compared."""

    a: str
    b: str
    same: bool
    complete: bool
    by: str
    """What the numbers are: "index" or "id"."""
    changes: tuple[ClassChange, ...]
    verdict: str
    notes: tuple[str, ...]
    next_step: str | None

    def exit_status(self, strict: bool = False) -> int:
        return int(not self.same or (strict and not self.complete))

    def to_dict(self) -> dict[str, Any]:
        changes = list(map(asdict, self.changes))
        return {"schema": SCHEMA, **asdict(self), "changes": changes, "notes": list(self.notes), "failure": None}

    def __str__(self) -> str:
        step = [f"next: {self.next_step}"] if self.next_step else []
        lines = [*self._table(), *(f"  = {note}" for note in self.notes), self.verdict, *step]
        return "\n".join(map(printable, lines))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """How a notebook shows it."""
        printer.text(str(self))

    def _table(self) -> Iterator[str]:
        if not self.changes:
            return
        rows = [("class", "in A", "in B", ""), *map(_cells, self.changes[:_MOST_ROWS])]
        width = min(max(len(row[0]) for row in rows), _WIDEST_NAME)
        yield f"The {self.by} of each class that differs between A, {self.a}, and B, {self.b}:"
        yield from (f"  {name:{width}}  {a:>5}  {b:>5}  {what}".rstrip() for name, a, b, what in rows)
        if more := self.changes[_MOST_ROWS:]:
            yield f"  and {counted(len(more), 'more class')}, which --format json lists"


def _cells(change: ClassChange) -> tuple[str, str, str, str]:
    before, after = ("-" if number is None else str(number) for number in (change.before, change.after))
    new_name = (
        "" if change.new_name is None else f"{' to' if change.kind == 'renamed' else ', and is'} {change.new_name!r}"
    )
    return printable(change.name), before, after, _IN_WORDS.get(change.kind, change.kind) + new_name


def difference(a: str, b: str, options: CheckOptions) -> Difference:
    """`diff`, with every option of the command line."""
    from ..core.compare.boxes import has_scored_rows, is_results_file, read_predictions
    from ..core.compare.predictions import compare_predictions
    from ..core.compare.sides import compare_sides
    from ..core.readers.sniffing import LabelFolder
    from .sides import Sides, category_order

    session = Session(options, uses_lock=False)
    sides = Sides(session, os.fspath(options.names) if options.names else None, tuple(options.args))
    if is_results_file(a) or has_scored_rows(a):
        raise Refusal(
            f"{a} holds predictions, which have no class names\nname the true labels first, and the predictions second"
        )
    first = sides.read(a, b)
    second = None if is_results_file(b) or has_scored_rows(b) else sides.read(b, a)
    # Text rows without a score and without a class list can be compared only as predictions.
    if second is None or (isinstance(second.truth, LabelFolder) and second.roster.count is None):
        found = compare_predictions(
            sides.with_ids(first), b, read_predictions(second.truth.where if second and second.truth else b)
        )
    else:
        found = compare_sides(first, second, category_order(options.framework))
    changes = tuple(ClassChange(**asdict(change)) for change in found.changes)
    return Difference(a, b, found.same, found.complete, found.by, changes, found.verdict, found.notes, found.next_step)


def diff(
    a: PathLike,
    b: PathLike,
    *,
    framework: str | None = None,
    python: PathLike | None = None,
    args: Sequence[str] = (),
    config_only: bool = False,
    path_map: Mapping[str, PathLike] | None = None,
    names: PathLike | None = None,
    progress: Progress | None = None,
) -> Difference:
    """Say whether every class of `a` has the same number in `b`. Raises Refusal if one of them cannot be read.

    Each is a set-up, a dataset, a class list, a checkpoint, an export or a lock. `b` may also be predictions.
    """
    options = CheckOptions(framework, python, args, config_only, path_map, names=names, progress=progress)
    return difference(os.fspath(a), os.fspath(b), options)
