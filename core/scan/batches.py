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
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Literal

from ..census import Census, Progress
from ..workspace.location import Location, display_path

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

    from .cache import Cache

Item = tuple[str, Location | None]
"""A file's path, and the line that names it."""
_WORTH_A_POOL = {"threads": 2, "processes": 5}  # batches


def silent(description: str, done: int, total: int) -> None:
    return None


@dataclass(frozen=True)
class Reader:
    """`read` gets the `option` and a batch. Both must be picklable, and the option's `repr` must identify it."""

    read: Callable[[Any, Sequence[Any]], Census]
    option: object
    batch_size: int
    workers: Literal["threads", "processes"]
    """Threads help only where the reading lets go of the GIL."""
    is_cached: bool = True

    def batches(self, items: Iterable[Any]) -> Iterator[list[Any]]:
        """Cached ones end after a name with a certain hash, so that adding a file changes only its own batch."""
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


@dataclass
class BatchRunner:
    """An `executor` of the caller's takes the place of our own pools."""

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

    def gather(self, where: str, reader: Reader, items: Iterable[Any], total: int) -> Census:
        """The batches' censuses are merged in their order, so the report never depends on who read them."""
        census, done, cache = Census(), 0, self.cache if reader.is_cached else None
        pending: deque[tuple[list[Any], str | None, Census | None, Future[Census] | None]] = deque()
        window = 256 if self.executor else 2 * self.jobs
        with ExitStack() as stack:
            stack.callback(lambda: [future.cancel() for *_, future in pending if future])
            pools: list[Executor | None] = []
            for batch in chain(reader.batches(items), [None]):
                if batch:
                    stamp = cache and cache.stamp([item[0] for item in batch])
                    known = cache.load(reader, batch[0][0], stamp) if cache else None
                    if known is None and not pools:
                        pools.append(stack.enter_context(self._pool(reader, total // reader.batch_size)))
                    future = pools[0].submit(reader.read, reader.option, batch) if not known and pools[0] else None
                    pending.append((batch, stamp, known, future))
                while len(pending) > (window if batch and any(pools) else 0):
                    own, stamp, known, future = pending.popleft()
                    part = known or self._outcome(future, lambda own=own: reader.read(reader.option, own))
                    if cache and not known:
                        cache.store(reader, own[0][0], stamp, part)
                    census.absorb(part)
                    done += len(own)
                    self.progress(f"Reading {display_path(where)}", done, total)
        return census

    def whole(self, path: str, reader: Reader, read_here: Callable[[], Census]) -> Census:
        """One large file. `read_here` does the same as the reader, and shows its progress."""
        stamp = self.cache and self.cache.stamp([path])
        if known := self.cache and self.cache.load(reader, path, stamp):
            return known
        future = self.executor and self.executor.submit(reader.read, reader.option, [(path, None)])
        census = self._outcome(future, read_here)
        if self.cache:
            self.cache.store(reader, path, stamp, census)
        return census
