"""`adapt rehearse`: reading a command, running it under the observer, and adding the two up to one result."""

from __future__ import annotations

import os
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from ..adapters import every_adapter
from ..core import findings
from ..core.check.examine import Examination
from ..core.evidence import Evidence
from ..core.rehearsal import events
from ..core.rehearsal.ending import failure_of, gaps_of
from ..core.rehearsal.launch import Orders, Run, refuse_if_impossible, rehearse_command
from ..core.rehearsal.observed import Observations
from ..core.rules import diagnose
from ..core.scan.scanner import cores
from ..core.space import Names, Role, Setup, Unread
from ..core.workspace.files import Files
from ..core.workspace.location import Location
from ..core.workspace.wording import counted, listed
from .reporting import GUARD, public
from .results import NOTHING_READ, Finding, Report, Result
from .session import CheckOptions, Outcome, Session
from .targets.commands import examine_command


def _observations(run: Run, files: Files) -> Observations:
    observed = Observations(files)
    for head in run.all(events.Head):
        observed.add_head(head, [split for split in run.all(events.Split) if split.head == head.number])
    for loss in run.all(events.Loss):
        observed.add_loss(loss, is_whole=not run.first(events.Stopped))
    return observed


def _declared_names(reading: Examination) -> Names | None:
    return next((split.names for split in reading.setup.with_role(Role.TRAIN) if split.names), None)


def _has_other_names(run: Run, reading: Outcome) -> bool:
    """Whether names that the reading could not tie to the labels cover at most half of the classes that are trained."""
    names, training = reading.examination and _declared_names(reading.examination), run.first(events.Split)
    if not names or names.stock or not training or reading.result.complete:
        return False
    return 2 * len(names.values) <= len({label.index for label in training.values if label.meaning == "class"})


def _without_names(read: Result) -> Result:
    """The reading, less what it concluded from names that are those of something else."""
    return replace(read, findings=tuple(finding for finding in read.findings if finding.rule != "head-too-large"))


def _add_reading(setup: Setup, reading: Examination, has_other_names: bool) -> Iterator[Unread]:
    """Give the observed set-up the names and the count's place that the reading knows. Yields where they disagree."""
    count, read_count = setup.counts[0], reading.setup.main_count
    if read_count and read_count.size is not None and read_count.size != count.size:
        message = (
            f"in the source, {read_count.setting} seemed to be {read_count.size}, but the running head has {count.size}"
        )
        yield Unread(f"{message}; the run is what counts", read_count.setting.locate(), matters=False)
        return
    if read_count and read_count.size is not None:
        setup.counts[0] = replace(count, setting=read_count.setting, may_be_larger=read_count.may_be_larger)
    names = _declared_names(reading)
    if names and has_other_names:
        message = f"the source seemed to name {counted(len(names.values), 'class name')}, far fewer than are trained"
        yield Unread(f"{message}; the run is what counts", names.setting.locate(), matters=False)
    elif names and not names.stock and reading.setup.first_index == setup.first_index:
        setup.splits[:] = [
            replace(split, names=split.names or replace(names, repairable=False)) for split in setup.splits
        ]


def _with_next_step(finding: findings.Finding, lines: Sequence[Location], files: Files) -> Finding:
    """`adapt fix` does not see what only a run shows, so a repair is told and not offered."""
    steps = [f"to repair it, {repair.title}" for repair in finding.repairs[:1]]
    has_line = finding.severity == "note" or any(location.excerpt for location in finding.locations)
    locations = [*finding.locations, *(() if has_line else lines)]
    return public(replace(finding, details=[*finding.details, *steps], locations=locations), files, None)


def _coverage(run: Run) -> str:
    loaders = {(split.role, split.dataset, split.place, split.samples) for split in run.all(events.Split)}
    totals = {role: sum(loader[3] for loader in loaders if loader[0] == role) for role in ("training", "validation")}
    if loaders:
        return f"rehearsed {listed(counted(total, f'{role} sample') for role, total in totals.items() if total)}"
    endings = run.all(events.Ending)
    return (
        f"watched the loss for {counted(endings[0].steps, 'step')}"
        if endings and run.all(events.Loss)
        else NOTHING_READ
    )


def _from_the_reading(read: Result, found: Sequence[Finding], is_complete: bool) -> Iterator[Finding]:
    """Its findings stand, but for what it could not read and the run has seen."""
    rules = {finding.rule for finding in found}
    for finding in read.findings:
        is_made_up_for = finding.rule == "not-read" and (is_complete or not read.complete)
        if not is_made_up_for and (finding.rule not in rules or finding.rule == "not-read"):
            yield finding
    if read.complete and any(finding.severity == "error" for finding in found):
        message = "this fault showed when the program ran, but not in its source; the run is what counts"
        yield Finding(
            "not-read", "note", message, ("please report this, since `adapt check` should have seen it",), (), None
        )


def _judged(run: Run, base: Result, reading: Outcome | None, ignored: Collection[str], failure: str | None) -> Result:
    files = Files()
    observed, gaps = _observations(run, files), [] if failure else gaps_of(run, files)
    if reading and reading.result.complete:
        gaps = [gap for gap in gaps if not gap.about]
    if reading and reading.examination and observed.setups:
        has_other_names = _has_other_names(run, reading)
        gaps += _add_reading(observed.setups[0], reading.examination, has_other_names)
        if has_other_names:
            reading = reading._replace(result=_without_names(reading.result))
    spaces = [Evidence(setup, observed.censuses.get) for setup in observed.setups]
    found = [
        _with_next_step(finding, lines, files)
        for space, lines in zip(spaces, observed.lines, strict=True)
        for finding in diagnose([space], (), ignored)
    ]
    has_error, open_gaps = any(f.severity == "error" for f in found), [gap for gap in gaps if gap.matters]
    is_complete = bool(spaces) and not failure and not open_gaps and all(space.is_complete for space in spaces)
    found += [
        Finding("not-read", "note", gap.message, (), gap.locations, None) for gap in gaps if "not-read" not in ignored
    ]
    found += _from_the_reading(reading.result, found, is_complete) if reading else ()
    first_gap = next((f"{gap.message}{f', at {gap.locations[0]}' if gap.locations else ''}" for gap in open_gaps), None)
    return replace(
        base,
        num_classes=observed.setups[0].num_classes if spaces else None,
        complete=is_complete,
        failure=None if has_error and not run.first(events.Broken) else failure,
        findings=tuple(sorted(dict.fromkeys(found), key=lambda finding: findings.SEVERITIES.index(finding.severity))),
        coverage=_coverage(run),
        gap=f"{first_gap}; next: {GUARD}" if first_gap else None,
    )


def rehearse(
    command: Sequence[str], options: CheckOptions, reads_first: bool, is_confined: bool, patience: float
) -> Report:
    """Judge a training command by starting it on the CPU. Raises Refusal if it cannot be started as asked."""
    refuse_if_impossible(command, is_confined)
    reading = examine_command(command, options) if reads_first else None
    if reading and any(finding.severity == "error" for finding in reading.result.findings):
        return Report((reading.result,))
    target = shlex.join([os.path.basename(command[0]), *command[1:]])
    base = Result(target, "torch", None, False, None, (), NOTHING_READ)
    if reading and reading.examination:
        base = replace(base, target=reading.result.target, framework=reading.result.framework or base.framework)
    settings = [setting for adapter in every_adapter() for setting in adapter.cpu_settings]
    ignored = Session(options).ignored
    run = rehearse_command(command, Orders(options.jobs or cores(), patience, is_confined, settings), options.progress)
    return Report((_judged(run, base, reading, ignored, failure_of(run, patience)),))
