"""Changing the values in masks, in the file format that each already has."""

from __future__ import annotations

import os
from array import array
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, BinaryIO, cast

from ..census import Census, Colour, Id, regrouped
from ..changes import Rewrite
from ..workspace.location import Refusal
from .masks import CHANNELS, MaskFiles, describe, is_byte_swapped, open_mask, wide_values

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.PngImagePlugin import PngImageFile
    from PIL.TiffImagePlugin import TiffImageFile

_LOSSLESS_TIFF = ("raw", "tiff_lzw", "tiff_adobe_deflate", "tiff_deflate", "packbits")
# The tags that describe how the pixels are laid out and stored, or that point at other places in the file.
_STRUCTURE_TAGS = frozenset(
    {254, 255, 256, 257, 258, 259, 262, 266, 273, 277, 278, 279, 280, 281, 284, 317, 320, 322, 323, 324, 325, 330}
    | {338, 339, 340, 341, 347, 530, 531, 532, 34665, 34675, 34853}
)


def _png_options(original: PngImageFile, image: Image) -> dict[str, Any]:
    from PIL.PngImagePlugin import PngInfo

    chunks = PngInfo()
    for key, text in original.text.items():
        chunks.add_text(key, text)
    if image.mode == "P" and max(cast("tuple[int, int]", image.getextrema())) >= len(image.getpalette() or ()) // 3:
        return {"pnginfo": chunks, "bits": 8}  # or Pillow would keep only as many bits as the palette needs
    return {"pnginfo": chunks}


def _tiff_options(original: TiffImageFile) -> dict[str, Any]:
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    tags = ImageFileDirectory_v2()
    for tag in original.tag_v2:
        if tag not in _STRUCTURE_TAGS:
            tags[tag], tags.tagtype[tag] = original.tag_v2[tag], original.tag_v2.tagtype[tag]
    compression = original.info.get("compression")
    return {"tiffinfo": tags, "compression": compression if compression in _LOSSLESS_TIFF else "tiff_lzw"}


def save_like(original: Image, image: Image, file: BinaryIO) -> None:
    """Write without loss, with the original's text, tags and resolution; then read back, to be sure."""
    from PIL import PngImagePlugin, TiffImagePlugin

    kept = ("dpi", "exif", *(("icc_profile", "transparency") if image.mode == original.mode else ()))
    options: dict[str, Any] = {key: original.info[key] for key in kept if key in original.info}
    if isinstance(original, PngImagePlugin.PngImageFile):
        options |= _png_options(original, image)
    elif isinstance(original, TiffImagePlugin.TiffImageFile):
        options |= _tiff_options(original)
    if getattr(original, "n_frames", 1) > 1:
        raise ValueError("it holds several pictures")
    image.info = {}
    image.save(file, original.format, optimize=False, lossless=True, **options)
    file.seek(0)
    with open_mask(file) as written:
        if describe(written).values != describe(image).values:
            raise ValueError(f"its format, {original.format}, cannot hold the new values")


@dataclass(frozen=True)
class MaskRewrite(Rewrite):
    """A change to every mask of some sources.
    `unread` sources are changed too, if they are there and have the same fault.
    """

    unread: tuple[MaskFiles, ...]

    def paths(self) -> Iterator[str]:
        for source in self.sources:
            assert isinstance(source, MaskFiles)
            yield from (path for path, _ in source.files())
        for source in self.unread:
            with suppress(Refusal):
                yield from (path for path, _ in source.files() if os.path.isfile(path))


@dataclass(frozen=True)
class RelabelMasks(MaskRewrite):
    """The rewrite that changes pixel values.
    `mapping` lists every value that a mask may hold. A mask with any other is left alone.
    """

    mapping: Mapping[Id, int]

    def predict(self, census: Census) -> Census:
        by_highest = regrouped(census.by_highest.items(), self.mapping)
        return replace(census, ids=regrouped(census.ids.items(), self.mapping), by_highest=by_highest, palette={})

    def convert(self, old: BinaryIO, new: BinaryIO) -> bool:
        with open_mask(old) as original:
            values = describe(original).values
            if not values.keys() <= self.mapping.keys() or all(self.mapping[value] == value for value in values):
                return False
            if original.mode == "1":
                raise ValueError("a 1-bit picture cannot be renumbered")
            image = original.copy()
            if original.mode in ("L", "P"):
                if max(map(self.mapping.__getitem__, values)) > 255:
                    raise ValueError("it has 8 bits for a pixel, which cannot hold a number above 255")
                table = bytes(self.mapping[n] if n in values else n for n in range(256))
                image.frombytes(original.tobytes().translate(table))
            else:
                image.frombytes(self._wide_bytes(original))
            save_like(original, image, new)
        return True

    def _wide_bytes(self, original: Image) -> bytes:
        values = wide_values(original)
        result = array(values.typecode, map(self.mapping.__getitem__, values))
        if is_byte_swapped(original):
            result.byteswap()
        return result.tobytes()


@dataclass(frozen=True)
class RelabelColoured(RelabelMasks):
    """For masks whose colours have names. Index, palette and colour pictures all become palette pictures."""

    colours: Mapping[Colour, int]
    """The new index of each colour. The first colour of an index is the one that it keeps."""

    def replacements(self) -> Mapping[Any, Id]:
        return {**self.mapping, **self.colours}

    def _by_colour(self) -> ColoursToIndices:
        return ColoursToIndices(
            (), (), {(*colour, 255): index for colour, index in reversed([*self.colours.items()])}, True
        )

    def predict(self, census: Census) -> Census:
        return self._by_colour().predict(super().predict(census))

    def convert(self, old: BinaryIO, new: BinaryIO) -> bool:
        with open_mask(old) as original:
            if original.mode == "P":
                image = original.copy()
                image.frombytes(original.tobytes().translate(bytes(self.mapping.get(n, n) for n in range(256))))
                image.putpalette(self._by_colour().palette())
                if describe(image) == describe(original) and image.tobytes() == original.tobytes():
                    return False
                save_like(original, image, new)
                return True
            is_coloured = len(original.getbands()) > 1
        old.seek(0)
        return self._by_colour().convert(old, new) if is_coloured else super().convert(old, new)


@dataclass(frozen=True)
class ColoursToIndices(MaskRewrite):
    """The rewrite that turns colour masks into index masks.
    With `keep_colours` the result is a palette picture, which looks as before.
    """

    mapping: Mapping[Colour, int]
    keep_colours: bool

    def palette(self) -> list[int]:
        by_index = {index: colour for colour, index in self.mapping.items()}
        return [level for index in range(256) for level in by_index.get(index, (0, 0, 0))[:3]]

    def predict(self, census: Census) -> Census:
        tallies = [*census.ids.items(), *((self.mapping[colour], tally) for colour, tally in census.colours.items())]
        traits = {trait: tally for trait, tally in census.traits.items() if not trait.startswith(CHANNELS)}
        return replace(census, ids=regrouped(tallies, {}), colours={}, traits=traits)

    def convert(self, old: BinaryIO, new: BinaryIO) -> bool:
        from PIL import Image

        with open_mask(old) as original:
            colours = describe(original).colours
            if not colours or not colours.keys() <= self.mapping.keys():
                return False
            # Pillow's own quantisers are approximate, so each pixel is looked up as one 32-bit word.
            words = {memoryview(bytes(colour)).cast("I")[0]: index for colour, index in self.mapping.items()}
            pixels = bytes(map(words.__getitem__, memoryview(original.convert("RGBA").tobytes()).cast("I")))
            image = Image.frombytes("P" if self.keep_colours else "L", original.size, pixels)
            if self.keep_colours:
                image.putpalette(self.palette())
            save_like(original, image, new)
        return True
