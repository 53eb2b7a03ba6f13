"""The check that `adapt run` and `adapt rehearse` make of a training command."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from dataclasses import replace

from ...core.check.examine import Project
from ...core.commands.shell import Command
from ...core.workspace.environment import Environment
from ...core.workspace.files import Files
from ...core.workspace.location import Refusal
from ..session import CheckOptions, Job, Outcome, Session
from .entry import first_set_up, launched, launches_of


def _python_of(program: str) -> str | None:
    """The environment that a command such as `python`, `torchrun` or `yolo` belongs to."""
    path = shutil.which(program)
    if path is None or not os.path.exists(os.path.join(os.path.dirname(path), "python")):
        return None
    try:
        Environment(path)
    except Refusal:
        return None
    return path


def examine_command(words: Sequence[str], options: CheckOptions) -> Outcome | None:
    """Check the set-up that a training command starts. None if it names nothing that can be checked."""
    is_shell = os.path.basename(words[0]) in ("bash", "sh", "env") or words[0].endswith(".sh")
    session = Session(replace(options, python=options.python or (None if is_shell else _python_of(words[0]))))
    project = Project(Files(context=session.context))
    request = session.request(Job("", session.context), project.files)
    launches = launches_of(Command(tuple(words), request.folder), request.files)
    try:
        entry = first_set_up([launched(request, launch) for launch in launches], session.choose)
    except Refusal:
        return None
    return session.check(Job(entry.request.target, session.context), project, entry.request)
