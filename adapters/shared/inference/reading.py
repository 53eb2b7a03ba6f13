"""What an inference or evaluation script does with class names, as a part of its set-up."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ....core.adapter import Adapter, Request
from ....core.artifacts.loading import saved_classes
from ....core.interpreter.modelling import reachable
from ....core.interpreter.program import Program
from ....core.roster import Roster
from ....core.space import NameLookup, Unread, unread
from ....core.values import Const, Map, Seq, Unknown, Value, path_of
from ....core.workspace.location import Location, Refusal, display_path
from ....core.workspace.source import Span
from .predicted import LoadedModel, Lookup
from .tracing import Inference

_FOR_CLASSES = re.compile("clas|label|categor|names", re.IGNORECASE)


class Predicting(NamedTuple):
    """The outcome of reading a program that loads a saved model. `adapter` is that of the first such call."""

    adapter: Adapter
    lookups: list[NameLookup]
    unread: list[Unread]


def _written_names(container: Value) -> dict[int, str]:
    """The texts of a list, or of a dict by number. Empty for anything else."""
    pairs: list[tuple[object, Value]] = []
    if isinstance(container, Seq) and container.ordered and not container.lost:
        pairs = list(enumerate(container.items))
    elif isinstance(container, Map) and not container.rest:
        pairs = [(key, entry.value) for key, entry in container.entries.items()]
    names = {key: item.value for key, item in pairs if type(key) is int and isinstance(item, Const)}
    return names if len(names) == len(pairs) and all(isinstance(name, str) for name in names.values()) else {}


def _shares_names(names: dict[int, str], saved: Roster) -> bool:
    shared = {name.casefold() for name in names.values()} & {name.casefold() for name in saved.names.values()}
    return len(shared) >= min(2, len(saved.names)) > 0


def _places(container: Value, *more: Span) -> tuple[Location, ...]:
    return tuple(span.locate() for span in (container.origin, *more) if isinstance(span, Span))


def _compared(lookup: Lookup, model: LoadedModel, path: str, saved: Roster) -> NameLookup | Unread | None:
    """None for a lookup in something else, such as a list of colours."""
    names, variable = _written_names(lookup.names), lookup.names.variable or "the list"
    where = _places(lookup.names, lookup.span)
    is_named_so = lookup.is_by_class and _FOR_CLASSES.search(variable) and "colo" not in variable.lower()
    if not (is_named_so or _shares_names(names, saved)):
        return None
    if lookup.offset is None or not names:
        why = "the way from a prediction to its index is not followed" if names else "its names could not be read"
        return Unread(f"{variable} was not compared with {path}: {why}", where)
    by_prediction = {index - lookup.offset: name for index, name in names.items() if index >= lookup.offset}
    is_partial = model.selects_classes or lookup.span.text.endswith(")")  # as with `get`, which has a default
    roster = Roster(by_prediction, len(names))
    return NameLookup(variable, roster, path, saved, where, is_partial) if by_prediction else None


def _lists_left(program: Program, looked_up: set[Value], path: str, saved: Roster) -> Iterator[Unread]:
    """Lists of the model's names that are used in some other way. They are harmless if they are in its order."""
    for value in reachable([program.scope]):
        names = {} if value in looked_up else _written_names(value)
        if len(names) >= len(saved.names) and _shares_names(names, saved) and names != saved.names:
            message = (
                f"{value.variable or 'a list'} has other numbers for the classes of {path}, and its use is not followed"
            )
            yield Unread(message, _places(value))


def _notes_on(program: Program, model: LoadedModel, path: str, saved: Roster) -> Iterator[NameLookup | Unread]:
    distinct = {(lookup.names, lookup.offset): lookup for lookup in reversed(model.lookups)}
    found = [(lookup.names, _compared(lookup, model, path, saved)) for lookup in distinct.values()]
    yield from (outcome for _, outcome in found if outcome)
    left = list(_lists_left(program, {names for names, outcome in found if outcome}, path, saved))
    yield from left
    if not (left or model.uses_own_names or any(outcome for _, outcome in found)):
        message = f"no lookup of the predictions of {path} in a list of names could be followed"
        yield Unread(message, (model.span.locate(),))


def _opened(model: LoadedModel, request: Request, adapters: Sequence[Adapter]) -> tuple[str, Roster] | Unread:
    written = path_of(model.path.value) if isinstance(model.path, Const) else None
    if written is None:
        gap = model.path if isinstance(model.path, Unknown) else Unknown("it is no path", model.span)
        return unread("the path of the saved model", gap)
    path = request.files.path(written, model.folder)
    try:
        return display_path(path), saved_classes(path, adapters)[1]
    except Refusal as refusal:
        if not os.path.exists(path):
            request.files.context.missed.append(path)
        problem = str(refusal).splitlines()[0]
        return Unread(f"the saved model was not compared: {problem}", (model.span.locate(),))


def read_predicting(request: Request, adapters: Sequence[Adapter]) -> Predicting | None:
    """None if the program loads no saved model."""
    inference = Inference()
    program = Program(request, [inference.library(adapters)])
    with suppress(Refusal):  # what was read until then still holds
        program.run(request.args)
    loaded = [(adapter, model) for adapter, model in inference.models if model.path]
    # A program also loads what is no model, such as a tokenizer, or tensors.
    used = [(adapter, model) for adapter, model in loaded if model.lookups or model.uses_own_names] or loaded[:1]
    outcomes: list[NameLookup | Unread] = []
    for _, model in used:
        opened = _opened(model, request, adapters)
        outcomes += [opened] if isinstance(opened, Unread) else _notes_on(program, model, *opened)
    lookups = [outcome for outcome in outcomes if isinstance(outcome, NameLookup)]
    for lookup in lookups:
        if not lookup.saved.names or lookup.saved.has_placeholders:
            outcomes.append(
                Unread(f"the order of {lookup.variable} could not be compared: {lookup.model} has no names")
            )
    notes = list(dict.fromkeys(outcome for outcome in outcomes if isinstance(outcome, Unread)))
    return Predicting(used[0][0], lookups, notes) if used else None
