"""`adapt demo`: check, fix and check again, on a temporary copy of an example."""

from __future__ import annotations

import os
import shutil
import tempfile

import click

from .. import api, configs
from .terminal import show
from .text import show_diff, show_repairs, show_report

TARGET = "config.py"


def _prompt(command: str) -> None:
    show(click.style(f"\n$ adapt {command} {TARGET}", bold=True))


def run_demo(framework: str) -> None:
    start = os.getcwd()
    with tempfile.TemporaryDirectory(prefix="adapt-demo-") as scratch:
        project = os.path.join(scratch, framework)
        example = os.path.join(os.path.dirname(configs.__file__), framework)
        shutil.copytree(example, project, copy_function=shutil.copyfile)
        for folder, _, _ in os.walk(project):
            os.chmod(folder, 0o700)  # an installed copy may be read-only
        os.chdir(project)
        try:
            show(f"A small {framework} project with one fault, in a temporary folder.")
            _prompt("check")
            show_report(api.check(TARGET))
            _prompt("fix --diff")
            show_diff(api.fix(TARGET, diff=True).diff or "")
            _prompt("fix")
            show_repairs(api.fix(TARGET))
            _prompt("check")
            show_report(api.check(TARGET))
        finally:
            os.chdir(start)
