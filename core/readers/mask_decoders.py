"""The values that OpenCV and torchvision make of a mask. They differ from Pillow's, which the scan decodes with."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from ..census import Id
from .masks import GREYED, JPEG, STORED_MODE, Mask, count_colours, count_values, describe

if TYPE_CHECKING:
    from PIL.Image import Image

# Traits.
HIGH_BYTE, NOT_KNOWN = "cut to its high byte", "decoded in a way that is not known"
_COLOUR_CHUNKS = ("gamma", "srgb", "chromaticity", "icc_profile")  # with any of these, libpng mixes in linear light


def _not_known(image: Image) -> Mask:
    return Mask({}, {}, (NOT_KNOWN,), image.size)


def _changed(image: Image, change: Callable[[int], int], *traits: str) -> Mask:
    values: Counter[Id] = Counter()
    for value, count in count_values(image).items():
        values[change(cast("int", value))] += count
    return Mask(values, {}, traits, image.size)


def _has_deep_colour(image: Image) -> bool:
    """Pillow cuts 16-bit colour down to 8 bits as it decodes."""
    return "16" in image.info.get(STORED_MODE, "")


def _png_grey(image: Image, red_share: int) -> Mask:
    """libpng's conversion, in 15-bit fixed point. It cuts fractions off, where Pillow rounds."""
    colours = count_colours(image)
    is_coloured = colours is None or any(len(set(colour)) > 1 for colour in colours)
    has_chunks = any(chunk in image.info for chunk in _COLOUR_CHUNKS)
    if colours is None or (is_coloured and has_chunks) or _has_deep_colour(image):
        return _not_known(image)
    values: Counter[Id] = Counter()
    for (red, green, blue), count in colours.items():
        values[(red * red_share + green * 19234 + blue * (32768 - 19234 - red_share)) >> 15] += count
    is_same = image.mode == "P" and values == count_values(image)
    return Mask(values, {}, () if is_same or image.mode == "LA" else (GREYED + image.mode,), image.size)


def _as_grey(image: Image, red_share: int) -> Mask:
    if image.mode == "L":
        return describe(image)
    if image.mode == "1":
        return _changed(image, lambda value: 255 * value, GREYED + "1")
    if image.format == "PNG" and image.mode in ("P", "RGB", "RGBA", "LA"):
        return _png_grey(image, red_share)
    if image.format in ("JPEG", "MPO"):
        return describe(image.convert("L"))._replace(traits=(JPEG,))
    return _not_known(image)


def describe_as_opencv_grey(image: Image) -> Mask:
    """The values of `cv2.imread(path, cv2.IMREAD_GRAYSCALE)`."""
    if image.format == "PNG" and image.mode.startswith("I"):
        return _changed(image, lambda value: value >> 8, HIGH_BYTE)
    return _as_grey(image, 9797)


def describe_as_opencv(image: Image) -> Mask:
    """The values of `cv2.imread(path, cv2.IMREAD_UNCHANGED)`, which turns a palette into colours."""
    is_grey = image.mode in ("L", "I;16") or (image.mode == "I" and image.format == "PNG")
    return describe(image) if is_grey else _as_grey(image, 0) if image.mode == "1" else _not_known(image)


def describe_as_torchvision_grey(image: Image) -> Mask:
    """The values of `read_image(path, ImageReadMode.GRAY)`."""
    return _as_grey(image, 9794) if image.format in ("PNG", "JPEG") else _not_known(image)


def describe_as_torchvision(image: Image) -> Mask:
    """The values of `read_image(path)`."""
    is_packed = image.mode == "P" and image.info.get(STORED_MODE, "P") != "P"
    if image.format not in ("PNG", "JPEG") or is_packed:
        return _not_known(image)
    return _as_grey(image, 0) if image.mode == "1" else describe(image)


def describe_as_colours(image: Image) -> Mask:
    """The colours of `image.convert("RGB")`, each as an id such as "(255, 0, 0)"."""
    colours = count_colours(image)
    if colours is None or _has_deep_colour(image):
        return _not_known(image)
    return Mask({str(colour): count for colour, count in colours.items()}, {}, (), image.size)
