"""The counts that a project's own lists of class names ask for, for when no label can be read, as in a fresh clone."""

from __future__ import annotations

from typing import NamedTuple

from ....core.adapter import Request
from ....core.readers.kept_lists import KeptList, files_that_may_list, lists_in_code, lists_in_file
from ....core.rules.spelling import is_background
from ....core.values import Length
from ..loaders.class_lists import counted_list, is_no_class
from .conventions import Family
from .libraries.losses import LossCall
from .libraries.scores import Width
from .tracing.trace import Trace


class Expectation(NamedTuple):
    """A list of names, and each count that it can explain."""

    kept: KeptList
    counts: set[int]


def _counts_for(names: tuple[str, ...], use: LossCall | None) -> set[int]:
    """A void entry may or may not be counted, and so may a background that the list lacks."""
    classes = [name for name in names if not is_no_class(name)]
    has_background, lengths = any(map(is_background, classes)), set(range(len(classes), len(names) + 1))
    with_one_more = {length + 1 for length in lengths}
    if not has_background:
        needs_one = use and isinstance(use.kind, Family) and use.kind.background.first_index
        return with_one_more if needs_one else lengths | with_one_more
    is_counted = use and (use.kind.background.first_index if isinstance(use.kind, Family) else use.kind == "classes")
    return lengths if is_counted else lengths | {length - 1 for length in lengths}


def _kept_elsewhere(request: Request) -> list[KeptList]:
    """The lists in files that the script does not read. If they differ in length, the project has several datasets."""
    found = [kept for path in files_that_may_list(request.folder) for kept in lists_in_file(request.files, path)]
    return found if len({len(kept.names) for kept in found}) == 1 else []


def expectations(request: Request, trace: Trace, use: LossCall | None, width: Width | None) -> list[Expectation]:
    """One for each list in the code and the files that the script reads; failing those, in the project's other files.

    Without a `use`, it is not known how the loss counts a background.
    """
    program, count = trace.program, width and width.entry and width.entry.value
    if isinstance(count, Length):  # the list that is counted may have been changed since it was written
        counted = counted_list(count)
        kept = counted and width and KeptList(counted.key, counted.names, width.holder.locate())
        return [Expectation(kept, _counts_for(kept.names, use))] if kept else []
    sources = [*filter(None, [program.source]), *program.machine.sources]
    found = [kept for source in sources for kept in lists_in_code(source)]
    found += [kept for path in sorted(program.machine.opened) for kept in lists_in_file(request.files, path)]
    return [Expectation(kept, _counts_for(kept.names, use)) for kept in found or _kept_elsewhere(request)]
