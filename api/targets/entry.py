"""What a target really trains: itself, or what one of its shell lines starts."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ...core.adapter import Adapter, Fit, Request
from ...core.commands.launches import Launch, launches_of
from ...core.commands.shell import Command, commands_in
from ...core.interpreter.program import Program, is_program, program_source
from ...core.interpreter.standard.shell import ShellCommand, written_files
from ...core.interpreter.written_files import staged
from ...core.space import Unread
from ...core.workspace.files import real_path
from ...core.workspace.location import Missing, Refusal, display_path

Choose = Callable[[Request], tuple[Adapter, Fit]]
_SHELL_SIGNS = ("get_ipython()", "os.system(", "subprocess.")
_FRAMEWORKS = ("detectron2", "ultralytics", "super_gradients", "mmengine", "mmcv", "mmdet", "mmseg", "mmyolo")


class EntryPoint(NamedTuple):
    request: Request
    adapter: Adapter
    fit: Fit
    remarks: tuple[Unread, ...] = ()


def _is_set_up(entry: EntryPoint) -> bool:
    setup = entry.adapter.read(entry.request)
    return setup.num_classes is not None or any(split.names or split.source for split in setup.splits)


def launched(request: Request, launch: Launch) -> Request:
    files = request.files.seen_from(replace(request.files.context, folder=launch.folder))
    return replace(request, target=display_path(launch.target), args=launch.args, files=files, function=None)


def first_set_up(requests: Iterable[Request], choose: Choose) -> EntryPoint:
    """Failing that, the first that belongs to a framework, or else the last one's refusal."""
    entries: list[EntryPoint] = []
    refusal = Refusal("no training set-up was found in this command")
    for request in requests:
        try:
            entries.append(EntryPoint(request, *choose(request)))
            if _is_set_up(entries[-1]):
                return entries[-1]
        except Refusal as error:
            refusal = error
            request.files.context.missed.extend([error.problem.path] if isinstance(error.problem, Missing) else [])
    if entries and not isinstance(refusal.problem, Missing):
        return entries[0]
    raise refusal


def _changed_files(command: Command) -> Iterator[str]:
    program = os.path.basename(command.words[0])
    is_in_place = program in ("sed", "perl") and any(word.startswith("-i") for word in command.words)
    changed = [*command.outputs, *command.words[-1:] * (is_in_place or program in ("cp", "mv", "tee"))]
    return (real_path(os.path.join(command.folder, path)) for path in changed)


def _remarks(entry: EntryPoint, lines: list[tuple[ShellCommand, Command]]) -> Iterator[Unread]:
    for line, command in lines:
        for path in _changed_files(command):
            if path in entry.request.files.originals:
                yield Unread(
                    f"a shell line changes {display_path(path)}, which was read as it is now", (line.span.locate(),)
                )


def _staging(request: Request, line: ShellCommand) -> Request:
    written = staged(request.files, os.path.abspath(request.target), line.written)
    return replace(request, files=request.files.seen_from(replace(request.files.context, staged=written)))


class _Run(NamedTuple):
    """A shell line, and the targets that it may mean."""

    line: ShellCommand
    launches: list[Launch]

    @property
    def trains(self) -> bool:
        return any(launch.trains for launch in self.launches)


def _apart(request: Request) -> Request:
    """For a reading whose missing files are of no concern."""
    return replace(request, files=request.files.seen_from(replace(request.files.context, missed=[])))


def _entry_of_run(request: Request, run: _Run, runs: list[_Run], choose: Choose) -> EntryPoint:
    base = _staging(request if run.trains else _apart(request), run.line)
    entry = first_set_up([launched(base, launch) for launch in run.launches], choose)
    remarks = [
        Unread(f"this line trains with {entry.request.target}, so that was checked", (run.line.span.locate(),), False)
    ]
    targets = {launch.target for launch in run.launches}
    others = [own for own in runs if own.trains and not {launch.target for launch in own.launches} <= targets]
    if others:
        where = tuple(own.line.span.locate() for own in others)
        remarks.append(Unread("other lines train with other files; check those by their own names", where))
    return entry._replace(remarks=tuple(remarks))


def _with_shell_lines(request: Request, choose: Choose) -> EntryPoint:
    """The lines that say they train come first, then the program's own code, and then its other lines."""
    program = Program(_apart(request), _FRAMEWORKS)
    program.run(request.args)
    lines = [
        (line, own) for line in program.machine.commands for own in commands_in(line.text, line.folder, request.files)
    ]
    runs = [_Run(line, list(launches_of(own, _staging(request, line).files))) for line, own in lines]
    call = program.machine.outside_call()
    cells = {path: own for path, own in written_files(call).items() if own.cell}
    itself = _staging(request, ShellCommand("", request.folder, call.span, cells))
    outcomes: list[EntryPoint | Refusal] = []
    for run in [*(run for run in runs if run.trains), None, *(run for run in runs if run.launches and not run.trains)]:
        try:
            entry = _entry_of_run(request, run, runs, choose) if run else EntryPoint(itself, *choose(itself))
            is_found = _is_set_up(entry)
            outcomes.append(entry._replace(remarks=(*entry.remarks, *_remarks(entry, lines))))
            if is_found:
                outcomes = outcomes[-1:]
                break
        except Refusal as refusal:
            outcomes.append(refusal)
    if isinstance(outcomes[0], Refusal):
        raise outcomes[0]
    return outcomes[0]


def entry_of(request: Request, choose: Choose) -> EntryPoint:
    if is_program(request.target):
        code = ""
        with suppress(Refusal):
            code = program_source(request, request.target).code
        is_launcher = "get_ipython()" in code or ("train" in code and any(sign in code for sign in _SHELL_SIGNS))
        if is_launcher:
            return _with_shell_lines(request, choose)
    return EntryPoint(request, *choose(request))
