"""The samples of a DataLoader, reached without its workers and without its sampler.

A sampler may be endless, sharded or drop the last batch, so it is never iterated.
"""

from __future__ import annotations

import copy
import hashlib
import pickle
from types import SimpleNamespace
from typing import Any, Callable, Iterator, Sequence

from .user_torch import torch

_WITHOUT_WORKERS = {"num_workers": 0, "pin_memory": False, "persistent_workers": False, "timeout": 0}


def _length(thing: Any) -> int | None:
    try:
        return len(thing)
    except Exception:  # an endless one may have a __len__ that raises
        return None


class Samples:
    """One loader's data. `indices` is None for a stream, which can only be read from its start."""

    def __init__(self, loader: Any, real_iterator: Callable[[Any], Any]) -> None:
        self.loader, self._real_iterator = loader, real_iterator
        self.dataset: Any = loader.dataset
        is_stream = isinstance(self.dataset, getattr(torch.utils.data, "IterableDataset", ()))
        self.batches_per_epoch = None if is_stream else _length(self._order())
        self.has_epochs = (_length(self.dataset) if is_stream else self.batches_per_epoch) is not None
        """Whether an iterator over the loader is known to end."""
        if is_stream and hasattr(self.dataset, "sampler") and _length(getattr(self.dataset, "dataset", None)):
            self.dataset, is_stream, self.has_epochs = self.dataset.dataset, False, False  # a sampler made a stream
        self.indices: Sequence[int] | None = None if is_stream else self._indices()
        batch_sampler = loader.batch_sampler
        self.batch_size: int = loader.batch_size or getattr(batch_sampler, "batch_size", None) or 1

    def _order(self) -> Any:
        return self.loader.sampler if self.loader.batch_sampler is None else self.loader.batch_sampler

    def _indices(self) -> Sequence[int] | None:
        sampler = getattr(self.loader.batch_sampler, "sampler", self.loader.sampler)
        subset: Any = getattr(sampler, "indices", None)
        # Other samplers keep one rank's share, or one epoch's, under that name.
        if "Subset" in type(sampler).__name__ and _length(subset) is not None:
            return sorted(map(int, subset))
        if isinstance(sampler, (list, range)):
            return sorted(map(int, self.loader.sampler))
        length = _length(self.dataset)
        return None if length is None else range(length)

    @property
    def is_batched(self) -> bool:
        return self.loader.batch_sampler is not None

    def collate(self, samples: list[Any]) -> Any:
        return self.loader.collate_fn(samples if self.is_batched else samples[0])

    def batch_of(self, indices: Sequence[int]) -> Any:
        return self.collate([self.dataset[index] for index in indices])

    def spread(self, count: int) -> list[int]:
        """Some indices from all over the dataset, which may be sorted by class."""
        indices = self.indices or ()
        return list(dict.fromkeys(indices[step * len(indices) // count] for step in range(count if indices else 0)))

    def real_batches(self) -> Iterator[Any]:
        """The batches as the program would get them, made in this process."""
        loader = copy.copy(self.loader)
        loader.__dict__.update(_WITHOUT_WORKERS)
        return self._real_iterator(loader)

    @property
    def inner_dataset(self) -> Any:
        """The dataset that a Subset is a part of."""
        dataset = self.dataset
        while isinstance(dataset, torch.utils.data.Subset):
            dataset = dataset.dataset
        return dataset

    def class_names(self) -> list[str] | None:
        """The names that the dataset gives its indices, where it keeps them as torchvision's do."""
        dataset = self.inner_dataset
        table: Any = getattr(dataset, "class_to_idx", None)
        if not hasattr(table, "items") or getattr(dataset, "target_transform", None):
            return None
        return list(map(str, table)) if list(table.values()) == list(range(len(table))) else None

    def has_same_data(self, other: Samples) -> bool:
        """Whether both are sure to give the same labels, as a loader that is built anew for each epoch does."""
        if self.indices != other.indices or type(self.dataset) is not type(other.dataset):
            return False
        if _code_of(self.loader.collate_fn) != _code_of(other.loader.collate_fn):
            return False
        return self.dataset is other.dataset or _digest(self.dataset) == _digest(other.dataset)


def _code_of(function: object) -> object:
    return getattr(function, "__code__", type(function))


class _Digester(pickle.Pickler):
    def persistent_id(self, obj: Any) -> str | None:
        if torch.is_tensor(obj):
            return hashlib.sha1(repr(obj.tolist() if obj.numel() < 10**6 else obj.data_ptr()).encode()).hexdigest()
        return getattr(obj, "__qualname__", None) if callable(obj) else None


def _digest(thing: Any, depth: int = 0) -> object:
    """A fingerprint of all that a dataset holds. Of an open file, a lock or the like, only its kind and name count."""
    digest = hashlib.sha1()
    sink: Any = SimpleNamespace(write=digest.update)
    try:
        _Digester(sink, 4).dump(thing)
    except Exception:
        if depth < 3 and getattr(thing, "__dict__", None):
            return {name: _digest(value, depth + 1) for name, value in thing.__dict__.items()}
        is_handle = hasattr(thing, "close") or hasattr(thing, "release")
        return (thing.__class__, getattr(thing, "name", None)) if is_handle else object()
    return digest.digest()
