"""`adapt diff` and `adapt lock`."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, TypeVar

import click

from ..api import Difference, LockReport, Refusal
from ..api.diffing import difference
from ..api.locking import record
from ..api.results import SCHEMA
from ..api.session import CheckOptions
from .options import PATH, TakesTrainingArguments, shared_options, text_or_json, training_arguments
from .terminal import ProgressBar, show

Outcome = TypeVar("Outcome", Difference, LockReport)


def _shown(work: Callable[[CheckOptions], Outcome], output: str, options: dict[str, Any]) -> Outcome:
    try:
        with ProgressBar() as progress:
            outcome = work(CheckOptions(args=training_arguments(), progress=progress, **options))
    except Refusal as refusal:
        if output == "json":
            show(json.dumps({"schema": SCHEMA, "failure": str(refusal)}, indent=2))
        raise
    show(json.dumps(outcome.to_dict(), indent=2) if output == "json" else str(outcome))
    return outcome


@click.command(cls=TakesTrainingArguments)
@click.argument("a", type=PATH)
@click.argument("b", type=PATH)
@text_or_json
@shared_options
def diff(a: str, b: str, output: str, strict: bool, **options: Any) -> int:
    """Say whether every class of A has the same number in B.

    Each is a config, a training script, a dataset, a class list, a checkpoint, an exported model or a lock
    (classes.lock, or classes.lock:TARGET). B may also be predictions: a COCO results file, or a folder of YOLO text
    files.

    Exits 0 if so, even if B adds classes; 1 if a class moved, is gone or was renamed; 2 if one cannot be read.
    """
    return _shown(lambda given: difference(a, b, given), output, options).exit_status(strict)


@click.command(cls=TakesTrainingArguments)
@click.argument("targets", nargs=-1, type=PATH, metavar="[TARGET]...")
@text_or_json
@shared_options
def lock(targets: tuple[str, ...], output: str, strict: bool, **options: Any) -> int:
    """Record each class's number in classes.lock, for `check` to compare with.

    TARGET is as for `check`. Other targets' entries stay. Exits 2, and writes nothing, if the classes cannot be read.
    """
    report = _shown(lambda given: record(targets or None, given), output, options)
    return int(strict and not all(entry.names for entry in report.entries))
