"""A model's config. It keeps only `id2label`: `num_labels` is its length, and to assign one replaces the other."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from ....core.interpreter.modelling import Call, Instance, entries_of
from ....core.values import Const, Entry, Length, Map, Seq, Unknown, Value, pairs_of, traced, unknown_part
from ...shared.labels.lookups import MAX_CLASSES
from ...shared.loaders.stand_ins import put, stock_class
from ...shared.torch_reader.libraries.scores import Width
from ..pretrained import NEW_WEIGHTS, Pretrained, find_pretrained

_STATE = "labels of config"  # no attribute has a space in its name
_KEPT = ("num_labels", "id2label", "label2id", "num_classes", "problem_type")
_IGNORE_KEYS = ("semantic_loss_ignore_index", "loss_ignore_index")
_MAY_BEAR_ON_LABELS = re.compile(r"label|classes|ignore|^config$|^state_dict$|return_unused_kwargs")


def class_called(call: Call) -> str:
    """The class that a call names, such as `ViTConfig` in `hf.ViTConfig.from_pretrained(...)`."""
    return re.sub(r"\._?from_\w+$", "", call.span.text.partition("(")[0].strip()).rpartition(".")[2]


def size_of(names: Value) -> int | None:
    """The length of an `id2label`, if it is known."""
    if unknown_part(names) or not isinstance(names, Map | Seq):
        return None
    return len(names.entries if isinstance(names, Map) else names.items)


@dataclass(frozen=True, eq=False)
class Labelling:
    """How a config came by its classes. The entries are what the script wrote, whether or not it still counts."""

    making: Call
    checkpoint: Pretrained
    count: Entry | None = None
    names: Entry | None = None
    numbers: Entry | None = None
    """Its `label2id`."""
    names_came_last: bool = False
    passed_together: bool = False
    """The count and the names are arguments of one `from_pretrained`, which Transformers 4 compares."""

    @property
    def owner(self) -> str:
        return class_called(self.making)

    @property
    def model_type(self) -> str | None:
        named = re.fullmatch(r"(?!Auto)(\w+)Config", self.owner)
        return named[1] if named else self.checkpoint.model_type

    @property
    def written_count(self) -> int | None:
        value = self.count and getattr(self.count.value, "value", None)
        return value if type(value) is int else None

    @property
    def disagrees(self) -> bool:
        sizes = self.written_count, self.names and size_of(self.names.value)
        return None not in sizes and sizes[0] != sizes[1]

    @property
    def names_apply(self) -> bool:
        """A later count of another size replaces them by placeholders."""
        return self.names is not None and (self.names_came_last or not self.disagrees)

    def _count_entry(self) -> Entry | None:
        if self.names is None:
            absent = Unknown(f"it is in the config.json {self.checkpoint.absence}", self.making.span)
            return self.count or (Entry(absent) if self.checkpoint.count is None else None)
        size = size_of(self.names.value)
        is_trusted = self.passed_together or not self.names_came_last or size == self.written_count
        if self.count and not (self.disagrees and self.names_came_last) and is_trusted:
            return self.count if self.written_count is not None or size is None else self._length(size)
        gap = unknown_part(self.names.value) or Unknown("id2label is no dict", self.names.site)
        return Entry(gap, self.names.site) if size is None else self._length(size)

    def _length(self, size: int) -> Entry:
        assert self.names is not None
        length = Length(size, self.names.site or self.making.span, self.names.value)
        length.variable = "id2label"
        return Entry(length)

    @property
    def width(self) -> Width:
        """The number of labels that a model built from it gets."""
        return Width(self.owner, "num_labels", self._count_entry(), self.making.span, self.checkpoint.count)


def labelling_of(config: Value | None) -> Labelling | None:
    """None if it is no config, or code that was not read may have changed it."""
    held = config.members.get(_STATE) if isinstance(config, Instance) else None
    if not isinstance(config, Instance) or not isinstance(held, Const):
        return None
    state: Labelling = held.value
    names = config.members.entries["id2label"]
    is_edited_in_place = not state.names_apply and size_of(names.value) not in (None, state.width.value)
    return replace(state, names=names, names_came_last=True, count=None) if is_edited_in_place else state


def _stock_names(state: Labelling, call: Call) -> Value:
    """The checkpoint's names while their number stays, and else placeholders."""
    size, saved = state.width.value, pairs_of(state.checkpoint.config.get("id2label")) or {}
    if size == len(saved) and all(str(key).isdecimal() for key in saved):
        return traced({int(key): name for key, name in saved.items()})
    is_replaced = state.checkpoint.count not in (None, size) or state.checkpoint is NEW_WEIGHTS
    if is_replaced and type(size) is int and size <= MAX_CLASSES:
        return traced({index: f"LABEL_{index}" for index in range(size)})
    return Unknown(f"they are the names of {state.checkpoint.name}", call.span)


def _store(config: Instance, call: Call, state: Labelling) -> None:
    width = state.width
    names = state.names if state.names and state.names_apply else Entry(_stock_names(state, call))
    call.machine.put(config.members, "id2label", names)
    put(call, config, num_labels=width.entry.value if width.entry else Const(width.default), **{_STATE: Const(state)})


def _set(config: Instance, call: Call, name: str, entry: Entry) -> None:
    state = labelling_of(config)
    is_absent = isinstance(entry.value, Const) and entry.value.value is None
    if state and name == "num_labels" and not is_absent:
        _store(config, call, replace(state, count=entry, names_came_last=False, passed_together=False))
    elif state and name == "id2label" and not is_absent:
        _store(config, call, replace(state, names=entry, names_came_last=True, passed_together=False))
    elif not (is_absent and name in _KEPT):
        call.machine.put(config.members, name, entry)
        if state and name == "label2id":
            put(call, config, **{_STATE: Const(replace(state, numbers=entry))})


def _assign(config: Instance, call: Call) -> None:
    _set(config, call, str(call.plain(0)), call.entry(None, "value") or Entry(Const(None)))


def _update(config: Instance, call: Call) -> None:
    for name, entry in entries_of(call, 0).items():
        _set(config, call, str(name), entry)


_CONFIG = stock_class("Config", "transformers.PretrainedConfig", {"__setattr__": _assign, "update": _update})


def _with_arguments(call: Call, checkpoint: Pretrained, names: list[str]) -> Instance:
    """A config with these arguments of the call, in this order. Most others only shape the network."""
    call.allow(" ".join(name for name in call.kwargs if not _MAY_BEAR_ON_LABELS.search(name)))
    config = Instance(_CONFIG, Map(), call.span)
    _store(config, call, Labelling(call, checkpoint))
    for name in (name for name in names if name in (*_KEPT, *_IGNORE_KEYS)):
        _set(config, call, name, call.entry(None, name) or call.kwargs[name])
    return config


def loaded_config(call: Call, checkpoint: Pretrained | None = None) -> Instance:
    """The model of a config's `from_pretrained`, in which the later argument wins."""
    checkpoint = checkpoint or find_pretrained(call, call.optional(0, "pretrained_model_name_or_path"))
    config = _with_arguments(call, checkpoint, list(call.kwargs))
    if state := labelling_of(config):
        _store(config, call, replace(state, passed_together=True))
    return config


def new_config(call: Call) -> Instance:
    """The model of a config's constructor, in which `id2label` wins."""
    return _with_arguments(call, NEW_WEIGHTS, sorted(call.kwargs, key=lambda name: name == "id2label"))
