"""Pascal VOC annotations: one XML file per image, whose objects carry class names."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import BinaryIO, NamedTuple
from xml.parsers import expat

from ..census import Census, Id, LabelSource, Place, record, regrouped
from ..changes import Relabelling, Rewrite
from ..scan.batches import BatchRunner, Item, Reader
from ..workspace.files import open_regular
from ..workspace.location import Location, Refusal, display_path
from .listing import files_in, listed_lines, missing_file


class NameTag(NamedTuple):
    """An object's name, and the bytes between its tags."""

    name: str
    line: int
    start: int
    end: int
    is_difficult: bool = False
    element: tuple[int, int] = (0, 0)
    """Where its `<object>` tag begins, and where its `</object>` does."""


class _Collector:
    """Takes the first `<name>` of each top-level `<object>`; those of its `<part>`s are no labels."""

    def __init__(self) -> None:
        self.tags: list[NameTag] = []
        self.encoding = "utf-8"
        self._open: list[str] = []
        self._wanted = False
        self._difficult = ""
        self._text: list[str] = []
        self._start: int | None = None
        self._object = 0
        self.parser = parser = expat.ParserCreate()
        parser.StartElementHandler = self._enter
        parser.EndElementHandler = self._leave
        parser.CharacterDataHandler = self._characters
        parser.StartCdataSectionHandler = lambda: self._characters("")
        parser.XmlDeclHandler = self._declaration
        parser.EntityDeclHandler = self._refuse

    def _declaration(self, version: str, encoding: str | None, standalone: int) -> None:
        self.encoding = encoding or self.encoding

    def _refuse(self, *declaration: object) -> None:
        raise ValueError("it declares XML entities, which are never expanded")

    def _inside(self, *tags: str) -> bool:
        return len(self._open) == len(tags) + 1 and tuple(self._open[1:]) == tags

    def _in_name(self) -> bool:
        return self._wanted and self._inside("object", "name")

    def _enter(self, tag: str, attributes: object) -> None:
        self._open.append(tag)
        if self._inside("object"):
            self._wanted, self._text, self._start, self._difficult = True, [], None, ""
            self._object = self.parser.CurrentByteIndex

    def _characters(self, text: str) -> None:
        if self._in_name():
            self._start = self.parser.CurrentByteIndex if self._start is None else self._start
            self._text.append(text)
        elif self._inside("object", "difficult"):
            self._difficult += text

    def _leave(self, tag: str) -> None:
        if self._in_name():
            end = self.parser.CurrentByteIndex
            start = end if self._start is None else self._start
            self.tags.append(NameTag("".join(self._text), self.parser.CurrentLineNumber, start, end))
            self._wanted = False
        elif self._inside("object") and not self._wanted:
            element = self._object, self.parser.CurrentByteIndex
            self.tags[-1] = self.tags[-1]._replace(is_difficult=self._difficult.strip() == "1", element=element)
        self._open.pop()


def _parse(content: bytes) -> _Collector:
    collector = _Collector()
    collector.parser.Parse(content, True)
    return collector


@dataclass(frozen=True)
class VocFiles(LabelSource):
    """The files in `folder` that the lines of `stem_list` name, or without one all of them."""

    folder: str
    stem_list: str | None
    loose_list: bool = False
    """The loader passes over blank lines and spaces in the list."""
    lowers_names: bool = False
    """The loader strips each name, and puts it in lower case."""
    skips_difficult: bool = False
    strips_names: bool = False

    label_noun = "object"
    file_noun = "XML file"
    id_noun = "name"

    @property
    def where(self) -> str:
        return self.folder

    def as_loaded(self, name: str) -> str:
        """A name as the loader looks it up."""
        return name.lower().strip() if self.lowers_names else name.strip() if self.strips_names else name

    def files(self) -> Iterator[tuple[str, Location | None]]:
        if self.stem_list is None:
            names = (name for name in files_in(self.folder) if name.lower().endswith(".xml"))
            yield from ((os.path.join(self.folder, name), None) for name in names)
            return
        listing = display_path(self.stem_list)
        for number, stem in listed_lines(self.stem_list, self.loose_list):
            yield os.path.join(self.folder, f"{stem}.xml"), Location(listing, number)

    def scan(self, work: BatchRunner) -> Census:
        reader = Reader(_read_files, replace(self, folder="", stem_list=None), 128, "processes")
        try:
            census = work.gather(self.folder, reader, self.files(), sum(1 for _ in self.files()))
        except Refusal as refusal:
            return Census(problems=[refusal.problem])
        if not census.listed and not census.problems:
            census.note_problem(f"{display_path(self.stem_list or self.folder)} is empty")
        return census

    def relabelling(self, census: Census, change: Relabelling) -> list[Rewrite]:
        names = {old: None if new is None else str(new) for old, new in change.ids.items() if old != new}
        return [RenameObjects((self,), names)]

    def with_pictures(self) -> Iterator[tuple[str, str | None]]:
        return ((path, None) for path, _ in self.files())


def _read_files(source: VocFiles, batch: Sequence[Item]) -> Census:
    census = Census(listed=len(batch))
    for path, named_by in batch:
        _read(source, census, path, named_by)
    return census


def _read(source: VocFiles, census: Census, path: str, named_by: Location | None) -> None:
    try:
        with open_regular(path) as file:
            tags = _parse(file.read()).tags
    except OSError as error:
        census.note_problem(missing_file(path, error, named_by))
    except expat.ExpatError as error:
        census.note_problem(
            f"{Location(display_path(path), error.lineno)}: not valid XML: {expat.ErrorString(error.code)}"
        )
    except (ValueError, LookupError) as error:
        advice = "; training cannot read it either, so save it as UTF-8" if "multi-byte" in str(error) else ""
        census.note_problem(f"cannot read {display_path(path)}: {error}{advice}")
    else:
        census.read += 1
        tags = [tag for tag in tags if not (source.skips_difficult and tag.is_difficult)]
        if source.lowers_names or source.strips_names:
            tags = [tag._replace(name=source.as_loaded(tag.name)) for tag in tags]
        first_lines = {tag.name: tag.line for tag in reversed(tags)}
        for name, count in Counter(tag.name for tag in tags).items():
            record(census.ids, name, count, Place(path, first_lines[name]))


@dataclass(frozen=True)
class RenameObjects(Rewrite):
    """The rewrite that changes class names in VOC files. None drops an object."""

    mapping: Mapping[Id, str | None]

    def predict(self, census: Census) -> Census:
        return replace(census, ids=regrouped(census.ids.items(), self.mapping))

    def paths(self) -> Iterator[str]:
        return (path for source in self.sources if isinstance(source, VocFiles) for path, _ in source.files())

    def convert(self, old: BinaryIO, new: BinaryIO) -> bool:
        content = old.read()
        parsed = _parse(content)
        encoding = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}.get(content[:2], parsed.encoding)
        copied = 0
        for tag in parsed.tags:
            name = self.mapping.get(tag.name, tag.name)
            if name is None:
                before = content[copied : tag.element[0]].decode(encoding)
                new.write(before.rstrip(" \t\r\n").encode(encoding))
                copied = content.index(closing := ">".encode(encoding), tag.element[1]) + len(closing)
            elif tag.name in self.mapping:
                text = name.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
                new.write(content[copied : tag.start] + text.encode(encoding, "xmlcharrefreplace"))
                copied = tag.end
        new.write(content[copied:])
        return copied > 0
