"""Things that are no fault, but are worth knowing."""

from __future__ import annotations

from collections.abc import Iterator

from ..findings import Finding, Trust
from ..space import Setup
from ..wording import quoted
from .base import Evidence, Stage, rule


@rule(Stage.NOTES, needs=Trust.NAMES)
def labels_left_out(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """The annotations have classes that the class list leaves out.

    This is the usual way to train on fewer classes, so it is only a note. The objects are treated as background.
    """
    left = [
        name
        for reading in evidence.training
        for name, tally in reading.uses_by_name.items()
        if tally.count and reading.split.names and name not in reading.split.names.values
        if all(category.name != name for category in reading.kept)
    ]
    if left:
        yield Finding("note", f"annotations of {quoted(left)} are not trained, because the class list leaves them out")


@rule(Stage.NOTES, needs=Trust.NAMES | Trust.IDS | Trust.COVERAGE | Trust.COUNTS)
def class_without_labels(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A class has no label in the training set.

    Training is sound, but the model cannot learn that class.
    """
    if evidence.names and evidence.all_read:
        used = {index for reading in evidence.training for index in reading.indices.values()} | evidence.ignored
        used |= set(range(evidence.setup.first_index))
        empty = [name for index, name in enumerate(evidence.names.values) if name and index not in used]
        taught = {
            evidence.names.values[index]
            for index in used
            if isinstance(index, int) and 0 <= index < len(evidence.names.values)
        }
        if empty := [name for name in empty if name not in taught]:
            yield Finding("note", f"the training set has no label of {quoted(empty)}")


@rule(Stage.NOTES)
def not_read(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """Something could not be read without running code, or was assumed.

    What is unknown is no fault, but it is not clean either: if it is the class count or the labels, the result is
    marked as incomplete, and `--strict` fails on it. The note points at the line where the reading stopped.
    """
    for part in dict.fromkeys(evidence.setup.unread):
        yield Finding("note", part.message, locations=part.locations)
