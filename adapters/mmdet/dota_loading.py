"""How a dataset class reads DOTA text labels. People copy and edit that code, so it is tried on a few rows."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...core.interpreter.modelling import Call, Class, Function, Library, Model, OpenFile, Raised, allowing_any
from ...core.readers import dota
from ...core.space import Names, Setting
from ...core.values import Const, Seq, Symbol, Unknown, UnknownValueError, Value, child, plain, traced
from ...core.workspace.source import Source
from ..shared.openmmlab.datasets import Dataset

TAKEN, SKIPPED = "taken", "skipped"
UNLISTED, UPPER_CASE = "a name that the list lacks", "a name in upper case"

_NAMES = ("first", "second")
_BOX = "10 10 90 10 90 50 10 50"
_ODD_ROWS = {
    UNLISTED: f"{_BOX} other 0",
    UPPER_CASE: f"{_BOX} SECOND 0",
    dota.BLANK: "",
    dota.HEADING: "gsd:0.1",
    dota.BYTE_ORDER_MARK: f"\ufeff{_BOX} second 0",
    dota.NOT_NUMBERS: f"second {_BOX} 0",
    dota.SHORT: "10 10 90 50",
    dota.NO_NAME: _BOX,
    dota.NO_DIFFICULTY: f"{_BOX} second",
    dota.BAD_DIFFICULTY: f"{_BOX} second easy",
    dota.TINY: "10 10 11 10 11 11 10 11 second 0",
}
_FAILS = {
    **dict.fromkeys((UNLISTED, UPPER_CASE), "KeyError"),
    **dict.fromkeys((dota.HEADING, dota.BYTE_ORDER_MARK, dota.NOT_NUMBERS, dota.BAD_DIFFICULTY), "ValueError"),
    **dict.fromkeys((dota.NO_NAME, dota.NO_DIFFICULTY), "IndexError"),
}
_STOCK = {**_FAILS, dota.BLANK: "IndexError", dota.SHORT: "IndexError", dota.TINY: TAKEN}
_STOCK_OLD = {**_FAILS, **dict.fromkeys((dota.BLANK, dota.SHORT, dota.TINY), SKIPPED)}


class DotaLoading(NamedTuple):
    """The folder that a loader reads, and what it does with each odd row: TAKEN, SKIPPED, or the error's name."""

    folder: str
    fates: Mapping[str, str]


class _FatesByClass(dict[Class | None, dict[str, str]]):
    """Saves trying the odd rows again for each split."""


def _array(call: Call) -> Value:
    """`np.array`, which turns words into numbers and otherwise keeps what it is given."""
    given = call.required(0)
    words = [item.value for item in given.items if isinstance(item, Const)] if isinstance(given, Seq) else []
    if not any(isinstance(word, str) for word in words):
        return given
    if (numbers := dota.corners_of(list(map(str, words)))) is None:
        raise Raised("ValueError", "could not convert string to float", call.span)
    return traced(numbers)


def _rotated_box(call: Call) -> Value:
    """mmrotate's `poly2obb_np`. For a tiny box it gives None, which its callers fail to unpack."""
    corners = plain(call.required(0))
    if len(corners) != 8 or corners[2] - corners[0] < 2:
        raise Raised("ValueError", "it is no box", call.span)
    return traced((50.0, 30.0, 80.0, 40.0, 0.0))


class _Trial:
    """Gives a loader one made-up label file, wherever it looks for them."""

    def __init__(self, dataset: Dataset, loader: Function) -> None:
        self._dataset, self._loader, self._text = dataset, loader, ""
        self.patterns: set[str] = set()

    def _glob(self, call: Call) -> Value:
        self.patterns.add(pattern := str(call.plain(0)))
        return traced([pattern.replace("*", "tile")])

    def _open(self, call: Call) -> Value:
        if call.plain(0) not in {pattern.replace("*", "tile") for pattern in self.patterns}:
            return Unknown("it opens another file", call.span)
        text = self._text.replace("\ufeff", "") if "sig" in str(call.plain(3, "encoding")) else self._text
        return OpenFile(Source("tile.txt", f"{text}\n".encode()), None)

    def _listed_labels(self) -> object:
        from ..shared.openmmlab.own_loading import as_constructed  # slow to import, and most configs do without

        config, call = self._dataset.config, self._dataset.config.machine.outside_call()
        made = as_constructed(self._dataset, Names(_NAMES, Setting((), _NAMES)))
        given = [made.members.get("ann_file") or Const(None)] * (len(self._loader.parameters()) == 2)
        sample = child(call.invoke(self._loader, made, *given), 0)
        found = child(child(sample, "ann"), "labels") if config.old else child(sample, "instances")
        if not isinstance(found, Seq) or found.lost:
            return None
        labels = found.items if config.old else [child(instance, "bbox_label") for instance in found.items]
        return [plain(label or Unknown("it has no label")) for label in labels]

    def labels(self, rows: Sequence[str]) -> object:
        """The labels that the loader makes of the rows, or what it raises. None if that cannot be told."""
        self._text, machine = "\n".join(rows), self._dataset.config.machine
        models: dict[str, Model] = {
            "glob.glob": self._glob,
            "builtins.open": self._open,
            "os.path.getsize": lambda call: Const(len(self._text)),
            "numpy.array": _array,
            "numpy.zeros": lambda call: Symbol("numpy.zeros()", call.span),
            "mmrotate.*.poly2obb_np": _rotated_box,
        }
        library = Library(models={name: allowing_any(model) for name, model in models.items()})
        try:
            with machine.using(library), machine.unconditionally():
                return machine.attempt(self._listed_labels)
        except UnknownValueError:
            return None

    def fate_of(self, row: str) -> str | None:
        found = self.labels([f"{_BOX} first 0", row])
        if isinstance(found, Raised):
            return found.kind
        return TAKEN if found == [0, 1] else SKIPPED if found == [0] else None


def _loader_of(dataset: Dataset) -> Function | None:
    found = dataset.cls and dataset.cls.find("load_annotations" if dataset.config.old else "load_data_list")
    return found if isinstance(found, Function) else None


def _tried(dataset: Dataset, loader: Function) -> DotaLoading | None:
    trial = _Trial(dataset, loader)
    if trial.labels([f"{_BOX} {name} 0" for name in _NAMES[::-1]]) != [1, 0] or len(trial.patterns) != 1:
        return None
    folder, files = os.path.split(next(iter(trial.patterns)))
    known = dataset.config.machine.state(_FatesByClass)
    if dataset.cls not in known:
        known[dataset.cls] = {kind: fate for kind, row in _ODD_ROWS.items() if (fate := trial.fate_of(row))}
    fates = known[dataset.cls]
    is_understood = files == "*.txt" and fates.keys() == _ODD_ROWS.keys() and fates[UNLISTED] != TAKEN
    return DotaLoading(os.path.normpath(folder), fates) if is_understood else None


def dota_loading(dataset: Dataset, folder: str) -> DotaLoading | Unknown | None:
    """How the dataset reads the DOTA labels in `folder`. None if its labels are of another kind."""
    loader, is_dota = _loader_of(dataset), dataset.stock.loader == "DOTADataset"
    if loader is None:
        return DotaLoading(folder, _STOCK_OLD if dataset.config.old else _STOCK) if is_dota else None
    lists_text_files = any(word.endswith("*.txt") for word in loader.words())
    if found := _tried(dataset, loader) if lists_text_files else None:
        return found
    is_stock_class = is_dota and not dataset.own_loader
    return (
        Unknown("DOTADataset is edited, and adapt cannot work out how it numbers classes", loader.origin)
        if is_stock_class
        else None
    )
