"""The checkout that a config runs in. People edit its table of COCO's ids and its dataset, so both are read there."""

from __future__ import annotations

import glob
import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from ...core.adapter import Request
from ...core.census import Id
from ...core.interpreter.modelling import (
    Call,
    Class,
    Interpreter,
    Library,
    Native,
    Raised,
    allowing_any,
    find_definition,
)
from ...core.interpreter.program import program_source
from ...core.values import Const, Entry, Map, Unknown, UnknownValueError, Value, items_of, pairs_of, plain
from ...core.workspace.location import display_path
from ...core.workspace.source import Span, TextSpan
from ..shared.label_mentions import READS, has_mention
from ..shared.labels.routes import Route
from ..shared.loaders.datasets import Datasets, item_of
from ..shared.loaders.transforms import LEAVE_TARGETS_ALONE
from ..shared.own_loader import follow
from .conventions import COCO_IDS

STOCK_TABLE: dict[Id, Id] = {number: index for index, number in enumerate(COCO_IDS)}
_TORCHVISION = LEAVE_TARGETS_ALONE | {"RandomAffine", "RandomPerspective", "RandomRotation", "RandomVerticalFlip"}
_TABLE, _WAY_BACK = "mscoco_category2label", "mscoco_label2category"


def _package_around(request: Request, config_path: str) -> str | None:
    """`src`, or whatever a fork calls it. The one nearest to the config counts."""
    for root in (*map(str, Path(config_path).parents[:5]), request.folder):
        if found := sorted(glob.glob(os.path.join(glob.escape(root), "*", "core", "yaml_config.py"))):
            return os.path.dirname(os.path.dirname(found[0]))
    return None


def _first_argument(call: Call) -> Value:
    return call.required(0)


def _register(call: Call) -> Value:
    """The first release writes `@register`, and the later ones `@register()`."""
    return call.args[0] if call.args and isinstance(call.args[0], Class) else Native(_first_argument)


class Checkout:
    """The source of the datasets. Without a `package`, all is taken to be as it is shipped."""

    def __init__(self, request: Request, config_path: str) -> None:
        self._request, self.package = request, _package_around(request, config_path)

    def _definition(self, kind: str) -> str | None:
        if self.package is None:
            return None
        folders = sorted(glob.glob(os.path.join(glob.escape(self.package), "data", "**", ""), recursive=True))
        return next(filter(None, (find_definition(self._request.files, folder, kind) for folder in folders)), None)

    def leaves_labels_alone(self, kind: str) -> bool:
        """Whether a transform or a collate function is torchvision's, or is in code that never names the labels."""
        path = self._definition(kind)
        return not has_mention(self._request, path, READS) if path else kind in _TORCHVISION

    def _machine(self) -> Interpreter:
        """It reads the classes of the package's `data` folder, and knows the rest of the package by name."""
        coco = Datasets(None).classes["CocoDetection"]
        known: dict[str, Value] = {
            "FasterCocoDetection": Class("FasterCocoDetection", [coco], Map()),
            "register": Native(allowing_any(_register)),
            "convert_to_tv_tensor": Native(allowing_any(_first_argument)),
        }

        packages, opened = (os.path.basename(self.package or ""), "faster_coco_eval"), dict[str, Map]()

        def resolve(name: str) -> Value | None:
            last = name.rpartition(".")[2]
            if name.startswith(f"{packages[0]}.data.") and last != "DetDataset" and (path := self._definition(last)):
                if path not in opened:
                    with machine.unconditionally():
                        self._scope(machine, path, opened.setdefault(path, Map()))
                return opened[path].get(last)
            return coco if name == "torchvision.datasets.CocoDetection" else known.get(last)

        machine = Interpreter(self._request.files, [Library(packages, resolve=resolve)], [], None)
        machine.census = self._request.census
        return machine

    def _scope(self, machine: Interpreter, path: str, scope: Map | None = None) -> Map:
        scope, name = scope or Map(), os.path.relpath(path, os.path.dirname(self.package or "")).removesuffix(".py")
        try:
            machine.run(program_source(self._request, path), scope, name.replace(os.sep, "."))
        except Raised as stop:
            scope.rest = Unknown(f"{display_path(path)} stops with {stop.kind}", stop.span)
        return scope

    @cached_property
    def table(self) -> tuple[Mapping[Id, Id], Span | None] | Unknown:
        """The index that remapping gives each id, and where the checkout says so."""
        path = self._definition("CocoDetection")
        if path is None:
            return STOCK_TABLE, None
        scope = self._scope(self._machine(), path)
        table, back = scope.get(_TABLE) or Unknown(f"{display_path(path)} has no {_TABLE}"), scope.get(_WAY_BACK)
        try:
            pairs = pairs_of(plain(table)) or {}
            if back and plain(back) != {index: raw for raw, index in pairs.items()}:
                return Unknown(f"{_WAY_BACK}, by which predictions are scored, does not undo {_TABLE}", back.origin)
        except UnknownValueError as gap:
            return gap.unknown
        return pairs, table.origin if isinstance(table.origin, Span) else None

    def route(self, kind: str, arguments: Mapping[str, Entry], shared: Mapping[str, Entry]) -> Route | Unknown | None:
        """The way of the labels through the dataset class `kind`. None if the checkout does not define it."""
        path = self._definition(kind)
        if path is None:
            return None
        machine = self._machine()

        def load(call: Call) -> Value:
            cls = self._scope(machine, path).get(kind) or Unknown(f"{kind} was not found")
            names = items_of(plain(found)) if isinstance(cls, Class) and (found := cls.find("__share__")) else None
            given = {**arguments, **{name: entry for name, entry in shared.items() if name in (names or ())}}
            return item_of(call, machine.construct(cls, {**given, "transforms": Entry(Const(None))}))

        return follow(machine, load, (1, "labels"), TextSpan(self._request.files.text(path), 0, 0))
