"""Small pictures of labels: a crop around a box, or an image with one mask value lit."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps

from ..census import EXAMPLES, Id, LabelSource, Progress
from ..readers.masks import MaskFiles, count_values, open_mask, wide_values
from ..workspace.files import open_regular
from ..workspace.location import display_path
from .image_search import ImageSearch
from .samples import Box, Sample, samples_of
from .tables import ClassTable

_SIDE = 144
_BUDGET = 2500
"""Of pictures on a page, at about 5 kB each. With many classes, each gets fewer."""
_WIDE_SIDE = 1024  # wide pixels are compared one by one
_OUTLINE = (255, 214, 0)
_BAD_PICTURE = (OSError, ValueError, MemoryError, OverflowError, ZeroDivisionError)
# Numbers, since Pillow renamed these constants in 9.1.
_NEAREST, _BILINEAR = 0, 2


class Picture(NamedTuple):
    """One example as a small JPEG, with the file that it is from."""

    jpeg: bytes
    path: str


def _load(path: str) -> Image.Image:
    with open_regular(path) as file, open_mask(file) as image:
        return image.copy()


def _photo(path: str, size: tuple[object, object]) -> Image.Image:
    """Turned as its EXIF data says, unless the label file's size shows that the labels were not."""
    image = _load(path)
    with suppress(Exception):  # damaged EXIF data raises anything
        turned = ImageOps.exif_transpose(image) or image
        image = image if size == image.size != turned.size else turned
    if image.mode.startswith(("I", "F")):
        wide = image.convert("I").convert("F") if image.mode != "F" else image
        scale = 255 / max(float(wide.getextrema()[1]), 1e-9)  # pyright: ignore[reportArgumentType]
        image = wide.point(lambda value: value * scale)
    return image.convert("RGB")


def _view(box: Box, size: tuple[int, int], margin: float) -> tuple[Box, tuple[int, int]]:
    """The region around a box, as near square as the image allows, and its size on the page."""
    side = max(box[2] - box[0], box[3] - box[1], 8) * (1 + 2 * margin)
    width, height = min(side, size[0]), min(side, size[1])
    left = min(max((box[0] + box[2] - width) / 2, 0), size[0] - width)
    top = min(max((box[1] + box[3] - height) / 2, 0), size[1] - height)
    scale = _SIDE / max(width, height)
    region = left, top, min(left + width, size[0]), min(top + height, size[1])
    return region, (max(round(width * scale), 1), max(round(height * scale), 1))


def _crop(photo: Image.Image, sample: Sample) -> Image.Image:
    width, height = photo.size
    if sample.box is None:
        return photo.resize(_view((0, 0, width, height), photo.size, 0)[1], _BILINEAR)
    across, down = (width, height) if sample.is_relative else (1, 1)
    if isinstance(sample.size[0], int) and isinstance(sample.size[1], int) and all(sample.size):
        across, down = width / sample.size[0], height / sample.size[1]  # the images may have been resized since
    box = sample.box[0] * across, sample.box[1] * down, sample.box[2] * across, sample.box[3] * down
    if not (box[0] < width and box[1] < height and box[2] > 0 and box[3] > 0):
        raise ValueError("the box lies outside the image")
    box = max(box[0], 0), max(box[1], 0), min(box[2], width), min(box[3], height)
    region, size = _view(box, photo.size, 0.12)
    crop, scale = photo.resize(size, _BILINEAR, region), size[0] / (region[2] - region[0])
    corners = [round((box[at] - region[at % 2]) * scale) - at // 2 for at in range(4)]
    ImageDraw.Draw(crop).rectangle(corners, outline=_OUTLINE, width=2)
    return crop


def _as_loaded(source: MaskFiles, path: str) -> Image.Image:
    """With the values that the scan counted."""
    mask = _load(path)
    is_raw = len(mask.getbands()) == 1 and source.describer()(mask).values == count_values(mask)
    return mask if is_raw else mask.convert("L")


def _selection(mask: Image.Image, value: Id) -> Image.Image:
    if mask.mode == "1":
        return mask.convert("L") if value else ImageChops.invert(mask.convert("L"))
    if mask.mode in ("L", "P"):
        return Image.frombytes("L", mask.size, mask.tobytes()).point([255 * (pixel == value) for pixel in range(256)])
    scale = min(_WIDE_SIDE / max(mask.size), 1)
    mask = mask.resize((max(int(mask.width * scale), 1), max(int(mask.height * scale), 1)), _NEAREST)
    return Image.frombytes("L", mask.size, bytes(255 * (pixel == value) for pixel in wide_values(mask)))


def _overlay(photo: Image.Image | None, selection: Image.Image) -> Image.Image:
    """The class keeps its own colours, so that it can be recognised, and all else is dimmed."""
    region, size = _view(selection.getbbox() or (0, 0, *selection.size), selection.size, 0.25)
    lit = selection.resize(size, _NEAREST, region)
    if photo:
        across, down = photo.width / selection.width, photo.height / selection.height
        right, bottom = min(region[2] * across, photo.width), min(region[3] * down, photo.height)
        view = photo.resize(size, _BILINEAR, (region[0] * across, region[1] * down, right, bottom))
    else:
        view = Image.new("RGB", size, (205, 205, 205))
    picture = Image.composite(view, Image.blend(view.convert("L").convert("RGB"), Image.new("RGB", size), 0.7), lit)
    picture.paste(_OUTLINE, mask=ImageChops.subtract(lit.filter(ImageFilter.MaxFilter(5)), lit))
    return picture


def _drawn(source: LabelSource, samples: Sequence[Sample]) -> Iterator[tuple[Id, Picture]]:
    """All `samples` are in one image, which is decoded once."""
    first, photo, mask = samples[0], None, None
    with suppress(*_BAD_PICTURE):
        photo = _photo(first.image, first.size) if first.image else None
    with suppress(*_BAD_PICTURE):
        mask = _as_loaded(source, first.mask) if first.mask and isinstance(source, MaskFiles) else None
    for sample in samples:
        with suppress(*_BAD_PICTURE):
            picture = _overlay(photo, _selection(mask, sample.id)) if mask else photo and _crop(photo, sample)
            if picture and bool(mask) == bool(sample.mask):
                picture.save(buffer := io.BytesIO(), "JPEG", quality=78)
                yield sample.id, Picture(buffer.getvalue(), display_path(sample.mask or sample.image or ""))


def _files(sample: Sample) -> tuple[str, str]:
    return sample.mask or "", sample.image or ""


def pictures_of(tables: Sequence[ClassTable], project: str, progress: Progress) -> list[dict[Id, list[Picture]]]:
    """Example pictures for each table, by id. One that cannot be found or read is left out."""
    search, left = ImageSearch(project), _BUDGET
    each = min(max(_BUDGET // max(sum(bool(row.places) for table in tables for row in table.rows), 1), 1), EXAMPLES)
    found: list[dict[Id, list[Picture]]] = [{} for _ in tables]
    for table, pictures in zip(tables, found, strict=True):
        rows = sorted((row for row in table.rows if row.places), key=lambda row: not (row.mark or row.name_in_file))
        wanted = {row.id: row.places[:each] for row in rows[: max(left, 0) // each]}
        if not table.source:
            continue
        samples = sorted(samples_of(table.source, wanted, search), key=_files)
        groups = [list(group) for _, group in groupby(samples, _files)]
        left -= len(samples)
        for done, group in enumerate(groups, 1):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # Pillow's, about odd files
                for raw, picture in _drawn(table.source, group):
                    pictures.setdefault(raw, []).append(picture)
            progress(f"Drawing examples of {display_path(table.source.where)}", done, len(groups))
    return found
