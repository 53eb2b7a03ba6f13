"""Looking at a live dataset or model without changing what training will do."""

from __future__ import annotations

import copy
import inspect
import random
import sys
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from typing import Any

_LARGE, _DEPTH = 1000, 6


@contextmanager
def random_state_kept() -> Generator[None]:
    """Put back every random generator's state, so that a check does not change the run."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        if numpy := sys.modules.get("numpy"):
            stack.callback(numpy.random.set_state, numpy.random.get_state())
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            if torch.cuda.is_initialized():
                stack.callback(torch.cuda.set_rng_state, torch.cuda.get_rng_state())
        yield


def _share_bulk(value: Any, memo: dict[int, object], depth: int) -> None:
    is_container = issubclass(value.__class__, list | dict | tuple | set)
    if hasattr(value, "shape") or (is_container and len(value) > _LARGE):
        memo[id(value)] = value
    elif depth and not inspect.isclass(value):
        holder: Any = value if is_container else getattr(value, "__dict__", ())
        for part in holder.values() if hasattr(holder, "values") else holder:
            _share_bulk(part, memo, depth - 1)


def detached(dataset: Any) -> Any:
    """A copy with its own caches and random generators, which shares the bulk of the data."""
    memo: dict[int, object] = {}
    try:
        _share_bulk(dataset, memo, _DEPTH)
        return copy.deepcopy(dataset, memo)
    except Exception:  # it holds a file handle or the like
        return copy.copy(dataset)


def unwrapped(model: Any) -> Any:
    """The model inside DataParallel, DistributedDataParallel and torch.compile."""
    children = dict(model.named_children())
    is_wrapper = len(children) == 1 and children.keys() <= {"module", "_orig_mod"}
    return unwrapped(*children.values()) if is_wrapper else model
