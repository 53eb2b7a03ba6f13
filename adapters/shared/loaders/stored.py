"""Labels that a script loads whole: from a NumPy file, or from JSON with one entry for each sample."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from ....core.interpreter.modelling import (
    Call,
    Frame,
    Native,
    Part,
    Proxy,
    allowing_any,
    many,
    path_argument,
    read_source,
)
from ....core.python.source import NodeSpan
from ....core.readers import arrays
from ....core.readers.arrays import ArrayFile, MaskArray
from ....core.readers.records import JsonField, entries_of
from ....core.values import Const, Entry, Map, Seq, Symbol, Unknown, UnknownValueError, Value, items_of, pairs_of
from ....core.workspace.location import Refusal
from ....core.yaml.plain import parse_data
from ..labels.routes import Route
from ..labels.symbol import Label
from .patterns import Pattern
from .tables import names_a_file

_ENTRIES_LOOKED_AT, _MAX_DEPTH = 20, 5
_A_NAME = "it is a sample's name"


@dataclass(frozen=True)
class NamedArrays(MaskArray):
    """Masks in NumPy files whose paths follow a Pattern."""

    pattern: Pattern = field(kw_only=True)

    def paths(self) -> Iterator[str]:
        return (path for path, _ in self.pattern.paths())


def array_labels(source: ArrayFile, span: NodeSpan) -> Value:
    """A vector holds labels, and a stack of planes masks. A matrix may be one-hot, and is not followed."""
    with suppress(*arrays.ERRORS):
        code, shape = arrays.header_of(next(source.paths()), source.member)
        is_mask = len(shape) == (2 if isinstance(source, NamedArrays) else 3)
        if is_mask or (shape[1:] in ((), (1,)) and not isinstance(source, NamedArrays)):
            source = MaskArray(source.path, source.member) if len(shape) == 3 else source
            return Label(Route(source, is_mask=is_mask, in_bytes=code == "B", opened_at=span), span)
    return Symbol("numpy.load()", span)


class Archive(Proxy):
    """An open `.npz` file, or any one of a folder's."""

    __slots__ = ("path", "pattern")

    def __init__(self, path: str, pattern: Pattern | None, span: NodeSpan) -> None:
        super().__init__("it is an archive of arrays", span)
        self.path, self.pattern = path, pattern

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        if not isinstance(index, Const) or not isinstance(name := index.value, str):
            return None
        source = NamedArrays(self.path, name, pattern=self.pattern) if self.pattern else ArrayFile(self.path, name)
        return array_labels(source, span)


def load_array(call: Call, pattern: Pattern | None) -> Value:
    """The model of `numpy.load`, for one file or for those of a pattern."""
    call.allow("mmap_mode allow_pickle", 1)
    path = pattern.folder if pattern else os.path.normpath(path_argument(call, 0, "file"))
    if (pattern.after if pattern else path).endswith(".npz"):
        return Archive(path, pattern, call.span)
    return array_labels(NamedArrays(path, pattern=pattern) if pattern else ArrayFile(path), call.span)


@dataclass(frozen=True)
class NamedJson(JsonField):
    """JSON files, one for each sample, whose paths follow a Pattern."""

    pattern: Pattern = field(kw_only=True)

    def paths(self) -> Iterator[str]:
        return (path for path, _ in self.pattern.paths())


def entry_like(source: JsonField, example: object, span: NodeSpan) -> Value:
    """What stands for all values at the source's address, in the shape of one of them."""

    def inner(key: str | int | None, value: object) -> Value:
        return entry_like(replace(source, address=(*source.address, key)), value, span)

    pairs, items = pairs_of(example), items_of(example)
    if pairs is None and items is None:
        return Label(Route(source, is_single=True), span)
    if not (pairs or items) or len(source.address) > _MAX_DEPTH or len(pairs or ()) > _ENTRIES_LOOKED_AT:
        return Unknown("this part of an entry is not followed", span)
    if pairs:
        return Map({key: Entry(inner(key, value)) for key, value in pairs.items()}, span)
    is_record = items and len(set(map(type, items))) > 1 and len(items) <= _ENTRIES_LOOKED_AT
    if items and is_record:
        return Seq([inner(*pair) for pair in enumerate(items)], "list", span)
    return many([Part(inner(None, (items or [None])[0]))], span)


def sample_document(call: Call, pattern: Pattern) -> Value:
    """What stands for any of a folder's JSON files, in the shape of the first."""
    try:
        document = parse_data(read_source(call, next(pattern.paths())[0]).text, "json")
    except Refusal as refusal:
        return Unknown(str(refusal), call.span)
    return entry_like(NamedJson(pattern.folder, (), pattern=pattern), document, call.span)


class ByName(Proxy):
    """A dictionary from each sample's file name to its entry."""

    __slots__ = ("entry",)

    def __init__(self, entry: Value, span: NodeSpan) -> None:
        super().__init__("it is a dictionary of samples", span, [entry])
        self.entry = entry

    def parts(self, frame: Frame) -> list[Part]:
        return [Part(Unknown(_A_NAME, self.origin))]

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value:
        return self.entry

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        key = Unknown(_A_NAME, span)
        item = {"keys": key, "values": self.entry, "items": Seq([key, self.entry], "tuple")}.get(name)
        return item and Native(allowing_any(lambda call: many([Part(item)], call.span)))


def _is_about_a_sample(key: object, entry: object) -> bool:
    fields = [key, *(pairs_of(entry) or {}).values(), *(items_of(entry) or ())]
    return any(isinstance(text, str) and names_a_file(text) for text in fields)


def sample_records(call: Call, path: str) -> Value | None:
    """The labels of a JSON file, if each of its entries names a sample's file. Any other is read as it is."""
    try:
        document: Any = parse_data(read_source(call, path).text, "json")
    except (Refusal, UnknownValueError):
        return None
    first = list(islice(entries_of(document), _ENTRIES_LOOKED_AT)) if isinstance(document, dict | list) else []
    if len(first) < 2 or not all(_is_about_a_sample(*pair) for pair in first):
        return None
    entry = entry_like(JsonField(os.path.normpath(path), (None,)), first[0][1], call.span)
    return many([Part(entry)], call.span) if isinstance(first[0][0], int) else ByName(entry, call.span)
