"""The `adapt check` command for the set-up that a log came from."""

from __future__ import annotations

import re
import shlex

from .signs import PYTHON_PATH, LoggedFramework, LogSigns
from .tracebacks import frames_in

_NOT_THE_USERS = re.compile(
    r"-packages/|[Ll]ib/(?:python|runpy|thread|multiproc)|ipykernel|(?:^|/)torch/|tools/\w+\.py"
)


def _script(text: str) -> str | None:
    paths = [frame.path for frame in frames_in(text)]
    for path in paths:
        if re.match(r"Cell|Input\s|.*ipython-input|.*ipykernel_\d", path):
            return None
        if path.endswith(".py") and not _NOT_THE_USERS.search(path):
            return path
    started = re.search(rf"python[\d.]* +{PYTHON_PATH}", text)
    return started[1] if started and not _NOT_THE_USERS.search(started[1]) else None


def _target(signs: LogSigns, traceback: str, text: str) -> str | None:
    for pattern in signs.config_patterns:
        if match := re.search(pattern, text):
            return match[1]
    return None if signs.needs_config else _script(traceback) or _script(text)


def check_command(framework: LoggedFramework | None, traceback: str, text: str) -> str:
    """The command line to suggest. Where the log names no target, `adapt check .` finds it in the working folder."""
    signs = framework.signs if framework else LogSigns()
    target = _target(signs, traceback, text)
    words = ["adapt", "check", re.sub(r"^-", "./-", target or ".")]
    if framework:
        words += ["--framework", framework.name]
    if target and signs.training_arguments and (arguments := signs.training_arguments(text)):
        words += ["--", *arguments]
    return shlex.join(words)
