"""Faults in how a script turns the cells of a table, or the names of objects, into indices."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from ....core.census import Id
from ....core.evidence import Evidence, ScannedSplit, Stage, found_in, rule
from ....core.findings import Finding, Trust
from ....core.readers.table import DECIMAL_CELL, Column
from ....core.rules.ids import class_limit
from ....core.rules.spelling import folded, is_background, is_misspelling
from ....core.space import Role
from ....core.workspace.wording import counted, quoted
from ..labels.cells import MISSING_WORDS, is_missing
from ..labels.routes import MissingValueError, Op, Route
from .conventions import MISSING_LABEL
from .splits import Failure
from .torch_setup import TorchSetup

_EVERYTHING = Trust.NAMES | Trust.IDS | Trust.COUNTS
_CATCH_ALL = ("other", "others", "unknown", "misc", "rest", "unk", "<unk>")
_MAX_COMPARED = 500


def followed(evidence: Evidence[TorchSetup]) -> Iterator[tuple[Route, ScannedSplit]]:
    """Each route whose labels were read, with them."""
    for route, split in evidence.setup.routes:
        if reading := evidence.reading_of(split):
            yield route, reading


def _failure_details(failure: Failure) -> Iterator[str]:
    raw, table = failure.ids[0], failure.op and failure.op.table
    if isinstance(failure.error, MissingValueError):
        yield MISSING_LABEL.text
    else:
        yield f"training stops with a {type(failure.error).__name__} when that sample is drawn"
    if raw in MISSING_WORDS - {""}:
        since = ", from version 2 on" if raw == "None" else ""
        yield f"pandas reads {raw!r} as a missing value{since}; pass keep_default_na=False to read_csv"
    elif table and any(str(key) == str(raw) for key in table.entries):
        yield "the lookup has it only as a number where the cell is text, or as text where it is a number"
    else:
        yield "correct these rows or the lookup, or drop the rows before training"


@rule(Stage.FILES)
def label_not_convertible(evidence: Evidence[TorchSetup]) -> Iterator[Finding]:
    """The script's own code cannot turn a label into an index: a lookup lacks it, or it is no number.

    Training stops when that sample is drawn. Common causes are a heading that is read as a row, `int("1.0")`, a blank
    cell, and a class such as "None" or "NA", which pandas reads as a missing value.

    There is no repair: correct the row, or the lookup.
    """
    for failure in evidence.setup.failures:
        if reading := evidence.reading_of(failure.split):
            tally = reading.tally(failure.ids)
            yield Finding(
                "error",
                f"the script cannot make an index of the label {quoted(failure.ids)}",
                [f"it is in {found_in(tally, reading.source)}", *_failure_details(failure)],
                [*([failure.op.span.locate()] if failure.op else []), *(place.locate() for place in tally.places)],
                subject=failure.split.key,
                spoils=Trust.COVERAGE,
            )
    yield from _decimals(evidence)


def _decimals(evidence: Evidence[TorchSetup]) -> Iterator[Finding]:
    for reading in evidence.readings:
        span, tally = evidence.setup.parsed_at.get(reading.source), reading.census.traits.get(DECIMAL_CELL)
        if span and tally:
            yield Finding(
                "error",
                f"{tally.places[0]} writes its label as a decimal, which int() does not take",
                [
                    f"such rows: {found_in(tally, reading.source)}",
                    "training stops with a ValueError when that sample is drawn",
                    "write whole numbers, or convert with int(float(...))",
                ],
                [span.locate(), tally.places[0].locate()],
                subject=f"{reading.split.key} row",
            )


def _two_spellings(reading: ScannedSplit, overflows: bool) -> tuple[str, str] | None:
    """Two names with indices of their own that are one word. Swapped letters count only if the head is too small."""
    numbered = ((raw, index) for raw, index in reading.indices.items() if index is not None)
    names = [raw for raw, index in numbered if isinstance(raw, str) and index >= 0]
    first_of: dict[str, str] = {}
    pairs = [(first_of.setdefault(folded(name), name), name) for name in names if len(name) > 1]
    if overflows and len(names) < _MAX_COMPARED:
        pairs += [pair for pair in product(names, names) if is_misspelling(*pair)]
    return next((pair for pair in pairs if reading.indices[pair[0]] != reading.indices[pair[1]]), None)


@rule(Stage.NAMES_GIVEN)
def class_spelt_two_ways(evidence: Evidence[TorchSetup]) -> Iterator[Finding]:
    """A table's labels are numbered as they come, and one name is written in two ways, such as `cat` and `Cat`.

    Each spelling becomes a class. If the head has one output for each real class, training stops; if it is counted
    from the labels, one class is learnt as two. A space after a name counts too, since pandas and `csv` keep it.

    There is no repair, and no head is widened for it: correct the rows.
    """
    size = evidence.setup.num_classes
    for _, reading in followed(evidence):
        overflows = size is not None and max(reading.used_indices, default=0) >= max(size, 2)
        if isinstance(reading.source, Column) and (pair := _two_spellings(reading, overflows)):
            usual, rare = sorted(pair, key=lambda name: -reading.census.ids[name].count)
            tally, count = reading.tally([rare]), evidence.setup.main_count
            effect = count.effect_of(reading.used_indices[-1:], size or 0).text if overflows and count else None
            yield Finding(
                "error" if overflows else "warning",
                f"the labels have both {usual!r} and {rare!r}, and each becomes a class",
                [
                    f"{rare!r} is in {found_in(tally, reading.source)}",
                    effect or "training runs, and learns one class as two",
                    "use one spelling in every row",
                ],
                [place.locate() for place in tally.places],
                spoils=_EVERYTHING,
            )
            return


@rule(Stage.NAMES_GIVEN)
def blank_is_a_class(evidence: Evidence[TorchSetup]) -> Iterator[Finding]:
    """A table's labels are numbered as they come, and some rows have no label.

    `LabelEncoder` and a loop over `unique()` give the blank a number like any class. If the head has one output for
    each real class, training stops; otherwise the unlabelled samples are learnt as a class.

    There is no repair, and no head is widened for it: label or drop the rows, or name the class with `fillna`.
    """
    size, count = evidence.setup.num_classes, evidence.setup.main_count
    for op, reading in _ranked(evidence):
        index, values = reading.indices.get(""), list(op.table.entries) if op.table else []
        if index is not None and index >= 0 and any(is_missing(value) or value == "" for value in values):
            tally, overflows = reading.tally([""]), size is not None and len(values) > max(size, 2)
            effect = count.effect_of(reading.used_indices[-1:], size or 0).text if overflows and count else None
            yield Finding(
                "error" if overflows else "warning",
                f"some rows have no label, and the blank becomes the class {index}",
                [
                    f"it is in {found_in(tally, reading.source)}",
                    effect or "training runs, and learns the unlabelled samples as a class",
                    "label or drop these rows; if they are a class, give it a name with fillna()",
                ],
                [op.span.locate(), *(place.locate() for place in tally.places)],
                spoils=_EVERYTHING,
            )
            return


def _swallowed(route: Route, op: Op, reading: ScannedSplit, limit: int) -> dict[Id, str]:
    """The names that a lookup lacks and that still end as a class, each with the name of that class."""
    assert op.table is not None
    keys, before = op.table.entries, replace(route, ops=route.ops[: route.ops.index(op)])
    after = replace(route, ops=route.ops[route.ops.index(op) :], load=None)
    owners = {after.outcome_of(key): key for key in reversed(keys) if isinstance(key, str)}
    lacking = (raw for raw in reading.indices if isinstance(raw, str) and before.outcome_of(raw) not in keys)
    indices = ((raw, reading.indices[raw]) for raw in lacking)
    taken = {raw: owners.get(index) for raw, index in indices if index is not None and 0 <= index < limit}
    return {raw: name for raw, name in taken.items() if name and not _is_catch_all(name)}


def _is_catch_all(name: str) -> bool:
    return is_background(name) or name.casefold() in _CATCH_ALL


@rule(Stage.NAMES, needs=Trust.NAMES)
def default_takes_class(evidence: Evidence[TorchSetup]) -> Iterator[Finding]:
    """A lookup lacks a name that the labels use, and its default is the index of a real class.

    `TABLE.get(name, 0)` and `.map(TABLE).fillna(0)` never fail, so the samples are learnt as that class without a
    message. A default that is the ignore value, a background or a class called "other" is no fault.

    There is no repair: add the name to the lookup, or correct the rows.
    """
    for route, reading in followed(evidence):
        for op in (op for op in route.ops if op.table and not op.ranks):
            if swallowed := _swallowed(route, op, reading, class_limit(evidence) or 0):
                tally, meant = reading.tally(swallowed), {folded(str(key)) for key in getattr(op.table, "entries", ())}
                yield Finding(
                    "error" if any(folded(str(raw)) in meant for raw in swallowed) else "warning",
                    f"the lookup lacks {quoted(swallowed)}, and its default makes that {quoted(swallowed.values())}",
                    [
                        f"it is in {found_in(tally, reading.source)}",
                        "training runs without a message, and learns these samples under the wrong class",
                        "add the name to the lookup, or correct the rows",
                    ],
                    [op.span.locate(), *(place.locate() for place in tally.places)],
                )
                return


def _ranked(evidence: Evidence[TorchSetup]) -> list[tuple[Op, ScannedSplit]]:
    return [(op, reading) for route, reading in followed(evidence) for op in route.ops if op.ranks]


@rule(Stage.NAMES_GIVEN, needs=Trust.NAMES)
def codes_have_gaps(evidence: Evidence[TorchSetup]) -> Iterator[Finding]:
    """A column's values are numbered, and some classes are dropped afterwards, or after it was made categorical.

    The others keep their numbers, so the highest lies beyond a head that has one output for each class that is left.

    There is no repair: drop the rows first, or call `.cat.remove_unused_categories()`.
    """
    count, ranked = evidence.setup.main_count, _ranked(evidence)
    used = sorted({index for _, reading in ranked for index in reading.used_indices})
    if not ranked or not count or count.size is None or not used or used[0] < 0 or used[-1] < count.size:
        return
    op, _ = ranked[0]
    values = list(op.table.entries) if op.table else []
    if len(used) <= count.size and used[-1] < len(values):
        dropped = [value for rank, value in enumerate(values) if rank not in used]
        yield Finding(
            "error",
            f"the codes of {counted(len(used), 'class')} go up to {used[-1]}, since {quoted(dropped)} keeps its place",
            [count.effect_of(used[-1:], count.size).text, "drop the rows before the column is numbered"],
            [op.span.locate(), *count.setting.locate()],
            spoils=_EVERYTHING,
        )


@rule(Stage.NAMES, needs=Trust.NAMES)
def splits_numbered_apart(evidence: Evidence[TorchSetup]) -> Iterator[Finding]:
    """Each split's labels are numbered from its own values, and the splits do not have the same ones.

    A class that one split lacks moves the later ones, so training runs and right predictions are scored as wrong.

    There is no repair: number the training labels, and use that encoder or list for every split.
    """
    ranked = _ranked(evidence)
    for (_, first), (op, other) in product(ranked[:1], ranked[1:]):
        shared = (raw for raw in other.indices if None not in (other.indices[raw], first.indices.get(raw)))
        if moved := [raw for raw in shared if first.indices[raw] != other.indices[raw]]:
            raw, is_trained = moved[0], other.split.role is Role.TRAIN
            yield Finding(
                "error",
                f"{raw!r} gets the index {first.indices[raw]} in {first.split}, but {other.indices[raw]} in "
                f"{other.split}",
                [
                    "training runs, but "
                    + ("mixes the classes up" if is_trained else "right predictions are scored as wrong"),
                    "number the training labels, and use that encoder or list for every split",
                ],
                [op.span.locate()],
                spoils=Trust.SPLITS,
            )
            return


TABLE_RULES = (
    label_not_convertible,
    class_spelt_two_ways,
    blank_is_a_class,
    codes_have_gaps,
    default_takes_class,
    splits_numbered_apart,
)
