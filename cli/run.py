"""Starts the training command of `adapt run`, with the guard on its path."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec

from .formats.text import show_failure


def _guard_folder() -> str:
    spec = find_spec(f"{(__package__ or '').rpartition('.')[0]}.hooks")
    assert spec is not None and spec.origin is not None
    return os.path.join(os.path.dirname(spec.origin), "guard")


def start(words: Sequence[str], steps: int | None, indexing: bool) -> int:
    """On POSIX this process is replaced, so signals and the exit status need no passing on."""
    variables = dict(os.environ)
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, [_guard_folder(), variables.get("PYTHONPATH")]))
    variables |= {"ADAPT_GUARD_STEPS": str(steps)} if steps else {}
    variables |= {"ADAPT_GUARD_INDEXING": "1"} if indexing else {}
    sys.stdout.flush()
    sys.stderr.flush()
    try:
        if os.name != "posix":
            signal.signal(signal.SIGINT, lambda number, frame: None)  # the console sends it to the child as well
            return subprocess.call(words, env=variables)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and the command would inherit that
            signal.signal(number, signal.SIG_DFL)
        os.execvpe(words[0], list(words), variables)
    except OSError as error:
        show_failure(f"cannot start {words[0]}: {error.strerror}")
        return 127 if isinstance(error, FileNotFoundError) else 126
