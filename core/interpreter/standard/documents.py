"""`json` and `yaml`. Settings stay traced, so that a repair can edit them; annotations are left to the scan."""

from __future__ import annotations

import json
import os
from typing import Any

from ...readers.coco import CocoFile
from ...values import (
    Cause,
    Const,
    Entry,
    Map,
    Reason,
    Symbol,
    Unknown,
    UnknownValueError,
    Value,
    pairs_of,
    plain,
    traced,
)
from ...workspace.jsontext import members, skip_space
from ...workspace.location import Refusal
from ...workspace.source import Source, TextSpan
from ...yaml.plain import parse_data
from ...yaml.reader import YamlSpan, parse_yaml
from ..machine.objects import BinaryFile, Call, Model, OpenFile, allowing, allowing_any
from ..machine.operators import members_of
from .copying import deep_copy
from .filesystem import read_source

_TRACED_SIZE = 50_000


def _source_of(call: Call) -> Source:
    given = call.required(0, "stream")
    if isinstance(given, BinaryFile):
        return read_source(call, given.path)
    if isinstance(given, OpenFile):
        text = "".join(map(plain, members_of(call.frame, given)))
        is_whole = text.count("\n") == len(given.source.starts) - 1
        return given.source if is_whole else Source("<text>", text.encode(errors="replace"))
    origin = given.origin
    if (
        isinstance(origin, TextSpan)
        and origin.text.splitlines() == str(plain(given)).splitlines()
        and not origin.bounds[0]
    ):
        return origin.source
    return Source("<text>", str(plain(given)).encode(errors="replace"))


def _load_yaml(call: Call) -> Value:
    try:
        return parse_yaml(_source_of(call))
    except Refusal as refusal:
        return Unknown(str(refusal), call.span)


def _traced_json(source: Source, data: object, start: int, end: int) -> Value:
    """A JSON scalar is a YAML scalar, so the same splices can change it."""
    pairs = pairs_of(data)
    if pairs is None:
        return (
            Const(data, YamlSpan(source, start, end, "scalar"))
            if isinstance(data, int)
            else traced(data, TextSpan(source, start, end))
        )
    entries = {
        key: Entry(_traced_json(source, pairs[key], *bounds)) for key, bounds in members(source.text, start).items()
    }
    return Map({**entries}, TextSpan(source, start, end))


class CocoDocument(Map):
    """A loaded COCO file. Only its categories are spelt out: a loop over annotations would fail on a million."""

    __slots__ = ("path",)
    path: str


def coco_document(call: Call, path: str) -> CocoDocument:
    """What loading the COCO file at `path` gives."""
    census, document = call.machine.census(CocoFile(path)), CocoDocument(None, call.span)
    document.path, document.rest = path, Unknown(Reason("it is part of an annotation file", Cause.SAMPLES), call.span)
    if census and census.read:
        categories = traced([json.loads(category.text) for category in census.categories], call.span)
        document.entries["categories"] = Entry(categories)
    return document


def _load_json(call: Call) -> Value:
    given = call.required(0, "fp")
    for hook in ("object_hook", "object_pairs_hook"):
        if hook in call.kwargs and getattr(call.kwargs[hook].value, "name", "") == "collections.OrderedDict":
            call.allow(hook)
    if isinstance(given, BinaryFile) and (census := call.machine.census(CocoFile(given.path))) and census.read:
        return coco_document(call, given.path)
    source = _source_of(call)
    try:
        data: Any = parse_data(source.text, "json")
    except Refusal as refusal:
        raise UnknownValueError(Unknown(str(refusal), call.span)) from None
    if {"annotations", "categories"} <= set(pairs_of(data) or ()) and call.machine.census(CocoFile(source.path)):
        return coco_document(call, source.path)
    if len(source.text) > _TRACED_SIZE:
        return traced(data, TextSpan(source, 0, 0))
    return _traced_json(source, data, skip_space(source.text, 0), len(source.text))


class _Dumped(dict[str, Value]):
    """The data that the program has dumped as YAML, by path."""


def dumped_document(call: Call, path: str) -> Value | None:
    """The data that the program has dumped to a YAML file, with the origins that it has in the program."""
    return call.machine.state(_Dumped).get(os.path.normpath(path))


def _dump(call: Call) -> Value:
    """The data itself is kept, so that a finding about the file can point into the script."""
    result, sink = Symbol("yaml.dump()", call.span), call.optional(1, "stream")
    for path in (path for path, written in call.machine.written.items() if written is sink):
        call.machine.state(_Dumped)[os.path.normpath(path)] = deep_copy(call.required(0, "data"))
        call.machine.heap.invalidate(call.machine.written[path], result)
    return result


MODELS: dict[str, Model] = {
    **{f"yaml.{name}": allowing("Loader", _load_yaml, 1) for name in ("load", "safe_load", "full_load", "unsafe_load")},
    "yaml.dump": allowing_any(_dump),  # its options are about layout
    "yaml.safe_dump": allowing_any(_dump),
    "json.load": _load_json,
    "json.loads": _load_json,
}
