"""Runs `adapt` in a process that is killed at a chosen write."""

import multiprocessing
import os
import signal
import sys

from classadapt.cli.main import main

# Forks of one warm process, since a test kills dozens.
_WARM = ["classadapt.cli.main", "classadapt.api.remapping", "classadapt.adapters.mmseg.reading", "PIL.PngImagePlugin"]


def _run(left, words, variables):
    def count(event, args):
        nonlocal left
        opens_to_write = event == "open" and str(args[1])[:1] in "wa"
        if opens_to_write or event in ("os.link", "os.truncate", "os.rename", "os.remove", "os.mkdir", "os.rmdir"):
            left -= 1
            if not left:
                os.kill(os.getpid(), signal.SIGKILL)

    os.environ.update(variables)
    sys.argv, sys.dont_write_bytecode = ["adapt", *words], True
    sys.addaudithook(count)
    main()


def is_killed_at(write, words):
    """False if the command ended before it came to that write."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_WARM)
    process = context.Process(target=_run, args=(write, words, dict(os.environ)))
    process.start()
    process.join()
    return process.exitcode == -signal.SIGKILL
