"""Datasets of the user's own whose label follows from the folder that a file lies in."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ....core.census import Id
from ....core.interpreter.modelling import Call, Frame, Part, any_of
from ....core.python.source import NodeSpan
from ....core.readers.folders import ClassFolders
from ....core.values import Const, Value
from ..labels.routes import Literals, Op, Route
from ..labels.symbol import Label
from .patterns import MARKER

_MAX_FOLDERS = 1_000


@dataclass
class FolderFocus:
    """While a sample is read for one class folder, a list of all files stands for those of that `folder`."""

    folder: str | None = None
    seen: list[str] = field(default_factory=list[str])
    """The folders of the last list of files from which one was taken."""


def _constant(item: Value) -> object:
    if isinstance(item, Label) and isinstance(source := item.cell.source, Literals) and len(source.values) == 1:
        return item.route.outcome_of(source.values[0])
    return item.value if isinstance(item, Const) and not MARKER.search(str(item.value)) else None


def _value_by_folder(parts: Sequence[Part]) -> dict[str, object] | None:
    """The one constant that the script gives to all files of each folder, if that is what the parts are."""
    values: dict[str, object] = {}
    for item, folder in parts:
        value = _constant(item)
        if not isinstance(folder, str) or value is None or values.setdefault(folder, value) != value:
            return None
    return values


def _file_in_focus(focus: FolderFocus, parts: Sequence[Part]) -> Value | None:
    if not all(isinstance(tag, str) and MARKER.search(str(getattr(item, "value", ""))) for item, tag in parts):
        return None
    focus.seen = list(dict.fromkeys(str(tag) for _, tag in parts))
    return next((item for item, tag in parts if tag == focus.folder), None)


def join_class_folders(frame: Frame, parts: Sequence[Part]) -> Value | None:
    """A label, where the script gives one number to all files of each of some sibling folders."""
    if file := _file_in_focus(frame.machine.state(FolderFocus), parts):
        return file
    values = _value_by_folder(parts) or {}
    roots = set(map(os.path.dirname, values))
    span = next((part.item.origin for part in parts if isinstance(part.item.origin, NodeSpan)), None)
    if len(roots) != 1 or span is None:
        return None
    folders = sorted(values, key=os.path.basename)
    table: dict[Id, object] = {place: values[folder] for place, folder in enumerate(folders)}
    route = Route(ClassFolders(roots.pop(), None, tuple(map(os.path.basename, folders))))
    is_in_turn = all(place == value for place, value in table.items())
    return Label(route if is_in_turn else Route(route.source, (Op(lambda value, raw: table[raw], span),)), span)


def for_each_class_folder(call: Call, read_sample: Callable[[], Value]) -> Value:
    """A sample. If that takes one of the files of several folders, it is read again for each folder."""
    focus = call.machine.state(FolderFocus)
    if focus.folder is not None:
        return read_sample()
    focus.seen = []
    sample, folders = read_sample(), focus.seen
    if not 1 < len(folders) <= _MAX_FOLDERS or len(set(map(os.path.dirname, folders))) != 1:
        return sample
    parts: list[Part] = []
    try:
        for focus.folder in folders:
            parts.append(Part(read_sample(), focus.folder))
    finally:
        focus.folder = None
    return any_of(call.frame, parts)
