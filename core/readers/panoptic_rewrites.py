"""The pictures that go with a COCO panoptic file. A pixel's colour is the id of its segment, and black is void."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from ..census import Census
from ..changes import Relabelling, Rewrite
from ..workspace.location import Refusal, display_path
from .coco import CocoFile, pieces_under
from .coco_records import load_piece
from .listing import entries_in
from .mask_rewrites import save_like
from .masks import open_mask


def segment_folder(path: str, first_name: str) -> str:
    """The folder of a panoptic file's pictures: named like it, or else the one nearby that has them. Raises Refusal."""
    named, home = os.path.splitext(path)[0], os.path.dirname(path)
    if os.path.isfile(os.path.join(named, first_name)):
        return named
    near: list[str] = []
    for folder in (home, os.path.dirname(home)):
        with suppress(Refusal):
            near += [os.path.join(folder, name) for name, _ in entries_in(folder) if "panoptic" in name.lower()]
    found = [folder for folder in near if os.path.isfile(os.path.join(folder, first_name))]
    if len(found) != 1:
        raise Refusal(
            f"it is not clear where the segment pictures of {display_path(path)} are, such as {first_name}\n"
            f"put them in {display_path(named)}, or link that name to their folder"
        )
    return found[0]


@dataclass(frozen=True)
class VoidSegments(Rewrite):
    """Turns some segments of one picture black."""

    path: str
    segments: frozenset[int]

    def predict(self, census: Census) -> Census:
        return census

    def paths(self) -> list[str]:
        return [self.path]

    def convert(self, old: BinaryIO, new: BinaryIO) -> bool:
        from PIL import ImageChops

        with open_mask(old) as original:
            image = original.convert("RGB")
            bands = image.split()
            for segment in self.segments:
                red, green, blue = (
                    band.point([255 * (level == segment >> shift & 255) for level in range(256)])
                    for band, shift in zip(bands, (0, 8, 16), strict=True)
                )
                image.paste((0, 0, 0), mask=ImageChops.darker(ImageChops.darker(red, green), blue))
            save_like(original, image, new)
        return True


def dropped_segments(path: str, ids: Mapping[object, object]) -> Iterator[tuple[str, frozenset[int]]]:
    """The name of each segment picture, with the segments in it whose category `ids` drops."""
    for piece in pieces_under(path, "annotations"):
        for record in load_piece(piece):
            segments = (one for one in record.get("segments_info") or () if ids.get(one["category_id"], 0) is None)
            yield str(record.get("file_name")), frozenset(int(one["id"]) for one in segments)


def voiding(source: CocoFile, change: Relabelling) -> Iterator[Rewrite]:
    """The changes to the pictures of a panoptic file from which categories are dropped. Raises Refusal."""
    folder = None
    if source.panoptic and None in change.ids.values():
        for name, segments in dropped_segments(source.path, dict(change.ids.items())):
            folder = folder or segment_folder(source.path, name)
            yield from [VoidSegments((), os.path.join(folder, name), segments)] if segments else []
