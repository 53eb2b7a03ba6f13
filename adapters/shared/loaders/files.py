"""Listing folders of samples, and opening their files."""

from __future__ import annotations

import fnmatch
import glob
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import PurePath
from typing import TYPE_CHECKING, Literal

from ....core.interpreter.modelling import (
    STANDARD_MODELS,
    Call,
    Frame,
    Instance,
    Many,
    Model,
    Native,
    Part,
    Proxy,
    allowing,
    many,
    members_of,
    parts_of,
    path_argument,
)
from ....core.python.source import NodeSpan
from ....core.readers.listing import entries_in
from ....core.readers.mask_decoders import (
    describe_as_colours,
    describe_as_opencv,
    describe_as_opencv_grey,
    describe_as_torchvision,
    describe_as_torchvision_grey,
)
from ....core.readers.masks import PICTURE_SUFFIXES, Mask, MaskFiles
from ....core.values import Cause, Const, Entry, Map, Reason, Seq, Symbol, Unknown, UnknownValueError, Value, plain
from ....core.workspace.location import Location, Refusal, display_path, shared_folder
from ....core.workspace.source import Span
from ..labels.routes import Route
from ..labels.symbol import Label
from ..labels.text import on_text
from ..labels.unfollowed import Picture
from .frames import first_lines
from .patterns import MARKER, Pattern, SampleFile, Stems, kinds_of_sample
from .stored import load_array
from .tables import is_sample_list, open_list
from .voc import NamedXml, Xml

if TYPE_CHECKING:
    from PIL.Image import Image

Decoder = Literal["pillow", "opencv", "torchvision", "colours"]
_MAX_FOLDERS, _FEW_FILES = 2_000, 8
_SAMPLE_SUFFIXES = (*PICTURE_SUFFIXES, ".xml", ".npy", ".npz", ".wav", ".dcm")
_ANNOTATION_SUFFIXES = (".json", ".txt")
_SPLIT_LIST = re.compile(r"(train|val|test|split|fold|ids)\w*\.(txt|lst|list)$", re.IGNORECASE)


@dataclass(frozen=True)
class NamedMasks(MaskFiles):
    """Masks whose paths follow a Pattern."""

    pattern: Pattern = field(kw_only=True)
    decoder: Decoder = "pillow"

    def files(self) -> Iterator[tuple[str, Location | None]]:
        return self.pattern.paths()

    def describer(self) -> Callable[[Image], Mask]:
        if self.decoder == "colours":
            return describe_as_colours
        if self.decoder == "torchvision":
            return describe_as_torchvision_grey if self.as_grey else describe_as_torchvision
        if self.decoder == "opencv":
            return describe_as_opencv_grey if self.as_grey else describe_as_opencv
        return super().describer()

    def in_colours(self) -> NamedMasks:
        return replace(self, decoder="colours")

    def with_other_suffixes(self) -> MaskFiles | None:
        return None


def _has_a_file_for_each_sample(entries: list[tuple[str, bool]]) -> bool:
    """Whether a folder's JSON or text files are annotations, and not a few files of settings."""
    annotations = sum(name.lower().endswith(_ANNOTATION_SUFFIXES) for name, _ in entries)
    samples = sum(name.lower().endswith(_SAMPLE_SUFFIXES) for name, _ in entries)
    return annotations >= (max(samples // 2, 2) if samples else _FEW_FILES)


def _is_of_a_sample(call: Call) -> bool:
    given = call.optional(0)
    return isinstance(given, Label) or bool(MARKER.search(str(getattr(given, "value", ""))))


def _join(call: Call) -> Value:
    """A path that ends in a table's cell is that cell with a step."""
    *folders, last = call.args or [Const("")]
    if not isinstance(last, Label):
        return STANDARD_MODELS["os.path.join"](call)
    call.allow_any()
    start: str = os.path.join("", *(str(plain(folder)) for folder in folders))
    return Label(on_text(last.route, partial(os.path.join, start), call.span), call.span)


def _listed_in_column(call: Call, cell: Label) -> Pattern:
    paths: list[str] = []
    with suppress(UnknownValueError):
        paths = [os.path.abspath(call.machine.path(str(path))) for path in cell.distinct(call)]
    if not paths:
        raise UnknownValueError(Unknown("it is not known which files are opened here", call.span))
    folder = os.path.join(shared_folder([os.path.dirname(path) for path in paths]), "")
    return Pattern(Stems(cell.route.source.where, names=tuple(path[len(folder) :] for path in paths)), folder, "")


def _folders_matching(call: Call, pattern: str) -> list[str]:
    """The folders that the first part of a search stands for, written as the script would get them."""
    if not glob.has_magic(pattern):
        return [pattern]
    folders = [""]
    for part in PurePath(pattern).parts:
        folders = [found for folder in folders for found in _below(call, folder, part)]
    if not folders or len(folders) > _MAX_FOLDERS:
        raise UnknownValueError(Unknown(f"the folders of {pattern} were not found, or are too many", call.span))
    return folders


def _below(call: Call, folder: str, part: str) -> list[str]:
    if not glob.has_magic(part):
        return [os.path.join(folder, part)]
    found = [folder]
    for current in islice(found, _MAX_FOLDERS + 1 if part == "**" else 1):  # grows as folders are found
        with suppress(Refusal):
            names = (name for name, is_folder in entries_in(call.machine.path(current)) if is_folder and name[0] != ".")
            found += [os.path.join(current, name) for name in names if fnmatch.fnmatchcase(name, part)]
    return found[part != "**" :] if os.path.isdir(call.machine.path(folder)) else []


def _joined(call: Call, listings: list[Value], skips_others: bool) -> Value:
    """The results of a search in several folders. With samples among them, `skips_others` leaves out the rest."""
    if gap := next((listing for listing in listings if isinstance(listing, Unknown)), None):
        return gap
    samples = [part for listing in listings for part in parts_of(call.frame, listing) or ()]
    others = [item for listing in listings if isinstance(listing, Seq) for item in listing.items]
    if not samples:
        return Seq(others, "list", call.span, ordered=False)
    return many([*samples, *(Part(item) for item in others if not skips_others)], call.span)


def _folder_entry(call: Call, folder: str, name: Value) -> Value:
    """What `os.scandir` gives for one name."""
    path = Const(os.path.join(folder, plain(name)), call.span)
    tests = {
        f"is_{kind}": Entry(Native(lambda later, kind=kind: later.invoke(Symbol(f"os.path.is{kind}"), path)))
        for kind in ("dir", "file")
    }
    return Instance(None, Map({"name": Entry(name), "path": Entry(path), **tests}), call.span)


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
            "os.scandir": self._scan,
            "os.walk": self._walk,
            "os.path.join": _join,
            "numpy.load": lambda call: load_array(call, self._pattern(call) if _is_of_a_sample(call) else None),
            "pathlib.Path.rglob": lambda call: self._glob_in(call, "**/" + str(call.plain(1, "pattern"))),
            "pathlib.Path.iterdir": lambda call: self._glob_in(call, "*"),
            "pathlib.Path.glob": lambda call: self._glob_in(call, call.plain(1, "pattern")),
            **dict.fromkeys(("glob.glob", "glob.iglob"), self._search),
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
        if isinstance(given := call.optional(0, "fp"), SampleFile):
            pattern = given.pattern
        elif isinstance(given, Label):
            pattern = _listed_in_column(call, given)
        else:
            pattern = self._pattern_in(os.path.normpath(path_argument(call, 0, "fp")), call)
        with suppress(Refusal):
            first = next(pattern.paths(), ("", None))[0]
            if os.path.isfile(first):
                return pattern
        raise UnknownValueError(
            Unknown(f"the files that are opened here were not found in {display_path(pattern.folder)}", call.span)
        )

    def _pattern_in(self, path: str, call: Call) -> Pattern:
        before, *marks = MARKER.split(path)
        if len(marks) != 2:
            raise UnknownValueError(Unknown("it is not known which files are opened here", call.span))
        return Pattern(self._stems[int(marks[0])], before, marks[1])

    def _test(self, check: Callable[[str], bool]) -> Model:
        def model(call: Call) -> Value:
            path = "" if _is_of_a_sample(call) else path_argument(call)
            if _is_of_a_sample(call):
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
            every = entries_in(folder)
        except Refusal as refusal:
            return Unknown(str(refusal), call.span)
        entries = [entry for entry in every if fnmatch.fnmatchcase(entry[0], wanted)]
        if wanted == "*" and all(name.startswith(".") for name, _ in entries):  # as in a clone without its data
            return Unknown(f"{display_path(folder)} is empty", call.span)
        suffixes = _SAMPLE_SUFFIXES + _ANNOTATION_SUFFIXES * _has_a_file_for_each_sample(every)
        samples = [name for name, is_folder in entries if not is_folder and name.lower().endswith(suffixes)]
        if 2 * len(samples) <= len(entries):
            return Seq([Const(wrap(name), call.span) for name, _ in entries], "list", call.span, ordered=False)
        kinds = kinds_of_sample(os.path.normpath(folder), samples)
        return many([Part(Const(wrap(self._marked(kind)), call.span), kind.place) for kind in kinds], call.span)

    def _by_stem(self, call: Call, path: str, wrap: Callable[[str], object]) -> Value:
        """A search for the one file that has a sample's stem. Its name is taken to end alike for all samples."""
        pattern = self._pattern_in(call.machine.path(path), call)
        start = pattern.before + next(iter(pattern.stems), "")
        found = glob.glob(glob.escape(start) + pattern.after)
        if len(found) != 1 or glob.has_magic(pattern.before):
            return Unknown("it is not known which files this search finds", call.span)
        return Seq([Const(wrap(path.removesuffix(pattern.after) + found[0][len(start) :]), call.span)])

    def _glob(self, call: Call, pattern: str, wrap: Callable[[str], object]) -> Value:
        if MARKER.search(pattern):
            return self._by_stem(call, pattern, wrap)
        holder, wanted = os.path.split(pattern)
        listings = [
            self._listing(call, call.machine.path(folder), wanted, lambda name, at=folder: wrap(os.path.join(at, name)))
            for folder in _folders_matching(call, holder)
        ]
        return listings[0] if len(listings) == 1 else _joined(call, listings, "**" in holder)

    def _scan(self, call: Call) -> Value:
        written = str(call.plain(0, "path", "."))
        names = self._listing(call, call.machine.path(written), "*", str)
        if parts := parts_of(call.frame, names):
            return many([Part(_folder_entry(call, written, item), tag) for item, tag in parts], call.span)
        entries = [_folder_entry(call, written, name) for name in members_of(call.frame, names, any_order=True)]
        return Seq(entries, "list", call.span, ordered=False)

    def _walk(self, call: Call) -> Value:
        steps: list[Part] = []
        for folder in _folders_matching(call, os.path.join(glob.escape(str(call.plain(0, "top"))), "**")):
            entries = entries_in(call.machine.path(folder))
            below = Seq([Const(name) for name, is_folder in entries if is_folder], "list", call.span, ordered=False)
            files = self._listing(call, call.machine.path(folder), "*", str)
            if below.items and not parts_of(call.frame, files):
                files = Seq([Const(name) for name, is_folder in entries if not is_folder], "list", call.span, False)
            steps.append(Part(Seq([Const(folder, call.span), below, files], "tuple")))
        return many(steps, call.span)

    def _search(self, call: Call) -> Value:
        pattern = str(call.plain(0, "pathname"))
        return self._glob(call, pattern if call.plain(None, "recursive") else pattern.replace("**", "*"), str)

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
        if MARKER.search(path):
            return SampleFile(self._pattern_in(os.path.normpath(path), call), call.span)
        is_text = not re.search("[wax+b]", str(call.plain(1, "mode", "r")))
        return (
            self._text(call, path) if is_text and not path.lower().endswith((".json", ".yaml", ".yml")) else None
        ) or STANDARD_MODELS["builtins.open"](call)

    def _mask(self, call: Call, decoder: Decoder, as_grey: bool = False) -> Value:
        try:
            pattern = self._pattern(call)
        except UnknownValueError as gap:
            return Picture(gap.unknown.reason, gap.unknown.origin or call.span)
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
