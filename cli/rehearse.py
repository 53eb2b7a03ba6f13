"""The `adapt rehearse` command."""

from __future__ import annotations

import os
import shlex
import signal
from collections.abc import Generator
from contextlib import contextmanager
from typing import Any

import click

from ..api import Refusal, Report
from ..api.results import unchecked
from ..core.workspace.wording import printable
from .formats.programs import show_for_programs
from .formats.text import show_report
from .options import format_option, shared_options
from .terminal import ProgressBar, show

_PATIENCE = 300


@contextmanager
def _interrupting_on_hang_up() -> Generator[None]:
    """A `kill` or a closed terminal must end the program too, as Ctrl-C does."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    before = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--no-check", is_flag=True, help="Do not run `adapt check` on the program first.")
@click.option("--unconfined", is_flag=True, help="Go ahead where the command cannot be kept from changing your files.")
@click.option(
    "--timeout",
    type=click.FloatRange(min=1),
    default=_PATIENCE,
    metavar="SECONDS",
    help=f"Give up after this long without progress. Default: {_PATIENCE}.",
)
@format_option
@shared_options
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
def rehearse(
    command: tuple[str, ...],
    no_check: bool,
    unconfined: bool,
    timeout: float,
    output: str,
    strict: bool,
    **options: Any,
) -> int:
    """Judge any training command that uses torch, by starting it on the CPU.

    It learns from the real loss what each label does, reads every sample once without the model, and leaves nothing
    behind. It reports and exits as `check` does.
    """
    from ..api import rehearsing
    from ..api.session import CheckOptions

    if unconfined and hasattr(os, "fork"):
        warning = (
            f"warning: `{shlex.join(command)}` really runs, for its start-up and some short epochs, with your files "
            "and your network. What it writes or deletes stays so; a checkpoint that it saves is untrained."
        )
        show(printable(warning), to_stderr=True)
    try:
        with _interrupting_on_hang_up(), ProgressBar() as progress:
            given = CheckOptions(progress=progress, **options)
            report = rehearsing.rehearse(command, given, not no_check, not unconfined, timeout)
    except Refusal as refusal:
        if output == "text":
            raise
        report = Report((unchecked(shlex.join(command), options["framework"], str(refusal)),))
    if output == "text":
        show_report(report)
    else:
        show_for_programs(report, output)
    return report.exit_status(strict)
