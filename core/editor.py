"""Makes a repair's changes in the user's own files. Each edit is read back before it is accepted."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from operator import eq
from typing import Any, Generic, TypeVar

from .adapter import Request
from .changes import Assign, ConfigChange, Move, Remove
from .python import splices
from .python.source import NodeSpan
from .space import CannotEdit
from .tree import TracedConfig
from .values import (
    Address,
    Length,
    Outside,
    Sum,
    UnknownValueError,
    as_lists,
    descend,
    dotted,
    items_of,
    pairs_of,
    plain,
    walk,
)
from .workspace.files import Files
from .workspace.location import Refusal
from .workspace.source import Edit, Source, Splice
from .yaml import splices as yaml_splices
from .yaml.reader import YamlSpan

C = TypeVar("C", bound=TracedConfig)
_ABSENT = object()
_MAX_ANCHORS = 4


def _value_at(config: TracedConfig, address: Address) -> Any:
    value = descend(config.tree, address)
    try:
        return _ABSENT if value is None else as_lists(plain(value, lambda unknown: getattr(unknown, "name", "?")))
    except UnknownValueError:
        return "?"


def _differences(old: object, new: object, address: Address = ()) -> Iterator[Address]:
    before, after = pairs_of(old) or {}, pairs_of(new) or {}
    old_items, new_items = items_of(old), items_of(new)
    if old_items and new_items and len(old_items) == len(new_items):
        before, after = dict(enumerate(old_items)), dict(enumerate(new_items))
    for key in {**before, **after}:
        yield from _differences(before.get(key, _ABSENT), after.get(key, _ABSENT), (*address, key))
    if not before and not after and old != new:
        yield address


def _counted_list(config: TracedConfig, address: Address) -> Length | None:
    """The `len(NAMES)` that a value is or is made of, where the user wrote both the call and the list."""
    value = descend(config.tree, address)
    terms = value.terms if isinstance(value, Sum) else [value]
    lengths = (term for term in terms if isinstance(term, Length))
    return next((term for term in lengths if config.is_own(term.origin) and config.is_own(term.of.origin)), None)


def _still_counts(before: TracedConfig, after: TracedConfig, address: Address) -> bool:
    """A number in place of `len(NAMES)` would leave the names wrong, and hide that. `max(NAMES) + 1` does not."""
    value = descend(after.tree, address)
    if value is None or not _counted_list(before, address) or _counted_list(after, address):
        return True
    return isinstance(value, Sum) and isinstance(value.origin, NodeSpan) and value.origin.text.startswith("max(")


def within(address: Address, parent: Address) -> bool:
    """Whether `address` is `parent` or lies below it."""
    return address[: len(parent)] == parent


@dataclass(frozen=True)
class ConfigEditor(Generic[C]):
    """The Editor for a TracedConfig, which changes values where they were written.

    It tries the edits that its `to_` methods propose, reads the config again after each, and keeps the first that has
    the wanted effect and no other. A subclass adds its framework's ways to override an inherited value.
    """

    request: Request
    read: Callable[[Request], C]

    def to_assign(self, config: C, change: Assign) -> Iterator[Edit]:
        """Edits that may give a key its new value, the neatest first."""
        old, entry = descend(config.tree, change.address), config.entry(change.address)
        if old is not None:
            yield from splices.rewrites(old, change.value, change.counts_background)
            yield from yaml_splices.rewrites(old, change.value)
        if entry and isinstance(entry.site, NodeSpan):
            yield splices.replace(entry.site, change.value)
        elif entry and isinstance(entry.site, YamlSpan):
            yield yaml_splices.replace(entry.site, change.value)

    def beside_neighbours(self, config: C, change: Assign) -> Iterator[Edit]:
        """A new assignment after one that the user made to the same config, the nearest key first."""
        found: list[tuple[int, NodeSpan, int]] = []
        for address, _ in walk(config.tree):
            entry = config.entry(address)
            if entry and isinstance(entry.key, NodeSpan) and config.is_own(entry.key):
                shared = sum(1 for _ in takewhile(bool, map(eq, address[:-1], change.address[:-1])))
                found.append((shared, entry.key, len(address) - shared))
        for shared, key, depth in sorted(found, key=lambda anchor: (anchor[0], anchor[1].bounds), reverse=True)[
            :_MAX_ANCHORS
        ]:
            owner = splices.owner_of(key, depth)
            yield from islice(splices.assignments_beside(key, owner, change.address[shared:], change.value), 1)

    def to_remove(self, config: C, change: Remove) -> Iterator[Edit]:
        """Edits that may take a key out."""
        # Outermost first, so that no empty block is left behind.
        for depth in range(1, len(change.address) + 1):
            if entry := config.entry(change.address[:depth]):
                yield from splices.removals(entry)
                yield from yaml_splices.removals(entry)

    def to_move(self, config: C, move: Move) -> Iterator[Edit]:
        """Edits that rename a key in place, where the new one is beside it or nested under a neighbour."""
        parent, entry = move.address[:-1], config.entry(move.address)
        if entry and within(move.destination, parent):
            yield from splices.renamings(entry, [str(key) for key in move.destination[len(parent) :]])
            yield from yaml_splices.renamings(entry, move.destination[-1])

    def may_change(self, config: C, address: Address, meant: list[Address]) -> bool:
        """Whether an edit that is `meant` for some keys may also change the value at `address`."""
        return any(within(address, goal) or within(goal, address) for goal in meant)

    def harms_other_uses(self, before: C, after: C) -> bool:
        """Whether an edit has changed something outside the config's tree."""
        return False

    def is_done(self, config: C, change: ConfigChange) -> bool:
        """Whether the config already is as the change asks."""
        found = _value_at(config, change.address)
        if isinstance(change, Assign):
            return found == as_lists(change.value) and isinstance(found, bool) == isinstance(change.value, bool)
        may_be_none = isinstance(change, Remove) and change.leaving == "nothing or None"
        return found is _ABSENT or (found is None and may_be_none)

    def edit(self, files: Files, changes: Sequence[ConfigChange]) -> Files:
        """The files with all changes made, or CannotEdit."""
        literals = [change for change in changes if isinstance(change, Assign) and change.literal]
        files = self._set_literals(files, literals)
        return self._set_keys(files, [change for change in changes if change not in literals])

    def _set_keys(self, files: Files, changes: list[ConfigChange]) -> Files:
        meant = [change.address for change in changes]
        meant += [change.destination for change in changes if isinstance(change, Move)]
        for change in changes:
            files = self._move(files, change, meant) if isinstance(change, Move) else self._make(files, change, meant)
        config = self._read(files)
        if not all(self.is_done(config, change) for change in changes if isinstance(change, Assign)):
            raise CannotEdit("one variable supplies settings that need different values")
        return files

    def _read(self, files: Files) -> C:
        key = ("config for editor", id(self))
        if key not in files.memo:
            files.memo[key] = self, self.read(replace(self.request, files=files))  # held, so that its id stays its own
        return files.memo[key][1]

    def _set_literals(self, files: Files, changes: list[Assign]) -> Files:
        """All at once, since an edit moves the places of the others. The planner's next check reads them back."""
        by_file: dict[Source, set[Splice]] = {}
        for change in changes:
            assert change.literal is not None
            if not self._read(files).is_own(change.literal):
                raise CannotEdit(f"the config cannot override {change.literal.locate()}: write {change.value!r} there")
            by_file.setdefault(change.literal.source, set()).update(
                splices.replace(change.literal, change.value).splices
            )
        for source, file_splices in by_file.items():
            files = files.edited(source.path, source.spliced(file_splices))
        return files

    def _move(self, files: Files, move: Move, meant: list[Address]) -> Files:
        config = self._read(files)
        value = descend(config.tree, move.address)
        if value is None:
            return files  # it moved along with another split's
        try:
            assign = Assign(move.destination, plain(value))
        except UnknownValueError as gap:
            raise CannotEdit(f"{dotted(move.address)} could not be read: {gap.unknown.reason}") from None
        if edited := self._first_sound(
            files, config, self.to_move(config, move), [assign, Remove(move.address)], meant
        ):
            return edited
        files = self._make(files, assign, meant)
        return files if move.optional else self._make(files, Remove(move.address), meant)

    def _make(self, files: Files, change: Assign | Remove, meant: list[Address]) -> Files:
        config = self._read(files)
        if self.is_done(config, change):
            return files
        old = descend(config.tree, change.address)
        key = ".".join(map(str, change.address))
        if old is not None and isinstance(old.origin, Outside):
            remedy = f"give {key} the value {change.value!r} there" if isinstance(change, Assign) else "remove it there"
            raise CannotEdit(f"the value comes from {old.origin.name}: {remedy}")
        options = self.to_assign(config, change) if isinstance(change, Assign) else self.to_remove(config, change)
        if edited := self._first_sound(files, config, options, [change], meant):
            return edited
        if counted := _counted_list(config, change.address):
            name = counted.of.variable or "that list"
            raise CannotEdit(
                f"{dotted(change.address)} is the length of {name}, which would then name the wrong classes; "
                f"give {name} one name for each index, in their order"
            )
        raise CannotEdit(f"no edit of your own files changes {dotted(change.address)} and nothing else")

    def _first_sound(
        self,
        files: Files,
        before: C,
        edits: Iterator[Edit],
        goals: list[ConfigChange],
        meant: list[Address],
    ) -> Files | None:
        for source, proposal in edits:
            if source.path not in before.own_paths:
                continue
            try:
                edited = files.edited(source.path, source.spliced(proposal))
                after = self._read(edited)
            except (Refusal, UnicodeError):
                continue
            changed = _differences(_value_at(before, ()), _value_at(after, ()))
            is_met = all(self.is_done(after, goal) and _still_counts(before, after, goal.address) for goal in goals)
            is_alone = all(self.may_change(before, address, meant) for address in changed)
            if is_met and is_alone and not self.harms_other_uses(before, after):
                return edited
        return None
