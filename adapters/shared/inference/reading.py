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
from ....core.values import Const, Unknown, Value, path_of
from ....core.workspace.location import Location, Refusal, display_path
from ....core.workspace.source import Span
from .predicted import LoadedModel, Lookup, written_names
from .tracing import Inference, try_functions

_FOR_CLASSES = re.compile("clas|label|categor|names", re.IGNORECASE)


class Predicting(NamedTuple):
    """The outcome of reading a program that loads a saved model. `adapter` is that of the first such call."""

    adapter: Adapter
    lookups: list[NameLookup]
    unread: list[Unread]


def _shares_names(names: dict[int, str], saved: Roster) -> bool:
    shared = {name.casefold() for name in names.values()} & {name.casefold() for name in saved.names.values()}
    return len(shared) >= min(2, len(saved.names)) > 0


def _places(container: Value, *more: Span) -> tuple[Location, ...]:
    return tuple(span.locate() for span in (container.origin, *more) if isinstance(span, Span))


def _compared(lookup: Lookup, model: LoadedModel, path: str, saved: Roster) -> NameLookup | Unread | None:
    """None for a lookup in something else, such as a list of colours."""
    names, variable = lookup.names, lookup.container.variable or "the list"
    where = _places(lookup.container, lookup.span)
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
        names = {} if value in looked_up else written_names(value)
        if len(names) >= len(saved.names) and _shares_names(names, saved) and names != saved.names:
            message = (
                f"{value.variable or 'a list'} has other numbers for the classes of {path}, and its use is not followed"
            )
            yield Unread(message, _places(value))


def _notes_on(program: Program, model: LoadedModel, path: str, saved: Roster) -> Iterator[NameLookup | Unread]:
    distinct = {(lookup.container, lookup.offset): lookup for lookup in reversed(model.lookups)}
    found = [(lookup.container, _compared(lookup, model, path, saved)) for lookup in distinct.values()]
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
        if not any(model.lookups or model.uses_own_names for _, model in inference.models):  # a module for others
            try_functions(program.machine.outside_call(), [entry.value for entry in program.scope.entries.values()])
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
