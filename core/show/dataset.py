"""A dataset without a training set-up: its splits and its class names, found from the files alone."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from ..census import Census, Colour, Id, LabelSource
from ..readers.coco import CocoFile
from ..readers.dota import DotaFiles, is_dota_file
from ..readers.folders import ClassFolders
from ..readers.labelme import LabelmeFiles, own_lists
from ..readers.listing import listing_of
from ..readers.masks import PICTURE_SUFFIXES, MaskFiles
from ..readers.name_lists import NUMBERED_LINE, USUAL_LISTS, label_colours, read_entries, read_names
from ..readers.sniffing import detect_source
from ..readers.voc import VocFiles
from ..readers.yolo import YoloLabels
from ..scan.scanner import Scanner
from ..space import Role
from ..workspace.location import Refusal, display_path
from . import cityscapes

Kind = Literal["coco", "panoptic", "yolo", "masks", "voc", "dota", "labelme", "folders", "table", "names"]

RoleAndSource = tuple[Role | None, LabelSource]

_KINDS: dict[type[LabelSource], Kind] = {
    CocoFile: "coco",
    YoloLabels: "yolo",
    MaskFiles: "masks",
    VocFiles: "voc",
    DotaFiles: "dota",
    LabelmeFiles: "labelme",
    ClassFolders: "folders",
}
_ROLE = re.compile(r"(?<![a-z])(?:(train)(?:ing|val)?|(val)(?:id|idation)?|(test)(?:ing)?)(?![a-z])", re.IGNORECASE)
_LABEL_FOLDER = re.compile(
    r"labels?|masks?|annotations?|ann_dir|segmentationclass|gtfine|annfiles|labeltxt", re.IGNORECASE
)
_LIST_SUFFIXES = ("", ".txt", ".names", ".labels", ".list")
_DEEPEST = 3
_MOST_DOCUMENTS = 8  # a folder with more JSON files has one for each image


class DatasetPart(NamedTuple):
    """One split of a dataset. `role` is None if no name shows it."""

    role: Role | None
    source: LabelSource
    census: Census


@dataclass(frozen=True)
class BareDataset:
    """A dataset that was found from its files alone."""

    kind: Kind
    parts: tuple[DatasetPart, ...] = ()
    names: dict[int, str] = field(default_factory=dict[int, str])
    """From a class list, by the number that it writes or else by place."""
    names_file: str = ""
    is_numbered_apart: bool = False
    """Each mask has a class list of its own, and they disagree."""

    @cached_property
    def colours(self) -> dict[Colour, str]:
        """The name of each colour, if the class list is a label map."""
        return label_colours(self.names_file) if self.names_file and self.kind == "masks" else {}

    @cached_property
    def used(self) -> set[Id]:
        return {raw for part in self.parts for raw in part.census.ids}


def role_in(name: str) -> Role | None:
    """The split that a file or folder is named after."""
    match = _ROLE.search(name)
    return list(Role)[match.lastindex - 1] if match and match.lastindex else None


def _numbered(entries: list[tuple[int, str]]) -> dict[int, str]:
    """Lines such as "3 Wave" carry their own number. Where names share a number, their places are used."""
    names = [name for _, name in entries]
    pairs = [match for name in names if (match := NUMBERED_LINE.fullmatch(name))]
    if len({int(pair[1]) for pair in pairs}) == len({pair[3] for pair in pairs}) == len(names):
        return {int(pair[1]): pair[3] for pair in pairs}
    return dict(entries if len(dict(entries)) == len(entries) else enumerate(names))


def class_list(path: str) -> BareDataset:
    """A file of class names, as a dataset without labels. Raises Refusal."""
    entries = read_entries(path)
    names = [name for _, name in entries]
    if any(re.search("[\0\udc80-\udcff]", name) for name in names):
        raise Refusal(f"{display_path(path)} is no class list: it is not UTF-8 text")
    if is_dota_file(path) or all(re.fullmatch(r"\S+(\s+[-+.\deE]+){4,}", name) for name in names):
        raise Refusal(f"{display_path(path)} holds the labels of one image; name its folder instead")
    if all(name.lower().endswith(PICTURE_SUFFIXES) for name in names):
        raise Refusal(f"{display_path(path)} lists pictures, not classes; name the folder of their labels instead")
    return BareDataset("names", (), _numbered(entries), path)


def lists_beside(folder: str) -> Iterator[BareDataset]:
    """The class lists in the folder and the two above it, since `labels/train` lies two below a dataset's root."""
    for _ in range(3):
        for path in (os.path.join(folder, name) for name in USUAL_LISTS):
            with suppress(Refusal):
                yield class_list(path)
        folder = os.path.dirname(folder)


def _coco(path: str, scanner: Scanner) -> CocoFile:
    """A panoptic file's annotations have no category of their own."""
    return CocoFile(path, panoptic=scanner.census(CocoFile(path)).ids.keys() == {None})


def _coco_files(folder: str, names: list[str], scanner: Scanner) -> list[CocoFile]:
    documents = [os.path.join(folder, name) for name in names if name.lower().endswith(".json")]
    files = [_coco(path, scanner) for path in documents] if len(documents) <= _MOST_DOCUMENTS else []
    return [file for file in files if scanner.census(file).ids]


def _layouts(folders: set[str]) -> Iterator[list[str]]:
    """Groups of subfolders that may hold the labels, the likeliest first."""
    splits = [name for name in sorted(folders) if _ROLE.fullmatch(name.rstrip("0123456789"))]
    # Without other signs of a layout, a folder called "train" or "mask" is a class.
    has_splits = len(splits) > 1 or len(folders) == 1
    if has_splits or any(re.search("im(a?ge?)", name, re.IGNORECASE) for name in folders):
        yield sorted(filter(_LABEL_FOLDER.fullmatch, folders))[:1]
    if has_splits:
        yield splits


def _sources_below(folder: str, folders: set[str], scanner: Scanner, depth: int) -> list[RoleAndSource]:
    found: list[RoleAndSource] = []
    for group in _layouts(folders):
        for name in group:
            with suppress(Refusal):  # such as a test split without labels
                found += _sources(os.path.join(folder, name), scanner, depth + 1)
        if found:
            break
    return found


def _split_tables(folder: str, names: list[str], folders: set[str]) -> list[RoleAndSource]:
    """Tables that are named after splits, as train.csv is, unless the labels are in a folder."""
    if any(map(_LABEL_FOLDER.fullmatch, folders)) or any(name.startswith("obj") for name in folders):
        return []
    paths = [
        os.path.join(folder, name)
        for name in names
        if role_in(name) and name.lower().endswith((".csv", ".tsv", ".txt"))
    ]
    found: list[RoleAndSource] = []
    for path in paths:
        with suppress(Refusal):
            if _is_table(path):
                found.append((role_in(os.path.basename(path)), detect_source(path)[0]))
    return found


def _sources(folder: str, scanner: Scanner, depth: int = 0) -> list[RoleAndSource]:
    names, folders = listing_of(folder)
    role = role_in(os.path.basename(folder)) or role_in(os.path.basename(os.path.dirname(folder)) if depth else "")
    if files := _coco_files(folder, names, scanner):
        return [(role_in(os.path.basename(file.path)) or role, file) for file in files]
    if tables := _split_tables(folder, names, folders):
        return tables
    if depth < _DEEPEST and (found := _sources_below(folder, folders, scanner, depth)):
        return found
    source = cityscapes.masks_in(folder) or detect_source(folder)[0]
    if isinstance(source, MaskFiles) and source.mask_suffix.lower() in (".jpg", ".jpeg"):
        raise Refusal(
            f"{display_path(folder)} holds JPEG pictures, and no labels; name the folder or file of the labels"
        )
    return [(role, source)]


def _is_table(path: str) -> bool:
    """Also a text file whose lines are a picture and its label."""
    if path.lower().endswith((".csv", ".tsv")):
        return True
    return all(
        len(words := line.split()) > 1 and words[0].lower().endswith(PICTURE_SUFFIXES) for line in read_names(path)
    )


def may_be_dataset(path: str) -> bool:
    """Whether a file's name rules out that it is a config or a program."""
    return os.path.splitext(path)[1].lower() in (*_LIST_SUFFIXES, ".json", ".csv", ".tsv")


def kind_of(source: LabelSource) -> Kind:
    """The format of some labels."""
    if isinstance(source, CocoFile) and source.panoptic:
        return "panoptic"
    for format_, kind in _KINDS.items():
        if isinstance(source, format_):
            return kind
    return "table"


def _scanned(path: str, sources: list[RoleAndSource], scanner: Scanner) -> BareDataset:
    """The sources that are of the training set's kind."""
    sources = sorted(sources, key=lambda pair: list(Role).index(pair[0] or Role.TRAIN))
    cityscapes.refuse_unconverted(sources[0][1])
    kind = kind_of(sources[0][1])
    parts = [DatasetPart(role, source, scanner.census(source)) for role, source in sources if kind_of(source) == kind]
    _refuse_without_labels(path, kind, [part.census for part in parts])
    return BareDataset(kind, tuple(parts))


def _refuse_without_labels(path: str, kind: Kind, censuses: list[Census]) -> None:
    if not any(census.read for census in censuses):
        problems = [problem.text for census in censuses for problem in census.problems]
        raise Refusal("\n".join(problems) or f"{display_path(path)} holds no labels")
    if kind == "masks" and not any(census.ids or census.colours for census in censuses):
        raise Refusal(f"{display_path(path)} holds photographs, and no labels; name the folder or file of the labels")


def _with_names(dataset: BareDataset, names_file: str | None) -> BareDataset:
    if dataset.kind not in ("yolo", "masks", "table"):
        return dataset  # its files name the classes themselves
    where = dataset.parts[0].source.where
    folder = os.path.dirname(where) if dataset.kind == "table" else where
    groups = [names for part in dataset.parts if isinstance(part.source, MaskFiles) for names in own_lists(part.source)]
    if groups:  # together they name every class, though not by any one mask's values
        names = dict.fromkeys(name for group in groups for name in group)
        is_apart = any(group != tuple(names)[: len(group)] for group in groups)
        return replace(dataset, names=dict(enumerate(names)), is_numbered_apart=is_apart)
    listing = class_list(names_file) if names_file else next(lists_beside(folder), None)
    return replace(listing, kind=dataset.kind, parts=dataset.parts) if listing else dataset


def read_dataset(path: str, scanner: Scanner, names_file: str | None = None) -> BareDataset:
    """The dataset in a folder, a label file or a class list. Raises Refusal."""
    path = os.path.abspath(path)
    role = role_in(os.path.basename(path))
    sources: list[RoleAndSource]
    if os.path.isdir(path):
        sources = _sources(path, scanner)
    elif path.lower().endswith(".json"):
        sources = [(role, _coco(path, scanner))]
        if not scanner.census(sources[0][1]).read:
            with suppress(Refusal):
                return class_list(path)
    elif _is_table(path):
        sources = [(role, detect_source(path)[0])]
    else:
        return class_list(path)
    return _with_names(_scanned(path, sources, scanner), names_file)
