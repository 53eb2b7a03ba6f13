"""The datasets of a config: their files, and the index that each label gets."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from ...core.adapter import Request
from ...core.census import Census, Id
from ...core.effects import SplitEffects, crash
from ...core.numbering import NamePosition, StockTable
from ...core.readers.coco import CocoFile
from ...core.readers.listing import listed_lines
from ...core.readers.voc import VocFiles
from ...core.space import Names, Role, Setting, Split, unread_labels
from ...core.values import Const, Entry, Map, Unknown, UnknownValueError, path_of
from ...core.workspace.location import Location, Refusal, display_path
from ...core.workspace.source import TextSpan
from ..shared.heads import LAST_ANNOTATION_WINS
from ..shared.labels.routes import Route
from ..shared.labels.steps import converted
from ..shared.own_loader import with_route
from ..shared.set_prediction import scoring_not_read
from .checkout import Checkout
from .config import Config
from .conventions import COUNT, REMAP
from .modules import Module
from .setup import RtSetup


@dataclass(frozen=True)
class PairedVocFiles(VocFiles):
    """VOC files that a list names, each after its picture and a space."""

    def files(self) -> Iterator[tuple[str, Location | None]]:
        listing = self.stem_list or ""
        for number, line in listed_lines(listing):
            where, parts = Location(display_path(listing), number), line.strip().split(" ")
            if len(parts) < 2:
                raise Refusal("training needs a picture and its XML file on this line, with a space between", where)
            yield os.path.join(self.folder, parts[1]), where


class SplitReader:
    """Adds the datasets of one config to its set-up."""

    def __init__(self, request: Request, config: Config, checkout: Checkout, setup: RtSetup) -> None:
        self._request, self._config, self._checkout, self._setup = request, config, checkout, setup

    def add(self, role: Role, key: str, dataset: Module) -> None:
        split = Split(role, key, None)
        try:
            split = self._voc(split, dataset) if dataset.kind.value == "VOCDetection" else self._boxes(split, dataset)
        except UnknownValueError as gap:
            self._setup.unread.append(unread_labels(role, f"the labels of {key}", gap.unknown))
        self._setup.splits.append(split)

    def _path(self, dataset: Module, name: str, default: str | None = None) -> str:
        setting = self._config.setting((*dataset.address, name), default)
        if (path := path_of(setting.value)) is None:
            raise UnknownValueError(setting.unknown or Unknown(f"{setting.key} is no path", setting.span))
        return path

    def _voc(self, split: Split, dataset: Module) -> Split:
        files, root = self._request.files, self._path(dataset, "root")
        listing = files.path(os.path.join(root, self._path(dataset, "ann_file", "trainval.txt")))
        source = PairedVocFiles(files.path(root), listing)
        try:  # the loader puts no slash between these two
            text = files.text(files.path(root + self._path(dataset, "label_file", "label_list.txt")))
        except Refusal as refusal:
            raise UnknownValueError(Unknown(str(refusal))) from None
        values = tuple(line.strip() for line in text.text.splitlines())
        names = Names(values, Setting((display_path(text.path),), values, span=TextSpan(text, 0, 0)), repairable=False)
        on = SplitEffects(unlisted_label=crash("loading stops with a KeyError"))
        return replace(split, names=names, source=source, steps=(NamePosition(values),), on=on)

    def _route(self, dataset: Module) -> Route | Unknown | None:
        written = self._config.get(*dataset.address)
        entries = written.entries if isinstance(written, Map) else {}
        arguments = {str(name): entry for name, entry in entries.items() if name != "type"}
        shared = {key: Entry(value) for key in (COUNT, REMAP) if (value := self._config.get(key))}
        is_stock = dataset.kind.value == "CocoDetection"
        needed = {"return_masks": Entry(Const(False))} if is_stock else {}  # the first release gives it no default
        return self._checkout.route(str(dataset.kind.value), {**needed, **arguments}, shared)

    def _table(self) -> Mapping[Id, Id] | None:
        """None if the ids stay as they are."""
        switch = self._setup.remap.in_effect
        table = switch.unknown or (self._checkout.table if switch.value else None)
        if isinstance(table, Unknown):
            raise UnknownValueError(table)
        self._setup.table, self._setup.table_at = table or (None, None)
        return self._setup.table

    def _boxes(self, split: Split, dataset: Module) -> Split:
        kind = dataset.kind
        route = kind.unknown or self._route(dataset)
        if route is None and kind.value == "CocoDetection":
            route = source = CocoFile(os.path.normpath(self._request.files.path(self._path(dataset, "ann_file"))))
        elif isinstance(route, Route):
            source = route.source
        else:
            raise UnknownValueError(route or Unknown(f"the dataset type {kind.value} was not found", kind.span))
        table = self._table()
        if isinstance(route, Route) and not self._is_as_shipped(route, table):
            return self._renumbered(split, route)
        steps = () if table is None else (StockTable(table),)
        return replace(split, source=source, steps=steps, on=SplitEffects(repeated_ids=LAST_ANNOTATION_WINS))

    def _is_as_shipped(self, route: Route, table: Mapping[Id, Id] | None) -> bool:
        """Whether the dataset's code gives these labels the indices that the stock code would."""
        census = self._request.census(route.source) or Census()
        ids: list[Id] = [raw for raw in (*census.ids, *(own.id for own in census.categories)) if type(raw) is int]
        expected = {raw: raw if table is None else table[raw] for raw in ids if table is None or raw in table}
        return isinstance(route.source, CocoFile) and converted(route, ids, is_binary=False)[0] == expected

    def _renumbered(self, split: Split, route: Route) -> Split:
        found = with_route(split, route, self._request.census)
        if isinstance(found, Unknown):
            raise UnknownValueError(found)
        self._setup.table = None
        self._setup.unread.append(scoring_not_read(found))
        return found
