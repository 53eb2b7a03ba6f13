"""Index masks: one picture per image, whose pixel values are class ids."""

from __future__ import annotations

import io
import os
import struct
import sys
import threading
from array import array
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress
from types import MappingProxyType
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, cast

from ..census import MAX_DISTINCT, Census, Colour, Id, Key, LabelSource, Place, Size, record
from ..scan.batches import BatchRunner, Item, Reader
from ..workspace.files import open_regular, real_path
from ..workspace.location import Location, Problem, Refusal, display_path
from .compiled import IS_BUILT
from .listing import files_below, files_in, has_no_pictures, listed_lines, missing_file
from .near_misses import names_in

if TYPE_CHECKING:
    from PIL.Image import Image

    from ..changes import Relabelling, Rewrite
    from .png_counts import Counted

MAX_PIXELS = 1_000_000_000
MAX_COLOURS = 1024
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".ppm", ".pgm")
# Only plain raster formats: Pillow hands some others (EPS) to outside programs.
FORMATS = ("PNG", "TIFF", "JPEG", "BMP", "GIF", "PPM", "WEBP", "JPEG2000")

# Traits. A mask with several channels has CHANNELS followed by its mode.
JPEG, PALETTE, ONE_BIT, MANY_COLOURS, CHANNELS = "jpeg", "palette", "one-bit", "many-colours", "channels "
STORED_MODE = "stored mode"
"""The key in an open PNG's `info` for the layout of its pixels in the file, such as "P;4"."""
_WEIGHTS = "\0weights"
"""The key in a swatch's `info` for how many pixels each of its own stands for. No text chunk can have this name."""
GREYED = "greyed "
"""Followed by the mode that a mask had before the loader turned it into grey levels."""


class Mask(NamedTuple):
    """What one mask holds."""

    values: Mapping[Id, int]
    colours: Mapping[Colour, int]
    traits: tuple[str, ...]
    size: Size
    palette: Mapping[int, Colour] = MappingProxyType({})
    """The colour of each value that a palette picture uses."""


class _OwnSizeLimit:
    """Pillow's limit is global, and far below the size of aerial masks. It is lifted while any thread reads one."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._usual: int | None = None

    def __enter__(self) -> None:
        from PIL import Image

        with self._lock:
            if not self._users:
                self._usual, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
            self._users += 1

    def __exit__(self, *error: object) -> None:
        from PIL import Image

        with self._lock:
            self._users -= 1
            if not self._users:
                Image.MAX_IMAGE_PIXELS = self._usual


_own_size_limit = _OwnSizeLimit()


@contextmanager
def open_mask(file: BinaryIO) -> Generator[Image]:
    """Open and decode a picture. Raises ValueError for anything that is not a whole picture."""
    from PIL import Image

    try:
        with _own_size_limit, (image := Image.open(file, formats=FORMATS)):
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if image.format == "PNG" and image.tile:
                image.info[STORED_MODE] = str(image.tile[0][3])
            image.load()
            yield image
    except Image.DecompressionBombError:
        raise ValueError("it has more than the limit of 1 gigapixel") from None
    except Image.UnidentifiedImageError:
        raise ValueError("it is not a picture in a format that masks come in") from None
    except (SyntaxError, EOFError, KeyError, IndexError, TypeError, struct.error) as error:  # Pillow, on damage
        raise ValueError(f"the picture is damaged ({error})") from None
    except OSError as error:
        if error.errno:
            raise
        raise ValueError(f"the picture is damaged ({error})") from None


def is_byte_swapped(image: Image) -> bool:
    """Whether a 16-bit picture's byte order is not this machine's."""
    return image.mode.startswith("I;16") and image.mode.endswith("B") == (sys.byteorder == "little")


def wide_values(image: Image) -> array[int] | array[float]:
    """The pixels of a 16-bit, 32-bit or float picture."""
    values = array({"I": "i", "F": "f"}.get(image.mode, "H"), image.tobytes())
    if is_byte_swapped(image):
        values.byteswap()
    return values


def _weighed(pixels: Iterable[Key], weights: Sequence[int]) -> dict[Key, int]:
    counts: dict[Key, int] = {}
    for pixel, weight in compress(zip(pixels, weights, strict=True), weights):
        counts[pixel] = counts.get(pixel, 0) + weight
    return counts


def _value_counts(image: Image) -> Mapping[float, int]:
    if image.mode == "1":
        return {int(value != 0): count for value, count in _value_counts(image.convert("L")).items()}
    is_narrow = image.mode in ("L", "P")
    if weights := image.info.get(_WEIGHTS):
        return _weighed(image.tobytes() if is_narrow else wide_values(image), weights)
    if is_narrow:
        return {value: count for value, count in enumerate(image.histogram()) if count}
    # histogram() is wrong for wider pixels. getcolors() is exact, and fast while there are few values.
    few = (image.convert("I") if image.mode in ("I;16", "I;16L", "I;16B") else image).getcolors(MAX_COLOURS)
    return {cast("float", value): count for count, value in few} if few else Counter(wide_values(image))


def count_values(image: Image) -> dict[Id, int]:
    """How many pixels have each value, in a picture of one channel."""
    counts = sorted(_value_counts(image).items())
    if image.mode != "F":
        return dict(counts)
    floats: Counter[Id] = Counter()
    for value, count in counts:
        floats["nan" if value != value else int(value) if float(value).is_integer() else value] += count
    return floats


def count_colours(image: Image, mode: str = "RGB") -> dict[Colour, int] | None:
    """How many pixels have each colour in that mode. None if there are more than MAX_COLOURS."""
    coloured = image.convert(mode)
    if weights := image.info.get(_WEIGHTS):
        counts = _weighed(zip(*(band.tobytes() for band in coloured.split()), strict=True), weights)
    else:
        counts = {cast("Colour", colour): count for count, colour in coloured.getcolors(MAX_COLOURS) or ()}
    return dict(sorted(counts.items())) or None


def describe(image: Image) -> Mask:
    """The values or colours of a mask, as they are stored."""
    traits = [JPEG] if image.format in ("JPEG", "MPO") else []
    if len(image.getbands()) == 1:
        traits += {"P": [PALETTE], "1": [ONE_BIT]}.get(image.mode, [])
        values = count_values(image)
        levels = (image.getpalette() or []) if image.mode == "P" else []
        used = (index for index in cast("dict[int, int]", values) if levels and 3 * index < len(levels))
        palette = {index: tuple(levels[3 * index : 3 * index + 3]) for index in used}
        return Mask(values, {}, tuple(traits), image.size, palette)
    colours = count_colours(image, "RGBA")
    traits += [CHANNELS + image.mode, *([] if colours else [MANY_COLOURS])]
    return Mask({}, colours or {}, tuple(traits), image.size)


def describe_as_grey(image: Image) -> Mask:
    """The values of a mask after Pillow's conversion to mode L."""
    if image.mode == "L":
        return describe(image)
    grey = describe(image.convert("L"))
    is_same = image.mode == "P" and grey.values == count_values(image)
    traits = [JPEG] if image.format in ("JPEG", "MPO") else []
    if not is_same:
        traits.append(GREYED + image.mode)
    return grey._replace(traits=tuple(traits))


@lru_cache(maxsize=4)
def _opened_swatch(content: bytes) -> Image | None:
    with suppress(ValueError), open_mask(io.BytesIO(content)) as image:
        # Pillow also takes these from text chunks of their name, and then decodes in another way.
        return None if image.info.keys() & {"interlace", "bbox"} else image.copy()
    return None


def _counted(path: str) -> Counted | None:
    from .png_counts import count_png

    with suppress(OSError, MemoryError), open_regular(path) as file:  # Pillow meets these again, and reports them
        return count_png(file, MAX_PIXELS)
    return None


def describe_counted(describer: Callable[[Image], Mask], counted: Counted | None) -> Mask | None:
    """What `describe_decoded` gives, from the compiled part's counts. None for a file that is left to Pillow."""
    swatch = counted and _opened_swatch(counted.swatch)
    if counted is None or swatch is None:
        return None
    image = swatch.copy()
    image.format, image.info[_WEIGHTS] = "PNG", counted.weights
    return describer(image)._replace(size=counted.size)


def describe_decoded(describer: Callable[[Image], Mask], file: BinaryIO) -> Mask:
    """What a mask holds once Pillow has decoded it. Raises ValueError for anything that is not a whole picture."""
    with open_mask(file) as image:
        return describer(image)


def _read_mask(describer: Callable[[Image], Mask], job: tuple[str, Location | None]) -> Mask | Problem:
    path, named_by = job
    try:
        with open_regular(path) as file:
            return describe_decoded(describer, file)
    except OSError as error:
        return missing_file(path, error, named_by)
    except ValueError as error:
        return Problem(f"cannot read {display_path(path)}: {error}")
    except MemoryError:
        return Problem(f"cannot read {display_path(path)}: it does not fit in memory")


@dataclass(frozen=True)
class MaskFiles(LabelSource):
    """The masks that belong to the lines of `stem_list`, or without one to the files in `images`."""

    masks: str
    mask_suffix: str
    images: str
    image_suffix: str
    stem_list: str | None = None
    subset: int | tuple[int, ...] | None = None
    """Only the first so many (the last, if negative), or only those at these positions."""
    as_grey: bool = False
    """The loader converts every mask to mode L."""
    paired_only: bool = False
    """Subfolders are not searched, and an image without a mask is left out."""

    label_noun = "pixel"
    file_noun = "mask"
    id_noun = "pixel value"
    holds_masks = True

    @property
    def where(self) -> str:
        return self.masks

    @property
    def picture_folders(self) -> tuple[str, ...]:
        return (self.images,) if self.image_suffix and not self.stem_list and self.images != self.masks else ()

    def without_pictures(self) -> list[str]:
        """Every mask of the folder, if the split has no picture. Which of them a `subset` means cannot be told."""
        with suppress(Refusal):
            if self.picture_folders and self.subset is None and has_no_pictures(self.images):
                names = files_in(self.masks) if self.paired_only else files_below(self.masks)
                return [os.path.join(self.masks, name) for name in names if name.endswith(self.mask_suffix)]
        return []

    def _stems(self) -> Iterator[tuple[str, Location | None]]:
        if self.stem_list:
            listing = display_path(self.stem_list)
            return ((line.strip(), Location(listing, number)) for number, line in listed_lines(self.stem_list))
        names = files_in(self.images) if self.paired_only else files_below(self.images)
        stems = (name[: len(name) - len(self.image_suffix)] for name in names if name.endswith(self.image_suffix))
        if self.paired_only:
            present = set(files_in(self.masks))
            stems = (stem for stem in stems if stem + self.mask_suffix in present)
        return ((stem, None) for stem in stems)

    def files(self) -> Iterator[tuple[str, Location | None]]:
        """Each mask's path, with the line that names it."""
        if unpaired := self.without_pictures():
            return ((path, None) for path in unpaired)
        stems = self._stems()
        if self.subset is not None:
            every = list(stems) if self.stem_list else sorted(stems, key=lambda stem: stem[0] + self.image_suffix)
            if isinstance(self.subset, int):
                stems = iter(every[: self.subset] if self.subset >= 0 else every[self.subset :])
            else:
                stems = (every[index] for index in self.subset if -len(every) <= index < len(every))
        return ((os.path.join(self.masks, stem + self.mask_suffix), line) for stem, line in stems)

    def scan(self, work: BatchRunner) -> Census:
        try:
            reader = Reader(_read_masks, self.describer(), 16, "threads")
            census = work.gather(self.masks, reader, self.files(), sum(1 for _ in self.files()))
        except Refusal as refusal:
            return Census(problems=[refusal.problem])
        if self.without_pictures():
            return replace(census, lacks_pictures=True)
        if not census.listed:
            census.note_problem(self._why_empty())
        if not census.read:
            census.alternative = self.with_other_suffixes()
        return census

    def describer(self) -> Callable[[Image], Mask]:
        """What the loader makes of a mask. It may get a swatch, so it counts by `count_values` or `count_colours`."""
        return describe_as_grey if self.as_grey else describe

    def renumbering(self, census: Census, mapping: Mapping[Id, int]) -> list[Rewrite]:
        from .mask_rewrites import RelabelMasks

        is_plain = all(trait == PALETTE for trait in census.traits)
        return [RelabelMasks((self,), (), mapping)] if is_plain and min(mapping.values(), default=0) >= 0 else []

    def relabelling(self, census: Census, change: Relabelling) -> list[Rewrite]:
        from .mask_rewrites import RelabelColoured, RelabelMasks

        values = {old: new for old, new in change.ids.items() if isinstance(new, int)}
        if change.colours:
            return [RelabelColoured((self,), (), values, change.colours)]
        return [RelabelMasks((self,), (), values)]

    def with_pictures(self) -> Iterator[tuple[str, str | None]]:
        is_paired = (self.images, self.image_suffix) != (self.masks, self.mask_suffix)
        for path, _ in self.files():
            stem = os.path.relpath(path, self.masks).removesuffix(self.mask_suffix)
            yield path, os.path.join(self.images, stem + self.image_suffix) if is_paired and self.images else None

    def unlisted(self) -> list[str]:
        listed = {path for path, _ in self.files()}
        folders = sorted({os.path.dirname(path) for path in listed} - {self.images})
        paths = (os.path.join(folder, name) for folder in folders for name in names_in(folder))
        return sorted(path for path in paths if path.endswith(self.mask_suffix) and path not in listed)

    def _why_empty(self) -> str:
        if self.paired_only:
            return f"no image in {display_path(self.images)} has a mask in {display_path(self.masks)}"
        if self.stem_list:
            return f"{display_path(self.stem_list)} is empty"
        return f"no file in {display_path(self.images)} ends in {self.image_suffix!r}"

    def _image_suffixes(self) -> list[str]:
        """Its own suffix if that finds anything, and else those that the pictures have."""
        if self.stem_list or any(self._stems()):
            return [self.image_suffix]
        present = {os.path.splitext(name)[1] for name in files_below(self.images)}
        return [suffix for suffix in present if suffix.lower() in PICTURE_SUFFIXES]

    def _mask_suffixes(self) -> set[str]:
        """What follows the first stem in the names of the masks. Its own suffix stands alone, if it is among them."""
        stem = next(self._stems(), ("", None))[0]
        tails = (name[len(stem) :] for name in files_below(self.masks) if stem and name.startswith(stem))
        suffixes = {tail for tail in tails if tail.lower().endswith(PICTURE_SUFFIXES) and not tail[0].isalnum()}
        if real_path(self.masks) == real_path(self.images):
            suffixes.discard(self.image_suffix)
        return {self.mask_suffix} if self.mask_suffix in suffixes else suffixes

    def with_other_suffixes(self) -> MaskFiles | None:
        """The one other choice of suffixes, if there is just one, under which every image has its mask."""
        try:
            image_suffixes = self._image_suffixes()
            if len(image_suffixes) != 1:
                return None
            source = replace(self, image_suffix=image_suffixes[0])
            options = (replace(source, mask_suffix=suffix) for suffix in source._mask_suffixes())
            fitting = [option for option in options if all(os.path.isfile(path) for path, _ in option.files())]
        except Refusal:
            return None
        return fitting[0] if len(fitting) == 1 and fitting[0] != self else None


@dataclass(frozen=True)
class ListedMasks(MaskFiles):
    """Just the masks in `listed`."""

    listed: tuple[str, ...] = ()

    @staticmethod
    def of(paths: Sequence[str], as_grey: bool = False) -> ListedMasks:
        return ListedMasks(os.path.dirname(paths[0]), "", "", "", as_grey=as_grey, listed=tuple(paths))

    def files(self) -> Iterator[tuple[str, Location | None]]:
        return ((path, None) for path in self.listed)

    def with_other_suffixes(self) -> None:
        return None


def _read_masks(describer: Callable[[Image], Mask], batch: Sequence[Item]) -> Census:
    census = Census(listed=len(batch))
    # All are counted first, since each picture pushes the code that describes it out of the CPU's caches.
    for item, counted in [(item, _counted(item[0]) if IS_BUILT else None) for item in batch]:
        _add(census, Place(item[0]), describe_counted(describer, counted) or _read_mask(describer, item))
    return census


def _add(census: Census, place: Place, mask: Mask | Problem) -> None:
    if isinstance(mask, Problem):
        census.note_problem(mask)
        return
    census.read += 1
    for value, count in mask.values.items():
        record(census.ids, value, count, place)
    for colour, count in mask.colours.items():
        record(census.colours, colour, count, place)
    for index, colour in mask.palette.items():
        record(census.palette, (index, *colour), 1, place)
    if numbers := [value for value in mask.values if isinstance(value, int)]:
        record(census.by_highest, max(numbers), 1, place)
    for trait in mask.traits:
        record(census.traits, trait, 1, place)
    if len(census.sizes) < MAX_DISTINCT:
        census.sizes.add(mask.size)
