"""VOC files, as a script walks through them with ElementTree."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from xml.etree import ElementTree

from ....core.interpreter.modelling import Call, Frame, Model, Native, Part, Proxy, many
from ....core.python.source import NodeSpan
from ....core.readers.voc import VocFiles
from ....core.values import Cause, Const, Reason, Symbol, Value
from ....core.workspace.files import open_regular
from ....core.workspace.location import Location, Refusal
from ....core.workspace.source import Span
from ..labels.routes import Route
from ..labels.symbol import Label
from .arrays import Position
from .patterns import Pattern

_FILES_LOOKED_AT = 200


@dataclass(frozen=True)
class NamedXml(VocFiles):
    """VOC files whose paths follow a Pattern."""

    pattern: Pattern = field(kw_only=True)

    def files(self) -> Iterator[tuple[str, Location | None]]:
        return self.pattern.paths()


def _objects_start_at(source: VocFiles, position: Position) -> bool:
    """Whether a count of the objects, plus the script's own offset, walks through the objects of the files."""
    if not all(isinstance(item, Xml) and item.tags == ("object",) for item, _ in position.among):
        return False
    try:
        for path, _ in islice(source.files(), _FILES_LOOKED_AT):
            with open_regular(path) as file:
                tags = [child.tag for child in ElementTree.parse(file).getroot()]
            if set(tags[position.offset :][: tags.count("object")]) - {"object"} or "object" in tags[: position.offset]:
                return False
    except (OSError, Refusal, ElementTree.ParseError):
        return False
    return position.offset >= 0


class Xml(Proxy):
    """An element of any of a folder's VOC files, known by the tags that lead to it."""

    __slots__ = ("source", "tags")

    def __init__(self, source: VocFiles, tags: tuple[str, ...], origin: Span | None) -> None:
        super().__init__(Reason("it is part of an annotation file", Cause.SAMPLES), origin)
        self.source, self.tags = source, tags

    def _child(self, call: Call) -> Xml:
        return Xml(self.source, (*self.tags, *re.findall(r"\w+", str(call.plain(0)))), call.span)

    def _text(self, span: Span) -> Value:
        is_name = self.tags == ("object", "name")
        return Label(Route(self.source, is_single=True), span) if is_name else Symbol("xml.text()", span)

    def truth(self) -> bool | None:
        return True if self.tags in ((), ("object",)) else None

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        if not self.tags and isinstance(index, Position) and _objects_start_at(self.source, index):
            return Xml(self.source, ("object",), span)
        is_first = self.tags == ("object",) and isinstance(index, Const) and index.value == 0
        return Xml(self.source, (*self.tags, "name" if is_first else "?"), span)

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        methods: dict[str, Model] = {
            "getroot": lambda call: self,
            "find": self._child,
            "findtext": lambda call: self._child(call)._text(call.span),
            **dict.fromkeys(("findall", "iter", "iterfind"), lambda call: many([Part(self._child(call))], call.span)),
        }
        if name in methods:
            return Native(methods[name])
        return self._text(span) if name == "text" else Symbol("xml.Element()", span)
