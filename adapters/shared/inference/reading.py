"""What an inference or evaluation script does with class names, as a part of its set-up."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ....core.adapter import Adapter, Request
from ....core.artifacts.loading import saved_classes
from ....core.interpreter.modelling import Class, Function, reachable
from ....core.interpreter.program import Program
from ....core.python.numberings import is_class, only_searched
from ....core.python.surroundings import allows_for_a_miss, written_container
from ....core.roster import Roster
from ....core.rules.moves import loosely
from ....core.space import NameLookup, Unread, unread
from ....core.values import Const, Origin, Unknown, Value, path_of
from ....core.workspace.location import Location, Refusal, display_path
from ....core.workspace.source import Span
from .name_lists import NameList, Names, any_numbering, literal_lists, single_numbers
from .predicted import LoadedModel, Lookup
from .tracing import Inference

_FOR_CLASSES = re.compile("clas|label|categor|names", re.IGNORECASE)
_FOR_OTHER_THINGS = re.compile(
    "colo|palette|count|total|correct|thresh|score|acc|file|path|im(g|age)(?!net)", re.IGNORECASE
)


class Predicting(NamedTuple):
    """The outcome of reading a program that loads a saved model. `adapter` is that of the first such call."""

    adapter: Adapter
    lookups: list[NameLookup]
    unread: list[Unread]


class _Opened(NamedTuple):
    model: LoadedModel
    path: str
    saved: Roster

    def shared(self, names: Names) -> int:
        """How many of the names are the model's."""
        return len({*map(loosely, names.values())} & {*map(loosely, self.saved.names.values())})

    def column(self, found: NameList) -> Names:
        """The texts that are most like the model's names."""
        return max(found.columns, key=self.shared, default=Names())

    def is_about(self, names: Names) -> bool:
        return self.shared(names) >= min(2, len(self.saved.names)) > 0

    def agrees(self, names: Names) -> bool:
        return all(loosely(self.saved.names.get(number, "")) == loosely(name) for number, name in names.items())


def _places(*origins: Origin) -> tuple[Location, ...]:
    return tuple(dict.fromkeys(origin.locate() for origin in origins if isinstance(origin, Span)))


def _compared(lookup: Lookup, opened: _Opened) -> NameLookup | Unread | None:
    """None for a lookup in something else, such as a list of colours."""
    (model, path, saved), names = opened, opened.column(lookup.names)
    variable = lookup.names.variable or written_container(lookup.span) or "the list"
    variable, where = variable if len(variable) < 60 else "the list", _places(lookup.names.origin, lookup.span)
    is_named_so = lookup.is_by_class and _FOR_CLASSES.search(variable) and not _FOR_OTHER_THINGS.search(variable)
    is_enum = is_class(lookup.names.origin)
    if not (is_named_so or is_enum or opened.is_about(names)):
        return None
    if lookup.offset is None or not names:
        why = "the way from a prediction to its index is not followed" if names else "its names could not be read"
        return Unread(f"{variable} was not compared with {path}: {why}", where)
    by_prediction = {index - lookup.offset: name for index, name in names.items() if index >= lookup.offset}
    if (
        saved.names
        and not saved.has_placeholders
        and not opened.shared(names)
        and len(by_prediction) > len(saved.names)
    ):
        message = (
            f"{variable} has {len(names)} names, and none of the {len(saved.names)} of {path}, so it may be another "
            "model's list"
        )
        return Unread(message, where)
    is_partial = model.selects_classes or allows_for_a_miss(lookup.span)
    roster = Roster(by_prediction, len(names))
    return NameLookup(variable, roster, path, saved, where, is_partial) if by_prediction else None


def _outcomes_of(opened: _Opened) -> Iterator[tuple[Lookup, NameLookup | Unread]]:
    """One for each list, however often it is looked into."""
    seen: set[object] = set()
    for lookup in opened.model.lookups.values():
        key = (_places(lookup.names.origin), str(lookup.names.columns), lookup.offset)
        if key not in seen and (outcome := _compared(lookup, opened)):
            seen.add(key)
            yield lookup, outcome


def _order_of(names: Names) -> str:
    return "".join(f"\0{loosely(names[number])}\0" for number in sorted(names))


class _Leftovers:
    """The other places where the program numbers a model's classes. They are harmless if they agree with a model."""

    def __init__(
        self, program: Program, passed: list[NameList], compared: list[NameList], models: list[_Opened]
    ) -> None:
        sources = list(dict.fromkeys([*filter(None, [program.source]), *program.machine.sources]))
        lists = [*map(any_numbering, reachable([program.scope])), *passed]
        lists += (found for source in sources for found in literal_lists(source))
        searched = {one for source in sources[:1] for one in only_searched(source)}
        self._lists = [
            found
            for found in lists
            if found.columns and found.variable not in searched and getattr(found.origin, "key", None) not in searched
        ]
        self._singles = [found for source in sources for found in single_numbers(source)]
        self._orders = [_order_of(column) for found in compared for column in found.columns]
        self._models = models

    def _is_accounted_for(self, names: Names) -> bool:
        """A list that was compared may have been made from this one."""
        return any(model.agrees(names) for model in self._models) or any(_order_of(names) in o for o in self._orders)

    def of(self, opened: _Opened) -> Iterator[Unread]:
        told: set[str] = set()
        for found in self._lists:
            names = opened.column(found)
            is_whole = len(names) >= len(opened.saved.names) - 1 and opened.is_about(names)
            if is_whole and not self._is_accounted_for(names) and _order_of(names) not in told:
                told.add(_order_of(names))
                yield _not_followed(f"{found.variable or 'a list'} has other numbers for the classes", found, opened)
        for found in self._singles if opened.model.selects_classes and not self._orders else ():
            names = opened.column(found)
            if opened.shared(names) and not any(model.agrees(names) for model in self._models):
                yield _not_followed(f"{found.variable} seems to give another number to a class", found, opened)
                return


def _not_followed(what: str, found: NameList, opened: _Opened) -> Unread:
    return Unread(f"{what} of {opened.path}, and its use is not followed", _places(found.origin))


def _opened(model: LoadedModel, request: Request, adapters: Sequence[Adapter]) -> _Opened | Unread:
    written = path_of(model.path.value) if isinstance(model.path, Const) else None
    if written is None:
        gap = model.path if isinstance(model.path, Unknown) else Unknown("it is no path", model.span)
        note = unread("the path of the saved model", gap)
        is_missing = "argv" in model.span.source.text and not request.args
        return replace(note, message=note.message + "; give the script's arguments after --" * is_missing)
    path = request.files.path(written, model.folder)
    try:
        return _Opened(model, display_path(path), saved_classes(path, adapters)[1])
    except Refusal as refusal:
        if not os.path.exists(path):
            request.files.context.missed.append(path)
        problem = str(refusal).splitlines()[0]
        return Unread(f"the saved model was not compared: {problem}", (model.span.locate(),))


def _is_used(model: LoadedModel) -> bool:
    return bool(model.lookups or model.uses_own_names)


def _lacks_names(opened: _Opened, outcomes: list[NameLookup | Unread]) -> Iterator[Unread]:
    if not opened.saved.names or opened.saved.has_placeholders:
        lists = [outcome.variable for outcome in outcomes if isinstance(outcome, NameLookup)] or ["the classes"]
        yield Unread(f"the order of {lists[0]} could not be compared: {opened.path} has no names")
    elif not outcomes and not opened.model.uses_own_names:
        message = f"no lookup of the predictions of {opened.path} in a list of names could be followed"
        yield Unread(message, (opened.model.span.locate(),))


def _notes_on(
    program: Program, inference: Inference, models: list[_Opened], used: list[LoadedModel]
) -> Iterator[NameLookup | Unread]:
    found = {opened.model: list(_outcomes_of(opened)) for opened in models}
    compared = [lookup.names for pairs in found.values() for lookup, _ in pairs]
    leftovers = _Leftovers(program, inference.passed, compared, models)
    for opened in models:
        outcomes = [*(outcome for _, outcome in found[opened.model]), *leftovers.of(opened)]
        yield from outcomes
        yield from _lacks_names(opened, outcomes) if opened.model in used else ()


def _traced(request: Request, adapters: Sequence[Adapter]) -> tuple[Program, Inference]:
    inference = Inference()
    program = Program(request, [inference.library(adapters)])
    with suppress(Refusal):  # what was read until then still holds
        program.run(request.args)
        if inference.has_trained:
            return program, Inference()
        values = [entry.value for entry in program.scope.entries.values()]
        own = [value for value in values if not _is_imported(value, program)]
        inference.try_functions(program.machine.outside_call(), own)
    return program, inference


def _is_imported(value: Value, program: Program) -> bool:
    """What a script imports and never calls is no part of it."""
    return isinstance(value, Function | Class) and getattr(value.origin, "source", None) is not program.source


def read_predicting(request: Request, adapters: Sequence[Adapter]) -> Predicting | None:
    """None if the program loads no saved model, or trains."""
    program, inference = _traced(request, adapters)
    loaded = {model: adapter for adapter, model in inference.models if model.path}
    # A program also loads what is no model, such as tensors.
    used = list(filter(_is_used, loaded)) or list(loaded)[:1]
    if not used:
        return None
    files = {model: _opened(model, request, adapters) for model in loaded}
    models = [opened for opened in files.values() if isinstance(opened, _Opened)]
    outcomes = list(_notes_on(program, inference, models, used))
    lookups = [outcome for outcome in outcomes if isinstance(outcome, NameLookup)]
    for model in used:
        if isinstance(gap := files[model], Unread):  # a second model that names its own predictions needs no file
            outcomes.append(replace(gap, matters=bool(model.lookups or not lookups)))
    notes = list(dict.fromkeys(outcome for outcome in outcomes if isinstance(outcome, Unread)))
    return Predicting(loaded[used[0]], lookups, notes)
