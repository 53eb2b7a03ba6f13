"""What the detectors that match a set of queries to the objects have in common. Most take each id as its own index."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ...core.adapter import Counting, Request
from ...core.advice import ClassListFacts, CocoFacts, DatasetFacts, Suggestion
from ...core.effects import Effect, Outcome, Overflow, When, crash, unused_outputs
from ...core.evidence import Evidence, Stage, found_in, rule
from ...core.findings import Finding, Trust
from ...core.readers.coco import CocoFile
from ...core.space import Setup, Split, Unread
from ...core.workspace.location import Location, display_path
from ...core.workspace.wording import quoted
from .heads import ON_GPU

MATCHER_STOPS = crash('the matcher stops with "index {index} is out of bounds"' + ON_GPU)
MATCHER = Overflow(MATCHER_STOPS)
"""The overflow of a head with one sigmoid for each class."""
AS_NO_OBJECT = Effect(
    Outcome.AS_NO_OBJECT,
    'training runs without a message, but index {size} means "no object", so that class is never detected',
)
NO_OBJECT = Overflow(
    crash('the matcher or the loss stops with "... {index} is out of bounds"' + ON_GPU),
    unless=(When.ALL_ARE_COUNT, AS_NO_OBJECT),
)
"""The overflow of a softmax head, whose one further output stands for "no object"."""
SPARE_OUTPUTS = unused_outputs("the spare outputs are never trained, and do no harm")


def by_highest_id(facts: DatasetFacts) -> Iterator[Suggestion]:
    """The count for a COCO file whose ids reach the loss as they are, or for a class list."""
    match facts:
        case CocoFacts():
            if ids := [entry.id for entry in (*facts.classes, *facts.placeholders) if isinstance(entry.id, int)]:
                yield Suggestion(max(ids) + 1, f"the highest id, {max(ids)}, plus 1")
        case ClassListFacts():
            yield Suggestion(facts.objects.value, f"{facts.objects.reason}; one more if the ids start at 1")
        case _:
            return


def scoring_not_read(split: Split) -> Unread:
    """The note for a loader that changes the ids. The stock evaluator compares predictions with those in the file."""
    where = (split.numbered_at.locate(),) if split.numbered_at else ()
    return Unread("your code gives the labels other numbers; whether scoring turns them back was not read", where)


def rehearsal_advice(setup: Setup, request: Request, counting: Counting) -> list[Unread]:
    """For a script that was not read to its end: the rule to check it by, and the command that can."""
    if not any(part.matters for part in setup.unread):
        return []
    is_script = request.target.endswith(".py")
    command = shlex.join(["python", request.target, *request.args]) if is_script else "COMMAND"
    return [Unread(f"{counting.rule} To have every label tried, run `adapt rehearse -- {command}`", matters=False)]


@rule(Stage.CONFIG)
def category_id_not_a_number(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """An annotation's `category_id` is text or null, in a framework that takes it as the index.

    Loading stops when it makes a tensor of it, or looks it up. There is no repair: export the ids as whole numbers.
    """
    for reading in {reading.source: reading for reading in evidence.readings}.values():
        odd = [raw for raw in reading.census.ids if not isinstance(raw, int | float)]
        if odd and isinstance(reading.source, CocoFile) and reading.is_numeric and not reading.split.numbered_at:
            path = display_path(reading.source.where)
            yield Finding(
                "error",
                f"{path} has the category_id {quoted(odd)}, where training needs a number",
                [
                    f"it is in {found_in(reading.tally(odd), reading.source)}",
                    "loading stops at the first of them",
                    "write every id as a whole number, without quotes",
                ],
                [Location(path)],
                subject=path,
                spoils=Trust.NAMES | Trust.IDS | Trust.COUNTS,
            )
