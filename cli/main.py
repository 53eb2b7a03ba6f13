"""The commands and their options."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Any

import click

from .. import api
from ..adapters import framework_names
from ..api.results import unchecked
from ..api.rulebook import describe_rule
from ..core.readers.compiled import IS_BUILT
from ..core.repair import FOLDER
from ..core.workspace.wording import listed, printable
from .formats.programs import show_for_programs
from .formats.text import show_failure, show_repairs, show_report
from .options import PATH, F, TakesTrainingArguments, complete_rule, format_option, shared_options, training_arguments
from .terminal import ProgressBar, show, show_broken_plugins, tolerate_any_encoding

_COUNTERS = {
    True: "masks are counted by the compiled part",
    False: "masks are counted by Pillow; an install with a C compiler at hand counts them several times faster",
}


def _reporting(command: F) -> F:
    return click.argument("targets", nargs=-1, type=PATH, metavar="[TARGET]...")(shared_options(format_option(command)))


def _run(
    function: Callable[..., api.Report], targets: tuple[str, ...], output: str, strict: bool, **options: Any
) -> int:
    try:
        with ProgressBar() as progress:
            report = function(targets or None, args=training_arguments(), progress=progress, **options)
    except api.Refusal as refusal:
        if output == "text":
            raise
        report = api.Report(tuple(unchecked(target, options["framework"], str(refusal)) for target in targets or ["."]))
    if output != "text":
        show_for_programs(report, output)
    elif isinstance(report, api.FixReport):
        show_repairs(report)
        if not report.diff:
            show("")
            show_report(report)
    else:
        show_report(report)
    return report.exit_status(strict)


class _Commands(click.Group):
    """The commands of other modules are imported only if one of this module's will not do."""

    def _add_others(self) -> None:
        from . import compare, explain, rehearse, remap, show

        for command in (compare.diff, compare.lock, explain.explain, rehearse.rehearse, remap.remap, show.show):
            self.add_command(command)

    def list_commands(self, ctx: click.Context) -> list[str]:
        self._add_others()
        return super().list_commands(ctx)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.commands:
            self._add_others()
        return super().get_command(ctx, cmd_name)


def _was_interrupted() -> bool:
    if not os.path.isdir(FOLDER):
        return False
    from ..core.repair import journal

    return journal.was_interrupted()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="classadapt", message=f"adapt, version %(version)s\n{_COUNTERS[IS_BUILT]}")
def adapt() -> None:
    """Will every label reach the loss as the class that you meant? Find out before training."""
    if click.get_current_context().invoked_subcommand != "undo" and _was_interrupted():
        show("warning: a fix or remap in this folder was interrupted; `adapt undo` restores every file", to_stderr=True)


@adapt.command(cls=TakesTrainingArguments)
@_reporting
def check(**options: Any) -> int:
    """Compare labels, class names and num_classes.

    TARGET is a config, a data.yaml, a training script (or script.py:function), a notebook or a folder. ARGS are the
    training command's own, such as --cfg-options. Run it from the folder that you train from. Without a
    TARGET, those under [tool.adapt] in pyproject.toml are checked.

    Exits 1 if there is an error, else 2 if a target could not be checked, else 0.
    """
    return _run(api.check, **options)


@adapt.command(cls=TakesTrainingArguments)
@click.option("--unsafe", is_flag=True, help="Also make repairs that guess at your intent, or rewrite label files.")
@click.option("--diff", is_flag=True, help="Show the changes, and make none.")
@_reporting
def fix(**options: Any) -> int:
    """Repair what `check` finds. `adapt undo` takes it back.

    Exits as a check after it would.
    """
    return _run(api.fix, **options)


@adapt.command(context_settings={"allow_interspersed_args": False})
@click.option("--no-check", is_flag=True, help="Start at once, and check labels only as training meets them.")
@click.option("--guard-steps", type=click.IntRange(min=1), metavar="N", help="Stop checking labels after N steps.")
@click.option("--guard-indexing", is_flag=True, help="Also check tensor[index]. Needs torch 2.")
@shared_options
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
def run(
    command: tuple[str, ...],
    no_check: bool,
    guard_steps: int | None,
    guard_indexing: bool,
    strict: bool,
    **options: Any,
) -> int:
    """Check a training command, then run it and watch its labels.

    An error in the check stops it before it starts. Later, a label that is out of range stops it, with the cause,
    before it reaches a loss. The exit status is the command's own.
    """
    from ..api.session import CheckOptions
    from ..api.targets.commands import examine_command
    from .run import start

    with ProgressBar() as progress:
        outcome = None if no_check else examine_command(command, CheckOptions(progress=progress, **options))
    if outcome:
        report = api.Report((outcome.result,))
        show_report(report)
        if report.exit_status(strict) == 1:
            show("Training was not started. To start it all the same, pass --no-check.", to_stderr=True)
            return 1
    elif not no_check:
        show(
            "note: no config or training script was found here; labels are checked only as they arrive", to_stderr=True
        )
    return start(command, guard_steps, guard_indexing)


@adapt.command()
def undo() -> None:
    """Take back the last fix or remap made from this folder."""
    from ..core.repair import journal

    with ProgressBar() as progress:
        restored, gone = journal.undo(progress)
    if gone:
        warning = f"warning: {listed(gone, 4)} had been deleted or moved since the fix, and was made again"
        show(printable(f"{warning}; a copy that you moved elsewhere still has the repaired labels"), to_stderr=True)
    show(f"Restored {printable(listed(restored, 4))}." if restored else "Every file was already as before the fix.")


@adapt.command()
@click.argument("name", required=False, shell_complete=complete_rule)
def rule(name: str | None) -> None:
    """List the rules, or explain one."""
    show_broken_plugins()
    if name:
        show(f"{click.style(name, bold=True)}\n\n{click.wrap_text(describe_rule(name), 100, preserve_paragraphs=True)}")
        return
    rules = api.rules()
    width = max(map(len, rules))
    for rule_name, description in rules.items():
        show(f"{click.style(rule_name.ljust(width), bold=True)}  {description.splitlines()[0]}")


@adapt.command()
@click.argument("framework", type=click.Choice(framework_names()), default=framework_names()[0])
def demo(framework: str) -> None:
    """Check, fix and check again a temporary example project."""
    from .demo import run_demo

    run_demo(framework)


def _status() -> int:
    try:
        return adapt.main(prog_name="adapt", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
    except click.Abort:
        show("Interrupted.", to_stderr=True)
        return 130
    except api.Refusal as refusal:
        show_failure(str(refusal))
    except Exception as error:
        if os.environ.get("ADAPT_DEBUG"):
            raise
        show_failure(f"this is a bug in adapt: {error!r}\nADAPT_DEBUG=1 shows where; please report it")
    return 2


def main() -> None:
    """The `adapt` command."""
    tolerate_any_encoding()
    sys.exit(_status())
