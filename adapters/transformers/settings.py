"""The arguments of a model and of its processors as settings, and the changes that keep them in step."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...core.census import class_name
from ...core.changes import Assign
from ...core.effects import Effect
from ...core.space import Setting
from ...core.values import items_of, pairs_of
from ..shared.torch_reader.torch_setup import TorchSetup
from .pretrained import Pretrained


def placeholder(index: int) -> str:
    """The library's own name for a class that has none."""
    return f"LABEL_{index}"


def names_by_key(id2label: object) -> dict[int, str] | None:
    """An `id2label` with numbers for keys. None if it has other keys, or is no dict or list.

    >>> names_by_key({"1": "cat"}), names_by_key(["cat"]), names_by_key({"cat": 0})
    ({1: 'cat'}, {0: 'cat'}, None)
    """
    items = items_of(id2label)
    pairs = pairs_of(id2label) if items is None else dict(enumerate(items))
    if pairs is None or not all(str(key).removeprefix("-").isdecimal() for key in pairs):
        return None
    return {int(key): str(name) for key, name in pairs.items()}


def _are_texts(values: object) -> bool:
    listed = items_of(values) or []
    return bool(listed) and all(isinstance(value, str) and value.isdecimal() for value in listed)


def _as_id2label(old: object, names: Sequence[str]) -> object:
    """The names in the form that the old ones have."""
    if items_of(old) is not None:
        return list(names)
    as_text = _are_texts(list(pairs_of(old) or {}))
    return {str(index) if as_text else index: name for index, name in enumerate(names)}


def _as_label2id(old: object, names: Sequence[str]) -> object:
    as_text = _are_texts(list((pairs_of(old) or {}).values()))
    return {name: str(index) if as_text else index for index, name in enumerate(names)}


@dataclass(frozen=True)
class HeadSettings:
    """What the script says about one model's classes, before it is built and after."""

    size: int | None
    """The number of labels that the head is built for."""
    names: Setting | None = None
    """The `id2label` that the model ends with, if it is the script's."""
    saved_names: Setting | None = None
    """The checkpoint's `id2label`, if the model keeps that. To assign to it is to pass one."""
    counts: tuple[Setting, ...] = ()
    """Each `num_labels` that must change with the head: those that are written, or the one that could be."""
    every_id2label: tuple[Setting, ...] = ()
    every_label2id: tuple[Setting, ...] = ()
    weights: Pretrained | None = None
    """Set if weights are loaded that may hold this head."""
    allows_mismatch: Setting | None = None
    late: Setting | None = None
    """What the script assigns to the model's config afterwards, if that gives another count."""
    late_size: int | None = None
    on_late: Effect | None = None
    unknown_argument: Setting | None = None
    """A `num_classes` that is passed to the model's `from_pretrained`."""
    disagreement: tuple[Setting, Setting, Effect] | None = None
    """A `num_labels`, an `id2label` of another length, and the harm that this does."""

    @property
    def named(self) -> dict[int, str] | None:
        return names_by_key(self.names.value) if self.names and not self.names.unknown else None

    def loading_changes(self, size: int) -> list[Assign]:
        """The change that lets the weights load into a head of this size, if one is needed."""
        flag = self.allows_mismatch
        is_needed = flag and self.weights and self.weights.count != size and not flag.value
        return [flag.assign(True)] if flag and is_needed else []

    def renamed(self, names: Sequence[str]) -> list[Assign]:
        """All the changes that give the model these classes."""
        changes = [setting.assign(_as_id2label(setting.value, names)) for setting in self.every_id2label]
        changes += [setting.assign(_as_label2id(setting.value, names)) for setting in self.every_label2id]
        has_gap = any(name == placeholder(index) for index, name in enumerate(names))
        changes += [replace(setting.assign(len(names)), counts_background=has_gap) for setting in self.counts]
        return [*changes, *self.loading_changes(len(names))]

    def resized(self, size: int, in_labels: Sequence[str]) -> list[Assign]:
        """All the changes for another count. A class keeps the script's name for it, or else gets the labels' own."""
        given: Mapping[int, str] = self.named or {}
        found = {index: name for index, name in enumerate(in_labels) if name and name != class_name(index)}
        return self.renamed([given.get(index) or found.get(index) or placeholder(index) for index in range(size)])


@dataclass(frozen=True)
class ProcessorSettings:
    """What one image processor is told about masks."""

    reduces: Setting
    old_spelling: Setting | None
    """A `reduce_labels` that is true, and that nothing reads."""
    ignore: Setting | None
    """Its `ignore_index`, if it is of the kind that has one."""


@dataclass
class TransformersSetup(TorchSetup):
    """A Transformers set-up, with what its own rules need."""

    head: HeadSettings | None = None
    processors: list[ProcessorSettings] = field(default_factory=list[ProcessorSettings])
