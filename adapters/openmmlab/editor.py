"""Makes a repair's changes in the user's own file. Each edit is read back before it is accepted."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...core.adapter import Request
from ...core.changes import Assign, ConfigChange, Move, Remove
from ...core.files import Files
from ...core.location import Refusal
from ...core.python import splices
from ...core.source import Source, Splice
from ...core.space import CannotEdit
from ...core.values import Address, NotKnown, Outside, as_lists, descend, dotted, items_of, pairs_of, plain
from . import proposals
from .config import Config
from .target import read_target

_ABSENT = object()
_CLASS_KEY = re.compile("class|palette|metainfo|label|ignore_index|seg_pad", re.IGNORECASE)
_RUNNER_KEY = re.compile(
    r"(model|data|data_preprocessor|optim_wrapper|optimizer|param_scheduler|\w+_(hooks|cfg|config|dataloader|evaluator)"
    r"|runner|evaluation|randomness|load_from|work_dir|auto_scale_lr|visualizer)"
)


def _value_at(config: Config, address: Address) -> Any:
    value = descend(config.tree, address)
    try:
        return _ABSENT if value is None else as_lists(plain(value, lambda unknown: getattr(unknown, "name", "?")))
    except NotKnown:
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


def _is_done(config: Config, change: ConfigChange) -> bool:
    found = _value_at(config, change.address)
    if isinstance(change, Assign):
        return found == as_lists(change.value) and isinstance(found, bool) == isinstance(change.value, bool)
    if isinstance(change, Remove) and change.leaving == "the inherited value":
        return all(override.address != change.address for override in config.overrides)
    return found is _ABSENT or (found is None and isinstance(change, Remove) and change.leaving == "nothing or None")


def _within(address: Address, parent: Address) -> bool:
    return address[: len(parent)] == parent


def _split_free(address: Address) -> Address:
    """`test_dataloader = val_dataloader` is the rule, so what is meant for one may reach the other."""
    text = [re.sub("^test(?=$|_)", "val", key) if isinstance(key, str) else key for key in address[:2]]
    return (*text, *address[2:])


@dataclass(frozen=True)
class ConfigEditor:
    """`unrelated` are keys that look like class counts and must never change."""

    request: Request
    unrelated: Collection[Address] = ()

    def edit(self, files: Files, changes: Sequence[ConfigChange]) -> Files:
        literals = [change for change in changes if isinstance(change, Assign) and change.literal]
        files = self._set_literals(files, literals)
        changes = [change for change in changes if change not in literals]
        meant = [change.address for change in changes] + [c.destination for c in changes if isinstance(c, Move)]
        for change in changes:
            files = self._move(files, change, meant) if isinstance(change, Move) else self._make(files, change, meant)
        config = self._read(files)
        if not all(_is_done(config, change) for change in changes if isinstance(change, Assign)):
            raise CannotEdit("one variable supplies settings that need different values")
        return files

    def _read(self, files: Files) -> Config:
        return read_target(replace(self.request, files=files))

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
        for source, own in by_file.items():
            files = files.edited(source.path, source.spliced(own))
        return files

    def _move(self, files: Files, move: Move, meant: list[Address]) -> Files:
        config = self._read(files)
        value = descend(config.tree, move.address)
        if value is None:
            return files  # it moved along with another split's
        try:
            assign = Assign(move.destination, plain(value))
        except NotKnown as gap:
            raise CannotEdit(f"{dotted(move.address)} could not be read: {gap.unknown.reason}") from None
        if edited := self._first_sound(
            files, config, proposals.to_move(config, move), [assign, Remove(move.address)], meant
        ):
            return edited
        files = self._make(files, assign, meant)
        return files if move.optional else self._make(files, Remove(move.address), meant)

    def _make(self, files: Files, change: Assign | Remove, meant: list[Address]) -> Files:
        config = self._read(files)
        if _is_done(config, change):
            return files
        old = descend(config.tree, change.address)
        key = ".".join(map(str, change.address))
        if old is not None and isinstance(old.origin, Outside):
            remedy = f"give {key} the value {change.value!r} there" if isinstance(change, Assign) else "remove it there"
            raise CannotEdit(f"the value comes from {old.origin.name}: {remedy}")
        options = (
            proposals.to_assign(config, change) if isinstance(change, Assign) else proposals.to_remove(config, change)
        )
        if edited := self._first_sound(files, config, options, [change], meant):
            return edited
        raise CannotEdit(f"no edit of your own files changes {dotted(change.address)} and nothing else")

    def _first_sound(
        self,
        files: Files,
        before: Config,
        edits: Iterator[splices.Edit],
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
            if all(_is_done(after, goal) for goal in goals) and all(self._may_change(a, meant) for a in changed):
                return edited
        return None

    def _may_change(self, address: Address, meant: list[Address]) -> bool:
        """Besides what was asked for: helper variables, and class settings that the user tied to the same variable."""
        if any(_within(address, parent) for parent in self.unrelated):
            return False
        if any(_within(_split_free(address), _split_free(goal)) or _within(goal, address) for goal in meant):
            return True
        is_helper = not _RUNNER_KEY.fullmatch(str(address[0]))
        return is_helper or any(_CLASS_KEY.search(str(key)) for key in address)
