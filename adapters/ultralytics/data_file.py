"""The dataset's YAML file: its names, and the images and labels of each split."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from typing import TYPE_CHECKING

from ...core.adapter import Request
from ...core.census import LabelSource
from ...core.changes import Assign
from ...core.editor import ConfigEditor
from ...core.python import splices
from ...core.readers.listing import has_no_pictures, listed_lines, visible_below
from ...core.readers.masks import GREYED, Mask, MaskFiles, describe, describe_as_grey
from ...core.readers.yolo import YoloLabels
from ...core.tree import TracedConfig
from ...core.values import Address, Map, Unknown, UnknownValueError, one_or_many
from ...core.workspace.files import real_path
from ...core.workspace.location import Location, Problem, Refusal, display_path
from ...core.workspace.paths import PathMap
from ...core.workspace.source import Edit
from ...core.yaml import splices as yaml_splices
from ...core.yaml.reader import is_yaml, read_mapping
from . import releases
from .command import YoloCommand, read_command

if TYPE_CHECKING:
    from PIL.Image import Image

IMAGE_SUFFIXES = tuple(f".{name}" for name in "png jpg jpeg avif bmp dng heic heif jp2 mpo tif tiff webp".split())


@dataclass
class DataFile(TracedConfig):
    """A data.yaml, with the command that names it.
    `path` is that of the YAML file or, for classification, of the folder. It is Unknown if nothing names one.
    """

    command: YoloCommand = field(kw_only=True)
    paths: PathMap = field(kw_only=True)
    path: str | Unknown = ""

    def root(self) -> str:
        assert isinstance(self.path, str)
        command, given = self.command, self.setting(("path",)).value
        given = None if given in (None, "", "None") else str(given)
        if command.root:
            return self.paths.resolve(command.root, given or "")
        here = self.paths.resolve(command.folder, given) if given else os.path.dirname(self.path)
        stored = os.path.join(command.datasets_dir or os.path.join(command.folder, "datasets"), given or "")
        if not given or os.path.isabs(given) or here != os.path.join(command.folder, given):
            return here
        is_old = command.version < releases.PATH_STARTS_AT_WORKING_FOLDER
        return stored if is_old or (not os.path.exists(here) and os.path.exists(stored)) else here

    def places(self, key: str) -> tuple[str, ...]:
        value, root = self.setting((key,)).value, self.root()
        paths = [self.paths.resolve(root, str(part)) for part in one_or_many(value) if part and part != "None"]
        if isinstance(value, str) and value.startswith("../") and not os.path.exists(paths[0]):
            paths = [self.paths.resolve(root, value[3:])]
        return tuple(map(real_path, paths))


def _find(request: Request, command: YoloCommand, given: str) -> str:
    path = request.files.path(given, command.folder)
    if os.path.exists(path) or request.files.exists(path) or command.document:
        return os.path.abspath(path)
    package = request.environment.package("ultralytics")
    folders = [
        command.root and os.path.join(command.root, "data"),
        package and os.path.join(package, "cfg", "datasets"),
    ]
    folders += [command.datasets_dir]
    others = (os.path.join(folder, given) for folder in folders if folder)
    return os.path.abspath(next(filter(os.path.exists, others), path))


def read_data_file(request: Request) -> DataFile:
    """The data file that a target is or names."""
    command = read_command(request)
    config = DataFile(Map(), set(), command=command, paths=request.files.context.paths)
    try:
        given = command.option("data")
        config.path = (
            _find(request, command, str(given))
            if given
            else Unknown("no data= is given; add `-- data=FILE` to this command")
        )
    except UnknownValueError as gap:
        config.path = gap.unknown
    if isinstance(command.document, Map):
        config.tree, config.own_paths = command.document, command.own_paths
    elif isinstance(config.path, str):
        if os.path.isdir(config.path) and command.task(request) not in ("classify", None):
            config.path = next(iter(glob.glob(os.path.join(glob.escape(config.path), "*.y*ml"))), config.path)
        if is_yaml(config.path) or not (os.path.isdir(config.path) or command.task(request) == "classify"):
            config.tree = read_mapping(request.files, config.path, drops_zero_bytes=True)
            is_packaged = f"{os.sep}ultralytics{os.sep}cfg{os.sep}" in config.path
            config.own_paths = set() if is_packaged else {config.path}
    return config


@dataclass(frozen=True)
class DataEditor(ConfigEditor[DataFile]):
    """Makes a repair's changes in a data.yaml."""

    def to_assign(self, config: DataFile, change: Assign) -> Iterator[Edit]:
        yield from super().to_assign(config, change)
        if config.get(*change.address) is None:
            yield from yaml_splices.additions(config.tree, change.address, change.value)
            yield from splices.additions(config.tree.origin, change.address[-1], change.value)

    def may_change(self, config: DataFile, address: Address, meant: list[Address]) -> bool:
        return address[0] in ("nc", "names") or super().may_change(config, address, meant)


def _beside(images: str, folder_name: str) -> str:
    parts = os.path.join(images, "").rsplit(f"{os.sep}images{os.sep}", 1)
    return os.path.normpath(f"{os.sep}{folder_name}{os.sep}".join(parts))


@dataclass(frozen=True)
class Images:
    """The images of one split. `places` are folders, searched at any depth, and text files of paths."""

    places: tuple[str, ...]
    folder: str
    path_map: PathMap

    def _listed(self, line: str) -> str:
        """A relative path stays so, since the trainer looks for `/images/` in it as it is written."""
        mapped = self.path_map.resolve(self.folder, line)
        return line if mapped == os.path.join(self.folder, line) else mapped

    def _groups(self) -> Iterator[tuple[str, list[str]]]:
        """Each folder, ending in its slash, with the names of its images."""
        for place in self.places:
            if os.path.isfile(place):
                lines = (line.lstrip("\ufeff") for _, line in listed_lines(place, loose=True))
                paths = (
                    os.path.dirname(place) + line[1:] if line.startswith("./") else self._listed(line) for line in lines
                )
                parts = (path.replace("/", os.sep).rpartition(os.sep) for path in paths)
                groups = (
                    (folder, [part[2] for part in group])
                    for folder, group in groupby(parts, lambda part: part[0] + part[1])
                )
            else:
                groups = ((os.path.join(folder, ""), names) for folder, names in visible_below(place))
            yield from (
                (folder, [name for name in names if name.lower().endswith(IMAGE_SUFFIXES)]) for folder, names in groups
            )

    def beside(self, folder_name: str, suffix: str) -> tuple[int, Iterator[str]]:
        """The number of images, and a path for each. Only the last `/images/` is replaced, with both its slashes."""
        old, new = f"{os.sep}images{os.sep}", f"{os.sep}{folder_name}{os.sep}"
        groups = [
            (os.path.join(self.folder, new.join(folder.rsplit(old, 1))), names) for folder, names in self._groups()
        ]
        if not (total := sum(len(names) for _, names in groups)):
            raise Refusal(f"no image was found in {', '.join(map(display_path, self.places))}; check the path")
        return total, (f"{folder}{name.rpartition('.')[0]}{suffix}" for folder, names in groups for name in names)

    def pictures(self) -> Iterator[str]:
        """The images themselves, in the order of `beside`."""
        return (os.path.join(self.folder, folder, name) for folder, names in self._groups() for name in names)

    def all_beside(self, folder_name: str, suffixes: tuple[str, ...]) -> list[list[str]]:
        """For each place, the files where its labels would lie, whether or not they have an image."""
        return [
            [
                os.path.join(folder, name)
                for folder, names in visible_below(_beside(place, folder_name))
                for name in names
                if name.endswith(suffixes)
            ]
            for place in self.places
        ]

    def label_folder(self, folder_name: str) -> str:
        """Without listing anything, so it is the place itself for a text file."""
        return _beside(self.places[0], folder_name)

    def label_folders(self, folder_name: str) -> tuple[str, ...]:
        """The folder of labels for each place, and for each folder of images that a text file names."""
        folders = [place for place in self.places if not os.path.isfile(place)]
        with suppress(Refusal):
            lists = replace(self, places=tuple(filter(os.path.isfile, self.places)))
            folders += [os.path.join(self.folder, folder) for folder, _ in lists._groups()]
        return tuple(dict.fromkeys(_beside(folder, folder_name) for folder in folders)) or self.places


@dataclass(frozen=True)
class TextLabels(YoloLabels):
    """The label files that belong to a split's images."""

    images: Images
    is_required: bool

    @property
    def where(self) -> str:
        first, labels = self.images.places[0], self.images.label_folder("labels")
        return labels if os.path.isdir(first) or os.path.isdir(labels) else first

    @property
    def picture_folders(self) -> tuple[str, ...]:
        return self.images.places

    def text_files(self) -> list[list[str]]:
        return self.images.all_beside("labels", (".txt",))

    @property
    def places(self) -> tuple[str, ...]:
        return self.images.label_folders("labels")

    def parts(self) -> list[LabelSource]:
        return [replace(self, images=replace(self.images, places=(place,))) for place in self.images.places]

    def files(self) -> tuple[int, Iterator[str]]:
        return self.images.beside("labels", ".txt")

    def with_pictures(self) -> Iterable[tuple[str, str | None]]:
        if self._without_pictures():
            return super().with_pictures()
        return zip(self.files()[1], self.images.pictures(), strict=True)

    def without_labels(self, first: str) -> Problem | None:
        problem = super().without_labels(first)
        if problem and self.is_required:
            return Problem(f'{problem.text}, so training stops with "No labels found"', first)
        return None


def _describe(image: Image) -> Mask:
    """Palette files give their indices, unless the palette is grey. Colour files give their brightness."""
    palette = image.getpalette() or []
    if len(image.getbands()) == 1 and (image.mode != "P" or not palette[::3] == palette[1::3] == palette[2::3]):
        return describe(image)
    mask = describe_as_grey(image)
    return mask._replace(traits=tuple(GREYED + "grey" if trait == GREYED + "P" else trait for trait in mask.traits))


@dataclass(frozen=True)
class SemanticMasks(MaskFiles):
    """The masks that belong to a split's images.
    `mask_suffix` is tried first, and then the other picture suffixes. An image without a mask is dropped.
    """

    pictures: Images = field(kw_only=True)
    folder_name: str = field(kw_only=True)

    @property
    def places(self) -> tuple[str, ...]:
        return self.pictures.label_folders(self.folder_name)

    @property
    def picture_folders(self) -> tuple[str, ...]:
        return self.pictures.places

    def without_pictures(self) -> list[str]:
        with suppress(Refusal):
            if all(map(has_no_pictures, self.picture_folders)):
                groups = self.pictures.all_beside(self.folder_name, IMAGE_SUFFIXES)
                return list(chain(*groups)) if all(groups) else []
        return []

    def files(self) -> Iterator[tuple[str, Location | None]]:
        if unpaired := self.without_pictures():
            return ((path, None) for path in unpaired)
        stems = list(self.pictures.beside(self.folder_name, "")[1])
        found = (next(filter(os.path.isfile, (stem + suffix for suffix in IMAGE_SUFFIXES)), None) for stem in stems)
        masks = [(path, None) for path in found if path]
        return iter(masks or [(stems[0] + self.mask_suffix, None)])

    def describer(self) -> Callable[[Image], Mask]:
        return _describe

    def with_other_suffixes(self) -> MaskFiles | None:
        return None
