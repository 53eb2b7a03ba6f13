"""Folders of samples. A file's name is text with a marker for its stem, so any string code carries it along."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import PurePath
from typing import TYPE_CHECKING, Literal

from ....core.census import Id
from ....core.interpreter.modelling import (
    STANDARD_MODELS,
    Call,
    Frame,
    Many,
    Model,
    Native,
    Part,
    Proxy,
    allowing,
    many,
    path_argument,
)
from ....core.python.source import NodeSpan
from ....core.readers.folders import ClassFolders
from ....core.readers.listing import entries_in, listed_lines
from ....core.readers.mask_decoders import (
    describe_as_opencv,
    describe_as_opencv_grey,
    describe_as_torchvision,
    describe_as_torchvision_grey,
)
from ....core.readers.masks import PICTURE_SUFFIXES, Mask, MaskFiles
from ....core.readers.voc import VocFiles
from ....core.values import Cause, Const, Reason, Seq, Symbol, Unknown, UnknownValueError, Value, plain
from ....core.workspace.location import Location, Refusal, display_path
from ....core.workspace.source import Span
from ..labels.routes import Op, Route
from ..labels.symbol import Label
from .frames import first_lines
from .tables import is_sample_list, open_list

if TYPE_CHECKING:
    from PIL.Image import Image

Decoder = Literal["pillow", "opencv", "torchvision"]
_MARKER = re.compile("\ue000(\\d+)\ue001")
_SAMPLE_SUFFIXES = (*PICTURE_SUFFIXES, ".xml", ".npy", ".npz", ".wav", ".dcm")
_SPLIT_LIST = re.compile(r"(train|val|test)\w*\.txt$", re.IGNORECASE)
_MASK_WORD = re.compile(r"(?<![a-z])(masks?|labels?|gt|seg(mentation)?)(?![a-z])", re.IGNORECASE)


def _is_named_as_mask(name: str) -> bool:
    return bool(_MASK_WORD.search(name))


@dataclass(frozen=True)
class Stems:
    """The names in a folder between a `head` and a `tail` that all share, or the lines of a file."""

    place: str
    head: str = ""
    tail: str = ""
    is_list: bool = False
    named_as_masks: bool | None = None
    """Set where pictures and their masks share a folder and a suffix."""

    def __iter__(self) -> Iterator[str]:
        if self.is_list:
            return (line for _, line in listed_lines(self.place, loose=True))
        names = (name for name, _ in entries_in(self.place) if name.startswith(self.head) and name.endswith(self.tail))
        names = (name for name in names if self.named_as_masks in (None, _is_named_as_mask(name)))
        return (name[len(self.head) : len(name) - len(self.tail)] for name in names if not name.startswith("."))


@dataclass(frozen=True)
class Pattern:
    """How a script makes each label file's path from a stem."""

    stems: Stems
    before: str
    after: str

    def paths(self) -> Iterator[tuple[str, Location | None]]:
        return ((self.before + stem + self.after, None) for stem in self.stems)

    @property
    def folder(self) -> str:
        return os.path.dirname(self.before)


@dataclass(frozen=True)
class NamedMasks(MaskFiles):
    """Masks whose paths follow a Pattern."""

    pattern: Pattern = field(kw_only=True)
    decoder: Decoder = "pillow"

    def files(self) -> Iterator[tuple[str, Location | None]]:
        return self.pattern.paths()

    def describer(self) -> Callable[[Image], Mask]:
        if self.decoder == "torchvision":
            return describe_as_torchvision_grey if self.as_grey else describe_as_torchvision
        if self.decoder == "opencv":
            return describe_as_opencv_grey if self.as_grey else describe_as_opencv
        return super().describer()

    def with_other_suffixes(self) -> MaskFiles | None:
        return None


@dataclass(frozen=True)
class NamedXml(VocFiles):
    """VOC files whose paths follow a Pattern."""

    pattern: Pattern = field(kw_only=True)

    def files(self) -> Iterator[tuple[str, Location | None]]:
        return self.pattern.paths()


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


def _common_start(texts: Iterable[str]) -> str:
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*texts, strict=False))
    return "".join(column[0] for column in columns)


def _shared_ends(names: Sequence[str], suffix: str) -> tuple[str, str]:
    """Words that all names begin or end with, such as `img_` and `_mask.png`. Scripts replace them."""
    head = re.sub(r"[^\W_]*$", "", _common_start(names))
    tail = re.sub(r"^[^\W_]*", "", _common_start(name[::-1] for name in names)[::-1])
    if len(names) == 1:
        return "", "".join(re.findall(r"(?:_[A-Za-z]+)?\.\w+$", names[0]))
    head = head if all(len(head + tail) < len(name) for name in names) else ""
    return head, tail if tail.endswith(suffix) else suffix


def _kinds_of_sample(folder: str, samples: Sequence[str]) -> Iterator[Stems]:
    """One for each suffix. Masks among their pictures, as `a_mask.png` beside `a.png`, are a kind of their own."""
    for suffix in dict.fromkeys(os.path.splitext(name)[1] for name in samples):
        names = [name for name in samples if name.endswith(suffix) and name[0] != "."] or [suffix]
        groups = {is_mask: [name for name in names if _is_named_as_mask(name) == is_mask] for is_mask in (False, True)}
        if 4 * min(map(len, groups.values())) < len(names):
            yield Stems(folder, *_shared_ends(names, suffix))
            continue
        for is_mask, group in groups.items():
            yield Stems(folder, *_shared_ends(group, suffix), named_as_masks=is_mask)


class FileModels:
    """Models of listing folders and of opening their files."""

    def __init__(self) -> None:
        self._stems: list[Stems] = []
        self.models: dict[str, Model] = {
            **dict.fromkeys(("builtins.open", "io.open", "pathlib.Path.open"), self._open),
            "pathlib.Path.read_text": lambda call: (
                self._text(call, path_argument(call)) or STANDARD_MODELS["pathlib.Path.read_text"](call)
            ),
            "os.listdir": lambda call: self._listing(call, path_argument(call), "*", str),
            "pathlib.Path.iterdir": lambda call: self._glob_in(call, "*"),
            "pathlib.Path.glob": lambda call: self._glob_in(call, call.plain(1, "pattern")),
            **dict.fromkeys(("glob.glob", "glob.iglob"), allowing("recursive", self._search)),
            **{f"os.path.{name}": self._test(getattr(os.path, name)) for name in ("exists", "isfile", "isdir")},
            **{f"pathlib.Path.is_{kind}": self._test(getattr(os.path, f"is{kind}")) for kind in ("file", "dir")},
            "pathlib.Path.exists": self._test(os.path.exists),
            "PIL.Image.open": allowing("mode formats", lambda call: self._mask(call, "pillow"), 1),
            **dict.fromkeys(("torchvision.*.read_image", "torchvision.*.decode_image"), self._read_image),
            "cv2.imread": self._imread,
            **dict.fromkeys(
                ("xml.*.ElementTree.parse", "xml.*.cElementTree.parse", "lxml.etree.parse"), self._parse_xml
            ),
        }

    def _marked(self, stems: Stems) -> str:
        if stems not in self._stems:
            self._stems.append(stems)
        return f"{stems.head}\ue000{self._stems.index(stems)}\ue001{stems.tail}"

    def _pattern(self, call: Call) -> Pattern:
        """Only if its first file exists, since string code may have worked on what the marker hides."""
        before, *marks = _MARKER.split(os.path.normpath(path_argument(call, 0, "fp")))
        if len(marks) != 2:
            raise UnknownValueError(Unknown("it is not known which files are opened here", call.span))
        pattern = Pattern(self._stems[int(marks[0])], before, marks[1])
        with suppress(Refusal):
            first = next(pattern.paths(), ("", None))[0]
            if os.path.isfile(first):
                return pattern
        raise UnknownValueError(
            Unknown(f"the files that are opened here were not found in {display_path(pattern.folder)}", call.span)
        )

    def _test(self, check: Callable[[str], bool]) -> Model:
        def model(call: Call) -> Value:
            path = path_argument(call)
            if _MARKER.search(path):
                return Const(check(next(self._pattern(call).paths())[0]), call.span)
            return (
                Const(check(path), call.span)
                if os.path.exists(path)
                else Unknown(f"{display_path(path)} may exist where training runs", call.span)
            )

        return model

    def _listing(self, call: Call, folder: str, wanted: str, wrap: Callable[[str], object]) -> Value:
        """Samples become one part for each kind. Anything else, such as class folders, is spelt out."""
        try:
            entries = [entry for entry in entries_in(folder) if fnmatch.fnmatchcase(entry[0], wanted)]
        except Refusal as refusal:
            return Unknown(str(refusal), call.span)
        samples = [name for name, is_folder in entries if not is_folder and name.lower().endswith(_SAMPLE_SUFFIXES)]
        if 2 * len(samples) <= len(entries):
            return Seq([Const(wrap(name), call.span) for name, _ in entries], "list", call.span, ordered=False)
        kinds = _kinds_of_sample(os.path.normpath(folder), samples)
        return many([Part(Const(wrap(self._marked(kind)), call.span), kind.place) for kind in kinds], call.span)

    def _glob(self, call: Call, pattern: object, wrap: Callable[[str], object]) -> Value:
        folder, wanted = os.path.split(str(pattern))
        if re.search(r"[*?[]", folder):
            return Unknown("a search through several folders is not followed", call.span)
        return self._listing(call, call.machine.path(folder), wanted, lambda name: wrap(os.path.join(folder, name)))

    def _search(self, call: Call) -> Value:
        return self._glob(call, call.plain(0, "pathname"), str)

    def _glob_in(self, call: Call, pattern: object) -> Value:
        return self._glob(call, os.path.join(str(call.plain(0)), str(pattern)), PurePath)

    def _text(self, call: Call, path: str) -> Value | None:
        if is_sample_list(path):
            return open_list(path, call)
        lines = first_lines(path)
        is_stem_list = _SPLIT_LIST.search(path) and lines and all(len(line.split()) == 1 for line in lines)
        return (
            StemList(Const(self._marked(Stems(os.path.normpath(path), is_list=True))), call.span)
            if is_stem_list
            else None
        )

    def _open(self, call: Call) -> Value:
        path = path_argument(call, 0, "file")
        call.allow("mode buffering encoding errors newline", 1)
        if _MARKER.search(path):
            return Const(path, call.span)  # it is handed to a parser, which takes a path as well
        is_text = not re.search("[wax+b]", str(call.plain(1, "mode", "r")))
        return (
            self._text(call, path) if is_text and not path.lower().endswith((".json", ".yaml", ".yml")) else None
        ) or STANDARD_MODELS["builtins.open"](call)

    def _mask(self, call: Call, decoder: Decoder, as_grey: bool = False) -> Value:
        pattern = self._pattern(call)
        source = NamedMasks(
            pattern.folder, pattern.after, pattern.stems.place, "", as_grey=as_grey, pattern=pattern, decoder=decoder
        )
        route = Route(source, is_picture=decoder == "pillow", is_mask=True, in_bytes=as_grey or None)
        return Label(replace(route, opened_at=call.span), call.span)

    def _read_image(self, call: Call) -> Value:
        mode = call.optional(1, "mode")
        name = str(mode.name if isinstance(mode, Symbol) else plain(mode) if mode else "UNCHANGED")
        return (
            self._mask(call, "torchvision", as_grey=name.endswith("GRAY"))
            if name.endswith(("GRAY", "UNCHANGED"))
            else Symbol("torch.Tensor()", call.span)
        )

    def _imread(self, call: Call) -> Value:
        flag = call.optional(1, "flags")
        mode = flag.name if isinstance(flag, Symbol) else getattr(flag, "value", None)
        if mode not in (0, -1, "cv2.IMREAD_GRAYSCALE", "cv2.IMREAD_UNCHANGED"):
            return Unknown("OpenCV may expand it to colour", call.span)
        return self._mask(call, "opencv", as_grey=mode in (0, "cv2.IMREAD_GRAYSCALE"))

    def _parse_xml(self, call: Call) -> Value:
        pattern = self._pattern(call)
        return Xml(NamedXml(pattern.folder, None, pattern=pattern), (), call.span)


class StemList(Proxy):
    """An open file with one sample's name on each line."""

    __slots__ = ("line",)

    def __init__(self, line: Value, origin: Span) -> None:
        super().__init__(Reason("it is a list of samples", Cause.SAMPLES), origin)
        self.line = line

    def parts(self, frame: Frame) -> list[Part]:
        return [Part(self.line)]

    def item(self, frame: Frame, index: Value, span: NodeSpan) -> Value | None:
        return Many([Part(self.line)]).item(frame, index, span)

    def attribute(self, frame: Frame, name: str, span: NodeSpan) -> Value | None:
        is_kept = name in ("read", "readlines", "splitlines", "split", "strip", "rstrip", "close", "sort", "copy")
        return Native(lambda call: self) if is_kept else None


def _value_by_folder(parts: Sequence[Part]) -> dict[str, object] | None:
    """The one constant that the script gives to all files of each folder, if that is what the parts are."""
    values: dict[str, object] = {}
    for item, folder in parts:
        if not isinstance(folder, str) or not isinstance(item, Const) or _MARKER.search(str(item.value)):
            return None
        if values.setdefault(folder, item.value) != item.value:
            return None
    return values


def join_class_folders(parts: Sequence[Part]) -> Value | None:
    """A label, where the script gives one number to all files of each of some sibling folders."""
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
