"""The options that several commands share."""

from __future__ import annotations

import json
from collections.abc import Callable
from importlib import import_module
from itertools import pairwise
from typing import Any, TypeVar

import click

from ..adapters import framework_names
from ..api import rules
from .terminal import show

F = TypeVar("F", bound=Callable[..., Any])
PATH = click.Path(readable=False)  # for shell completion; the check itself says what is wrong with a path
_ARGS = "classadapt.args"


class TakesTrainingArguments(click.Command):
    """Everything after `--` belongs to the training command."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta[_ARGS] = args[cut + 1 :]
        our_words = args[:cut]
        try:
            return super().parse_args(ctx, list(our_words))
        except click.UsageError as error:
            if "--format=json" in our_words or ("--format", "json") in pairwise(our_words):
                show(json.dumps({"schema": 1, "results": [], "failure": error.format_message()}))
            if isinstance(error, click.NoSuchOption):
                hint = "The training command's own options go after `--`."
                raise click.UsageError(f"{error.format_message()} {hint}", ctx) from None
            raise

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- ARGS]"]


def training_arguments() -> list[str]:
    """The words after `--`, which belong to the training command."""
    return click.get_current_context().meta[_ARGS]


def _pairs(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if odd := next((value for value in values if "=" not in value), None):
        raise click.BadParameter(f"{odd} is not in the form OLD=NEW")
    return dict(value.split("=", 1) for value in values)


def _cluster(ctx: click.Context, option: click.Parameter, address: str | None) -> object:
    if address is None:
        return None
    try:
        client = import_module("distributed").Client(address, timeout=10, set_as_default=False)
    except ImportError:
        raise click.BadParameter("it needs Dask: install the `dask` extra, or pip install distributed") from None
    except (OSError, ValueError) as error:
        raise click.BadParameter(f"no Dask scheduler answers at {address} ({error})") from None
    ctx.call_on_close(client.close)
    if not client.nthreads():
        raise click.BadParameter(f"the cluster at {address} has no workers")
    return client.get_executor(pure=False)


def _frameworks(ctx: click.Context, option: click.Parameter, start: str) -> list[str]:
    return [name for name in framework_names() if name.startswith(start)]


def complete_rule(ctx: click.Context, option: click.Parameter, start: str) -> list[str]:
    """Shell completion for a rule's name."""
    return [name for name in rules() if name.startswith(start)]


def format_option(command: F) -> F:
    """The decorator that adds `--format` for a report."""
    formats = click.Choice(["text", "json", "github", "sarif"])
    return click.option("--format", "output", type=formats, default="text", help="Default: text.")(command)


def text_or_json(command: F) -> F:
    """The decorator that adds `--format` for anything else."""
    formats = click.Choice(["text", "json"])
    return click.option("--format", "output", type=formats, default="text", help="Default: text.")(command)


def shared_options(command: F) -> F:
    """The decorator that adds the options which several commands share."""
    options = [
        click.option(
            "--framework",
            metavar="NAME",
            shell_complete=_frameworks,
            help=f"One of {', '.join(framework_names())}. Detected if left out.",
        ),
        click.option(
            "--python", type=PATH, metavar="PATH", help="The training environment's Python. Default: the active one."
        ),
        click.option("--config-only", is_flag=True, help="Open no dataset: compare num_classes with the class names."),
        click.option(
            "--map",
            "path_map",
            multiple=True,
            metavar="OLD=NEW",
            callback=_pairs,
            help="Read paths that begin with OLD from NEW. Repeatable.",
        ),
        click.option(
            "--labels",
            type=PATH,
            multiple=True,
            metavar="[SPLIT=]PATH",
            help="Where the labels are, if adapt cannot tell from your code.",
        ),
        click.option(
            "--names", type=PATH, metavar="FILE", help="A file of class names, if adapt cannot find them in your code."
        ),
        click.option("--strict", is_flag=True, help='Also exit 1 on a warning, or on "not fully checked".'),
        click.option(
            "--ignore",
            multiple=True,
            metavar="RULE",
            callback=_rule_names,
            shell_complete=complete_rule,
            help="Leave a rule out. Repeatable.",
        ),
        click.option(
            "--jobs", type=click.IntRange(min=1), metavar="N", help="Workers that read labels. Default: all cores."
        ),
        click.option(
            "--no-cache", "cache", is_flag=True, flag_value=False, default=True, help="Read every label afresh."
        ),
        click.option(
            "--scheduler",
            "executor",
            metavar="ADDRESS",
            callback=_cluster,
            help="Read the labels on a Dask cluster that shares these files.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _rule_names(ctx: click.Context, option: click.Parameter, groups: tuple[str, ...]) -> list[str]:
    return [name for group in groups for name in group.split(",")]
