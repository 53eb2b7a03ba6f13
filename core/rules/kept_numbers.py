"""A class's number against what was fixed earlier: a checkpoint, and `classes.lock`."""

from __future__ import annotations

from collections.abc import Iterator

from ..evidence import Evidence, Stage, rule
from ..findings import Finding, Severity, Trust
from ..roster import Roster
from ..space import Loading, NameLookup, Purpose, Role, Setup
from ..workspace.location import display_path
from ..workspace.wording import as_typed, counted, quoted
from .moves import Moves, compare

_MIXED_UP = {
    Purpose.RESUME: "training goes on without an error, from outputs that stand for other classes, and saves the new "
    "names over them",
    Purpose.EVALUATE: "nothing stops: right predictions are scored as other classes",
}


def _used_with(evidence: Evidence[Setup], loading: Loading) -> Roster:
    """The classes that the saved model meets. A test set may have been given names of its own."""
    tests = evidence.setup.with_role(Role.TEST) if loading.purpose is Purpose.EVALUATE else []
    own = next((split.names for split in tests if split.names and not split.names.stock), None)
    is_other = own and own.values != (evidence.names and evidence.names.values)
    return Roster.of(own.values) if own and is_other else evidence.roster


def _next_step(loading: Loading, moves: Moves) -> str:
    restore = "give the classes their old numbers again" if moves.by_name else "use the classes that it was trained on"
    if loading.purpose is Purpose.EVALUATE:
        return f"{restore}, or evaluate a model that was trained on these"
    return (
        f"{restore}, or fine-tune from it instead of resuming{': ' * bool(loading.to_fine_tune)}{loading.to_fine_tune}"
    )


def _judged_by_count(loading: Loading, saved: Roster, count: int | None) -> Finding:
    name = display_path(loading.path)
    remarks = [f"{name} {remark}" for remark in saved.remarks]
    if count is None or saved.count in (None, count):
        return Finding("note", f"the order of the classes in {name} could not be compared", remarks, loading.locations)
    is_mild = loading.takes_appended and count > (saved.count or 0)
    return Finding(
        "warning" if is_mild else "error",
        f"this {loading.purpose.value} {name}, which was trained with num_classes {saved.count}, not {count}",
        [*remarks, loading.on_other_count, _next_step(loading, Moves((), False, (saved.count, count)))],
        loading.locations,
    )


def _harm(loading: Loading, moves: Moves) -> tuple[Severity, str]:
    """How grave the changes are, and what the framework makes of them."""
    if moves.of("went", "came") or moves.growth:
        is_appended = not moves.of("moved", "went") and moves.shared
        if is_appended and loading.takes_appended:
            return "warning", "the earlier classes are scored rightly, and the added ones are never predicted"
        if moves.growth:
            return "error", loading.on_other_count
    if moves.of("moved", "went", "came") or not moves.shared:
        return ("warning", loading.softened_by) if loading.softened_by else ("error", _MIXED_UP[loading.purpose])
    if all(change.is_respelling for change in moves.changes):
        return "note", "only their spelling differs"
    return "warning", "if only the name is new, all is well; another class would take over the old one's output"


@rule(Stage.LOSSES, needs=Trust.NAMES)
def checkpoint_classes_differ(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A run resumes or evaluates a checkpoint in which the classes have other numbers.

    No framework refuses a reordering: the scores fall without a message, and a resumed run saves the new names over
    the old outputs. Another count stops the run, or leaves the last layer untrained. Fine-tuning on other classes is no
    fault. A class that only has another name is a warning.

    There is no repair: give the classes their old numbers again, or fine-tune instead of resuming.
    """
    for loading in evidence.setup.loadings:
        saved, name = loading.saved or Roster({}, None), display_path(loading.path)
        moves = compare(saved, _used_with(evidence, loading))
        if not moves.by_name:
            found = _judged_by_count(loading, saved, evidence.setup.num_classes or moves.counts[1])
            yield Finding(found.severity, found.message, found.details, found.locations, subject=name + found.severity)
        elif moves.changes:
            (severity, effect), remap = _harm(loading, moves), moves.remap_advice(evidence.setup.command, name)
            advice = [] if severity == "note" else [_next_step(loading, moves), *remap, *moves.caveats(name, saved)]
            message = f"this {loading.purpose.value} {name}, and the classes have changed since that was trained"
            yield Finding(severity, message, [*moves.in_words(), effect, *advice], loading.locations, subject=name)


def _misnamed(lookup: NameLookup, moves: Moves) -> Finding:
    saved, listed_names = lookup.saved.names, lookup.names.names
    indices = sorted({change.before for change in moves.of("moved") if change.before is not None})
    wrong = [f"{saved[at]!r} is reported as {listed_names[at]!r}" for at in indices if at in listed_names]
    lacking = [saved[at] for at in indices if at not in listed_names]
    return Finding(
        "error",
        f"{lookup.variable} gives the classes other numbers than {lookup.model} does",
        [
            *wrong[:6],
            *([f"the list has no entry for the number of {quoted(lacking)}"] if lacking else []),
            f"take the names from the model, or paste the list that `adapt show {as_typed(lookup.model)}` ends with",
            *moves.caveats(lookup.model, lookup.saved),
        ],
        lookup.locations,
    )


def _too_short(lookup: NameLookup) -> Finding | None:
    last, count = max(lookup.names.names), lookup.saved.count or 0
    if lookup.may_be_partial or last + 1 >= count:
        return None
    lacking = [name for index, name in lookup.saved.names.items() if index > last]
    return Finding(
        "error",
        f"{lookup.model} predicts indices up to {count - 1}, but {lookup.variable} ends at {last}",
        [
            f"the program stops when it first predicts {quoted(lacking) if lacking else 'a higher one'}",
            "if the model counts a background at 0, the list must begin with it; otherwise add the missing names",
        ],
        lookup.locations,
    )


def _not_compared(lookup: NameLookup, moves: Moves) -> Finding | None:
    if moves.by_name and not moves.of("renamed"):
        return None
    message = f"some names in {lookup.variable} could not be compared with {lookup.model}"
    details = [*(f"{lookup.model} {remark}" for remark in lookup.saved.remarks), *map(str, moves.of("renamed")[:4])]
    return Finding("note", message, details, lookup.locations)


@rule(Stage.LOSSES)
def prediction_names_differ(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A program looks predictions up in a list of names that does not fit the model that it loads.

    With another order, it reports objects under wrong names, and nothing stops. With a list that is too short, it stops
    at the first prediction of a later class. Other words for the same numbers, as in a translation, are a note.

    There is no repair: take the names from the model, or paste the list that `adapt show MODEL` ends with.
    """
    for lookup in evidence.setup.lookups:
        moves = compare(lookup.saved, lookup.names)
        found = _misnamed(lookup, moves) if moves.of("moved") else _too_short(lookup) or _not_compared(lookup, moves)
        yield from filter(None, [found])


@rule(Stage.LOSSES)
def lock_differs(evidence: Evidence[Setup]) -> Iterator[Finding]:
    """A class has another number than `classes.lock` records, or is gone.

    Every checkpoint, export and list of names that was made before then takes that number for another class. A class
    that was added after the others is a note.

    There is no repair: undo the change or, if it is meant, run `adapt lock` and train and export anew.
    """
    if evidence.setup.locked is None:
        return
    (locked, place), now = evidence.setup.locked, evidence.roster
    moves = compare(locked, now)
    lines = moves.in_words(20) or [f"the number of classes was {locked.count}, and is {now.count}"]
    where = [*(evidence.names.setting.locate() if evidence.names else ()), place]
    if not moves.keeps_every_class:
        effect = "models and lists of names that were made before take these numbers for other classes"
        advice = "undo the change or, if it is meant, run `adapt lock`, and train and export anew"
        details = [*lines, effect, advice, *moves.remap_advice(evidence.setup.command, place.path)]
        yield Finding("error", f"the classes differ from those in {place.path}", details, where)
    elif added := len(moves.changes) or moves.growth:
        message = f"{place.path} lacks {counted(added, 'added class')}"
        yield Finding("note", message, [*lines, "`adapt lock` records them"], where, subject="added")
