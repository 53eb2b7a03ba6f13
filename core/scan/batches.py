"""How a scan gets done: in batches, each taken from the cache or read here, by a thread, a process or a cluster."""

from __future__ import annotations

import os
import sys
import threading
import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from ..census import Census, Progress
from ..workspace.location import Location, display_path

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

    from .cache import Cache

Item = tuple[str, Location | None]
"""A file's path, and the line that names it."""
_WORTH_A_POOL = {"threads": 2, "processes": 5}  # batches


def silent(description: str, done: int, total: int) -> None:
    """The progress report that shows nothing."""
    return


@dataclass(frozen=True)
class Reader:
    """How one format is counted in batches.

    `read` gets the `option` and a batch. Both must be picklable, and the option's `repr` must identify it.
    """

    read: Callable[[Any, Sequence[Any]], Census]
    option: object
    batch_size: int
    workers: Literal["threads", "processes"]
    """Threads help only where the reading lets go of the GIL."""
    is_cached: bool = True

    def batches(self, items: Iterable[Any]) -> Iterator[list[Any]]:
        """The items in batches.

        Cached ones end after a name with a certain hash, so a new file changes only its own.
        """
        items, size = iter(items), self.batch_size
        if not self.is_cached:
            yield from iter(lambda: list(islice(items, size)), [])
            return
        batch: list[Item] = []
        for item in items:
            batch.append(item)
            if not zlib.crc32(item[0][-64:].encode(errors="replace")) % size or len(batch) == 4 * size:
                yield batch
                batch = []
        yield from filter(None, [batch])


def _serve_quietly() -> None:
    """A worker leaves Ctrl-C to its parent, and ends when that does, however it ends."""
    import multiprocessing
    import signal

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()


class _Batch(NamedTuple):
    """A batch on its way: found in the cache, given to a worker, or neither, and so to be read here."""

    items: list[Any]
    stamp: str | None
    cached: Census | None
    future: Future[Census] | None = None


def _cancel(batches: Iterable[_Batch]) -> None:
    for batch in batches:
        if batch.future:
            batch.future.cancel()


@dataclass
class BatchRunner:
    """Runs a Reader over many files. An `executor` of the caller's takes the place of our own pools."""

    progress: Progress = silent
    jobs: int = 1
    cache: Cache | None = None
    executor: Executor | None = None

    @contextmanager
    def _pool(self, reader: Reader, batches: int) -> Generator[Executor | None]:
        # Only fork starts quickly enough to pay, and it is safe only on Linux, in a process that is not training.
        can_fork = sys.platform == "linux" and "torch" not in sys.modules and threading.active_count() == 1
        if self.executor or self.jobs == 1 or batches < _WORTH_A_POOL[reader.workers]:
            yield self.executor
        elif reader.workers == "processes" and not can_fork:
            yield None
        else:
            import concurrent.futures as futures

            if reader.workers == "threads":
                pool: Executor = futures.ThreadPoolExecutor(self.jobs)
            else:
                from multiprocessing import get_context

                pool = futures.ProcessPoolExecutor(min(self.jobs, 8), get_context("fork"), _serve_quietly)
            try:
                yield pool
            finally:
                pool.shutdown(cancel_futures=True)

    def _outcome(self, future: Future[Census] | None, read: Callable[[], Census]) -> Census:
        """A worker elsewhere may die, or spell paths from another folder, so all trouble is met again here."""
        if future is None:
            return read()
        try:
            census = future.result()
        except Exception:
            return read()
        return read() if self.executor and (census.problems or not census.read) else census

    def _looked_up(self, reader: Reader, items: list[Any]) -> _Batch:
        if not (self.cache and reader.is_cached):
            return _Batch(items, None, None)
        stamp = self.cache.stamp([item[0] for item in items])
        return _Batch(items, stamp, self.cache.load(reader, items[0][0], stamp))

    def _started(self, reader: Reader, items: Iterable[Any], total: int, stack: ExitStack) -> Iterator[_Batch]:
        """The batches in their order, with workers kept some way ahead. No pool starts while the cache answers."""
        pending: deque[_Batch] = deque()
        window = 256 if self.executor else 2 * self.jobs
        pool, has_asked = None, False
        for batch in (self._looked_up(reader, part) for part in reader.batches(items)):
            if not batch.cached and not has_asked:
                pool, has_asked = stack.enter_context(self._pool(reader, total // reader.batch_size)), True
                stack.callback(_cancel, pending)
            if pool and not batch.cached:
                batch = batch._replace(future=pool.submit(reader.read, reader.option, batch.items))
            pending.append(batch)
            if not pool or len(pending) > window:
                yield pending.popleft()
        while pending:
            yield pending.popleft()

    def gather(self, where: str, reader: Reader, items: Iterable[Any], total: int) -> Census:
        """The census of all items. Batches are merged in their order, so it never depends on who read them."""
        census, done = Census(), 0
        with ExitStack() as stack:
            for batch in self._started(reader, items, total, stack):
                part = batch.cached or self._outcome(batch.future, partial(reader.read, reader.option, batch.items))
                if self.cache and batch.stamp and not batch.cached:
                    self.cache.store(reader, batch.items[0][0], batch.stamp, part)
                census.absorb(part)
                done += len(batch.items)
                self.progress(f"Reading {display_path(where)}", done, total)
        return census

    def whole(self, path: str, reader: Reader, read_here: Callable[[], Census]) -> Census:
        """The census of one large file. `read_here` does the same as the reader, and shows its progress."""
        stamp = self.cache and self.cache.stamp([path])
        if known := self.cache and self.cache.load(reader, path, stamp):
            return known
        future = self.executor and self.executor.submit(reader.read, reader.option, [(path, None)])
        census = self._outcome(future, read_here)
        if self.cache:
            self.cache.store(reader, path, stamp, census)
        return census
