"""What a target really trains: itself, or what one of its shell lines starts."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ...adapters import every_adapter
from ...adapters.detection import Choice
from ...core.adapter import Adapter, Fit, Request
from ...core.commands.launches import Launch, LaunchReader
from ...core.commands.shell import Command, commands_in
from ...core.interpreter.modelling import Library, ShellCommand, written_files
from ...core.interpreter.program import Program, is_program, program_source
from ...core.interpreter.written_files import staged
from ...core.space import Unread
from ...core.workspace.files import Files
from ...core.workspace.location import Refusal, display_path

Choose = Callable[[Request], Choice]
_SHELL_NAMES = ("get_ipython", "system", "subprocess")


class EntryPoint(NamedTuple):
    """The set-up that a target trains, the adapter that reads it, and notes on how it was found."""

    request: Request
    adapter: Adapter
    fit: Fit
    remarks: tuple[Unread, ...] = ()


def _is_set_up(entry: EntryPoint) -> bool:
    setup = entry.adapter.read(entry.request)
    return setup.num_classes is not None or any(split.names or split.source for split in setup.splits)


def launches_of(command: Command, files: Files) -> list[Launch]:
    """The targets that a command may mean, in any framework."""
    known = every_adapter()
    launchers = [launcher for adapter in known for launcher in adapter.launchers]
    flags = [flag for adapter in known for flag in adapter.evaluation_flags]
    return list(LaunchReader(launchers, flags).launches(command, files))


def launched(request: Request, launch: Launch) -> Request:
    """The request for a target that a command starts, with that command's arguments and folder."""
    files = request.files.seen_from(replace(request.files.context, folder=launch.folder))
    return replace(request, target=display_path(launch.target), args=launch.args, files=files, function=None)


def first_set_up(requests: Iterable[Request], choose: Choose) -> EntryPoint:
    """The first request that is a training set-up. Failing that, the first that belongs to a framework. Failing that,
    it raises the last one's refusal.
    """
    entries: list[EntryPoint] = []
    refusal = Refusal("no config, data.yaml or training script was found in this command")
    for request in requests:
        try:
            entries.append(EntryPoint(request, *choose(request)))
            if _is_set_up(entries[-1]):
                return entries[-1]
        except Refusal as error:
            refusal = error
            if error.problem.missing_path is not None:
                request.files.context.missed.append(error.problem.missing_path)
    if entries and refusal.problem.missing_path is None:
        return entries[0]
    raise refusal


def _staging(request: Request, line: ShellCommand) -> Request:
    written = staged(request.files, os.path.abspath(request.target), line.written)
    context = replace(request.files.context, staged=written, changes={})
    for change in line.changes:
        context.note_change(change)
    return replace(request, files=request.files.seen_from(context))


class _Run(NamedTuple):
    """A shell line, and the targets that it may mean."""

    line: ShellCommand
    launches: list[Launch]

    @property
    def trains(self) -> bool:
        return any(launch.trains for launch in self.launches)

    @property
    def targets(self) -> set[str]:
        return {launch.target for launch in self.launches}


def _apart(request: Request) -> Request:
    """For a reading whose missing files are of no concern."""
    return replace(request, files=request.files.seen_from(replace(request.files.context, missed=[], changes={})))


def _entry_of_run(request: Request, run: _Run, runs: list[_Run], choose: Choose) -> EntryPoint:
    base = _staging(request if run.trains else _apart(request), run.line)
    entry = first_set_up([launched(base, launch) for launch in run.launches], choose)
    remarks = [
        Unread(f"this line trains with {entry.request.target}, so that was checked", (run.line.span.locate(),), False)
    ]
    others = [other for other in runs if other.trains and not other.targets <= run.targets]
    if others:
        where = tuple(other.line.span.locate() for other in others)
        remarks.append(Unread("other lines train with other files; check those by their own names", where))
    return entry._replace(remarks=(*entry.remarks, *remarks))


def _with_notebook_files(request: Request, program: Program) -> Request:
    """The request for the program's own code, which sees the files that its cells write."""
    call = program.machine.outside_call()
    cells = {path: file for path, file in written_files(call).items() if file.cell}
    return _staging(request, ShellCommand("", request.folder, call.span, cells))


def _by_priority(runs: list[_Run]) -> list[_Run | None]:
    """The lines that say they train come first, then the program's own code (None), and then its other lines."""
    return [*(run for run in runs if run.trains), None, *(run for run in runs if run.launches and not run.trains)]


def _with_shell_lines(request: Request, choose: Choose) -> EntryPoint:
    program = Program(_apart(request), [Library(adapter.packages) for adapter in every_adapter()])
    try:
        program.run(request.args)
    except Refusal:  # its framework may know it without reading it, and says so itself if not
        return EntryPoint(request, *choose(request))
    lines = [
        (line, command)
        for line in program.machine.commands
        for command in commands_in(line.text, line.folder, request.files)
    ]
    runs = [_Run(line, launches_of(command, _staging(request, line).files)) for line, command in lines]
    itself = _with_notebook_files(request, program)
    outcomes: list[EntryPoint | Refusal] = []
    for run in _by_priority(runs):
        try:
            entry = _entry_of_run(request, run, runs, choose) if run else EntryPoint(itself, *choose(itself))
            if _is_set_up(entry):
                return entry
            outcomes.append(entry)
        except Refusal as refusal:
            outcomes.append(refusal)
    if isinstance(outcomes[0], Refusal):
        raise outcomes[0]
    return outcomes[0]


def _may_start_programs(request: Request) -> bool:
    with suppress(Refusal):
        return program_source(request, request.target).uses_any(_SHELL_NAMES)
    return False


def entry_of(request: Request, choose: Choose) -> EntryPoint:
    """The set-up that a target trains: the target itself, or what a notebook or launcher script starts."""
    if is_program(request.target) and _may_start_programs(request):
        return _with_shell_lines(request, choose)
    return EntryPoint(request, *choose(request))
