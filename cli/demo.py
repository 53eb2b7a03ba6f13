"""`adapt demo`: check, fix and check again, on a temporary copy of an example."""

from __future__ import annotations

import os
import shutil
import tempfile

import click

from .. import api
from ..adapters import by_name
from ..core.workspace.location import Refusal
from .formats.text import show_diff, show_repairs, show_report
from .terminal import show


def _prompt(command: str, target: str) -> None:
    show(click.style(f"\n$ adapt {command} {target}", bold=True))


def run_demo(framework: str) -> None:
    """Show a framework's example project being checked and repaired."""
    demo = by_name(framework).demo
    if demo is None:
        raise Refusal(f"the plugin {framework!r} brings no example project")
    start, target = os.getcwd(), demo.target
    with tempfile.TemporaryDirectory(prefix="adapt-demo-") as scratch:
        project = os.path.join(scratch, framework)
        shutil.copytree(demo.folder, project, copy_function=shutil.copyfile)
        for folder, _, _ in os.walk(project):
            os.chmod(folder, 0o700)  # an installed copy may be read-only
        os.chdir(project)
        try:
            show(f"A small {framework} project with one fault, in a temporary folder.")
            _prompt("check", target)
            show_report(api.check(target))
            _prompt("fix --diff", target)
            show_diff(api.fix(target, diff=True).diff or "")
            _prompt("fix", target)
            show_repairs(api.fix(target))
            _prompt("check", target)
            show_report(api.check(target))
        finally:
            os.chdir(start)
