"""One of the two things that `adapt diff` compares, and the outcome of the comparison."""

from __future__ import annotations

from dataclasses import dataclass

from ..census import Category, LabelSource
from ..roster import Roster
from ..rules.moves import Change, Moves, compare
from ..rules.spelling import is_background
from ..show.rosters import by_id, in_order_of
from ..workspace.location import Refusal
from ..workspace.wording import counted


@dataclass(frozen=True)
class Side:
    """A set-up, a dataset, a class list, a saved model or a lock."""

    label: str
    kind: str
    """What it is, in words."""
    roster: Roster
    categories: tuple[Category, ...] = ()
    """Of a COCO file, which has ids, and leaves the indices to the framework."""
    spare: tuple[Category, ...] = ()
    """Those of them that an exporter added, and that label nothing."""
    category_order: str | None = None
    """How its framework numbers COCO categories, if that is known."""
    truth: LabelSource | None = None
    """The labels that its predictions would be scored against."""
    is_model: bool = False
    is_certain: bool = True
    """Otherwise the roster's remarks say what might change its order."""


@dataclass(frozen=True)
class Comparison:
    """What became of the first side's classes."""

    same: bool
    complete: bool
    """Whether names were compared, and not just counts."""
    by: str
    """What the numbers are: "index" or "id"."""
    changes: tuple[Change, ...]
    verdict: str
    notes: tuple[str, ...]
    next_step: str | None


def _indexed(coco: Side, other: Side, order: str | None) -> tuple[Roster, str | None]:
    """A COCO file's classes in the terms of a side that has indices, and how they were numbered, if that matters."""
    theirs = other.roster.names
    spare, known = set(coco.spare), set(theirs.values())
    kept = [one for one in coco.categories if one not in spare or str(one.name) in known]
    if order is None and theirs and by_id(kept).names.items() <= theirs.items():
        return by_id(kept), None
    has_background = bool(theirs) and is_background(theirs.get(0, "none"))
    start = int(has_background and not any(is_background(one.name) for one in kept))
    placed, by_ids = in_order_of(kept, "place", start), in_order_of(kept, "id", start)
    if placed == by_ids or not theirs:
        return placed, None
    if order is None and any(compare(one, other.roster).of("moved") == [] for one in (placed, by_ids)):
        raise Refusal(
            f"{coco.label} does not list its categories in the order of their ids, and only one of those two orders "
            f"fits {other.label}\nframeworks differ in which they take, so pass --framework, or name the config"
        )
    manner = "sorted by their ids" if order == "id" else "in the order of the file"
    return by_ids if order == "id" else placed, f"the categories of {coco.label} were numbered {manner}"


def _rosters(first: Side, second: Side, order: str | None) -> tuple[Roster, Roster, str | None]:
    if first.categories and second.categories:
        one, other = ([c for c in side.categories if c not in side.spare] for side in (first, second))
        if order:
            return in_order_of(one, order), in_order_of(other, order), None
        agree = compare(in_order_of(one, "place"), in_order_of(other, "place")).keeps_every_class
        note = (
            f"a framework that numbers categories by their place in the file finds {'the same' if agree else 'other'}"
        )
        is_news = agree != compare(by_id(one), by_id(other)).keeps_every_class
        return by_id(one), by_id(other), f"{note} indices; --framework compares those" if is_news else None
    if first.categories:
        roster, note = _indexed(first, second, order or second.category_order)
        return roster, second.roster, note
    if second.categories:
        roster, note = _indexed(second, first, order or first.category_order)
        return first.roster, roster, note
    return first.roster, second.roster, None


def _verdict(moves: Moves, first: Side, second: Side) -> str:
    if not moves.by_name:
        before, after = moves.counts
        counts = (
            f"both are {before}" if before == after else f"{before} in {first.label}, and {after} in {second.label}"
        )
        return f"only the numbers of classes could be compared: {counts}"
    if moves.keeps_every_class:
        added = f", which adds {counted(len(moves.changes), 'class')}" if moves.changes else ""
        return f"every class of {first.label} has the same number in {second.label}{added}"
    lost = len(moves.of("moved", "went", "renamed"))
    return f"{counted(lost, 'class')} of {first.label} {'is' if lost == 1 else 'are'} not the same in {second.label}"


def _next_step(moves: Moves, first: Side, second: Side) -> str | None:
    if moves.keeps_every_class:
        is_grown = first.is_model and not second.is_model and (moves.changes or moves.growth)
        return f"to learn the added classes, fine-tune from {first.label}; it cannot be resumed" if is_grown else None
    if not moves.of("moved", "went") and moves.by_name:
        return "if these are the same classes, spell their names alike; nothing needs a new number"
    if second.truth:
        return next(iter(moves.remap_advice([second.label], first.label)), None) or _by_hand(first, second)
    backwards = compare(second.roster, first.roster).remap_advice([first.label], second.label) if first.truth else []
    return backwards[0] if backwards and not moves.of("went") else _by_hand(first, second)


def _by_hand(first: Side, second: Side) -> str:
    model, other = (first, second) if first.is_model else (second, first)
    if model.is_model and not other.is_model:
        return (
            f"give {other.label} the classes of {model.label}, labels included, or fine-tune a new model on it; until "
            "then do not resume, evaluate or name predictions with the two together"
        )
    if model.is_model:
        return "look each model's predictions up in its own names, which `adapt show MODEL` ends with"
    return f"write a list of all classes, those of {first.label} first, and pass it to `adapt remap DATASET --to LIST`"


def compare_sides(first: Side, second: Side, order: str | None = None) -> Comparison:
    """`order` is how the user's framework numbers COCO categories. Raises Refusal if there is nothing to compare."""
    ours, theirs, numbering = _rosters(first, second, order)
    moves = compare(ours, theirs)
    notes = [f"{side.label} {remark}" for side in (first, second) for remark in side.roster.remarks]
    if not moves.by_name and None in moves.counts:
        raise Refusal("\n".join([f"{first.label} and {second.label} have nothing that could be compared", *notes]))
    notes += [*filter(None, [numbering]), *moves.caveats(first.label, ours), *moves.caveats(second.label, theirs)]
    return Comparison(
        moves.keeps_every_class,
        moves.by_name and first.is_certain and second.is_certain,
        "id" if first.categories and second.categories and not order else "index",
        moves.changes,
        _verdict(moves, first, second),
        tuple(notes),
        _next_step(moves, first, second),
    )
