"""Copies of the running program, which can be tried on and thrown away."""

from __future__ import annotations

import contextlib
import fcntl
import multiprocessing.queues
import os
import pickle
import queue
import random
import select
import signal
import stat
import sys
import threading
import warnings
from typing import Any, Callable, NoReturn

from .channel import give_up
from .cpu import giving


class Link:
    """One end of the pipes between a process and its fork. `pid` is 0 in the fork."""

    def __init__(self, pid: int, reading: int, writing: int) -> None:
        self.pid = pid
        self._reader, self._writer = os.fdopen(reading, "rb"), os.fdopen(writing, "wb")

    def send(self, message: object) -> None:
        pickle.dump(message, self._writer)
        self._writer.flush()

    def receive(self, seconds: float | None = None) -> Any:
        """The next message. None if the other end is gone, or has taken too long."""
        if not select.select([self._reader], [], [], seconds)[0]:
            return None
        try:
            return pickle.load(self._reader)
        except (EOFError, pickle.UnpicklingError):
            return None

    def leave(self, message: object) -> NoReturn:
        """End the fork with its last message, and none of the program's own tidying up."""
        try:
            self.send(message)
        finally:
            os._exit(0)

    def close(self) -> None:
        """Stop the fork."""
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        self._reader.close()
        self._writer.close()


def _reopen_files() -> None:
    """A fork shares its place in each open file with the original. A dataset that keeps one open would misread."""
    for name in os.listdir("/proc/self/fd") if os.path.isdir("/proc/self/fd") else ():
        with contextlib.suppress(OSError):
            descriptor = int(name)
            mode = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE
            if descriptor > 2 and mode != os.O_WRONLY and stat.S_ISREG(os.fstat(descriptor).st_mode):
                own = os.open(f"/proc/self/fd/{name}", mode)
                os.lseek(own, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
                os.dup2(own, descriptor, inheritable=False)
                os.close(own)


def fork() -> Link:
    """Split the process. Each half gets its end of the link."""
    (up_read, up_write), (down_read, down_write) = os.pipe(), os.pipe()
    state = random.getstate()  # Python seeds it anew in a fork, and probes must differ in their labels alone
    flush_output()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        pid = os.fork()
    ours, theirs = (up_read, down_write), (down_read, up_write)
    for descriptor in theirs if pid else ours:
        os.close(descriptor)
    if not pid:
        random.setstate(state)
        _reopen_files()
        # Threads are left behind, so closing a log writer would wait for ever.
        queue.Queue.join, threading.Thread.join = giving(None), giving(None)
        with open(os.devnull, "wb") as nowhere:
            divert_output(nowhere.fileno())
    return Link(pid, *(ours if pid else theirs))


def leave_queues_alone() -> None:
    """Keep a probe from waiting on the queue of a log writer, whose thread is not in the fork.

    A queue between processes is shared with the original, too, and a probe that ends would take its room or its lock.
    """
    kinds: list[Any] = [queue.Queue, multiprocessing.queues.Queue]
    (put, put_shared), pid = (kind.put for kind in kinds), os.getpid()

    def without_limit(self: Any, *args: Any, **kwargs: Any) -> None:
        if threading.active_count() == 1:
            self.maxsize = 0
        put(self, *args, **kwargs)

    def unless_inherited(self: Any, *args: Any, **kwargs: Any) -> None:
        if os.getpid() != pid or self._opid == pid:
            put_shared(self, *args, **kwargs)

    kinds[0].put, kinds[1].put = without_limit, unless_inherited


def flush_output() -> None:
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream and not stream.closed:
            stream.flush()


def divert_output(descriptor: int) -> None:
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)


def in_forks(jobs: list[Callable[[], Any]]) -> list[Any]:
    """The results of the jobs, each done in a fork of its own. One whose process died gives None."""
    links: list[Link] = []
    for job in jobs:
        links.append(fork())
        if not links[-1].pid:
            try:
                links[-1].leave(job())
            except BaseException:
                give_up()
    results = [link.receive() for link in links]
    for link in links:
        link.close()
    return results
