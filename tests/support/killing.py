"""Runs `adapt` in a process that is killed at a chosen write."""

import multiprocessing
import os
import signal
import sys

from classadapt.cli.main import main
from classadapt.core.repair import storage

# Forks of one warm process, since a test kills dozens.
_WARM = ["classadapt.cli.main", "classadapt.api.remapping", "classadapt.adapters.mmseg.reading", "PIL.PngImagePlugin"]
_WRITES = ("os.link", "os.truncate", "os.rename", "os.remove", "os.mkdir", "os.rmdir")
# Windows ends a process at once, whatever the signal, and makes that its exit status.
_SIGNAL, _STATUS = (9, 9) if sys.platform == "win32" else (signal.SIGKILL, -signal.SIGKILL)


def _run(left, words, variables, few_files):
    def count(event, args):
        nonlocal left
        if event in _WRITES or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)):
            left -= 1
            if not left:
                os.kill(os.getpid(), _SIGNAL)

    os.environ.update(variables)
    storage.FEW_FILES = few_files
    sys.argv, sys.dont_write_bytecode = ["adapt", *words], True
    sys.addaudithook(count)
    main()


def is_killed_at(write, words):
    """False if the command ended before it came to that write."""
    if sys.platform == "win32":
        context = multiprocessing.get_context("spawn")
    else:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_WARM)
    process = context.Process(target=_run, args=(write, words, dict(os.environ), storage.FEW_FILES))
    process.start()
    process.join()
    return process.exitcode == _STATUS
