"""What the way in which a rehearsal ended means for its verdict."""

from __future__ import annotations

from collections.abc import Iterator

from ..space import Role, Unread
from ..workspace.files import Files
from . import events
from .launch import Run
from .places import locate, plain_location
from .unseen import late_losses, loaders_ahead

_TRACEBACK = "Traceback (most recent call last):"
_MOST_LINES = 40
_SURELY_THE_PROGRAMS = ("NameError", "ImportError", "ModuleNotFoundError", "SyntaxError", "TypeError", "AttributeError")


def _last_words(output: str) -> list[str]:
    """The program's traceback, without the observer's frames, or else its last lines."""
    start = output.find(_TRACEBACK) if "ChildFailedError" in output else output.rfind(_TRACEBACK)
    lines, kept, is_ours = output[max(start, 0) :].replace("\r", "\n").splitlines(), list[str](), False
    for line in filter(str.strip, lines):
        if line.lstrip().startswith('File "') or not line.startswith("    "):
            is_ours = "/observer/" in line
        kept += [] if is_ours else [line]
    return kept[-(_MOST_LINES if start >= 0 else 10) :] if "ChildFailedError" not in output else kept[:_MOST_LINES]


def _is_programs_own(stop: events.Stopped, has_heads: bool) -> bool:
    """After the first step, a failure may come from the rehearsal: from epochs of two batches, or absent gradients."""
    if stop.failure is None:
        return False
    is_sure = stop.failure.kind in _SURELY_THE_PROGRAMS and "NoneType" not in stop.failure.text
    return not stop.steps or is_sure or (not has_heads and "NoneType" not in stop.failure.text)


def failure_of(run: Run, patience: float) -> str | None:
    """Why the rehearsal could not do its job, one thing on each line."""
    stop, end, has_heads = run.first(events.Stopped), run.first(events.Ended), bool(run.all(events.Head))
    if broken := run.first(events.Broken):
        return f"this is a bug in adapt; please report it\n{broken.traceback.strip()}"
    if run.has_hung:
        first = f"the program was stopped after {patience:g} seconds without a sign of progress"
        return "\n".join([first, *_last_words(run.output), "if it is only slow, allow more with --timeout SECONDS"])
    if (stop and _is_programs_own(stop, has_heads)) or (
        not stop and run.status and not (end and end.steps and has_heads)
    ):
        first = "the program failed, and no label was seen to be the cause" + (
            "" if stop else f" (exit status {run.status})"
        )
        return "\n".join([first, *_last_words(run.output), "mend that, and rehearse again"])
    if not run.all(events.Attached):
        return "the command ended without importing torch\na Python that is started with -I, -E or -S cannot be watched"
    if not has_heads and not run.all(events.Loss) and not (stop and stop.steps) and not (end and end.steps):
        return "\n".join(
            ["the program ended without a training step: no backward() was called", *_last_words(run.output)]
        )
    return None


def _left_out(stop: events.Ending, files: Files, has_heads: bool) -> Iterator[Unread]:
    if stop.failure:
        at = stop.failure.line and plain_location(stop.failure.line)
        yield Unread(
            f'after its first step the program stopped{f" at {at}" * bool(at)} with "{stop.failure.kind}: '
            f'{stop.failure.text}"; the cause may be that a rehearsal shortens epochs and makes layers return noise',
            matters=False,
        )
    if not has_heads and isinstance(stop, events.Stopped):
        yield Unread(
            f"only the first {stop.steps:,} steps were watched, since no DataLoader was found to try labels with"
        )
    for line in list(loaders_ahead(stop, files))[:1]:
        message = "the rehearsal's short run ended before this loader was built, so its labels were not seen"
        yield Unread(message, locate(line, files), about=Role.VALIDATION)
    if stop.may_validate and has_heads:
        yield Unread("the rehearsal ended before any validation, if the trainer has one", about=Role.VALIDATION)


def gaps_of(run: Run, files: Files) -> list[Unread]:
    """What was not seen. Those that are `about` a split can be made up for by a complete reading."""
    gaps = [
        Unread(gap.message, locate(gap.place, files), gap.matters, Role.VALIDATION if gap.is_about_data else None)
        for gap in run.all(events.Gap)
    ]
    late = "the loss changes with the number of the step or the epoch, and labels were tried only on its first form"
    gaps += [Unread(late, locate(line, files)) for line in list(late_losses(run.all(events.Step), files))[:1]]
    for ending in run.all(events.Ending):
        gaps += _left_out(ending, files, bool(run.all(events.Head)))
    if run.status and not run.first(events.Stopped):
        last = "".join(_last_words(run.output)[-1:])
        gaps.append(Unread(f"the program stopped after its first step, so later loaders were not seen: {last}"))
    return list(dict.fromkeys(gaps))
