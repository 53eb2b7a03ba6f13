"""`adapt show`."""

from __future__ import annotations

import json
import os
from typing import Any

import click

from ..api import Refusal
from ..api.session import CheckOptions
from ..core.workspace.files import describe_os_error
from ..core.workspace.wording import printable
from . import terminal
from .formats.text import show_failure
from .options import PATH, TakesTrainingArguments, shared_options, text_or_json, training_arguments


def _page_path(ctx: click.Context, option: click.Parameter, path: str | None) -> str | None:
    """`--html data.yaml` is a slip that would cost the user that file."""
    if path and os.path.isfile(path) and os.path.getsize(path) and not path.lower().endswith((".html", ".htm")):
        raise click.BadParameter(f"{printable(path)} exists and is no HTML file; it would be overwritten")
    return path


def _write(path: str, page: str) -> None:
    try:
        with open(path, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(page)
    except OSError as error:
        reason = "its folder does not exist" if isinstance(error, FileNotFoundError) else describe_os_error(error)
        raise Refusal(f"cannot write {path}: {reason}") from None
    terminal.show(f"Wrote {printable(path)}.", to_stderr=True)


@click.command(cls=TakesTrainingArguments)
@click.argument("target", type=PATH, required=False)
@click.option(
    "--html", type=PATH, metavar="FILE", callback=_page_path, help="Also write a page, with examples of each class."
)
@text_or_json
@shared_options
def show(target: str | None, html: str | None, output: str, strict: bool, **options: Any) -> int:
    """List each id with its index at the loss, its name and its count.

    TARGET is anything that `check` takes, or a bare dataset: a COCO file, a folder of YOLO labels, masks, VOC files
    or class folders, or a class list. For a dataset, it also gives the class count to set in each framework.
    A checkpoint, an exported model and a lock are shown too. It ends with the names in index order.
    Without TARGET, those under [tool.adapt] in pyproject.toml are shown.

    Exits 2 if the target cannot be read, else 0.
    """
    from ..api import showing
    from .formats.show_text import overview_lines

    with terminal.ProgressBar() as progress:
        overviews = showing.show(target, CheckOptions(args=training_arguments(), progress=progress, **options))
    read = [overview for overview in overviews if overview.is_read]
    if output == "json":
        terminal.show(json.dumps(showing.to_dict(overviews), indent=2))
    elif read:
        terminal.show("\n\n".join("\n".join(overview_lines(overview)) for overview in read))
    for overview in overviews:
        if not overview.is_read:
            show_failure(overview.result.failure or f"cannot read {overview.result.target}")
    if html is not None and read:
        from .formats.show_html import page

        with terminal.ProgressBar() as progress:
            content = page(read, progress)
        _write(html, content)
    return 0 if len(read) == len(overviews) else 2


# It is accepted so that a `check` line can be reused, but findings never change this command's status.
for _option in show.params:
    if isinstance(_option, click.Option) and _option.name == "strict":
        _option.hidden = True
