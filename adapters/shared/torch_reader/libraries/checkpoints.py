"""Saved weights that the script loads. A layer that gets them cannot simply be given another width."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from .....core.artifacts.opening import tensor_shapes
from .....core.effects import crash
from .....core.interpreter.modelling import Call, Frame, Instance, Model, Native, allowing_any, path_argument
from .....core.python.source import NodeSpan
from .....core.space import Checkpoint, Count, Purpose
from .....core.values import Const, Map, Seq, Sum, Symbol, UnknownValueError, Value, path_of
from .....core.workspace.location import Refusal, display_path
from ...labels.unfollowed import Stopped
from ...loaders.stand_ins import method
from .layers import width_of
from .scores import Width

_CRASH = 'load_state_dict stops with "size mismatch"'
_ADVICE = "build the model with the checkpoint's count, load it, and then replace the last layer"


class Continuations(list[tuple[str, Purpose, Call]]):
    """The files that calls resume from, or would evaluate if the script does not train. It is a reading's `state`."""

    def note(self, call: Call, purpose: Purpose, position: int | None, parameter: str) -> None:
        with suppress(UnknownValueError):
            if path := path_of(call.plain(position, parameter)):
                self.append((call.machine.path(path), purpose, call))


class Saved(Stopped):
    """What `torch.load` gives, or the part of it under `prefix`. Once edited, it has no `path`."""

    __slots__ = ("path", "prefix")

    def __init__(self, path: str | None, prefix: str, span: NodeSpan) -> None:
        super().__init__("it is loaded from a saved file", span)
        self.path, self.prefix = path, prefix

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value:
        key = getattr(index, "value", None)
        return Saved(self.path if isinstance(key, str) else None, f"{self.prefix}{key}.", span)

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value:
        if name in ("pop", "update"):
            self.path = None
        return Native(lambda call: self) if name == "state_dict" else Saved(None, "", span)

    def assign(self, frame: Frame, key: Value, value: Value, span: NodeSpan) -> bool:
        self.path = None
        return True


class Load(NamedTuple):
    """The loading of saved weights into one layer."""

    width: Width
    layer: str
    path: str | None
    is_strict: bool
    span: NodeSpan

    def saved_rows(self) -> tuple[str, int] | None:
        with suppress(Refusal):
            shapes = tensor_shapes(self.path) if self.path else {}
            endings = ("bias",) if "Transpose" in self.width.owner else ("weight", "bias")
            names = (self.layer + ending for ending in endings)
            return next(((name, shapes[name][0]) for name in names if shapes.get(name)), None)
        return None


def _layers(value: Value, prefix: str, seen: set[Value]) -> Iterator[tuple[str, Width]]:
    if value in seen:
        return
    seen.add(value)
    if width := width_of(value):
        yield prefix, width
    elif isinstance(value, Instance):
        yield from _layers(value.members, prefix, seen)
    elif isinstance(value, Map):
        for key, entry in value.entries.items():
            yield from _layers(entry.value, f"{prefix}{key}.", seen)
    elif isinstance(value, Seq):
        for place, item in enumerate(value.items):
            yield from _layers(item, f"{prefix}{place}.", seen)


def _places(width: Width) -> set[object]:
    """Where its number is written."""
    terms = [width.entry.value] if width.entry else []
    for term in terms:  # grows
        terms += term.terms if isinstance(term, Sum) else ()
    return {getattr(term.origin, "node", term.origin) for term in terms if term.origin}


def _path(call: Call, position: int, name: str) -> str | None:
    with suppress(UnknownValueError):
        return os.path.normpath(path_argument(call, position, name))
    return None


class Checkpoints:
    """Models of saving and loading weights, which note the layers that a file must fit."""

    def __init__(self) -> None:
        self._loads: list[Load] = []
        self._written: set[str | None] = set()
        self.models: dict[str, Model] = {
            "torch.load": allowing_any(lambda call: Saved(_path(call, 0, "f"), "", call.span)),
            "safetensors.*.load_file": allowing_any(lambda call: Saved(_path(call, 0, "filename"), "", call.span)),
            "torch.save": allowing_any(self._save),
            "torch.*.Module().load_state_dict": method(self._load),
        }

    def _save(self, call: Call) -> Value:
        self._written.add(_path(call, 1, "f"))
        return Const(None)

    def _load(self, module: Instance, call: Call) -> Value:
        call.allow("assign", 2)
        state = call.required(0, "state_dict")
        path, prefix = (state.path, state.prefix) if isinstance(state, Saved) else (None, "")
        is_live = isinstance(state, Symbol) and "().state_dict()" in state.name
        is_own = is_live or (call.machine.has_trained and (path is None or path in self._written))
        is_strict = getattr(call.optional(1, "strict"), "value", True) is not False
        if path and is_strict and not is_own:
            call.machine.state(Continuations).append((path, Purpose.EVALUATE, call))
        if not is_own:  # what this run has saved has whatever width the run has
            self._loads += [
                Load(layer, name, path, is_strict, call.span) for name, layer in _layers(module, prefix, set())
            ]
        return Symbol("torch.load_state_dict()", call.span)

    def loads_head_from(self, path: str) -> bool:
        return any(load.path == path for load in self._loads)

    def _real_loads(self) -> Iterator[Load]:
        """Leaves out resuming from a file that a run of this script has yet to write."""
        return (
            load for load in self._loads if not load.path or load.path not in self._written or os.path.exists(load.path)
        )

    def bind(self, width: Width, count: Count) -> tuple[Count, list[Checkpoint]]:
        found: list[Checkpoint] = []
        for load in self._real_loads():
            is_same = load.width.key == width.key
            if not is_same and not _places(load.width) & _places(width):
                continue
            rows, where = load.saved_rows(), load.span.locate()
            name = display_path(load.path) if load.path else "a checkpoint"
            if rows and rows[1] != load.width.value:
                # It cannot be loaded as things stand, so a resize breaks nothing.
                saved = [Checkpoint(name, count, rows[1], rows[0], crash(_CRASH), _ADVICE, (where,))]
                found += saved if is_same and load.is_strict else []
            elif load.is_strict or rows:
                what = "this layer" if is_same else "a layer of the same count"
                reason = f"{name} is loaded into {what} at {where}, which needs the count that it was saved with"
                count = replace(
                    count, fixed_because=count.fixed_because or f"{reason}; {_ADVICE} with a count of its own"
                )
            else:
                count = replace(count, shrinking_is_guess=True)
        return count, found
