"""Finds the training set-ups in a project's folder."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, filterfalse, islice

from ...adapters import every_adapter
from ...core.adapter import Adapter, Discovery, Request
from ...core.commands.launches import Launch
from ...core.interpreter.program import is_program, own_sources, program_source
from ...core.python.notebook import NOTEBOOK_LIMIT
from ...core.python.reach import does_something, names_reached
from ...core.space import Role, Unread
from ...core.workspace.location import Refusal, display_path
from ...core.workspace.missing_paths import SKIPPED_FOLDERS
from .checkouts import Checkouts
from .entry import Choose, EntryPoint, entry_of, first_set_up, launched
from .folders import Found, likeliest_folder
from .written_commands import WrittenCommand, commands_written_in, is_readme

_MAX_FOLDERS, _MAX_ENTRIES = 5000, 3000
_MAX_COMMANDS, _MAX_FOR_ONE_TARGET = 12, 3
_COMMON = Discovery(signs=("num_classes", r"\.train\(", r"train\w*\.py"), skipped_folders=("tests", "build"))
_MAY_START = re.compile(rb"__main__|^[\w.]+\(", re.MULTILINE)


def _compiled(parts: Sequence[Discovery]) -> re.Pattern[bytes]:
    return re.compile("|".join(dict.fromkeys(sign for part in parts for sign in part.signs)).encode(), re.MULTILINE)


def _visible_entries(folder: str, skips_environment: bool) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as scan:
        entries = sorted(islice(scan, _MAX_ENTRIES), key=lambda entry: entry.name)
    if skips_environment and any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries):
        return []
    return [entry for entry in entries if not entry.name.startswith(".")]


def _has_model_and_data(entry: EntryPoint) -> bool:
    """A base or a helper module has a model or a dataset, but not both."""
    setup = entry.adapter.read(entry.request)
    has_data = any(split.source or setup.missing for split in setup.with_role(Role.TRAIN))
    has_both = (setup.with_role(Role.TRAIN) or setup.missing) and (setup.counts or has_data)
    return bool(has_both) or setup.is_of_unread_kind


def _calls_training(entry: EntryPoint) -> bool:
    program, *modules = (source for level in own_sources(entry.request) for source in level)
    names = names_reached(program, modules)
    return any(names.issuperset(calls) for calls in entry.adapter.discovery.calls)


class Search:
    """One walk through the folder `request.target`, with the discovery signs of all frameworks."""

    def __init__(self, request: Request, choose: Choose, is_excluded: Callable[[str], bool]) -> None:
        self._request, self._choose, self._is_excluded = request, choose, is_excluded
        adapters: Sequence[Adapter] = every_adapter()
        own = [adapter.discovery for adapter in adapters]
        self._suffixes = tuple({suffix for part in (_COMMON, *own) for suffix in part.suffixes})
        self._skipped = SKIPPED_FOLDERS.union(*(part.skipped_folders for part in (_COMMON, *own)))
        self._signs, self._strong_signs = _compiled([_COMMON, *own]), _compiled(own)
        self._without_signs = [adapter for adapter in adapters if not adapter.discovery.signs]
        self._covered: set[str] = set()  # the parts of a config, and the configs that a command gives to its script
        self.checkouts = Checkouts(list(dict.fromkeys(kind for part in own for kind in part.checkouts)), request.files)

    def _files(self) -> Iterator[str]:
        pending = [self._request.folder]
        for current in islice(pending, _MAX_FOLDERS):  # grows as folders are found
            with suppress(OSError):
                entries = _visible_entries(current, skips_environment=current != self._request.folder)
                entries = [entry for entry in entries if not self._is_excluded(entry.path)]
                folders = [entry for entry in entries if entry.is_dir(follow_symlinks=False)]
                if folders:
                    self.checkouts.visit(current)
                pending += [entry.path for entry in folders if entry.name not in self._skipped]
                yield from (entry.path for entry in entries if entry not in folders)

    def _folders_for(self, path: str) -> list[str]:
        """Jupyter runs a notebook from its own folder."""
        folders = [*self.checkouts.roots_of(path)[::-1], self._request.folder, os.path.dirname(path)]
        return folders[-1:] + folders[:-1] if path.lower().endswith(".ipynb") else folders

    def _as_run(self, found: Found) -> Request:
        launch = Launch(os.path.abspath(found.target), found.args or self._request.args, found.folder, True)
        return launched(self._request, launch)

    def _is_worth_reading(self, path: str) -> bool:
        content = self._request.files.read(path, NOTEBOOK_LIMIT)
        if self._signs.search(content) or (is_program(path) and _MAY_START.search(content)):
            return True
        return any(adapter.fit(replace(self._request, target=path)) for adapter in self._without_signs)

    def _trains(self, request: Request) -> bool:
        has_signs = self._signs.search(request.files.read(request.target, NOTEBOOK_LIMIT))
        if not has_signs and is_program(request.target) and not does_something(program_source(request, request.target)):
            return False
        entry = entry_of(request, self._choose)
        if entry.adapter.discovery.calls and is_program(entry.request.target):
            return _calls_training(entry)
        self._note_parts(entry)
        return _has_model_and_data(entry)

    def _note_parts(self, entry: EntryPoint) -> None:
        if entry.adapter.discovery.parts:
            self._covered.update(map(display_path, entry.adapter.discovery.parts(entry.request)))

    def _is_broken_set_up(self, path: str, refusal: Refusal) -> bool:
        """Whether the file itself cannot be parsed, though its text is that of a set-up."""
        place = refusal.location
        is_here = place is not None and place.line is not None and os.path.abspath(place.path) == path
        return is_here and bool(self._strong_signs.search(self._request.files.read(path, NOTEBOOK_LIMIT)))

    def _set_up_at(self, path: str) -> Found | None:
        found = None
        try:
            if self._is_worth_reading(path):
                found = Found(display_path(path), likeliest_folder(path, self._folders_for(path), self._request.files))
            return found if found and self._trains(self._as_run(found)) else None
        except Refusal as refusal:
            return found if found and self._is_broken_set_up(path, refusal) else None

    def _has_count(self, found: Found) -> bool:
        with suppress(Refusal):
            entry = entry_of(self._as_run(found), self._choose)
            return entry.adapter.read(entry.request).num_classes is not None
        return False

    def _started_by(self, command: WrittenCommand, known: dict[str, Found]) -> Found | None:
        first = command.launches[0]
        if len(command.launches) > 1 or display_path(first.target) not in known:
            if not first.trains:
                return None
            entry = first_set_up([launched(self._request, launch) for launch in command.launches], self._choose)
            first = Launch(entry.request.target, entry.request.args, entry.request.folder, True)
            self._note_parts(entry)
            if entry.request.target == display_path(command.launches[0].target) and not is_readme(command.place.path):
                self._covered.update(display_path(launch.target) for launch in command.launches[1:])
        words = " ".join(first.args)
        remark = Unread(f"it was read with the arguments that this file gives it: {words}", (command.place,), False)
        return Found(display_path(first.target), first.folder, first.args, remark if words else None)

    def _commands(self, paths: list[str], known: dict[str, Found]) -> Iterator[Found]:
        files = self._request.files
        written = (one for path in paths for one in commands_written_in(path, self._folders_for(path), files))
        for command in islice((one for one in written if self._may_train(one, known)), _MAX_COMMANDS):
            with suppress(Refusal):
                yield from filter(None, [self._started_by(command, known)])

    def _may_train(self, command: WrittenCommand, known: dict[str, Found]) -> bool:
        return any(launch.trains or display_path(launch.target) in known for launch in command.launches)

    def _in_readmes(self, readmes: list[str], known: dict[str, Found]) -> dict[str, Found]:
        """A README shows examples, so they count only where there is nothing better."""
        if known and not any(map(is_program, known)):
            return {}
        examples: dict[str, list[Found]] = {}
        for found in self._commands(readmes, known):
            if not known or (found.target in known and found.args and is_program(found.target)):
                examples.setdefault(found.target, []).append(found)
        tried = ([*filter(None, [known.get(target)]), *runs[:_MAX_FOR_ONE_TARGET]] for target, runs in examples.items())
        return {runs[0].target: next(filter(self._has_count, runs), runs[0]) for runs in tried}

    def _in_scripts(self, scripts: list[str], known: dict[str, Found]) -> dict[str, list[Found]]:
        """The first few ways in which shell scripts start each target."""
        started: dict[str, list[Found]] = {}
        for found in self._commands(scripts, known):
            runs = started.setdefault(found.target, [])
            if len(runs) < _MAX_FOR_ONE_TARGET and all(found.args != other.args for other in runs):
                runs.append(found)
        return started

    def _by_their_content(self, paths: list[str]) -> dict[str, Found]:
        candidates = (self._set_up_at(path) for path in paths if path.lower().endswith(self._suffixes))
        return {found.target: found for found in candidates if found}

    def set_ups(self) -> list[Found]:
        """Each file that trains, or in its place the commands that start it."""
        wanted = (path for path in self._files() if path.lower().endswith((*self._suffixes, ".sh")) or is_readme(path))
        paths = list(filterfalse(self.checkouts.is_stock, wanted))
        known = self._by_their_content(paths)
        if self._request.args:
            return [found for target, found in known.items() if target not in self._covered]
        started = self._in_scripts([path for path in paths if path.endswith(".sh")], known)
        if not started:
            known |= self._in_readmes(list(filter(is_readme, paths)), known)
        every = {target: [found] for target, found in known.items() if target not in self._covered} | started
        return list(chain.from_iterable(every.values()))
